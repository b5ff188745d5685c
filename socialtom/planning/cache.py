"""A cache that is bounded by the memory it holds, for tables and their solutions."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")

MAX_ENTRIES = 1024


class Cache(Generic[T]):
    """The most recently used results, up to `max_bytes`. The very last is kept at any size."""

    def __init__(self, max_bytes: int, size_of: Callable[[T], int]) -> None:
        self.max_bytes = max_bytes
        self._size_of = size_of
        self._results: OrderedDict[Hashable, tuple[T, int]] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        """The result that is kept under `key`, or else that of `compute()`."""
        with self._lock:
            if key in self._results:
                self._results.move_to_end(key)
                return self._results[key][0]
        result = compute()
        size = self._size_of(result)
        with self._lock:
            if key not in self._results:
                self._results[key] = result, size
                self._bytes += size
            while len(self._results) > (1 if self._bytes > self.max_bytes else MAX_ENTRIES):
                self._bytes -= self._results.popitem(last=False)[1][1]
        return result
