"""Outcomes averaged within each run, and then over a sweep's seeds."""

from typing import Any

import numpy as np
import pandas as pd

from socialtom.errors import InputError
from socialtom.worlds.outcomes import COLUMNS

LAST = 0.25  # of a run, over which its outcomes are averaged by default
_SHARES = ("helping", "harming", "inequality")
_NEVER_NEGATIVE = (*_SHARES, "choices", "size", "witness_error")


def outcome_means(source: Any, last: float = LAST) -> pd.DataFrame:
    """Each outcome toward the end of a run: its mean over seeds, with a 95% interval.

    Parameters
    ----------
    source
        A run, a sweep's result, or the table of `outcomes` of either.
    last
        The share of each run's steps to average over. At 0 it is the last period alone.

    Returns
    -------
    pandas.DataFrame
        The varied keys, `measure`, `group`, `mean`, `low`, `high`, and the number of `runs` that
        had a value. The interval is Student's, and is missing for a single run.

    Example
    -------
    >>> rows = {"seed": [1, 2, 3], "value": [4.0, 5.0, 6.0]}
    >>> table = pd.DataFrame(rows | {"step": 1, "measure": "payoff", "group": "everyone"})
    >>> outcome_means(table)[["mean", "low", "high"]].round(2).to_numpy().tolist()
    [[5.0, 2.52, 7.48]]
    """
    if not (isinstance(last, int | float) and 0 <= last <= 1):
        raise InputError(f"last: give a share from 0 to 1; got {last!r:.60}.")
    table = outcomes_of(source)
    keys = varied_keys(table)
    end = table.groupby([*keys, "seed"], sort=False, dropna=False)["step"].transform("max")
    late = (table["step"] > (1 - last) * end) | (table["step"] == end)
    return over_seeds(table[late], [*keys, "measure", "group"])


def outcomes_of(source: Any) -> pd.DataFrame:
    """The table of a run or a sweep, with a `seed` column in either case."""
    table = source if isinstance(source, pd.DataFrame) else getattr(source, "outcomes", None)
    if not isinstance(table, pd.DataFrame) or not set(COLUMNS) <= set(table):
        raise InputError(
            "expected a run, a sweep's result, or a table of outcomes with the columns "
            f"{', '.join(COLUMNS)}; got a {type(source).__name__} without them."
        )
    return table if "seed" in table else table.assign(seed=0)


def varied_keys(table: pd.DataFrame) -> list[str]:
    return [key for key in table if key not in ("seed", *COLUMNS)]


def over_seeds(table: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Each run counts once in each cell of `by`, with the mean of its rows there."""
    from scipy.special import stdtrit

    runs = table.groupby([*by, "seed"], sort=False, dropna=False)["value"].mean()
    cells = runs.groupby(by, sort=False, dropna=False).agg(["mean", "sem", "size"]).reset_index()
    reach = cells.pop("sem") * stdtrit(cells["size"] - 1, 0.975)
    floor = np.where(cells["measure"].isin(_NEVER_NEGATIVE), 0, -np.inf)
    ceiling = np.where(cells["measure"].isin(_SHARES), 1, np.inf)
    low, high = np.maximum(cells["mean"] - reach, floor), np.minimum(cells["mean"] + reach, ceiling)
    return cells.assign(low=low, high=high, runs=cells["size"]).drop(columns="size")
