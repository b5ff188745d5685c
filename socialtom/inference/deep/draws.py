"""Draws of a whole network: whether they have mixed, and the posteriors that they stand for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from socialtom.arrays import Bools, Floats, Ints
from socialtom.inference.axes import Axis, Cells
from socialtom.inference.findings import Marginals
from socialtom.inference.mixing import diagnose
from socialtom.inference.prior import PopulationPrior
from socialtom.theory.posterior import Posterior

POOR_R_HAT, POOR_SIZE = 1.05, 100.0
_CELLS = 100  # of equal mass, to a posterior


class NetworkMixing(NamedTuple):
    r_hat: Floats  # of each pair's rho
    size: Floats
    of_actors: Floats  # the worse R-hat of each actor's theta and beta

    @property
    def poor(self) -> Bools:
        return (self.r_hat > POOR_R_HAT) | (self.size < POOR_SIZE)

    @property
    def worst(self) -> float:
        return float(max(self.r_hat.max(), self.of_actors.max()))

    @property
    def passes(self) -> bool:
        """Among hundreds of pairs, a few look poor by chance."""
        return bool(self.poor.mean() < 0.05 and self.worst < 1.2)

    @property
    def passes_well(self) -> bool:
        return bool(self.poor.mean() < 0.02 and self.worst < 1.1)


@dataclass(frozen=True)
class NetworkDraws:
    """Each of the first three is `[chain, draw, pair or actor]`."""

    rho: Floats
    log2_beta: Floats  # no actors if beta is known
    theta: Floats
    has_theta: Bools  # for each actor, whether its choices bear on theta
    prior: PopulationPrior
    moves: str

    def mixing(self, most: int | None = None) -> NetworkMixing:
        """Of all pairs and actors, or of at `most` so many of each, evenly spaced."""

        def some(draws: Floats) -> tuple[Floats, Floats]:
            return diagnose(draws[..., :: draws.shape[2] // most + 1 if most else 1])

        of_actors = some(self.theta * self.has_theta)[0]
        if self.log2_beta.size:
            of_actors = np.maximum(of_actors, some(self.log2_beta)[0])
        return NetworkMixing(*some(self.rho), of_actors)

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
        return Marginals.on(axis.grid, shares(draws, Cells.around(axis.grid).edges))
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


def shares(draws: Floats, edges: Floats) -> Floats:
    """`(n, n_cells)` the share of each quantity's draws in each cell. The end cells are open."""
    n, size = draws.shape[2], len(edges) - 1
    places = edges[1:-1].searchsorted(draws) + size * np.arange(n)
    return np.bincount(places.ravel(), minlength=n * size).reshape(n, size) / draws[..., 0].size
