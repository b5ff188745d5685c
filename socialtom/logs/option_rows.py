"""The long layout. With an `option` column, an option can have a row for each partner."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from socialtom.arrays import Bools, Ints
from socialtom.files import cells
from socialtom.files.tables import Table
from socialtom.files.text import how_many
from socialtom.logs import layouts
from socialtom.logs.events import Events, codes_of, event_codes, paired
from socialtom.logs.several import FURTHER, MAX_PARTNERS


def read_option_rows(table: Table, menus: bool) -> tuple[Table, Events]:
    """The table with notes on how it was read, and its events. Partners keep the file's order."""
    table.strings("event")
    event = event_codes(table)
    member = paired(event, codes_of(table, "partner")) if "option" in table else event
    if member.max() == event.max():  # each event has one partner
        return table, layouts.read_long(table, menus, event, same=("actor", "partner"))
    table.strings("option")
    option = paired(event, codes_of(table, "option"))
    table.refuse(
        pd.Index(paired(option, member)).duplicated(),
        "partner",
        "{value} already has a row in this option of this event.",
    )
    is_actor = pc.equal(table.strings("actor"), table.strings("partner"))
    table.refuse(is_actor.to_numpy(zero_copy_only=False), "partner", "{value} is also the actor.")
    heads, joins = (np.unique(each, return_index=True)[1] for each in (option, member))
    n_partners, head = np.bincount(event[joins]), heads[option]
    table.refuse(
        n_partners[event] > MAX_PARTNERS,
        "event",
        f"event {{value}} has more partners than the limit of {MAX_PARTNERS}.",
    )
    _agree(table, "actor_payoff", layouts.payoffs_in(table, "actor_payoff"), head)
    if not menus:
        _agree(table, "chosen", layouts.marked(table), head)
    options = table.where(head == np.arange(len(table)))
    events = layouts.read_long(options, menus, event[heads])

    # Each event has a block of payoffs, partner by partner. The first partner's come first.
    n_options, sizes = events.n_options, n_partners * events.n_options
    place, slot = _rank(event[heads])[option], _rank(event[joins])[member]
    start, paid = np.cumsum(sizes) - sizes, np.zeros(sizes.sum())
    paid[start[event] + slot * n_options[event] + place] = layouts.payoffs_in(
        table, "partner_payoff"
    )
    is_first = np.arange(len(paid)) < (start + n_options).repeat(sizes)
    later = joins[slot[joins] > 0]
    names = table.strings("partner").take(later[np.argsort(event[later], kind="stable")])
    further = (
        cells.lists(n_partners - 1, names),
        cells.lists(sizes - n_options, pa.array(paid[~is_first])),
    )
    used = table.positions("option", *layouts.CONTEXT) | events.columns
    table, varying = _without_varying(
        _noting_gaps(table, np.bincount(event) < sizes, event), head, used
    )
    events = replace(
        events,
        first_row=heads[events.first_row],
        of_row=event,
        option_rows=heads[events.option_rows],
        payoffs=[events.payoffs[0], paid[is_first]],
        columns=frozenset(used | varying),
        further=dict(zip(FURTHER.names, further, strict=True)),
    )
    events.agreed(table, "actor", table.strings("actor"))
    return table, events


def _rank(groups: Ints) -> Ints:
    return pd.Series(groups).groupby(groups).cumcount().to_numpy()


def _agree(table: Table, column: str, values: np.ndarray, head: Ints) -> None:
    for row in np.flatnonzero(values != values[head])[:1]:
        raise table.error(
            row,
            column,
            f"option {table.quote(row, 'option')} of event {table.quote(row, 'event')} has "
            f"{table.quote(row, column)} here and {table.quote(head[row], column)} on "
            f"{table.place(head[row])}. The rows of an option must agree.",
        )


def _noting_gaps(table: Table, has_gap: Bools, event: Ints) -> Table:
    """A gap may be meant, or come of a slip in a partner's name."""
    if not has_gap.any():
        return table
    row = int(has_gap[event].argmax())
    return table.doubting(
        f"In {how_many(int(has_gap.sum()), 'event')}, an option has no row for one of the "
        f"partners, and was read as paying that partner 0. The first is on {table.place(row)}."
    )


def _without_varying(table: Table, head: Ints, used: set[int]) -> tuple[Table, set[int]]:
    """The other columns that differ within an option. A log keeps one cell for each option."""
    varying = {}
    for position, header in enumerate(table.sheet.header):
        if header and position not in used:
            codes = cells.codes(table.sheet.cells[position])
            if (codes != codes[head]).any():
                varying[position] = f'"{header.strip()}"'
    if varying:
        listed = ", ".join(varying.values())
        table = table.noting(f"Left out, as they differ between an option's partners: {listed}.")
    return table, set(varying)
