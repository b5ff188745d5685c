"""What each group chose and was paid, counted as it happens."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from socialtom._kernels.decorators import subroutine
from socialtom._kernels.shared import Shared, floats
from socialtom.arrays import Ints

_PRESENT, _CHOICES, _HELPED, _HARMED, _PAID = range(5)


@dataclass(slots=True)
class Counts:
    """Choices are counted for the actor's group, and payoffs for that of whoever gets them."""

    present: int = 0  # agents at the start of a step
    choices: int = 0
    helped: int = 0
    harmed: int = 0
    paid: float = 0.0

    def __iadd__(self, other: "Counts") -> Self:
        self.present += other.present
        self.choices += other.choices
        self.helped += other.helped
        self.harmed += other.harmed
        self.paid += other.paid
        return self


class StepTally(Shared):
    """The `Counts` of each group in a step, a row each."""

    counts = floats(2)

    def __init__(self) -> None:
        self._rows: dict[str, int] = {}
        self.counts = np.zeros((0, 5))

    def row_of(self, group: str) -> int:
        """A group keeps its row for good."""
        if group not in self._rows:
            self._rows[group] = len(self.counts)
            self.counts = np.vstack([self.counts, np.zeros(5)])
        return self._rows[group]

    def begin(self, names: Sequence[str], group: Ints) -> None:
        """A step, at whose start agent i is in the group `names[group[i]]`."""
        rows = list(map(self.row_of, names))
        self.counts[:] = 0
        self.counts[rows, _PRESENT] = np.bincount(group)

    @property
    def by_group(self) -> dict[str, Counts]:
        return {
            name: Counts(int(row[0]), int(row[1]), int(row[2]), int(row[3]), row[4])
            for name, row in zip(self._rows, self.counts.tolist(), strict=True)
            if any(row)
        }

    def total(self) -> Counts:
        total = Counts()
        for counts in self.by_group.values():
            total += counts
        return total


@subroutine
def count_choice(tally: StepTally, row: int, helped: bool, harmed: bool) -> None:
    """Once for each partner whom it concerns."""
    tally.counts[row, _CHOICES] += 1
    tally.counts[row, _HELPED] += helped
    tally.counts[row, _HARMED] += harmed


@subroutine
def count_payoff(tally: StepTally, row: int, amount: float) -> None:
    tally.counts[row, _PAID] += amount
