"""Part of a log, or all of it, in memory and in an order that its file's order does not decide."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from socialtom.arrays import Bools, Floats
from socialtom.errors import InputError
from socialtom.files.headers import positions_of
from socialtom.inference.blocks import Survey, fingerprints
from socialtom.inference.decisions import Decisions, without_dust
from socialtom.lists import Lists, starts
from socialtom.logs.log import PAYOFFS, SEEN, Log
from socialtom.theory.recalled import RECALLED
from socialtom.theory.utility import Utility

FEWEST_ACTORS = 20  # in a sample, if need be with only their first choices


def rows_of(
    survey: Survey,
    columns: Iterable[str] = (),
    most: int | None = None,
    most_pairs: float = np.inf,
    others: Iterable[str] = (),
) -> pa.Table:
    """The whole log, or at `most` so many choices of some actors drawn at random.

    Rows that have no order are shuffled, in a way that depends only on their choices and on the
    extra `columns` that will be read. So the first rows of each actor are a fair sample too.
    Columns that are only looked at, the `others`, decide the order of rows that are else alike.
    """
    log, actors = survey.log, survey.actors
    if most is not None:
        enough = max(len(actors) * most // survey.n_decisions, FEWEST_ACTORS)
        room = np.count_nonzero(survey.n_partners[actors].cumsum() <= most_pairs)
        log = log.by_any([log.agents[actor] for actor in actors[: max(min(enough, room), 1)]])
    if survey.ordered:
        parts: list[pa.Table] = []
        for chunk in log.chunks():
            parts.append(chunk[: None if most is None else most - sum(map(len, parts))])
            if len(parts[-1]) < len(chunk):
                break
        return pa.concat_tables(parts)
    whole = Excerpt.of(survey.log, log.table())
    made, rank = whole.decisions, np.zeros(len(survey.n_partners), np.int64)
    rank[actors] = np.arange(len(actors))
    keys = [
        made.pair,
        made.chosen,
        fingerprints(np.array([made.own, made.other]), made.option_start, made.chosen),
    ]

    def hashed(name: str) -> np.ndarray:
        cells = pd.util.hash_array(whole.cells(name).to_numpy(zero_copy_only=False))
        return np.add.reduceat(cells, made.option_start[:-1])

    keys[-1] = sum(map(hashed, {*columns, SEEN} & set(log.extras)), keys[-1])
    last = sum(map(hashed, others), np.zeros(len(made), np.uint64))
    order = np.lexsort([last, *keys, rank[made.pairs[made.pair, 0]]])
    table = whole.table.take(made.position[np.random.default_rng(0).permutation(order)[:most]])
    return table.set_column(1, "step", pa.array(np.arange(len(table))))  # steps never go back


@dataclass(frozen=True)
class Excerpt:
    """Some rows of a log, in memory."""

    log: Log
    table: pa.Table
    decisions: Decisions

    @classmethod
    def of(cls, log: Log, table: pa.Table, grids: Sequence[Floats] = ()) -> "Excerpt":
        return cls(log, table, Decisions.of(table, log.agents, log.episodes, grids))

    def holding_out(self, held: Bools) -> "Excerpt":
        """The same, with some decisions not counted as evidence."""
        return replace(self, decisions=replace(self.decisions, counted=~held))

    def with_no_unnamed_audience(self) -> "Excerpt":
        """For a model that reads `seen` as a column, which is then how being seen matters."""
        made = self.decisions
        return replace(self, decisions=replace(made, seen=np.zeros_like(made.seen)))

    def counted_first(self) -> "Excerpt":
        """The same, with each actor's held-out decisions after all its others."""
        made = self.decisions
        order = np.lexsort([~made.counted, made.owner[made.pair]])
        if (order == np.arange(len(order))).all():
            return self
        reordered = Excerpt.of(self.log, self.table.take(made.position[order]))
        return reordered.holding_out(~made.counted[order])

    def still_to_come(self, future: Bools) -> "Excerpt":
        """The same, with some decisions held out, and not yet known to their witnesses either."""
        told = self.decisions.informed
        informed = Lists(starts(told.lengths * ~future), told.who[~future.repeat(told.lengths)])
        return replace(self, decisions=replace(self.decisions, informed=informed)).holding_out(
            future
        )

    def cells(self, name: str) -> pa.Array:
        """An extra column, with a cell for every option in the order of the decisions."""
        return (
            self.table[self.log.extra(name)]
            .combine_chunks()
            .take(self.decisions.position)
            .flatten()
        )

    def column(self, name: str, reader: str = "the utility") -> Floats:
        """The same as numbers, or one of the two payoffs."""
        made = self.decisions
        if name in PAYOFFS:
            return without_dust(made.own if name == PAYOFFS[0] else made.other, made.option_start)
        flat = self.cells(name)
        if pa.types.is_string(flat.type):
            odd = pd.to_numeric(flat.to_pandas(), errors="coerce").isna().to_numpy()
            cause = f'"{flat[int(odd.argmax())]}" is not a number, nor yes or no'
        else:
            odd, cause = flat.is_null().to_numpy(zero_copy_only=False), "is empty"
        if odd.any():
            place = self.place(int(odd.argmax()))
            raise InputError(f'{place}, column "{name}": {cause}, and {reader} reads it.')
        return flat.cast(pa.float64()).to_numpy(zero_copy_only=False)

    def features(self, utility: Utility) -> dict[str, Floats]:
        return {name: self.column(name) for name in (*PAYOFFS, *utility.columns)}

    def place(self, option: int) -> str:
        """Where one of all the options of the decisions is in its source."""
        made = self.decisions
        decision = np.searchsorted(made.option_start, option, side="right") - 1
        event = self.table["event"][int(made.position[decision])].as_py()
        return self.log.place(event, int(option - made.option_start[decision]))


def extras_in(utility: Utility, log: Log) -> list[str]:
    """The extra columns of `log` that a utility reads. An unknown name is refused."""
    names = [name for name in utility.columns if name not in PAYOFFS]
    found = [name for name in names if positions_of(name, log.extras)]
    utility.check_columns([*PAYOFFS, *log.extras, *found, *RECALLED])
    return [log.extra(name) for name in found]
