"""Gains in reputation, as replayed at a few betas, and read between those for many minds."""

from typing import NamedTuple

import numpy as np

from socialtom._kernels.decorators import inner_kernel
from socialtom._kernels.elementary import log_of_positive
from socialtom._kernels.lanes import (
    LANES,
    add_product,
    if_greater,
    larger,
    largest,
    load,
    pad,
    spread,
    store,
)
from socialtom._kernels.more_lanes import gather
from socialtom.arrays import Bools, Floats, Ints
from socialtom.inference.choice.tiles import changes_in


class TiledGains(NamedTuple):
    """They are in tiles: groups of runs, whose every lane belongs to one cell."""

    ends: tuple[float, float]  # of the betas, which are even in their logs
    table: Floats  # (n_betas, n_runs * LANES)
    first_run: Ints  # (n_tiles + 1,)
    cell: Ints  # (n_tiles * LANES,)
    changes: Bools  # see `changes_in`

    @classmethod
    def in_line(cls, ends: tuple[float, float], table: Floats, cell: Ints) -> "TiledGains":
        """From `table[beta, entry]`, and each entry's `cell`. Each run is a tile."""
        cells = np.pad(cell, (0, -len(cell) % LANES), mode="edge")
        first_run = np.arange(len(cells) // LANES + 1)
        return cls(ends, pad(table), first_run, cells, changes_in(cells))

    def add(self, beta: Floats, theta: Floats, out: Floats) -> Floats:
        """Add `theta` times the gains at `beta` to `out[mind]`. Both are `[mind, cell]`."""
        (least, most), table, first_run, cell, changes = self
        _add(least, most, table, first_run, cell, changes, beta, np.ascontiguousarray(theta), out)
        return out


@inner_kernel
def _add(
    least: float,
    most: float,
    table: Floats,
    first_run: Ints,
    cell: Ints,
    changes: Bools,
    beta: Floats,
    theta: Floats,
    out: Floats,
) -> None:
    """A row of the table counts for less the further it is from a lane's place among the betas."""
    top = len(table) - 1.0
    per_log = top / np.log(most / least) if top else 0.0
    for n in range(len(out)):
        at, weight, low, high = spread(0.0), spread(0.0), 0, 0
        for tile in range(len(first_run) - 1):
            if changes[tile]:
                at = per_log * log_of_positive(larger(gather(beta[n], cell, tile) / least, 1.0))
                at, weight = if_greater(at, top, top, at), gather(theta[n], cell, tile)
                low, high = int(-largest(0.0 - at)), min(int(largest(at)) + 2, len(table))
            for row in range(low, high):
                share = weight * larger(1.0 - abs(at - float(row)), spread(0.0))
                for run in range(first_run[tile], first_run[tile + 1]):
                    gained = add_product(load(out, (n, run)), share, load(table, (row, run)))
                    store(out, (n, run), gained)
