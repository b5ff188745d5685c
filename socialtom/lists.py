"""Many lists of different lengths, held end to end in flat arrays."""

from typing import NamedTuple

import numpy as np

from socialtom.arrays import Ints


def starts(lengths: np.ndarray) -> Ints:
    """`(n + 1,)` where each of n runs begins, and where the last ends."""
    start = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(out=start[1:])
    return start


def runs(start: Ints, which: Ints) -> Ints:
    """The places in some of the runs that begin at `start`, end to end."""
    lengths = np.diff(start)[which]
    return np.arange(lengths.sum()) + (start[which] - starts(lengths)[:-1]).repeat(lengths)


class Lists(NamedTuple):
    """The agents of row i are `who[start[i] : start[i + 1]]`."""

    start: Ints
    who: Ints

    @classmethod
    def of(cls, row: Ints, who: Ints, n_rows: int) -> "Lists":
        """Each row keeps its agents in the order given."""
        return cls(starts(np.bincount(row, minlength=n_rows)), who[np.argsort(row, kind="stable")])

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
        return Lists(starts(self.lengths[rows]), self.who[runs(self.start, rows)])
