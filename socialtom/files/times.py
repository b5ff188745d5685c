"""A column that says when: whole steps, other numbers, dates or times of day."""

import warnings

import numpy as np
import pandas as pd

from socialtom.arrays import Ints
from socialtom.files.tables import Table

_DAY_AND_MONTH = r"^(\d{1,2})([./-])(\d{1,2})[./-]\d{2,4}\b"
_PSYCHOPY = r"_(\d\d)h(\d\d)(?:\.(\d\d))?"  # 2024-03-01_14h05.33.120


def steps(table: Table, column: str) -> Ints:
    """Whole numbers from 0 as they are, and any other time as its rank among the distinct times."""
    text = table.strings(column)
    if np.isnan(table.numbers_if_any(column)).all():
        encoded = text.dictionary_encode()
        rows = encoded.indices.to_numpy()
        return _ranks_of_dates(table, column, pd.Series(encoded.dictionary.to_pylist()), rows)
    values = table.numbers(column)
    if ((values >= 0) & (values < 2.0**53) & (values % 1 == 0)).all():
        return values.astype(np.int64)
    return np.unique(values, return_inverse=True)[1]


def is_time(table: Table, column: str) -> bool:
    """Whether any cell is a number, a date or a time, and so the column is not one of words."""
    if not np.isnan(table.numbers_if_any(column)).all():
        return True
    distinct = pd.Series(table.strings(column).unique().to_pylist())
    return bool(_parsed(_like_dates(distinct), False).notna().any())


def _like_dates(distinct: pd.Series) -> pd.Series:
    distinct = distinct.str.replace(_PSYCHOPY, lambda m: f" {m[1]}:{m[2]}:{m[3] or 0}", regex=True)
    # Or a word such as "may", or a label such as "t1", would pass for a date.
    return distinct.where(distinct.str.contains(r"\d[^\d]+\d"), "")


def _ranks_of_dates(table: Table, column: str, distinct: pd.Series, rows: Ints) -> Ints:
    distinct = _like_dates(distinct)
    parts = distinct.str.extract(_DAY_AND_MONTH)
    first, second = parts[0].astype(float), parts[2].astype(float)
    day_first, month_first = (first > 12) | (parts[1] == "."), second > 12
    if day_first.any():
        cause = "{value} has the month first, and other dates have the day first."
        table.refuse(month_first.to_numpy()[rows], column, f"{cause} Write them as 2024-12-31.")
    readings = []
    for dayfirst in [True] if day_first.any() else [False] if month_first.any() else [False, True]:
        times = _parsed(distinct.where(first.isna()), False)
        times = times.where(first.isna(), _parsed(distinct.where(first.notna()), dayfirst))
        cause = "{value} is not a number, a date or a time."
        table.refuse(times.isna().to_numpy()[rows], column, cause)
        readings.append(times.rank(method="dense").to_numpy(np.int64)[rows] - 1)
    table.refuse(
        readings[0] != readings[-1],
        column,
        "{value} could have the day or the month first, and the order of events depends on which. "
        "Write dates as 2024-12-31.",
    )
    return readings[0]


def _parsed(text: pd.Series, dayfirst: bool) -> pd.Series:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of a time zone's name, which is the same in every row
        times = pd.to_datetime(text, format="mixed", dayfirst=dayfirst, utc=True, errors="coerce")
    return times.dt.as_unit("us")
