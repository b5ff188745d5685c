"""The slopes of the log likelihood, where an option's value is linear in the parameters.

A choice has the chance `P = (1 - lapse) * s[chosen] + lapse / n_options`, where s is the softmax.
So the slope of `log P` in anything that moves `beta * value` by x is

    (1 - lapse) * s[chosen] / P * (x[chosen] - s @ x)
"""

import numpy as np

from socialtom._kernels.decorators import inner_kernel, subroutine
from socialtom._kernels.lanes import LANES, add_product, if_greater, load, spread, store
from socialtom._kernels.more_lanes import gather
from socialtom.arrays import Bools, Floats, Ints
from socialtom.inference.choice.tiles import choose, slipping


@inner_kernel
def add_slopes(
    values: Floats,
    terms: Floats,
    first_run: Ints,
    chosen: Floats,
    error: Floats,
    cell: Ints,
    changes: Bools,
    counts: Floats,
    beta: Floats,
    lapse: Floats,
    odds: Floats,
    sums: Floats,
    out: Floats,
) -> None:
    """Add to `out[mind, cell]` the slopes in the weight of each of `terms`, in beta and in lapse.

    The arguments are those of `choose_in_tiles`, and what each lane `counts` for. `odds` is room
    for one tile, and `sums`, which starts at 0, has a run for each slope.
    """
    last, n_tiles = len(terms), len(first_run) - 1
    for n in range(len(values)):
        sharpness, lapsing = spread(0.0), spread(0.0)
        for tile in range(n_tiles):
            if changes[tile]:
                sharpness, lapsing = gather(beta[n], cell, tile), gather(lapse[n], cell, tile)
            first, size = first_run[tile], first_run[tile + 1] - first_run[tile]
            for a in range(size):
                store(odds, a, load(values, (n, first + a)))
            choose(odds, 0, size, load(chosen, tile), sharpness, spread(0.0), True)
            taken = spread(0.0)
            for a in range(size):
                is_taken = if_greater(abs(load(chosen, tile) - float(a)), 0.5, 0.0, 1.0)
                taken = add_product(taken, is_taken, load(odds, a))
                store(odds, a, is_taken - load(odds, a))
            slip, even = slipping(lapsing, load(error, tile)), 1 / size
            scale = load(counts, tile) / ((1.0 - slip) * taken + slip * even + 1e-300)
            share = scale * ((1.0 - slip) * taken + 1e-300)
            for k in range(last + 1):
                lead = spread(0.0)
                for a in range(size):
                    x = load(terms, (k, first + a)) if k < last else load(values, (n, first + a))
                    lead = add_product(lead, load(odds, a), x)
                weight = share * sharpness if k < last else share
                store(sums, k, add_product(load(sums, k), weight, lead))
            of_lapse = scale * (even - taken) * (1.0 - load(error, tile))
            store(sums, last + 1, load(sums, last + 1) + of_lapse)
            if tile + 1 == n_tiles or changes[tile + 1]:
                _hand_over(sums, cell[tile * LANES :], out[n])


@subroutine
def _hand_over(sums: Floats, cells: Ints, out: Floats) -> None:
    for k in range(out.shape[1]):
        for lane in range(LANES):
            out[np.uint64(cells[lane]), k] += sums[k * LANES + lane]
        store(sums, k, spread(0.0))
