"""Each tie's likelihood as a measurement with a known normal error.

The normal likelihood is the one that moves the mean and the variance of a normal prior as the
tie's own does (expectation propagation; Minka 2001). That holds even for one that is bounded on one
side. The prior is what the actor's and the partner's other ties predict, and it is fitted in turn.

A lower beta with a wider spread of rho explains choices almost as well as the truth. So each
actor's beta is weighed again under that same prior, and under a normal distribution of log beta
that is fitted to all the actors. What stays unknown of their usual beta stretches all the
measurements alike, and is given apart from their own errors.
"""

from copy import deepcopy
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from socialtom.arrays import Floats, Ints
from socialtom.inference.axes import moments
from socialtom.inference.findings import TieLikelihoods
from socialtom.inference.relations.unshrinking import MOST_PRIOR

_ROUNDS, _PROBE_ROUNDS = 12, 6
_ROWS_AT_ONCE = 5000
_LEAST_SHARE = 0.02  # of the variance, for each layer of the prior
_LEAST_BETA_SD = 0.1  # between actors, in log2
_PROBE_SD, _PROBE_SHIFT = 0.5, 0.25  # of the distributions of log2 beta in `_scale_error`


class Measurements(NamedTuple):
    ties: pd.DataFrame  # actor, partner, the `measured` value, and the variance of its `error`
    scale_error: float  # the sd of the log of a factor by which all their differences may be off


def measurements(likelihoods: TieLikelihoods, edges: pd.DataFrame, one_beta: bool) -> Measurements:
    """The fit starts from the observer's `edges`.

    Where menus have one price, a beta for each actor would take the place of its effect on rho, and
    so all must be given `one_beta`.
    """
    ties = likelihoods.pairs.merge(edges, how="left")
    spread = ties["rho_mean"].var() + (ties["rho_sd"] ** 2).mean()
    prior = _LayeredPrior(ties, ties["rho_mean"].mean(), spread)
    log2_beta = likelihoods.betas["log2_beta"]
    usual, sd = log2_beta.mean(), log2_beta.std(ddof=0)
    for _ in range(_ROUNDS):
        sd = _LEAST_BETA_SD if one_beta else max(sd, _LEAST_BETA_SD)
        measured, error, usual, sd = _round(likelihoods, prior, usual, sd)
    return Measurements(
        ties[["actor", "partner"]].assign(measured=measured, error=error),
        _scale_error(likelihoods, prior, usual, max(sd, _PROBE_SD)),
    )


def _round(
    likelihoods: TieLikelihoods, prior: "_LayeredPrior", usual: float, sd: float
) -> tuple[Floats, Floats, float, float]:
    """The measurements and their errors, from which `prior` learns.

    Also the mean and the sd of log2 beta over the actors, when its prior has `usual` and `sd`.
    """
    tie, (centre, variance) = likelihoods.tie, prior.of_each_tie()
    log_mass, means, variances = _under_normal(likelihoods, centre[tie], variance[tie])
    of_beta = _posterior_of_beta(likelihoods, log_mass, usual, sd)
    weight = of_beta[likelihoods.beta]
    mean = np.bincount(tie, weight * means)
    left = np.bincount(tie, weight * (variances + (means - mean[tie]) ** 2))
    # The prior's weight. Choices that move a mean far must also narrow the posterior.
    kept = np.minimum(left / variance, 4 / (4 + (mean - centre) ** 2 / variance))
    kept = kept.clip(1e-6, MOST_PRIOR)
    measured, error = centre + (mean - centre) / (1 - kept), variance * kept / (1 - kept)
    prior.learn(measured, error)
    new_usual, new_sd = moments(of_beta / of_beta.sum(), likelihoods.betas["log2_beta"].to_numpy())
    return measured, error, float(new_usual), float(new_sd)


def _scale_error(
    likelihoods: TieLikelihoods, prior: "_LayeredPrior", usual: float, sd: float
) -> float:
    """Fit again with beta's prior moved down, and then up, and see how the spread of rho changes.

    The share of that move which the actors' betas follow is the share of the information on their
    mean that the choices lack.
    """
    if likelihoods.betas["log2_beta"].nunique() == 1:
        return 0.0
    found = []
    for shift in (-_PROBE_SHIFT, _PROBE_SHIFT):
        moved = deepcopy(prior)
        for _ in range(_PROBE_ROUNDS):
            log2_beta = _round(likelihoods, moved, usual + shift, sd)[2]
        found.append((log2_beta, np.log(moved.variances.sum()) / 2))
    followed, stretched = np.diff(found, axis=0)[0] / (2 * _PROBE_SHIFT)
    followed, n_actors = np.clip(followed, 0.001, 0.99), likelihoods.betas["actor"].nunique()
    error_of_mean = sd * np.sqrt(followed / (1 - followed) / n_actors)
    return float(min(abs(stretched) / followed, np.log(2)) * error_of_mean)


def _under_normal(likelihoods: TieLikelihoods, centre: Floats, variance: Floats) -> Floats:
    """`(3, n_rows)` each row's log total, mean and variance, when it has a normal prior."""
    found, finest = np.empty((3, len(centre))), likelihoods.cell_width**2
    variance = np.maximum(variance, finest / 2)  # or the grid would not resolve it
    for start in range(0, len(centre), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        rho = likelihoods.rho[rows].astype(float)
        distance = (rho - centre[rows, None]) ** 2 / variance[rows, None]
        mass = likelihoods.mass[rows] * np.exp(-distance.clip(max=1000) / 2)
        total = mass.sum(axis=1)
        mean, sd = moments(mass / total[:, None], rho)
        found[:, rows] = np.log(total / np.sqrt(variance[rows])), mean, sd**2
    found[2] = np.maximum(found[2], finest / 12)
    return found


def _posterior_of_beta(
    likelihoods: TieLikelihoods, log_mass: Floats, usual: float, sd: float
) -> Floats:
    """The probability of each of `betas`, when log2 beta has a normal prior."""
    betas = likelihoods.betas
    actor = pd.factorize(betas["actor"])[0]
    low, high = ndtr((betas[["low", "high"]].to_numpy().T - usual) / sd)
    fit = betas["log_likelihood"] + np.bincount(likelihoods.beta, log_mass)
    fit += np.log(high - low + 1e-12)
    weight = np.exp(fit - fit.groupby(actor).transform("max")).to_numpy()
    return weight / np.bincount(actor, weight)[actor]


class _LayeredPrior:
    """`rho = usual + actor + partner + relationship`, fitted by normal belief propagation."""

    def __init__(self, ties: pd.DataFrame, usual: float, variance: float) -> None:
        self._agents: list[Ints] = [pd.factorize(ties[role])[0] for role in ("actor", "partner")]
        self._usual, self.variances = usual, np.full(3, variance / 3)
        # Of each tie's actor's and partner's effect, as their other ties show it.
        self._means, self._doubts = np.zeros((2, len(ties))), np.full((2, len(ties)), variance / 3)

    def of_each_tie(self) -> tuple[Floats, Floats]:
        """The mean and the variance that the other ties predict."""
        return self._usual + self._means.sum(axis=0), self.variances[2] + self._doubts.sum(axis=0)

    def learn(self, measured: Floats, error: Floats) -> None:
        """One step toward the effects and the variances that fit these measurements."""
        variances = self.variances
        for role, agent in enumerate(self._agents):
            weight = 1 / (error + variances[2] + self._doubts[1 - role])
            weighted = weight * (measured - self._usual - self._means[1 - role])
            shown, total = np.bincount(agent, weight), np.bincount(agent, weighted)
            precision = shown + 1 / variances[role]
            self._doubts[role] = 1 / (precision[agent] - weight)
            self._means[role] = (total[agent] - weighted) * self._doubts[role]
            variances[role] = ((total / precision) ** 2).sum() / (shown / precision).sum()
        centre, variance = self.of_each_tie()
        weight = 1 / (variance + error)
        self._usual += np.average(measured - centre, weights=weight)
        variances[2] *= ((weight * (measured - centre)) ** 2).sum() / weight.sum()
        self.variances = variances.clip(min=_LEAST_SHARE * variances.sum())
