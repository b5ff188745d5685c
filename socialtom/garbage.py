"""Fewer searches for garbage, each of which takes a fifth of a second once numba is loaded."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """For work that makes many objects and little garbage, such as importing or writing a page."""
    thresholds = gc.get_threshold()
    gc.set_threshold(50_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
