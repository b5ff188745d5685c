"""What `--set` changes in a fitted society: its people, its menus, or who looks on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from socialtom.arrays import Floats
from socialtom.errors import InputError, did_you_mean
from socialtom.files.bounds import MAX_MAGNITUDE
from socialtom.files.cells import lists
from socialtom.files.headers import positions_of
from socialtom.files.settings import check, dotted
from socialtom.inference.decisions import seen_in
from socialtom.logs.log import NAME_LISTS, PAYOFFS, SEEN
from socialtom.logs.several import FURTHER, pays_several
from socialtom.theory.rules import Reputation

WATCHED = "witnesses.watched"
_FLAGS = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}


@dataclass(frozen=True)
class Alteration:
    """Every value becomes `to`, if that is given. It is then multiplied, and then added to."""

    to: Any = None
    times: float = 1.0
    plus: float = 0.0

    def __call__(self, values: Floats) -> Floats:
        start = values if self.to is None else np.full(values.shape, float(self.to))
        return start * self.times + self.plus

    @property
    def slope(self) -> float:
        """What becomes of a difference of 1."""
        return self.times if self.to is None else 0.0


@dataclass(frozen=True)
class WhatIf:
    parameters: dict[str, Alteration] = field(default_factory=dict)
    columns: dict[str, Alteration] = field(default_factory=dict)
    watched: float | None = None
    reputation: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def read(
        cls, given: Mapping[str, Any], parameters: Sequence[str], columns: Sequence[str]
    ) -> "WhatIf":
        """`parameters` and `columns` are those that bear on choices."""
        found = cls()
        for key, value in dotted(given):
            table, _, inner = key.partition(".")
            if key == WATCHED:
                if not 0 <= _number(key, value) <= 1:
                    raise InputError(f"{key}: give a chance, from 0 to 1; got {value!r}.")
                found = replace(found, watched=float(value))
            elif table == "reputation" and inner:
                found.reputation[inner] = value
            elif table == "grids":
                raise InputError(
                    f"{key}: a fit keeps its grids, or theta would no longer mean what it meant. "
                    "Infer again with --rho or --theta."
                )
            else:
                found._alter(key, value, parameters, columns)
        check(Reputation, found.reputation, "reputation")
        return found

    def _alter(
        self, key: str, value: Any, parameters: Sequence[str], columns: Sequence[str]
    ) -> None:
        name, _, how = key.rpartition(".")
        if how not in ("times", "plus"):
            name, how = key, "to"
        if name in parameters:
            altered, value = self.parameters, _number(key, value)
        elif places := positions_of(name, columns):
            altered, name = self.columns, columns[places[0]]
            if name in PAYOFFS and how == "to":
                raise InputError(f"{key}: would be the same in every option. Set {key}.times.")
            value = value if how == "to" else _number(key, value)
        else:
            known = [*parameters, *columns, WATCHED, "reputation.memory"]
            raise InputError(
                f'"{name}" is neither a parameter of this fit nor a column that it reads.'
                + did_you_mean(name, known)
            )
        altered[name] = replace(altered.get(name, Alteration()), **{how: value})

    @property
    def changes_audience(self) -> bool:
        return self.watched is not None or SEEN in self.columns or bool(self.reputation)

    def of_rows(self, table: pa.Table, rng: np.random.Generator) -> pa.Table:
        """Rows of a log, with their audiences and their columns changed."""
        if self.watched is not None:
            table = _with_audiences(table, rng.random(len(table)) < self.watched, rng)
        if SEEN in self.columns:
            table = _with_seen(table, seen_in(table))
        for name, alter in self.columns.items():
            further = FURTHER.names[1:] if name == PAYOFFS[1] and pays_several(table.schema) else []
            for column in (name, *further):
                cells = table[column].combine_chunks()
                lengths = pc.list_value_length(cells).fill_null(-1).to_numpy()
                table = _with(table, column, lists(lengths, _altered(name, cells.flatten(), alter)))
        return table


def _number(key: str, value: Any) -> float:
    if isinstance(value, bool) or not (
        isinstance(value, Real) and abs(float(value)) <= MAX_MAGNITUDE
    ):
        raise InputError(f"{key}: give one finite number; got {value!r:.60}.")
    return float(value)


def _altered(name: str, cells: pa.Array, alter: Alteration) -> pa.Array:
    if pa.types.is_floating(cells.type):
        if alter.to is not None:
            _number(name, alter.to)
        return pa.array(alter(cells.to_numpy(zero_copy_only=False)))
    if alter.to is None or replace(alter, to=None) != Alteration():
        raise InputError(f"{name}: is not a column of numbers. Give it a level.")
    level: Any = str(alter.to)
    if pa.types.is_boolean(cells.type):
        if (level := _FLAGS.get(level.lower())) is None:
            raise InputError(f"{name}: give yes or no; got {alter.to!r:.60}.")
    elif level not in (levels := cells.unique().drop_null().to_pylist()):
        raise InputError(f'{name}: has no level "{level}".{did_you_mean(level, levels)}')
    return pa.repeat(level, len(cells))


def _with(table: pa.Table, name: str, cells: pa.Array) -> pa.Table:
    if name not in table.column_names:
        return table.append_column(name, cells)
    return table.set_column(table.column_names.index(name), name, cells)


def _with_seen(table: pa.Table, seen: np.ndarray) -> pa.Table:
    n_options = pc.list_value_length(table[PAYOFFS[0]]).to_numpy()
    return _with(table, SEEN, lists(n_options, pa.array(seen.repeat(n_options))))


def _with_audiences(table: pa.Table, watched: np.ndarray, rng: np.random.Generator) -> pa.Table:
    """A choice that is `watched` keeps its audience, or gets one that its pair had at another time.

    If its pair never had any, that is an unnamed one.
    """
    named = sum(pc.list_value_length(table[name]).fill_null(0).to_numpy() for name in NAME_LISTS)
    had, rows = (named > 0) | seen_in(table), np.arange(len(table))
    pair = table.select(["actor", "partner"]).to_pandas().groupby(["actor", "partner"]).ngroup()
    lenders = pd.Series(rows[had], pair[had]).sort_index(kind="stable")
    first, last = (lenders.index.searchsorted(pair, side) for side in ("left", "right"))
    picked = first + (rng.random(len(rows)) * (last - first)).astype(np.int64)
    source = np.where(had, rows, np.append(lenders, 0)[picked])
    kept = watched & (last > first)
    seen = watched & (seen_in(table)[source] | ~kept)
    for name in (*NAME_LISTS, "chances"):
        cells = table[name].combine_chunks().take(pa.array(source, mask=~kept))
        table = _with(table, name, cells.fill_null([]) if name == "witnesses" else cells)
    return _with_seen(table, seen) if seen.any() or SEEN in table.column_names else table
