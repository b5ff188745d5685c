"""Very many small normal distributions at once."""

from typing import NamedTuple

import numpy as np

from socialtom._kernels.decorators import inner_kernel
from socialtom.arrays import Floats


class Gaussian(NamedTuple):
    """Many normal distributions, `(n, many)`, as `root @ (centre + noise)`."""

    root: Floats  # the inverse of `factor`
    factor: Floats  # upper triangular: `factor.T @ factor` is the precision
    centre: Floats

    @classmethod
    def of(cls, precision: Floats, pull: Floats) -> "Gaussian":
        """With the density `exp(pull @ x - x @ precision @ x / 2)`."""
        root, factor = factorise(precision)
        return cls(root, factor, np.einsum("nkde,nkd->nke", root, pull))

    def at(self, noise: Floats) -> Floats:
        return np.einsum("nkde,nke->nkd", self.root, self.centre + noise)

    def noise(self, x: Floats) -> Floats:
        return np.einsum("nkde,nke->nkd", self.factor, x) - self.centre

    @property
    def log_volume(self) -> Floats:
        return np.log(np.einsum("nkdd->nkd", self.root)).sum(axis=(1, 2))


def factorise(precision: Floats) -> tuple[Floats, Floats]:
    """The `root` and the `factor` of `Gaussian`."""
    factor, root = np.zeros((2, *precision.shape))
    _factorise(np.ascontiguousarray(precision), factor, root)
    return root, factor


@inner_kernel
def _factorise(precision: Floats, factor: Floats, root: Floats) -> None:
    """Cholesky factors and their inverses. LAPACK takes ten times as long on matrices so small."""
    size = precision.shape[2]
    for n in range(precision.shape[0]):
        for k in range(precision.shape[1]):
            whole, upper, inverse = precision[n, k], factor[n, k], root[n, k]
            for j in range(size):
                for i in range(j + 1):
                    rest = whole[i, j]
                    for m in range(i):
                        rest -= upper[m, i] * upper[m, j]
                    upper[i, j] = rest / upper[i, i] if i < j else np.sqrt(max(rest, 1e-12))
                inverse[j, j] = 1 / upper[j, j]
                for i in range(j):
                    for m in range(i, j):
                        inverse[i, j] -= inverse[i, m] * upper[m, j] / upper[j, j]
