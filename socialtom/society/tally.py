"""What each group chose and was paid, counted as it happens."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from socialtom.arrays import Floats, Ints

_NOBODY = np.empty(0, np.int64)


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
    """The `Counts` of each group in a step. `names[group[i]]` is agent i's at its start."""

    def __init__(self, names: Sequence[str] = (), group: Ints = _NOBODY) -> None:
        sizes = zip(names, np.bincount(group).tolist(), strict=True)
        self.by_group = defaultdict(Counts, {name: Counts(size) for name, size in sizes})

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

    def note_move(self, group: str, paid: float, kindness: float, is_costly: bool) -> None:
        """Of a game. A kind move helps, and an unkind one harms if it is not the selfish one."""
        self.by_group[group] += Counts(
            0, 1, int(kindness > 0), int(kindness < 0 and is_costly), paid
        )

    def note_many(self, names: Sequence[str], group: Ints, paid: Floats) -> None:
        """`note` many choices. `group` and `paid` are each actor's, and then its partner's."""
        sides = 3 * group[::2] + np.sign(paid[1::2]).astype(np.int64) + 1
        made = np.bincount(sides, minlength=3 * len(names)).reshape(-1, 3).tolist()
        sums = np.bincount(group, paid, len(names)).tolist()
        for name, (harmed, neither, helped), total in zip(names, made, sums, strict=True):
            self.by_group[name] += Counts(0, harmed + neither + helped, helped, harmed, total)

    def total(self) -> Counts:
        total = Counts()
        for counts in self.by_group.values():
            total += counts
        return total
