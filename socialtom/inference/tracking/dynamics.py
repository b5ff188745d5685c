"""How the tracking observer supposes that minds move from one step to the next."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from socialtom.arrays import Floats
from socialtom.inference.grids.prior import GridPrior
from socialtom.inference.model import Rates

BASE = 16  # a gap of any length is crossed with one matrix for each of its digits in this base
FLOOR = 1e-100  # no probability falls below this, so that any belief can be overturned


@dataclass(frozen=True)
class Motion:
    """A Markov chain on the grid of rho. A pair starts from the prior at its first choice."""

    rho: Floats
    rates: Rates
    prior: GridPrior

    @cached_property
    def matrix(self) -> Floats:
        """`P(next rho | rho)`: a drift that is reflected at the ends, then a flip, then a jump."""
        rho, rates, n = self.rho, self.rates, len(self.rho)
        spacing = rho[1] - rho[0]
        # A walk between neighbouring points, in continuous time. Cosines are its eigenvectors.
        angle = np.pi * np.arange(n) / n
        waves = np.cos(np.outer(np.arange(n) + 0.5, angle))
        waves /= np.linalg.norm(waves, axis=0)
        decay = np.expm1((rates.drift / spacing) ** 2 * (np.cos(angle) - 1))
        drift = np.eye(n) + (waves * decay) @ waves.T
        opposite = np.clip(-rho, rho[0], rho[-1])
        mirror = np.maximum(1 - np.abs(opposite[:, None] - rho) / spacing, 0)
        flip = (1 - rates.flip) * np.eye(n) + rates.flip * mirror
        jump = (1 - rates.jump) * np.eye(n) + rates.jump * self.prior.rho
        return _tidy(drift @ flip @ jump)

    def powers(self, longest: int) -> Floats:
        """`[k, d - 1]` is the matrix for `d * BASE**k` steps, for gaps up to `longest`."""
        n_digits = len(np.base_repr(longest, BASE))
        powers = np.empty((n_digits, BASE - 1, *self.matrix.shape))
        unit = power = self.matrix
        for digits in powers:
            for digit in digits:
                digit[:], power = power, _tidy(power @ unit)
            unit = power
        return powers


def _tidy(matrix: Floats) -> Floats:
    """Without what rounding leaves: entries below 0, and rows that do not quite sum to 1."""
    kept = np.where(matrix > FLOOR, matrix, 0.0)
    return kept / kept.sum(axis=1, keepdims=True)
