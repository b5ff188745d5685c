"""The decorator for compiled kernels: cached on disk, and announced when they must compile."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])


class _Announcer(event.Listener):
    """Says once why the first run is slow. Numba sends no event when it loads from its cache."""

    announced = False

    def on_start(self, started: event.Event) -> None:
        ours = started.data["dispatcher"].py_func.__module__.startswith("socialtom.")
        if ours and not self.announced:
            self.announced = True
            print("socialtom: compiling kernels; later runs reuse them.", file=sys.stderr)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())


def kernel(function: F) -> F:
    """Compile `function` with numba, releasing the GIL.

    Sums may be reordered so that loops vectorise, but infinities and NaN keep their meaning.
    From a read-only install numba caches in the user's cache folder. Where that is read-only too,
    it refuses to cache, and the kernel is compiled in every process.
    """
    options: dict[str, Any] = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": {"reassoc", "contract", "nsz"},
    }
    try:
        return cast(F, numba.njit(cache=True, **options)(function))
    except RuntimeError:
        return cast(F, numba.njit(**options)(function))
