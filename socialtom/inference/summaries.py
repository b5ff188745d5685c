"""What an observer found, in a few sentences that the choices bear out."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd

from socialtom.arrays import Bools
from socialtom.files.text import how_many
from socialtom.inference.findings import AT_LEAST, AT_MOST
from socialtom.inference.verdicts import NEAR_ZERO
from socialtom.theory.published import SOURCES, built_in_name

_MOST_EFFECTS, _SURE = 12, 0.8
_MOSTLY = 0.9  # of a parameter's estimates must have converged, for their median to be told
_TOLD = {AT_LEAST: "low", AT_MOST: "high"}  # the end of an interval that the choices give


def listed(parts: Sequence[str], word: str = "and") -> str:
    return f"{', '.join(parts[:-1])} {word} {parts[-1]}" if len(parts) > 1 else "".join(parts)


def of_ties(observer: str, edges: pd.DataFrame, n_choices: int, n_actors: int) -> list[str]:
    """The counts of the verdicts, and the strongest tie of each sign, if there is one."""
    read = f"{how_many(n_choices, 'choice')} by {how_many(n_actors, 'agent')}"
    lines = [f"The {observer} observer read {read}."]
    if edges["rho_mean"].isna().all():
        return lines
    found = edges["verdict"].value_counts()
    helps, hinders, near, unknown = (
        found.get(verdict, 0) for verdict in ("helps", "hinders", "indifferent", "unknown")
    )
    lines.append(
        f"Of {how_many(len(edges), 'tie')}, {how_many(helps, 'helps', 'help')}, "
        f"{how_many(hinders, 'hinders', 'hinder')}, {how_many(near, 'is', 'are')} indifferent (rho "
        f"within {NEAR_ZERO} of 0), and {how_many(unknown, 'is', 'are')} unknown."
    )
    ranked = edges.sort_values("rho_mean", kind="stable")
    warm = ranked[(ranked["verdict"] == "helps") & (ranked["rho_mean"] > 0)]
    cold = ranked[(ranked["verdict"] == "hinders") & (ranked["rho_mean"] < 0)]
    for label, rows in [("Warmest", warm.tail(1)), ("Coldest", cold.head(1))]:
        lines += [
            f"{label}: {row.actor} toward {row.partner}, rho = {row.rho_mean:+.2f} "
            f"({row.rho_low:+.2f} to {row.rho_high:+.2f})."
            for row in rows.itertuples()
        ]
    return lines


def of_answers(settings: Mapping[str, Any], has_mixed: Callable[[list[str]], Any]) -> list[str]:
    """Under `reciprocal`, how far the population answers in kind."""
    if built_in_name(settings.get("utility", {}).get("formula")) != "reciprocal":
        return []
    means = {name: each["mean"] for name, each in settings.get("population", {}).items()}
    means = {name: means[name] for name in ("reciprocity", "grudge") if name in means}
    if "reciprocity" not in means or not all(has_mixed([f"mean({name})" for name in means])):
        return []
    told = {
        name: "{estimate:+.2f} ({low:+.2f} to {high:+.2f})".format(**mean)
        for name, mean in means.items()
    }
    answers = any(mean["low"] > 0 for mean in means.values())
    more = f", and a further {told['grudge']}" if "grudge" in told else ""
    return [
        f"Actors {'' if answers else 'are not shown to '}answer in kind: on average, a steadily "
        f"kind partner adds {told['reciprocity']} to the weight on its payoff. An unkind one takes "
        f"as much away{more}. Rho and the verdicts are of the regard that lasts, apart from that."
    ]


def playing_to_an_audience(estimates: pd.DataFrame) -> pd.DataFrame:
    """The estimates of theta that are surely above 0, and not slight beside the largest."""
    theta = estimates[(estimates["parameter"] == "theta") & (estimates["actor"] != "")]
    # The interval of a flat posterior starts at a tenth of its mean, so this takes evidence.
    minding = theta[theta["low"] > 0.2 * theta["mean"]]
    return minding[minding["mean"] > 0.1 * theta["mean"].max()]


def sign_is_unshown(name: str, value: float, settings: Mapping[str, Any]) -> bool:
    """Whether `value` is a rho on a side of 0 that no option in the log could show."""
    return name == "rho" and not settings.get("could_hinder" if value < 0 else "could_help", True)


def derived_from(name: str, settings: Mapping[str, Any]) -> list[str]:
    """The inferred parameters that a published one was worked out from. Any other has none."""
    utility = settings.get("utility", {})
    if built_in_name(utility.get("formula")) is None:
        return []
    sources = SOURCES.get(name, ())
    return [each for each in sources if isinstance(utility["parameters"].get(each), Mapping)]


def with_common_beta_once(estimates: pd.DataFrame, settings: Mapping[str, Any]) -> pd.DataFrame:
    """A beta that all were given is one estimate, as is any parameter of the population."""
    if not settings.get("common_beta"):
        return estimates
    is_beta = estimates["parameter"] == "beta"
    return pd.concat([estimates[~is_beta], estimates[is_beta].head(1).assign(actor="")])


def of_parameters(
    estimates: pd.DataFrame, settings: Mapping[str, Any], mixed: Bools | bool = True
) -> list[str]:
    """Who minds being seen, and the usual value of each parameter but rho and theta.

    Nothing is said that rests on an estimate whose chains have not `mixed`.
    """
    estimates, lines = estimates.assign(mixed=mixed), []
    minding = playing_to_an_audience(estimates).query("mixed")
    if len(minding):
        names = ", ".join(minding.nlargest(5, "low")["actor"])
        lines.append(
            f"Playing to an audience: {how_many(len(minding), 'agent')}, most surely {names}."
        )
    for key, rows in with_common_beta_once(estimates, settings).groupby("parameter", sort=False):
        name, first = str(key), next(rows.itertuples())
        sources = listed(derived_from(name, settings))
        if rows["mixed"].mean() < _MOSTLY:
            continue
        if not first.actor:
            line = f"{name} = {first.mean:.3g} ({first.low:.3g} to {first.high:.3g}) for all"
            if bound := getattr(first, "bound", ""):
                line = f"{name} is {bound} {getattr(first, _TOLD[bound]):.3g} for all"
            if name in settings.get("varying", ()):
                line += ", as a mean over the conditions"
            if sources:
                line += f", as worked out from {sources}"
            if sign_is_unshown(name, rows["mean"].iloc[0], settings):
                line += ", but no option could show that sign"
            lines.append(f"{line}.")
        elif name not in ("rho", "theta"):
            whose = "tie" if first.partner else "agent"
            how = f"inferred for each {whose}"
            if sources:  # it need not be defined for all
                how = f"worked out from {sources} for {how_many(len(rows), whose)}"
            lines.append(f"{name} was {how}: median {_median(rows)}.")
    return lines


def _median(rows: pd.DataFrame) -> str:
    """Where most of the estimates are only bounds, so is their median."""
    for bound, end in _TOLD.items():
        if "bound" in rows and (rows["bound"] == bound).mean() >= 0.5:
            return f"{bound} {rows[end].median():.3g}"
    return f"{rows['mean'].median():.3g}"


def how_judged(among: str) -> str:
    """The end of a sentence on an effect, from that column of the table of effects."""
    return f", when judged against the spread between {among}" if among else ""


def of_types(types: pd.DataFrame, memberships: pd.DataFrame) -> list[str]:
    """Each type's share, its members, and its mean of every parameter."""
    if len(types) == 1:
        return []
    names = [key.removesuffix("_spread") for key in types if key.endswith("_spread")]
    likeliest = memberships.loc[memberships.groupby("actor")["probability"].idxmax()]
    lines = []
    for row in types.to_dict("records"):
        if not row["mixed"]:
            lines.append(f"Type {row['type']}: no finding, since the chains had not converged.")
            continue
        means = listed([f"{name} {row[f'{name}_mean']:.3g}" for name in names])
        members = how_many((likeliest["type"] == row["type"]).sum(), "actor")
        lines.append(
            f"Type {row['type']} is {row['share']:.0%} of the population ({row['share_low']:.0%} "
            f"to {row['share_high']:.0%}), and the likeliest for {members}. Its means are {means}."
        )
    if unsure := (likeliest["probability"] < _SURE).sum():
        lines.append(f"No type has a probability of {_SURE} for {how_many(unsure, 'actor')}.")
    return lines


def of_effects(effects: pd.DataFrame, settings: Mapping[str, Any]) -> list[str]:
    """Each level's difference from the baseline, each slope, and whether it may be 0."""
    lines = []
    for _, rows in effects.groupby(["parameter", "column"], sort=False):
        first, *others = rows.itertuples()
        lines += [
            _of_effect(row, first, settings)
            for row in others or [first]
            if row.difference_low < row.difference_high
        ]
    rest = len(lines) - _MOST_EFFECTS
    if rest > 0:
        lines[_MOST_EFFECTS:] = [f"The table of effects has {rest:,} more."]
    return lines


def _of_effect(row: Any, first: Any, settings: Mapping[str, Any]) -> str:
    name, where = row.parameter, f"where {row.column} is {row.level}"
    if row is first:
        subject = f"{name}, for each unit of {row.column}"
    elif row.interaction:
        subject = f"{name}, interaction {row.column} at {row.level}"
    else:
        subject = f"{name} {where}, against where it is {first.level}"
    clear = row.difference_low > 0 or row.difference_high < 0
    if not row.mixed:
        return f"{subject}: no finding, since the chains had not converged."
    if row is first:
        what = f"{subject}: a slope of"
    elif row.interaction:
        what = f"{subject}:"
    elif any(sign_is_unshown(name, each.mean, settings) for each in (row, first)):
        what = f"{subject}: a difference of"
    else:
        what = f"{name} is {row.mean:.3g} {where}, and {first.mean:.3g} where it is {first.level}:"
        what += " a difference of"
    size = f"{row.difference:+.3g} ({row.difference_low:+.3g} to {row.difference_high:+.3g})"
    return f"{what} {size}{'' if clear else ', which may be 0'}{how_judged(row.among)}."


def of_changes(history: pd.DataFrame, settings: Mapping[str, Any]) -> list[str]:
    """How fast minds were found to change, and how many ties changed sign."""
    sure = history[history["verdict"].isin(["helps", "hinders"])]
    turned = (sure.groupby(["actor", "partner"])["verdict"].nunique() > 1).sum()
    rates = ", ".join(f"{name} {rate:.2g}" for name, rate in settings["rates"].items())
    return [
        "Verdicts are as of each actor's last choice. "
        f"{how_many(turned, 'tie')} helped at one time and hindered at another.",
        f"Rates of change per step: {rates}.",
    ]
