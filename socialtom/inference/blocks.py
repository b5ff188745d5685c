"""A log of any length, cut by actor into blocks that each fit in memory.

Actors are independent given the prior, so blocks can be read in any order and anywhere. They depend
on the log alone, and so no result depends on the number of workers.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError
from socialtom.files.output import writing_to
from socialtom.inference.decisions import (
    Decisions,
    numbers_of,
    over_options,
    payoffs_in,
    seen_in,
    stakes_of,
)
from socialtom.lists import starts
from socialtom.logs.log import Log
from socialtom.logs.several import by_partner
from socialtom.threads import ahead

BLOCK_ROWS = 60_000
BLOCK_CELLS = 8_000_000  # pairs times grid points
MAX_ACTOR_CELLS = 100_000_000
HELD_BYTES = 250_000_000  # the blocks of a larger log wait in temporary files
MAX_BLOCKS = 200  # each is an open file; past this many, blocks grow
_ROUNDING = 1e-10  # a gap below this share of the larger payoffs is a tie

# The built-in `map`, or an engine's: results in order, items taken only as they are needed.
Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


class _Glance(NamedTuple):
    """Counts of one chunk."""

    decisions: int = 0
    size: int = 0
    staked: int = 0  # decisions whose options do not all tie
    log_stakes: float = 0.0
    seen: int = 0  # by an unnamed audience
    witnesses: int = 0
    most_options: int = 0


def _look_at(names: pa.Array, whole: pa.Table) -> tuple[Ints, Ints, np.ndarray, _Glance]:
    """A chunk's pairs, the actor and the fingerprint of each of its rows, and its counts."""
    chunk = by_partner(whole)
    actor, partner = (numbers_of(chunk[role], names) for role in ("actor", "partner"))
    own, other, first = payoffs_in(chunk)
    stakes, flat = stakes_of(own, other, first), np.array([own, other])
    sizes = over_options(np.maximum, np.abs(flat).max(axis=0), first)
    stakes = stakes[stakes > _ROUNDING * np.quantile(sizes, 0.9, method="lower")]
    counts = _Glance(
        len(whole),
        whole.nbytes,
        len(stakes),
        np.log(stakes).sum(),
        seen_in(chunk).sum(),
        sum(len(pc.list_flatten(chunk[column])) for column in ("witnesses", "suspected")),
        int(np.diff(first).max()),
    )
    prints = fingerprints(flat, first, chunk["chosen"].to_numpy())
    return actor * len(names) + partner, actor, prints, counts


@dataclass(frozen=True)
class Survey:
    """What one pass over a log finds."""

    log: Log
    n_decisions: int
    n_bytes: int  # in memory
    n_partners: Ints  # (n_agents,)
    actors: Ints  # shuffled by what they chose: neither names nor the order of rows pick a sample
    stake: float  # the geometric mean, over decisions, of the widest gap between two payoffs
    watched: bool  # whether any actor ever had an audience
    most_options: int
    witnessed: bool  # by anyone with a name, whose beliefs the order of the rows decides

    @classmethod
    def of(cls, log: Log) -> "Survey":
        names = pa.array(log.agents, pa.string())
        pairs = np.empty(0, np.int64)
        marks, parts = np.zeros(len(names), np.uint64), [_Glance()]
        for met, actor, prints, counts in ahead(partial(_look_at, names), log.chunks()):
            pairs = pc.unique(np.append(pairs, met)).to_numpy()
            np.add.at(marks, actor, prints)
            parts.append(counts)
        sums = _Glance(*map(sum, zip(*parts, strict=True)))
        owners = pairs // max(len(names), 1)
        n_partners = np.bincount(owners, minlength=len(names))
        actors = np.flatnonzero(n_partners)
        actors = actors[np.argsort(told_apart(marks[actors]), kind="stable")]
        stake = np.exp(sums.log_stakes / max(sums.staked, 1))
        return cls(
            log,
            sums.decisions,
            sums.size,
            n_partners,
            actors,
            float(f"{stake:.10g}"),  # whatever the rows' order
            bool(sums.seen or sums.witnesses),
            max(part.most_options for part in parts),
            bool(sums.witnesses),
        )

    @property
    def ordered(self) -> bool:
        """Whether the order of the rows means anything."""
        return self.log.timed or self.witnessed

    @property
    def n_pairs(self) -> int:
        return int(self.n_partners.sum())

    def n_blocks(self, cells: int) -> int:
        """How many blocks it takes when each pair needs `cells` numbers."""
        busiest = int(self.n_partners.max(initial=0))
        if busiest * cells > MAX_ACTOR_CELLS or self.n_pairs * cells > MAX_ACTOR_CELLS * MAX_BLOCKS:
            raise InputError(
                f"{self.log.name}: {self.n_pairs:,} pairs, {busiest:,} of them of one actor, times "
                f"{cells:,} grid points is past the limit of {MAX_ACTOR_CELLS:,} for an actor or "
                f"{MAX_ACTOR_CELLS * MAX_BLOCKS:,} in all. Use coarser grids, or give beta."
            )
        needed = max(self.n_decisions / BLOCK_ROWS, self.n_pairs * cells / BLOCK_CELLS)
        return min(int(np.ceil(needed)), len(self.actors), MAX_BLOCKS)

    def blocks(self, n_blocks: int, grids: Sequence[Floats] = ()) -> Iterator[Decisions]:
        """The shuffled actors are dealt to the blocks, so that each is a fair sample of them."""
        log = self.log
        if n_blocks == 1:
            tables: Iterable[pa.Table] = [log.table()]
        elif self.n_bytes > HELD_BYTES:
            tables = self._spilled(n_blocks)
        else:
            tables = map(pa.concat_tables, zip(*self._dealt(n_blocks), strict=True))
        for table in tables:
            yield Decisions.of(table, log.agents, log.episodes, grids)

    def _dealt(self, n_blocks: int) -> Iterator[list[pa.Table]]:
        """Each chunk's rows for each block."""
        names = pa.array(self.log.agents, pa.string())
        dealt = np.zeros(len(names), np.int16)  # which sorts in one pass
        dealt[self.actors] = np.arange(len(self.actors)) % max(n_blocks, 1)

        def deal(chunk: pa.Table) -> list[pa.Table]:
            block = dealt[numbers_of(chunk["actor"], names)]
            ordered = chunk.take(np.argsort(block, kind="stable"))
            first = starts(np.bincount(block, minlength=n_blocks))
            return [ordered[start:stop] for start, stop in pairwise(first.tolist())]

        return ahead(deal, self.log.chunks())

    def _spilled(self, n_blocks: int) -> Iterator[pa.Table]:
        with TemporaryDirectory(prefix="socialtom-") as folder:
            paths = [str(Path(folder, str(number))) for number in range(n_blocks)]
            with writing_to(Path(folder)), ExitStack() as files:
                streams = (pa.ipc.new_stream(path, self.log.schema) for path in paths)
                writers = [files.enter_context(stream) for stream in streams]
                for shares in self._dealt(n_blocks):
                    for writer, share in zip(writers, shares, strict=True):
                        writer.write_table(share)
            for path in paths:
                with pa.OSFile(path) as file:
                    yield pa.ipc.open_stream(file).read_all()


def held(log: Log) -> Log:
    """The same log, to be read many times: it is kept in memory if it fits in `HELD_BYTES`."""
    chunks, size = [], 0
    for chunk in log.chunks():
        chunks.append(chunk)
        if (size := size + chunk.nbytes) > HELD_BYTES:
            return log
    return log.reread(chunks.__iter__)


def fingerprints(payoffs: Floats, option_start: Ints, chosen: Ints) -> np.ndarray:
    """A hash of each menu and choice in `payoffs[role, option]`, whatever the payoffs' unit."""
    first = option_start[:-1]
    size = over_options(np.add, np.abs(payoffs).sum(axis=0), option_start).clip(min=1e-300)
    sums = [over_options(np.add, each, option_start) for each in payoffs]
    traits = np.vstack([payoffs[:, first + chosen], sums]) / size
    mixed = np.einsum("k,kn->n", np.sqrt([2, 3, 5, 7]), traits) + 16 * chosen
    return pd.util.hash_array(np.rint(1e5 * mixed).astype(np.int64))


def told_apart(marks: np.ndarray) -> np.ndarray:
    """Hashes in which equal `marks` differ by their count, so that sorting by them shuffles."""
    repeats = pd.Series(marks).groupby(marks).cumcount().to_numpy(np.uint64)
    return pd.util.hash_array(marks + repeats)
