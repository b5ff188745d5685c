"""Directed pairs of members as arrays, for work that is done on all of them between steps."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from operator import attrgetter

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.lists import Lists, starts
from socialtom.society.member import Member
from socialtom.theory.numbering import number, table_for

_NUMBER = attrgetter("number")


class Links:
    """Each member's `partners` or, if `known`, all toward whom it has a rho. Sorted by actor."""

    def __init__(self, members: Sequence[Member], known: bool = False) -> None:
        held = list(map(attrgetter("rho" if known else "partners"), members))
        number_of = {one.name: one.number for one in members}.__getitem__ if known else _NUMBER
        partners = np.fromiter(map(number_of, chain.from_iterable(held)), np.int64)
        lists = Lists(starts(np.fromiter(map(len, held), np.int64)), partners)
        self.n_agents, self.count = len(members), lists.lengths
        self.start, self.actor, self.partner = lists.start, lists.row, lists.who

    @cached_property
    def _index(self) -> "Index":
        return Index(self.actor * self.n_agents + self.partner)

    def find(self, actor: Ints, partner: Ints) -> Ints:
        """The number of the link from each actor to each partner, or -1."""
        return self._index.find(actor * self.n_agents + partner)

    def mean_by_actor(self, values: Floats) -> Floats:
        """NaN for an actor with no link."""
        total = np.bincount(self.actor, values, self.n_agents)
        return total / np.where(self.count, self.count, np.nan)

    def best_by_actor(self, scores: Floats) -> Ints:
        """Each actor's link with the highest score, or -1."""
        order = np.append(np.lexsort((-scores, self.actor)), -1)
        return np.where(self.count > 0, order[self.start[:-1]], -1)


class Index:
    """Finds the places of distinct keys."""

    def __init__(self, keys: Ints) -> None:
        self._table, self._known = table_for(len(keys)), np.empty(len(keys) + 1, np.int64)
        number(self._table, self._known, 0, np.array(keys, np.int64), 0, True)

    def find(self, wanted: Ints) -> Ints:
        """-1 for a key that is not there."""
        found = np.array(wanted, np.int64)
        number(self._table, self._known, 0, found, 0, False)
        return found - 1
