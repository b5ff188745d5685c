"""A hash table that numbers keys in the order in which they first appear, from 1.

It is two columns, of keys and their numbers, whose length is a power of two; 0 marks a free slot.
A `dict` of a million beliefs takes three times the memory, and three trips to it for each key.
"""

from collections.abc import Sequence

import numpy as np

from socialtom._kernels.calls import ask
from socialtom._kernels.decorators import inner_kernel, subroutine
from socialtom._kernels.lanes import prefetch
from socialtom._kernels.shared import Shared, floats, ints, whole
from socialtom.arrays import Floats, Ints

_AHEAD = 16  # keys, whose slots are fetched from memory while those before them are looked up
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio


def table_for(n_keys: int) -> Ints:
    """An empty table, which that many keys leave at least half free."""
    return np.zeros((1 << (2 * n_keys).bit_length(), 2), np.int64)


@subroutine
def _home(table: Ints, key: int) -> int:
    return int((np.uint64(key) * _MIXER) >> np.uint64(32)) & (len(table) - 1)


@subroutine
def _slot(table: Ints, key: int) -> int:
    """That which holds the key, or else the free one where it belongs."""
    slot = _home(table, key)
    while table[slot, 1] and table[slot, 0] != key:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@inner_kernel
def number(table: Ints, known: Ints, count: int, keys: Ints, offset: int, new: bool) -> int:
    """Write over each key, which has `offset` added, its number. Returns the new `count`.

    A key that has none gets 0 or, if `new`, the next. `known[n]` is the key with the number n.
    """
    for k in range(len(keys)):
        if k + _AHEAD < len(keys):
            prefetch(table, (_home(table, keys[k + _AHEAD] + offset), 0))
        key = keys[k] + offset
        slot = _slot(table, key)
        if new and not table[slot, 1]:
            count += 1
            table[slot, 0], table[slot, 1], known[count] = key, count, key
        keys[k] = table[slot, 1]
    return count


class Numbering(Shared):
    """Such a table, for a subclass that keeps something under each number."""

    table = ints(2)
    known = ints()
    count = whole()

    @property
    def keys(self) -> Ints:
        return self.known[1 : self.count + 1]

    def make_room(self, more: int) -> None:
        """For so many more keys."""
        raise NotImplementedError

    def index(self, keys: Ints, capacity: int) -> None:
        """Start again from these `keys`, with numbers below `capacity`."""
        self.table, self.known = table_for(capacity), np.zeros(capacity, np.int64)
        self.count = number(self.table, self.known, 0, keys.copy(), 0, True)


@subroutine
def expect(numbering: Numbering, key: int) -> None:
    """Start to fetch from memory what will soon be needed to look a key up."""
    prefetch(numbering.table, (_home(numbering.table, key), 0))


@subroutine
def number_of(numbering: Numbering, key: int) -> int:
    """0 for a key that has none."""
    return int(numbering.table[_slot(numbering.table, key), 1])


@subroutine
def enter(numbering: Numbering, key: int) -> int:
    """The number of a key, which may be new. This may replace any array of the `numbering`."""
    if numbering.count + 1 >= len(numbering.known):
        ask(numbering, "make_room", 1)
    table, slot = numbering.table, _slot(numbering.table, key)
    if not table[slot, 1]:
        numbering.count += 1
        table[slot, 0], table[slot, 1] = key, numbering.count
        numbering.known[numbering.count] = key
    return int(table[slot, 1])


class KeyedRows(Numbering):
    """A row of numbers for each key. Row 0 is `blank`, and so is that of a new key."""

    rows = floats(2)

    def __init__(self, blank: Sequence[float]) -> None:
        self.rows = np.array([blank], float)
        self.clear()

    def clear(self, more: int = 0) -> None:
        self.hold(np.empty(0, np.int64), self.rows[:0], more)

    def make_room(self, more: int) -> None:
        self.hold(self.keys, self.rows[1 : self.count + 1], more)

    def renumber(self, new: Ints) -> None:
        """Where each key is a `pair_key`: agent i becomes `new[i]`, or is forgotten for -1."""
        if self.count:
            one, other = (new[each] for each in np.divmod(self.keys, PAIRS))
            kept = np.flatnonzero((one >= 0) & (other >= 0))
            self.hold((one * PAIRS + other)[kept], self.rows.take(kept + 1, axis=0))

    def hold(self, keys: Ints, rows: Floats, more: int = 0) -> None:
        """These alone, with room for `more` and to spare."""
        held = self.rows[:1].repeat((len(keys) + more) * 3 // 2 + 64, axis=0)
        held[1 : len(keys) + 1], self.rows = rows, held
        self.index(keys, len(held))


PAIRS = 1 << 31  # more than any agent's number


@subroutine
def pair_key(one: int, other: int) -> int:
    """Of two agents, in that order."""
    return one * PAIRS + other
