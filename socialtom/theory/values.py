"""Many decisions as tables of values, `values[option, rho]`, in the form that kernels read."""

from typing import Any, NamedTuple

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.compiled import inner_kernel, kernel


class ValueTables(NamedTuple):
    """A menu's table is `own + rho * other` (14.26); an episode's is one of `planned`."""

    rho: Floats  # (n_rho,)
    option_start: Ints  # (n + 1,) into `own` and `other`
    own: Floats
    other: Floats
    planned_row: Ints  # (n,) row of `planned`, or -1 for a menu
    planned: Floats  # (n_distinct_states, most_options, n_rho)
    most_options: int


@inner_kernel
def fill_values(tables: ValueTables, i: int, out: Floats) -> int:
    """Write decision i's table to the first rows of `out`, and return how many rows it has."""
    row = tables.planned_row[i]
    if row < 0:
        return fill_values_at(tables, i, tables.rho, out)
    n_options = tables.option_start[i + 1] - tables.option_start[i]
    for a in range(n_options):
        for r in range(len(tables.rho)):
            out[a, r] = tables.planned[row, a, r]
    return n_options


@inner_kernel
def fill_values_at(tables: ValueTables, i: int, rho: Floats, out: Floats) -> int:
    """The same, at any points of `rho`."""
    first = tables.option_start[i]
    n_options = tables.option_start[i + 1] - first
    row = tables.planned_row[i]
    for a in range(n_options):
        if row < 0:
            own, other = tables.own[first + a], tables.other[first + a]
            for r in range(len(rho)):
                out[a, r] = weighed(own, other, rho[r])
        else:
            for r in range(len(rho)):
                out[a, r] = _between(tables.planned[row, a], tables.rho, rho[r])
    return n_options


def flat_values(tables: ValueTables, rho: Floats) -> Floats:
    """`(n_options_in_all, n_rho)` the tables of all the decisions, end to end."""
    out = np.empty((tables.option_start[-1], len(rho)))
    _write_flat(tables, rho, out)
    return out


@inner_kernel
def _write_flat(tables: ValueTables, rho: Floats, out: Floats) -> None:
    for i in range(len(tables.planned_row)):
        fill_values_at(tables, i, rho, out[tables.option_start[i] :])


@kernel
def weighed(own: Any, other: Any, rho: Any) -> Any:
    """`utility.LINEAR`, compiled: for kernels, and for arrays so small that NumPy is slow."""
    return own + rho * other


@inner_kernel
def _between(values: Floats, grid: Floats, rho: float) -> float:
    place = min(max((rho - grid[0]) / (grid[1] - grid[0]), 0.0), len(grid) - 1.0)
    below = min(int(place), len(grid) - 2)
    worth, next_worth = values[below], values[below + 1]
    # Both are -inf if the option is not on offer.
    return worth if worth == next_worth else worth + (place - below) * (next_worth - worth)


@kernel
def values_at(values: Floats, grid: Floats, rho: float) -> Floats:
    """A table that was planned on an even `grid`, read between the two points nearest `rho`."""
    worth = np.empty(len(values))
    for a in range(len(worth)):
        worth[a] = _between(values[a], grid, rho)
    return worth
