"""A study's findings as the tables and sentences of `findings.html`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from socialtom.files.text import how_many
from socialtom.inference.findings import AT_LEAST, AT_MOST
from socialtom.inference.mixing import Mixing
from socialtom.inference.summaries import how_judged, listed, sign_is_unshown
from socialtom.views.estimates import UNMIXED, settings_of, whose
from socialtom.views.findings import (
    MINUS,
    NO_FINDING,
    agreement,
    effects_of,
    interval_text,
    is_ruled_out,
    sampled_from,
)
from socialtom.views.types import SURE, chances_of, types_of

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


def spread(
    estimates: pd.DataFrame, settings: Mapping[str, Any], mixing: Mixing | None = None
) -> Findings:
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
            sentences += [f"Everyone shares one {label}: {text}." for text in _estimates(own)]
            continue
        own = own[own["actor"] != ""]
        row = {"parameter": label, "of": f"{len(own):,} {whose(own)}"}
        for key, each in settings.get("population", {}).get(name, {}).items():
            text = interval_text(*each.values())
            if key == "mean" and sign_is_unshown(str(name), each["estimate"], settings):
                text = _UNSHOWN
            if mixing is not None and not mixing.has_mixed([f"{key}({name})"]).all():
                text = UNMIXED
            row[f"the population's {key}"] = text
        if unmixed := int((~own["mixed"]).sum()):
            sentences.append(
                f"Of the {len(own):,} estimates of {name}, {how_many(unmixed, 'has', 'have')} not "
                "converged, and the median and the ranges are of the rest."
            )
        rows.append(row | _spread_of(own[own["mixed"]]))
    return Findings(pd.DataFrame(rows).fillna(""), sentences)


def _spread_of(estimates: pd.DataFrame) -> dict[str, str]:
    """Where the estimate at some rank is only a bound, so is the figure."""
    if estimates.empty:
        return {}
    ranked, beyond = estimates.sort_values("mean"), {AT_LEAST: " or more", AT_MOST: " or less"}
    least, low, middle, high, most = (
        _number(ranked["mean"].quantile(share))
        + beyond.get(ranked["bound"].iloc[round(share * (len(ranked) - 1))], "")
        for share in (0, 0.25, 0.5, 0.75, 1)
    )
    return {
        "median": middle,
        "middle half": f"{low} to {high}",
        "range": f"{least} to {most}",
        "usual interval's width": _number((ranked["high"] - ranked["low"]).median()),
    }


def _of_unshown_signs(rho: pd.Series, settings: Mapping[str, Any]) -> list[str]:
    found = {"could_hinder": (rho < 0).any(), "could_help": (rho > 0).any()}
    return [text for key, text in _ONE_SIDED.items() if found[key] and not settings.get(key, True)]


def people(estimates: pd.DataFrame, inference: Any = None) -> Findings:
    """A row for each tie, with its own parameters and its actor's, and any likeliest type."""
    own = estimates[estimates["actor"] != ""]
    own = own[own.groupby("parameter")["sd"].transform("any").astype(bool)]
    ties = own.loc[own["partner"] != "", ["actor", "partner"]].drop_duplicates()
    table = ties if len(ties) else own[["actor"]].drop_duplicates()
    total, table = len(table), table.head(MAX_ROWS)
    own = own[own["actor"].isin(table["actor"])]
    for name, rows in own.groupby("label", sort=False):
        keys = ["actor", "partner"] if (rows["partner"] != "").any() else ["actor"]
        cells = rows[keys].assign(**{str(name): _estimates(rows)})
        if "verdict" in rows and rows["verdict"].notna().all():
            cells["verdict"] = rows["verdict"]
        table = table.merge(cells, "left", keys)
    kinds = getattr(inference, "types", None)
    if kinds is not None and len(kinds) > 1 and kinds["mixed"].all():
        chances = chances_of(inference)
        likeliest = chances.idxmax(axis=1).astype(str) + chances.max(axis=1).map(" ({:.2f})".format)
        table["type (probability)"] = table["actor"].map(likeliest)
    rest = f"The first {len(table):,} of {total:,} rows. estimates.csv has them all."
    return Findings(table.fillna("unknown"), [rest] if total > len(table) else [])


def effects(inference: Any) -> Findings:
    """Only a difference whose interval leaves out 0 is told as one."""
    table = effects_of(inference)
    first = table.groupby(["column", "parameter"], sort=False)["level"].transform("first")
    crossed, compared = table["interaction"].astype(bool), table["compared"]
    judged = table["judged"]
    differences = pd.Series(np.where(compared, NO_FINDING, ""), table.index, object)
    ends = ["difference", "difference_low", "difference_high"]
    differences[judged] = _intervals(table[judged], ends, "+")
    shown = table[["parameter", "column", "level"]].rename(columns={"column": "condition"})
    shown["level"] = shown["level"].mask(table["slope"], "for each unit")
    reasons = [table["slope"], ~table["mixed"], table["unshown"]]
    shown["the population's mean"] = np.select(reasons, ["", UNMIXED, _UNSHOWN], _intervals(table))
    kinds = {
        "difference from the baseline": ~crossed & ~table["slope"],
        "interaction": crossed,
        "slope": table["slope"],
    }
    shown[", or ".join(kind for kind, rows in kinds.items() if rows.any())] = differences
    if table["among"].any():
        shown["judged between"] = table["among"].where(compared, "")
    sure = judged & ((table["difference_low"] > 0) | (table["difference_high"] < 0))
    sentences = [_of_effect(row, first[k], differences[k]) for k, row in table[sure].iterrows()]
    if judged.any() and not sure.any():
        sentences.append("No difference was shown: every interval that is given for one holds 0.")
    elif judged.sum() > 1:
        sentences.append(
            f"Of {judged.sum()} differences, {how_many(sure.sum(), 'has', 'have')} an interval "
            "that leaves out 0. One in ten would by chance, where there is no effect."
        )
    if unmixed := int((compared & ~judged).sum()):
        sentences.append(
            f"There is no finding on {how_many(unmixed, 'difference')} that did not converge."
        )
    sentences += _of_unshown_signs(table["mean"][table["unshown"]], settings_of(inference))
    return Findings(shown, sentences)


def _of_effect(row: pd.Series, baseline: str, size: str) -> str:
    name, column, rises = row["parameter"], row["column"], row["difference"] > 0
    if row["slope"]:
        what = f"{name} {'rises' if rises else 'falls'} with {column}: {size} for each unit"
    elif row["interaction"]:
        what = f"For {name}, {column.replace(':', ' and ')} interact, at {row['level']}: {size}"
    else:
        what = f"{name} is {'higher' if rises else 'lower'} where {column} is {row['level']} "
        what += f"than where it is {baseline}: {size}"
    return f"{what}{how_judged(row['among'])}."


def types(inference: Any) -> Findings:
    (table, names), settings = types_of(inference), settings_of(inference)
    if len(table) == 1:
        return Findings(table.head(0), ["Everyone was taken to be of one type."])
    shown = pd.DataFrame({"share": _intervals(table, ["share", "share_low", "share_high"])})
    for name in names:
        texts = _intervals(table, [f"{name}_{key}" for key in ("mean", "low", "high")])
        unshown = [sign_is_unshown(name, mean, settings) for mean in table[f"{name}_mean"]]
        shown[f"mean {name}"] = np.where(unshown, _UNSHOWN, texts)
    shown[~table["mixed"].to_numpy(bool)] = UNMIXED
    shown.insert(0, "type", list(table["type"]))
    if not table["mixed"].all():
        return Findings(shown, ["Not every type has converged, so nobody is given one."])
    chances = chances_of(inference)
    likeliest = chances.idxmax(axis=1)
    shown["likeliest for"] = [how_many((likeliest == k).sum(), "actor") for k in table["type"]]
    sure = how_many((chances.max(axis=1) >= SURE).sum(), "has", "have")
    return Findings(
        shown,
        [
            f"People were taken to be of {len(table)} types. Of the {len(chances):,} actors, "
            f"{sure} a probability of at least {SURE} for one of them."
        ],
    )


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
        sentences.append(f"The chains had not converged, so there is no {listed(unmixed, 'or')}.")
    return Findings(shown, sentences)


def _estimates(rows: pd.DataFrame) -> list[str]:
    """Of a bound, only one end of the interval says anything."""
    reasons = [~rows["mixed"], rows["bound"] == AT_LEAST, rows["bound"] == AT_MOST]
    ends = [
        [f"{bound} {_number(x)}" for x in rows[end]]
        for bound, end in ((AT_LEAST, "low"), (AT_MOST, "high"))
    ]
    return np.select(reasons, [UNMIXED, *ends], _intervals(rows)).tolist()


def _intervals(table: pd.DataFrame, columns: Any = None, sign: str = "") -> list[str]:
    values = table[columns or ["mean", "low", "high"]].to_numpy(float)
    return [interval_text(mean, low, high, sign) for mean, low, high in values]


def _number(value: float, digits: int = 2) -> str:
    finer = 0 < abs(value) < 0.095
    return f"{value:z,.{max(digits, 3) if finer else digits}f}".replace("-", MINUS)
