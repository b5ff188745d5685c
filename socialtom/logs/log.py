"""A log: one row per decision, in the order of events, read a chunk at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from socialtom.errors import InputError, did_you_mean

if TYPE_CHECKING:
    import pandas as pd

    from socialtom.theory.encounter import Episode
    from socialtom.theory.rules import Rules

CHUNK_ROWS = 50_000

SCHEMA = pa.schema(
    [
        ("event", pa.string()),  # the encounter; the moves of one scene share it
        ("step", pa.int64()),  # time: the step of a run, or the event's position in a choice log
        ("actor", pa.string()),
        ("partner", pa.string()),
        ("actor_payoff", pa.list_(pa.float64())),  # one entry per option
        ("partner_payoff", pa.list_(pa.float64())),
        ("chosen", pa.int32()),  # which option, from 0
        ("witnesses", pa.list_(pa.string())),  # who saw it
        ("hearers", pa.list_(pa.string())),  # who was told of it; null without gossip
        ("suspected", pa.list_(pa.string())),  # who might have seen it; null if the actor knew
        ("chances", pa.list_(pa.float64())),  # the chance, to the actor, of each of `suspected`
        ("scene", pa.string()),  # the world's name for the episode; null for a menu
        ("state", pa.list_(pa.int64())),  # the episode's state at this decision
    ]
)
NAME_LISTS = ("witnesses", "hearers", "suspected")


@dataclass(frozen=True, eq=False)
class Log:
    """What happened and who saw it. It holds nothing of the agents' minds.

    A simulated log comes with its world's public `rules`, and with the `episodes` that its rows
    refer to. A user's own choice log has neither.
    """

    name: str  # of the source, for messages
    read: Callable[[], Iterable[pa.Table]] = field(repr=False)
    rules: Rules | None = field(default=None, repr=False)
    episodes: Mapping[str, Episode] = field(default_factory=dict, repr=False)

    @classmethod
    def of(
        cls,
        name: str,
        tables: Sequence[pa.Table],
        rules: Rules | None = None,
        episodes: Mapping[str, Episode] | None = None,
    ) -> Log:
        """A log held in memory."""
        chunks = [
            table.slice(first, CHUNK_ROWS)
            for table in tables
            for first in range(0, len(table), CHUNK_ROWS)
        ]
        return cls(name, chunks.__iter__, rules, episodes or {})

    def chunks(self) -> Iterator[pa.Table]:
        """The rows in order, as Arrow tables in `SCHEMA`. None is empty."""
        return (chunk for chunk in self.read() if len(chunk))

    def table(self) -> pa.Table:
        """The whole log, in memory."""
        return pa.concat_tables([SCHEMA.empty_table(), *self.chunks()])

    def to_frame(self) -> pd.DataFrame:
        """One row per decision."""
        return self.table().to_pandas()

    def _repr_html_(self) -> str:
        first = next(self.chunks(), SCHEMA.empty_table())[:5].to_pandas().dropna(axis=1, how="all")
        return f"<p>The log of {escape(self.name)} begins:</p>{first.to_html(index=False)}"

    def to_choices(self) -> pd.DataFrame:
        """A log of menus as a choice log: one row per option."""
        from socialtom.logs.choices import to_choices

        return to_choices(self.table())

    @cached_property
    def agents(self) -> tuple[str, ...]:
        """Everyone who appears in any role, sorted by name."""
        names: set[str] = set()
        for chunk in self.chunks():
            roles = [chunk["actor"], chunk["partner"]]
            roles += [pc.list_flatten(chunk[column]) for column in NAME_LISTS]
            arrays = [array for role in roles for array in role.chunks]
            names.update(pa.chunked_array(arrays).unique().to_pylist())
        return tuple(sorted(names))

    def check_agent(self, name: str) -> None:
        if name not in self.agents:
            hint = did_you_mean(str(name), self.agents)
            raise InputError(f'{self.name}: has no agent "{name}".{hint}')

    def where(self, keep: Callable[[pa.Table], pa.Array | np.ndarray]) -> Log:
        """The rows for which `keep`, given a chunk, is true."""
        return replace(self, read=lambda: (chunk.filter(keep(chunk)) for chunk in self.chunks()))

    def until(self, step: int) -> Log:
        """The rows up to and including `step`."""
        return self.where(lambda chunk: pc.less_equal(chunk["step"], step))

    def by(self, actor: str) -> Log:
        """The decisions of one actor."""
        self.check_agent(actor)
        return self.by_any([actor])

    def by_any(self, actors: Iterable[str]) -> Log:
        """The decisions of some actors."""
        wanted = pa.array(actors, pa.string())
        return self.where(lambda chunk: pc.is_in(chunk["actor"], wanted))

    def seen_by(self, agent: str) -> Log:
        """The rows that `agent` witnessed or was told of."""
        self.check_agent(agent)

        def informed(chunk: pa.Table) -> np.ndarray:
            keep = np.zeros(len(chunk), bool)
            for column in ("witnesses", "hearers"):
                lists = chunk[column].combine_chunks()
                rows = lists.value_parent_indices().filter(pc.equal(lists.flatten(), agent))
                keep[rows.to_numpy()] = True
            return keep

        return self.where(informed)
