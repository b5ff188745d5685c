"""The population in each condition, and the differences between conditions."""

from typing import Any

import numpy as np
import pandas as pd

from socialtom.arrays import Floats
from socialtom.inference.axes import INTERVAL
from socialtom.inference.general.clusters import Clusters, clusters_of, inflation
from socialtom.inference.general.conditions import Term
from socialtom.inference.general.fit import SampledFit, by_chain
from socialtom.inference.general.hierarchy import Unknowns
from socialtom.inference.mixing import Mixing

EFFECT_COLUMNS = [
    *("parameter", "column", "level", "mean", "low", "high"),
    *("difference", "difference_low", "difference_high", "median", "interaction", "among", "mixed"),
]
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(32)


def in_population(fit: SampledFit, p: int) -> tuple[Floats, Floats, Floats]:
    """`(n_draws, n_combinations)` a parameter's mean, sd and median over the whole population."""
    centre, spread = fit.hierarchy.in_population(*fit.scores, p)
    at = fit.hierarchy.parameters[p].prior.at_scores
    mean, square = np.zeros((2, *centre.shape))
    for node, weight in zip(_NODES, _WEIGHTS / _WEIGHTS.sum(), strict=True):
        values = at(centre + node * spread)
        mean, square = mean + weight * values, square + weight * values**2
    return mean, np.sqrt((square - mean**2).clip(min=0)), at(centre)


def population_record(fit: SampledFit) -> dict[str, Any]:
    """The learned prior, for `inference.json`: each parameter's mean and sd, with intervals."""
    record = {}
    for p, parameter in enumerate(fit.hierarchy.parameters):
        if fit.hierarchy.learned and parameter.per != "population":
            mean, sd, _ = (each.mean(axis=1) for each in in_population(fit, p))
            record[parameter.name] = {
                key: dict(zip(("estimate", "low", "high"), _brief(each), strict=True))
                for key, each in (("mean", mean), ("sd", sd))
            }
    return record


def effect_table(fit: SampledFit) -> pd.DataFrame:
    """`effects.csv`. A level's mean gives equal weight to each level of the other columns.

    The difference of an interaction is the difference of the differences from the first levels.
    """
    tiers, rows = fit.hierarchy, []
    conditions, clusters = tiers.conditions, clusters_of(fit)
    shape = [len(levels) for levels in conditions.levels]
    scores = tiers.scores(Unknowns(*(each.mean(axis=0)[None] for each in fit.scores.unknowns)))[0]
    for name in tiers.varying:
        p = tiers.names.index(name)
        means, _, medians = (each.reshape(-1, *shape) for each in in_population(fit, p))
        for term in conditions.terms[1:]:
            others = tuple(k + 1 for k in range(len(shape)) if k not in term)
            mean, median = means.mean(axis=others), medians.mean(axis=(0, *others))
            mixed = Mixing.of(by_chain(_differences(mean).reshape(len(mean), -1))).mixed
            wide, among = _among_clusters(fit, mean, scores[p], term, clusters)
            wide = wide.clip(*tiers.parameters[p].range)
            gap, *usual = _brief(_differences(mean), _differences(wide))
            hull = _over_every_chain(usual, _differences(mean))
            ends = np.where(mixed.reshape(median.shape), usual, hull)
            numbers = np.array([*_brief(mean, wide), gap, *ends, median])
            column = ":".join(conditions.columns[k] for k in term)
            for codes, settled in zip(np.ndindex(median.shape), mixed, strict=True):
                level = ":".join(
                    conditions.levels[k][code] for k, code in zip(term, codes, strict=True)
                )
                found = numbers[:, *codes].tolist()
                rows.append((name, column, level, *found, len(term) > 1, among, settled))
    return pd.DataFrame(rows, columns=EFFECT_COLUMNS)


def _differences(means: Floats) -> Floats:
    for axis in range(1, means.ndim):
        means = means - means.take([0], axis=axis)
    return means


def _over_every_chain(ends: list[Any], draws: Floats) -> Floats:
    """An interval, widened to hold that of each chain's own `draws`."""
    low, high = np.quantile(by_chain(draws), INTERVAL, axis=1)
    return np.array([np.minimum(ends[0], low.min(axis=0)), np.maximum(ends[1], high.max(axis=0))])


def _among_clusters(
    fit: SampledFit, means: Floats, scores: Floats, term: Term, clusters: list[Clusters]
) -> tuple[Floats, str]:
    """Draws of the levels' `means`, with the doubt added that comes of having few clusters.

    Also says which clusters, if the term belongs to any. Those that add the most doubt count.
    """
    rng, excess, among = np.random.default_rng(0), np.zeros(len(means)), ""
    for each in clusters:
        belongs = each.degrees and each.columns & set(term)
        if belongs and (ratio := inflation(fit, scores, term, each)):
            ratios = ratio * each.degrees / rng.chisquare(each.degrees, len(means))
            more = (ratios - 1).clip(min=0)
            if not among or np.quantile(more, 0.8) > np.quantile(excess, 0.8):
                excess, among = more, each.text
    if not among:
        return means, among
    variances = _differences(means).var(axis=0)
    each_level = variances[(slice(1, None),) * len(term)].mean() / 2 ** len(term)
    noise = rng.standard_normal(means.shape).T * np.sqrt(excess * each_level)
    return means + noise.T, among


def _brief(draws: Floats, widened: Floats | None = None) -> list[Any]:
    """The mean and the interval. With few clusters, the tails of `widened` draws allow no mean."""
    ends = np.quantile(draws if widened is None else widened, INTERVAL, axis=0)
    return [draws.mean(axis=0).tolist(), *ends.tolist()]
