"""Point-based value iteration, for problems whose reachable beliefs never close.

The optimal value (14.24) is convex in the belief, and is approached from below by
`V(b) = max_k alpha_k . b`, where each vector `alpha_k` is what some plan earns from every state.
A backup at the belief `b` builds the best plan that takes one action and then, for each percept,
follows the best plan known so far:

    alpha(s) = U(s, a) + discount * sum_{o, s'} P(o, s' | s, a) alpha_best(b, a, o)(s')

Backups are made only at a fixed set of reachable beliefs. The method is that of Pineau, Gordon and
Thrun (2003), with each vector kept only over one of the `Supports`. Nothing is random, so the same
problem gives the same values.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from socialtom._kernels.decorators import inner_kernel, kernel
from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError
from socialtom.planning.process import Process
from socialtom.planning.rows import Rows
from socialtom.planning.supports import Supports

MAX_TABLE = 20_000_000  # points times the states of a support
MAX_SWEEPS = 5_000
TOLERANCE = 1e-7  # of the largest gain in a sweep
# After a percept that is this unlikely, a plan goes on as it does after the likeliest. That spares
# the search for the best vector, and the bound stays valid.
RARE = 1e-6
CANDIDATES = 16  # the likeliest percepts after each action, from which further points are chosen


class _Pool(NamedTuple):
    """Each support's vectors, as a table `(n_places, room)` within one flat array."""

    values: Floats
    offset: Ints  # (n_supports + 1,)
    room: Ints  # (n_supports,)
    used: Ints  # (n_supports,) of that room. The first `n_actions` repeat one action for ever


class AlphaVectors(NamedTuple):
    """A lower bound on the value of every reachable belief, for one reward function."""

    supports: Supports
    rewards: Floats  # (n_states, n_actions)
    discount: float
    pool: _Pool
    converged: bool  # whether the values at the points had stopped rising

    def look_ahead(self, beliefs: sparse.csr_array) -> tuple[Floats, Floats]:
        """Q-values, `(n_beliefs, n_actions)`, and the bound itself at each belief."""
        return _look_ahead(self, rows_of(beliefs))


def rows_of(beliefs: sparse.csr_array) -> Rows:
    return beliefs.indptr.astype(np.int64), beliefs.indices.astype(np.int64), beliefs.data


def blind_values(process: Process) -> Floats:
    """`(n_states, n_actions, n_features)`: each feature's total if one action is repeated."""
    from scipy.sparse.linalg import splu

    if process.discount >= 1:
        raise InputError("The point-based solver needs a discount below 1.")
    n_states, n_actions = process.n_states, process.n_actions
    moves = process.transition_matrix()
    moves.sum_duplicates()
    systems = (
        sparse.csc_array(sparse.eye_array(n_states) - process.discount * moves[action::n_actions])
        for action in range(n_actions)
    )
    solved = [splu(system).solve(process.features[:, :, a].T) for a, system in enumerate(systems)]
    return np.stack(solved, axis=1)


def spread_points(supports: Supports, starts: sparse.csr_array, count: int) -> sparse.csr_array:
    """`starts`, and up to `count` more reachable beliefs, each the farthest from those so far."""
    widest = int(np.diff(supports.first_member).max())
    if (count + starts.shape[0]) * widest > MAX_TABLE:
        raise InputError(
            f"{count + starts.shape[0]:,} beliefs over {widest:,} states pass the point-based "
            f"solver's limit of {MAX_TABLE:,} numbers. Use fewer points or a smaller problem."
        )
    (bounds, states, chances), chosen = _spread(supports, rows_of(starts), count, widest)
    return sparse.csr_array((chances, states, bounds), (len(bounds) - 1, starts.shape[1]))[chosen]


def solve_at_points(
    process: Process,
    supports: Supports,
    blind: Floats,
    weights: Floats,
    points: sparse.csr_array,
    on_sweep: Callable[[float], None],
) -> AlphaVectors:
    """Back up `points` until their values stop rising, for the reward `weights @ features`."""
    rewards, n_actions = np.tensordot(weights, process.features, 1), process.n_actions
    label = supports.label[points.indices[points.indptr[:-1]]]
    sizes = np.diff(supports.first_member)
    counts = np.bincount(label, minlength=len(sizes))
    room = counts + n_actions
    offset = np.r_[0, (sizes * room).cumsum()]
    pool = _Pool(np.zeros(offset[-1]), offset, room, np.full(len(sizes), n_actions))
    row = offset[supports.label] + supports.place * room[supports.label]
    pool.values[row[:, None] + np.arange(n_actions)] = blind @ weights
    grouped = rows_of(points[np.argsort(label, kind="stable")]), np.r_[0, counts.cumsum()]
    vectors = AlphaVectors(supports, rewards, float(process.discount), pool, converged=False)
    for sweep in range(MAX_SWEEPS):
        gain = _sweep(vectors, *grouped, sweep % 2 == 0)
        on_sweep(gain)
        if gain <= TOLERANCE:
            return vectors._replace(converged=True)
    return vectors


@inner_kernel
def _spread_out(supports: Supports, beliefs: Rows, row: int, dense: Floats) -> int:
    """Write a belief into `dense` by place, and return its support."""
    bounds, states, chances = beliefs
    support = supports.label[states[bounds[row]]]
    for place in range(supports.first_member[support + 1] - supports.first_member[support]):
        dense[place] = 0.0
    for k in range(bounds[row], bounds[row + 1]):
        dense[supports.place[states[k]]] = chances[k]
    return int(support)


@inner_kernel
def _chance(supports: Supports, branch: int, dense: Floats) -> float:
    chance = 0.0
    for entry in range(supports.first_entry[branch], supports.first_entry[branch + 1]):
        chance += dense[supports.source[entry]] * supports.probability[entry]
    return chance


@inner_kernel
def _add_row(pool: _Pool, support: int, place: Any, times: float, worth: Floats) -> None:
    row = np.uint64(pool.offset[support] + place * pool.room[support])
    for k in range(np.uint64(pool.used[support])):
        worth[k] += times * pool.values[row + k]


@inner_kernel
def _take_best(worth: Floats, count: int) -> tuple[float, int]:
    """The largest of the first `count`, and where it is. They are left at 0."""
    best, which = -np.inf, 0
    for k in range(count):
        if worth[k] > best:
            best, which = worth[k], k
        worth[k] = 0.0
    return best, which


@inner_kernel
def _bound(
    supports: Supports, pool: _Pool, support: int, dense: Floats, worth: Floats
) -> tuple[float, int]:
    for place in range(supports.first_member[support + 1] - supports.first_member[support]):
        if dense[place] > 0.0:
            _add_row(pool, support, place, dense[place], worth)
    return _take_best(worth, pool.used[support])


@inner_kernel
def _back_up(
    vectors: AlphaVectors,
    support: int,
    action: int,
    dense: Floats,
    rare: float,
    worth: Floats,
    choice: Ints,
) -> float:
    """The Q-value of `action` at the belief `dense`. `choice` gets a vector for each branch."""
    supports, rewards, discount, pool, _ = vectors
    group, first = support * rewards.shape[1] + action, supports.first_member[support]
    low, high = supports.first_branch[group], supports.first_branch[group + 1]
    now = future = most = 0.0
    for place in range(supports.first_member[support + 1] - first):
        now += dense[place] * rewards[supports.members[first + place], action]
    likeliest = low
    for branch in range(low, high):
        target, chance = supports.target[branch], _chance(supports, branch, dense)
        if chance > most:
            most, likeliest = chance, branch
        # A rare branch follows the likeliest so far, if that leads to the same support.
        follows = chance < rare and likeliest < branch and supports.target[likeliest] == target
        choice[branch] = choice[likeliest] if follows else 0
        follows = follows and chance < most
        for entry in range(supports.first_entry[branch], supports.first_entry[branch + 1]):
            share = dense[supports.source[entry]] * supports.probability[entry]
            after = np.int64(supports.successor[entry])
            if follows:
                at = pool.offset[target] + after * pool.room[target] + choice[branch]
                future += share * pool.values[np.uint64(at)]
            elif share > 0.0:
                _add_row(pool, target, after, share, worth)
        if chance > 0.0 and not follows:
            best, choice[branch] = _take_best(worth, pool.used[target])
            future += best
    return now + discount * future


@kernel
def _look_ahead(vectors: AlphaVectors, beliefs: Rows) -> tuple[Floats, Floats]:
    supports, rewards, _, pool, _ = vectors
    n_beliefs, n_actions = len(beliefs[0]) - 1, rewards.shape[1]
    q_values, bounds = np.empty((n_beliefs, n_actions)), np.empty(n_beliefs)
    dense, worth = np.empty(len(rewards)), np.zeros(pool.room.max())
    choice = np.empty(len(supports.target), np.int64)
    for row in range(n_beliefs):
        support = _spread_out(supports, beliefs, row, dense)
        bounds[row] = _bound(supports, pool, support, dense, worth)[0]
        for action in range(n_actions):
            q_values[row, action] = _back_up(vectors, support, action, dense, 0.0, worth, choice)
    return q_values, bounds


@kernel
def _sweep(vectors: AlphaVectors, points: Rows, first_point: Ints, backwards: bool) -> float:
    """Back up each support's points, and renew its vectors at once. Returns the largest gain."""
    supports, rewards, discount, pool, _ = vectors
    n_supports, n_actions, largest = len(pool.room), rewards.shape[1], 0.0
    dense, worth = np.empty(len(rewards)), np.zeros(pool.room.max())
    choice = np.empty(len(supports.target), np.int64)
    for turn in range(n_supports):
        support = n_supports - 1 - turn if backwards else turn
        first, room = supports.first_member[support], pool.room[support]
        size, n_fresh = supports.first_member[support + 1] - first, 0
        table = pool.values[pool.offset[support] : pool.offset[support + 1]]
        fresh = np.empty((room - n_actions, size))
        for point in range(first_point[support], first_point[support + 1]):
            _spread_out(supports, points, point, dense)
            held, kept = _bound(supports, pool, support, dense, worth)
            best, taken, vector = held, -1, fresh[n_fresh]
            for action in range(n_actions):
                value = _back_up(vectors, support, action, dense, RARE, worth, choice)
                if value > best:
                    best, taken = value, action
            largest = max(largest, best - held)
            for place in range(size):
                own = rewards[supports.members[first + place], taken]
                vector[place] = own if taken >= 0 else table[place * room + kept]
            group = support * n_actions + max(taken, 0)
            for branch in range(
                supports.first_branch[group], supports.first_branch[group + (taken >= 0)]
            ):
                target = supports.target[branch]
                for entry in range(supports.first_entry[branch], supports.first_entry[branch + 1]):
                    at = (
                        pool.offset[target]
                        + np.int64(supports.successor[entry]) * pool.room[target]
                    )
                    later = discount * pool.values[at + choice[branch]]
                    vector[supports.source[entry]] += supports.probability[entry] * later
            is_new = True
            for other in range(n_fresh):
                place = 0
                while place < size and fresh[other, place] == vector[place]:
                    place += 1
                is_new = is_new and place < size
            n_fresh += is_new
        for k in range(n_fresh):
            for place in range(size):
                table[place * room + n_actions + k] = fresh[k, place]
        pool.used[support] = n_actions + n_fresh
    return largest


@inner_kernel
def _distance(supports: Supports, beliefs: Rows, row: int, dense: Floats, square: float) -> float:
    """The squared distance from a belief to `dense`, whose squared length is `square`."""
    bounds, states, chances = beliefs
    for k in range(bounds[row], bounds[row + 1]):
        square += chances[k] * (chances[k] - 2 * dense[supports.place[states[k]]])
    return square


@kernel
def _spread(supports: Supports, starts: Rows, count: int, widest: int) -> tuple[Rows, Ints]:
    """Candidates, beginning with `starts`, and those among them that were chosen."""
    n_starts = len(starts[0]) - 1
    n_actions = (len(supports.first_branch) - 1) // (len(supports.first_member) - 1)
    most = n_starts + (n_starts + count) * n_actions * CANDIDATES
    bounds, label, gap = np.zeros(most + 1, np.int64), np.empty(most, np.int64), np.zeros(most)
    states, chances, chosen = starts[1].copy(), starts[2].copy(), np.arange(n_starts + count)
    for row in range(n_starts):
        bounds[row + 1], label[row] = starts[0][row + 1], supports.label[states[starts[0][row]]]
    dense, after, n_found, n_chosen = np.empty(widest), np.empty(widest), n_starts, n_starts
    for turn in range(n_starts + count):
        if turn == n_chosen:
            chosen[turn] = gap[:n_found].argmax()
            if gap[chosen[turn]] < 1e-14:
                break
            n_chosen += 1
        support = _spread_out(supports, (bounds, states, chances), chosen[turn], dense)
        square = 0.0
        for k in range(bounds[chosen[turn]], bounds[chosen[turn] + 1]):
            square += chances[k] ** 2
        for row in range(n_found):
            if label[row] == support and gap[row] > 0.0:
                gap[row] = min(
                    gap[row], _distance(supports, (bounds, states, chances), row, dense, square)
                )
        gap[chosen[turn]] = 0.0
        for group in range(support * n_actions, (support + 1) * n_actions):
            low, high = supports.first_branch[group], supports.first_branch[group + 1]
            odds = np.empty(high - low)
            for branch in range(low, high):
                odds[branch - low] = _chance(supports, branch, dense)
            for _ in range(min(CANDIDATES, high - low)):
                branch = low + odds.argmax()
                chance, odds[branch - low], target = (
                    odds[branch - low],
                    0.0,
                    supports.target[branch],
                )
                if chance == 0.0:
                    break
                first, last = supports.first_member[target], supports.first_member[target + 1]
                for place in range(last - first):
                    after[place] = 0.0
                for entry in range(supports.first_entry[branch], supports.first_entry[branch + 1]):
                    share = dense[supports.source[entry]] * supports.probability[entry]
                    after[supports.successor[entry]] += share / chance
                filled, square, nearest = bounds[n_found], 0.0, np.inf
                if filled + widest > len(states):
                    states = np.concatenate((states, np.empty(filled + widest, np.int64)))
                    chances = np.concatenate((chances, np.empty(filled + widest)))
                for place in range(last - first):
                    if after[place] > 0.0:
                        states[filled], chances[filled] = (
                            supports.members[first + place],
                            after[place],
                        )
                        filled, square = filled + 1, square + after[place] ** 2
                for k in range(n_chosen):
                    if label[chosen[k]] == target:
                        apart = _distance(
                            supports, (bounds, states, chances), chosen[k], after, square
                        )
                        nearest = min(nearest, apart)
                if nearest >= 1e-14:
                    bounds[n_found + 1], label[n_found], gap[n_found] = filled, target, nearest
                    n_found += 1
    filled = bounds[n_found]
    return (bounds[: n_found + 1], states[:filled], chances[:filled]), chosen[:n_chosen]
