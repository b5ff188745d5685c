"""Draws of a whole network: whether they have mixed, and the posteriors that they stand for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from socialtom.arrays import Bools, Floats, Ints
from socialtom.inference.axes import Axis, Cells
from socialtom.inference.deep.density import Choices
from socialtom.inference.findings import Marginals, cell_shares, quantity_names
from socialtom.inference.grids.prior import PopulationPrior
from socialtom.inference.mixing import Mixing
from socialtom.inference.until_good import in_parts
from socialtom.theory.posterior import Posterior
from socialtom.theory.regard import weigh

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

    def diagnosed(self, choices: Choices, agents: Sequence[str]) -> Iterator[Mixing]:
        """Every quantity that is reported: rho, any theta and beta, and last the weights."""
        names, ties = np.array(agents, object), choices.ties
        pairs = pd.DataFrame(
            {"actor": names.repeat(np.diff(ties.start)), "partner": names[ties.partner]}
        )
        actors = pd.DataFrame({"actor": names[choices.actor], "partner": ""})

        def of(parameter: str, draws: Floats, whose: pd.DataFrame) -> Iterator[Mixing]:
            return in_parts(
                draws.astype(np.float32), quantity_names(whose.assign(parameter=parameter))
            )

        yield from of("rho", self.rho, pairs)
        yield from of("theta", self.theta[..., self.has_theta], actors[self.has_theta])
        if self.log2_beta.size:
            yield from of("beta", choices.beta * 2**self.log2_beta, actors)
        own, other = weights(choices, self.rho)
        yield from of("weight", other, pairs)
        yield from of("weight", own[..., choices.actor], actors)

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


def weights(choices: Choices, networks: Floats) -> tuple[Floats, Floats]:
    """`W[i, i]` by agent and `W[i, j]` by pair, for each of `networks[..., pair]`."""
    own = np.empty((*networks.shape[:-1], len(choices.ties.start) - 1))
    other = np.empty(networks.shape)
    for at in np.ndindex(networks.shape[:-1]):
        own[at], other[at], _ = weigh(choices.ties, networks[at], choices.terms, choices.damping)
    return own, other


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
