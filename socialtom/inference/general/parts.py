"""The likelihood of a hierarchy's unknowns, in parts that no step of the chains splits."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np

from socialtom._kernels.decorators import inner_kernel
from socialtom.arrays import Floats, Ints
from socialtom.inference.general.approximation import ChoiceLikelihood
from socialtom.inference.general.hierarchy import Hierarchy, Unknowns

_WORTH_THREADS = 200_000  # nanoseconds for each mind


class Parts:
    """They are pairs or, if those overlap, decisions."""

    def __init__(self, hierarchy: Hierarchy, chances: ChoiceLikelihood, most_threads: int) -> None:
        self.hierarchy, self.chances, pair = hierarchy, chances, hierarchy.pair[chances.cell]
        overlap = hierarchy.turn.any()
        self._of = np.arange(len(pair)) if overlap else pair  # each decision's part
        self.actor = hierarchy.owner[pair] if overlap else hierarchy.owner
        self.pair = cache(self._pair_in)
        self._threads = min(
            os.cpu_count() or 1, most_threads if chances.work > _WORTH_THREADS else 1
        )
        self._pool = ThreadPoolExecutor(self._threads)

    def close(self) -> None:
        self._pool.shutdown()

    def log_likelihood(self, unknowns: Unknowns) -> Floats:
        """`(n_chains, n_parts)`"""
        minds = self.hierarchy.values(self.hierarchy.scores(unknowns))
        if self._threads == 1:
            each = self.chances.log_likelihood(minds)
        else:
            each = np.vstack(list(self._pool.map(self.chances.log_likelihood, minds[:, None])))
        return np.maximum(summed(each, self._of, len(self.actor)), -1e100)

    def by_actor(self, fit: Floats) -> Floats:
        return summed(fit, self.actor, len(self.hierarchy.first_pair))

    def _pair_in(self, turn: int) -> Ints:
        """The pair of each part that moves in a turn. Where none does, the number of pairs."""
        turns, pair = self.hierarchy.turn, self.hierarchy.pair[self.chances.share_cell]
        whose, moves = np.full(len(self.actor), len(turns)), turns[pair] == turn
        whose[self._of[self.chances.made.shares.decision][moves]] = pair[moves]
        return whose


def summed(values: Floats, group: Ints, n_groups: int) -> Floats:
    """`(n, n_groups)` from `values[n, member]`."""
    out = np.zeros((len(values), n_groups))
    _add_up(np.ascontiguousarray(values), group.astype(np.int64, copy=False), out)
    return out


@inner_kernel
def _add_up(values: Floats, group: Ints, out: Floats) -> None:
    for k in range(len(group)):
        for n in range(len(out)):
            out[n, group[k]] += values[n, k]
