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
_NUDGE = 1e-6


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
        each = self._of_decisions(self.hierarchy.values(self.hierarchy.scores(unknowns)))
        return np.maximum(summed(each, self._of, len(self.actor)), -1e100)

    def slopes(self, unknowns: Unknowns) -> Unknowns:
        """Of the whole log likelihood. Pairs must not overlap."""
        tiers, (a, v, g) = self.hierarchy, self.hierarchy.parts
        scores = tiers.scores(unknowns)
        changes = self._changes(tiers.values(scores), tiers.values(scores + _NUDGE))
        slots = changes[:, tiers.parameter] * (tiers.weights.T / _NUDGE)
        of_actors = np.add.reduceat(slots[:, a], tiers.first_cell[tiers.first_pair], axis=2)
        return Unknowns(of_actors.mT, tiers.by_pair(slots[:, v]).mT, slots[:, g].sum(axis=2))

    def _changes(self, minds: Floats, nudged: Floats) -> Floats:
        """In each cell's log likelihood, as each of its parameters alone is nudged."""
        if (slopes := self.chances.slopes(minds)) is not None:
            return slopes * (nudged - minds)

        def by_cell() -> Floats:
            return summed(self._of_decisions(minds), self.chances.cell, minds.shape[2])

        here, changes = by_cell(), np.empty(minds.shape)
        for p in range(minds.shape[1]):
            held, minds[:, p] = minds[:, p].copy(), nudged[:, p]
            changes[:, p], minds[:, p] = by_cell() - here, held
        return changes

    def _of_decisions(self, minds: Floats) -> Floats:
        if self._threads == 1:
            return self.chances.log_likelihood(minds)
        return np.vstack(list(self._pool.map(self.chances.log_likelihood, minds[:, None])))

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
