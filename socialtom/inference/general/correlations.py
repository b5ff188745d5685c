"""The correlations of the actors' effects, in coordinates that have no bounds.

Where choices say little of an effect, everyone's values of it pin its correlations, which in turn
pin those values. So the chains also step in these coordinates, and carry the actors along.

Each row of a correlation matrix's Cholesky factor is divided by its diagonal, and a coordinate is
the inverse hyperbolic sine of an entry. For two effects that is Fisher's z. A step leaves the
correlations among earlier rows as they are, so the effects that choices show best come first.
"""

import numpy as np

from socialtom.arrays import Floats
from socialtom.inference.general.population import Hyperparameters, Hyperprior


class Correlations:
    """`shown` is how much the choices say of each effect."""

    def __init__(self, prior: Hyperprior, shown: Floats) -> None:
        self._prior, self._order = prior, np.argsort(-shown, kind="stable")
        self._back, self._below = self._order.argsort(), np.tri(len(shown), k=-1, dtype=bool)

    def flat(self, covariance: Floats) -> Floats:
        """`(n, n_types * n_correlations)`"""
        ordered = covariance.take(self._order, axis=2).take(self._order, axis=3)
        root = np.linalg.cholesky(ordered)
        rows = root / root.diagonal(axis1=2, axis2=3)[..., None]
        return np.arcsinh(rows[..., self._below]).reshape(len(root), -1)

    def moved(self, now: Hyperparameters, step: Floats) -> tuple[Hyperparameters, Floats]:
        """After a step in `flat`, with the sds as they were; and the log of the prior's ratio."""
        before = now.population.covariance
        here, (n, n_types, size) = self.flat(before), before.shape[:3]
        both = np.stack([here, here + step]).reshape(2, n, n_types, -1)
        rows = np.tile(np.eye(size), (2, n, n_types, 1, 1))
        rows[..., self._below] = np.sinh(both)
        squares = (rows**2).sum(axis=4)
        sds = np.sqrt(before.diagonal(axis1=2, axis2=3))
        root = (rows[1] / np.sqrt(squares[1])[..., None]).take(self._back, axis=2) * sds[..., None]
        then, gain = self._prior.with_covariance(now, root @ root.mT)
        volume = np.log(np.cosh(both)).sum(axis=(2, 3))
        volume -= (size + 1) / 2 * np.log(squares).sum(axis=(2, 3))
        return then, gain + volume[1] - volume[0]
