"""Two-agent games that are written in Python, and their compilation to tables."""

import math
from abc import abstractmethod
from array import array
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from numbers import Integral, Real
from typing import Any, Protocol

import numpy as np

from socialtom.errors import InputError, position
from socialtom.files.settings import check
from socialtom.games.joint import MAX_ENTRIES, MAX_STATES, State, Tables, Transitions
from socialtom.games.minds import Minds

MAX_ACTIONS = 255


class Game(Protocol):
    """A game between an actor and a partner. Subclass it, and write the abstract methods.

    A state is a tuple of whole numbers, always of one length. Both agents choose at once; for
    turns, keep the turn in the state and let `offered` leave the other agent one action.

    Attributes
    ----------
    actor_actions, partner_actions
        Names. The first of each is to do nothing.
    goals
        Names of what the partner might want.
    discount, partner_beta, partner_plans, minds
        As for a scene.

    Example
    -------
    >>> from socialtom import scenes
    >>> class Door(scenes.Game):
    ...     actor_actions, partner_actions = ("wait", "open"), ("wait",)
    ...
    ...     def starts(self):
    ...         return [(0,)]
    ...
    ...     def step(self, state, actor, partner):
    ...         return {(int(actor == "open"),): 1.0}
    ...
    ...     def rewards(self, state, actor, partner, after, goal):
    ...         return -1.0 * after[0], 10.0 * after[0]
    ...
    ...     def has_arrived(self, state, goal):
    ...         return state == (1,)
    >>> scenes.infer_goal(scenes.Trajectory(Door(), [(0,), (1,)])).goal.iloc[-1].idxmax()
    'help'
    """

    actor_actions: Sequence[str]  # the first of each is to do nothing
    partner_actions: Sequence[str]
    goals: Sequence[str] = ("goal",)  # what the partner might want; the actor knows which
    discount: float = 0.99
    partner_beta: float = 2.0
    partner_plans: str = "random_actor"  # or "still_actor": it expects the actor to do nothing
    minds: Mapping[str, Any] = {}  # the keys of a scene's `minds`

    @abstractmethod
    def starts(self) -> Iterable[State]:
        """The states in which the game may begin, all equally likely."""

    @abstractmethod
    def step(self, state: State, actor: str, partner: str) -> Mapping[State, float]:
        """The chance of each next state, after the two actions."""

    @abstractmethod
    def rewards(
        self, state: State, actor: str, partner: str, after: State, goal: str
    ) -> tuple[float, float]:
        """What a step is worth to the actor itself, and to a partner who has `goal`."""

    def has_arrived(self, state: State, goal: str) -> bool:
        """Whether a partner with `goal` has succeeded, which ends the game."""
        return False

    def is_over(self, state: State) -> bool:
        """Whether the game has ended in some other way, such as by running out of time."""
        return False

    def offered(self, state: State) -> tuple[Sequence[str], Sequence[str]]:
        """The actions that are open to the actor, and to the partner."""
        return self.actor_actions, self.partner_actions


def check_settings(game: Game) -> None:
    """Refuse a discount or a partner that no plan can have."""
    if not isinstance(game.discount, Real) or not 0 < game.discount <= 1:
        raise InputError(f"discount must be above 0 and at most 1; got {game.discount!r}.")
    if not isinstance(game.partner_beta, Real) or not 0 <= game.partner_beta < math.inf:
        raise InputError(f"partner_beta must be finite and not negative; got {game.partner_beta}.")
    if game.partner_plans not in ("random_actor", "still_actor"):
        raise InputError('partner_plans must be "random_actor" or "still_actor".')


def game_tables(game: Game) -> Tables:
    """Check `game`, and list every state that it can reach."""
    names = _names(game, "actor_actions"), _names(game, "partner_actions")
    goals = _names(game, "goals")
    check_settings(game)
    minds = check(Minds, game.minds, "minds")

    found = _States()
    for state in game.starts():
        found.index(state)
    n_starts = len(found.states)
    if not n_starts:
        raise InputError("starts() gave no state.")
    entry_start, actions, successor = array("q", [0]), array("B"), array("i")
    probability, rewards = array("d"), array("d")
    arrived, stopped = [], []
    for state in found.states:  # which grows as it is read
        arrived.append([game.has_arrived(state, goal) for goal in goals])
        stopped.append(game.is_over(state))
        for a, p in () if stopped[-1] or all(arrived[-1]) else _pairs(game, state, names):
            step = state, names[0][a], names[1][p]
            for after, chance in _outcomes(game, step):
                successor.append(found.index(after))
                actions.extend((a, p))
                probability.append(chance)
                for goal in goals:
                    rewards.extend(_rewards(game, (*step, after, goal)))
        entry_start.append(len(successor))
        if len(successor) * len(goals) > MAX_ENTRIES:
            raise InputError(
                f"more transitions, over all goals, than the limit of {MAX_ENTRIES:,}."
            )

    transitions = Transitions(
        np.array(found.states, np.int32),
        n_starts,
        np.array(entry_start, np.int64),
        np.array(actions, np.uint8).reshape(-1, 2).T.copy(),
        np.array(successor, np.int32),
        np.array(probability),
        names,
    )
    actor_reward, partner_reward = np.array(rewards).reshape(-1, len(goals), 2).T.copy()
    has_arrived = np.array(arrived, bool).T.copy()
    return Tables(
        transitions,
        goals,
        actor_reward,
        partner_reward,
        has_arrived,
        has_arrived | np.array(stopped, bool),
        float(game.discount),
        float(game.partner_beta),
        game.partner_plans,
        minds,
        game,
    )


class _States:
    """States in the order in which they were met."""

    def __init__(self) -> None:
        self.states: list[State] = []
        self._index: dict[State, int] = {}

    def index(self, state: State) -> int:
        if not (isinstance(state, tuple) and all(isinstance(part, Integral) for part in state)):
            raise InputError(f"a state must be a tuple of whole numbers; got {state!r:.60}.")
        if state in self._index:
            return self._index[state]
        if not state or max(map(abs, state)) >= 2**31:
            raise InputError(f"a state needs one number or more, below 2**31; got {state!r:.60}.")
        if self.states and len(state) != len(self.states[0]):
            raise InputError(f"the states {self.states[0]} and {state} differ in length.")
        if len(self.states) == MAX_STATES:
            raise InputError(
                f"more states than the limit of {MAX_STATES:,}; the last was {state}. Cap any "
                "number that can grow, and keep out of the state what does not matter later."
            )
        self._index[state] = len(self.states)
        self.states.append(state)
        return len(self.states) - 1


def _names(game: Game, attribute: str) -> tuple[str, ...]:
    given = getattr(game, attribute, ())
    names = () if isinstance(given, str) else tuple(given)
    texts = all(isinstance(name, str) for name in names)
    if not texts or not 0 < len(set(names)) == len(names) <= MAX_ACTIONS:
        raise InputError(f"{attribute} must list from 1 to {MAX_ACTIONS} different names.")
    return names


def _pairs(game: Game, state: State, names: Sequence[Sequence[str]]) -> Iterable[tuple[int, ...]]:
    indices = []
    for offered, known in zip(game.offered(state), names, strict=True):
        if not offered:
            raise InputError(f"offered({state}) leaves an agent no action.")
        place = f"offered({state})"
        indices.append(sorted({position(place, "action", name, known) for name in offered}))
    return product(*indices)


def _outcomes(game: Game, step: tuple[State, str, str]) -> list[tuple[State, float]]:
    outcomes = game.step(*step)
    if not isinstance(outcomes, Mapping):
        raise InputError(f"step{step} must give {{state: chance}}; got {outcomes!r:.60}.")
    if not math.isclose(sum(outcomes.values()), 1) or min(outcomes.values()) < 0:
        raise InputError(f"step{step} must give chances that sum to 1; got {outcomes!r:.200}.")
    return [(after, chance) for after, chance in outcomes.items() if chance > 0]


def _rewards(game: Game, step: tuple[State, str, str, State, str]) -> tuple[float, float]:
    pair = game.rewards(*step)
    if not isinstance(pair, tuple | list) or len(pair) != 2 or not math.isfinite(sum(pair)):
        raise InputError(f"rewards{step} must give two finite numbers; got {pair!r:.60}.")
    return pair
