"""Decisions noted one at a time, and handed over as chunks of a log."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from socialtom.arrays import Floats
from socialtom.logs.log import SCHEMA


class Row(NamedTuple):
    """The columns of `SCHEMA`, with events and agents as numbers."""

    event: int
    step: int
    actor: int
    partner: int
    actor_payoff: Floats
    partner_payoff: Floats
    chosen: int
    witnesses: Sequence[int]
    hearers: Sequence[int] | None
    suspected: Sequence[int] | None
    chances: Floats | None
    scene: str | None
    state: Sequence[int] | None


def to_table(rows: Sequence[Row], names: Sequence[str]) -> pa.Table:
    """`rows` in `SCHEMA`, with agent number i called `names[i]`."""
    if not rows:
        return SCHEMA.empty_table()
    called = pa.array(names, pa.string())
    given = dict(zip(Row._fields, zip(*rows, strict=True), strict=True))

    def column(name: str, kind: pa.DataType) -> pa.Array:
        cells = given[name]
        if name in ("actor", "partner"):
            return called.take(np.array(cells))
        if not pa.types.is_list(kind):
            return pa.array(cells).cast(kind)
        present = [cell for cell in cells if cell is not None]
        if not present:
            return pa.nulls(len(cells), kind)
        if kind.value_type == pa.float64():
            flat = pa.array(np.concatenate(present))
        else:
            flat = pa.array(np.fromiter(chain.from_iterable(present), np.int64))
        return _lists(cells, called.take(flat) if kind.value_type == pa.string() else flat)

    return pa.table([column(field.name, field.type) for field in SCHEMA], schema=SCHEMA)


def _lists(cells: Sequence[Any], flat: pa.Array) -> pa.ListArray:
    lengths = np.fromiter([-1 if cell is None else len(cell) for cell in cells], np.int32)
    offsets = np.append(0, np.cumsum(lengths.clip(0))).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, flat, mask=pa.array(lengths < 0))
