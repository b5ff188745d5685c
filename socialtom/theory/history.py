"""What an actor recalls of a partner, as columns that any formula may read.

Agents keep their `Recollections` as they play, and observers replay them from a log. Choices that
share a step are simultaneous: what is `noted` is not recalled until it is `published`.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.theory.recalled import MEMORY, OF_BELIEFS, OF_CHOICES, REPEATS
from socialtom.theory.witnesses import Opinion, Witnesses

Mark: TypeAlias = tuple[int, int]


def kindness(paid: Any, lowest: Any, highest: Any) -> Any:
    """From -1 for the least that a partner could be paid to 1 for the most; 0 if those are one."""
    return (2 * paid - lowest - highest) / (highest - lowest + (highest == lowest))


def kindness_on(own: Sequence[float], other: Sequence[float], chosen: int) -> float | None:
    """Of one choice. None if no option made a difference to either, so that it was no choice."""
    lowest, highest = min(other), max(other)
    if lowest == highest and min(own) == max(own):
        return None
    return float(kindness(other[chosen], lowest, highest))


class Recall(NamedTuple):
    """What one agent recalls of another."""

    received: float = 0.0
    received_lately: float = 0.0  # a fading mean, which starts at 0
    gave: float = 0.0
    novelty: float = 1.0  # fades with each choice, of whichever has made more
    option: int = -1  # that it last took
    worst: float = 1.0  # that it has received
    n_received: int = 0
    n_given: int = 0

    def receiving(self, kind: float) -> "Recall":
        _, lately, gave, _, option, worst, n, n_given = self
        lately, novelty = MEMORY * lately + (1 - MEMORY) * kind, MEMORY ** max(n + 1, n_given)
        return Recall(kind, lately, gave, novelty, option, min(worst, kind), n + 1, n_given)

    def giving(self, kind: float, option: int) -> "Recall":
        received, lately, _, _, _, worst, n_received, n = self
        novelty = MEMORY ** max(n_received, n + 1)
        return Recall(received, lately, kind, novelty, option, worst, n_received, n + 1)


STRANGER = Recall()


class Recollections:
    """Agents go by their numbers. Opinions are those of the `witnesses`, if they are given."""

    def __init__(self, witnesses: Witnesses | None = None) -> None:
        self._witnesses = witnesses
        self._held: dict[tuple[int, int], Recall] = {}
        self._noted: list[tuple[int, int, float, int | None]] = []
        self._before: dict[tuple[int, int, int], Opinion] = {}  # of beliefs with unpublished news

    def recall(self, holder: int, other: int) -> Recall:
        return self._held.get((holder, other), STRANGER)

    def opinion(self, holder: int, actor: int, partner: int, step: int) -> Opinion:
        """What `holder` thinks of the `partner`, when `actor` is to choose toward it.

        The partner knows what it has done before the actor, so it allows for the actor's opinion.
        """
        if self._witnesses is None:
            return Opinion()
        key = self._witnesses.key(actor if holder == partner else holder, partner, actor)
        return self._before.get(key) or self._witnesses.opinion(*key, step)

    def views(
        self, holders: Iterable[int], actor: int, partners: Sequence[int], step: int
    ) -> list[Opinion]:
        """Each one's `opinion`. Of several partners it is the mean."""
        each = [[self.opinion(one, actor, other, step) for other in partners] for one in holders]
        return [one[0] if len(one) == 1 else Opinion(*np.mean(one, axis=0)) for one in each]

    def note(self, holder: int, other: int, kind: float | None, option: int | None = None) -> None:
        """How kind `holder` was to the `other` by taking an `option` or, with none, the reverse."""
        if kind is not None:
            self._noted.append((holder, other, kind, option))

    def withhold(self, informed: Iterable[int], actor: int, partner: int, step: int) -> None:
        """Call this before witnesses learn of a choice, to keep it from their opinions for now."""
        if self._witnesses is not None:
            for key in (self._witnesses.key(one, actor, partner) for one in informed):
                if key not in self._before:
                    self._before[key] = self._witnesses.opinion(*key, step)

    def mark(self) -> Mark:
        """To `publish` only what comes from now on, as a game does."""
        return len(self._noted), len(self._before)

    def publish(self, mark: Mark = (0, 0)) -> None:
        """Without a `mark`, everything: the step is over."""
        held = self._held
        for holder, other, kind, option in self._noted[mark[0] :]:
            was = held.get((holder, other), STRANGER)
            held[holder, other] = (
                was.receiving(kind) if option is None else was.giving(kind, option)
            )
        del self._noted[mark[0] :]
        while len(self._before) > mark[1]:
            self._before.popitem()

    def renumber(self, new: Ints) -> None:
        """As `Witnesses.renumber`, once all is published."""
        to = new.tolist()
        kept = ((to[one], to[other], each) for (one, other), each in self._held.items())
        self._held = {(one, other): each for one, other, each in kept if one >= 0 and other >= 0}

    def snapshot(self) -> dict[str, np.ndarray]:
        return {"recalled": np.array([(*key, *each) for key, each in self._held.items()], float)}

    def restore(self, saved: Mapping[str, np.ndarray]) -> None:
        kinds = int, int, *map(type, STRANGER)
        rows = ([kind(x) for kind, x in zip(kinds, row, strict=True)] for row in saved["recalled"])
        self._held = {(one, other): Recall(*rest) for one, other, *rest in rows}


def columns_of(recalls: Sequence[Recall], opinion: Opinion, n_options: int) -> dict[str, Floats]:
    """`recalled_columns` for one decision."""
    first = np.zeros(1, np.int64)
    return recalled_columns(np.array(recalls), first, first + n_options, np.array([opinion]))


def recalled_columns(
    recalls: Floats, first: Ints, n_options: Ints, opinions: Floats
) -> dict[str, Floats]:
    """Each of `RECALLED` for every option of some decisions, end to end.

    `recalls` has a `Recall` for each partner, and a decision's begin at `first`. Several count by
    their mean, but `repeats` goes by the first. `opinions` has one `Opinion` for each decision.
    """
    means = np.add.reduceat(recalls, first) / np.diff(first, append=len(recalls))[:, None]
    found = dict(zip(OF_CHOICES[:-1], means.repeat(n_options, axis=0).T, strict=False))
    taken = n_options.cumsum() - n_options + (option := recalls[first, _OPTION].astype(np.int64))
    found[REPEATS] = np.zeros(n_options.sum())
    found[REPEATS][taken[(option >= 0) & (option < n_options)]] = 1.0
    return found | dict(zip(OF_BELIEFS, opinions.repeat(n_options, axis=0).T, strict=True))


_OPTION = Recall._fields.index("option")
