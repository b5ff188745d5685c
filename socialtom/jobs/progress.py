"""Progress on standard error."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def counted(items: Iterable[T], doing: str, unit: str, show: bool) -> Iterable[T]:
    """`items`, with a bar if `show`. Into a file or a pipe, the bar is redrawn only rarely."""
    return tqdm(
        items, doing, unit=unit, disable=not show, mininterval=0.1 if sys.stderr.isatty() else 10
    )


def say(doing: str, show: bool) -> None:
    if show:
        print(doing, file=sys.stderr, flush=True)
