"""A hash table that numbers keys in the order in which they first appear, from 1.

It is two columns, of keys and their numbers, whose length is a power of two; 0 marks a free slot.
A `dict` of a million beliefs takes three times the memory, and three trips to it for each key.
"""

import numpy as np

from socialtom._kernels.decorators import inner_kernel, subroutine
from socialtom._kernels.lanes import prefetch
from socialtom.arrays import Ints

_AHEAD = 16  # keys, whose slots are fetched from memory while those before them are looked up
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio


def table_for(n_keys: int) -> Ints:
    """An empty table, which that many keys leave at least half free."""
    return np.zeros((1 << (2 * n_keys).bit_length(), 2), np.int64)


@subroutine
def _home(table: Ints, key: int) -> int:
    return int((np.uint64(key) * _MIXER) >> np.uint64(32)) & (len(table) - 1)


@inner_kernel
def number(table: Ints, known: Ints, count: int, keys: Ints, offset: int, new: bool) -> int:
    """Write over each key, which has `offset` added, its number. Returns the new `count`.

    A key that has none gets 0 or, if `new`, the next. `known[n]` is the key with the number n.
    """
    for k in range(len(keys)):
        if k + _AHEAD < len(keys):
            prefetch(table, (_home(table, keys[k + _AHEAD] + offset), 0))
        key = keys[k] + offset
        slot = _home(table, key)
        while table[slot, 1] and table[slot, 0] != key:
            slot = (slot + 1) & (len(table) - 1)
        if new and not table[slot, 1]:
            count += 1
            table[slot, 0], table[slot, 1], known[count] = key, count, key
        keys[k] = table[slot, 1]
    return count
