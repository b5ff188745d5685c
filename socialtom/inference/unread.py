"""What a model does not read, put beside the log for the verdicts: columns, and the history."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from socialtom.arrays import Floats, Ints
from socialtom.inference.decisions import Unread, paid_to_all, scaled
from socialtom.inference.recall import last_received
from socialtom.lists import starts
from socialtom.logs.log import PAYOFFS, UNREAD, Log

MOST_LEVELS = 12


class Weighting(NamedTuple):
    """A column as one number: a weight on its value or, for text, one for each level."""

    column: str
    weights: Floats
    levels: tuple[str, ...] = ()

    def of(self, table: pa.Table) -> Floats:
        cells = pc.list_flatten(table[self.column]).combine_chunks()
        return self.weights @ indicators(cells, self.levels)


def indicators(cells: pa.Array, levels: tuple[str, ...]) -> Floats:
    """`(n, n_cells)` a row for each of the `levels`, or one of numbers. A gap is the mean."""
    if levels:
        return np.array([pc.equal(cells, level).fill_null(False) for level in levels], float)
    numbers = cells.cast(pa.float64())
    return numbers.fill_null(pc.mean(numbers).as_py() or 0.0).to_numpy()[None]


@dataclass(frozen=True)
class Ignored:
    """The parts of a log that its model leaves out, and which of them explain the choices."""

    motives: tuple[Weighting, ...] = ()  # columns in which options differ
    found: Mapping[str, float] = field(default_factory=dict)  # by column: the gain per choice
    occasions: tuple[Weighting, ...] = ()  # columns of a whole choice that are `found`, best first
    answering: float = 0.0  # the gain per choice from the partner's last move, if it is convincing

    def __bool__(self) -> bool:
        return bool(self.motives or self.occasions or self.answering)

    def beside(self, log: Log) -> Log:
        """`log` with its column of `Unread`."""
        received, chunks = last_received(log), without_unread(log).chunks

        def read() -> Iterator[pa.Table]:
            done = 0
            for chunk in chunks():
                column = self._column(chunk, received[done : done + len(chunk)])
                done += len(chunk)
                yield chunk.append_column(UNREAD, column)

        schema = without_unread(log).schema.append(pa.field(UNREAD, pa.large_list(pa.float64())))
        return replace(log, read=read, schema=schema)

    def _column(self, chunk: pa.Table, received: Floats) -> pa.Array:
        counts = pc.list_value_length(chunk[PAYOFFS[1]]).to_numpy()
        received, nothing = received.repeat(counts), np.zeros(counts.sum())
        motives = {each.column: each.of(chunk) for each in self.motives}
        cost = nothing - sum(values for name, values in motives.items() if name in self.found)
        rows = list(motives.values())
        if self.answering:
            kindness = scaled(paid_to_all(chunk), starts(counts))
            rows.append(-np.nan_to_num(np.abs(kindness - received)))
        occasion = self.occasions[0].of(chunk) if self.occasions else nothing
        table = np.reshape(rows, (len(rows), len(nothing)))
        return Unread(received, cost, occasion, table, habits=table[:0]).column(starts(counts))


def without_unread(log: Log) -> Log:
    if UNREAD not in log.schema.names:
        return log
    schema = log.schema.remove(log.schema.get_field_index(UNREAD))
    return replace(log, read=lambda: (c.drop_columns(UNREAD) for c in log.chunks()), schema=schema)


def beyond_the_usual(turns: pd.DataFrame, pair: Ints) -> pd.DataFrame:
    """Rows in order of time, less the mean of their `pair`, and then that of their turn.

    Everyone may warm up or tire together, without answering anyone.
    """
    turns = turns - turns.groupby(pair).transform("mean")
    return turns - turns.groupby(turns.groupby(pair).cumcount()).transform("mean")
