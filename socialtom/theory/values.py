"""Many decisions as tables of values, `values[option, rho]`, in the form that kernels read."""

from typing import Any, NamedTuple

import numpy as np

from socialtom._kernels.decorators import inner_kernel, subroutine
from socialtom._kernels.lanes import LANES, load, pad, padded, store
from socialtom.arrays import Floats, Ints


class ValueTables(NamedTuple):
    """A menu's table is `own + rho * other` (14.26); an episode's is one of `planned`."""

    rho: Floats  # (n_rho,)
    option_start: Ints  # (n + 1,) into `own` and `other`
    own: Floats
    other: Floats
    planned_row: Ints  # (n,) row of `planned`, or -1 for a menu
    planned: Floats  # (n_distinct_states, most_options, n_rho)
    most_options: int

    @property
    def n_options(self) -> Ints:
        return self.option_start[1:] - self.option_start[:-1]


@subroutine
def fill_values(tables: ValueTables, i: int, rho: Floats, out: Floats) -> int:
    """Write decision i's table to the first rows of `out`, and return how many rows it has.

    `rho` is any points, padded to whole runs of lanes.
    """
    first, row = tables.option_start[i], tables.planned_row[i]
    n_options = tables.option_start[i + 1] - first
    if row < 0:
        for a in range(n_options):
            own, other = tables.own[first + a], tables.other[first + a]
            for run in range(len(rho) // LANES):
                store(out, (a, run), weighed(own, other, load(rho, run)))
    else:
        for r in range(len(rho)):
            below, share = _place(tables.rho, rho[r])
            for a in range(n_options):
                out[a, r] = _between(tables.planned[row, a], below, share)
    return n_options


def flat_values(tables: ValueTables, rho: Floats) -> Floats:
    """`(n_options_in_all, n_rho)` the tables of all the decisions, end to end."""
    out = np.empty((tables.option_start[-1], padded(len(rho))))
    _write_flat(tables, pad(rho), out)
    return out[:, : len(rho)]


@inner_kernel
def _write_flat(tables: ValueTables, rho: Floats, out: Floats) -> None:
    for i in range(len(tables.planned_row)):
        fill_values(tables, i, rho, out[tables.option_start[i] :])


@subroutine
def weighed(own: Any, other: Any, rho: Any) -> Any:
    """`utility.LINEAR`, for kernels, and where evaluating a formula would take most of the time."""
    return own + rho * other


@subroutine
def _place(grid: Floats, rho: float) -> tuple[int, float]:
    """The point of an even `grid` that is below `rho`, and the share of the way to the next."""
    place = min(max((rho - grid[0]) / (grid[1] - grid[0]), 0.0), len(grid) - 1.0)
    below = int(min(place, len(grid) - 2.0))
    return below, place - below


@subroutine
def _between(values: Floats, below: int, share: float) -> float:
    worth, next_worth = values[below], values[below + 1]
    # Both are -inf if the option is not on offer.
    return worth if worth == next_worth else worth + share * (next_worth - worth)


@subroutine
def write_values_at(values: Floats, grid: Floats, rho: float, worth: Floats) -> None:
    """A table that was planned on an even `grid`, read between the two points nearest `rho`."""
    below, share = _place(grid, rho)
    for a in range(len(worth)):
        worth[a] = _between(values[a], below, share)
