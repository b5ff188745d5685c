"""The population in each condition, and the differences between conditions."""

from typing import Any

import numpy as np
import pandas as pd

from socialtom.arrays import Floats
from socialtom.inference.axes import INTERVAL
from socialtom.inference.general.model import Fitted

EFFECT_COLUMNS = [
    *("parameter", "column", "level", "mean", "low", "high"),
    *("difference", "difference_low", "difference_high", "median", "interaction"),
]
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(32)


def in_population(fitted: Fitted, p: int) -> tuple[Floats, Floats, Floats]:
    """`(n_draws, n_combinations)` a parameter's mean, sd and median over the whole population."""
    centre, spread = fitted.hierarchy.in_population(*fitted.draws, p)
    at = fitted.hierarchy.parameters[p].prior.at_scores
    mean, square = np.zeros((2, *centre.shape))
    for node, weight in zip(_NODES, _WEIGHTS / _WEIGHTS.sum(), strict=True):
        values = at(centre + node * spread)
        mean, square = mean + weight * values, square + weight * values**2
    return mean, np.sqrt((square - mean**2).clip(min=0)), at(centre)


def population_record(fitted: Fitted) -> dict[str, Any]:
    """The learned prior, for `inference.json`: each parameter's mean and sd, with intervals."""
    record = {}
    for p, parameter in enumerate(fitted.hierarchy.parameters):
        if fitted.hierarchy.learned and parameter.per != "population":
            mean, sd, _ = (each.mean(axis=1) for each in in_population(fitted, p))
            record[parameter.name] = {
                key: dict(zip(("estimate", "low", "high"), _brief(each), strict=True))
                for key, each in (("mean", mean), ("sd", sd))
            }
    return record


def effect_table(fitted: Fitted) -> pd.DataFrame:
    """`effects.csv`. A level's mean gives equal weight to each level of the other columns.

    The difference of an interaction is the difference of the differences from the first levels.
    """
    tiers, rows = fitted.hierarchy, []
    conditions = tiers.conditions
    shape = [len(levels) for levels in conditions.levels]
    for name in tiers.varying:
        means, _, medians = (
            each.reshape(-1, *shape) for each in in_population(fitted, tiers.names.index(name))
        )
        for term in conditions.terms[1:]:
            others = tuple(k + 1 for k in range(len(shape)) if k not in term)
            difference = mean = means.mean(axis=others)
            for axis in range(1, mean.ndim):
                difference = difference - difference.take([0], axis=axis)
            column, median = (
                ":".join(conditions.columns[k] for k in term),
                medians.mean(axis=(0, *others)),
            )
            for codes in np.ndindex(median.shape):
                level = ":".join(
                    conditions.levels[k][code] for k, code in zip(term, codes, strict=True)
                )
                found = *_brief(mean[:, *codes]), *_brief(difference[:, *codes]), median[codes]
                rows.append((name, column, level, *found, len(term) > 1))
    return pd.DataFrame(rows, columns=EFFECT_COLUMNS)


def _brief(draws: Floats) -> list[float]:
    return [float(draws.mean()), *np.quantile(draws, INTERVAL).tolist()]
