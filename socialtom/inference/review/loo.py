"""Leave-one-out cross-validation of each choice, without fitting again.

    p(choice i | all the others) = 1 / (the posterior mean of 1 / p(choice i | mind))

On a grid that mean is a sum. With draws it is importance sampling, whose weights ArviZ smooths and
diagnoses (Vehtari, Gelman and Gabry, 2017). Smoothing takes half a millisecond for each choice, so
it may be kept to the choices whose weights are most uneven.
"""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from socialtom.arrays import Floats

_LEAST = -700.0  # a log likelihood whose exponential is still a number


def highest_k(n_draws: int) -> float:
    """The largest Pareto k at which so many draws can be trusted (Vehtari et al., 2024)."""
    return float(min(1 - 1 / np.log10(n_draws), 0.7))


def from_draws(logs: Floats, most_smoothed: int | None = None) -> pd.DataFrame:
    """A row for each choice, from `logs[draw, choice]`.

    `ess` is the effective number of draws under the raw weights. `pareto_k` is missing where they
    were not smoothed.
    """
    from arviz_stats.base import array_stats

    logs = logs.clip(min=_LEAST)
    least = logs.min(axis=0)
    weights = np.exp(least - logs)
    total = weights.sum(axis=0)
    ess = total**2 / np.einsum("dc,dc->c", weights, weights)
    elpd, pareto_k = least - np.log(total / len(logs)), np.full(len(ess), np.nan)
    for choice in np.argsort(ess, kind="stable")[:most_smoothed]:
        # Where the largest weights are tied there is no tail to fit, and ArviZ raises or gives NaN.
        with suppress(ValueError), np.errstate(all="ignore"):
            smoothed, k, _ = array_stats.loo(logs[None, :, choice])
            if np.isfinite(smoothed) and np.isfinite(k):
                elpd[choice], pareto_k[choice] = smoothed, k
    return _table(np.log(np.exp(logs).mean(axis=0)), elpd, pareto_k, ess)


def from_grid(parts: Iterable[tuple[Floats, Floats]]) -> pd.DataFrame:
    """The same from parts of a grid: `logs[point, choice]`, and the posterior mass of each."""
    means: Any = 0.0
    for logs, mass in parts:
        chances = np.exp(logs.clip(min=_LEAST))
        means += np.array([(mass * chances).sum(axis=0), (mass / chances).sum(axis=0)])
    return _table(np.log(means[0]), -np.log(means[1]), np.nan, np.nan)


def _table(lppd: Floats, elpd: Floats, k: Floats | float, ess: Floats | float) -> pd.DataFrame:
    return pd.DataFrame(
        {"lppd": lppd, "elpd_loo": elpd, "p_loo": lppd - elpd, "pareto_k": k, "ess": ess}
    )


def totals(pointwise: pd.DataFrame, n_draws: int) -> pd.DataFrame:
    """The one row of `loo.csv`. A grid has no draws, and no columns on Pareto k."""
    elpd, k = pointwise["elpd_loo"], pointwise["pareto_k"]
    row = {
        "choices": len(elpd),
        "elpd_loo": elpd.sum(),
        "se": np.sqrt(len(elpd) * elpd.var(ddof=0)),
        "p_loo": pointwise["p_loo"].sum(),
        "draws": n_draws,
    }
    if n_draws:
        limit = highest_k(n_draws)
        row |= {
            "k_limit": limit,
            "k_good": (k <= limit).sum(),
            "k_bad": ((k > limit) & (k <= 1)).sum(),
            "k_very_bad": (k > 1).sum(),
            "not_smoothed": k.isna().sum(),
        }
    return pd.DataFrame([row])
