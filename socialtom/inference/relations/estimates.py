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

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import gammainc, gammaln

from socialtom.arrays import Floats
from socialtom.inference.axes import INTERVAL
from socialtom.inference.relations.sampler import DYADIC, GENERALISED, RelationDraws

SOURCES = ("actor", "partner", "relationship")
COMPONENTS = (
    "mean",
    *(f"{source} {what}" for what in ("variance", "share") for source in SOURCES),
    "generalised reciprocity",
    "dyadic reciprocity",
)
VALUES = ["estimate", "low", "high"]
_OF_VARIANCE, _OF_SHARE = slice(1, 4), slice(4, 7)
_MOST_WEIGHT = 10.0  # of a draw, over the median


class Units(NamedTuple):
    """What turns the sampler's draws into those of rho."""

    centre: float
    scale: float
    stretch: Floats  # [chain, draw, 1] draws of a factor by which the scale may be off

    def components(self, draws: RelationDraws, variances: Floats | None = None) -> Floats:
        """`[chain, draw, component]`, with the draws' own `variances` unless others are given."""
        variances = self.variances(draws) if variances is None else variances
        mean = self.centre + self.scale * draws.mean[..., None]
        correlations = draws.components[..., [GENERALISED, DYADIC]]
        parts = mean, self.stretch**2 * variances, _shares(variances), correlations
        return np.concatenate(parts, axis=2)

    def variances(self, draws: RelationDraws) -> Floats:
        return (self.scale * draws.components[..., :3]) ** 2

    def effects(self, draws: RelationDraws) -> Floats:
        """`[chain, draw, effect]`, with two for each agent: as actor, then as partner."""
        return self.scale * self.stretch * draws.effects.reshape(*draws.mean.shape, -1)


def component_table(draws: RelationDraws, units: Units) -> pd.DataFrame:
    """The `VALUES` of each of the `COMPONENTS`."""
    variances, noise = units.variances(draws), units.scale**2 * draws.noise
    totals, chances = zip(*map(_fit_total, variances.T, noise.T), strict=True)
    kept = np.transpose(chances)
    weights = 1 / kept.prod(axis=2)
    weights = weights.clip(max=_MOST_WEIGHT * np.median(weights))
    estimates = (totals - np.average(noise, axis=(0, 1), weights=weights)).clip(min=0)
    with_zeros = variances * (np.random.default_rng(0).random((*weights.shape, 1)) < kept)
    table, floored = (
        _quantiles(units.components(draws, each), weights) for each in (variances, with_zeros)
    )
    table[0, _OF_VARIANCE], table[0, _OF_SHARE] = estimates, _shares(estimates)
    table[1] = np.min([table[0], table[1], floored[1]], axis=0)
    table[2] = np.max([table[0], table[2], floored[2]], axis=0)
    return pd.DataFrame({"component": COMPONENTS} | dict(zip(VALUES, table, strict=True)))


def effect_table(effects: Floats) -> pd.DataFrame:
    """The `VALUES` of each of `effects[chain, draw, effect]`."""
    return pd.DataFrame(_quantiles(effects).T, columns=VALUES)


def _quantiles(draws: Floats, weights: Floats | None = None) -> Floats:
    rows = np.ascontiguousarray(draws.reshape(-1, draws.shape[2]).T)
    weights = None if weights is None else weights.ravel()
    return np.quantile(rows, [0.5, *INTERVAL], axis=1, weights=weights, method="inverted_cdf")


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
