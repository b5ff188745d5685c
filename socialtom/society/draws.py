"""The draws that decide a turn. A step has one sequence, which its turns use up in order."""

import numpy as np

from socialtom._kernels.calls import ask, on_demand
from socialtom._kernels.decorators import subroutine
from socialtom._kernels.shared import Shared, floats, whole
from socialtom.arrays import Floats, Ints

#: What a step's generators are for, besides its main one. Each is part of a generator's key.
TURNS, MENUS, MENUS_BETWEEN_STEPS = 1, 2, 3
_DRAWS_AT_ONCE = 512


def generator(seed: int, *key: int) -> np.random.Generator:
    """One of a run's independent generators. Its `key` begins with the step."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


class Uniforms(Shared):
    """The numbers of a NumPy generator's `random`, which kernels take one at a time."""

    block = floats()
    place = whole()  # of the next in the block

    def take_from(self, rng: np.random.Generator, is_shared: bool) -> None:
        """If the generator `is_shared` with other code, nothing is drawn before it is wanted."""
        self._rng, self.block = rng, np.empty(1 if is_shared else _DRAWS_AT_ONCE)
        self.place = len(self.block)

    def refill(self) -> None:
        self._rng.random(out=self.block)


@subroutine
def uniform(draws: Uniforms) -> float:
    """The next number, from 0 up to 1."""
    if draws.place == len(draws.block):
        ask(draws, "refill")
        draws.place = 0
    draws.place += 1
    return float(draws.block[draws.place - 1])


@subroutine
def draw_place(n: int, draws: Uniforms) -> int:
    """One of `n` places, each with the same chance."""
    return int(uniform(draws) * n)


@subroutine
def draw_weighted(weights: Floats, draws: Uniforms) -> int:
    """A place among `weights`, with a chance in proportion to its own."""
    total = 0.0
    for weight in weights:
        total += weight
    target, place, below = uniform(draws) * total, 0, weights[0]
    while below <= target and place < len(weights) - 1:
        place += 1
        below += weights[place]
    return place


@subroutine
def is_among(one: int, group: Ints, n: int) -> bool:
    """The first `n` of a group."""
    found = False
    for k in range(n):
        found |= group[k] == one
    return found


@on_demand
def draw_others(pool: Ints, wanted: int, group: Ints, n: int, draws: Uniforms) -> int:
    """Add up to `wanted` of `pool`, in random order, to the first `n` agents of `group`.

    Returns how many it then holds. It needs room for `2 * n + wanted`.
    """
    size, full = n, n + wanted
    if len(pool) >= full:  # drawing again takes a time that does not grow with the pool
        while size < full:
            one = pool[draw_place(len(pool), draws)]
            if not is_among(one, group, size):
                group[size] = one
                size += 1
        return size
    for one in pool:  # there may be too few, so shuffle them all
        if not is_among(one, group, n):
            place = n + draw_place(size - n + 1, draws)
            group[size] = group[place]
            group[place] = one
            size += 1
    return min(size, full)
