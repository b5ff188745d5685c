"""A user's choice log, checked and turned into a log of decisions, and back."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from socialtom.arrays import Bools, Ints
from socialtom.errors import InputError
from socialtom.files.tables import Source, Table, read_table
from socialtom.logs.layouts import PAYOFFS, Events, check_long, read_long, read_wide
from socialtom.logs.log import SCHEMA

_REQUIRED = ("actor", "partner", "chosen")
_AUDIENCES = ("witnesses", "hearers", "suspected")
_OPTIONAL = ("event", *PAYOFFS, "step", *_AUDIENCES, "chances")
# What people and programs write for "nobody" or "somebody", and could also be a name.
_PLACEHOLDERS = {"na", "n/a", "#n/a", "nan", "null", "none", "nobody", "-", ".", "0", "[]"}
_PLACEHOLDERS |= {"yes", "no", "true", "false"}


def read_choices(source: Source, *, columns: Mapping[str, str] | None = None) -> pa.Table:
    """A choice log in the long or the wide layout, as one row per decision in `log.SCHEMA`.

    `columns` maps our names to the user's headers. In the wide layout, a * stands for the option's
    label (`actor_payoff="self_*"`), or options are mapped one by one (`actor_payoff_1="left"`).
    Without a `step` column, `step` is the event's position, from 0.
    """
    columns = dict(columns or {})
    wide = {
        name: header
        for name, header in columns.items()
        if name.startswith(tuple(f"{payoff}_" for payoff in PAYOFFS))
        or (name in PAYOFFS and "*" in header)
    }
    plain = {name: header for name, header in columns.items() if name not in wide}
    table = read_table(source, _REQUIRED, _OPTIONAL, columns=plain)
    is_long = not wide and any(payoff in table for payoff in PAYOFFS)
    if is_long:
        table.require("event", *PAYOFFS)
    events = read_long(table) if is_long else read_wide(table, wide)

    table.check_names("actor", "partner", *(name for name in _AUDIENCES if name in table))
    actor, partner = (
        _per_event(table, events, column, table.strings(column)) for column in ("actor", "partner")
    )
    _refuse_events(table, events, pc.equal(actor, partner), "partner", "{value} is also the actor.")
    if is_long:
        check_long(table, events)
    offsets = pa.array(np.append(0, np.cumsum(events.n_options)), pa.int32())
    found = {
        "event": events.names,
        "step": _steps(table, events),
        "actor": actor,
        "partner": partner,
        "chosen": pa.array(events.chosen),
        **{
            name: pa.ListArray.from_arrays(offsets, pa.array(values))
            for name, values in zip(PAYOFFS, events.payoffs, strict=True)
        },
        **_audience(table, events, actor, partner),
    }
    return pa.table(
        [found.get(field.name, pa.nulls(len(actor))).cast(field.type) for field in SCHEMA],
        schema=SCHEMA,
    )


def _numpy(array: pa.Array) -> np.ndarray:
    return array.to_numpy(zero_copy_only=False)


def _refuse_events(table: Table, events: Events, bad: Bools, column: str, cause: str) -> None:
    rows = np.zeros(len(table), bool)
    rows[events.first_row] = bad
    table.refuse(rows, column, cause)


def _per_event(table: Table, events: Events, column: str, values: pa.Array) -> pa.Array:
    """One of `values` for each event, whose rows must all agree."""
    first = events.first_row[events.of_row]
    for row in np.flatnonzero(_numpy(pc.not_equal(values, values.take(first))))[:1]:
        raise table.error(
            row,
            column,
            f"event {table.quote(row, 'event')} has {table.quote(row, column)} here and "
            f"{table.quote(first[row], column)} on {table.place(first[row])}. The rows of an "
            "event must agree, and each choice needs an event name of its own.",
        )
    return values.take(events.first_row)


def _steps(table: Table, events: Events) -> pa.Array:
    if "step" not in table:
        return pa.array(np.arange(len(events.names)))
    steps = _numpy(_per_event(table, events, "step", pa.array(table.integers("step"))))
    _refuse_events(
        table,
        events,
        np.diff(steps, prepend=0) < 0,
        "step",
        "{value} is negative, or less than the step before. Events happen in the order of the "
        "file: sort it by step, or rename the column if it is not the time.",
    )
    return pa.array(steps)


def _audience(
    table: Table, events: Events, actor: pa.Array, partner: pa.Array
) -> dict[str, pa.Array]:
    """Who saw each event, who was told of it, and who might have seen it."""
    people = set(actor.unique().to_pylist()) | set(partner.unique().to_pylist())
    found = {"witnesses": pa.repeat(pa.scalar([], pa.list_(pa.string())), len(actor))}
    if "suspected" in table or "chances" in table:
        table.require("suspected", "chances")
    for column in _AUDIENCES:
        if column in table:
            _check_spelling(table, column, people)
            found[column] = _names(table, events, column, actor)
    if "suspected" not in table:
        return found

    chances = table.number_lists("chances")
    _per_event(table, events, "chances", _joined(chances))
    chances = chances.take(events.first_row)
    lengths = _numpy(chances.value_lengths())
    unequal = lengths != _numpy(found["suspected"].value_lengths())
    _refuse_events(table, events, unequal, "chances", "{value} is not one chance per suspect.")
    values = _numpy(chances.flatten())
    outside = _any_entry(chances, (values < 0) | (values > 1))
    _refuse_events(table, events, outside, "chances", "{value} has a chance outside 0 to 1.")
    unless_empty = pa.array(np.arange(len(actor)), mask=lengths == 0)
    found["suspected"] = found["suspected"].take(unless_empty)
    return found | {"chances": chances.take(unless_empty)}


def _owners(lists: pa.ListArray) -> Ints:
    return _numpy(lists.value_parent_indices())


def _any_entry(lists: pa.ListArray, flagged: Bools) -> Bools:
    return np.bincount(_owners(lists)[flagged], minlength=len(lists)) > 0


def _joined(lists: pa.Array) -> pa.Array:
    return pc.binary_join(lists.cast(pa.list_(pa.string())), "|").fill_null("")


def _names(table: Table, events: Events, column: str, actor: pa.Array) -> pa.ListArray:
    lists = table.lists(column)
    codes = _numpy(lists.flatten().dictionary_encode().indices)
    order = np.argsort(_owners(lists) * (codes.max(initial=0) + 1) + codes, kind="stable")
    repeated = np.zeros(len(codes), bool)
    repeated[1:] = (np.diff(codes[order]) == 0) & (np.diff(_owners(lists)) == 0)
    table.refuse(_any_entry(lists, repeated), column, "{value} names someone twice.")
    # The order of suspects ties them to their chances; the order of the others means nothing.
    alike = pa.ListArray.from_arrays(lists.offsets, lists.flatten().take(order))
    _per_event(table, events, column, _joined(lists if column == "suspected" else alike))
    lists = lists.take(events.first_row)
    own = _any_entry(lists, _numpy(pc.equal(lists.flatten(), actor.take(_owners(lists)))))
    _refuse_events(table, events, own, column, "{value} includes the actor. List only the others.")
    return lists


def _check_spelling(table: Table, column: str, people: set[str]) -> None:
    """Refuse a cell that would be read as one stranger's name, but likely means something else."""
    cells = table.strings(column, allow_empty=True)
    listed = pc.match_substring(cells, "|")
    people = people | set(pc.split_pattern(cells.filter(listed), "|").flatten().unique().tolist())
    lone = cells.filter(pc.invert(listed)).unique().to_pylist()
    nobody_is_blank = "" in lone
    for cell in lone:
        if not cell or cell in people:
            continue
        if cell.casefold() in _PLACEHOLDERS and not nobody_is_blank:
            fix = "Leave the cell empty for nobody."
        elif re.search(r"[,;]|^\[.*\]$", cell) or set(re.split(r"[\s/&+]+", cell)) <= people:
            fix = "Separate names with |."
        else:
            continue
        table.refuse(
            _numpy(pc.equal(cells, cell)),
            column,
            f"{{value}} is not a name used elsewhere in the log. {fix} "
            "If it is one name as it stands, put a | after it.",
        )


def to_choices(table: pa.Table) -> pd.DataFrame:
    """A log of menu decisions in the long layout, which `read_choices` reads back."""
    if table["scene"].null_count < len(table):
        raise InputError("A choice log holds only menus, and this log has moves in scenes.")
    log = {name: table[name].combine_chunks() for name in table.column_names}
    n_options = _numpy(log["actor_payoff"].value_lengths())
    event = np.repeat(np.arange(len(table)), n_options)
    position = np.arange(len(event)) - (np.cumsum(n_options) - n_options)[event]
    long = {name: log[name].take(event) for name in ("event", "actor", "partner")}
    long |= {name: log[name].flatten() for name in PAYOFFS}
    long["chosen"] = pa.array((position == _numpy(log["chosen"])[event]).astype(np.int64))
    for name in (*_AUDIENCES, "chances"):
        if name == "witnesses" or log[name].null_count < len(table):
            long[name] = _joined(log[name]).take(event)
    if (_numpy(log["step"]) != np.arange(len(table))).any():
        long["step"] = log["step"].take(event)
    return pa.table(long).to_pandas()
