"""Progress on standard error."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def counted(items: Iterable[T], doing: str, unit: str, show: bool) -> Iterable[T]:
    """`items`, with a bar if `show`. Into a file or a pipe, the bar is redrawn only rarely."""
    if not show:  # even a hidden bar takes a semaphore, which a stopped worker would leak
        return items
    return tqdm(items, doing, unit=unit, mininterval=0.1 if sys.stderr.isatty() else 10)


def say(doing: str, show: bool) -> None:
    if show:
        print(doing, file=sys.stderr, flush=True)
