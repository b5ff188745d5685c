"""What the choices alone say of each tie's rho: an observer's posteriors, without its prior.

An observer on grids gives these exactly, at each beta that an actor may have. For any other
observer, the prior is estimated from the posteriors and divided out of them.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from socialtom.arrays import Floats, Ints
from socialtom.inference.axes import moments
from socialtom.inference.blocks import Survey
from socialtom.inference.decisions import Decisions
from socialtom.inference.evidence import Evidence
from socialtom.inference.prior import PopulationPrior

MOST_PRIOR = 0.95  # the weight of the prior in a posterior mean
_RULED_OUT = 1e-6  # the posterior of a beta


class TieLikelihoods(NamedTuple):
    """A row for each tie at each beta of its actor."""

    pairs: pd.DataFrame  # actor and partner, with a row for each tie
    # actor, log2_beta, the `low` and `high` of its cell, and its `log_likelihood` when each rho has
    # the prior that was divided out. There is a row for each beta of each actor.
    betas: pd.DataFrame
    tie: Ints  # (n_rows,) into `pairs`
    beta: Ints  # (n_rows,) into `betas`
    rho: Floats  # (n_rows, n_points)
    mass: Floats  # (n_rows, n_points) the posterior over the prior's density
    cell_width: Floats  # (n_rows,) where the posterior lies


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
    of_beta, log2_beta = minds.sum(axis=2), evidence.doubling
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


def divide_out_prior(
    ties: pd.DataFrame, grid: Floats, posterior: Floats, layers: int
) -> TieLikelihoods:
    """From the rows of `edges` and their posteriors, in which beta is already summed out.

    The prior had no `layers` if it was flat, one if it was learned from the population, and two
    if it was also learned from each actor's other ties.
    """
    mean, sd = ties["rho_mean"].to_numpy(), ties["rho_sd"].to_numpy()
    step, prior = grid[1] - grid[0], np.ones(len(grid))
    if layers == 1:
        prior = posterior.mean(axis=0)
    elif layers == 2:
        apart = grid - _expected(pd.factorize(ties["actor"])[0], mean, sd**2)[:, None]
        edges = step * np.arange(apart.min() // step - 1, apart.max() // step + 3)
        mass = np.histogram(apart, edges, weights=posterior)[0]
        prior = np.interp(apart, edges[1:] - step / 2, mass)
    # The grid may be coarse, so each tie's is moved and shrunk to the observer's exact moments.
    rough_mean, rough_sd = moments(posterior, grid)
    shrunk = ((sd + 1e-6) / (rough_sd + 1e-6)).clip(max=1)
    rho = mean[:, None] + shrunk[:, None] * (grid - rough_mean[:, None])
    betas = {"actor": "", "log2_beta": 0.0, "low": -np.inf, "high": np.inf, "log_likelihood": 0.0}
    return TieLikelihoods(
        ties[["actor", "partner"]],
        pd.DataFrame([betas]),
        np.arange(len(ties)),
        np.zeros(len(ties), np.int64),
        rho,
        posterior / (prior + 1e-9),
        np.minimum(step * shrunk, np.sqrt(12) * sd),
    )


def _expected(actor: Ints, mean: Floats, variance: Floats) -> Floats:
    """Each tie's rho as the actor's other ties predict it, under a normal prior in two layers."""
    n, sums = np.bincount(actor), np.bincount(actor, mean)
    within = between = (mean.var() + variance.mean()) / 2
    usual, doubt = mean.mean(), np.zeros(len(n))
    for _ in range(100):
        # With the prior's weight `kept`, a posterior's variance is kept * within + kept^2 * doubt.
        kept = 2 * variance / (within + np.sqrt(within**2 + 4 * variance * doubt[actor]))
        kept = kept.clip(max=MOST_PRIOR)
        centre = (sums / within + usual / between) / (n / within + 1 / between)
        doubt = 1 / (1 / between + np.bincount(actor, 1 - kept) / within)
        pull = doubt[actor] / (within - (1 - kept) * doubt[actor])  # of a tie on its actor's centre
        usual, between = centre.mean(), centre.var() + doubt.mean()
        unsure = variance + (1 - 2 * kept) * doubt[actor]  # of a tie's distance from that
        within = max(np.mean((mean - centre[actor]) ** 2 + unsure), 1e-6 * between)
    return centre[actor] - pull * (mean - centre[actor])
