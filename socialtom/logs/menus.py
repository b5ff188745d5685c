"""Menus to forecast, with any of the choices that were then made on them."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from socialtom.arrays import Bools, Ints
from socialtom.errors import InferenceWarning, InputError
from socialtom.files.tables import ColumnMapping, MissingColumnError, Source
from socialtom.logs.besides import HOPED, PARTNER_MOVE
from socialtom.logs.events import NO_CHOICE
from socialtom.logs.game_file import GameLike
from socialtom.logs.game_rows import QUESTION
from socialtom.logs.log import PAYOFFS, Log
from socialtom.logs.reading import read_after


@dataclass(frozen=True)
class Offered:
    log: Log  # `chosen` is 0 where it is not known
    answered: Bools  # for each of its rows, whether the choice is known
    rows: Ints | None  # with a game, the row of the table that each came from
    notes: tuple[str, ...] = ()
    recalled: tuple[str, ...] = ()  # the columns of history that a model reads


def read_menus(
    source: Source | Sequence[Source],
    columns: ColumnMapping | None,
    game: GameLike | None,
    before: Log,
) -> Offered:
    """A menu needs no choice. Choices that cannot be read are left out, with a note.

    What actors expect in a two-sided game goes on from the log that came `before`.
    """
    log = read_after(before, source, columns, game, menus=True)
    table, lines = log.table(), log.lines
    assert lines is not None
    rows = None if lines.given is None else lines.given[_in_file(log)]
    offered = Offered(log, np.zeros(len(table), bool), rows)
    try:
        with warnings.catch_warnings(action="ignore", category=InferenceWarning):
            made = read_after(before, source, columns, game, menus=False)
    except MissingColumnError:
        return offered
    except InputError as error:
        if str(error).endswith(f"{NO_CHOICE}."):
            return offered
        return replace(offered, notes=(f"The menus' own choices were not used: {error}",))
    place = _places(made).get_indexer(_places(log))
    # What a first mover expects depends on which of its options have been answered.
    known, theirs = made.table(), pa.array(place, mask=place < 0)
    for name in ("chosen", *PAYOFFS, PARTNER_MOVE, HOPED):
        if name in table.column_names:
            given = known[name] if name in known.column_names else pa.nulls(len(known))
            given = given.take(theirs).cast(table[name].type)
            column = pc.if_else(theirs.is_valid(), given, table[name])
            table = table.set_column(table.column_names.index(name), name, column)
        elif name in known.column_names:
            table = table.append_column(name, known[name].take(theirs))
    return Offered(replace(log, read=[table].__iter__, schema=table.schema), place >= 0, rows)


def _in_file(log: Log) -> Ints:
    """The number of each row's event, in the order of the file."""
    assert log.lines is not None
    return pc.index_in(log.table()["event"], log.lines.events).to_numpy()


def _places(log: Log) -> pd.MultiIndex:
    """Where each row is in its source, which does not depend on what was skipped."""
    assert log.lines is not None
    places, row = log.lines.places, pc.list_element(log.lines.rows, 0).to_numpy()[_in_file(log)]
    keys = pd.DataFrame({"file": places.origin[row], "line": places.lines[row]})
    if QUESTION in log.extras:  # a survey's row holds several
        keys[QUESTION] = pc.list_element(log.table()[QUESTION], 0).to_pandas().astype(str)
    return pd.MultiIndex.from_frame(keys.assign(again=keys.groupby(list(keys)).cumcount()))
