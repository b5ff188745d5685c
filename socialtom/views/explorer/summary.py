"""The figures on the page's summary, worded for `summary.html`."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from socialtom.studies.network import Network
from socialtom.studies.structure import Structure

SURE = 0.95  # of a sign
_FACTIONS_LISTED, _MEMBERS_LISTED, _GAPS_LISTED = 8, 24, 10
_STATISTICS = {
    "reciprocity": ("reciprocity", "the correlation of regard given with regard returned", 2),
    "balance": ("balance", "the share of triangles with no hostile side, or two", 2),
    "balance_by_chance": ("balance by chance", "that share if signs fell at random", 2),
    "triangles": ("triangles", "", 0),
    "factions": ("factions", "groups of three or more, warm within and hostile between", 1),
    "faction_fit": ("fit of factions", "the share of the ties' strength that fits the groups", 2),
    "faction_fit_by_chance": ("fit by chance", "that share if the ties were shuffled", 2),
}


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def counts(inference: Any, network: Network) -> str:
    choices = counted(int(inference.edges["n"].sum()), "choice")
    return f"{counted(len(network), 'agent')}, {counted(len(network.rho), 'tie')}, {choices}"


def tiles(edges: pd.DataFrame, gaps: pd.DataFrame) -> list[tuple[str, str, str]]:
    """The headline figures: each with its meaning and its CSS class."""
    helping, hindering = (edges["p_help"] >= SURE).sum(), (edges["p_help"] <= 1 - SURE).sum()
    found = [
        (f"{helping:,}", f"ties help, at least {SURE:.0%} surely", "helps"),
        (f"{hindering:,}", "ties hinder, as surely", "hinders"),
        (f"{len(edges) - helping - hindering:,}", "ties are near 0, or in doubt", ""),
    ]
    if len(gaps):
        two_faced = (gaps["gap_low"] > 0.1).sum()
        found.append((f"{two_faced:,}", "agents are plainly kinder in public", "image"))
    return found


def structure_table(structures: dict[str, Structure]) -> pd.DataFrame:
    """A row for each statistic, indexed by its name and meaning, and a column for each network."""
    summaries = {name: structure.summary for name, structure in structures.items()}
    rows = {
        (label, meaning): [
            _interval(**table.loc[key], digits=digits) for table in summaries.values()
        ]
        for key, (label, meaning, digits) in _STATISTICS.items()
    }
    return pd.DataFrame(rows, index=list(structures)).T


def _interval(mean: float, low: float, high: float, digits: int = 2) -> str:
    if np.isnan(mean):
        return "undefined"
    ends = 0 if digits < 2 else digits
    if low == high and np.isclose(mean, low):
        return f"{mean:z,.{ends}f}"
    return f"{mean:z,.{digits}f} [{low:z,.{ends}f}, {high:z,.{ends}f}]"


def faction_rows(factions: pd.DataFrame) -> tuple[list[dict[str, Any]], str]:
    """The largest factions, and a sentence on the rest."""
    rows = []
    listed = factions[factions["faction"].between(1, _FACTIONS_LISTED)]
    for _, members in listed.groupby("faction"):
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
    rest = f"{counted(int((factions['faction'] == 0).sum()), 'agent')} in no faction"
    rest += f", and {counted(smaller, 'smaller faction')}" if smaller > 0 else ""
    return rows, f"Not listed: {rest}."


def conduct_rows(gaps: pd.DataFrame, agents: pd.DataFrame, truth: Any) -> list[dict[str, Any]]:
    inferred = agents.set_index("agent")
    has_theta = "theta_sd" in inferred and bool((inferred["theta_sd"] > 0).any())
    true_theta = {} if truth is None else truth.agents.set_index("agent")["theta"]
    rows: list[Any] = gaps.head(_GAPS_LISTED).to_dict("records")
    for row in rows:
        row["interval"] = _interval(row["gap"], row["gap_low"], row["gap_high"])
        if has_theta:
            mean, sd = inferred.loc[row["agent"], ["theta_mean", "theta_sd"]]
            row["theta"] = f"{mean:.1f} (sd {sd:.1f})"
        if row["agent"] in true_theta:
            row["true_theta"] = f"{true_theta[row['agent']]:.1f}"
    return rows
