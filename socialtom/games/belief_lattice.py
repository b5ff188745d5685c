"""The actor's side of a game in which the partner's belief about the actor is part of the state.

A step that is `likelihood[k]` times as likely from each suspect k turns a belief b into
`b * likelihood`, normalised. Values are kept at a lattice of beliefs, and a belief between them is
shared among the corners of its cell (Freudenthal's triangulation; Lovejoy, 1991). The lattice is
even in the square root of the belief, which spaces it about evenly in log odds near the middle,
and stops short of certainty, so that a partner who is all but sure can still change its mind.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from socialtom._kernels.decorators import kernel
from socialtom.arrays import Bools, Floats, Ints
from socialtom.games.joint import ACTOR, Tables
from socialtom.games.responses import ResponseProblem, on_offer
from socialtom.planning.process import Process

# How far the outermost beliefs stay from certainty, in steps of the lattice.
MARGIN = 0.15


@dataclass(frozen=True)
class Lattice:
    """The beliefs that share `resolution` equal parts among the suspects."""

    n_suspects: int
    resolution: int

    @property
    def size(self) -> int:
        return math.comb(self.resolution + self.n_suspects - 1, self.n_suspects - 1)

    @cached_property
    def beliefs(self) -> Floats:
        """`(size, n_suspects)`, in the order that `ranks` gives."""
        tails = combinations_with_replacement(range(self.resolution + 1), self.n_suspects - 1)
        ordered = sorted(tail[::-1] for tail in tails)
        parts = -np.diff([(self.resolution, *tail, 0) for tail in ordered])
        weights = (parts + MARGIN) ** 2
        return weights / weights.sum(axis=1, keepdims=True)

    @cached_property
    def ranks(self) -> Ints:
        """A point's index sums, over k > 0, `ranks[k, the parts of suspects k and later]`."""
        n, tails = self.n_suspects, range(self.resolution + 2)
        return np.array([[math.comb(t + n - k - 1, n - k) for t in tails] for k in range(n)])


def side_with_beliefs(
    tables: Tables,
    goal: int,
    lattice: Lattice,
    likelihood: Floats,
    rewards: Floats,
    states: Ints,
    beliefs: Floats,
    partner_policy: Floats,
) -> ResponseProblem:
    """The actor's options in each of `states`, with the partner holding that row of `beliefs`.

    They lead to the states `state * lattice.size + point`. `likelihood` is
    `(n_entries, n_suspects)` and above 0, and `partner_policy` has a row for each of `states`.
    """
    transitions = tables.transitions
    allowed = on_offer(tables, ACTOR, goal, states)
    row_start, successor, probability, features = _fold_beliefs(
        transitions.entry_start,
        transitions.action,
        transitions.successor,
        transitions.probability,
        rewards,
        np.ascontiguousarray(tables.over[goal]),
        likelihood,
        lattice.ranks,
        lattice.size,
        np.ascontiguousarray(states, np.int64),
        np.sqrt(beliefs, order="C"),
        np.ascontiguousarray(partner_policy, float),
        allowed,
    )
    return ResponseProblem(
        Process(row_start, successor, probability, features, tables.discount), allowed
    )


@kernel
def _fold_beliefs(
    entry_start: Ints,
    action: Ints,
    successor: Ints,
    probability: Floats,
    rewards: Floats,
    over: Bools,
    likelihood: Floats,
    ranks: Ints,
    n_points: int,
    states: Ints,
    roots: Floats,
    policy: Floats,
    allowed: Bools,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, Floats]:
    n, n_actions, resolution = roots.shape[1], allowed.shape[1], ranks.shape[1] - 2
    room = 0
    for state in states:
        room += n * (entry_start[state + 1] - entry_start[state])
    row_start = np.zeros(len(states) * n_actions + 1, np.int64)
    targets, shares = np.empty(room, np.int32), np.empty(room)
    features = np.zeros((len(rewards), len(states), n_actions))
    parts, fraction, corner = np.empty(n), np.empty(n), np.empty(n, np.int64)
    n_kept = 0
    for i, state in enumerate(states):
        for own in range(n_actions):
            row_first, first, stop = n_kept, entry_start[state], entry_start[state + 1]
            for entry in range(first, stop if allowed[i, own] and not over[state] else first):
                if action[0, entry] != own:
                    continue
                chance = probability[entry] * policy[i, action[1, entry]]
                for feature in range(len(rewards)):
                    features[feature, i, own] += chance * rewards[feature, entry]
                if chance == 0.0 or over[successor[entry]]:
                    continue

                total = kept = tail = 0.0
                for k in range(n):
                    parts[k] = roots[i, k] * np.sqrt(likelihood[entry, k])
                    total += parts[k]
                for k in range(n):
                    parts[k] = max(parts[k] / total * (resolution + n * MARGIN) - MARGIN, 0.0)
                    kept += parts[k]
                target = successor[entry] * n_points
                for k in range(n - 1, 0, -1):
                    tail = min(tail + parts[k] * resolution / kept, resolution)
                    corner[k] = int(tail)
                    fraction[k] = tail - corner[k]
                    target += ranks[k, corner[k]]

                # From the lowest corner, step along each axis in the order of its fraction.
                left, fraction[0] = 1.0, 0.0
                while left > 0.0:
                    axis = 0
                    for k in range(1, n):
                        axis = k if fraction[k] > fraction[axis] else axis
                    if left > fraction[axis]:
                        slot = row_first
                        while slot < n_kept and targets[slot] != target:
                            slot += 1
                        if slot == n_kept:
                            targets[slot], shares[slot] = target, 0.0
                            n_kept += 1
                        shares[slot] += chance * (left - fraction[axis])
                    left, fraction[axis] = fraction[axis], 0.0
                    if axis:
                        target += ranks[axis, corner[axis] + 1] - ranks[axis, corner[axis]]
            row_start[i * n_actions + own + 1] = n_kept
    return row_start, targets[:n_kept], shares[:n_kept], features
