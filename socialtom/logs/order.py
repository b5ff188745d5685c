"""The step of each event, also where a table's steps start again.

Periods restart in each match, and ids in each treatment. Either way an actor has the same step
twice, and read as they stand, choices from different times or people would be interleaved.
"""

import re
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from socialtom.arrays import Bools, Ints
from socialtom.files import cells
from socialtom.files.headers import fold, without_owner
from socialtom.files.tables import Table, quoted
from socialtom.files.text import how_many
from socialtom.files.times import is_time, steps
from socialtom.logs.events import Events, codes_of, paired

_NUMBERED = r"(id|nr|no|num|number|index|code|name)?"
_LONGER_TIME = re.compile(rf"(match|supergame|block|sequence|wave|day){_NUMBERED}")
_OTHER_PEOPLE = re.compile(rf"(treatment|session|cohort|study|experiment|lab|city|room){_NUMBERED}")


def read_steps(table: Table, events: Events) -> tuple[Table, Ints]:
    """The table with notes on its order, and the step of each event."""
    if "step" not in table:
        return table, np.arange(len(events.first_row))
    found = _Timing(table, events)
    for position in found.longer_times():
        header, step = table.sheet.header[position], found.header
        parts = [header, *table.parts.get("step", [step])]
        note = f'"{step}" starts again in each "{header}", so choices were put in order by both.'
        return read_steps(table.joining("step", parts).noting(note), events)
    for position in found.named_like(_OTHER_PEOPLE):
        if found.has_other_people(position):
            row, cause = found.in_two_at_once(position)
            raise table.error(row, None, cause)
    for doubt in found.doubts():
        return table.doubting(doubt), found.step
    return table, found.step


class _Timing:
    """A table's steps as they stand. Arrays have an entry for each event, in the file's order."""

    def __init__(self, table: Table, events: Events) -> None:
        self.table, self.events = table, events
        self.header = table.header_of("step").strip()
        self.step = events.agreed(table, "step", pa.array(_steps_of_rows(table))).to_numpy()
        self.actor = codes_of(table, "actor")[events.first_row]
        self.pair = paired(self.actor, codes_of(table, "partner")[events.first_row])
        self._rank = np.unique(self.step, return_inverse=True)[1]
        # Which events are at a step at which their actor has chosen before.
        self._again = _repeats(paired(self.actor, self._rank))

    @cached_property
    def _restarts(self) -> Bools:
        return self._restarts_within(self.actor)

    def _restarts_within(self, owner: Ints) -> Bools:
        """Which events go back to their owner's first step. In shuffled rows, none does."""
        back = self.step < self.step[_previous(owner)]
        first = pd.Series(self.step).groupby(owner).transform("min").to_numpy()
        restarts = back & (self.step == first) & _repeats(paired(owner, self._rank))
        return restarts if 2 * restarts.sum() > back.sum() else np.zeros_like(back)

    def _levels(self, position: int) -> Ints:
        return cells.codes(self.table.sheet.cells[position].take(self.events.first_row))

    def _other_columns(self) -> Iterator[int]:
        """Those that are filled in, and play no part in saying who chose, for whom or when."""
        table, roles = self.table, ("actor", "partner", "step")
        used = {table.position(role) for role in roles} | self.events.columns
        plain = Table(table.sheet)
        used |= {plain.position(part) for role in roles for part in table.parts.get(role, ())}
        for position, header in enumerate(table.sheet.header if self._again.any() else []):
            is_other = position not in used and header and table.sheet.header.count(header) == 1
            if is_other and not cells.is_blank(table.sheet.cells[position]).any():
                yield position

    def named_like(self, pattern: re.Pattern[str]) -> Iterator[int]:
        for position in self._other_columns():
            if pattern.fullmatch(fold(without_owner(self.table.sheet.header[position]))):
                yield position

    def longer_times(self) -> Iterator[int]:
        """Columns of a time within which the steps are counted."""
        table, parts = self.table, self.table.parts.get("step", ())
        if table.sheet.program == "z-Tree" and "treatment" in table.sheet.header:
            position = table.sheet.header.index("treatment")  # they are numbered as they were run
            is_named = "treatment" in map(fold, [self.header, *parts])
            if not is_named and self._changes(self._levels(position)).any():
                yield position
        for position in self.named_like(_LONGER_TIME):
            # Among several columns, only the file's order says where one more belongs.
            if self.restarts_with(position) or (not parts and self._separates(position)):
                yield position

    def _separates(self, position: int) -> bool:
        return any(self.is_told_apart_by(position, owner) for owner in (self.actor, self.pair))

    def _changes(self, levels: Ints) -> Bools:
        return levels != levels[_previous(self.actor)]

    def restarts_with(self, position: int) -> bool:
        """Whether the steps start again where a column changes, and it seldom changes elsewhere."""
        if not self._restarts.any():
            return False
        levels = self._levels(position)
        changes = self._changes(levels)
        within_run = self.step > self.step[_previous(self.actor)]
        returns = changes & _repeats(paired(self.actor, levels))
        stray = (changes & within_run).sum() + returns.sum()
        return bool((changes & self._restarts).any() and 4 * stray < changes.sum())

    def is_told_apart_by(self, position: int, owner: Ints) -> bool:
        """Whether an owner has two choices at a step, but never under one value of a column."""
        meeting = paired(owner, self._rank)
        apart = paired(meeting, self._levels(position))
        return bool(_repeats(meeting).any() and not _repeats(apart).any())

    def has_other_people(self, position: int) -> bool:
        """Whether actors have the same steps under two values, unless those are the partners'."""
        if paired(self.pair, self._levels(position)).max() == self.pair.max():
            return False
        return self.restarts_with(position) or self.is_told_apart_by(position, self.pair)

    def in_two_at_once(self, position: int) -> tuple[int, str]:
        """The row, and the message, for actors who have the same steps under two values."""
        table, rows = self.table, self.events.first_row
        moment, levels = paired(self.actor, self._rank), self._levels(position)
        earlier = np.unique(moment, return_index=True)[1][moment]
        twice = levels != levels[earlier]
        event = int(twice.argmax())
        header, actor = table.sheet.header[position], table.header_of("actor").strip()
        text = cells.text_of(table.sheet.cells[position])
        first, second = (quoted(text[rows[each]].as_py()) for each in (earlier[event], event))
        stand = how_many(len(np.unique(self.actor[twice])), "id stands", "ids stand")
        return rows[event], (
            f'{stand} under two values of "{header}" in the same steps: '
            f"{table.quote(rows[event], 'actor')} is under {second} here, and under {first} on "
            f"{table.place(rows[earlier[event]])}. If they are different people, map "
            f"actor={header}+{actor}, and a partner likewise. If the same people did one after "
            f"the other, map step={header}+{self.header}."
        )

    def doubts(self) -> Iterator[str]:
        """Steps that start again, under a column whose header does not say what that means."""
        if not self._again.any():
            return
        table, of_pairs = self.table, self._restarts_within(self.pair)
        for position in self._other_columns() if self._restarts.any() else ():
            # With a new partner at each restart, a column of theirs changes there too.
            if self.restarts_with(position) and (of_pairs.any() or self._counts_runs(position)):
                row, cause = self.in_two_at_once(position)
                yield f"{table.place(row)}: {cause} As it is, those choices count as simultaneous."
        for position in self.named_like(_LONGER_TIME):
            if self.is_told_apart_by(position, self.pair):
                header = table.sheet.header[position]
                yield (
                    f'"{self.header}" is the same under several values of "{header}", and those '
                    f'choices were read as simultaneous. If they were not, add "{header}" to step.'
                )
        for row in self.events.first_row[of_pairs][:1]:
            yield (
                f'"{self.header}" starts again on {table.place(row)}, and choices with the same '
                "step were read as simultaneous. If they came later, add the column that says so, "
                f"as in step=match+{self.header}, or map step= to nothing for the file's order."
            )

    def _counts_runs(self, position: int) -> bool:
        """Whether a column goes up by one wherever the steps start again."""
        table = Table(self.table.sheet)
        values = table.numbers_if_any(table.sheet.header[position])[self.events.first_row]
        return bool((values - values[_previous(self.actor)] == 1)[self._restarts].all())


def _steps_of_rows(table: Table) -> Ints:
    """A step of several columns is ranked by the first, then by the second, and so on."""
    if "step" not in table.parts:
        return steps(table, "step")
    plain, ranks = Table(table.sheet), np.zeros(len(table), np.int64)
    for part in table.parts["step"]:
        if is_time(plain, part):
            times = steps(plain, part)
        else:
            times = _in_order_met(table, codes_of(plain, part))
        inner = np.unique(times, return_inverse=True)[1]
        ranks = np.unique(ranks * (inner.max() + 1) + inner, return_inverse=True)[1]
    return ranks


def _in_order_met(table: Table, codes: Ints) -> Ints:
    """Words are in the file's order, or in each actor's own if those orders differ."""
    actor = codes_of(table, "actor")
    is_new = ~_repeats(own := paired(actor, codes))
    met = codes[is_new]
    if (met >= met[_previous(actor[is_new])]).all():
        return codes
    return pd.Series(met).groupby(actor[is_new]).cumcount().to_numpy()[own]


def _repeats(codes: Ints) -> Bools:
    return pd.Index(codes).duplicated()


def _previous(owner: Ints) -> Ints:
    """The position of the same owner's entry before each, or its own if it is the first."""
    positions = pd.Series(np.arange(len(owner)))
    return positions.groupby(owner).shift().fillna(positions).to_numpy(np.int64)
