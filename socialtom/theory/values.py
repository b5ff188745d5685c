"""Many decisions as tables of values, `values[option, rho]`, in the form that kernels read."""

from typing import Any, NamedTuple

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
    first = tables.option_start[i]
    n_options = tables.option_start[i + 1] - first
    row = tables.planned_row[i]
    for a in range(n_options):
        if row < 0:
            own, other = tables.own[first + a], tables.other[first + a]
            for r in range(len(tables.rho)):
                out[a, r] = weighed(own, other, tables.rho[r])
        else:
            for r in range(len(tables.rho)):
                out[a, r] = tables.planned[row, a, r]
    return n_options


@kernel
def weighed(own: Any, other: Any, rho: Any) -> Any:
    """`utility.LINEAR`, compiled: for kernels, and for arrays so small that NumPy is slow."""
    return own + rho * other


@kernel
def values_at(values: Floats, grid: Floats, rho: float) -> Floats:
    """A table that was planned on an even `grid`, read between the two points nearest `rho`."""
    place = min(max((rho - grid[0]) / (grid[1] - grid[0]), 0.0), len(grid) - 1.0)
    below = min(int(place), len(grid) - 2)
    worth = values[:, below].copy()
    for a in range(len(worth)):
        if worth[a] != values[a, below + 1]:  # both are -inf if it is not on offer
            worth[a] += (place - below) * (values[a, below + 1] - worth[a])
    return worth
