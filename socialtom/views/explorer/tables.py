"""A study's findings as the tables and sentences of `findings.html`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from socialtom.views.findings import MINUS, agreement, interval_text

MAX_ROWS = 1_000


@dataclass(frozen=True)
class Findings:
    """A table of texts, and what it shows in words."""

    table: pd.DataFrame
    sentences: list[str]


def spread(estimates: pd.DataFrame, population: Mapping[str, Any]) -> Findings:
    """A row for each parameter that differs between people, and a sentence for each shared one.

    `population` has the `mean` and the `sd` of any parameter for which those were inferred.
    """
    rows, sentences = [], []
    for name, own in estimates.groupby("parameter", sort=False):
        if not own["sd"].any():
            continue
        if (own["actor"] == "").all():
            sentences += [f"Everyone shares one {name}: {text}." for text in _intervals(own)]
            continue
        own = own[own["actor"] != ""]
        inferred = {
            f"the population's {key}": interval_text(*population[name][key].values())
            for key in ("mean", "sd") * (name in population)
        }
        low, middle, high = own["mean"].quantile([0.25, 0.5, 0.75])
        rows.append(
            {
                "parameter": name,
                "of": f"{len(own):,} {'ties' if own['actor'].duplicated().any() else 'people'}",
                **inferred,
                "median": _number(middle),
                "middle half": f"{_number(low)} to {_number(high)}",
                "range": f"{_number(own['mean'].min())} to {_number(own['mean'].max())}",
                "usual interval's width": _number((own["high"] - own["low"]).median()),
            }
        )
    return Findings(pd.DataFrame(rows).fillna(""), sentences)


def people(estimates: pd.DataFrame) -> Findings:
    """A row for each tie, with its own parameters and its actor's."""
    own = estimates[estimates["actor"] != ""]
    own = own[own.groupby("parameter")["sd"].transform("any").astype(bool)]
    ties = own.loc[own["partner"] != "", ["actor", "partner"]].drop_duplicates()
    table = ties if len(ties) else own[["actor"]].drop_duplicates()
    total, table = len(table), table.head(MAX_ROWS)
    own = own[own["actor"].isin(table["actor"])]
    for name, rows in own.groupby("parameter", sort=False):
        keys = ["actor", "partner"] if (rows["partner"] != "").any() else ["actor"]
        cells = rows[keys].assign(**{str(name): _intervals(rows)})
        if "verdict" in rows and rows["verdict"].notna().all():
            cells["verdict"] = rows["verdict"]
        table = table.merge(cells, "left", keys)
    rest = f"The first {len(table):,} of {total:,} rows. estimates.csv has them all."
    return Findings(table.fillna("unknown"), [rest] * (total > len(table)))


def effects(table: pd.DataFrame) -> Findings:
    """Only a difference whose interval leaves out 0 is told as one."""
    groups = table.groupby(["column", "parameter"], sort=False)
    first, later = groups["level"].transform("first"), groups.cumcount() > 0
    ends = ["difference", "difference_low", "difference_high"]
    crossed = table.get("interaction", pd.Series(False, table.index)).astype(bool)
    later &= table["difference_low"] < table["difference_high"]
    differences = pd.Series("", table.index, object)
    differences[later] = _intervals(table[later], ends, "+")
    shown = table[["parameter", "column", "level"]].rename(columns={"column": "condition"})
    shown["the population's mean"] = _intervals(table)
    shown["difference from the first level" + ", or interaction" * bool(crossed.any())] = (
        differences
    )
    sure = later & ((table["difference_low"] > 0) | (table["difference_high"] < 0))
    sentences = [
        f"{row['parameter']} is {'higher' if row['difference'] > 0 else 'lower'} where "
        f"{row['column']} is {row['level']} than where it is {first[k]}: {differences[k]}."
        for k, row in table[sure & ~crossed].iterrows()
    ]
    sentences += [
        f"For {row['parameter']}, {row['column'].replace(':', ' and ')} interact, "
        f"at {row['level']}: {differences[k]}."
        for k, row in table[sure & crossed].iterrows()
    ]
    if not sure.any():
        sentences.append("No difference was shown: every interval of a difference holds 0.")
    elif later.sum() > 1:
        sentences.append(
            f"Of {later.sum()} differences, {sure.sum()} {'has' if sure.sum() == 1 else 'have'} an "
            "interval that leaves out 0. One in ten would by chance, where there is no effect."
        )
    return Findings(shown, sentences)


def comparison(table: pd.DataFrame) -> Findings:
    table = table.sort_values("log_likelihood", ascending=False, kind="stable")
    gains = [
        f"{gain:+z.3f} (se {se:.3f})".replace("-", MINUS) if gain or se > 0 else ""
        for gain, se in zip(table["gain"], table["gain_se"], strict=True)
    ]
    shown = table[["model", "parameters"]].fillna("")
    shown["held-out log likelihood"] = [_number(value, 3) for value in table["log_likelihood"]]
    shown["gain over linear"], shown["taken"] = gains, np.where(table["taken"], "yes", "")
    best, sentences = table["model"].iloc[0], []
    for model in table.loc[table["taken"].astype(bool), "model"]:
        sentences.append(f"Of {len(table)} models, “{model}” was taken.")
        if model != best:
            sentences.append(f"“{best}” scores higher, but not convincingly so.")
    return Findings(shown, sentences)


def fit(table: pd.DataFrame) -> Findings:
    table = table.dropna(subset=["observed", "predicted"])
    r, within = agreement(table)
    sentences = [
        f"The conduct of {within.sum():,} of {len(table):,} actors lies within the 90% interval "
        "that the model predicts for them."
    ]
    if np.isfinite(r):
        sentences.append(f"Predicted and observed conduct correlate at r = {_number(r)}.")
    return Findings(table.head(0), sentences)


def relations(table: pd.DataFrame) -> Findings:
    table = table.dropna(subset="estimate")
    texts = _intervals(table, ["estimate", "low", "high"])
    return Findings(pd.DataFrame({"component": table["component"], "estimate": texts}), [])


def _intervals(table: pd.DataFrame, columns: Any = None, sign: str = "") -> list[str]:
    values = table[columns or ["mean", "low", "high"]].to_numpy(float)
    return [interval_text(mean, low, high, sign) for mean, low, high in values]


def _number(value: float, digits: int = 2) -> str:
    finer = 0 < abs(value) < 0.095
    return f"{value:z,.{max(digits, 3) if finer else digits}f}".replace("-", MINUS)
