"""Posteriors put into tables: a block of actors at a time, and then the whole log."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from socialtom.arrays import Bools, Floats, Ints
from socialtom.inference.axes import (
    INTERVAL,
    Axis,
    Cells,
    above_zero,
    moments,
    quantile,
    rebinned,
    with_mean,
)
from socialtom.inference.verdicts import Indifference

SUMMARY = ("mean", "sd", "low", "high")
RHO_COLUMNS = [*(f"rho_{key}" for key in SUMMARY), "p_help"]
EDGE_COLUMNS = ["actor", "partner", "n", *RHO_COLUMNS, "verdict", "reason"]
ESTIMATE_COLUMNS = ["parameter", "actor", "partner", *SUMMARY]
AT_LEAST, AT_MOST = "at least", "at most"


class Marginals(NamedTuple):
    """Some posteriors of one parameter, a row each."""

    mass: Floats  # (n_rows, n_cells)
    edges: Floats  # (n_rows, n_cells + 1)
    summary: Floats  # (n_rows, 5) those of `SUMMARY`, and the probability of a positive value

    @classmethod
    def of(cls, axis: Axis, mass: Floats, cells: Cells) -> "Marginals":
        """From `mass[row, grid, cell]`: each posterior is spread over one grid or several."""
        mean, sd, (kept, fine) = _on_one_grid(axis, mass, cells, (1, 3))
        ends = (quantile(*fine, level) for level in INTERVAL)
        mean, low, high = (each.clip(*axis.bounds) for each in (mean, *ends))
        return cls(*kept, np.column_stack([mean, sd, low, high, above_zero(*fine)]))

    @classmethod
    def on(cls, grid: Floats, mass: Floats) -> "Marginals":
        """From `mass[row, point]`, on one grid."""
        cells = Cells(*(np.broadcast_to(c, (len(mass), 1, len(c))) for c in Cells.around(grid)))
        return cls.of(Axis(grid), mass[:, None], cells)

    @classmethod
    def joined(cls, parts: Sequence["Marginals"], order: Ints) -> "Marginals":
        return cls(*(np.concatenate(each)[order] for each in zip(*parts, strict=True)))

    def columns(self, name: str) -> dict[str, Floats]:
        return {f"{name}_{key}": self.summary[:, k] for k, key in enumerate(SUMMARY)}

    def as_rho(self) -> dict[str, Floats]:
        return dict(zip(RHO_COLUMNS, self.summary.T, strict=True))

    def shown_on(self, grid: Floats) -> Floats:
        """`(n_rows, len(grid))` probabilities on one even grid, with the same means."""
        return _moved_to(grid, self.mass, self.edges, self.summary[:, 0])


def shown_on(grid: Floats, axis: Axis, mass: Floats, cells: Cells) -> Floats:
    """`Marginals.of(axis, mass, cells).shown_on(grid)`, without the cost of its summary."""
    mean, _, (kept,) = _on_one_grid(axis, mass, cells, (1,))
    return _moved_to(grid, *kept, mean.clip(*axis.bounds))


def _on_one_grid(
    axis: Axis, mass: Floats, cells: Cells, finenesses: Sequence[int]
) -> tuple[Floats, Floats, list[tuple[Floats, Floats]]]:
    """Each row's mean and sd, and its mass and edges on grids of so many times the usual points.

    Rows that have only one grid keep it.
    """
    flat = len(mass), mass.shape[1] * mass.shape[2]
    mean, sd = moments(mass.reshape(flat), cells.points.reshape(flat))
    if not axis.adapts or mass.shape[1] == 1:
        return mean, sd, [(mass.sum(axis=1), cells.edges[:, 0])] * len(finenesses)
    blurred = np.sqrt(sd**2 + (mass * np.diff(cells.edges) ** 2).sum(axis=(1, 2)) / 12)
    blurred = blurred.clip(min=1e-9 * axis.unit)
    grids = (axis.placed(mean, blurred, n * len(axis)).edges for n in finenesses)
    return mean, sd, [(rebinned(mass, cells.edges, edges), edges) for edges in grids]


def _moved_to(grid: Floats, mass: Floats, edges: Floats, mean: Floats) -> Floats:
    mass = rebinned(mass[:, None], edges[:, None], Cells.around(grid).edges)
    return with_mean(mass, grid, mean) if len(grid) > 1 else mass


class TieLikelihoods(NamedTuple):
    """A row for each tie at each beta of its actor."""

    pairs: pd.DataFrame  # actor and partner, with a row for each tie
    # actor, log2_beta, the `low` and `high` of its cell, and its `log_likelihood` when each rho has
    # the prior that was divided out. There is a row for each beta of each actor.
    betas: pd.DataFrame
    tie: Ints  # (n_rows,) into `pairs`
    beta: Ints  # (n_rows,) into `betas`
    rho: Floats  # (n_rows, n_points)
    mass: Floats  # (n_rows, n_points) the posterior over the prior's density
    cell_width: Floats  # (n_rows,) where the posterior lies


def summarise(draws: Floats) -> dict[str, Floats]:
    """The `SUMMARY` of each column of equally likely `draws`."""
    found = draws.mean(axis=0), draws.std(axis=0), *np.quantile(draws, INTERVAL, axis=0)
    return dict(zip(SUMMARY, found, strict=True))


def quantity_names(rows: pd.DataFrame) -> list[str]:
    """Of the rows of a table of estimates: `rho[ana,bo]`, `beta[ana]`, `beta[ana,seen=yes]`."""
    names = []
    for row in rows.to_dict("records"):
        whose = [_plain(row[role]) for role in ("actor", "partner") if row[role]]
        whose += [f"{row['column']}={row['level']}"] if "level" in row else []
        names.append(row["parameter"] + f"[{','.join(whose)}]" * bool(whose))
    return names


def have_mixed(source: Any, rows: pd.DataFrame) -> Bools:
    """Which rows of an inference's estimates a finding may rest on. A bare table has no chains."""
    mixing = None if isinstance(source, pd.DataFrame) else getattr(source, "mixing", None)
    if mixing is None or mixing.mixed.all():
        return np.ones(len(rows), bool)
    return mixing.has_mixed(quantity_names(rows[ESTIMATE_COLUMNS[:3]]))


def _plain(name: str) -> str:
    """In quotes, if it could be taken for two names or for a condition."""
    return json.dumps(name, ensure_ascii=False) if set(name) & set(',="') else name


def cell_shares(draws: Floats, edges: Floats) -> Floats:
    """`(n, n_cells)` the share of `draws[..., n]` in each cell. The end cells are open."""
    n, size = draws.shape[-1], len(edges) - 1
    places = edges[1:-1].searchsorted(draws) + size * np.arange(n)
    return np.bincount(places.ravel(), minlength=n * size).reshape(n, size) / draws[..., 0].size


def describe_rho(posterior: Floats, rho: Floats) -> dict[str, Floats]:
    """The columns of `edges.csv` that describe each row of a posterior on the grid `rho`."""
    return Marginals.on(rho, posterior).as_rho()


def tie_table(
    indifference: Indifference,
    described: dict[str, Floats],
    course: Floats | None = None,
    mixed: Bools | None = None,
) -> pd.DataFrame:
    """A row for each pair, with its agents as numbers: `EDGE_COLUMNS`, and what its menus allow."""
    made = indifference.decisions
    n, (actor, partner) = np.bincount(made.pair), made.pairs.T
    ends = described["rho_low"], described["rho_high"]
    ties = pd.DataFrame({"actor": actor, "partner": partner, "n": n} | described)
    ties = ties.assign(**indifference.verdicts(np.arange(len(n)), n, *ends, course, mixed))
    return ties.join(indifference.openings()).assign(one_price=made.one_price[made.owner])


def no_ties() -> pd.DataFrame:
    """The `tie_table` of a log with no choices."""
    ties = pd.DataFrame(columns=[*EDGE_COLUMNS, "could_help", "could_hinder", "one_price"])
    return ties.astype({"n": np.int64} | dict.fromkeys(RHO_COLUMNS, float))


def no_actors(*parameters: str) -> pd.DataFrame:
    columns = [f"{name}_{key}" for name in parameters for key in SUMMARY]
    return pd.DataFrame(columns=["agent", *columns], dtype=float)


def named(table: pd.DataFrame, agents: Sequence[str]) -> pd.DataFrame:
    """`table` with the names of its agents in place of their numbers."""
    names = np.array(agents, object)
    roles = [role for role in ("actor", "partner", "agent") if role in table]
    return table.assign(**{role: names[table[role].to_numpy(np.int64)] for role in roles})


def estimate_table(ties: pd.DataFrame, actors: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """`estimates.csv`, for rho and for the `names` of actors' parameters, where they are known."""

    def rows(name: str, table: pd.DataFrame, actor: pd.Series, partner: object) -> pd.DataFrame:
        found = {key: table[f"{name}_{key}"] for key in SUMMARY}
        return pd.DataFrame(
            {"parameter": name, "actor": actor, "partner": partner} | found
        ).dropna()

    parts = [rows("rho", ties, ties["actor"], ties["partner"])]
    parts += [rows(name, actors, actors["agent"], "") for name in names]
    return pd.concat(parts, ignore_index=True)
