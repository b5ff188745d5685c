"""A progress bar for planning, which appears on standard error only once the work proves long."""

import sys
import time
from typing import Any, Self

PATIENCE = 3.0  # seconds


class Progress:
    """Counts work toward `total`, which is None if it is not known beforehand."""

    def __init__(self, doing: str, total: int | None, unit: str) -> None:
        self._doing, self._total, self._unit = doing, total, unit
        self._began, self._done = time.monotonic(), 0
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def advance(self, count: int = 1, note: str = "") -> None:
        """Record that `count` more units are done."""
        self._done += count
        if self._bar is not None:
            self._bar.set_postfix_str(note, refresh=False)
            self._bar.update(count)
        elif time.monotonic() - self._began > PATIENCE and self._done != self._total:
            from tqdm import tqdm

            self._bar = tqdm(
                desc=self._doing,
                total=self._total,
                initial=self._done,
                unit=self._unit,
                postfix=note,
                miniters=0,
                mininterval=0.1 if sys.stderr.isatty() else 10,
            )
