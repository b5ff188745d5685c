"""The ties' likelihoods, for an observer that gives only posteriors: its prior is divided out."""

import numpy as np
import pandas as pd

from socialtom.arrays import Floats, Ints
from socialtom.inference.axes import moments
from socialtom.inference.findings import TieLikelihoods

MOST_PRIOR = 0.95  # the weight of the prior in a posterior mean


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
