"""The social relations model in sentences, which claim only what its intervals support."""

from typing import Any

import pandas as pd

from socialtom.inference.summaries import listed

_SOURCES = {"actor": "who gives", "partner": "who receives", "relationship": "the particular pair"}
_SHOWN = 0.005  # an interval that ends nearer to 0 is printed as reaching it


def of_relations(relations: pd.DataFrame) -> str:
    """The shares of the variance of rho, and the reciprocity of those parts that surely exist."""
    known = relations.dropna(subset="estimate")
    rows = {row.component: row for row in known.itertuples()}
    shares = {source: rows[f"{source} share"] for source in _SOURCES if f"{source} share" in rows}
    present = {source for source, share in shares.items() if share.low > _SHOWN}
    sentences = _of_shares(shares, present) if shares else []
    if "relationship" in present and "dyadic reciprocity" in rows:
        sentences.append(_of_dyadic(rows["dyadic reciprocity"]))
    generalised = rows.get("generalised reciprocity")
    if {"actor", "partner"} <= present and generalised and _leaves_out_zero(generalised):
        sentences.append(
            f"Agents with more regard for others get {'more' if generalised.low > 0 else 'less'} "
            f"from them: the two correlate {_told(generalised, '+.2f')}."
        )
    if unmixed := relations["component"].drop(known.index).tolist():
        sentences.append(
            "The chains of the social relations model had not converged, so there is no estimate "
            f"of its {listed(unmixed, 'or')}."
        )
    return " ".join(sentences)


def _of_shares(shares: dict[str, Any], present: set[str]) -> list[str]:
    if not present:
        sources = listed(list(_SOURCES.values()), "or")
        return [f"The choices do not show whether rho depends on {sources}."]
    found: list[str] = []
    unsure: list[str] = []
    for source, share in shares.items():
        if source in present:
            verb = "" if found else " comes"
            found.append(f"{_told(share, '.0%')}{verb} from {_SOURCES[source]}")
        else:
            unsure.append(f"{_SOURCES[source]} (0% to {share.high:.0%})")
    sentences = [f"Of the variance of rho among connected agents, {listed(found, 'and')}."]
    if unsure:
        sentences.append(f"It may be that none comes from {' or from '.join(unsure)}.")
    return sentences


def _of_dyadic(row: Any) -> str:
    correlates = "beyond what A usually gives and B usually gets, A's rho toward B correlates"
    if not _leaves_out_zero(row):
        return (
            f"The choices do not show that regard is returned: {correlates} between "
            f"{row.low:+z.2f} and {row.high:+z.2f} with B's toward A."
        )
    finding = "tends to be returned" if row.low > 0 else "tends to be one-sided"
    return f"Regard {finding}: {correlates} {_told(row, '+.2f')} with B's toward A."


def _leaves_out_zero(row: Any) -> bool:
    return bool(row.low > _SHOWN or row.high < -_SHOWN)


def _told(row: Any, form: str) -> str:
    return f"{row.estimate:{form}} ({row.low:{form}} to {row.high:{form}})"
