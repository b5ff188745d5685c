"""Reputation within one scene (14.27): an actor who moves with a witness in mind.

The witness is the naive observer of `reputation.py`, except that it sees positions and not actions.
So the options that it judges are the states that can come next, and an action gains what the
states that it may lead to do:

    L[t, rho] = sum over a of softmax_a(beta * Q[rho, a]) * P(t | s, a)
    gain[a] = sum over t of P(t | s, a) * E[score | belief * L[t]]
"""

from typing import Annotated, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from socialtom.arrays import Floats, Ints
from socialtom.files.bounds import GameAmount
from socialtom.files.settings import Settings
from socialtom.games.joint import ACTOR, PARTNER, Tables
from socialtom.games.minds import RHO_GRID, ActorLevel, Minds, Motive, Values
from socialtom.theory.choice import log_policy, log_total
from socialtom.theory.rules import MAX_GRID_POINTS, Reputation
from socialtom.theory.witnesses import Witnesses

_WITNESS = [2]  # its number, after the two agents'


class Witness(Settings):
    """Someone who knows the partner's goal and the types of mind, and infers the actor's rho."""

    rho: Annotated[Values[GameAmount], Field(min_length=2, max_length=MAX_GRID_POINTS)] = RHO_GRID
    meta_reward: Literal["mean", "helpful"] = "mean"
    level: ActorLevel | None = None  # that it takes the actor to be at; by default the true one
    matters_to: Literal["anyone", "helpers"] = "anyone"  # "helpers": only if rho is above 0

    def imagined(self, minds: Minds) -> Minds:
        """The types of mind that it assumes, when the true ones are `minds`."""
        return minds if self.level is None else minds.replace(level=self.level)

    def concern(self, rho: ArrayLike) -> Floats:
        """For an actor with each rho, 1 if it cares what the witness thinks, and otherwise 0."""
        return (np.greater(rho, 0) | (self.matters_to == "anyone")).astype(float)

    @property
    def motives(self) -> list[Motive]:
        return [Motive(rho) for rho in self.rho]


class Outcomes(NamedTuple):
    """What may be seen to follow one state, with the partner's actions all counting alike."""

    states: Ints  # (n_outcomes,) ascending
    chance: Floats  # (n_outcomes, n_actions) given each action of the actor


def outcomes_of(tables: Tables, state: int) -> Outcomes:
    transitions, ways = tables.transitions, tables.transitions.steps(state)
    states, outcome = np.unique(ways.states, return_inverse=True)
    chance = np.zeros((len(states), len(transitions.action_names[ACTOR])))
    np.add.at(chance, (outcome, ways.actions[:, ACTOR]), ways.probability)
    return Outcomes(states, chance / transitions.allowed[PARTNER][state].sum())


class WitnessBelief:
    """A witness's belief as a scene goes on. `values` are `(n_rho, n_actions)`, for its motives."""

    def __init__(self, witness: Witness, beta: float) -> None:
        self._beta = beta
        judging = Reputation(meta_reward=witness.meta_reward)
        self._beliefs = Witnesses(3, np.array(witness.rho), judging)

    def gains(self, values: Floats, outcomes: Outcomes) -> Floats:
        """`(n_actions,)`: what the witness would think of the actor after each action."""
        judged = self._judged(values, outcomes)
        gains = self._beliefs.gains(judged, 1.0, ACTOR, PARTNER, _WITNESS, np.ones(1), 0)
        return gains @ outcomes.chance

    def watch(self, values: Floats, outcomes: Outcomes, following: int) -> None:
        seen = int(outcomes.states.searchsorted(following))
        self._beliefs.watch(self._judged(values, outcomes), 1.0, seen, ACTOR, PARTNER, _WITNESS, 0)

    def _judged(self, values: Floats, outcomes: Outcomes) -> Floats:
        """`(n_outcomes, n_rho)`: log L, whose softmax at a beta of 1 is L itself."""
        with np.errstate(divide="ignore"):
            joint = np.log(outcomes.chance)[:, None] + log_policy(values, self._beta)
        # Finite even where the game would be over, had the partner this goal.
        return np.maximum(log_total(joint)[..., 0], -1e100)
