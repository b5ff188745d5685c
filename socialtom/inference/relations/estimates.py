"""Estimates and intervals of the social relations model, from its draws.

The posterior of a variance has a long right tail when there are few agents, and it never reaches 0.
So its median is too high on average, and its quantiles would call every variance present.

The analysis of variance has neither fault. It works with `variance + noise`, where the noise is the
sampling variance of one effect. Under the sampler's prior, the inverse of that sum has a gamma
posterior, cut off where the variance would be negative. A gamma that is fitted to the draws gives
back what was cut off. The inverse of its mean, less the noise, is the unbiased estimate, and its
mass beyond the cut is counted as a variance of 0. The cut favours a small relationship variance,
which makes the noise small, so each draw is also weighted by the inverse of its chance to be kept.
"""

import numpy as np
import pandas as pd
from scipy.special import gammainc, gammaln

from socialtom.arrays import Floats
from socialtom.inference.axes import INTERVAL
from socialtom.inference.mixing import Mixing
from socialtom.inference.relations.sampler import DYADIC, GENERALISED, RelationDraws

SOURCES = ("actor", "partner", "relationship")
VALUES = ["estimate", "low", "high"]
_MOST_WEIGHT = 10.0  # of a draw, over the median
_MOST_DIAGNOSED = 40  # of the agents' effects


def component_table(
    draws: RelationDraws, centre: float, scale: float, stretch: Floats
) -> pd.DataFrame:
    """A row for each component, in the units of rho. One that has not mixed has no `VALUES`.

    `stretch[chain, draw, 1]` are draws of a factor by which the `scale` may be off.
    """
    variances = (scale * draws.components[..., :3]) ** 2
    noise = scale**2 * draws.noise
    totals, chances = zip(*map(_fit_total, variances.T, noise.T), strict=True)
    kept = np.transpose(chances)
    weights = 1 / kept.prod(axis=2)
    weights = weights.clip(max=_MOST_WEIGHT * np.median(weights))
    estimates = (totals - np.average(noise, axis=(0, 1), weights=weights)).clip(min=0)
    with_zeros = variances * (np.random.default_rng(0).random((*weights.shape, 1)) < kept)

    def components(of_variances: Floats) -> Floats:
        mean, correlations = draws.mean[..., None], draws.components[..., [GENERALISED, DYADIC]]
        parts = centre + scale * mean, of_variances, _shares(of_variances), correlations
        return np.concatenate(parts, axis=2)

    names = ["mean", *(f"{source} {what}" for what in ("variance", "share") for source in SOURCES)]
    names += ["generalised reciprocity", "dyadic reciprocity"]
    table, floored = (
        _quantiles(components(stretch**2 * each), weights) for each in (variances, with_zeros)
    )
    of_variance, of_share = slice(1, 4), slice(4, 7)
    table[0, of_variance], table[0, of_share] = estimates, _shares(estimates)
    table[1] = np.min([table[0], table[1], floored[1]], axis=0)
    table[2] = np.max([table[0], table[2], floored[2]], axis=0)
    mixing = Mixing.of(components(variances))
    unmixed = ~mixing.mixed
    unmixed[of_share] |= unmixed[of_variance].any()
    table[:, unmixed] = np.nan
    columns = dict(zip(VALUES, table, strict=True)) | {"r_hat": mixing.r_hat, "ess": mixing.size}
    return pd.DataFrame({"component": names} | columns)


def effect_table(draws: RelationDraws, scale: float, stretch: Floats) -> pd.DataFrame:
    """Two rows for each agent: as actor, then as partner. All are empty if some have not mixed."""
    effects = draws.effects.reshape(*draws.mean.shape, -1)
    table = scale * _quantiles(stretch * effects)
    some = draws.effects[:, :, :: effects.shape[2] // _MOST_DIAGNOSED + 1]
    if not Mixing.of(some.reshape(*draws.mean.shape, -1)).mixed.all():
        table[:] = np.nan
    return pd.DataFrame(table.T, columns=VALUES)


def _quantiles(draws: Floats, weights: Floats | None = None) -> Floats:
    flat = draws.reshape(-1, draws.shape[2])
    weights = None if weights is None else weights.ravel()
    return np.quantile(flat, [0.5, *INTERVAL], axis=0, weights=weights, method="inverted_cdf")


def _shares(variances: Floats) -> Floats:
    return variances / variances.sum(axis=-1, keepdims=True).clip(min=1e-300)


def _fit_total(variance: Floats, noise: Floats) -> tuple[float, Floats]:
    """The estimate of `variance + noise`, and the mass that the cut leaves at each noise."""
    from scipy.optimize import minimize

    inverse = 1 / (variance + noise)
    mean, mean_log = inverse.mean(), np.log(inverse).mean()
    cuts = 1 / np.quantile(noise, np.linspace(0.01, 0.99, 50))

    def misfit(logs: Floats) -> float:
        shape, rate = np.exp(logs[0]), np.exp(logs[0] - logs[1])
        whole = shape * (np.log(rate) + mean_log) - rate * mean - gammaln(shape)
        inside = gammainc(shape, rate * cuts)
        return np.log(inside).mean() - whole if inside.min() > 1e-100 else np.inf

    start = np.log([mean**2 / (inverse.var() + 1e-12 * mean**2), mean])
    shape, uncut_mean = np.exp(minimize(misfit, start, method="Nelder-Mead").x)
    return 1 / uncut_mean, gammainc(shape, shape / uncut_mean / noise).clip(min=1e-100)
