"""Directed pairs of members as arrays, for work that is done on all of them between steps."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.society.member import Member


class Links:
    """Each member's `partners` or, if `known`, all toward whom it has a rho. Sorted by actor."""

    def __init__(self, members: Sequence[Member], known: bool = False) -> None:
        if known:
            number = {one.name: one.number for one in members}
            counts = [len(one.rho) for one in members]
            others = [number[name] for name in chain.from_iterable(one.rho for one in members)]
        else:
            counts = [len(one.partners) for one in members]
            others = [other.number for one in members for other in one.partners]
        self.n_agents = len(members)
        self.count, self.partner = np.array(counts, np.int64), np.array(others, np.int64)
        self.first = np.cumsum(self.count) - self.count
        self.actor = np.repeat(np.arange(self.n_agents), self.count)
        self._index = Index(self.actor * self.n_agents + self.partner)

    def find(self, actor: Ints, partner: Ints) -> Ints:
        """The number of the link from each actor to each partner, or -1."""
        return self._index.find(actor * self.n_agents + partner)

    def of(self, actor: int) -> slice:
        first = self.first.item(actor)
        return slice(first, first + self.count.item(actor))

    def mean_by_actor(self, values: Floats) -> Floats:
        """NaN for an actor with no link."""
        linked, mean = self.count > 0, np.full(self.n_agents, np.nan)
        mean[linked] = np.add.reduceat(values, self.first[linked]) / self.count[linked]
        return mean

    def best_by_actor(self, scores: Floats) -> Ints:
        """Each actor's link with the highest score, or -1."""
        order = np.append(np.lexsort((-scores, self.actor)), -1)
        return np.where(self.count > 0, order[self.first], -1)


class Index:
    """Finds the places of distinct keys, which are 0 or more."""

    def __init__(self, keys: Ints) -> None:
        order = np.argsort(keys, kind="stable")
        self._keys, self._places = np.append(-1, keys[order]), np.append(-1, order)

    def find(self, wanted: Ints) -> Ints:
        """-1 for a key that is not there."""
        at = np.searchsorted(self._keys, wanted).clip(max=len(self._keys) - 1)
        return np.where(self._keys[at] == wanted, self._places[at], -1)
