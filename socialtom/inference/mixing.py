"""The one standard for whether Markov chains have mixed.

It is in rank-normalised split R-hat and bulk effective sample size, those of Vehtari, Gelman,
Simpson, Carpenter and Bürkner (2021), as ArviZ computes them.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from socialtom.arrays import Bools, Floats
from socialtom.inference.model import MAX_EFFORT

CHAINS = 4
GOOD_R_HAT = 1.05
GOOD_SIZE, GOOD_SIZE_OF_SHARED = 400.0, 100.0  # effective draws, at an effort of 1
POOR_R_HAT, POOR_SIZE = 1.1, 40.0  # past either, no finding rests on a quantity
BAD_R_HAT = 1.2  # one quantity past this is worth a warning
_BY_CHANCE = 0.05  # of many quantities, this share may fall short of a mark
_CELLS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Mixing:
    """The diagnostics of some quantities, of which the first `n_shared` are the population's."""

    r_hat: Floats
    size: Floats
    n_draws: int  # in each chain
    n_shared: int = 0

    @classmethod
    def of(cls, draws: np.ndarray, n_shared: int = 0) -> "Mixing":
        """From `draws[chain, draw, quantity]`, with at least two chains of four draws.

        A quantity on which every draw agrees has R-hat 1, and counts in full. One on which the
        chains differ and never move has a huge or infinite R-hat.
        """
        from arviz_stats.base import array_stats

        n_chains, n_draws, n_quantities = draws.shape
        r_hat, size = np.ones(n_quantities), np.full(n_quantities, float(n_chains * n_draws))
        even = draws[:, n_draws % 2 :]  # chains are split in halves
        varying = np.flatnonzero((even != even[:1, :1]).any(axis=(0, 1)))
        at_once = _CELLS_AT_ONCE // (n_chains * n_draws) + 1
        for start in range(0, len(varying), at_once):
            part = varying[start : start + at_once]
            some = even.transpose(2, 0, 1)[part].astype(float)
            with np.errstate(divide="ignore", invalid="ignore"):  # two values may fold into one
                r_hat[part] = array_stats.rhat(some, method="rank")
            size[part] = array_stats.ess(some, method="bulk")
        return cls(r_hat, size, n_draws, n_shared)

    @property
    def mixed(self) -> Bools:
        """Which quantities a finding may rest on."""
        return (self.r_hat <= POOR_R_HAT) & (self.size >= POOR_SIZE)

    @property
    def is_adequate(self) -> bool:
        """Whether the result needs no warning."""
        return bool((~self.mixed).mean() <= _BY_CHANCE and self.r_hat.max() <= BAD_R_HAT)

    def is_good(self, effort: float = 1.0) -> bool:
        """Whether the chains may stop."""
        is_shared = np.arange(len(self.size)) < self.n_shared
        aim = effort * np.where(is_shared, GOOD_SIZE_OF_SHARED, GOOD_SIZE)
        met = (self.r_hat < GOOD_R_HAT) & (self.size > aim)
        return bool(self.is_adequate and met[is_shared].all() and (~met).mean() <= _BY_CHANCE)

    def record(self) -> dict[str, Any]:
        """For `inference.json`."""
        worst = {"r_hat": float(self.r_hat.max()), "ess": float(self.size.min())}
        return {"chains": CHAINS, "draws": self.n_draws} | worst

    def warnings(self, effort: float) -> list[str]:
        if self.is_adequate:
            return []
        sentences = [
            f"The chains have not mixed within the limit, of {self.n_draws:,} draws each: "
            f"{(~self.mixed).sum():,} of the {len(self.size):,} quantities checked have an R-hat "
            f"above {POOR_R_HAT} or under {POOR_SIZE:.0f} effective draws, and the worst R-hat is "
            f"{self.r_hat.max():.2f}."
        ]
        if effort < MAX_EFFORT:
            sentences.append(f"Infer again with --effort {min(4 * effort, MAX_EFFORT):g}.")
        sentences.append("If R-hat stays high, quite different minds explain the choices.")
        return [" ".join(sentences)]
