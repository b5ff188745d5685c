"""A hash table that numbers keys in the order in which they first appear, from 1.

It is two columns, of keys and their numbers, whose length is a power of two; 0 marks a free slot.
A `dict` of a million beliefs takes three times the memory, and three trips to it for each key.
"""

import numpy as np

from socialtom.arrays import Ints
from socialtom.compiled import inner_kernel, subroutine

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio


def table_for(n_keys: int) -> Ints:
    """An empty table, which that many keys leave at least half free."""
    return np.zeros((1 << (2 * n_keys).bit_length(), 2), np.int64)


@subroutine
def _slot(table: Ints, key: int) -> int:
    last = len(table) - 1
    slot = int((np.uint64(key) * _MIXER) >> np.uint64(32)) & last
    while table[slot, 1] and table[slot, 0] != key:
        slot = (slot + 1) & last
    return slot


@inner_kernel
def look_up(table: Ints, keys: Ints, offset: int) -> None:
    """Write over each key, which has `offset` added, its number: 0 if it has none."""
    for k in range(len(keys)):
        keys[k] = table[_slot(table, keys[k] + offset), 1]


@inner_kernel
def enter(table: Ints, count: int, keys: Ints, offset: int) -> int:
    """The same, numbering new keys after the `count` in the table. Returns the new count."""
    for k in range(len(keys)):
        slot = _slot(table, keys[k] + offset)
        if not table[slot, 1]:
            count += 1
            table[slot, 0], table[slot, 1] = keys[k] + offset, count
        keys[k] = table[slot, 1]
    return count


def keys_of(table: Ints, count: int) -> Ints:
    """The keys, in the order of their numbers."""
    keys = np.empty(count + 1, np.int64)
    _write_keys(table, keys)
    return keys[1:]


@inner_kernel
def _write_keys(table: Ints, keys: Ints) -> None:
    for slot in range(len(table)):
        keys[table[slot, 1]] = table[slot, 0]
