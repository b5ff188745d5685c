"""Who saw each choice of a choice log, who was told of it, and who might have seen it."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from socialtom.files import cells
from socialtom.files.tables import NO, YES, Table
from socialtom.logs.events import Events
from socialtom.logs.log import NAME_LISTS, joined

_SEEN = ("public", "observed", "watched", "seen", "visible")
_UNSEEN = ("private", "unobserved", "unwatched", "unseen", "hidden", "alone", "anonymous")
# What people and programs write for "nobody" or "somebody", and could also be a name.
_PLACEHOLDERS = {"na", "n/a", "#n/a", "nan", "null", "none", "nobody", "-", ".", "0", "[]"}
_PLACEHOLDERS |= {"yes", "no", "true", "false", *_UNSEEN}


def with_unnamed_audience(table: Table) -> Table:
    """A column of witnesses that only says whether there were any, as "public" does, is `seen`."""
    if "witnesses" not in table or "seen" in table:
        return table
    words = table.strings("witnesses", allow_empty=True).unique()
    said_yes = cells.among(words, ("yes", "true", *_SEEN))
    said_no = cells.among(words, ("", "no", "false", *_UNSEEN))
    is_person = any(
        pc.any(pc.is_in(words, cells.text_of(table.cells(role)).unique())).as_py()
        for role in ("actor", "partner")
    )
    if is_person or not (said_yes | said_no).all() or cells.is_blank(words).all():
        return table
    header = table.header_of("witnesses")
    table = replace(table, headers={**table.headers, "witnesses": "", "seen": header})
    return table.noting(f'The column "{header}" names nobody, and was read as "seen".')


def read_seen(table: Table, events: Events) -> pa.Array:
    """Whether an unnamed audience saw each event."""
    no: tuple[str, ...] = (*NO, *_UNSEEN)
    if not cells.among(table.strings("seen", allow_empty=True), no).any():
        no = ("", *no)  # only the choices that were seen are marked
    return events.agreed(table, "seen", pa.array(table.flags("seen", (*YES, *_SEEN), no)))


def read_audience(
    table: Table, events: Events, actor: pa.Array, partner: pa.Array
) -> dict[str, pa.Array]:
    """Who saw each event, who was told of it, and who might have seen it."""
    people = set(actor.unique().to_pylist()) | set(partner.unique().to_pylist())
    found = {"witnesses": pa.repeat(pa.scalar([], pa.list_(pa.string())), len(actor))}
    if "suspected" in table or "chances" in table:
        table.require("suspected", "chances")
    for column in NAME_LISTS:
        if column in table:
            _check_spelling(table, column, people)
            found[column] = _names(table, events, column, actor)
    if "suspected" not in table:
        return found

    chances = table.number_lists("chances")
    events.agreed(table, "chances", joined(chances))
    chances = chances.take(events.first_row)
    lengths = np.asarray(chances.value_lengths())
    unequal = lengths != np.asarray(found["suspected"].value_lengths())
    table.refuse(unequal, "chances", "{value} is not one chance per suspect.", events.first_row)
    values, rows = np.asarray(chances.flatten()), events.first_row.repeat(lengths)
    outside = (values < 0) | (values > 1)
    table.refuse(outside, "chances", "{value} has a chance outside 0 to 1.", rows)
    unless_empty = pa.array(np.arange(len(actor)), mask=lengths == 0)
    found["suspected"] = found["suspected"].take(unless_empty)
    return found | {"chances": chances.take(unless_empty)}


def _names(table: Table, events: Events, column: str, actor: pa.Array) -> pa.ListArray:
    lists = table.lists(column)
    rows = np.asarray(lists.value_parent_indices())
    codes = np.asarray(lists.flatten().dictionary_encode().indices)
    order = np.argsort(rows * (codes.max(initial=0) + 1) + codes, kind="stable")
    repeated = np.zeros(len(codes), bool)
    repeated[1:] = (np.diff(codes[order]) == 0) & (np.diff(rows) == 0)
    table.refuse(repeated, column, "{value} names someone twice.", rows)
    # The order of suspects ties them to their chances; the order of the others means nothing.
    alike = pa.ListArray.from_arrays(lists.offsets, lists.flatten().take(order))
    events.agreed(table, column, joined(lists if column == "suspected" else alike))
    lists = lists.take(events.first_row)
    event = np.asarray(lists.value_parent_indices())
    own, rows = np.asarray(pc.equal(lists.flatten(), actor.take(event))), events.first_row[event]
    table.refuse(own, column, "{value} includes the actor. List only the others.", rows)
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
            np.asarray(pc.equal(cells, cell)),
            column,
            f"{{value}} is not a name used elsewhere in the log. {fix} "
            "If it is one name as it stands, put a | after it.",
        )
