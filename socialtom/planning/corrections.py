"""The inner loops of `blocks.py`: the correction that one component's values still need.

If values v have the advantages `A[s, a] = Q[s, a] - v[s]`, the optimal values are v + x, where

    x[s] = max over a of A[s, a] + discount * sum over t of P(t | s, a) * x[t]

That is Bellman's equation again, but x is small. So it is solved roughly and in single precision,
over only the actions that may be best, and what error is left is corrected in the next round.
"""

import numpy as np
from numpy.typing import NDArray

from socialtom._kernels.decorators import inner_kernel, kernel
from socialtom._kernels.lanes import (
    LANES,
    add_product,
    any_greater,
    larger,
    load,
    spread,
    store,
    stride,
)
from socialtom.arrays import Floats, Ints
from socialtom.planning.rows import ONE

# An extrapolation mixes this many earlier results, which are this many sweeps apart.
MEMORY, STRIDE = 4, 4
MAX_EXTRAPOLATIONS = 20

Singles = NDArray[np.float32]
# Each state's first option; each option's first and last entry, and its advantages; each entry's
# target and share.
Options = tuple[Ints, Ints, Singles, Ints, Singles]


@inner_kernel
def _sweep(options: Options, size: int, x: Singles, backwards: bool, change: Singles) -> None:
    """One Gauss-Seidel sweep of `x` in place. `change` gets each lane's largest."""
    first_option, spans, advantages, targets, shares = options
    most = spread(np.float32(0))
    step = stride()
    for turn in range(size):
        state = np.uint64(size - 1 - turn if backwards else turn)
        best = spread(np.float32(-np.inf))
        for option in range(first_option[state], first_option[state + ONE]):
            worth = load(advantages, option)
            entry, stop = np.uint64(spans[option, 0]), np.uint64(spans[option, 1])
            while entry < stop:
                worth = add_product(worth, spread(shares[entry]), load(x, targets[entry]))
                entry += step
            best = larger(worth, best)
        most = larger(abs(best - load(x, state)), most)
        store(x, state, best)
    store(change, 0, most)


@inner_kernel
def _mixture(gram: Floats, count: int, system: Floats, weights: Floats) -> None:
    """The `count` weights with a sum of 1 that make the mixed residual least, in each lane."""
    for a in range(count):
        for b in range(count):
            store(system, a * MEMORY + b, load(gram, a * MEMORY + b))
        ridged = load(gram, a * MEMORY + a) * spread(1 + 1e-5) + spread(1e-60)
        store(system, a * MEMORY + a, ridged)
        store(weights, a, spread(1.0))
    for a in range(count):
        for b in range(count):
            if b != a:
                times = load(system, b * MEMORY + a) / load(system, a * MEMORY + a)
                for k in range(count):
                    less = times * load(system, a * MEMORY + k)
                    store(system, b * MEMORY + k, load(system, b * MEMORY + k) - less)
                store(weights, b, load(weights, b) - times * load(weights, a))
    total = spread(0.0)
    for a in range(count):
        store(weights, a, load(weights, a) / load(system, a * MEMORY + a))
        total = total + load(weights, a)
    for a in range(count):
        store(weights, a, load(weights, a) / total)


@kernel
def correct(
    options: Options,
    size: int,
    x: Singles,
    aim: Singles,
    n_plain: int,
    past: Singles,
    change: Singles,
) -> int:
    """Sweep `x` until no lane changes by more than `aim`, or long enough. Returns the sweeps.

    After `n_plain` sweeps, Anderson's (1965) extrapolation removes the slow drift of loops that are
    seldom left. `past` is room for it, `(2 * MEMORY * size, LANES)`.
    """
    gram, system = np.empty((MEMORY**2, LANES)), np.empty((MEMORY**2, LANES))
    weights, single = np.empty((MEMORY, LANES)), np.empty((MEMORY, LANES), np.float32)
    n_sweeps = 0
    for turn in range(-1, MAX_EXTRAPOLATIONS):
        newest, count = turn % MEMORY, min(turn + 1, MEMORY)
        results, residuals = 2 * newest * size, (2 * newest + 1) * size
        for i in range(size if count else 0):
            store(past, residuals + i, load(x, i))
        for k in range(STRIDE if count else n_plain):
            _sweep(options, size, x, k % 2 == 0, change)
            n_sweeps += 1
            if not any_greater(load(change, 0), load(aim, 0)):
                return n_sweeps
        for i in range(size if count else 0):
            store(past, results + i, load(x, i))
            store(past, residuals + i, load(x, i) - load(past, residuals + i))
        for a in range(count):
            dot, other = spread(np.float32(0)), (2 * a + 1) * size
            for i in range(size):
                dot = add_product(dot, load(past, residuals + i), load(past, other + i))
            store(gram, a * MEMORY + newest, dot)
            store(gram, newest * MEMORY + a, dot)
        _mixture(gram, count, system, weights)
        for a in range(count):
            store(single, a, load(weights, a))
            for i in range(size if a != newest else 0):
                apart = load(past, 2 * a * size + i) - load(past, results + i)
                store(x, i, add_product(load(x, i), load(single, a), apart))
    return n_sweeps
