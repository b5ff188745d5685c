"""The decorator for compiled kernels: cached on disk, and announced when they must compile."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable

from socialtom._kernels import cache

F = TypeVar("F", bound=Callable[..., Any])
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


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


def kernel(function: F, **extra: Any) -> F:
    """Compile `function` with numba, releasing the GIL.

    There is no `fastmath`. Numba optimises a kernel afresh in each caller, and which copy runs
    depends on what came from its cache: sums that may be reordered differ between processes.

    From a read-only install numba caches in the user's cache folder. Where that is read-only too,
    it refuses to cache, and the kernel is compiled in every process.
    """
    cache.note(function)
    compiled = numba.njit(**{"nogil": True, **_OPTIONS, **extra})(function)
    with suppress(RuntimeError):
        compiled._cache = cache.KernelCache(function)
    return cast(F, compiled)


def inner_kernel(function: F) -> F:
    """A kernel that allocates nothing, and so can skip the reference counts on its arrays.

    Those counts are atomic, and cost more than the arithmetic of one decision.
    """
    return kernel(function, _nrt=False)


def subroutine(function: F) -> F:
    """An `inner_kernel` that is built into the kernels that call it. In Python it is as written."""
    cache.note(function)
    return cast(F, register_jitable(_nrt=False, forceinline=True, **_OPTIONS)(function))


def constants(*numbers: int) -> tuple[int, ...]:
    """As NumPy's integers. Numba compiles a function again for each plain one that it is given."""
    return cast(tuple[int, ...], tuple(np.array(numbers, np.int64)))
