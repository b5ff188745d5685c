"""The figures on the page's summary, worded for `summary.html`."""

from typing import Any

import numpy as np
import pandas as pd

from socialtom.files.text import how_many
from socialtom.inference.summaries import listed
from socialtom.studies.networks.network import HELPS, HINDERS, INDIFFERENT, UNKNOWN, Network
from socialtom.studies.networks.structure import Structure
from socialtom.views.explorer.payload import theta_texts
from socialtom.views.overview import Overview

SURE = 0.95  # of a member's faction
_PLAIN_GAP = 0.1
_FACTIONS_LISTED, _MEMBERS_LISTED, _GAPS_LISTED = 8, 24, 10
_STATISTICS = {
    "reciprocity": ("reciprocity", "the correlation of regard given with regard returned", 2),
    "balance": ("balance", "the share of triangles with no hostile side, or two", 2),
    "balance_by_chance": ("balance by chance", "that share if signs fell at random", 2),
    "triangles": ("triangles", "", 0),
    "factions": ("factions", "groups of three or more that divide the network", 1),
    "faction_fit": ("fit of groups", "the share of ties' strength that the best grouping fits", 2),
    "faction_fit_by_chance": ("fit by chance", "that share if the ties were shuffled", 2),
}


def counts(overview: Overview) -> str:
    edges = overview.main.edges
    actors = how_many(edges["actor"].nunique(), "actor")
    who = actors if overview.is_panel else how_many(len(overview.network), "agent")
    return f"{who}, {how_many(len(edges), 'tie')}, {how_many(overview.main.n_choices, 'choice')}"


def tiles(network: Network, gaps: pd.DataFrame) -> list[tuple[str, str, str]]:
    """The headline figures: each with its meaning and its CSS class."""
    count = np.bincount(network.verdict, minlength=UNKNOWN + 1)
    found = [
        (count[HELPS], "tie helps", "ties help", "helps"),
        (count[HINDERS], "tie hinders", "ties hinder", "hinders"),
        (count[INDIFFERENT], "tie is indifferent", "ties are indifferent", ""),
        (count[UNKNOWN], "tie is unknown", "ties are unknown", ""),
    ]
    if len(gaps):
        words = "agent is plainly kinder in public", "agents are plainly kinder in public"
        found.append(((gaps["gap_low"] > _PLAIN_GAP).sum(), *words, "image"))
    return [(f"{n:,}", one if n == 1 else many, kind) for n, one, many, kind in found]


def structure_table(
    structures: dict[str, Structure], hostile: bool, reciprocity: bool
) -> pd.DataFrame:
    """A row for each statistic, indexed by its name and meaning, and a column for each network.

    With no `hostile` tie, every triangle is balanced and every grouping fits, so those are omitted.
    """
    summaries = {name: structure.summary for name, structure in structures.items()}
    rows = {
        (label, meaning): [
            _interval(**table.loc[key], digits=digits) for table in summaries.values()
        ]
        for key, (label, meaning, digits) in _STATISTICS.items()
        if (reciprocity if key == "reciprocity" else hostile)
    }
    return pd.DataFrame(rows, index=list(structures)).T


def _interval(mean: float, low: float, high: float, digits: int = 2) -> str:
    if np.isnan(mean):
        return "undefined"
    ends = 0 if digits < 2 else digits
    if low == high and np.isclose(mean, low):
        return f"{mean:z,.{ends}f}"
    return f"{mean:z,.{digits}f} [{low:z,.{ends}f}, {high:z,.{ends}f}]"


def true_factions(truth: Structure | None) -> str:
    """A sentence on the factions of the true ties, if they have any."""
    if truth is None or not truth.factions["faction"].any():
        return ""
    sizes = np.bincount(truth.factions["faction"])[1:]
    fit, by_chance = truth.summary["mean"][["faction_fit", "faction_fit_by_chance"]]
    told = f", of {listed([f'{size:,}' for size in sizes])} agents"
    if len(sizes) > _FACTIONS_LISTED:
        told = ""
    return (
        f"By the same rule, the true ties divide into {len(sizes):,} factions{told}. Their "
        f"grouping fits {fit:.0%} of the ties' strength, against {by_chance:.0%} for shuffled ties."
    )


def faction_rows(factions: pd.DataFrame) -> tuple[list[dict[str, Any]], str]:
    """The largest factions, and a sentence on the rest."""
    rows = []
    largest = factions[factions["faction"].between(1, _FACTIONS_LISTED)]
    for _, members in largest.groupby("faction"):
        surest = members.sort_values("certainty", ascending=False, kind="stable")
        names = [
            (name, f" ({certainty:.0%})" if certainty < SURE else "")
            for name, certainty in surest[["agent", "certainty"]].to_numpy()[:_MEMBERS_LISTED]
        ]
        more = len(members) - len(names)
        rows.append(
            {
                "size": f"{len(members):,}",
                "certainty": f"{members['certainty'].mean():.0%}",
                "members": names,
                "more": f" and {more:,} more" if more else "",
            }
        )
    smaller = factions["faction"].max() - len(rows)
    alone = int((factions["faction"] == 0).sum())
    rest = []
    if alone:
        rest.append(f"{how_many(alone, 'agent')} in no faction")
    if smaller > 0:
        rest.append(how_many(smaller, "smaller faction"))
    return rows, f"Not listed: {', and '.join(rest)}." if rest else ""


def conduct_rows(gaps: pd.DataFrame, inference: Any, truth: Any) -> list[dict[str, Any]]:
    inferred, true = theta_texts(inference), {} if truth is None else theta_texts(truth)
    rows: list[Any] = gaps.head(_GAPS_LISTED).to_dict("records")
    for row in rows:
        row["interval"] = _interval(row["gap"], row["gap_low"], row["gap_high"])
        row["theta"], row["true_theta"] = inferred.get(row["agent"]), true.get(row["agent"])
    return rows
