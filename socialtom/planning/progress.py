"""A progress bar for planning, which appears on standard error only once the work proves long."""

import sys
import threading

from tqdm import tqdm

PATIENCE = 3.0  # seconds


class Progress(tqdm):
    """Counts work toward `total`, which is None if it is not known beforehand."""

    # One is made for every plan, so it must start no thread or process, as tqdm's own would.
    monitor_interval = 0
    _lock = threading.RLock()

    def __init__(self, doing: str, total: int | None, unit: str) -> None:
        interval = 0.1 if sys.stderr.isatty() else 10
        timing = {"delay": PATIENCE, "miniters": 0, "mininterval": interval}
        super().__init__(desc=doing, total=total, unit=unit, position=0, **timing)

    def advance(self, count: int = 1, note: str = "") -> None:
        """Record that `count` more units are done."""
        self.set_postfix_str(note, refresh=False)
        self.update(count)
