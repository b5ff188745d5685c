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
from socialtom.arrays import Floats, Ints
from socialtom.planning.rows import Rows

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

    def spread(self, rows: Rows, successor: Ints, likelihood: Floats, beliefs: Floats) -> Rows:
        """What `fold` gives, as rows that lead to the states `successor * size + point`.

        `beliefs` has a row for each state that was folded. `successor` and `likelihood`, which is
        `(n_entries, n_suspects)` and above 0, have one for each entry of the game.
        """
        roots = np.sqrt(beliefs, order="C")
        return _spread(rows, successor, likelihood, roots, self.ranks, self.size)


@kernel
def _spread(
    rows: Rows, successor: Ints, likelihood: Floats, roots: Floats, ranks: Ints, n_points: int
) -> Rows:
    folded_start, entries, chances = rows
    n, n_rows, resolution = roots.shape[1], len(folded_start) - 1, ranks.shape[1] - 2
    row_start = np.zeros(n_rows + 1, np.int64)
    targets, shares = np.empty(n * len(entries), np.int32), np.empty(n * len(entries))
    parts, fraction, corner = np.empty(n), np.empty(n), np.empty(n, np.int64)
    n_kept = 0
    for row in range(n_rows):
        state = row // (n_rows // len(roots))
        for j in range(folded_start[row], folded_start[row + 1]):
            total = kept = tail = 0.0
            for k in range(n):
                parts[k] = roots[state, k] * np.sqrt(likelihood[entries[j], k])
                total += parts[k]
            for k in range(n):
                parts[k] = max(parts[k] / total * (resolution + n * MARGIN) - MARGIN, 0.0)
                kept += parts[k]
            target = successor[entries[j]] * n_points
            for k in range(n - 1, 0, -1):
                tail = min(tail + parts[k] * resolution / kept, resolution)
                corner[k] = int(tail)
                fraction[k] = tail - corner[k]
                target += ranks[k, corner[k]]

            # From the lowest corner, step along each axis in the order of its fraction.
            left, fraction[0] = 1.0, 0.0
            while left > 0.0:
                axis = fraction.argmax()
                if left > fraction[axis]:
                    targets[n_kept], shares[n_kept] = target, chances[j] * (left - fraction[axis])
                    n_kept += 1
                left, fraction[axis] = fraction[axis], 0.0
                if axis:
                    target += ranks[axis, corner[axis] + 1] - ranks[axis, corner[axis]]
        row_start[row + 1] = n_kept
    return row_start, targets[:n_kept], shares[:n_kept]
