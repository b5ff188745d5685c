"""What the choices alone say of each tie's rho, exactly, at each beta that an actor may have."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from socialtom.arrays import Floats
from socialtom.inference.blocks import Survey
from socialtom.inference.decisions import Decisions
from socialtom.inference.findings import TieLikelihoods
from socialtom.inference.grids.evidence import Evidence
from socialtom.inference.grids.prior import PopulationPrior

_RULED_OUT = 1e-6  # the posterior of a beta


def read_likelihoods(
    survey: Survey,
    n_blocks: int,
    grids: Sequence[Floats],
    weigh: Callable[[Decisions], Evidence],
    prior: PopulationPrior,
) -> TieLikelihoods:
    """From the evidence of an observer on grids. Theta is summed out, given the other ties."""
    pooled, names = prior.pooled(), np.array(survey.log.agents, object)
    parts, n_ties, n_betas = [], 0, 0
    for block in survey.blocks(n_blocks, grids):
        part = _of_block(weigh(block), pooled, names)
        parts.append(part._replace(tie=part.tie + n_ties, beta=part.beta + n_betas))
        n_ties, n_betas = n_ties + len(part.pairs), n_betas + len(part.betas)
    pairs, betas, *rows = zip(*parts, strict=True)
    tables = pd.concat(pairs, ignore_index=True), pd.concat(betas, ignore_index=True)
    return TieLikelihoods(*tables, *map(np.concatenate, rows))


def _of_block(evidence: Evidence, pooled: PopulationPrior, names: np.ndarray) -> TieLikelihoods:
    posterior, minds = evidence.posterior(pooled)
    of_beta, log2_beta = minds.sum(axis=2), evidence.log2_beta
    possible = of_beta > _RULED_OUT
    betas = {
        "actor": names[evidence.decisions.actors[possible.nonzero()[0]]],
        "log2_beta": log2_beta.points[possible],
        "low": log2_beta.edges[:, :-1][possible],
        "high": log2_beta.edges[:, 1:][possible],
        "log_likelihood": np.log(of_beta[possible] / evidence.beta_prior(pooled)[possible]),
    }
    tie, at = possible[evidence.owner].nonzero()
    numbers = possible.cumsum().reshape(possible.shape) - 1
    cells, given_beta = evidence.rho.rows((tie, at)), posterior[tie, at]
    given_beta /= given_beta.sum(axis=1, keepdims=True)
    widths = np.diff(cells.edges)
    mass = given_beta * widths / pooled.rho.masses(cells.edges)[..., 0]
    return TieLikelihoods(
        pd.DataFrame(names[evidence.decisions.pairs], columns=["actor", "partner"]),
        pd.DataFrame(betas),
        tie,
        numbers[evidence.owner[tie], at],
        cells.points.astype(np.float32),
        mass.astype(np.float32),
        (given_beta * widths).sum(axis=1),
    )
