"""Posteriors on a grid, put briefly: as columns of a table, as warnings, and in words."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from socialtom.arrays import Floats, Ints
from socialtom.theory.reputation import helpfulness

INTERVAL = (0.05, 0.95)


def moments(probability: Floats, grid: Floats) -> tuple[Floats, Floats]:
    """The mean and the standard deviation of each row."""
    mean = (probability * grid).sum(axis=1)
    return mean, np.sqrt((probability * (grid - mean[:, None]) ** 2).sum(axis=1))


def quantile(probability: Floats, grid: Floats, level: float) -> Floats:
    """Each point's mass is spread over its cell, so an interval can cover what lies between."""
    cumulative = probability.cumsum(axis=1)
    # Where the mass reaches `level` exactly, rounding must not carry the end across empty cells.
    cell, rows = (cumulative < level - 1e-12).sum(axis=1), np.arange(len(probability))
    beyond = (cumulative[rows, cell] - level).clip(min=0) / probability[rows, cell]
    return np.clip(grid[cell] + (0.5 - beyond) * (grid[1] - grid[0]), grid[0], grid[-1])


def describe_rho(posterior: Floats, rho: Floats) -> dict[str, Floats]:
    mean, sd = moments(posterior, rho)
    low, high = (quantile(posterior, rho, level) for level in INTERVAL)
    p_help = (posterior * helpfulness(rho)).sum(axis=1).clip(0, 1)
    return {"rho_mean": mean, "rho_sd": sd, "rho_low": low, "rho_high": high, "p_help": p_help}


def edge_table(
    agents: Sequence[str], pairs: Ints, n: Ints, posterior: Floats, rho: Floats
) -> pd.DataFrame:
    """The table `edges.csv`, from pairs of agents' numbers and their counts of decisions."""
    actor, partner = np.array(agents, object)[pairs.T]
    return pd.DataFrame({"actor": actor, "partner": partner, "n": n} | describe_rho(posterior, rho))


def piled_up(probability: Floats) -> int:
    """How many rows pile up at the last point of their grid; 0 if too few to matter.

    A row does so if it peaks there, with over half of its mass in the last tenth of the grid. That
    matters for one row in twenty, or for a single row with nearly all of its mass on the point.
    """
    n_points = probability.shape[1]
    outer = probability[:, -max(n_points // 10, 1) :].sum(axis=1)
    piled = (probability.argmax(axis=1) == n_points - 1) & (outer > 0.5)
    matters = piled.sum() >= 0.05 * len(piled) or (probability[:, -1] > 0.95).any()
    return int(piled.sum()) if matters and n_points > 1 else 0


def rho_warnings(posterior: Floats, rho: Floats) -> list[str]:
    reach = (rho[-1] - rho[0]) / 2
    wider = f"{rho[0] - reach:g}:{rho[-1] + reach:g}:{2 * len(rho) - 1}"
    return [
        f"{count} of {len(posterior)} pairs pile up at rho = {end:g}, the edge of the grid. Their "
        f"rho may lie beyond it: try --rho={wider}."
        for end, count in [(rho[0], piled_up(posterior[:, ::-1])), (rho[-1], piled_up(posterior))]
        if count
    ]


def findings(
    observer: str, edges: pd.DataFrame, agents: pd.DataFrame, settings: Mapping[str, Any]
) -> str:
    """The counts, the extremes, and who minds being seen."""
    low, high = INTERVAL
    helps, hinders = (edges["p_help"] > high).sum(), (edges["p_help"] < low).sum()
    lines = [
        f"The {observer} observer read {edges['n'].sum():,} choices by {len(agents):,} agents.",
        f"Of {len(edges):,} relationships, it finds {helps:,} helpful and {hinders:,} hostile with "
        f"{high:.0%} certainty, and {len(edges) - helps - hinders:,} unclear.",
    ]
    ranked = edges.sort_values("rho_mean", kind="stable")
    for label, rows in [("Warmest", ranked.tail(1)), ("Coldest", ranked.iloc[:-1].head(1))]:
        lines += [
            f"{label}: {row.actor} toward {row.partner}, rho = {row.rho_mean:+.2f} "
            f"({row.rho_low:+.2f} to {row.rho_high:+.2f})."
            for row in rows.itertuples()
        ]
    # A flat posterior has a mean of 1.7 standard deviations, so this takes evidence.
    vain = agents[agents["theta_mean"] > 2.5 * agents["theta_sd"]]
    vain = vain[vain["theta_mean"] > 0.1 * agents["theta_mean"].max()]
    if settings.get("watched") is False:
        lines.append("No choice was witnessed, so nothing is known of theta.")
    elif len(vain):
        names = ", ".join(vain.nlargest(5, "theta_mean")["agent"])
        lines.append(f"Playing to an audience: {len(vain):,} of them, most of all {names}.")
    if settings.get("beta") == "inferred" and len(agents):
        lines.append(
            f"Beta was inferred for each agent: median {agents['beta_mean'].median():.3g}."
        )
    return "\n".join(lines)


def turns(history: pd.DataFrame, settings: Mapping[str, Any]) -> str:
    """How fast minds were found to change, and how many relationships changed sign."""
    low, high = INTERVAL
    sure = history[~history["p_help"].between(low, high)]
    signs = (sure["p_help"] > high).groupby([sure["actor"], sure["partner"]]).nunique()
    rates = ", ".join(f"{name} {rate:.2g}" for name, rate in settings["rates"].items())
    return (
        f"{(signs > 1).sum():,} relationships were surely helpful at one time and surely hostile "
        f"at another.\nRates of change per step: {rates}."
    )
