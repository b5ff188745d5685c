"""What each group chose and was paid, counted as it happens."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from socialtom.arrays import Floats, Ints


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


class StepTally:
    """The `Counts` of each group in a step. `groups` names that of each agent at its start."""

    def __init__(self, groups: Iterable[str] = ()) -> None:
        self.by_group = defaultdict(Counts, {g: Counts(n) for g, n in Counter(groups).items()})

    def note(self, actors_group: str, own: float, partners_group: str, given: float) -> None:
        """Note a choice once for each partner whom it concerns, with `own` in just one of them."""
        counts = self.by_group[actors_group]
        counts.choices += 1
        counts.paid += own
        if given > 0:
            counts.helped += 1
        elif given < 0:
            counts.harmed += 1
        self.by_group[partners_group].paid += given

    def note_many(self, groups: Sequence[str], agents: Ints, paid: Floats) -> None:
        """`note` each row, of an actor and its partner. `groups` names that of each agent."""
        codes = {name: code for code, name in enumerate(dict.fromkeys(groups))}
        group = np.fromiter(map(codes.__getitem__, groups), np.int64)[agents]
        sides = 3 * group[:, 0] + np.sign(paid[:, 1]).astype(np.int64) + 1
        made = np.bincount(sides, minlength=3 * len(codes)).reshape(-1, 3).tolist()
        sums = np.bincount(group.ravel(), paid.ravel(), len(codes)).tolist()
        for name, (harmed, neither, helped), total in zip(codes, made, sums, strict=True):
            self.by_group[name] += Counts(0, harmed + neither + helped, helped, harmed, total)

    def total(self) -> Counts:
        total = Counts()
        for counts in self.by_group.values():
            total += counts
        return total
