"""Inverse planning on a trajectory: what does the actor want? (14.4.2)

For a motive m of the actor and a goal g of the partner, a step from s to t has the likelihood

    sum over actions a, b of  policy[m, g](a | s) * policy[g](b | s) * P(t | s, a, b)

because only the states are seen. The posterior over (g, m) is updated after every step.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from pydantic import Field, field_validator, model_validator

from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError, did_you_mean
from socialtom.files.settings import Settings, check
from socialtom.minds.choice import log_policy, log_total, normalise
from socialtom.minds.play import chances_alone, ends_by_itself
from socialtom.minds.reputation import helpfulness
from socialtom.minds.social import Motive, actor_values, partner_log_policy
from socialtom.worlds.game import tabulate
from socialtom.worlds.joint import Tables, goal_index
from socialtom.worlds.scene import PARTNER, Amount, Positive, Scene
from socialtom.worlds.scene_tables import is_possible
from socialtom.worlds.trajectory import ROLES, Trajectory

MAX_MOTIVES = 10_000
MAX_VALUES = 100_000_000

Rho = Annotated[float, Field(ge=-1e6, le=1e6)]


class Hypotheses(Settings):
    """The minds that an observer considers, and how likely each is beforehand.

    Each object, helping and hindering are equally likely, unless `prior` weighs them, and so are
    the values within each. A rho of 0 is the goal "neither", as likely as any other one value.
    """

    rho: tuple[Rho, ...] = tuple(k / 10 for k in range(-10, 11))
    cost: tuple[Amount, ...] = Field(default=(1.0,), min_length=1)  # times the actor's costs
    objects: tuple[str, ...] | None = None  # by default, all that the scene's actor may want
    reward: tuple[Amount, ...] = Field(
        default=(0.5, 1.5, 2.5), min_length=1
    )  # per round, on the object
    reach: tuple[Positive, ...] = Field(default=(2.5,), min_length=1)
    beta: Amount = 2.0
    prior: dict[str, Amount] = Field(default_factory=dict)  # weights by goal; 1 if not given
    partner_prior: dict[str, Amount] = Field(default_factory=dict)

    @field_validator("rho", "cost", "reward", "reach", mode="before")
    @classmethod
    def _one_or_many(cls, given: Any) -> Any:
        return (
            np.atleast_1d(given).tolist() if isinstance(given, float | int | np.ndarray) else given
        )

    @field_validator("rho", "cost", "reward", "reach")
    @classmethod
    def _ascending(cls, values: tuple[float, ...]) -> tuple[float, ...]:
        # Rounding makes 0 of the 1e-17 that an evenly spaced grid may have at its middle.
        return tuple(sorted({round(value, 12) + 0.0 for value in values}))

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        count = len(self.cost) * (len(self.rho) + len(self.reward) * len(self.reach))
        if count > MAX_MOTIVES:
            raise ValueError(f"{count:,} combinations is past the limit of {MAX_MOTIVES:,}.")
        return self

    def motives(self, tables: Tables) -> tuple[list[Motive], Floats]:
        """Every motive, in the order that is fastest to solve, and its log prior."""
        objects = dict.fromkeys(tables.object_distance if self.objects is None else self.objects)
        motives = [Motive(rho, cost) for cost, rho in product(self.cost, self.rho)]
        for name, cost, reach, reward in product(objects, self.cost, self.reach, self.reward):
            motives.append(Motive(0.0, cost, name, reward, reach))
        if not motives:
            raise InputError("there is nothing to infer: give some values of rho, or an object.")
        goals = [_goal_of(motive) for motive in motives]
        counts: dict[str, float] = dict(Counter(goals))
        if social := [counts[goal] for goal in ("help", "hinder") if goal in counts]:
            counts["neither"] = sum(social) / len(social)
        log_prior = _log_weights(self.prior, goals, "prior")
        return motives, normalise(log_prior - np.log([counts[goal] for goal in goals]))


@dataclass(frozen=True, eq=False)
class GoalPosterior:
    """What an observer believes at the start (step 0) and after each step of a trajectory."""

    motives: pd.DataFrame  # goal, rho, cost, reward and reach of each hypothesis about the actor
    partner_goals: tuple[str, ...]
    log_prob: Floats  # (n_steps + 1, n_partner_goals, n_motives)
    log_evidence: float  # the log chance of the whole trajectory, over all hypotheses

    @property
    def goal(self) -> pd.DataFrame:
        """By step, the chance of each object, of help (rho > 0), hinder (rho < 0) and neither."""
        return self._marginal("goal")

    @property
    def rho(self) -> pd.DataFrame:
        """By step, the chance of each rho. An actor who wants an object has rho = 0."""
        return self._marginal("rho").sort_index(axis=1)

    @property
    def cost(self) -> pd.DataFrame:
        """By step, the chance of each multiple of the actor's costs."""
        return self._marginal("cost")

    @property
    def partner_goal(self) -> pd.DataFrame:
        """By step, the chance of each goal of the partner."""
        chances = np.exp(self.log_prob).sum(axis=2)
        return pd.DataFrame(chances, columns=list(self.partner_goals)).rename_axis("step")

    @property
    def rho_mean(self) -> pd.Series:
        return self._mean(self.motives.rho.to_numpy(), "rho_mean")

    @property
    def intention(self) -> pd.Series:
        """By step, `P(rho > 0) + P(rho = 0) / 2`: 0 is surely hindering, and 1 surely helping."""
        return self._mean(helpfulness(self.motives.rho.to_numpy()), "intention")

    def _mean(self, values: Floats, name: str) -> pd.Series:
        means = np.exp(self.log_prob).sum(axis=1) @ values
        return pd.Series(means, pd.RangeIndex(len(means), name="step"), name=name)

    def _marginal(self, column: str) -> pd.DataFrame:
        codes, labels = pd.factorize(self.motives[column])
        chances = np.exp(self.log_prob).sum(axis=1) @ (codes[:, None] == np.arange(len(labels)))
        return pd.DataFrame(chances, columns=labels).rename_axis("step")

    def _repr_html_(self) -> str:
        table = pd.concat([self.goal, self.rho_mean], axis=1)
        return table.to_html(float_format="{:.3f}".format)


@dataclass(frozen=True, eq=False)
class Evidence:
    """All that planning says about a trajectory, from which any beta's posterior is cheap."""

    motives: list[Motive]
    partner_goals: tuple[str, ...]
    log_prior: Floats  # (n_partner_goals, n_motives)
    q_values: Floats  # (n_steps, n_partner_goals, n_motives, n_actions)
    log_fit: Floats  # (n_steps, n_partner_goals, n_actions) of each step, given the actor's action

    def posterior(self, beta: float) -> GoalPosterior:
        steps = log_total(log_policy(self.q_values, beta) + self.log_fit[:, :, None])[..., 0]
        joint = np.concatenate([self.log_prior[None], steps]).cumsum(axis=0)
        totals = log_total(joint, axis=(1, 2)).ravel()
        for step in np.flatnonzero(np.isneginf(totals)):
            raise InputError(
                f"step {step}: the game goes on, but the partner has by now reached every goal "
                "that it might have, which ends it."
            )
        rows = [(_goal_of(m), m.rho, m.cost, m.reward, m.reach) for m in self.motives]
        table = pd.DataFrame(rows, columns=["goal", "rho", "cost", "reward", "reach"])
        return GoalPosterior(table, self.partner_goals, normalise(joint, (1, 2)), float(totals[-1]))


def infer_goal(
    trajectory: Trajectory,
    hypotheses: Hypotheses | None = None,
    *,
    actions_seen: bool = False,
    **changes: Any,
) -> GoalPosterior:
    """The actor's goal, rho and cost, and the partner's goal, after each step of `trajectory`.

    Keywords change single keys of `hypotheses`, as in `infer_goal(seen, cost=[0.5, 1, 2])`. With
    `actions_seen`, the observer also knows `trajectory.actions`, such as a move that failed.
    """
    hypotheses = check(Hypotheses, dict(hypotheses or {}) | changes, "infer_goal")
    return weigh(trajectory, hypotheses, actions_seen=actions_seen).posterior(hypotheses.beta)


def weigh(
    trajectory: Trajectory, hypotheses: Hypotheses, *, actions_seen: bool = False
) -> Evidence:
    """Plan for every hypothesis, and keep what bears on `trajectory`."""
    tables = tabulate(trajectory.game)
    visited, entries = trace(tables, trajectory, actions_seen=actions_seen)
    motives, log_prior = hypotheses.motives(tables)
    goal_prior = normalise(_log_weights(hypotheses.partner_prior, tables.goals, "partner_prior"))
    shape = len(entries), len(tables.goals), len(motives), len(tables.transitions.action_names[0])
    if np.prod(shape) > MAX_VALUES:
        raise InputError(
            f"steps x partner's goals x hypotheses x actions is {np.prod(shape):,}; the limit is "
            f"{MAX_VALUES:,}. Use coarser grids."
        )
    q_values, log_fit = np.zeros(shape), np.full((*shape[:2], shape[3]), -np.inf)
    for goal in np.flatnonzero(np.isfinite(goal_prior)).tolist():
        q_values[:, goal] = actor_values(tables, goal, motives, visited[:-1]).swapaxes(0, 1)
        log_fit[:, goal] = step_fit(
            tables, goal, visited, entries, partner_log_policy(tables, goal)
        )
    return Evidence(motives, tables.goals, goal_prior[:, None] + log_prior, q_values, log_fit)


def counterfactual(
    trajectory: Trajectory, *, partner_goal: str | None = None, steps: int | None = None
) -> float:
    """The chance that the partner would have reached its goal without the actor.

    It sets out from the same start, and has `steps`: by default until the time limit, or as many
    as `trajectory` has if the game is discounted. If its goal is not given, its moves suggest it.
    """
    # A scene is not compiled with its actor in it, unless to say what is wrong with a move.
    game = trajectory.game if isinstance(trajectory.game, Scene) else tabulate(trajectory.game)
    if not (isinstance(game, Scene) and is_possible(game, trajectory.states)):
        trace(tabulate(game), trajectory)
    if steps is not None and not (isinstance(steps, int) and 0 <= steps <= 100_000):
        raise InputError(f"steps must be a whole number from 0 to 100,000; got {steps!r}.")
    if steps is None and not ends_by_itself(game):
        steps = trajectory.n_steps
    chances = chances_alone(game, trajectory.states[0], steps)
    if partner_goal is not None or len(chances) == 1:
        goals = game.partner_goals if isinstance(game, Scene) else game.goals
        return float(chances[goal_index(goals, partner_goal)])
    return float(infer_goal(trajectory).partner_goal.iloc[-1] @ chances)


def trace(
    tables: Tables, trajectory: Trajectory, *, actions_seen: bool = False
) -> tuple[Ints, list[Ints]]:
    """The index of each state of `trajectory`, and the entries that could have made each step."""
    transitions = tables.transitions
    visited = transitions.index(trajectory.states)
    if visited[0] < 0:
        raise InputError(f"step 0: the game never reaches the state {trajectory.states[0]}.")
    if actions_seen and trajectory.actions is None:
        raise InputError("actions_seen: this trajectory has no actions.")
    entries = []
    for step in range(1, len(visited)):
        span = transitions.entries(visited[step - 1])
        leaving = np.arange(span.start, span.stop)
        fitting = leaving[transitions.successor[span] == visited[step]]
        if not len(fitting):
            raise InputError(f"step {step}: {_impossible(tables, trajectory, step, leaving)}.")
        for agent, name in enumerate(trajectory.actions[step - 1] if actions_seen else ()):  # type: ignore[index]
            names = np.array(transitions.action_names[agent])
            fitting = fitting[names[transitions.action[agent, fitting]] == name]
            if not len(fitting):
                raise InputError(
                    f'step {step}: the action "{name}" of the {ROLES[agent]} cannot lead from '
                    f"{trajectory.states[step - 1]} to {trajectory.states[step]}."
                )
        entries.append(fitting)
    return visited, entries


def step_fit(
    tables: Tables, goal: int, visited: Ints, entries: list[Ints], partner_policy: Floats
) -> Floats:
    """`(n_steps, n_actions)`: the log chance of each step, given each action of the actor.

    `partner_policy` is `(n_states, n_partner_actions)`, in logs.
    """
    transitions = tables.transitions
    log_fit = np.full((len(entries), len(transitions.action_names[0])), -np.inf)
    for row, state, fitting in zip(log_fit, visited, entries, strict=False):
        if not tables.over[goal, state]:
            action, reply = transitions.action[:, fitting]
            log_chance = partner_policy[state, reply] + np.log(transitions.probability[fitting])
            np.logaddexp.at(row, action, log_chance)
    return log_fit


def _impossible(tables: Tables, trajectory: Trajectory, step: int, leaving: Ints) -> str:
    before, after = trajectory.states[step - 1 : step + 1]
    if not len(leaving):
        return "the game is already over"
    if not isinstance(tables.game, Scene):
        return f"no actions of the actor and the partner lead from {before} to {after}"
    options = tables.transitions.states[tables.transitions.successor[leaving]]
    for agent in (PARTNER, 1 - PARTNER) if tables.game.first == "partner" else range(2):
        options = options[options[:, agent] == after[agent]]
        if not len(options):
            here, there = (tables.game.grid.cell(state[agent]) for state in (before, after))
            return f"the {ROLES[agent]} cannot go from {here} to {there}"
    return "the actor's move does not leave the boulders, the boxes and the turn as they are shown"


def _goal_of(motive: Motive) -> str:
    return motive.goal or ("help" if motive.rho > 0 else "hinder" if motive.rho < 0 else "neither")


def _log_weights(weights: dict[str, float], names: list[str] | tuple[str, ...], key: str) -> Floats:
    for name in weights:
        if name not in names:
            raise InputError(f'{key}: there is no goal "{name}".{did_you_mean(name, names)}')
    listed = np.array([weights.get(name, 1.0) for name in names])
    if not listed.any():
        raise InputError(f"{key}: every weight is 0.")
    with np.errstate(divide="ignore"):
        return np.log(listed)
