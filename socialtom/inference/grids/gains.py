"""The gains in reputation at an unknown beta, without a replay of the witnesses at every one.

A gain is smooth in log beta. So those that were replayed on the first grid are kept, and finer
grids read them off a parabola through three of its points. A gain enters a choice times beta and
theta, so an error in it matters little to an actor who hardly minds being seen. For any other
actor, and wherever the gains bend too much, the witnesses are replayed.
"""

import numpy as np

from socialtom._kernels.decorators import inner_kernel
from socialtom.arrays import Bools, Floats, Ints
from socialtom.inference.blocks import BLOCK_CELLS
from socialtom.inference.likelihood import Likelihood
from socialtom.lists import starts

_TOLERATED = 0.05  # the errors in all of an actor's logits, added in squares


class Gains:
    """Of the decisions of a `Likelihood`, for some actors at one beta each."""

    def __init__(self, likelihood: Likelihood, log2_beta: Floats) -> None:
        """`log2_beta` is the first grid, which is even."""
        made, self._likelihood, self._grid = likelihood.decisions, likelihood, log2_beta
        self._actor = made.owner[made.pair]
        self._first_plan = likelihood.plan_start[starts(np.bincount(self._actor))]
        shape = len(log2_beta), self._first_plan[-1]
        self._keeps = len(log2_beta) > 1 and 0 < np.prod(shape) <= BLOCK_CELLS
        self._kept = np.empty(shape if self._keeps else (0, 0))
        self._is_kept = np.zeros((len(made.actors), len(log2_beta)), bool)
        self._allowed, self._on_first_grid = np.zeros(len(made.actors)), True

    def leave_first_grid(self, actors: Bools, leverage: Floats) -> None:
        """These actors have new grids. `leverage` is each one's usual size of beta times theta."""
        self._allowed[actors] = _TOLERATED / leverage[actors].clip(min=1e-12)
        self._on_first_grid = False

    def at(self, actors: Ints, log2_beta: Floats, beta: Floats) -> Floats:
        """`log2_beta` is that of each of `actors`, and `beta` the same for each decision."""
        if not self._keeps:
            return self._replayed(actors, beta)
        place = (log2_beta - self._grid[0]) / (self._grid[1] - self._grid[0])
        nearest = np.rint(place).astype(np.int64)
        if self._on_first_grid:
            gains = self._replayed(actors, beta)
            _keep(gains, self._first_plan, actors, nearest, self._kept)
            self._is_kept[actors, nearest] = True
            return gains
        is_kept = self._is_kept[actors]
        low, count = is_kept.argmax(axis=1), is_kept.sum(axis=1)  # a search leaves no gaps
        middle = nearest.clip(low + 1, low + count - 2)
        some, middle, offset = (each[count >= 3] for each in (actors, middle, place - middle))
        gains, bend = np.zeros(self._first_plan[-1]), np.zeros(len(some))
        _read_off(self._kept, self._first_plan, some, middle, offset, gains, bend)
        # The parabola's next term, if the third differences are as large as the second.
        error = np.abs(offset**3 - offset) / 6 * bend
        rest = np.setdiff1d(actors, some[error <= self._allowed[some]], assume_unique=True)
        if len(rest):
            _keep(self._replayed(rest, beta), self._first_plan, rest, 0 * rest, gains[None])
        return gains

    def _replayed(self, actors: Ints, beta: Floats) -> Floats:
        is_wanted = np.zeros(len(self._is_kept), bool)
        is_wanted[actors] = True
        return self._likelihood.gains(beta, np.flatnonzero(is_wanted[self._actor]))


@inner_kernel
def _keep(gains: Floats, first_plan: Ints, actors: Ints, row: Ints, out: Floats) -> None:
    """Copy the gains of each of `actors` to its `row`."""
    for k, actor in enumerate(actors):
        for plan in range(first_plan[actor], first_plan[actor + 1]):
            out[row[k], plan] = gains[plan]


@inner_kernel
def _read_off(
    kept: Floats,
    first_plan: Ints,
    actors: Ints,
    middle: Ints,
    offset: Floats,
    gains: Floats,
    bend: Floats,
) -> None:
    """Each actor's parabolas at `offset` from the point `middle`, and the norm of their bends."""
    for k, actor in enumerate(actors):
        below, here, above = kept[middle[k] - 1], kept[middle[k]], kept[middle[k] + 1]
        squares = 0.0
        for plan in range(first_plan[actor], first_plan[actor + 1]):
            slope, second = above[plan] - below[plan], above[plan] - 2 * here[plan] + below[plan]
            gains[plan] = here[plan] + offset[k] * (slope + offset[k] * second) / 2
            squares += second * second
        bend[k] = np.sqrt(squares)
