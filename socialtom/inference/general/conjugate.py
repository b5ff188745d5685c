"""Exact draws of a population's means and covariances, given its actors, for every chain at once.

They are kernels because the matrices are tiny, and NumPy would spend its time in being called.
"""

import numpy as np

from socialtom._kernels.decorators import inner_kernel, subroutine
from socialtom.arrays import Bools, Floats, Ints
from socialtom.inference.general.gaussian import Gaussian, inverse, write_factors


def drawn_means(
    rng: np.random.Generator,
    free: Bools,
    prior_sds: Floats,
    covariance: Floats,
    kinds: Ints,
    traits: Floats,
    actors: Floats,
) -> tuple[Floats, Floats, Floats]:
    """The `means` of `PopulationMoments`; and each type's scatter around them, and its size.

    The means that are `free` have normal priors around 0, and the others are 0.
    """
    (n, n_types), n_columns = covariance.shape[:2], free.shape[1]
    size, (effect, column) = n_columns + len(free), np.array(free.nonzero())
    moments = np.zeros((n, n_types, size, size))
    traits, actors = np.ascontiguousarray(traits), np.ascontiguousarray(actors)
    _add_moments(kinds, traits, actors, np.empty(size), moments)
    whole, pull = np.zeros((n, 1, len(effect), len(effect))), np.zeros((n, 1, len(effect)))
    _add_regression(moments, inverse(covariance), effect, column, prior_sds, whole, pull)
    means = np.zeros((n, *free.shape))
    means[:, free] = Gaussian.of(whole, pull).at(rng.standard_normal(pull.shape))[:, 0]
    scatter = np.zeros(covariance.shape)
    _add_scatter(moments, means, scatter)
    return means, scatter, moments.diagonal(axis1=2, axis2=3)[..., :n_types].sum(axis=2)


def drawn_covariances(
    rng: np.random.Generator, scatter: Floats, scales: Floats, degrees: Floats
) -> tuple[Floats, Floats]:
    """From inverse Wisharts; and `(n, n_types * size)` the diagonals of their inverses.

    Each has the scale of a `scatter[n, type]`, with the next of `scales[n]` added to its diagonal.
    """
    (n, n_types, size), normal = scatter.shape[:3], rng.standard_normal(scatter.shape)
    squares = rng.chisquare(degrees[..., None] - np.arange(size))
    precision = np.empty(scatter.shape)
    _write_wisharts(scatter, scales, normal, squares, np.empty((2, size, size)), precision)
    return inverse(precision), precision.diagonal(axis1=2, axis2=3).reshape(n, n_types * size)


@inner_kernel
def _add_moments(kinds: Ints, traits: Floats, actors: Floats, row: Floats, out: Floats) -> None:
    """Of each type's rows, which hold an actor's weight for each column, and then its effects."""
    n_types, n_traits = out.shape[1], traits.shape[1]
    for n in range(len(actors)):
        for k in range(actors.shape[1]):
            for i in range(len(row)):
                if i < n_types:
                    row[i] = kinds[n, k] == i
                elif i < n_types + n_traits:
                    row[i] = traits[k, i - n_types]
                else:
                    row[i] = actors[n, k, i - n_types - n_traits]
            for i in range(len(row)):
                for j in range(len(row)):
                    out[n, kinds[n, k], i, j] += row[i] * row[j]


@inner_kernel
def _add_regression(
    moments: Floats,
    precision: Floats,
    effect: Ints,
    column: Ints,
    prior_sds: Floats,
    whole: Floats,
    pull: Floats,
) -> None:
    """The precision and the pull of the free means. Each has an `effect` and a `column`."""
    size = precision.shape[2]
    for n in range(len(moments)):
        for i in range(len(effect)):
            whole[n, 0, i, i] += 1 / prior_sds[i] ** 2
            for t in range(moments.shape[1]):
                weights, sums = precision[n, t, effect[i]], moments[n, t, column[i]]
                for j in range(len(effect)):
                    whole[n, 0, i, j] += weights[effect[j]] * sums[column[j]]
                for e in range(size):
                    pull[n, 0, i] += weights[e] * sums[len(sums) - size + e]


@subroutine
def _off_centre(sums: Floats, means: Floats, d: int) -> float:
    """The sum of something times effect d, less its centre, from its `sums` times each of a row."""
    total = sums[means.shape[1] + d]
    for c in range(means.shape[1]):
        total -= means[d, c] * sums[c]
    return total


@inner_kernel
def _add_scatter(moments: Floats, means: Floats, out: Floats) -> None:
    size, n_columns = means.shape[1:]
    for n in range(len(out)):
        for t in range(out.shape[1]):
            for d in range(size):
                for e in range(size):
                    total = _off_centre(moments[n, t, n_columns + d], means[n], e)
                    for c in range(n_columns):
                        total -= means[n, d, c] * _off_centre(moments[n, t, c], means[n], e)
                    out[n, t, d, e] += total


@inner_kernel
def _write_wisharts(
    scatter: Floats, scales: Floats, normal: Floats, squares: Floats, room: Floats, out: Floats
) -> None:
    """By Bartlett's decomposition, whose lower triangle is `normal` under a root of `squares`."""
    size, work, root = scatter.shape[2], room[0], room[1]
    for n in range(len(out)):
        for t in range(out.shape[1]):
            for d in range(size):
                for e in range(size):
                    work[d, e] = scatter[n, t, d, e] + (scales[n, t * size + d] if d == e else 0.0)
            write_factors(work, work, root)
            for d in range(size):
                for e in range(size):
                    work[d, e] = root[d, e] * np.sqrt(squares[n, t, e])
                    for m in range(e + 1, size):
                        work[d, e] += root[d, m] * normal[n, t, m, e]
            for d in range(size):
                for e in range(size):
                    total = 0.0
                    for m in range(size):
                        total += work[d, m] * work[e, m]
                    out[n, t, d, e] = total
