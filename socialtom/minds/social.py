"""Social planning in a two-agent game (14.26; Ullman and colleagues, 2009).

The partner plans for its goal with a simple model of the actor, and chooses by softmax. The actor
knows that goal and that policy, and best-responds for the reward

    cost * own losses + own gains + rho * partner's reward + reward * nearness to its own object

so that rho above 0 helps and rho below 0 hinders.
"""

import weakref
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError, did_you_mean
from socialtom.minds.choice import log_policy
from socialtom.planning.responses import Side, random_policy, side_of, still_policy
from socialtom.planning.solver import Solution
from socialtom.worlds.cache import Cache
from socialtom.worlds.joint import Tables, nearness
from socialtom.worlds.scene import ACTOR, PARTNER

# Motives are solved a batch at a time, of at most this many values of states.
BATCH_VALUES = 4_000_000

_POLICIES: Cache[Floats] = Cache(32_000_000, lambda policy: policy.nbytes)
_SIDES: Cache[Side] = Cache(192_000_000, lambda side: side.nbytes)


class Motive(NamedTuple):
    """One hypothesis about what the actor wants."""

    rho: float = 0.0
    cost: float = 1.0  # how many times the game's own costs it feels
    goal: str | None = None  # an object
    reward: float = 0.0  # per round, on that object
    reach: float = 1.0  # the distance at which that reward has fallen to 0


def partner_log_policy(tables: Tables, goal: int) -> Floats:
    """`(n_states, n_actions)`: the log chance of each action of a partner with that goal."""

    def plan() -> Floats:
        expects = random_policy if tables.partner_plans == "random_actor" else still_policy
        reward = tables.partner_reward[goal]
        if tables.partner_plans == "route":
            assert tables.route is not None
            reward = -tables.route[goal][tables.transitions.successor]
        side = side_of(tables, PARTNER, goal, expects(tables, ACTOR, goal), [reward])
        if tables.partner_plans == "route":
            values = np.where(side.allowed, side.process.features[0], -np.inf)
        else:
            values = side.best_response([[1.0]], cache=False).q_values()[0]
        # With the few actions along the first axis, numpy's reductions are several times faster.
        return log_policy(values.T.copy(), tables.partner_beta, axis=0).T.copy()

    return _POLICIES.get((weakref.ref(tables), goal), plan)


def actor_side(tables: Tables, goal: int) -> Side:
    """What the actor faces. Its features are its losses, its gains and the partner's reward."""

    def fold() -> Side:
        own = tables.actor_reward[goal]
        rewards = [np.minimum(own, 0), np.maximum(own, 0), tables.partner_reward[goal]]
        return side_of(tables, ACTOR, goal, np.exp(partner_log_policy(tables, goal)), rewards)

    return _SIDES.get((weakref.ref(tables), goal), fold)


def actor_plan(tables: Tables, goal: int, motives: Sequence[Motive]) -> Solution:
    """The actor's best response under each motive, when the partner has the goal `goal`."""
    lures = tuple(dict.fromkeys((m.goal, m.reach) for m in motives if m.goal is not None))
    weights = np.zeros((len(motives), 3 + len(lures)))
    for row, motive in zip(weights, motives, strict=True):
        row[:3] = motive.cost, 1.0, motive.rho
        if motive.goal is not None:
            row[3 + lures.index((motive.goal, motive.reach))] = motive.reward

    def with_lures() -> Side:
        side = actor_side(tables, goal)
        felt = np.array([nearness(_distance(tables, name), reach) for name, reach in lures])
        felt = (felt * ~tables.over[goal])[:, :, None] * side.allowed
        features = np.concatenate([side.process.features, felt])
        return Side(replace(side.process, features=features), side.allowed)

    if not lures:
        return actor_side(tables, goal).best_response(weights)
    return _SIDES.get((weakref.ref(tables), goal, lures), with_lures).best_response(weights)


def actor_values(tables: Tables, goal: int, motives: Sequence[Motive], states: Ints) -> Floats:
    """`(n_motives, n_states, n_actions)`: the actor's Q-values at some states, by their index."""
    batch = max(BATCH_VALUES // tables.transitions.n_states, 1)
    parts = [motives[first : first + batch] for first in range(0, len(motives), batch)]
    return np.concatenate([actor_plan(tables, goal, part).q_values(states) for part in parts])


def _distance(tables: Tables, name: str) -> Floats:
    if name not in tables.object_distance:
        hint = did_you_mean(name, tables.object_distance)
        raise InputError(f'"{name}" is not an object that the actor may want (actor.goals).{hint}')
    return tables.object_distance[name]
