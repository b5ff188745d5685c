"""A user's table of choices, checked and turned into a log of decisions."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from socialtom.files import cells
from socialtom.files.names import checked_names
from socialtom.files.numbers import split_units
from socialtom.files.tables import FILE, ColumnMapping, Table
from socialtom.logs import layouts
from socialtom.logs.audiences import read_audience, read_seen, with_unnamed_audience
from socialtom.logs.events import Events
from socialtom.logs.extras import read_extras
from socialtom.logs.layouts import CONTEXT
from socialtom.logs.log import NAME_LISTS, PAYOFFS, SCHEMA, SEEN, Lines, Log
from socialtom.logs.option_rows import read_option_rows
from socialtom.logs.order import read_steps
from socialtom.logs.people import check_sessions, with_people

# Those whose headers are read even if they are a little off, since ignoring one changes the result.
NEAR = ("actor", "partner", "step", *NAME_LISTS)
Reader = Callable[..., Table]  # `read_table`, once it has been given its sources


def read_choices(read: Reader, columns: ColumnMapping, menus: bool) -> Log:
    """A choice log in the long or the wide layout. With `menus`, nothing need be chosen."""
    wide = {key: str(to) for key, to in columns.items() if layouts.is_for_options(key, to)}
    plain = {key: to for key, to in columns.items() if key not in wide}
    if menus:  # so that one mapping serves a log and its new menus
        plain.pop("chosen", None)
    required, optional = [] if menus else ["chosen"], [*CONTEXT, *PAYOFFS, "chosen", "option"]
    table = read(required, optional, columns=plain, near=[*NEAR, "chosen"])
    if any(payoff in table for payoff in PAYOFFS) and not wide:
        table = with_people(table)
        if layouts.is_long(table):
            table.require("event", *PAYOFFS)
            table = with_names(table if menus else layouts.long_choices(table))
            return assemble(*read_option_rows(table, menus))
    options = layouts.wide_options(table, wide)
    table = with_names(layouts.wide_choices(table, options, menus))
    return assemble(table, layouts.read_wide(table, options, menus))


def with_names(table: Table, *further: str) -> Table:
    """`table` with an actor and a partner. Their names are checked, and any `further` partners'."""
    table = with_unnamed_audience(with_people(table))
    audiences = [column for column in NAME_LISTS if column in table]
    return check_sessions(checked_names(table, "actor", "partner", *further, *audiences))


def assemble(table: Table, events: Events) -> Log:
    """The log of a table's `events`, in the order of their steps."""
    actor, partner = (table.strings(role).take(events.first_row) for role in ("actor", "partner"))
    is_actor = np.asarray(pc.equal(actor, partner))
    table.refuse(is_actor, "partner", "{value} is also the actor.", events.first_row)
    used = table.positions(*CONTEXT)
    table, step = read_steps(_doubting_units(table, events), events)

    def per_option(values: object) -> pa.ListArray:
        return cells.lists(events.n_options, pa.array(values))

    found = {
        "event": events.names(table),
        "step": pa.array(step),
        "actor": actor,
        "partner": partner,
        "chosen": pa.array(events.chosen),
        **dict(zip(PAYOFFS, map(per_option, events.payoffs), strict=True)),
        **read_audience(table, events, actor, table.strings("partner")),
    }
    columns = {f.name: found.get(f.name, pa.nulls(len(actor))).cast(f.type) for f in SCHEMA}
    columns |= events.further
    if SEEN in table:
        event_of_option = np.repeat(np.arange(len(actor)), events.n_options)
        columns[SEEN] = per_option(read_seen(table, events).take(event_of_option))
    used |= table.positions(*CONTEXT)
    extras, notes = read_extras(table.sheet, events, used | events.columns)
    columns |= {name: cells.lists(events.n_options, flat) for name, flat in extras.items()}

    decisions = pa.table(columns)
    if (np.diff(step) < 0).any():
        decisions = decisions.take(np.argsort(step, kind="stable"))
    parts = {part for header in table.headers.values() for part in header.strip().split("+")}
    played_a_part = {FILE, *parts, *(f"{part}_" for part in parts), *events.consulted}
    table.warn()
    return replace(
        Log.of(table.name, [decisions]),
        timed="step" in table,
        notes=(*table.sheet.notes, *notes),
        unused=tuple(name for name in extras if name not in played_a_part),
        lines=Lines(found["event"], per_option(events.option_rows), table.sheet.places),
    )


def _doubting_units(table: Table, events: Events) -> Table:
    """Payoffs in dollars beside others in cents would be compared as they are written."""
    sheet = table.sheet
    header_of_unit: dict[str, str] = {}
    for position, header in enumerate(sheet.header):
        if position in events.columns or header.strip() in events.consulted:
            for unit in split_units(cells.typed_text(sheet.cells[position]).unique())[1].unique():
                header_of_unit.setdefault(unit.as_py(), header)
    header_of_unit.pop("", None)
    if len(header_of_unit) < 2:
        return table
    listed = " and ".join(f'"{header}" ({unit})' for unit, header in header_of_unit.items())
    return table.doubting(f"The columns {listed} have different units, and none was converted.")
