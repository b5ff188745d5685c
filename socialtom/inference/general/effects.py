"""Tables of the population: in each condition, in each type, and the differences between levels."""

from typing import Any

import numpy as np
import pandas as pd

from socialtom.arrays import Floats
from socialtom.inference.axes import INTERVAL
from socialtom.inference.general.clusters import Clusters, clusters_of, inflation
from socialtom.inference.general.conditions import Term
from socialtom.inference.general.fit import SampledFit
from socialtom.inference.general.headlines import InPopulation, differences, effects_in, medians
from socialtom.inference.general.hierarchy import Unknowns

EFFECT_COLUMNS = [
    *("parameter", "column", "level", "mean", "low", "high"),
    *("difference", "difference_low", "difference_high", "median", "interaction", "among", "mixed"),
]


def _own(fit: SampledFit) -> dict[str, InPopulation]:
    """Each parameter whose population was learned."""
    tiers = fit.hierarchy
    return {
        each.name: InPopulation.of(tiers, fit.scores, p)
        for p, each in enumerate(tiers.parameters)
        if tiers.learned and each.per != "population"
    }


def population_record(fit: SampledFit) -> dict[str, Any]:
    """The learned prior, for `inference.json`: each parameter's mean and sd, with intervals."""
    averaged = fit.hierarchy.conditions.averaged
    return {
        name: {
            key: dict(zip(("estimate", "low", "high"), _brief(averaged(each)), strict=True))
            for key, each in zip(("mean", "sd"), within.pooled(), strict=True)
        }
        for name, within in _own(fit).items()
    }


def type_table(fit: SampledFit) -> pd.DataFrame:
    """`types.csv`. A parameter's `spread` is its sd among those of the type."""
    shares, averaged = fit.scores.population.shares, fit.hierarchy.conditions.averaged
    labels = np.arange(1, shares.shape[1] + 1)
    table = {
        "type": labels,
        **dict(zip(("share", "share_low", "share_high"), _brief(shares), strict=True)),
    }
    names = [[f"share[{k}]"] for k in labels]
    for name, within in _own(fit).items():
        found = *_brief(averaged(within.mean)), averaged(within.sd).mean(axis=0)
        keys = (f"{name}_{key}" for key in ("mean", "low", "high", "spread"))
        table |= dict(zip(keys, found, strict=True))
        for k, each in zip(labels, names, strict=True):
            each.append(f"mean({name})" + f"[type {k}]" * (len(labels) > 1))
    return pd.DataFrame(table | {"mixed": [fit.has_mixed(each).all() for each in names]})


def effect_table(fit: SampledFit) -> pd.DataFrame:
    """`effects.csv`"""
    tiers, parts, clusters = fit.hierarchy, [], clusters_of(fit)
    scores = tiers.scores(Unknowns(*(each.mean(axis=0)[None] for each in fit.scores.unknowns)))[0]
    for name in tiers.varying:
        p = tiers.names.index(name)
        means, middle = (
            InPopulation.of(tiers, fit.scores, p).pooled()[0],
            medians(tiers, fit.scores, p),
        )
        for effect in effects_in(tiers.conditions):
            table = effect.table(means)
            wide, among = _among_clusters(fit, table, scores[p], effect.term, clusters)
            wide = wide.clip(*tiers.parameters[p].range)
            level, gap = map(_brief, effect.rows(table), effect.rows(wide))
            median = effect.rows(effect.table(middle))[0].mean(axis=0)
            mixed = [fit.has_mixed(each).all() for each in effect.names(name)]
            kind = len(effect.term) > 1, among, mixed
            columns = name, effect.column, effect.levels, *level, *gap, median, *kind
            parts.append(pd.DataFrame(dict(zip(EFFECT_COLUMNS, columns, strict=True))))
    return pd.concat(parts, ignore_index=True)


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
    variances = differences(means).var(axis=0)
    each_level = variances[(slice(1, None),) * len(term)].mean() / 2 ** len(term)
    noise = rng.standard_normal(means.shape).T * np.sqrt(excess * each_level)
    return means + noise.T, among


def _brief(draws: Floats, widened: Floats | None = None) -> list[Any]:
    """The mean and the interval. With few clusters, the tails of `widened` draws allow no mean."""
    ends = np.quantile(draws if widened is None else widened, INTERVAL, axis=0)
    return [draws.mean(axis=0).tolist(), *ends.tolist()]
