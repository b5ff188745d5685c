"""Decisions noted one at a time, and handed over as a chunk of a log."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from socialtom._kernels.calls import on_demand
from socialtom._kernels.decorators import subroutine
from socialtom._kernels.growing import Growing, extend
from socialtom._kernels.shared import Shared, part, whole
from socialtom.arrays import Floats, Ints
from socialtom.files.cells import lists
from socialtom.logs.besides import CREDENCE, GAME_MOVE, TOLD
from socialtom.logs.log import PAYOFFS
from socialtom.logs.recorder import run_schema
from socialtom.logs.several import FURTHER
from socialtom.society.choices import NO_SIDE, OpenChoice

ROLES = ("first", "second")
# The numbers of a row. Those from _FURTHER to TOLD_OF are the lengths of lists, or -1 for null.
_EVENT, _STEP, _ACTOR, _PARTNER, _CHOSEN, _OPTIONS, _FURTHER = range(7)
WITNESSES, HEARERS, SUSPECTED, TOLD_OF = range(7, 11)
_KIND, _SIDE, _ROUND, _PAID, _SLIP, _IS_KNOWN = range(11, 17)  # only in a world with games
_LISTS = (
    *("rows", "features", "further_partners", "further_payoffs"),
    *("witnesses", "hearers", "suspected", "chances", "told", "credence"),
)


class Recorder(Shared):
    """The `columns` of `run_schema`, with events and agents as numbers. Each list is flat."""

    width = whole()  # of a row
    n_before = whole()  # rows that it has handed over
    rows = part(Growing)
    features = part(Growing)  # of each option: the first partner's payoff, and an `OpenChoice`'s
    further_partners = part(Growing)
    further_payoffs = part(Growing)
    witnesses = part(Growing)
    hearers = part(Growing)
    suspected = part(Growing)
    chances = part(Growing)
    told = part(Growing)
    credence = part(Growing)

    def __init__(self, columns: Sequence[str], extras: Sequence[str], kinds: Sequence[str]) -> None:
        self.schema, self._kinds = run_schema(columns), kinds
        self._features = PAYOFFS[1], PAYOFFS[0], *extras
        self.width = _IS_KNOWN + 1 if GAME_MOVE in columns else _KIND
        self._states: dict[int, tuple[str, Sequence[int]]] = {}
        for name in _LISTS:
            setattr(self, name, Growing())

    def __len__(self) -> int:
        return self.rows.size // self.width

    def note_state(self, scene: str, state: Sequence[int]) -> None:
        """Of the decision that was recorded last."""
        self._states[len(self) - 1] = scene, state

    def take_table(self, names: Sequence[str]) -> pa.Table:
        """The decisions since the last call, with agent number i called `names[i]`."""
        called, rows = pa.array(names, pa.string()), self.rows.used.reshape(-1, self.width)

        def agents(numbers: Floats) -> pa.Array:
            return called.take(numbers.astype(np.int64))

        event, step, actor, partner, chosen, n_options, n_further, *lengths = rows[:, :_KIND].T
        n_options, n_further = n_options.astype(np.int64), n_further.astype(np.int64)
        n_saw, n_heard, n_suspected, n_told = (each.astype(np.int64) for each in lengths)
        features = self.features.used.reshape(-1, len(self._features)).T
        columns: dict[str, Any] = {
            "event": pa.array(event.astype(np.int64)).cast(pa.string()),
            "step": step.astype(np.int64),
            "actor": agents(actor),
            "partner": agents(partner),
            "chosen": chosen.astype(np.int64),
            "witnesses": lists(n_saw, agents(self.witnesses.used)),
            "hearers": lists(n_heard, agents(self.hearers.used)),
            "suspected": lists(n_suspected, agents(self.suspected.used)),
            "chances": lists(n_suspected, _copied(self.chances.used)),
            **self._scenes(),
            **(self._games(rows, n_options) if self.width > _KIND else {}),
        }
        for name, each in zip(self._features, features, strict=True):
            columns[name] = lists(n_options, _copied(each))
        if TOLD in self.schema.names:
            columns[TOLD] = lists(n_told, pa.array(self.told.used.astype(np.int64)))
            columns[CREDENCE] = lists(n_told, _copied(self.credence.used))
        if FURTHER.names[0] in self.schema.names:
            partners, payoffs = FURTHER.names
            columns[partners] = lists(n_further, agents(self.further_partners.used))
            columns[payoffs] = lists(n_further * n_options, _copied(self.further_payoffs.used))
        self.n_before, self._states = self.n_before + len(self), {}
        for name in _LISTS:
            getattr(self, name).size = 0
        return pa.table([columns[name] for name in self.schema.names], schema=self.schema)

    def _scenes(self) -> dict[str, pa.Array]:
        kinds = {name: self.schema.field(name).type for name in ("scene", "state")}
        if not self._states:
            return {name: pa.nulls(len(self), kind) for name, kind in kinds.items()}
        cells = zip(*(self._states.get(row, (None, None)) for row in range(len(self))), strict=True)
        return {name: pa.array(each, kinds[name]) for name, each in zip(kinds, cells, strict=True)}

    def _games(self, rows: Floats, n_options: Ints) -> dict[str, pa.Array]:
        """A label is the same for every option, and null in a row that is no move."""
        is_move = rows[:, _SIDE] != NO_SIDE
        is_null = None if is_move.all() else ~is_move.repeat(n_options)

        def label(column: int, kind: type) -> pa.Array:
            return pa.array(rows[:, column].astype(kind).repeat(n_options), mask=is_null)

        paid = rows[:, _PAID].repeat(n_options)
        labels = {
            "game": pa.array(self._kinds, pa.string()).take(label(_KIND, np.int32)),
            "role": pa.array(ROLES).take(label(_SIDE, np.int32)),
            "round": label(_ROUND, float),
            "paid": pa.array(paid, from_pandas=True),
        }
        moves = lists(np.where(is_move, 2, -1), pa.array(rows[is_move, _SLIP:].ravel()))
        return {GAME_MOVE: moves} | {name: lists(n_options, one) for name, one in labels.items()}


def _copied(numbers: Floats) -> pa.Array:
    """Arrow would share the memory, which is used again."""
    return pa.array(numbers.copy())


@on_demand
def record(recorder: Recorder, choice: OpenChoice, event: int, step: int) -> None:
    """Begin the row of a choice that has been made. `add_list` fills in who knew of it."""
    n, n_features, first = (
        choice.n_options,
        len(choice.features),
        extend(recorder.rows, recorder.width),
    )
    row = recorder.rows.items[first:]
    row[_EVENT], row[_STEP], row[_CHOSEN], row[_OPTIONS] = event, step, choice.chosen, n
    row[_ACTOR], row[_PARTNER] = choice.actor, choice.partners[0]
    row[_FURTHER] = choice.n_partners - 1 if choice.n_partners > 1 else -1
    row[WITNESSES] = row[HEARERS] = row[SUSPECTED] = row[TOLD_OF] = -1
    if recorder.width > _KIND:
        row[_KIND], row[_SIDE], row[_SLIP] = choice.kind, choice.side, choice.slip
        row[_ROUND] = row[_PAID] = np.nan
        choice.row = recorder.n_before + first // recorder.width
    at = extend(recorder.features, n * (1 + n_features))
    for a in range(n):
        recorder.features.items[at] = choice.paid[0, a]
        for k in range(n_features):
            recorder.features.items[at + 1 + k] = choice.features[k, a]
        at += 1 + n_features
    if choice.n_partners > 1:
        add_numbers(recorder.further_partners, choice.partners[1 : choice.n_partners])
        for place in range(1, choice.n_partners):
            add_numbers(recorder.further_payoffs, choice.paid[place, :n])


@on_demand
def add_numbers(flat: Growing, numbers: Any) -> None:
    first = extend(flat, len(numbers))
    for k in range(len(numbers)):
        flat.items[first + k] = numbers[k]


@subroutine
def add_list(recorder: Recorder, length: int, flat: Growing, numbers: Ints) -> None:
    """To the last row. `length` is the number of that row which counts the items of `flat`."""
    recorder.rows.items[recorder.rows.size - recorder.width + length] = len(numbers)
    add_numbers(flat, numbers)


@subroutine
def label_move(recorder: Recorder, round_: int, is_known: bool) -> None:
    """Of the last row. See `GAME_MOVE`."""
    row = recorder.rows.items[recorder.rows.size - recorder.width :]
    row[_ROUND], row[_IS_KNOWN] = round_, is_known


@subroutine
def label_paid(recorder: Recorder, choice: OpenChoice, paid: float) -> None:
    """What the round paid one who made a move, unless its row has been handed over."""
    if choice.row >= recorder.n_before:
        recorder.rows.items[(choice.row - recorder.n_before) * recorder.width + _PAID] = paid
