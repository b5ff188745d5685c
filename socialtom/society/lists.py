"""A list of agents for each of many rows, held in two flat arrays."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from socialtom.arrays import Ints


class Lists(NamedTuple):
    """The agents of row i are `who[start[i] : start[i + 1]]`."""

    start: Ints
    who: Ints

    @classmethod
    def of(cls, row: Ints, who: Ints, n_rows: int) -> "Lists":
        """Each row keeps its agents in the order given."""
        start = np.append(0, np.bincount(row, minlength=n_rows).cumsum())
        return cls(start, who[np.argsort(row, kind="stable")])

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[int]]) -> "Lists":
        return cls(np.cumsum([0, *map(len, rows)]), np.fromiter(chain(*rows), np.int64))

    @property
    def n_rows(self) -> int:
        return len(self.start) - 1

    @property
    def lengths(self) -> Ints:
        return self.start[1:] - self.start[:-1]

    @property
    def row(self) -> Ints:
        """The row of each of `who`."""
        return np.arange(self.n_rows).repeat(self.lengths)

    def take(self, rows: Ints) -> "Lists":
        lengths = self.lengths[rows]
        start = np.append(0, lengths.cumsum())
        places = np.arange(start[-1]) + (self.start[rows] - start[:-1]).repeat(lengths)
        return Lists(start, self.who[places])

    def joined(self, other: "Lists") -> "Lists":
        """Each row's agents, and then the other's."""
        return Lists.of(np.append(self.row, other.row), np.append(self.who, other.who), self.n_rows)
