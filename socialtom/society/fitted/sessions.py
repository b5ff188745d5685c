"""A log's menus, laid out again for more or fewer choices, or for more or fewer people."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from socialtom.arrays import Ints
from socialtom.files.cells import lists
from socialtom.lists import starts
from socialtom.logs.log import NAME_COLUMNS


@dataclass(frozen=True)
class Menus:
    """The rows of a log. When they run out, they are gone through again."""

    table: pa.Table
    timed: bool
    ordered: bool  # whether the order of the rows means anything
    keeps_steps: bool  # or a choice's step becomes its number among its actor's

    def groups(self, *roles: str) -> Ints:
        """A number for each row's actor, or its pair."""
        names = self.table.select(roles).to_pandas()
        return names.groupby(list(roles), sort=False).ngroup().to_numpy()

    @cached_property
    def _turns(self) -> tuple[Ints, Ints]:
        """The distinct steps, and each row's place among them."""
        return np.unique(self.table["step"].to_numpy(), return_inverse=True)

    def count(self, steps: int | None, size: int | None) -> int:
        """About how many rows `laid_out` gives."""
        if size:
            return size * (int(self.groups("actor", "partner").max()) + 1)
        if steps and self.timed:
            return len(self.table) * steps // len(self._turns[0])
        return steps * len(self.table["actor"].unique()) if steps else len(self.table)

    def laid_out(self, steps: int | None, size: int | None, rng: np.random.Generator) -> pa.Table:
        """For so many `steps`, or until each pair has made `size` choices, or else just once.

        In a log with no time, a step is one choice by every actor.
        """
        rows, turn = np.arange(len(self.table)), self._turns[1]
        if steps and self.timed:
            times = np.ceil((steps - turn) / (turn.max() + 1))
        elif wanted := size or steps:
            rows = rows if self.ordered else rng.permutation(rows)
            group = (self.groups("actor", "partner") if size else self.groups("actor"))[rows]
            times = np.ceil((wanted - _ranks(group)) / np.bincount(group)[group])
        else:
            times = np.ones(len(rows))
        times = times.clip(min=0).astype(np.int64)
        again = np.arange(times.sum()) - starts(times)[:-1].repeat(times)
        order = np.argsort(again, kind="stable")
        return self._stepped(rows.repeat(times)[order], again[order])

    def _stepped(self, rows: Ints, again: Ints) -> pa.Table:
        table, (steps, turn) = self.table.take(rows), self._turns
        if self.keeps_steps:
            gap = int(np.median(np.diff(steps))) if len(steps) > 1 else 1
            step = steps[turn[rows]] + again * (np.ptp(steps) + gap)
        else:
            step = _ranks(self.groups("actor")[rows]) + 1
        repeat = pa.array(again + 1, mask=again == 0).cast(pa.string())
        event = pc.binary_join_element_wise(table["event"], repeat, "/", null_handling="skip")
        return in_order(table.set_column(0, "event", event).set_column(1, "step", pa.array(step)))


def in_order(table: pa.Table) -> pa.Table:
    return table.take(np.argsort(table["step"].to_numpy(), kind="stable"))


def _ranks(group: Ints) -> Ints:
    return pd.Series(group).groupby(group).cumcount().to_numpy()


def renamed(table: pa.Table, actors: Collection[str], suffix: str) -> pa.Table:
    """With `suffix` after every event, and after the name of any of the `actors` in any role."""
    known = pa.array(actors, pa.string())

    def suffixed(names: pa.Array) -> pa.Array:
        return pc.if_else(
            pc.is_in(names, known), pc.binary_join_element_wise(names, suffix, ""), names
        )

    for name in set(NAME_COLUMNS) & set(table.column_names):
        cells = table[name].combine_chunks()
        if pa.types.is_list(cells.type):
            lengths = pc.list_value_length(cells).fill_null(-1).to_numpy()
            cells = lists(lengths, suffixed(cells.flatten()))
        else:
            cells = suffixed(cells)
        table = table.set_column(table.column_names.index(name), name, cells)
    return table.set_column(0, "event", pc.binary_join_element_wise(table["event"], suffix, ""))
