"""Progress on standard error. Into a file or a pipe, a bar is redrawn only rarely."""

import sys
import threading
from collections.abc import Iterable
from typing import Any, TypeVar

from tqdm import tqdm

PATIENCE = 3.0  # seconds
T = TypeVar("T")


class _Bar(tqdm):
    # One is made for every plan, so it must start no thread or process, as tqdm's own would.
    monitor_interval = 0
    _lock = threading.RLock()

    def __init__(self, **options: Any) -> None:
        super().__init__(miniters=0, mininterval=0.1 if sys.stderr.isatty() else 10, **options)


class Progress(_Bar):
    """Appears only once the work proves long. `total` is None if it is not known beforehand."""

    def __init__(self, doing: str, total: int | None, unit: str) -> None:
        super().__init__(desc=doing, total=total, unit=unit, position=0, delay=PATIENCE)

    def advance(self, count: int = 1, note: str = "") -> None:
        """Record that `count` more units are done."""
        self.set_postfix_str(note, refresh=False)
        self.update(count)


def counted(items: Iterable[T], doing: str, unit: str, show: bool) -> Iterable[T]:
    return _Bar(iterable=items, desc=doing, unit=unit) if show else items


def say(doing: str, show: bool) -> None:
    if show:
        print(doing, file=sys.stderr, flush=True)
