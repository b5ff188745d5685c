"""Point-based value iteration, for problems whose reachable beliefs never close.

The optimal value (14.24) is convex in the belief, and is approached from below by
`V(b) = max_k alpha_k . b`, where each vector `alpha_k` is what some plan earns from every state.
A backup at the belief `b` builds the best plan that takes one action and then, for each percept,
follows the best plan known so far:

    alpha(s) = U(s, a) + discount * sum_{o, s'} P(o, s' | s, a) alpha_best(b, a, o)(s')

Backups are made only at a fixed set of reachable beliefs. The method is that of Pineau, Gordon and
Thrun (2003). Nothing is random, so the same problem gives the same values.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError
from socialtom.planning.belief_graph import BATCH_ENTRIES, Branches, fingerprints, update
from socialtom.planning.hidden import HiddenProcess, entries_of

MAX_TABLE = 20_000_000  # points times states
MAX_SWEEPS = 5_000


@dataclass(frozen=True, eq=False)
class AlphaVectors:
    """A lower bound on the value of every belief, for one reward function."""

    hidden: HiddenProcess
    rewards: Floats  # (n_states, n_actions)
    vectors: Floats  # (n_vectors, n_states)
    converged: bool  # whether the values at the points had stopped rising

    def best(self, beliefs: sparse.csr_array) -> tuple[Floats, Ints]:
        """The bound at each belief, and the vector that gives it."""
        columns, size = np.ascontiguousarray(self.vectors.T), BATCH_ENTRIES // len(self.vectors)
        values, best = np.empty(beliefs.shape[0]), np.empty(beliefs.shape[0], dtype=np.int64)
        for low in range(0, len(best), size):
            worth = beliefs[low : low + size] @ columns
            best[low : low + size] = chosen = worth.argmax(axis=1)
            values[low : low + size] = worth[np.arange(len(worth)), chosen]
        return values, best

    def look_ahead(self, beliefs: sparse.csr_array, after: Branches) -> tuple[Floats, Ints]:
        """Q-values, `(n_beliefs, n_actions)`, and the best vector for each branch of `after`."""
        values, best = self.best(after.beliefs)
        future = after.probability * values
        q_values = beliefs @ self.rewards
        np.add.at(q_values, (after.source, after.action), self.hidden.process.discount * future)
        return q_values, best


def spread_points(hidden: HiddenProcess, starts: sparse.csr_array, count: int) -> sparse.csr_array:
    """`starts`, and up to `count` more reachable beliefs, each the farthest from those so far."""
    n_states = hidden.process.n_states
    if (count + starts.shape[0]) * n_states > MAX_TABLE:
        raise InputError(
            f"{count + starts.shape[0]:,} beliefs over {n_states:,} states pass the point-based "
            f"solver's limit of {MAX_TABLE:,} numbers. Use fewer points or a smaller problem."
        )
    points, newest = starts, starts
    candidates, gaps = starts[:0], np.empty(0)
    seen = set(fingerprints(starts))
    for _ in range(count):
        found = update(hidden, newest).beliefs
        fresh = {key: row for row, key in enumerate(fingerprints(found)) if key not in seen}
        seen.update(fresh)
        if fresh:
            found = found[list(fresh.values())]
            candidates = sparse.vstack([candidates, found], format="csr")
            gaps = np.append(gaps, _squared_distances(found, points).min(axis=1))
        if gaps.max(initial=0) < 1e-14:
            break
        newest = candidates[[int(gaps.argmax())]]
        points = sparse.vstack([points, newest], format="csr")
        gaps = np.minimum(gaps, _squared_distances(candidates, newest)[:, 0])
    return points


def _squared_distances(first: sparse.csr_array, second: sparse.csr_array) -> Floats:
    lengths = (first * first).sum(axis=1)[:, None] + (second * second).sum(axis=1)
    return lengths - 2 * (first @ second.T).toarray()


def solve_at_points(
    hidden: HiddenProcess, weights: Floats, points: sparse.csr_array, tolerance: float = 1e-7
) -> AlphaVectors:
    """Back up `points` until their values stop rising, for the reward `weights @ features`."""
    process = hidden.process
    if process.discount >= 1:
        raise InputError("The point-based solver needs a discount below 1.")
    rewards = np.tensordot(weights, process.features, 1)
    after = update(hidden, points)
    bound = AlphaVectors(hidden, rewards, _blind_policies(hidden, rewards), converged=False)
    n_points, states = points.shape[0], np.arange(process.n_states)
    outcomes = [
        entries_of(process.row_start, states * process.n_actions + action)
        for action in range(process.n_actions)
    ]
    for _ in range(MAX_SWEEPS):
        q_values, best = bound.look_ahead(points, after)
        values, held = bound.best(points)
        gain = q_values.max(axis=1) - values
        if gain.max() <= tolerance:
            return AlphaVectors(hidden, rewards, bound.vectors, converged=True)

        # A plan is an action and a vector for each percept. After a percept that the point
        # rules out, any vector keeps the bound valid.
        plans = np.zeros((n_points, hidden.n_percepts + 1), dtype=np.int64)
        plans[:, -1] = q_values.argmax(axis=1)
        taken = after.action == plans[after.source, -1]
        plans[after.source[taken], after.percept[taken]] = best[taken]
        plans = np.array(list({plan.tobytes(): plan for plan in plans[gain > 0]}.values()))

        vectors = [bound.vectors[np.unique(held[gain <= 0])]]
        for action, (state, entry) in enumerate(outcomes):
            followed = plans[plans[:, -1] == action][:, hidden.percept[entry]]
            chances = sparse.csr_array(
                (process.probability[entry], (state, np.arange(entry.size))),
                shape=(states.size, entry.size),
            )
            future = chances @ bound.vectors[followed, process.successor[entry]].T
            vectors.append(rewards[:, action] + process.discount * future.T)
        bound = AlphaVectors(hidden, rewards, np.concatenate(vectors), converged=False)
    return bound


def _blind_policies(hidden: HiddenProcess, rewards: Floats) -> Floats:
    """`(n_actions, n_states)`: the value of repeating one action for ever, a first lower bound."""
    process = hidden.process
    n_states, n_actions = process.n_states, process.n_actions
    moves = sparse.csr_array(
        (process.probability, process.successor, process.row_start),
        shape=(n_states * n_actions, n_states),
    )
    identity = sparse.eye_array(n_states, format="csr")
    return np.stack(
        [
            spsolve(identity - process.discount * moves[action::n_actions], rewards[:, action])
            for action in range(n_actions)
        ]
    )
