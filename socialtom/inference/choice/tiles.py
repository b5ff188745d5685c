"""Decisions in *tiles* of `LANES` menus of one size, so that one softmax serves a whole tile.

A tile has a run for each option, and a lane for each decision. One that is not full repeats its
last decision.
"""

from typing import Any, NamedTuple

import numpy as np

from socialtom._kernels.decorators import inner_kernel, subroutine
from socialtom._kernels.elementary import exp_of_regret, log_of_positive
from socialtom._kernels.lanes import LANES, if_greater, larger, load, spread, store
from socialtom._kernels.more_lanes import gather
from socialtom.arrays import Bools, Floats, Ints
from socialtom.lists import runs, starts
from socialtom.theory.utility import with_slips

slipping = subroutine(with_slips)


class Tiles(NamedTuple):
    first_run: Ints  # (n_tiles + 1,)
    decision: Ints  # (n_tiles * LANES,) that of each lane of each tile
    option: Ints  # (n_runs * LANES,) the one in each place
    lane: Ints  # (n_decisions,) the way back from `decision`
    place: Ints  # (n_options,) and from `option`

    @classmethod
    def of(cls, option_start: Ints, cell: Ints) -> "Tiles":
        """The decisions of one `cell` lie side by side, since they share their parameters."""
        counts = np.diff(option_start)
        order = np.lexsort([cell, counts])
        sizes, many = np.unique(counts, return_counts=True)
        n_lanes = -(-many // LANES) * LANES
        ranks = runs(starts(n_lanes), np.arange(len(many))) - starts(n_lanes)[:-1].repeat(n_lanes)
        last = (many - 1).repeat(n_lanes)
        decision = order[starts(many)[:-1].repeat(n_lanes) + np.minimum(ranks, last)]
        first_run = starts(sizes.repeat(n_lanes // LANES))
        tile = np.arange(len(first_run) - 1).repeat(np.diff(first_run))
        rank = np.arange(len(tile)) - first_run[tile]
        option = (option_start[decision].reshape(-1, LANES)[tile] + rank[:, None]).ravel()
        lane, place = np.empty(len(counts), np.int64), np.empty(option_start[-1], np.int64)
        lane[decision[ranks <= last]] = np.flatnonzero(ranks <= last)
        real = (ranks <= last).reshape(-1, LANES)[tile].ravel()
        place[option[real]] = np.flatnonzero(real)
        return cls(first_run, decision, option, lane, place)


def changes_in(cell: Ints) -> Bools:
    """For each run of `cell`, whether it differs from the one before."""
    return np.asarray(np.diff(cell.reshape(-1, LANES), axis=0, prepend=-1).any(axis=1))


@inner_kernel
def choose_in_tiles(
    values: Floats,
    first_run: Ints,
    chosen: Floats,
    error: Floats,
    cell: Ints,
    changes: Bools,
    beta: Floats,
    lapse: Floats,
    as_chances: bool,
    logs: Floats,
) -> None:
    """Write the log chance of each lane's choice. `values[mind, place]` are lost, or made chances.

    `error` is each lane's chance of a slip, and `beta` and `lapse` are by mind and cell.
    """
    for n in range(len(values)):
        odds, out, sharpness, lapsing = values[n], logs[n], spread(0.0), spread(0.0)
        for tile in range(len(first_run) - 1):
            if changes[tile]:
                sharpness, lapsing = gather(beta[n], cell, tile), gather(lapse[n], cell, tile)
            first, stop = first_run[tile], first_run[tile + 1]
            slip = slipping(lapsing, load(error, tile))
            found = choose(odds, first, stop, load(chosen, tile), sharpness, slip, as_chances)
            store(out, tile, found)


@subroutine
def choose(
    odds: Floats, first: int, stop: int, chosen: Any, beta: Any, lapse: Any, as_chances: bool
) -> Any:
    """The log chance of the `chosen` among some runs of values; -inf where one is not a number.

    An option whose value is -inf is not on offer.
    """
    best, offered = spread(-np.inf), spread(0.0)
    for a in range(first, stop):
        best = larger(load(odds, a), best)
        offered += if_greater(load(odds, a), -np.inf, 1.0, 0.0)
    total = regret = weight = faults = spread(0.0)
    for a in range(first, stop):
        its = beta * (load(odds, a) - best)
        each, apart = exp_of_regret(its), abs(chosen - float(a - first))
        regret, weight = if_greater(apart, 0.5, regret, its), if_greater(apart, 0.5, weight, each)
        total, faults = total + each, faults + larger(-1.0, its)
        if as_chances:
            store(odds, a, if_greater(load(odds, a), -np.inf, each, -1.0))
    scale, even = (1.0 - lapse) / total, lapse / offered
    if as_chances:
        for a in range(first, stop):
            store(odds, a, if_greater(load(odds, a), -0.5, scale * load(odds, a) + even, 0.0))
    found = log_of_positive(if_greater(lapse, 0.0, scale * weight + even, scale))
    found += if_greater(lapse, 0.0, 0.0, regret)
    return if_greater(faults, -np.inf, found, -np.inf)
