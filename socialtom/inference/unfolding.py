"""Posteriors after each round of decisions, worked out only for the pairs that are asked about.

A round changes one pair of each actor. So each pair's part in its actor's posterior is kept, and
only that one is summed again.
"""

from collections.abc import Callable, Iterator

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.inference.axes import Cells
from socialtom.inference.decisions import Decisions
from socialtom.inference.evidence import Evidence
from socialtom.inference.findings import Marginals
from socialtom.inference.pair_sums import spread, sum_out
from socialtom.inference.prior import PopulationPrior
from socialtom.theory.choice import normalise


class Unfolding:
    """`unfolding[pairs]` is their posterior of rho on `grid`, given the evidence as it stands."""

    def __init__(self, evidence: Evidence, prior: PopulationPrior, grid: Floats) -> None:
        """`evidence` has read no decision yet."""
        self._evidence, self._rho, self._grid = evidence, prior.rho, grid
        self._parts = self._summed(np.arange(len(evidence.owner)))
        self._log_joint = evidence._log_joint(prior)

    def update(self, pairs: Ints) -> None:
        """Take in new evidence on some pairs, of which no two have the same actor."""
        parts = self._summed(pairs)
        self._log_joint[self._evidence.owner[pairs]] += parts - self._parts[pairs]
        self._parts[pairs] = parts

    def __getitem__(self, pairs: Ints) -> Floats:
        evidence, rho = self._evidence, self._rho
        minds = np.exp(normalise(self._log_joint[evidence.owner[pairs]], axis=(1, 2, 3)))
        scaled, cells = evidence.scaled[pairs], Cells(*(part[pairs] for part in evidence.rho))
        mass = spread(scaled, cells.edges, rho, np.arange(len(pairs)), minds)
        mass /= mass.sum(axis=(1, 2, 3), keepdims=True)
        return Marginals.of(evidence.candidates.rho, mass[:, :, 0], cells).shown_on(self._grid)

    def _summed(self, pairs: Ints) -> Floats:
        """`(n, n_betas, n_theta, n_rho_kinds)` log likelihoods, with rho summed out."""
        evidence, rho = self._evidence, self._rho
        shift, edges = evidence.shift[pairs], evidence.rho.edges[pairs]
        apart, possible = np.arange(len(pairs)), np.ones(shift.shape, bool)
        summed = sum_out(evidence.scaled[pairs], edges, rho, apart, possible)
        return summed + shift[..., None]


def trace(
    weigh: Callable[[Decisions], Evidence], prior: PopulationPrior, grid: Floats, made: Decisions
) -> Iterator[Unfolding]:
    """The posteriors at the start and after each of `made.rounds()`, each good until the next."""
    evidence = weigh(made).unfolding()
    posteriors = Unfolding(next(evidence), prior, grid)
    yield posteriors
    for rows, _ in zip(made.rounds(), evidence, strict=True):
        posteriors.update(made.pair[rows])
        yield posteriors
