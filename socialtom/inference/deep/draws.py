"""Draws of a whole network: whether they have mixed, and the posteriors that they stand for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from socialtom.arrays import Bools, Floats, Ints
from socialtom.inference.axes import Axis, Cells
from socialtom.inference.findings import Marginals, cell_shares
from socialtom.inference.grids.prior import PopulationPrior
from socialtom.inference.mixing import Mixing
from socialtom.theory.posterior import Posterior

_CELLS = 100  # of equal mass, to a posterior


@dataclass(frozen=True)
class NetworkDraws:
    """Each of the first three is `[chain, draw, pair or actor]`."""

    rho: Floats
    log2_beta: Floats  # no actors if beta is known
    theta: Floats
    has_theta: Bools  # for each actor, whether its choices bear on theta
    prior: PopulationPrior
    moves: str

    def mixing(self, most: int | None = None) -> Mixing:
        """Of each pair's rho, each actor's theta, and any betas; or of at `most` so many each."""
        parts = [self.rho, self.theta * self.has_theta, self.log2_beta]
        some = [each[..., :: each.shape[2] // most + 1 if most else 1] for each in parts]
        return Mixing.of(np.concatenate(some, axis=2))

    def joint(
        self, agents: Sequence[str], pairs: Ints, beta: float, actor: str, partner: str
    ) -> Posterior:
        """One pair's chains, with its actor's. `beta` is that at a log2_beta of 0."""
        i, j = agents.index(actor), agents.index(partner)
        owner, values = np.unique(pairs[:, 0]).searchsorted(i), {}
        if self.log2_beta.size:
            values["beta"] = beta * 2 ** self.log2_beta[..., owner].ravel()
        if self.has_theta[owner]:
            values["theta"] = self.theta[..., owner].ravel()
        values["rho"] = rho = self.rho[..., (pairs == (i, j)).all(axis=1).argmax()].ravel()
        weights = np.full(len(rho), -np.log(len(rho)))
        return Posterior(
            values, weights, "sampling", continuous=frozenset(values), chains=len(self.rho)
        )


def marginals(axis: Axis, draws: Floats) -> Marginals:
    """From the draws themselves, or from their counts on a grid that the user gave."""
    if not axis.adapts:
        return Marginals.on(axis.grid, cell_shares(draws, Cells.around(axis.grid).edges))
    mass, cells = in_cells(draws)
    return Marginals.of(axis, mass[:, None], Cells(*(part[:, None] for part in cells)))


def in_cells(draws: Floats) -> tuple[Floats, Cells]:
    """Each quantity's draws in cells of about equal mass, whose points are their means."""
    ranked = np.sort(np.concatenate(draws).T, axis=1)
    n = ranked.shape[1]
    cuts = np.linspace(0, n, min(_CELLS, n) + 1).round().astype(np.int64)
    points = np.add.reduceat(ranked, cuts[:-1], axis=1) / np.diff(cuts)
    edges = (ranked[:, (cuts - 1).clip(min=0)] + ranked[:, cuts.clip(max=n - 1)]) / 2
    # Equal draws must not leave a cell with no width.
    edges += 1e-14 * (1 + np.abs(edges).max(axis=1, keepdims=True)) * np.arange(len(cuts))
    return np.tile(np.diff(cuts) / n, (len(ranked), 1)), Cells(points, edges)
