"""Agreement between predictions and ratings, its bootstrap interval, and the noise ceiling."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, stdtrit

from socialtom.arrays import Bools, Floats
from socialtom.errors import InputError

LEVEL = 0.95
RESAMPLES = 2000
# Four groups fall in the order that a model predicts one time in 24 by chance, which is more than a
# tail of the interval. Resampling so few gives intervals that are far too sure.
FEWEST_GROUPS = 5
FEWEST_ITEMS = 3  # two always correlate +1 or -1
SPLITS, _SPLITS_AT_ONCE = 1000, 100


def pearson(x: Floats, y: Floats, weights: Floats | None = None) -> Floats:
    """Pearson's r along the last axis, each item counted `weights` times; NaN if one is flat."""
    weights = np.ones(x.shape[-1]) if weights is None else weights
    total = weights.sum(axis=-1)

    def mean(first: Floats, second: Floats) -> Floats:
        if first.ndim == second.ndim == 1:
            return weights @ (first * second) / total
        return np.einsum("...i,...i,...i->...", weights, first, second) / total

    def moments(v: Floats) -> tuple[Floats, Floats, Floats]:
        d = v - v.mean(axis=-1, keepdims=True)
        centre, square = mean(d, np.ones(d.shape[-1])), mean(d, d)
        variance = square - centre**2
        # Rounding leaves a constant a trace of variance, whose correlation would be noise.
        trace = 1e-13 * square + (1e-12 * v[..., 0]) ** 2
        return d, centre, np.sqrt(np.where(variance > trace, variance, np.nan))

    (dx, mean_x, sd_x), (dy, mean_y, sd_y) = moments(x), moments(y)
    r = (mean(dx, dy) - mean_x * mean_y) / (sd_x * sd_y)
    return np.clip(r, -1.0, 1.0)


def spearman(x: Floats, y: Floats, weights: Floats | None = None) -> Floats:
    """Spearman's rank correlation along the last axis. Ties share their mean rank."""
    weights = np.ones(x.shape[-1]) if weights is None else weights
    return pearson(_ranks(x, weights), _ranks(y, weights), weights)


def rmse(x: Floats, y: Floats, weights: Floats | None = None) -> Floats:
    """The root mean squared difference along the last axis."""
    weights = np.ones(x.shape[-1]) if weights is None else weights
    return np.sqrt(np.inner((x - y) ** 2, weights) / weights.sum(axis=-1))


STATISTICS = {"r": pearson, "spearman": spearman, "rmse": rmse}


def _ranks(x: Floats, weights: Floats) -> Floats:
    if x.ndim > 1:
        return np.stack([_ranks(row, weights) for row in x])
    order = np.argsort(x)
    _, first, tie = np.unique(x[order], return_index=True, return_inverse=True)
    tied = np.add.reduceat(weights[..., order], first, axis=-1)
    return (tied.cumsum(axis=-1) - (tied - 1) / 2)[..., tie[np.argsort(order)]]


def resample(groups: Sequence[str], seed: int) -> Floats:
    """`(1 + RESAMPLES, n_items)`: how often each item is drawn when whole groups are resampled.

    Row 0 is the sample itself, so a statistic of these weights starts with its own estimate.
    """
    names, group = np.unique(np.asarray(groups), return_inverse=True)
    chances = np.full(len(names), 1 / len(names))
    counts = np.random.default_rng(seed).multinomial(len(names), chances, size=RESAMPLES)
    return np.vstack([np.ones(len(names)), counts])[:, group]


@dataclass(frozen=True)
class Estimate:
    """A statistic and its central 95% bootstrap interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, resampled: Floats, n_groups: int) -> "Estimate":
        """From a statistic of `resample`'s rows. Resamples that leave it undefined are ignored.

        Plain percentiles are too narrow with few groups, so they are moved out as far as Student's
        t lies beyond the normal: the expanded percentile interval. Under `FEWEST_GROUPS` there is
        no interval.
        """
        defined = resampled[1:][np.isfinite(resampled[1:]) & (n_groups >= FEWEST_GROUPS)]
        degrees = max(n_groups - 1, 1)
        tail = ndtr(np.sqrt(n_groups / degrees) * stdtrit(degrees, (1 - LEVEL) / 2))
        tails = [tail, 1 - tail]
        low, high = np.quantile(defined, tails) if len(defined) else (np.nan, np.nan)
        return cls(float(resampled[0]), float(low), float(high))

    def __str__(self) -> str:
        if np.isnan(self.value):
            return "undefined"
        digits = 1 if abs(self.value) >= 10 else 3
        if np.isnan(self.low):
            return f"{self.value:z.{digits}f}"
        return f"{self.value:z.{digits}f} [{self.low:z.{digits}f}, {self.high:z.{digits}f}]"


@dataclass(frozen=True)
class Score:
    """How well predictions agree with ratings. A correlation with a constant is NaN."""

    r: Estimate
    spearman: Estimate
    rmse: Estimate


def score(
    prediction: ArrayLike, human: ArrayLike, groups: Sequence[str] | None = None, *, seed: int = 0
) -> Score:
    """r, Spearman and RMSE, with intervals from resampling the items, or their `groups`.

    Parameters
    ----------
    prediction, human
        A number for each item.
    groups
        Each item's group.
    seed
        For the bootstrap.

    Returns
    -------
    Score
        `r`, `spearman` and `rmse`, each with `value`, `low` and `high`.

    Example
    -------
    >>> round(score([1, 2, 3, 4], [1, 3, 2, 4]).r.value, 2)
    0.8
    """
    x, y = (np.asarray(v, dtype=float).ravel() for v in (prediction, human))
    groups = [str(index) for index in range(len(x))] if groups is None else groups
    if not len(x) == len(y) == len(groups) > 0:
        raise InputError(
            f"score: got {len(x)} predictions, {len(y)} ratings, {len(groups)} groups."
        )
    if not (np.isfinite(x).all() and np.isfinite(y).all()):
        raise InputError("score: every prediction and rating must be a finite number.")
    weights, count = resample(groups, seed), len(set(groups))
    return Score(**{name: Estimate.of(f(x, y, weights), count) for name, f in STATISTICS.items()})


def rater_means(values: Floats) -> Floats:
    """The mean of each column of `(n_raters, n_items)`, and NaN where nobody gave a rating."""
    count = np.isfinite(values).sum(axis=0)
    return np.nansum(values, axis=0) / np.where(count > 0, count, np.nan)


def split_half_reliability(
    values: Floats, transform: Callable[[Floats], Floats], seed: int = 0
) -> float:
    """The reliability of the mean ratings: the r expected with a second panel of the same size.

    `r` is the correlation between the transformed means of two random halves of the rows of
    `values`, averaged over splits, and Spearman-Brown's `2r / (1 + r)` steps it up to the whole
    panel. This is the share of the means' variance that is signal, so a perfect model can expect a
    correlation of its *square root*. NaN if no split leaves three items that both halves rated.
    A negative `r` is returned as it is, since halves that disagree have no signal to step up.
    """
    rng, n_raters = np.random.default_rng(seed), len(values)
    ratings, given = np.nan_to_num(values), np.isfinite(values).astype(float)

    def targets(members: Bools) -> Floats:
        count = members @ given
        means = members @ ratings / np.where(count > 0, count, np.nan)
        return np.array([transform(row) for row in means])

    found: list[float] = []
    for _ in range(SPLITS // _SPLITS_AT_ONCE if n_raters > 1 else 0):
        half = np.array([rng.permutation(n_raters) % 2 == 0 for _ in range(_SPLITS_AT_ONCE)])
        first, second = targets(half), targets(~half)
        both = np.isfinite(first) & np.isfinite(second)
        usable = both.sum(axis=1) >= FEWEST_ITEMS
        x, y = (np.where(both, means, 0.0)[usable] for means in (first, second))
        found += pearson(x, y, both[usable].astype(float)).tolist()
    if not np.isfinite(found).any():
        return np.nan
    r = float(np.nanmean(found))
    return 2 * r / (1 + r) if r > 0 else r
