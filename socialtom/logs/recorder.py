"""Decisions noted one at a time, and handed over as a chunk of a log."""

from array import array
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from socialtom.arrays import Floats, Ints
from socialtom.files.cells import lists
from socialtom.logs.besides import BESIDES, GAME_MOVE, OF_GAMES
from socialtom.logs.log import PAYOFFS, SCHEMA
from socialtom.logs.several import FURTHER

_NUMBERS = ("event", "step", "actor", "partner", "chosen", "n_options", "n_witnesses")
_RARE = ("hearers", "suspected", "chances", "state")


def run_schema(more: Sequence[str]) -> pa.Schema:
    """The columns of a simulated log: `SCHEMA`, then `more`: extras, or some of our own."""
    ours = {each.name: each.type for each in (*FURTHER, *BESIDES, *_labels(more))}
    return pa.schema([*SCHEMA, *((name, ours.get(name, pa.list_(pa.float64()))) for name in more)])


def _labels(more: Sequence[str]) -> list[pa.Field]:
    return list(OF_GAMES) if GAME_MOVE in more else []


class Recorder:
    """The columns of `run_schema`, with events and agents as numbers.

    They are kept flat, since an object for each decision would keep the garbage collector busy.
    """

    def __init__(self, more: Sequence[str] = ()) -> None:
        self._schema = run_schema(more)
        further = [name for name in more if name in (*FURTHER.names, *BESIDES.names)]
        # Extras that are the same for every option, by row.
        self._labels: dict[str, dict[int, Any]] = {each.name: {} for each in _labels(more)}
        self._extras = {name: bytearray() for name in more if name not in (*further, *self._labels)}
        self._numbers, self._witnesses = array("q"), array("q")
        self._payoffs = bytearray(), bytearray()
        self._scenes: dict[int, str] = {}
        # Of the lists that are mostly null: the rows that have one, its length and its items.
        self._rare: dict[str, tuple[list[int], list[int], list[Any]]] = {
            name: ([], [], []) for name in (*_RARE, *further)
        }

    def __len__(self) -> int:
        return len(self._numbers) // len(_NUMBERS)

    def add(
        self,
        event: int,
        step: int,
        actor: int,
        partner: int,
        own: Floats,
        other: Floats,
        chosen: int,
        witnesses: Sequence[int],
    ) -> None:
        self._numbers.fromlist([event, step, actor, partner, chosen, len(own), len(witnesses)])
        self._witnesses.extend(witnesses)
        self._payoffs[0].extend(own.tobytes())
        self._payoffs[1].extend(other.tobytes())

    def add_many(
        self, numbers: Mapping[str, Any], own: Floats, other: Floats, witnesses: Ints
    ) -> None:
        """`add` for many decisions. `numbers` has each of `_NUMBERS`; the rest lie end to end."""
        rows = np.column_stack(np.broadcast_arrays(*(numbers[name] for name in _NUMBERS)))
        self._numbers.frombytes(rows.astype(np.int64).tobytes())
        self._witnesses.frombytes(witnesses.tobytes())
        self._payoffs[0].extend(own.tobytes())
        self._payoffs[1].extend(other.tobytes())

    def amend_many(self, name: str, rows: Ints, lengths: Ints, items: Floats | Ints) -> None:
        """`amend` one column in many `rows`."""
        for kept, given in zip(self._rare[name], (rows, lengths, items), strict=True):
            kept.extend(given.tolist())

    def add_extras(self, columns: Mapping[str, Floats]) -> None:
        """Fill in the extras of the decision that was added last. Each decision needs them."""
        for name, kept in self._extras.items():
            kept.extend(columns[name].tobytes())

    def label(self, back: int, **labels: Any) -> None:
        """Fill in some of `OF_GAMES` for a decision, of which the last added is -1."""
        row = len(self) + back
        for name, label in labels.items():
            self._labels[name][row] = label

    def amend(self, scene: str | None = None, **columns: Sequence[Any] | None) -> None:
        """Fill in the other columns of the decision that was added last."""
        row = len(self) - 1
        if scene is not None:
            self._scenes[row] = scene
        for name, given in columns.items():
            if given is not None:
                rows, lengths, items = self._rare[name]
                rows.append(row)
                lengths.append(len(given))
                items += given

    def table(self, names: Sequence[str]) -> pa.Table:
        """The decisions so far, with agent number i called `names[i]`."""
        called = pa.array(names, pa.string())
        numbers = np.array(self._numbers, np.int64).reshape(-1, len(_NUMBERS))
        columns: dict[str, Any] = dict(zip(_NUMBERS, numbers.T, strict=True))
        columns["event"] = pa.array(columns["event"]).cast(pa.string())
        scenes = np.full(len(self), None)
        scenes[list(self._scenes)] = list(self._scenes.values())
        columns["scene"] = pa.array(scenes, pa.string())
        for role in ("actor", "partner"):
            columns[role] = called.take(columns[role])
        for name, kept in (*zip(PAYOFFS, self._payoffs, strict=True), *self._extras.items()):
            columns[name] = lists(columns["n_options"], pa.array(np.frombuffer(bytes(kept))))
        of_option = np.arange(len(self)).repeat(columns["n_options"])
        for name, by_row in self._labels.items():
            each = pa.array(
                map(by_row.get, range(len(self))), self._schema.field(name).type.value_type
            )
            columns[name] = lists(columns["n_options"], each.take(of_option))
        witnesses = called.take(np.array(self._witnesses, np.int64))
        columns["witnesses"] = lists(columns["n_witnesses"], witnesses)
        for name, (rows, lengths, items) in self._rare.items():
            every = np.full(len(self), -1)
            every[rows] = lengths
            kind = self._schema.field(name).type.value_type
            flat = pa.array(items, pa.int64() if kind == pa.string() else kind)
            columns[name] = lists(every, called.take(flat) if kind == pa.string() else flat)
        return pa.table([columns[name] for name in self._schema.names], schema=self._schema)
