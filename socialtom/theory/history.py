"""What an actor recalls of a partner, as columns that any formula may read.

Agents keep their `Recollections` as they play, and observers replay them from a log. Choices that
share a step are simultaneous: what is `noted` is not recalled until it is `published`.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from socialtom._kernels.calls import on_demand
from socialtom._kernels.decorators import subroutine
from socialtom._kernels.growing import Growing, extend
from socialtom._kernels.shared import Shared, part, whole
from socialtom.arrays import Floats, Ints
from socialtom.theory.numbering import PAIRS, KeyedRows, enter, number_of, pair_key
from socialtom.theory.recalled import MEMORY, RECALLED
from socialtom.theory.witnesses import NO_NEWS, Opinion, Witnesses, belief_key, write_opinion

Mark: TypeAlias = tuple[int, int]


@subroutine
def kindness(paid: Any, lowest: Any, highest: Any) -> Any:
    """From -1 for the least that a partner could be paid to 1 for the most; 0 if those are one."""
    return (2 * paid - lowest - highest) / (highest - lowest + (highest == lowest))


@subroutine
def kindness_on(own: Any, other: Any, chosen: int) -> float:
    """Of one choice. NaN if no option made a difference to either, so that it was no choice."""
    lowest, highest, matters = other[0], other[0], False
    for a in range(len(own)):
        lowest, highest = min(lowest, other[a]), max(highest, other[a])
        matters = matters or own[a] != own[0] or other[a] != other[0]
    return float(kindness(other[chosen], lowest, highest)) if matters else np.nan


class Recall(NamedTuple):
    """What one agent recalls of another. Kernels hold it as a row of numbers."""

    received: float = 0.0
    received_lately: float = 0.0  # a fading mean, which starts at 0
    gave: float = 0.0
    novelty: float = 1.0  # fades with each choice, of whichever has made more
    option: float = -1  # that it last took
    worst: float = 1.0  # that it has received
    n_received: float = 0
    n_given: float = 0


RECEIVED, LATELY, GAVE, NOVELTY, OPTION, WORST, N_RECEIVED, N_GIVEN = range(len(Recall._fields))
_NOTE = 3  # numbers: a pair's row, the kindness, and the option or -1


@subroutine
def add_choice(recall: Floats, kind: float, option: int) -> None:
    """Its holder was so kind by taking an `option` or, if that is -1, was so treated."""
    if option < 0:
        recall[RECEIVED], recall[WORST] = kind, min(recall[WORST], kind)
        recall[LATELY] = MEMORY * recall[LATELY] + (1 - MEMORY) * kind
    else:
        recall[GAVE], recall[OPTION] = kind, option
    counted, other = (N_RECEIVED, N_GIVEN) if option < 0 else (N_GIVEN, N_RECEIVED)
    recall[counted] += 1
    if recall[counted] > recall[other] and recall[NOVELTY]:  # once at 0, `**` is slow
        recall[NOVELTY] = MEMORY ** recall[counted]


class Recollections(Shared):
    """Agents go by their numbers. Opinions are those of the `witnesses`, if they are given.

    The methods are the kernels below, for Python to call.
    """

    witnesses = part(Witnesses)
    has_opinions = whole()
    held = part(KeyedRows)  # a `Recall` for each pair
    noted = part(Growing)
    before = part(KeyedRows)  # for each belief: whether it has unpublished news, and its `Opinion`
    withheld = part(Growing)  # the rows of `before` that do

    def __init__(self, witnesses: Witnesses | None = None) -> None:
        if witnesses is not None:
            self.witnesses, self.has_opinions = witnesses, True
        self.held, self.before = KeyedRows(Recall()), KeyedRows([0, *Opinion()])
        self.noted, self.withheld = Growing(), Growing()

    def recall(self, holder: int, other: int) -> Recall:
        return Recall._make(self.held.rows[recall_row(self, holder, other)].tolist())

    def views(
        self, holders: Iterable[int], actor: int, partners: Sequence[int], step: int
    ) -> list[Opinion]:
        """See `write_view`."""
        theirs, view, views = np.array(partners, np.int64), np.empty(2), []
        for one in holders:
            write_view(self, one, actor, theirs, step, view)
            views.append(Opinion(*view.tolist()))
        return views

    def note(self, holder: int, other: int, kind: float | None, option: int = -1) -> None:
        if kind is not None:
            note(self, holder, other, kind, option)

    def withhold(self, informed: Iterable[int], actor: int, partner: int, step: int) -> None:
        for one in informed if self.has_opinions else ():
            withhold(self, one, actor, partner, step)

    def mark(self) -> Mark:
        """To `publish` only what comes from now on, as a game does."""
        return self.noted.size, self.withheld.size

    def publish(self, mark: Mark = (0, 0)) -> None:
        """Without a `mark`, everything: the step is over."""
        if self.mark() != mark:
            publish(self, *mark)

    def renumber(self, new: Ints) -> None:
        """As `Witnesses.renumber`, once all is published."""
        self.held.renumber(new)
        if self.before.count:
            self.before.clear(self.before.count)

    def snapshot(self) -> dict[str, np.ndarray]:
        pairs, rows = np.divmod(self.held.keys, PAIRS), self.held.rows[1 : self.held.count + 1]
        return {"recalled": np.column_stack([*pairs, rows])}

    def restore(self, saved: Mapping[str, np.ndarray]) -> None:
        rows = saved["recalled"].reshape(-1, 2 + len(Recall._fields))
        one, other = rows[:, :2].T.astype(np.int64)
        self.held.hold(one * PAIRS + other, rows[:, 2:])


@on_demand
def recall_row(history: Recollections, holder: int, other: int) -> int:
    """Of `history.held`."""
    return number_of(history.held, pair_key(holder, other))


@on_demand
def note(history: Recollections, holder: int, other: int, kind: float, option: int) -> None:
    """For `add_choice`, once it is published. What was no choice is not recalled."""
    if not np.isnan(kind):
        row, at = enter(history.held, pair_key(holder, other)), extend(history.noted, _NOTE)
        noted = history.noted.items
        noted[at], noted[at + 1], noted[at + 2] = row, kind, option


@on_demand
def withhold(history: Recollections, witness: int, actor: int, partner: int, step: int) -> None:
    """Call this before a witness learns of a choice, to keep it from its opinion for now."""
    key = belief_key(history.witnesses, witness, actor, partner)
    row = enter(history.before, key)
    if not history.before.rows[row, 0]:
        history.before.rows[row, 0] = 1.0
        write_opinion(history.witnesses, key, step, history.before.rows[row, 1:])
        at = extend(history.withheld, 1)
        history.withheld.items[at] = row


@on_demand
def publish(history: Recollections, first_noted: int, first_withheld: int) -> None:
    """All that was noted and withheld since a `Mark`."""
    noted, withheld = history.noted, history.withheld
    for at in range(first_noted, noted.size, _NOTE):
        recall = history.held.rows[int(noted.items[at])]
        add_choice(recall, noted.items[at + 1], int(noted.items[at + 2]))
    for at in range(first_withheld, withheld.size):
        history.before.rows[int(withheld.items[at]), 0] = 0.0
    noted.size, withheld.size = min(noted.size, first_noted), min(withheld.size, first_withheld)


@on_demand
def write_view(
    history: Recollections, holder: int, actor: int, partners: Ints, step: int, out: Floats
) -> None:
    """The `Opinion` that `holder` has of the `partners` toward whom `actor` is to choose.

    Of several it is the mean. A partner knows what it has done before the actor, so it allows for
    the actor's opinion.
    """
    opinion = p_help = 0.0
    for partner in partners:
        out[0], out[1] = NO_NEWS
        if history.has_opinions:
            judge = actor if holder == partner else holder
            key = belief_key(history.witnesses, judge, partner, actor)
            before = history.before.rows[number_of(history.before, key)]
            if before[0]:
                out[0], out[1] = before[1], before[2]
            else:
                write_opinion(history.witnesses, key, step, out)
        opinion, p_help = opinion + out[0], p_help + out[1]
    out[0], out[1] = opinion / len(partners), p_help / len(partners)


@on_demand
def write_recalled(recalls: Floats, view: Floats, first: int, n_options: int, out: Floats) -> None:
    """A row of `out` for each of `RECALLED`, in the columns of one decision's options.

    `recalls` has a row for each partner. Several count by their mean, but `repeats` goes by the
    first. `view` is an `Opinion`.
    """
    for field in range(OPTION):
        mean = 0.0
        for place in range(len(recalls)):
            mean += recalls[place, field]
        for a in range(n_options):
            out[field, first + a] = mean / len(recalls)
    for a in range(n_options):
        out[OPTION, first + a] = recalls[0, OPTION] == a
        out[OPTION + 1, first + a], out[OPTION + 2, first + a] = view[0], view[1]


def columns_of(recalls: Sequence[Recall], opinion: Opinion, n_options: int) -> dict[str, Floats]:
    """Each of `RECALLED` for the options of one decision."""
    out = np.empty((len(RECALLED), n_options))
    write_recalled(np.array(recalls, float), np.array(opinion, float), 0, n_options, out)
    return dict(zip(RECALLED, out, strict=True))


def recalled_columns(
    recalls: Floats, first: Ints, n_options: Ints, opinions: Floats
) -> dict[str, Floats]:
    """The same for many decisions, end to end. Each one's `recalls` begin at `first`."""
    out, start = np.empty((len(RECALLED), n_options.sum())), np.append(first, len(recalls))
    _write_all(recalls, start, n_options, opinions, out)
    return dict(zip(RECALLED, out, strict=True))


@on_demand
def _write_all(recalls: Floats, start: Ints, n_options: Ints, views: Floats, out: Floats) -> None:
    first = 0
    for i in range(len(n_options)):
        write_recalled(recalls[start[i] : start[i + 1]], views[i], first, n_options[i], out)
        first += n_options[i]
