"""A decision problem whose agent does not see the state, but gets a percept after each step."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from socialtom.arrays import Floats, Ints
from socialtom.planning.process import Process

Outcomes = tuple[Ints, Ints, Ints, Floats]  # row, successor, percept, probability


@dataclass(frozen=True, eq=False)
class HiddenProcess:
    """A partially observable Markov decision process (14.22).

    `process` holds the true dynamics, and `percept` says what the agent perceives when each of
    its entries happens. A successor appears in a row once for every percept that it can give, so
    an entry's probability is `T(s, a, s') O(a, s', o)`, and a percept may depend on `s` as well.
    """

    process: Process
    percept: Ints  # (n_entries,) counted from 0

    @classmethod
    def of(cls, outcomes: Iterable[Outcomes], features: Floats, discount: float) -> "HiddenProcess":
        """Gather outcomes in any order; a row is `state * n_actions + action`."""
        row, successor, percept, probability = map(np.concatenate, zip(*outcomes, strict=True))
        order = np.argsort(row, kind="stable")
        order = order[probability[order] > 0]
        row_start = np.searchsorted(row[order], np.arange(features[0].size + 1))
        successor = successor[order].astype(np.int32)
        return cls(
            Process(row_start, successor, probability[order], features, discount), percept[order]
        )

    @cached_property
    def n_percepts(self) -> int:
        return int(self.percept.max(initial=0)) + 1

    @cached_property
    def joint(self) -> sparse.csr_array:
        """`P(o, s' | s, a)` at row `s` and column `(a * n_percepts + o) * n_states + s'`."""
        process = self.process
        rows, entries = entries_of(process.row_start, np.arange(process.row_start.size - 1))
        state, action = np.divmod(rows, process.n_actions)
        branch = action * self.n_percepts + self.percept[entries]
        width = process.n_actions * self.n_percepts * process.n_states
        return sparse.csr_array(
            (process.probability, (state, branch * process.n_states + process.successor)),
            shape=(process.n_states, width),
        )


def entries_of(row_start: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """Every entry of some sparse rows: its position in `rows`, and its index in the table."""
    first = row_start[rows]
    counts = row_start[rows + 1] - first
    owner = np.repeat(np.arange(rows.size), counts)
    return owner, np.arange(owner.size) + (first - (counts.cumsum() - counts))[owner]
