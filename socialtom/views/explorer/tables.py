"""A study's findings as the tables and sentences of `findings.html`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from socialtom.files.text import how_many
from socialtom.inference.summaries import how_judged, listed, sign_is_unshown
from socialtom.views.estimates import settings_of, whose
from socialtom.views.findings import (
    MINUS,
    UNMIXED,
    agreement,
    effects_of,
    interval_text,
    is_ruled_out,
    sampled_from,
)

MAX_ROWS = 1_000
_UNSHOWN = "sign not shown"
_ONE_SIDED = {
    "could_hinder": "No option could harm a partner. A rho below 0 is how the model fits seldom "
    "giving, and is no sign of hostility.",
    "could_help": "No option could help a partner. A rho above 0 is how the model fits seldom "
    "harming, and is no sign of kindness.",
}


@dataclass(frozen=True)
class Findings:
    """A table of texts, and what it shows in words."""

    table: pd.DataFrame
    sentences: list[str]
    prose: tuple[str, ...] = ()  # the columns whose cells may wrap


def spread(estimates: pd.DataFrame, settings: Mapping[str, Any]) -> Findings:
    """A row for each parameter that differs between people, and a sentence for each shared one.

    The `population` of `settings` has the `mean` and the `sd` of any for which those were inferred.
    """
    rows, sentences = [], []
    for (name, label), own in estimates.groupby(["parameter", "label"], sort=False):
        if not own["sd"].any():
            continue
        if name == "rho":
            sentences += _of_unshown_signs(own["mean"], settings)
        if (own["actor"] == "").all():
            sentences += [f"Everyone shares one {label}: {text}." for text in _intervals(own)]
            continue
        own, population = own[own["actor"] != ""], settings.get("population", {}).get(name, {})
        inferred = {
            f"the population's {key}": interval_text(*each.values())
            for key, each in population.items()
        }
        if population and sign_is_unshown(str(name), population["mean"]["estimate"], settings):
            inferred["the population's mean"] = _UNSHOWN
        low, middle, high = own["mean"].quantile([0.25, 0.5, 0.75])
        rows.append(
            {
                "parameter": label,
                "of": f"{len(own):,} {whose(own)}",
                **inferred,
                "median": _number(middle),
                "middle half": f"{_number(low)} to {_number(high)}",
                "range": f"{_number(own['mean'].min())} to {_number(own['mean'].max())}",
                "usual interval's width": _number((own["high"] - own["low"]).median()),
            }
        )
    return Findings(pd.DataFrame(rows).fillna(""), sentences)


def _of_unshown_signs(rho: pd.Series, settings: Mapping[str, Any]) -> list[str]:
    found = {"could_hinder": (rho < 0).any(), "could_help": (rho > 0).any()}
    return [text for key, text in _ONE_SIDED.items() if found[key] and not settings.get(key, True)]


def people(estimates: pd.DataFrame) -> Findings:
    """A row for each tie, with its own parameters and its actor's."""
    own = estimates[estimates["actor"] != ""]
    own = own[own.groupby("parameter")["sd"].transform("any").astype(bool)]
    ties = own.loc[own["partner"] != "", ["actor", "partner"]].drop_duplicates()
    table = ties if len(ties) else own[["actor"]].drop_duplicates()
    total, table = len(table), table.head(MAX_ROWS)
    own = own[own["actor"].isin(table["actor"])]
    for name, rows in own.groupby("label", sort=False):
        keys = ["actor", "partner"] if (rows["partner"] != "").any() else ["actor"]
        cells = rows[keys].assign(**{str(name): _intervals(rows)})
        if "verdict" in rows and rows["verdict"].notna().all():
            cells["verdict"] = rows["verdict"]
        table = table.merge(cells, "left", keys)
    rest = f"The first {len(table):,} of {total:,} rows. estimates.csv has them all."
    return Findings(table.fillna("unknown"), [rest] if total > len(table) else [])


def effects(inference: Any) -> Findings:
    """Only a difference whose interval leaves out 0 is told as one."""
    table = effects_of(inference)
    first = table.groupby(["column", "parameter"], sort=False)["level"].transform("first")
    crossed, compared = table["interaction"].astype(bool), table["compared"]
    judged = table["judged"]
    differences = pd.Series(np.where(compared, UNMIXED, ""), table.index, object)
    ends = ["difference", "difference_low", "difference_high"]
    differences[judged] = _intervals(table[judged], ends, "+")
    shown = table[["parameter", "column", "level"]].rename(columns={"column": "condition"})
    shown["the population's mean"] = np.where(table["unshown"], _UNSHOWN, _intervals(table))
    heading = "difference from the first level"
    shown[f"{heading}, or interaction" if crossed.any() else heading] = differences
    if table["among"].any():
        shown["judged between"] = table["among"].where(compared, "")
    sure = judged & ((table["difference_low"] > 0) | (table["difference_high"] < 0))
    sentences = [
        f"{row['parameter']} is {'higher' if row['difference'] > 0 else 'lower'} where "
        f"{row['column']} is {row['level']} than where it is {first[k]}: {differences[k]}"
        f"{how_judged(row['among'])}."
        for k, row in table[sure & ~crossed].iterrows()
    ]
    sentences += [
        f"For {row['parameter']}, {row['column'].replace(':', ' and ')} interact, "
        f"at {row['level']}: {differences[k]}{how_judged(row['among'])}."
        for k, row in table[sure & crossed].iterrows()
    ]
    if judged.any() and not sure.any():
        sentences.append("No difference was shown: every interval that is given for one holds 0.")
    elif judged.sum() > 1:
        sentences.append(
            f"Of {judged.sum()} differences, {how_many(sure.sum(), 'has', 'have')} an interval "
            "that leaves out 0. One in ten would by chance, where there is no effect."
        )
    if unmixed := int((compared & ~judged).sum()):
        sentences.append(
            f"There is no finding on {how_many(unmixed, 'difference')} whose chains had not mixed."
        )
    sentences += _of_unshown_signs(table["mean"][table["unshown"]], settings_of(inference))
    return Findings(shown, sentences)


def comparison(inference: Any) -> Findings:
    table = inference.comparison.sort_values("log_likelihood", ascending=False, kind="stable")
    tried = table[table["log_likelihood"].notna()]
    gains = [
        f"{gain:+z.3f} (se {se:.3f})".replace("-", MINUS) if gain or se > 0 else ""
        for gain, se in zip(tried["gain"], tried["gain_se"], strict=True)
    ]
    scores = {
        "parameters": [f"{count:.0f}" for count in tried["parameters"]],
        "held-out log likelihood": [_number(value, 3) for value in tried["log_likelihood"]],
        "gain over linear": gains,
    }
    shown = table[["model"]].join(pd.DataFrame(scores, tried.index)).fillna("")
    shown["reason"] = table.get("reason", np.where(table["taken"], "taken", ""))
    sentences = []
    for taken in tried[tried["taken"].astype(bool)].itertuples():
        if len(tried) > 1:
            sentences.append(f"Of {len(tried)} models that were tried, “{taken.model}” was taken.")
        else:
            sentences.append(f"Only “{taken.model}” could be tried.")
        higher = tried[tried["log_likelihood"] > taken.log_likelihood]
        barred = is_ruled_out(higher)
        for models, are_barred in (higher[barred], True), (higher[~barred], False):
            if names := [f"“{name}”" for name in models["model"]]:
                verb, was = ("scores", "was") if len(names) == 1 else ("score", "were")
                but = f"{was} ruled out" if are_barred else "not by enough"
                sentences.append(f"{listed(names)} {verb} higher, but {but}.")
    return Findings(shown, sentences, ("reason",))


def fit(inference: Any) -> Findings:
    table = inference.fit.dropna(subset=["observed", "predicted"])
    (r, within), sentences = agreement(table), []
    if total := sampled_from(inference):
        sentences.append(
            f"The fit was checked on a sample: {len(table):,} of the {total:,} actors."
        )
    sentences.append(
        f"The conduct of {within.sum():,} of {'those ' if total else ''}{len(table):,} actors lies "
        "within the 90% interval that the model predicts for them."
    )
    if np.isfinite(r):
        sentences.append(f"Predicted and observed conduct correlate at r = {_number(r)}.")
    return Findings(table.head(0), sentences)


def relations(inference: Any) -> Findings:
    table, sentences = inference.relations.dropna(subset="estimate"), []
    shown = pd.DataFrame({"component": table["component"]})
    shown["estimate"] = _intervals(table, ["estimate", "low", "high"])
    if unmixed := inference.relations["component"].drop(table.index).tolist():
        sentences.append(f"The chains had not mixed, so there is no {listed(unmixed, 'or')}.")
    return Findings(shown, sentences)


def _intervals(table: pd.DataFrame, columns: Any = None, sign: str = "") -> list[str]:
    values = table[columns or ["mean", "low", "high"]].to_numpy(float)
    return [interval_text(mean, low, high, sign) for mean, low, high in values]


def _number(value: float, digits: int = 2) -> str:
    finer = 0 < abs(value) < 0.095
    return f"{value:z,.{max(digits, 3) if finer else digits}f}".replace("-", MINUS)
