"""Inverse planning on a trajectory: what does the actor want? (14.4.2)

For a motive m of the actor and a goal g of the partner, a step from s to t has the likelihood

    sum over actions a, b of  policy[m, g](a | s) * policy[g](b | s) * P(t | s, a, b)

because only the states are seen. The posterior over (g, m) is updated after every step. A
hypothesis also names the types of mind; where those have beliefs, the policies depend on them, and
the observer replays them from the same steps. With two actors, m is a pair of motives and a a pair
of actions.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError, within_limit
from socialtom.files.settings import check
from socialtom.games.joint import Approximation, Steps, Tables
from socialtom.games.levels import ActorModel, partner_mind
from socialtom.games.minds import Minds, Motive
from socialtom.games.responses import step_fit
from socialtom.games.social import actor_log_policy
from socialtom.games.witness import Outcomes, WitnessBelief, outcomes_of
from socialtom.progress import Progress
from socialtom.scenes.envelope import tables_for, warn_if_rough
from socialtom.scenes.hypotheses import MIND_KEYS, Hypotheses, goal_of
from socialtom.scenes.posterior import SECOND, GoalPosterior
from socialtom.scenes.scene import Scene
from socialtom.scenes.trajectory import Trajectory, trace, trace_three
from socialtom.scenes.viewpoints import only_plain_minds, partner_policy, viewpoint
from socialtom.theory.choice import log_total, normalise

MAX_VALUES = 100_000_000
# Motives are solved a batch at a time, of at most this many values of states.
BATCH_VALUES = 8_000_000
MAX_PAIRS = 1_000_000  # of hypotheses about two actors
_MOTIVE_KEYS = ("goal", "rho", "cost", "reward", "reach", "deliberate", "beta", "theta")


@dataclass(frozen=True, eq=False)
class GoalEvidence:
    """All that planning says about a trajectory, from which any beta's posterior is cheap."""

    hypotheses: Hypotheses
    minds: list[Minds]
    motives: list[Motive]
    partner_goals: tuple[str, ...]
    log_prior: Floats  # (n_partner_goals, n_motives)
    # (n_steps, n_partner_goals, n_minds, n_motives, n_actions); a witness's motives come last
    q_values: Floats
    log_fit: Floats  # (n_steps, n_partner_goals, n_minds, n_actions) of a step, given the action
    watched: list[tuple[Outcomes, int]]  # each step as a witness sees it, if some theta is above 0
    approximation: Approximation | None

    def posterior(self, beta: float | Sequence[float]) -> GoalPosterior:
        """The posterior if the actor's rationality is `beta`, or is any one of several."""
        betas = np.atleast_1d(beta).tolist()
        steps = np.stack([self._log_likelihood(beta) for beta in betas], axis=3)
        table, log_prior = self.listed(betas)
        return _accumulated(table, self.partner_goals, log_prior, steps, self.approximation)

    def listed(self, betas: Sequence[float]) -> tuple[pd.DataFrame, Floats]:
        """A row for each hypothesis, and their log prior, `(n_partner_goals, n_rows)`."""
        thetas = self.hypotheses.theta
        wants = [(goal_of(m), m.rho, m.cost, m.reward, m.reach, m.deliberate) for m in self.motives]
        types = [tuple(getattr(minds, key) for key in MIND_KEYS) for minds in self.minds]
        rows = [(*want, b, t, *kind) for kind, b, t, want in product(types, betas, thetas, wants)]
        n_types = len(self.minds) * len(betas) * len(thetas)
        table = pd.DataFrame(rows, columns=[*_MOTIVE_KEYS, *MIND_KEYS])
        return table, np.tile(self.log_prior, n_types) - np.log(n_types)

    def _log_likelihood(self, beta: float) -> Floats:
        """`(n_steps, n_partner_goals, n_minds, n_thetas, n_motives)`."""
        values, suspected = np.split(self.q_values, [len(self.motives)], axis=3)
        gains = np.zeros(self.log_fit.shape)
        for goal, kind in np.ndindex(gains.shape[1:3]) if self.watched else ():
            watcher = WitnessBelief(self.hypotheses.witness, beta)
            for step, (outcomes, seen) in enumerate(self.watched):
                gains[step, goal, kind] = watcher.gains(suspected[step, goal, kind], outcomes)
                watcher.watch(suspected[step, goal, kind], outcomes, seen)
        concern = self.hypotheses.witness.concern([motive.rho for motive in self.motives])
        standing = concern[:, None] * gains[:, :, :, None]
        deliberate = [motive.deliberate for motive in self.motives]
        worths = (values + theta * standing for theta in self.hypotheses.theta)
        policies = (actor_log_policy(worth, beta, deliberate) for worth in worths)
        fit = self.log_fit[:, :, :, None]
        return np.stack([log_total(policy + fit)[..., 0] for policy in policies], axis=3)


@dataclass(frozen=True, eq=False)
class PairEvidence:
    """As `GoalEvidence`, for a scene with two actors."""

    actors: tuple[GoalEvidence, GoalEvidence]  # whose own `log_fit` is not used
    log_fit: Floats  # (n_steps, n_partner_goals, n_actions, n_actions), given both actions

    def posterior(self, beta: float | Sequence[float]) -> GoalPosterior:
        """The joint posterior, if each actor's rationality is `beta`, or any one of several."""
        betas, (first, second) = np.atleast_1d(beta).tolist(), self.actors
        (ones, one_prior), (others, other_prior) = first.listed(betas), second.listed(betas)
        n_pairs, (n_steps, n_goals, n_actions, _) = len(ones) * len(others), self.log_fit.shape
        if n_pairs > MAX_PAIRS or n_pairs * n_steps * n_goals * n_actions > MAX_VALUES:
            raise InputError(
                f"two actors make {n_pairs:,} pairs of hypotheses; the limit is {MAX_PAIRS:,}, and "
                f"{MAX_VALUES:,} times steps, goals and actions. Use coarser grids."
            )

        def policies(own: GoalEvidence) -> Floats:
            values, deliberate = own.q_values[:, :, 0], [m.deliberate for m in own.motives]
            return np.concatenate([actor_log_policy(values, b, deliberate) for b in betas], axis=2)

        fit = log_total(policies(second)[:, :, :, None] + self.log_fit[:, :, None])[..., 0]
        steps = log_total(policies(first)[:, :, :, None] + fit[:, :, None])
        log_prior = one_prior[:, :, None] + normalise(other_prior[one_prior.argmax(0)[0]])
        table = ones.merge(others.add_prefix(SECOND), how="cross")
        rough = [own.approximation for own in self.actors if own.approximation]
        roughest = max(rough, key=lambda each: each.change, default=None)
        log_prior = log_prior.reshape(n_goals, -1)
        return _accumulated(table, first.partner_goals, log_prior, steps, roughest)


def _accumulated(
    table: pd.DataFrame,
    partner_goals: tuple[str, ...],
    log_prior: Floats,
    steps: Floats,
    approximation: Approximation | None,
) -> GoalPosterior:
    joint = np.concatenate([log_prior[None], steps.reshape(len(steps), *log_prior.shape)])
    posterior = GoalPosterior.of(table, partner_goals, joint.cumsum(axis=0), approximation)
    unexplained = np.isneginf(posterior.log_evidence_by_step)
    if unexplained.any():
        raise InputError(
            f"step {unexplained.argmax()}: the game goes on, but the partner has by now reached "
            "every goal that it might have, which ends it."
        )
    return posterior


def infer_goal(
    trajectory: Trajectory,
    hypotheses: Hypotheses | None = None,
    *,
    actions_seen: bool = False,
    **changes: Any,
) -> GoalPosterior:
    """What the actor and the partner want, and how they think, after each step of `trajectory`.

    Parameters
    ----------
    trajectory
        What was seen.
    hypotheses
        What the observer considers. By default, 21 values of rho and the actor's objects.
    actions_seen
        Whether the observer also knows `trajectory.actions`, such as a move that failed.
    **changes
        Single keys of `hypotheses`, as in `cost=[0.5, 1, 2]`.

    Returns
    -------
    GoalPosterior
        With two actors it is about the first, and its `second` is about the other.

    Example
    -------
    >>> from socialtom import scenes
    >>> scene = scenes.Scene(map="a p . . S")
    >>> seen = scenes.Trajectory.from_moves(scene, actor="R R", partner="R+R R")
    >>> scenes.infer_goal(seen).goal.iloc[-1].idxmax()
    'help'
    """
    hypotheses = check(Hypotheses, dict(hypotheses or {}) | changes, "infer_goal")
    return weigh(trajectory, hypotheses, actions_seen=actions_seen).posterior(hypotheses.beta)


def weigh(
    trajectory: Trajectory, hypotheses: Hypotheses, *, actions_seen: bool = False
) -> GoalEvidence | PairEvidence:
    """Plan for every hypothesis, and keep what bears on `trajectory`."""
    if isinstance(trajectory.game, Scene) and trajectory.game.has_second:
        return _weigh_pair(trajectory, hypotheses, actions_seen)
    tables = tables_for(trajectory.game, trajectory.states)
    return _weigh(tables, *trace(tables, trajectory, actions_seen=actions_seen), hypotheses)


def _weigh_pair(trajectory: Trajectory, hypotheses: Hypotheses, actions_seen: bool) -> PairEvidence:
    scene, steps = trajectory.scene, trace_three(trajectory, actions_seen=actions_seen)
    views = [viewpoint(own.scene, own.states) for own in (trajectory, trajectory.swapped())]
    only_plain_minds(hypotheses.minds(views[0].tables), hypotheses.theta)
    first, second = (_weigh(*view, [], hypotheses) for view in views)
    (tables, visited), goals = views[0], range(len(scene.partner_goals))
    fits = [step_fit(tables, goal, visited, steps, partner_policy(views, goal)) for goal in goals]
    for view in views:
        warn_if_rough(view.tables)
    shape = len(steps), len(goals), len(scene.actor_actions), len(scene.actor_actions)
    return PairEvidence((first, second), np.stack(fits, axis=1).reshape(shape))


def _weigh(
    tables: Tables, visited: Ints, steps: list[Steps], hypotheses: Hypotheses
) -> GoalEvidence:
    types = hypotheses.minds(tables)
    motives, log_prior = hypotheses.motives(tables.object_distance)
    goal_prior, is_watched = hypotheses.partner_goals(tables), any(hypotheses.theta)
    suspected = hypotheses.witness.motives if is_watched else []
    n_actions, states = len(tables.transitions.action_names[0]), visited[:-1]
    shape = len(states), len(tables.goals), len(types), len(motives) + len(suspected), n_actions
    count = math.prod(shape) * len(hypotheses.beta) * len(hypotheses.theta)
    what = "steps x partner's goals x hypotheses x actions"
    within_limit(what, count, MAX_VALUES, "Use coarser grids.")
    goals = np.flatnonzero(np.isfinite(goal_prior)).tolist()
    # Each agent's part depends on its own type alone.
    actors = [minds.replace(partner_level=0) for minds in types]
    partners = [minds.replace(level=1, depth=1, knows_goal=True) for minds in types]
    distinct: dict[Motive, int] = {}  # motives that differ only in deliberate share a plan
    plan_of = [distinct.setdefault(m._replace(deliberate=False), len(distinct)) for m in motives]
    for minds in actors:
        ActorModel(tables, minds)  # refuses one that is too large, before any is planned for

    @cache
    def values(minds: Minds, planned: tuple[Motive, ...]) -> Floats:
        actor = ActorModel(tables, minds)
        memories, batch = actor.follow(visited)[:-1], max(BATCH_VALUES // actor.n_plan_states, 1)
        found = np.zeros((len(states), len(tables.goals), len(planned), n_actions))
        with Progress("planning for each motive", len(planned) * len(goals), "plan") as progress:
            for first in range(0, len(planned) if len(states) else 0, batch):
                part = slice(first, first + batch)
                plans = actor.plans(planned[part])
                for goal in goals:
                    found[:, goal, part] = plans(goal)(states, memories).swapaxes(0, 1)
                    progress.advance(len(planned[part]))
        return found

    @cache
    def fits(minds: Minds) -> Floats:
        partner = partner_mind(tables, minds)
        memories = partner.follow(visited)[:-1]
        found = np.full((len(states), len(tables.goals), n_actions), -np.inf)
        for goal in goals if steps else ():
            policy = partner.log_policy(goal, states, memories)
            found[:, goal] = step_fit(tables, goal, states, steps, policy)
        return found

    def with_witness(minds: Minds) -> Floats:
        imagined = values(hypotheses.witness.imagined(minds), tuple(suspected))
        return np.concatenate([values(minds, tuple(distinct))[:, :, plan_of], imagined], axis=2)

    watched = zip(states, visited[1:], strict=True) if is_watched else ()
    return GoalEvidence(
        hypotheses,
        types,
        motives,
        tables.goals,
        goal_prior[:, None] + log_prior,
        np.stack(list(map(with_witness, actors)), axis=2),
        np.stack(list(map(fits, partners)), axis=2),
        [(outcomes_of(tables, state), following) for state, following in watched],
        tables.approximation,
    )
