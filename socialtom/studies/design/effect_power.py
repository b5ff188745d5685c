"""How surely a design shows the effects of its conditions and its covariates."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from socialtom.inference.axes import Z_90
from socialtom.studies.design.result import ENOUGH

_EFFECT = ["parameter", "column", "level"]


def beside_truth(
    effects: pd.DataFrame, population: Mapping[str, float], slopes: Mapping[str, float]
) -> pd.DataFrame:
    """The rows of `effects.csv` that are no baseline, with each `true` difference.

    `slopes` say by how much the differences in some parameters were multiplied.
    """
    names = [
        f"effect({parameter})[{column}={level}]" if level else f"slope({parameter})[{column}]"
        for parameter, column, level in effects[_EFFECT].to_numpy()
    ]
    true = pd.Series(population, dtype=float).reindex(names).to_numpy() * _slopes(effects, slopes)
    return effects.assign(true=true).dropna(subset="true")


def power_of(runs: pd.DataFrame, fitted: pd.DataFrame, slopes: Mapping[str, float]) -> pd.DataFrame:
    """`effect_power.csv`, from the `beside_truth` of every run and the fit's own effects.

    A few runs give the standard error well, and a share poorly. So the power is worked out from
    that error, as the chance that the 90% interval lies on the right side of 0.
    """
    low, high, true = runs["difference_low"], runs["difference_high"], runs["true"]
    runs = runs.assign(
        se=(high - low) / (2 * Z_90),
        found=((low > 0) & (true > 0)) | ((high < 0) & (true < 0)),
        coverage=true.between(low, high),
        rmse=(runs["difference"] - true) ** 2,
    )
    groups = runs.groupby(["size", *_EFFECT], sort=False)
    table = groups[["se", "found", "coverage", "rmse"]].mean().assign(runs=groups.size())
    fitted = fitted[_EFFECT].assign(difference=fitted["difference"] * _slopes(fitted, slopes))
    table = table.reset_index().merge(fitted, "left").sort_values("size", kind="stable")
    table["power"] = ndtr(table["difference"].abs() / table["se"] - Z_90)
    table["smallest"] = (Z_90 + ndtri(ENOUGH)) * table["se"]
    table["rmse"] = np.sqrt(table["rmse"])
    numbers = ["difference", "se", "power", "smallest", "runs", "found", "coverage", "rmse"]
    return table[["size", *_EFFECT, *numbers]].reset_index(drop=True)


def _slopes(effects: pd.DataFrame, slopes: Mapping[str, float]) -> np.ndarray:
    return np.array([slopes.get(name, 1.0) for name in effects["parameter"]])
