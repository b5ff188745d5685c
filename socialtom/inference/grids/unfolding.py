"""Posteriors after each round of decisions, worked out only for the pairs that are asked about.

A round changes one pair of each actor. So each pair's part in its actor's posterior is kept, and
only that one is summed again. The grids are those that the whole log led to.
"""

from collections.abc import Callable, Iterator

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.inference.decisions import Decisions
from socialtom.inference.findings import shown_on
from socialtom.inference.grids.evidence import Evidence
from socialtom.inference.grids.pair_sums import spread, sum_out
from socialtom.inference.grids.prior import PopulationPrior
from socialtom.theory.choice import log_total


class Unfolding:
    """`unfolding[pairs]` is their posterior of rho on `grid`, after the decisions read so far."""

    def __init__(self, evidence: Evidence, prior: PopulationPrior, grid: Floats) -> None:
        """It takes over `evidence`, and starts before the first decision."""
        self._evidence, self._rho, self._grid = evidence, prior.rho, grid
        self._common_beta = None if prior.common_beta is None else evidence.common_beta(prior)
        made = evidence.decisions
        evidence.shift[:], evidence.scaled[:] = 0.0, 1.0
        self._so_far = np.zeros_like(evidence.scaled)
        self._betas = [column[made.owner[made.pair]] for column in evidence.beta.T]
        everyone, betas = np.arange(len(made.actors)), evidence.log2_beta.points.T
        self._gains = [
            evidence.gains.at(everyone, *b) for b in zip(betas, self._betas, strict=True)
        ]
        self._parts = self._summed(np.arange(len(evidence.owner)))
        with np.errstate(divide="ignore"):
            self._log_joint = np.log(evidence.prior_of_minds(prior))
        self._log_joint += np.add.reduceat(self._parts, made.first_pair)

    def read(self, rows: Ints) -> None:
        """Take in some decisions, of which no two have the same actor."""
        evidence, apart = self._evidence, np.arange(len(rows))
        pairs = evidence.decisions.pair[rows]
        actors = evidence.owner[pairs]
        for at, (beta, gains) in enumerate(zip(self._betas, self._gains, strict=True)):
            grids = evidence.theta.points[actors, at], evidence.rho.points[pairs, at]
            logs = evidence.likelihood.summed(beta, gains, rows, apart, *grids)
            logs += self._so_far[pairs, at]
            self._so_far[pairs, at] = logs
            evidence.set(pairs, np.full(len(pairs), at), logs)
        parts = self._summed(pairs)
        self._log_joint[actors] += parts - self._parts[pairs]
        self._parts[pairs] = parts

    def __getitem__(self, pairs: Ints) -> Floats:
        evidence, cells = self._evidence, self._evidence.rho.rows(pairs)
        actors, owner = np.unique(evidence.owner[pairs], return_inverse=True)
        minds = self._log_joint[actors]
        if self._common_beta is not None:
            at_each_beta = log_total(minds.reshape(*minds.shape[:2], -1))
            minds += (np.log(self._common_beta[actors, :, None]) - at_each_beta)[..., None]
        minds -= minds.max(axis=(1, 2, 3), keepdims=True)
        row, minds = _every(minds.shape[:3]), np.exp(minds).reshape(-1, minds.shape[3])
        mass = spread(evidence.scaled[pairs], cells.edges, self._rho, owner, row, minds)
        return shown_on(self._grid, evidence.candidates.rho, mass[:, :, 0], cells)

    def _summed(self, pairs: Ints) -> Floats:
        """`(n, n_betas, n_theta, n_rho_kinds)` log likelihoods, with rho summed out."""
        evidence, apart = self._evidence, np.arange(len(pairs))
        shift, edges = evidence.shift[pairs], evidence.rho.edges[pairs]
        summed = sum_out(evidence.scaled[pairs], edges, self._rho, apart, _every(shift.shape))
        return summed.reshape(*shift.shape, -1) + shift[..., None]


def _every(shape: tuple[int, ...]) -> Ints:
    return np.arange(np.prod(shape)).reshape(shape)


def trace(
    weigh: Callable[[Decisions], Evidence], prior: PopulationPrior, grid: Floats, made: Decisions
) -> Iterator[Unfolding]:
    """The posteriors at the start and after each of `made.rounds()`, each good until the next."""
    posteriors = Unfolding(weigh(made), prior, grid)
    yield posteriors
    for rows in made.rounds():
        posteriors.read(rows)
        yield posteriors
