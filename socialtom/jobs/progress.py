"""Progress on standard error."""

import sys
import threading
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


class _Bar(tqdm):
    _lock = threading.RLock()  # tqdm's own is a semaphore, which can start a process to watch it


def counted(items: Iterable[T], doing: str, unit: str, show: bool) -> Iterable[T]:
    """`items`, with a bar if `show`. Into a file or a pipe, the bar is redrawn only rarely."""
    if not show:
        return items
    return _Bar(items, doing, unit=unit, mininterval=0.1 if sys.stderr.isatty() else 10)


def say(doing: str, show: bool) -> None:
    if show:
        print(doing, file=sys.stderr, flush=True)
