"""How a table's rows make up events, whichever layout it has."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from socialtom.arrays import Bools, Floats, Ints
from socialtom.errors import InputError
from socialtom.files import cells
from socialtom.files.sources import short_names
from socialtom.files.tables import Table
from socialtom.files.text import how_many

MAX_PAYOFF = 1e100  # so that squares and sums of payoffs stay finite
NO_CHOICE = "without a choice"


@dataclass(frozen=True)
class Events:
    """The events of a table, in order of first appearance, and the options of each."""

    first_row: Ints  # (n_events,)
    of_row: Ints  # (n_rows,) the event that each row belongs to
    option_rows: Ints  # the row that each option is on, event after event
    n_options: Ints  # (n_events,)
    payoffs: list[Floats]  # the actor's and the partner's, for each option
    chosen: Ints  # (n_events,) from 0
    columns: frozenset[int]  # those of the table that became payoffs or features
    features: Mapping[str, pa.Array] = field(default_factory=dict)  # a cell for each option
    consulted: frozenset[str] = frozenset()  # the extra columns that the options were made from
    further: Mapping[str, pa.Array] = field(default_factory=dict)  # see `FURTHER` and `BESIDES`

    def agreed(self, table: Table, column: str, values: pa.Array) -> pa.Array:
        """One of `values` for each event, whose rows must all agree."""
        first = self.first_row[self.of_row]
        differs = pc.not_equal(values, values.take(first)).to_numpy(zero_copy_only=False)
        for row in np.flatnonzero(differs)[:1]:
            hint = " For options that pay several, add the column option."
            raise table.error(
                row,
                column,
                f"event {table.quote(row, 'event')} has {table.quote(row, column)} here and "
                f"{table.quote(first[row], column)} on {table.place(first[row])}. The rows of an "
                "event must agree, and each of an actor's choices needs an event name of its own."
                + (hint if column == "partner" else ""),
            )
        return values.take(self.first_row)

    def names(self, table: Table) -> pa.Array:
        """A distinct name for each event. Where numbers restart, the actor or the file is added."""
        if "event" not in table:
            return pa.array(np.arange(len(self.first_row)) + 1).cast(pa.string())
        files = table.sheet.places.origin
        if len(self.first_row) == len(table):
            codes = paired(paired(codes_of(table, "event"), codes_of(table, "actor")), files)
            cause = "event {value} already has a row. Give each of an actor's choices its own name"
            table.refuse(pd.Index(codes).duplicated(), "event", f"{cause}, or drop the column.")
        names = table.strings("event").take(self.first_row)
        if len(names.unique()) == len(names):
            return names
        names = _within(table.strings("actor").take(self.first_row), names)
        if len(names.unique()) < len(names):
            called = pa.array(short_names([origin.name for origin in table.sheet.places.origins]))
            names = _within(called.take(files[self.first_row]), names)
        return names


def _within(owners: pa.Array, names: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(owners, names, ":")


def codes_of(table: Table, column: str) -> Ints:
    return cells.codes(table.strings(column, allow_empty=True))


def paired(first: Ints, second: Ints) -> Ints:
    """A number for each distinct pair, in order of first appearance."""
    return pd.factorize(first.astype(np.int64) * (int(second.max()) + 1) + second)[0]


def event_codes(table: Table) -> Ints:
    """The event of each row of a long table. Names may restart for each file and each actor."""
    named = codes_of(table, "event")
    if len(table.sheet.places.origins) > 1:
        named = paired(named, table.sheet.places.origin)
    own = paired(named, codes_of(table, "actor"))
    sizes = np.bincount(own)
    event = np.zeros(len(sizes), np.int64)
    event[own] = named
    shared = np.bincount(event)[event] > 1
    # A slip in an actor's name splits off a single row, where a restart makes whole events.
    return own if 2 * (sizes[shared] == 1).sum() < shared.sum() else named


def skipping(table: Table, idle: Bools, which: str) -> Table:
    """`table` without the `idle` rows, and with a note that counts them."""
    if idle.all():
        raise InputError(f"{table.name}: has only rows {which}.")
    if not idle.any():
        return table
    n = int(idle.sum())
    rows = f"{how_many(n, 'row')} {which} {'was' if n == 1 else 'were'} skipped."
    return table.where(~idle).noting(rows)


def label_of(text: str) -> str:
    """What "Option 1", "1", "1.0" and PsychoPy's "['1']" have in common."""
    text = re.sub(r"^\['([^']*)'\]$", r"\1", normalize("NFKC", text).casefold())
    text = re.sub(r"(?<=[^\W\d])\.$", "", text)  # a full stop after a word
    text = re.sub(r"^option[\s_]*(?=.)", "", text)
    return re.sub(r"[\s_]+", "_", re.sub(r"^(\d+)[.,]0+$", r"\1", text))
