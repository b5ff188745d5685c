"""The two regressions of the cue observer: ridge, and boosted trees (Friedman 2001).

They fit as scikit-learn's do, which a test holds. The cues are trained anew for every run, and to
import that library and fit its trees takes longer than to simulate and infer.
"""

from typing import NamedTuple, Self

import numpy as np

from socialtom._kernels.decorators import inner_kernel
from socialtom.arrays import Floats, Ints
from socialtom.baselines.softmax_regression import standardiser

PENALTIES = np.logspace(-2, 4, 13)
TREES, LEAVES, BINS = 80, 10, 32
LEAST_ROWS, RATE = 20, 0.1  # in a leaf; and the share of each tree that is kept


class Ridge(NamedTuple):
    """On standardised cues, with the penalty that has the least leave-one-out error."""

    intercept: float
    centre: Floats
    weights: Floats

    @classmethod
    def fit(cls, cues: Floats, target: Floats) -> Self:
        (centre, spread), mean = standardiser(cues), target.mean()
        standard = (cues - centre) / spread
        variances, axes = np.linalg.eigh(standard.T @ standard)
        turned, shrink = standard @ axes, 1 / (variances[:, None] + PENALTIES)
        weights = (turned.T @ (target - mean))[:, None] * shrink
        leverage = 1 / len(target) + turned**2 @ shrink
        errors = ((target - mean)[:, None] - turned @ weights) / (1 - leverage)
        return cls(mean, centre, axes @ weights[:, (errors**2).sum(axis=0).argmin()] / spread)

    def predict(self, cues: Floats) -> Floats:
        return self.intercept + np.einsum("nc,c->n", cues - self.centre, self.weights)


class Trees(NamedTuple):
    """Every row starts in leaf 0 of a tree, and split k moves some rows of one leaf to leaf k."""

    intercept: float
    cuts: Floats  # (n_cues, BINS) the upper end of each bin
    splits: Ints  # (LEAVES, 4, TREES) the leaf, the cue, the bin, and whether those above it move
    values: Floats  # (TREES, LEAVES)

    @classmethod
    def fit(cls, cues: Floats, target: Floats) -> Self:
        cuts = np.array([_cuts(column) for column in cues.T])
        bins = np.column_stack(list(map(np.searchsorted, cuts, cues.T))).astype(np.uint8)
        splits, values = np.full((LEAVES, 4, TREES), -1), np.zeros((TREES, LEAVES))
        work = np.empty((LEAVES, len(cuts), BINS, 2)), np.empty((LEAVES, 4))
        _boost(bins, target - target.mean(), np.empty(len(bins), np.int64), *work, splits, values)
        return cls(target.mean(), cuts, splits, values)

    def predict(self, cues: Floats) -> Floats:
        leaf = np.zeros((len(cues), TREES), np.int8)
        for new, (old, cue, cut, above) in enumerate(self.splits[1:], 1):
            leaf[(leaf == old) & ((cues[:, cue] > self.cuts[cue, cut]) == (above > 0))] = new
        return self.intercept + self.values[np.arange(TREES), leaf].sum(axis=1)


def _cuts(column: Floats) -> Floats:
    """Between the values if they are few, and otherwise at their quantiles."""
    distinct, cuts = np.unique(column), np.full(BINS, np.inf)
    if len(distinct) <= BINS:
        cuts[: len(distinct) - 1] = (distinct[1:] + distinct[:-1]) / 2
    else:
        cuts[:-1] = np.quantile(column, np.arange(1, BINS) / BINS, method="averaged_inverted_cdf")
    return cuts


@inner_kernel
def _boost(
    bins: Ints,
    residual: Floats,
    leaf: Ints,
    sums: Floats,
    best: Floats,
    splits: Ints,
    values: Floats,
) -> None:
    """Grow each tree by its best split, until it has `LEAVES`.

    `sums[leaf, cue, bin]` are the number of rows and their residual. `best[leaf]` are the gain, the
    cue and the bin of a leaf's best split, and whether fewer rows lie above it.
    """
    n_rows, n_cues = bins.shape
    for tree in range(TREES):
        old = cue = cut = above = 0
        for new in range(LEAVES):
            for c in range(n_cues):
                for b in range(BINS):
                    sums[new, c, b, 0] = sums[new, c, b, 1] = 0.0
            for row in range(n_rows):
                if not new or (leaf[row] == old and (bins[row, cue] > cut) == above):
                    leaf[row], left = new, residual[row]
                    for c in range(n_cues):
                        sums[new, c, bins[row, c], 0] += 1.0
                        sums[new, c, bins[row, c], 1] += left
            for c in range(n_cues if new else 0):
                for b in range(BINS):
                    sums[old, c, b, 0] -= sums[new, c, b, 0]
                    sums[old, c, b, 1] -= sums[new, c, b, 1]
            for changed in (old, new):
                values[tree, changed] = RATE * _find_split(sums[changed], best[changed])
            for other in range(new + 1):
                old = other if best[other, 0] > best[old, 0] else old
            if new + 1 == LEAVES or not best[old, 0]:
                break
            cue, cut, above = int(best[old, 1]), int(best[old, 2]), int(best[old, 3])
            for k, part in enumerate((old, cue, cut, above)):
                splits[new + 1, k, tree] = part
        for row in range(n_rows):
            residual[row] -= values[tree, leaf[row]]


@inner_kernel
def _find_split(sums: Floats, best: Floats) -> float:
    """Write one leaf's `best`, with a gain of 0 if no split helps. Returns its mean residual."""
    size = total = best[0] = 0.0
    for b in range(BINS):
        size, total = size + sums[0, b, 0], total + sums[0, b, 1]
    mean = total / size
    for c in range(len(sums)):
        below = excess = 0.0
        for b in range(BINS):
            below, excess = below + sums[c, b, 0], excess + sums[c, b, 1] - mean * sums[c, b, 0]
            worth, pairs = excess * excess * size, below * (size - below)
            # Of cues that split the rows alike the first is taken, whatever the rounding.
            if LEAST_ROWS <= below <= size - LEAST_ROWS and worth > best[0] * pairs * (1 + 1e-9):
                best[0], best[1], best[2], best[3] = worth / pairs, c, b, 2 * below > size
    return mean
