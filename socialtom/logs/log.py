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
from socialtom.files.headers import positions_of
from socialtom.files.settings import require_among
from socialtom.logs import several
from socialtom.logs.besides import BESIDES, game_moves

if TYPE_CHECKING:
    import pandas as pd

    from socialtom.arrays import Ints
    from socialtom.files.sheets import Places
    from socialtom.theory.encounter import Encounter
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
NAME_COLUMNS = ("actor", "partner", *NAME_LISTS, "further_partners")
PAYOFFS = ("actor_payoff", "partner_payoff")
SEEN = "seen"  # the extra column that says whether an unnamed audience, fresh each time, looked on
UNREAD = " unread"  # see `inference.decisions.Unread`. No header keeps a space before it.


def names_in(chunk: pa.Table) -> pa.Array:
    """Everyone in its `NAME_COLUMNS`, once. A column may be encoded as a dictionary."""
    columns = (chunk[name] for name in NAME_COLUMNS if name in chunk.column_names)
    flat = (pc.list_flatten(each) if pa.types.is_list(each.type) else each for each in columns)
    arrays = [getattr(array, "dictionary", array) for each in flat for array in each.chunks]
    return pa.chunked_array(arrays, pa.string()).unique()


@dataclass(frozen=True)
class Lines:
    """Where in its files each option of a choice log is."""

    events: pa.Array
    rows: pa.ListArray  # for each event, the row of `places` that each option is on
    places: Places
    given: Ints | None = None  # with a game, each event's row among all that the table had, from 0


@dataclass(frozen=True, eq=False)
class Log:
    """What happened and who saw it. It holds nothing of the agents' minds.

    A log comes from a run, as ``run.log``, or from `read_log`.

    Attributes
    ----------
    name : str
        What messages call its source.
    rules, episodes
        A simulated log's public rules, and the episodes that its rows refer to. A choice log has
        neither.
    schema : pyarrow.Schema
        The columns that every log has, followed by the `extras`. A log that `pays_several` also has
        `further_partners` and `further_payoffs`.
    timed : bool
        Whether `step` is a time. It is in a run, and in a choice log with a `step` column.
        Otherwise it is only the event's position in the file.
    notes : tuple of str
        Sentences on how the log was read, such as how many rows were skipped.
    limits : tuple of str
        Sentences on what it cannot show, or had to guess. They join an inference's `limits`.
    unused : tuple of str
        Those of the `extras` that played no part in reading it.

    Example
    -------
    >>> log = Log.example()
    >>> log.extras, log.timed
    (('effort',), True)
    """

    name: str
    read: Callable[[], Iterable[pa.Table]] = field(repr=False)
    rules: Rules | None = field(default=None, repr=False)
    episodes: Mapping[str, Encounter] = field(default_factory=dict, repr=False)
    schema: pa.Schema = field(default=SCHEMA, repr=False)
    timed: bool = field(default=False, repr=False)
    notes: tuple[str, ...] = field(default=(), repr=False)
    unused: tuple[str, ...] = field(default=(), repr=False)
    lines: Lines | None = field(default=None, repr=False)
    limits: tuple[str, ...] = field(default=(), repr=False)
    # A quicker way to its names than `read`. A log that is made from this one does not inherit it.
    _names: Callable[[], Iterable[pa.Array]] | None = field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        if self.rules is not None:
            object.__setattr__(self, "timed", True)

    @classmethod
    def of(
        cls,
        name: str,
        tables: Sequence[pa.Table],
        rules: Rules | None = None,
        episodes: Mapping[str, Encounter] | None = None,
    ) -> Log:
        """A log held in memory. Its tables have the columns of `SCHEMA`, and then any extras."""
        chunks = [
            table.slice(first, CHUNK_ROWS)
            for table in tables
            for first in range(0, len(table), CHUNK_ROWS)
        ]
        schema = tables[0].schema if tables else SCHEMA
        return cls(name, chunks.__iter__, rules, episodes or {}, schema)

    @classmethod
    def example(cls) -> Log:
        """A log of two decisions, to try things on.

        Returns
        -------
        Log
            Ana helps Ben while Cy looks on, and then Ben does not help Ana.

        Example
        -------
        >>> Log.example().agents
        ('ana', 'ben', 'cy')
        """
        menu = {"actor_payoff": [0, -1], "partner_payoff": [0, 3], "effort": [0, 2]}
        first = {"actor": "ana", "partner": "ben", "chosen": 1, "witnesses": ["cy"]}
        second = {"actor": "ben", "partner": "ana", "chosen": 0, "witnesses": []}
        rows = [menu | row | {"event": f"e{n}", "step": n} for n, row in enumerate([first, second])]
        schema = SCHEMA.append(pa.field("effort", pa.list_(pa.float64())))
        return replace(cls.of("example", [pa.Table.from_pylist(rows, schema)]), timed=True)

    @property
    def extras(self) -> tuple[str, ...]:
        """The names of the other columns. Each holds a list, with an entry for each option."""
        ours = *several.FURTHER.names, *BESIDES.names, UNREAD
        return tuple(name for name in self.schema.names[len(SCHEMA) :] if name not in ours)

    @property
    def pays_several(self) -> bool:
        """Whether a choice may pay more partners than the one in its column `partner`."""
        return several.pays_several(self.schema)

    def by_partner(self) -> Log:
        """The same log with a row for each partner of each choice, as if that were the only one.

        It is for counting who got what. An observer that read it would misjudge every motive.

        Returns
        -------
        Log
            This log itself, unless it `pays_several`.

        Example
        -------
        >>> import socialtom as st
        >>> log = st.simulate("commons", agents=4, steps=1).log
        >>> len(log.table()), len(log.by_partner().table())
        (4, 12)
        """
        if not self.pays_several:
            return self
        schema = pa.schema([each for each in self.schema if each.name not in several.FURTHER.names])
        return replace(self, read=lambda: map(several.by_partner, self.chunks()), schema=schema)

    def extra(self, name: str) -> str:
        """Which of the `extras` is meant by `name`.

        Parameters
        ----------
        name : str
            A header in any case or spacing. An oTree field may lack its "player.".

        Returns
        -------
        str
            The column's name in the log. An InputError is raised if there is none, or several.

        Example
        -------
        >>> log = Log.example()
        >>> log.extra("Effort")
        'effort'
        """
        found = [self.extras[position] for position in positions_of(name, self.extras)]
        if len(found) > 1:
            either = " or ".join(f'"{each}"' for each in found)
            raise InputError(f'{self.name}: the column "{name}" could be {either}.')
        if not found:
            hint = did_you_mean(name, self.extras)
            raise InputError(f'{self.name}: has no extra column "{name}".{hint}')
        return found[0]

    def place(self, event: str | int, option: int = 0) -> str:
        """Where a decision is in its source, for a message.

        Parameters
        ----------
        event : str or int
            The decision's `event`, or its row in this log's `table()`.
        option : int
            Which option, from 0. In the long layout each has its own line.

        Returns
        -------
        str
            Such as "log.csv, line 12". A log that was not read from a table names the event.

        Example
        -------
        >>> log = Log.example()
        >>> log.place(1)
        'example, event e1'
        """
        if not isinstance(event, str):
            events = pa.chunked_array([a for c in self.chunks() for a in c["event"].chunks])
            event = events[int(event)].as_py()
        if self.lines is None or (found := self.lines.events.index(event).as_py()) < 0:
            return f"{self.name}, event {event}"
        return self.lines.places.full(self.lines.rows[found][option].as_py())

    def chunks(self) -> Iterator[pa.Table]:
        """The rows in order, a part at a time, so that a long log need not fit in memory.

        Returns
        -------
        iterator of pyarrow.Table
            Each has the log's `schema`, and none is empty.

        Example
        -------
        >>> log = Log.example()
        >>> sum(len(chunk) for chunk in log.chunks())
        2
        """
        return (chunk for chunk in self.read() if len(chunk))

    def table(self) -> pa.Table:
        """The whole log, in memory.

        Returns
        -------
        pyarrow.Table
            One row per decision.

        Example
        -------
        >>> log = Log.example()
        >>> log.table()["effort"].to_pylist()
        [[0.0, 2.0], [0.0, 2.0]]
        """
        return pa.concat_tables([self.schema.empty_table(), *self.chunks()])

    def to_frame(self) -> pd.DataFrame:
        """The whole log, for pandas.

        Returns
        -------
        DataFrame
            One row per decision. `chosen` is the option's position, from 0.

        Example
        -------
        >>> log = Log.example()
        >>> log.to_frame()["chosen"].tolist()
        [1, 0]
        """
        return self.table().to_pandas()

    def _repr_html_(self) -> str:
        first = next(self.chunks(), self.schema.empty_table())[:5].to_pandas()
        shown = first.dropna(axis=1, how="all").to_html(index=False)
        return f"<p>The log of {escape(self.name)} begins:</p>{shown}"

    def to_choices(self) -> pd.DataFrame:
        """A log of menus as a choice log, which `read_log` reads back.

        Returns
        -------
        DataFrame
            The long layout: one row per option, with the `extras`, and `step` if it is a time.
            A log that `pays_several` has a row for each partner of each `option`. In a log with
            games, each round becomes a step.

        Example
        -------
        >>> log = Log.example()
        >>> log.to_choices()["chosen"].tolist()
        [0, 1, 1, 0]
        """
        table = self.by_partner().table()
        if table["scene"].null_count < len(table):
            raise InputError("A choice log holds only menus, and this log has moves in scenes.")
        log = {name: table[name].combine_chunks() for name in table.column_names}
        n_options = log["actor_payoff"].value_lengths().to_numpy()
        event = np.repeat(np.arange(len(table)), n_options)
        position = np.arange(len(event)) - (np.cumsum(n_options) - n_options)[event]
        long = {name: log[name].take(event) for name in ("event", "actor", "partner")}
        if self.pays_several:
            long["option"] = pa.array(position)
        long |= {name: log[name].flatten() for name in PAYOFFS}
        long["chosen"] = pa.array((position == log["chosen"].to_numpy()[event]).astype(np.int64))
        for name in (*NAME_LISTS, "chances"):
            if name == "witnesses" or log[name].null_count < len(table):
                long[name] = joined(log[name]).take(event)
        if self.timed:
            long["step"] = _in_rounds(table)[event]
        return pa.table(long | {name: log[name].flatten() for name in self.extras}).to_pandas()

    @cached_property
    def agents(self) -> tuple[str, ...]:
        """Everyone who appears in any role, sorted by name."""
        names = pa.array([], pa.string())
        for more in self._names() if self._names else map(names_in, self.chunks()):
            names = pa.chunked_array([names, more]).unique()
        return tuple(sorted(names.to_pylist()))

    def with_names(self, names: Callable[[], Iterable[pa.Array]]) -> Log:
        """The same, where `names` gives the `names_in` each chunk without reading it all."""
        object.__setattr__(log := replace(self), "_names", names)
        return log

    def reread(self, read: Callable[[], Iterable[pa.Table]]) -> Log:
        """The same rows by way of `read`. Its `agents` are not sought again if they are known."""
        log = replace(self, read=read)
        if "agents" in vars(self):
            vars(log)["agents"] = self.agents
        return log

    def check_agent(self, name: str) -> None:
        require_among(name, self.agents, f'{self.name}: has no agent "{name}".')

    def where(self, keep: Callable[[pa.Table], pa.Array | np.ndarray]) -> Log:
        """Some of the decisions.

        Parameters
        ----------
        keep : callable
            Given a chunk, returns true for each row to keep.

        Returns
        -------
        Log
            It is filtered whenever it is read, and copies nothing.

        Example
        -------
        >>> log = Log.example()
        >>> len(log.where(lambda chunk: chunk["chosen"].to_numpy() == 1).table())
        1
        """
        return replace(self, read=lambda: (chunk.filter(keep(chunk)) for chunk in self.chunks()))

    def until(self, step: int) -> Log:
        """The decisions up to a time.

        Parameters
        ----------
        step : int
            The last step to keep.

        Returns
        -------
        Log

        Example
        -------
        >>> log = Log.example()
        >>> log.until(0).to_frame()["actor"].tolist()
        ['ana']
        """
        return self.where(lambda chunk: pc.less_equal(chunk["step"], step))

    def by(self, actor: str) -> Log:
        """The decisions of one actor.

        Parameters
        ----------
        actor : str
            One of `agents`.

        Returns
        -------
        Log

        Example
        -------
        >>> log = Log.example()
        >>> log.by("ben").agents
        ('ana', 'ben')
        """
        self.check_agent(actor)
        return self.by_any([actor])

    def by_any(self, actors: Iterable[str]) -> Log:
        """The decisions of some actors."""
        wanted = pa.array(actors, pa.string())
        return self.where(lambda chunk: pc.is_in(chunk["actor"], wanted))

    def seen_by(self, agent: str) -> Log:
        """The decisions that someone witnessed or was told of.

        Parameters
        ----------
        agent : str
            One of `agents`.

        Returns
        -------
        Log

        Example
        -------
        >>> log = Log.example()
        >>> log.seen_by("cy").to_frame()["actor"].tolist()
        ['ana']
        """
        self.check_agent(agent)
        return self.seen_by_any([agent])

    def seen_by_any(self, agents: Iterable[str]) -> Log:
        """The decisions that any of some agents witnessed or was told of."""
        wanted = pa.array(agents, pa.string())

        def informed(chunk: pa.Table) -> np.ndarray:
            keep = np.zeros(len(chunk), bool)
            for column in ("witnesses", "hearers"):
                lists = chunk[column].combine_chunks()
                rows = lists.value_parent_indices().filter(pc.is_in(lists.flatten(), wanted))
                keep[rows.to_numpy()] = True
            return keep

        return self.where(informed)


def _in_rounds(table: pa.Table) -> Ints:
    """The steps. With games they are numbered anew, so that those who share one move at once."""
    steps, (is_move, _, is_known) = table["step"].to_numpy(), game_moves(table)
    if not is_move.any():
        return steps
    return np.r_[True, is_known[:-1] | (np.diff(steps) != 0)].cumsum()


def joined(lists: pa.Array) -> pa.Array:
    """Each list as a choice log writes it, with | between its entries."""
    return pc.binary_join(lists.cast(pa.list_(pa.string())), "|").fill_null("")
