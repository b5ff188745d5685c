"""Social planning in a two-agent game (14.26; Ullman and colleagues, 2009).

The partner plans for its goal with a simple model of the actor, and chooses by softmax. The actor
knows that goal and that policy, and best-responds for the reward

    cost * own losses + own gains + reward * nearness to its own object + rho * partner's reward

so that rho above 0 helps and rho below 0 hinders. These are levels 0 and 1, whose plans depend on
the state alone. `levels.py` builds on them the minds that have beliefs.
"""

import weakref
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError, did_you_mean
from socialtom.games.joint import ACTOR, PARTNER, Tables, nearness
from socialtom.games.minds import Minds, Motive
from socialtom.games.responses import ALL, ResponseProblem, random_policy, side_of, still_policy
from socialtom.planning.cache import Cache
from socialtom.planning.solver import Solution
from socialtom.theory.choice import log_policy
from socialtom.theory.utility import LINEAR

ObjectGoals = tuple[tuple[str, float], ...]  # objects that the actor may want, each with a reach

PLAIN = Minds()
# How far below the best an action of a deliberate actor may be; less if beta is above 2.
MARGIN, LEAST_MARGIN = 0.05, 1e-5

_POLICIES: Cache[Floats] = Cache(32_000_000, lambda policy: policy.nbytes)
_SIDES: Cache[ResponseProblem] = Cache(192_000_000, lambda side: side.nbytes)


def actor_log_policy(q_values: Floats, beta: float, deliberate: ArrayLike) -> Floats:
    """The log chance of each action, `(..., n_actions)`: a softmax, unless it is `deliberate`.

    A deliberate actor weighs an action by `1 - (regret / margin) ** 2`, or 0 past the margin, and
    acts only as far as doing nothing falls short. A strict maximum would let a difference of one
    part in a million between two routes decide what the observer concludes.
    """
    margin = min(MARGIN, max(2 * MARGIN / beta, LEAST_MARGIN)) if beta else MARGIN
    regret = q_values.max(axis=-1, keepdims=True) - q_values
    weights = 1 - np.minimum(regret / margin, 1.0) ** 2
    weights[..., 1:] *= 1 - weights[..., :1]
    with np.errstate(divide="ignore"):
        careful = np.log(weights / weights.sum(axis=-1, keepdims=True))
    return np.where(np.asarray(deliberate)[..., None], careful, log_policy(q_values, beta))


def regard_weights(rho: float, minds: Minds) -> tuple[float, float]:
    """What the actor's own reward and the partner's weigh with the actor.

    They are its row of `W = I + P + g P^2 + ... + g^(d-1) P^d`, for the depth d, the damping g
    and `P = [[0, rho], [partner_rho, 0]]`.
    """
    weights, term = [1.0, 0.0], rho
    for power in range(1, minds.depth + 1):
        weights[power % 2] += term
        term *= minds.damping * (minds.partner_rho if power % 2 else rho)
    if max(map(abs, weights)) > 1e12:
        raise InputError(
            f"at depth {minds.depth}, rho = {rho:g} and partner_rho = {minds.partner_rho:g} weigh "
            "a reward by more than 1e12. Lower one of them, or the damping."
        )
    return weights[0], weights[1]


def actor_rewards(tables: Tables, goal: int) -> Floats:
    """`(3, n_entries)`: the actor's losses, its gains and the partner's reward."""
    rewards = np.zeros((3, tables.partner_reward.shape[1]))
    own = tables.actor_reward[goal]
    np.minimum(own, 0, out=rewards[0])
    np.copyto(rewards[1], own, where=own > 0)  # most games have none, which then take no memory
    rewards[2] = tables.partner_reward[goal]
    return rewards


def weights_of(motives: Sequence[Motive], minds: Minds) -> tuple[Floats, ObjectGoals]:
    """Each motive's weights on the three `actor_rewards`, and then on each object goal."""
    object_goals = tuple(dict.fromkeys((m.goal, m.reach) for m in motives if m.goal is not None))
    own = np.zeros((len(motives), 3 + len(object_goals)))
    for row, motive in zip(own, motives, strict=True):
        row[:2] = motive.cost, 1.0
        if motive.goal is not None:
            row[3 + object_goals.index((motive.goal, motive.reach))] = motive.reward
    regard = np.reshape([regard_weights(motive.rho, minds) for motive in motives], (-1, 2))
    payoffs = {"actor_payoff": regard[:, :1] * own, "partner_payoff": np.eye(own.shape[1])[2]}
    return LINEAR.values(payoffs, {"rho": regard[:, 1:]}), object_goals


def with_objects(
    side: ResponseProblem,
    tables: Tables,
    goal: int,
    object_goals: ObjectGoals,
    states: Ints | slice = ALL,
) -> ResponseProblem:
    """`side`, whose rows are `states`, with a feature for nearness to each object goal."""
    if not object_goals:
        return side
    felt = [nearness(_distance(tables, name)[states], reach) for name, reach in object_goals]
    features = (np.array(felt) * ~tables.over[goal, states])[:, :, None] * side.allowed
    features = np.concatenate([side.process.features, features])
    return replace(side, process=replace(side.process, features=features))


def partner_utility(
    tables: Tables,
    goal: int,
    minds: Minds,
    reward: Floats,
    motives: Sequence[Motive],
    belief: Floats,
) -> Floats:
    """`(n_entries,)`: the partner's `reward`, plus regard for an actor with one of `motives`."""
    if not minds.partner_rho:
        return reward
    own, cost = tables.actor_reward[goal], belief @ [motive.cost for motive in motives]
    felt = np.zeros(tables.transitions.n_states)
    for motive, chance in zip(motives, belief, strict=True):
        if motive.goal is not None:
            felt += chance * motive.reward * nearness(_distance(tables, motive.goal), motive.reach)
    actors = own * np.where(own < 0, cost, 1) + tables.transitions.by_entry(felt)
    # The partner is the one who chooses here.
    payoffs = {"actor_payoff": reward, "partner_payoff": actors}
    return LINEAR.values(payoffs, {"rho": minds.partner_rho})


def policy_of(values: Floats, beta: float) -> Floats:
    """`log_policy` along the last axis of a table for every state."""
    # With the few actions along the first axis, numpy's reductions are several times faster.
    return np.moveaxis(log_policy(np.moveaxis(values, -1, 0).copy(), beta, axis=0), 0, -1).copy()


def partner_log_policy(tables: Tables, goal: int, minds: Minds = PLAIN) -> Floats:
    """`(n_states, n_actions)`: the log chance of each action of a level-0 partner."""
    key = weakref.ref(tables), goal, _partner_key(minds)
    return _POLICIES.get(key, lambda: plan_partner(tables, goal, minds))


def plan_partner(tables: Tables, goal: int, minds: Minds) -> Floats:
    """`partner_log_policy`, worked out afresh and not kept."""
    if tables.partner_policy is not None:
        return tables.partner_policy[goal]
    expects = random_policy if tables.partner_plans == "random_actor" else still_policy
    reward = tables.partner_reward[goal]
    if tables.partner_plans == "route":
        assert tables.route is not None
        reward = -tables.route[goal][tables.transitions.successor]
    reward = partner_utility(tables, goal, minds, reward, *minds.suspected())
    side = side_of(tables, PARTNER, goal, expects(tables, ACTOR, goal), reward[None])
    if tables.partner_plans == "route":
        values = np.where(side.allowed, side.process.features[0], -np.inf)
    else:
        values = side.best_response([[1.0]], cache=False).q_values()[0]
    return policy_of(values, tables.partner_beta)


def expected_partner(tables: Tables, goal: int, minds: Minds) -> Floats:
    """The policy that the actor expects: a level-0 partner's, or at level 0 a random one."""
    if minds.level == 0:
        return random_policy(tables, PARTNER, goal)
    return np.exp(partner_log_policy(tables, goal, minds))


def actor_side(
    tables: Tables, goal: int, minds: Minds = PLAIN, object_goals: ObjectGoals = ()
) -> ResponseProblem:
    """What an actor at level 0 or 1 faces."""

    def fold() -> ResponseProblem:
        if object_goals:
            return with_objects(actor_side(tables, goal, minds), tables, goal, object_goals)
        expected = expected_partner(tables, goal, minds)
        return side_of(tables, ACTOR, goal, expected, actor_rewards(tables, goal))

    against = _partner_key(minds) if minds.level else None
    return _SIDES.get((weakref.ref(tables), goal, against, object_goals), fold)


def actor_plan(
    tables: Tables, goal: int, motives: Sequence[Motive], minds: Minds = PLAIN
) -> Solution:
    """The best response of an actor at level 0 or 1, under each motive."""
    weights, object_goals = weights_of(motives, minds)
    return actor_side(tables, goal, minds, object_goals).best_response(weights)


def _partner_key(minds: Minds) -> Hashable:
    """All of `minds` that matters to a level-0 partner."""
    return (minds.partner_rho, minds.suspects) if minds.partner_rho else ()


def _distance(tables: Tables, name: str) -> Floats:
    if name not in tables.object_distance:
        hint = did_you_mean(name, tables.object_distance)
        raise InputError(f'"{name}" is not an object that the actor may want (actor.goals).{hint}')
    return tables.object_distance[name]
