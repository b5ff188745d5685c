"""Planning for a block of `LANES` hypotheses at once, in a large discounted process.

There one hypothesis's values are a poor start for the next, and sweeps wait on memory, so it pays
to share each sweep. A component takes a few rounds of `corrections.py`, each of which is checked in
double precision against every action. Values are laid out `(n_states, LANES)`.
"""

import numpy as np

from socialtom._kernels.decorators import inner_kernel, kernel
from socialtom._kernels.lanes import (
    LANES,
    add_product,
    any_greater,
    if_greater,
    larger,
    load,
    spread,
    store,
    stride,
)
from socialtom.arrays import Bools, Floats, Ints
from socialtom.planning.corrections import MEMORY, Options, Singles, correct
from socialtom.planning.rows import ONE, Tables
from socialtom.planning.sweeps import NEVER, PLAIN_AFRESH, ROUNDING

MAX_ROUNDS = 40  # corrections are fast, but not certain to converge
FIRST_GAIN, GAIN = 3e-3, 1e-4  # by which a round means to shrink the residual
MARGIN = 3.0  # an action stays in play if it is within this many last changes of the best

# Row starts, targets by their place in the component, shares, and each row's expected repeats.
Loops = tuple[Ints, Ints, Singles, Singles]


@kernel
def loops_of(tables: Tables, order: Ints, begins: Ints) -> Loops:
    """The entries that stay within their component, in `order`, with self-loops divided out."""
    row_start, successor, probability, features, discount = tables
    n_states, n_actions = features.shape[1:]
    starts = np.zeros(n_states * n_actions + 1, np.uint32)
    targets = np.empty(len(successor) + 1, np.uint32)
    shares = np.empty(len(successor) + 1, np.float32)
    repeats = np.empty(n_states * n_actions, np.float32)
    position = np.empty(n_states, np.int32)
    for k in range(n_states):
        position[order[k]] = k
    n_kept = np.uint64(0)
    for component in range(len(begins) - 1):
        first, last = begins[component], begins[component + 1]
        for k in range(first, last):
            for action in range(n_actions):
                row, before, leaves = order[k] * n_actions + action, n_kept, 1.0
                for entry in range(np.uint64(row_start[row]), np.uint64(row_start[row + 1])):
                    at, share = position[np.uint32(successor[entry])], discount * probability[entry]
                    targets[n_kept], shares[n_kept] = at - first, share
                    n_kept += np.uint64((at >= first) & (at != k))
                    leaves -= share if at == k else 0.0
                times = 1 / max(leaves, NEVER)
                for entry in range(before, n_kept if leaves < 1.0 else before):
                    shares[entry] *= times
                repeats[k * n_actions + action], starts[k * n_actions + action + 1] = times, n_kept
    return starts, targets, shares, repeats


@inner_kernel
def _find_advantages(
    tables: Tables,
    weights: Floats,
    allowed: Bools,
    members: Ints,
    starts: Ints,
    repeats: Singles,
    values: Floats,
    margin: Floats,
    gains: Floats,
    options: Options,
    measures: Floats,
) -> None:
    """List as `options` the actions that are within `margin` of the best in some lane.

    `measures` gets the largest Bellman residual, the largest value, and the largest overestimate.
    `starts` and `repeats` are the component's own, and `gains` is room for one state's.
    """
    row_start, successor, probability, features, discount = tables
    first_option, spans, advantages = options[:3]
    n_features, _, n_actions = features.shape
    zero = residual = largest = excess = spread(0.0)
    barred, n_options, step = spread(-np.inf), np.uint64(0), stride()
    for i in range(len(members)):
        state = np.uint64(members[i])
        value, best = load(values, state), barred
        for action in range(np.uint64(n_actions)):
            gain, row = barred, state * np.uint64(n_actions) + action
            if not allowed.size or allowed[state, action]:
                future, entry, stop = (
                    zero,
                    np.uint64(row_start[row]),
                    np.uint64(row_start[row + ONE]),
                )
                while entry < stop:
                    after = load(values, successor[entry])
                    future = add_product(future, spread(probability[entry]), after)
                    entry += step
                gain, feature = future * spread(discount) - value, np.uint64(0)
                while feature < np.uint64(n_features):
                    amount = spread(features[feature, state, action])
                    gain = add_product(gain, amount, load(weights, feature))
                    feature += step
            store(gains, action, gain)
            best = larger(gain, best)
        residual, largest = larger(abs(best), residual), larger(abs(value), largest)
        excess, least = larger(zero - best, excess), best - load(margin, 0)
        for action in range(np.uint64(n_actions)):
            gain, row = load(gains, action), np.uint64(i * n_actions) + action
            store(advantages, n_options, gain * spread(np.float64(repeats[row])))
            spans[n_options, 0], spans[n_options, 1] = starts[row], starts[row + ONE]
            n_options += np.uint64(any_greater(gain, least))
        first_option[i + 1] = n_options
    store(measures, 0, residual)
    store(measures, 1, largest)
    store(measures, 2, excess)


@kernel
def solve_block(
    tables: Tables,
    loops: Loops,
    order: Ints,
    begins: Ints,
    weights: Floats,
    allowed: Bools,
    threshold: float,
    max_sweeps: int,
) -> tuple[Floats, int, Floats]:
    """Optimal values `(n_states, LANES)`, the most sweeps taken, and each lane's residual.

    `order` and `begins` are the components, and `weights` is `(n_features, LANES)`. `allowed` may
    be empty.
    """
    n_states, n_actions = tables[3].shape[1:]
    discount, widest, most_sweeps = tables[4], 0, 1
    for component in range(len(begins) - 1):
        widest = max(widest, begins[component + 1] - begins[component])
    room = widest * n_actions + 1
    options = (
        np.zeros(widest + 1, np.uint32),
        np.empty((room, 2), np.uint32),
        np.empty((room, LANES), np.float32),
        loops[1],
        loops[2],
    )
    x, past = (
        np.empty((widest, LANES), np.float32),
        np.empty((2 * MEMORY * widest, LANES), np.float32),
    )
    aim, change = np.empty((1, LANES), np.float32), np.empty((1, LANES), np.float32)
    gains, measures = np.empty((n_actions, LANES)), np.empty((3, LANES))
    margin, residual = np.empty((1, LANES)), np.zeros((1, LANES))
    values = np.zeros((n_states, LANES))

    for component in range(len(begins) - 1):
        first, last = begins[component], begins[component + 1]
        members, size, n_sweeps = order[first:last], last - first, 0
        starts, repeats = loops[0][first * n_actions :], loops[3][first * n_actions :]
        store(margin, 0, spread(np.inf))
        for turn in range(MAX_ROUNDS + 1):
            _find_advantages(
                tables,
                weights,
                allowed,
                members,
                starts,
                repeats,
                values,
                margin,
                gains,
                options,
                measures,
            )
            enough = larger(load(measures, 1) * spread(ROUNDING), spread(threshold))
            settled = not any_greater(load(measures, 0), enough)
            if settled or n_sweeps >= max_sweeps or turn == MAX_ROUNDS:
                break
            gain = spread(GAIN if turn else FIRST_GAIN)
            store(aim, 0, larger(load(measures, 0) * gain, enough * spread(0.5)))
            # From below, good news crosses the whole component in one sweep.
            start = load(measures, 2) * spread(0.0 if turn else -1 / (1 - discount))
            for i in range(size):
                store(x, i, start)
            n_sweeps += correct(options, size, x, aim, 0 if turn else PLAIN_AFRESH, past, change)
            for i in range(size):
                store(gains, 0, load(x, i))
                found = load(gains, 0)  # in double precision, and dropped if it overflowed
                found = if_greater(spread(np.inf), abs(found), found, spread(0.0))
                store(values, members[i], load(values, members[i]) + found)
            store(margin, 0, load(change, 0))
            store(margin, 0, larger(load(margin, 0) * spread(MARGIN), enough))
        most_sweeps = max(most_sweeps, n_sweeps)
        store(residual, 0, larger(load(measures, 0), load(residual, 0)))
    return values, most_sweeps, residual[0]
