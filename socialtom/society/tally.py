"""What each group chose and was paid, counted as it happens."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self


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


class Tally:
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

    def total(self) -> Counts:
        total = Counts()
        for counts in self.by_group.values():
            total += counts
        return total
