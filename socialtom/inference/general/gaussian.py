"""Very many small normal distributions at once."""

from typing import NamedTuple

import numpy as np

from socialtom._kernels.decorators import inner_kernel, subroutine
from socialtom.arrays import Floats, Ints


class Gaussian(NamedTuple):
    """Many normal distributions, `(n, many)`, as `root @ (centre + noise)`."""

    root: Floats  # the inverse of `factor`
    factor: Floats  # upper triangular: `factor.T @ factor` is the precision
    centre: Floats

    @classmethod
    def of(cls, precision: Floats, pull: Floats) -> "Gaussian":
        """With the density `exp(pull @ x - x @ precision @ x / 2)`."""
        root, factor = factorise(precision)
        return cls(root, factor, times(root.mT, pull))

    @classmethod
    def empty(cls, n: int, many: int, size: int) -> "Gaussian":
        """For a kernel to fill."""
        square = n, many, size, size
        return cls(np.empty(square), np.empty(square), np.empty(square[:3]))

    def at(self, noise: Floats) -> Floats:
        return times(self.root, self.centre + noise)

    def noise(self, x: Floats) -> Floats:
        return times(self.factor, x) - self.centre

    @property
    def log_volume(self) -> Floats:
        return np.log(np.einsum("nkdd->dnk", self.root).copy().prod(axis=0))


class Prior(NamedTuple):
    """Many normal distributions that share a few precisions."""

    mean: Floats  # (n, many, size)
    precision: Floats  # (n, n_kinds, size, size)
    kinds: Ints  # (n, many)

    def log_kernel(self, x: Floats) -> Floats:
        """The log density, less its `log_height`."""
        out = np.zeros(x.shape[:2])
        if x.size:
            _log_kernel(x - self.mean, self.precision, self.kinds, out)
        return out

    @property
    def log_height(self) -> Floats:
        of_kinds = np.log(factorise(self.precision)[1].diagonal(axis1=2, axis2=3)).sum(axis=2)
        return of_kinds[np.arange(len(of_kinds))[:, None], self.kinds]


def inverse(matrices: Floats) -> Floats:
    """Of `matrices[n, k]` that are positive definite."""
    root = factorise(matrices)[0]
    return root @ root.mT


def times(matrices: Floats, vectors: Floats) -> Floats:
    """Each of `matrices[n, k]` times its vector. One matrix may serve for every k."""
    out = np.empty((*vectors.shape[:2], matrices.shape[2]))
    if out.size:
        _times(np.ascontiguousarray(matrices), np.ascontiguousarray(vectors, float), out)
    return out


@inner_kernel
def _times(matrices: Floats, vectors: Floats, out: Floats) -> None:
    for n in range(out.shape[0]):
        for k in range(out.shape[1]):
            which = k if matrices.shape[1] > 1 else 0
            for d in range(out.shape[2]):
                total = 0.0
                for e in range(vectors.shape[2]):
                    total += matrices[n, which, d, e] * vectors[n, k, e]
                out[n, k, d] = total


@inner_kernel
def _log_kernel(offsets: Floats, precision: Floats, kinds: Ints, out: Floats) -> None:
    for n in range(out.shape[0]):
        for k in range(out.shape[1]):
            kind, total = kinds[n, k], 0.0
            for d in range(offsets.shape[2]):
                for e in range(offsets.shape[2]):
                    total += offsets[n, k, d] * precision[n, kind, d, e] * offsets[n, k, e]
            out[n, k] = -total / 2


def factorise(precision: Floats) -> tuple[Floats, Floats]:
    """The `root` and the `factor` of `Gaussian`."""
    factor, root = np.empty(precision.shape), np.empty(precision.shape)
    _factorise(np.ascontiguousarray(precision), factor, root)
    return root, factor


@inner_kernel
def _factorise(precision: Floats, factor: Floats, root: Floats) -> None:
    for n in range(precision.shape[0]):
        for k in range(precision.shape[1]):
            write_factors(precision[n, k], factor[n, k], root[n, k])


@inner_kernel
def write_factors(whole: Floats, upper: Floats, inverse: Floats) -> None:
    """A Cholesky factor and its inverse. LAPACK takes ten times as long on a matrix so small.

    Only the upper triangle of `whole` is read, and it may be `upper` itself.
    """
    for j in range(len(whole)):
        left = whole[j, j]
        for i in range(j):
            rest = whole[i, j]
            for m in range(i):
                rest -= upper[m, i] * upper[m, j]
            rest *= inverse[i, i]
            upper[i, j], upper[j, i], inverse[j, i] = rest, 0.0, 0.0
            left -= rest * rest
        upper[j, j] = np.sqrt(max(left, 1e-12))
        inverse[j, j] = 1 / upper[j, j]
        for i in range(j):
            total = 0.0
            for m in range(i, j):
                total -= inverse[i, m] * upper[m, j]
            inverse[i, j] = total * inverse[j, j]


@subroutine
def write_centre(root: Floats, pull: Floats) -> None:
    """Replace `pull` with the `centre` of its `Gaussian`."""
    for d in range(len(pull) - 1, -1, -1):
        total = 0.0
        for e in range(d + 1):
            total += root[e, d] * pull[e]
        pull[d] = total
