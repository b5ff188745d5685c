"""Inverse planning in space (section 14.3): goals, costs and rewards from an agent's walks.

    p(walk | U) = sum over goals g of p(g | U) * product over steps of policy_g(action | state)

is 14.14 and 14.21. The models differ only in `p(g | U)`: a prior over goals; certainty of the one
goal "any object", which is the flat model of 14.15; or a softmax over the goals' expected
utilities (14.16).
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from socialtom.arrays import Floats
from socialtom.errors import InputError
from socialtom.preferences.goals import MAX_GOALS, Goal, describe, join, mentions, read_goal
from socialtom.preferences.terrain import Layout, Walk
from socialtom.preferences.walking import GoalProcess
from socialtom.theory.choice import log_policy, log_total, normalise
from socialtom.theory.posterior import Posterior, Quantities
from socialtom.theory.priors import (
    Prior,
    Priors,
    Unknown,
    read_beta,
    read_number,
    read_priors,
)
from socialtom.theory.weighing import MAX_CELLS, Method, TooManyHypotheses, numbered, weigh

#: Goals as text, or with their weights in the prior.
Goals: TypeAlias = Sequence[str] | Mapping[str, float]


@dataclass(frozen=True, eq=False, repr=False)
class WalkPosterior(Posterior):
    """The posterior over costs and rewards, and over the goal as each walk unfolds."""

    # Rows as in `history`, by goals: the probability of the current walk's goal, given what has
    # been seen so far. Row 0 is the prior for the first walk.
    goals: pd.DataFrame

    def _tables(self) -> list[pd.DataFrame]:
        likeliest = self.goals.iloc[-1].nlargest(5).rename("P(goal)")
        return super()._tables() + ([likeliest.to_frame()] if self.goals.shape[1] > 1 else [])


def track_goal(
    walk: Walk,
    goals: Goals | None = None,
    *,
    switch: float = 0.0,
    rewards: Priors = 0.0,
    costs: Priors = 1.0,
    beta: Prior = 2.0,
    discount: float = 1.0,
    method: Method = "auto",
    samples: int | None = None,
    seed: int = 0,
) -> WalkPosterior:
    """The probability of each goal after each step of a walk.

    Parameters
    ----------
    walk
        What was seen.
    goals
        Such as "key then door": a list, or a dict with prior weights. By default, each object.
    switch
        The chance that the agent draws its goal afresh from the prior before a step, so that the
        observer can follow a change of mind (Baker, Saxe & Tenenbaum, 2009).
    rewards, costs, beta
        Priors for the objects, the kinds of ground and the rationality, as in `infer_rewards`.
    discount
        Per step.
    method, samples, seed
        As in `infer_rewards`.

    Returns
    -------
    WalkPosterior
        A `Posterior` whose `goals` has a row for each step.

    Example
    -------
    >>> from socialtom import preferences as pf
    >>> park = pf.Terrain(map="K . a . . D", objects={"K": "key", "D": "door"})
    >>> track_goal(pf.Walk(park, "R")).goals.iloc[-1].idxmax()
    'door'
    """
    observer = _WalkObserver(walk, goals, discount, switch=switch)
    unknowns = observer.unknowns(rewards, costs, beta)
    return observer.infer(unknowns, method=method, samples=samples, start=1024, seed=seed)


def infer_costs_and_rewards(
    walks: Walk | Iterable[Walk],
    rewards: Priors,
    costs: Priors,
    *,
    beta: Prior = 2.0,
    goal_beta: Prior | None = None,
    goals: Sequence[str] | None = None,
    discount: float = 1.0,
    method: Method = "auto",
    samples: int | None = None,
    seed: int = 0,
) -> WalkPosterior:
    """The posterior over "reward(OBJECT)" and "cost(GROUND)" after each step of one agent's walks.

    By default the agent plans in one piece, to take one object (14.12-14.15). Given a
    `goal_beta`, it first chooses among `goals` by their expected utilities, and then walks
    with `beta` (14.16-14.21). A goal is on offer on the maps that hold all of its objects.

    Parameters
    ----------
    walks
        One `Walk` or several, on any maps.
    rewards, costs, beta
        Priors for the objects, the kinds of ground and the rationality, as in `infer_rewards`.
    goal_beta, goals
        The prior of its rationality in choosing a goal, and the goals. By default, each object.
    discount
        Per step.
    method, samples, seed
        As in `infer_rewards`.

    Returns
    -------
    WalkPosterior
        A `Posterior` whose `goals` has a row for each step.

    Example
    -------
    >>> from socialtom import preferences as pf
    >>> park = pf.Terrain(map="K . a . . D", objects={"K": "key", "D": "door"})
    >>> posterior = infer_costs_and_rewards(pf.Walk(park, "R3 take"), [0, 5, 10], costs=1)
    >>> posterior.highest("reward").idxmax()
    'door'
    """
    if goals is not None and goal_beta is None:
        raise InputError("goals: to choose among them, the agent needs a goal_beta.")
    if isinstance(goals, Mapping):
        raise InputError("goals: give a list. Here the agent's utilities set their probabilities.")
    observer = _WalkObserver(walks, goals, discount, flat=goal_beta is None)
    unknowns = observer.unknowns(rewards, costs, beta)
    if goal_beta is not None:
        unknowns["goal_beta"] = read_beta("goal_beta", goal_beta)
    return observer.infer(unknowns, method=method, samples=samples, start=4096, seed=seed)


class _WalkObserver:
    def __init__(
        self,
        walks: Walk | Iterable[Walk],
        goals: Goals | None,
        discount: float,
        *,
        switch: float = 0.0,
        flat: bool = False,
    ) -> None:
        self.walks = numbered("walk", walks, Walk)
        if not self.walks:
            raise InputError("walks: give at least one.")
        self.discount = read_number("discount", discount, above=0, most=1)
        self.switch = read_number("switch", switch, least=0, most=1)
        self.layouts = [Layout(walk.terrain) for _, walk in self.walks]
        self.objects = dict.fromkeys(name for one in self.layouts for name in one.objects)
        self.grounds = dict.fromkeys(name for one in self.layouts for name in one.grounds)
        # For each walk, the goals on offer by their names, with their weights.
        self.offers: list[dict[str, tuple[Goal, float]]]
        if flat:
            self.offers = [{"any object": (join("or", one.objects), 1.0)} for one in self.layouts]
        else:
            every = _read_goals(list(self.objects) if goals is None else goals, self.objects)
            self.offers = [
                {name: one for name, one in every.items() if {*mentions(one[0])} <= {*at.objects}}
                for at in self.layouts
            ]
        for (place, _), offer in zip(self.walks, self.offers, strict=True):
            if not offer:
                raise InputError(f"{place}: no goal can be met with the objects on its map.")

    def unknowns(self, rewards: Priors, costs: Priors, beta: Prior) -> dict[str, Unknown]:
        return {
            **read_priors("reward", rewards, self.objects),
            **read_priors("cost", costs, self.grounds, above=0),
            "beta": read_beta("beta", beta),
        }

    def infer(self, unknowns: Mapping[str, Unknown], **sampling: Any) -> WalkPosterior:
        posterior = weigh(unknowns, self._evidence, **sampling)
        return WalkPosterior(**vars(posterior), goals=self._goals_over_time(posterior))

    def _evidence(self, values: Quantities) -> Iterator[tuple[str, Floats]]:
        for k, (place, _) in enumerate(self.walks):
            for step, joint in enumerate(self._filter(k, values)):
                if step:
                    yield f"{place}, step {step}", log_total(joint, axis=0)[0]

    def _goals_over_time(self, posterior: Posterior) -> pd.DataFrame:
        names = list(dict.fromkeys(name for offer in self.offers for name in offer))
        index = posterior.history.index
        if len(names) == 1:
            return pd.DataFrame(1.0, index=index, columns=names)
        rows, log_weight = [], posterior.log_prior
        for k, offer in enumerate(self.offers):
            for step, joint in enumerate(self._filter(k, posterior.values)):
                together = normalise(joint + log_weight, axis=None)
                log_weight = log_total(together, axis=0)[0]
                if step or not k:
                    rows.append(dict(zip(offer, np.exp(together).sum(axis=1), strict=True)))
        return pd.DataFrame(rows, index=index, columns=names).fillna(0.0)

    def _filter(self, k: int, values: Quantities) -> Iterator[Floats]:
        """`(n_goals, n_hypotheses)` for walk k: `log p(goal)`, and then for each step
        `log p(goal, this step | the steps before)`."""
        utilities, steps = self._plan(k, values)
        if "goal_beta" in values:
            prior = log_policy(utilities, values["goal_beta"], axis=0)
        else:
            weights = np.log([[weight] for _, weight in self.offers[k].values()])
            prior = np.broadcast_to(normalise(weights, axis=0), utilities.shape)
        with np.errstate(divide="ignore"):
            keeps, switches = np.log([1 - self.switch, self.switch])
        joint = prior
        yield joint
        for log_likelihood in steps:
            joint = np.logaddexp(keeps + normalise(joint, axis=0), switches + prior)
            joint += log_likelihood
            yield joint

    def _plan(self, k: int, values: Quantities) -> tuple[Floats, Floats]:
        """Each goal's expected utility, if it is needed, and the log probability of each step.

        Their shapes are `(n_goals, n_hypotheses)` and `(n_steps, n_goals, n_hypotheses)`.
        """
        (place, walk), layout, offer = self.walks[k], self.layouts[k], self.offers[k]
        rewards = [values[f"reward({name})"] for name in layout.objects]
        weights = np.column_stack(rewards + [-values[f"cost({name})"] for name in layout.grounds])
        shape = (len(walk.actions), len(offer), len(weights))
        if np.prod(shape) > MAX_CELLS:
            raise TooManyHypotheses(
                f"{place}: {shape[0]:,} steps, {shape[1]:,} goals and {shape[2]:,} hypotheses "
                f"together pass the limit of {MAX_CELLS:,}. Use fewer goals or fewer `samples`."
            )
        utilities, steps = np.zeros(shape[1:]), np.full(shape, -np.inf)
        chooses = "goal_beta" in values and len(offer) > 1
        for g, (goal, _) in enumerate(offer.values()):
            goal_process = GoalProcess(layout, goal, self.discount)
            states = goal_process.states_along(walk)
            # A step that changes nothing under a goal rules it out: either the goal was already
            # met, or an object was taken that it does not call for.
            fits = states[1:] != states[:-1]
            if walk.finished:
                fits[-1] &= states[-1] == goal_process.n_states
            acting = np.flatnonzero(fits)
            actions = np.array(walk.actions, dtype=int)[acting]
            for first in range(0, len(weights), goal_process.batch):
                batch = slice(first, first + goal_process.batch)
                policy = goal_process.log_policy(weights[batch], values["beta"][batch])
                steps[acting, g, batch] = policy[:, states[acting], actions].T
                if chooses:
                    utilities[g, batch] = goal_process.expected_utility(
                        weights[batch], np.exp(policy)
                    )
        return utilities, steps


def _read_goals(goals: Goals, objects: Iterable[str]) -> dict[str, tuple[Goal, float]]:
    if not (isinstance(goals, list | tuple | Mapping) and 0 < len(goals) <= MAX_GOALS):
        raise InputError(f"goals: give a list of 1 to {MAX_GOALS:,} goals; got {goals!r:.60}.")
    read: dict[str, tuple[Goal, float]] = {}
    seen: set[Goal] = set()
    for text in goals:
        goal = read_goal(text, list(objects))
        if goal in seen:
            raise InputError(f'goals: "{describe(goal)}" is listed twice.')
        seen.add(goal)
        weight = goals[text] if isinstance(goals, Mapping) else 1.0
        read[text] = goal, read_number(f'the weight of "{text}"', weight, above=0)
    return read
