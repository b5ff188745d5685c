"""A few trial motives, planned for in part of a scene, to learn which states matter."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.games import social
from socialtom.games.joint import ACTOR, State, Tables
from socialtom.games.minds import Motive
from socialtom.games.responses import side_of, step_fit
from socialtom.planning.process import Process
from socialtom.planning.rows import visits
from socialtom.planning.solver import Solution
from socialtom.scenes.arrangements import arrangements_of
from socialtom.scenes.scene import ABSENT, Scene
from socialtom.theory.choice import log_policy, log_total, normalise

TRIAL_RHO = (-1.0, -0.3, 0.3, 0.5, 0.7, 1.0)  # helpers' plans differ more than hinderers'
TRIAL_BETA = 2.0
UNEXPLAINED = -50.0  # the log chance of a step of the other actor, or of a partner who has arrived
# What a round may move once planning has settled: a probability, and a value times its chance.
SETTLED_CHANCE, SETTLED_VALUE = 0.01, 0.05
# A motive with this posterior counts in full. None counts for less than the second, since it may be
# improbable only because its best plan has not been found.
FULL_CHANCE, LEAST_WEIGHT = 0.1, 0.01
IMAGINED = 0.1  # what a visit counts if the partner only imagines it
LEAST_VISITS = 1e-4
MOVES_PER_NAT = 0.5  # how far the improbability of a visit counts
CHUNK = 20_000  # states whose Q-values are held at once


def trial_motives(scene: Scene) -> tuple[Motive, ...]:
    """A spread of motives, which stand for all that an observer may consider."""
    wanting = (Motive(goal=name, reward=1.5, reach=2.5) for name in scene.actor_goals)
    return (*map(Motive, TRIAL_RHO), *wanting)


@dataclass(frozen=True, eq=False)
class Trial:
    """What the plans of some motives come to, under one goal of the partner."""

    q_values: Floats  # (n_motives, n_seen, n_actions)
    # (2, n_motives, n_seen) of the steps up to each state: under softmax, and if deliberate
    log_likelihood: Floats
    likely: dict[State, float]  # what the plans visit, at a distance that grows with improbability


def posterior_of(trials: Sequence[Trial]) -> Floats:
    """`(n_goals, n_motives, n_seen)`, from a trial under each goal."""
    log_joint = np.array([trial.log_likelihood for trial in trials])
    return np.exp(normalise(log_joint, (0, 1, 2))).sum(axis=1)


def unrest(before: Sequence[Trial], latest: Sequence[Trial]) -> Floats:
    """`(n_goals,)`: how far each goal's trial has moved, as a multiple of what counts as settled.

    A posterior may stand still while a plan is being found, so long as the same first action is
    best. So the values of likely actions count too, under the motives that matter.
    """
    posterior, found = posterior_of(latest), []
    for goal, pair in enumerate(zip(before, latest, strict=True)):
        undone = posterior_of([*latest[:goal], before[goal], *latest[goal + 1 :]])
        q_values = np.array([trial.q_values for trial in pair])
        chances = np.exp(log_policy(q_values, TRIAL_BETA)).max(axis=0)
        old, new = np.nan_to_num(q_values, neginf=0.0)
        weights = np.maximum(_highest_later(posterior[goal]), LEAST_WEIGHT)
        moved = (weights[..., None] * chances * np.abs(new - old)).max()
        found.append(max(moved / SETTLED_VALUE, np.abs(undone - posterior).max() / SETTLED_CHANCE))
    return np.array(found)


def try_motives(
    tables: Tables,
    goal: int,
    seen: Ints,
    motives: Sequence[Motive],
    rivals: Sequence[Trial] | None = None,
) -> Trial:
    """Plan for `motives`.

    `rivals`, the trials under other goals, tell how much each motive matters, and so what is
    `likely`. Without them that is left empty.
    """
    transitions, minds = tables.transitions, tables.minds.replace(level=1)
    states = transitions.index(seen)
    weights, object_goals = social.weights_of(motives, minds)
    replies = social.plan_partner(tables, goal, minds)
    side = side_of(tables, ACTOR, goal, np.exp(replies), social.actor_rewards(tables, goal))
    plan = social.with_objects(side, tables, goal, object_goals).best_response(weights, cache=False)

    q_values = plan.q_values(states)
    ways = [transitions.steps(*step) for step in pairwise(states)]
    fit = step_fit(tables, goal, states[:-1], ways, replies[states[:-1]])
    policies = social.actor_log_policy(q_values[:, :-1], TRIAL_BETA, [[[False]], [[True]]])
    steps = log_total(policies + fit)[..., 0]
    steps = np.where(np.isfinite(steps), steps, UNEXPLAINED)
    trial = Trial(q_values, np.pad(steps, ((0, 0), (0, 0), (1, 0))).cumsum(axis=2), {})
    if rivals is None:
        return trial
    matters = _highest_later(posterior_of([trial, *rivals])[0]) / FULL_CHANCE
    visited = _planned_visits(plan, states, np.clip(matters, LEAST_WEIGHT, 1.0))
    if tables.partner_plans == "random_actor":
        first = IMAGINED * np.minimum(visited, 1.0)
        first[states] = 1.0
        visited += IMAGINED * _imagined_visits(tables, plan.process, first)
    return replace(trial, likely=_distances(tables, visited))


def _highest_later(posterior: Floats) -> Floats:
    """Each motive's highest chance from each step on, all of which that step's values bear on."""
    return np.maximum.accumulate(posterior[:, ::-1], axis=1)[:, ::-1]


def _planned_visits(plan: Solution, states: Ints, weights: Floats) -> Floats:
    """The most visits that any motive pays to each state, from `states` with its `weights`."""
    process, every = plan.process, np.arange(plan.process.n_states)
    chunks = np.split(every, every[CHUNK::CHUNK])
    policies = np.hstack([plan.q_values(chunk).argmax(axis=2) for chunk in chunks])
    rows = process.row_start, process.successor, process.probability
    visited = np.zeros(len(every))
    for policy, by_step in zip(policies, weights, strict=True):
        # Every first action counts, since the observer weighs each against the one taken.
        first = np.zeros(len(every))
        for state, weight in zip(states, by_step, strict=True):
            span = slice(*process.row_start[process.n_actions * np.array([state, state + 1])])
            np.maximum.at(first, process.successor[span], weight * process.probability[span])
        followed = visits(rows, np.ascontiguousarray(policy), first, 40, LEAST_VISITS / 10)
        np.maximum(visited, followed, out=visited)
    return visited


def _imagined_visits(tables: Tables, process: Process, first: Floats) -> Floats:
    """The visits of a random actor who sets out from `first`, on which the partner's plan rests."""
    starts = process.row_start[:: process.n_actions].copy()  # all of a state's actions as one
    n_actions = np.maximum(tables.transitions.possible[ACTOR].sum(axis=1), 1)
    shares = process.probability * np.repeat(tables.discount / n_actions, np.diff(starts))
    only = np.zeros(process.n_states, int)
    return visits((starts, process.successor, shares), only, first, 20, LEAST_VISITS / 100)


def _distances(tables: Tables, visited: Floats) -> dict[State, float]:
    totals: dict[State, float] = {}
    often = np.flatnonzero(visited)
    for key, count in zip(
        arrangements_of(tables.transitions.states[often]), visited[often].tolist(), strict=True
    ):
        totals[key] = totals.get(key, 0.0) + count
    return {
        key: -MOVES_PER_NAT * math.log(min(total, 1.0))
        for key, total in totals.items()
        if total > LEAST_VISITS and key[ACTOR] != ABSENT
    }
