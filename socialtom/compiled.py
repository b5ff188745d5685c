"""The decorator for compiled kernels: cached on disk, and announced when they must compile."""

import math
import sys
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import event
from numba.extending import intrinsic, register_jitable

from socialtom import kernel_cache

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
    kernel_cache.note(function)
    compiled = numba.njit(nogil=True, **_OPTIONS, **extra)(function)
    with suppress(RuntimeError):
        compiled._cache = kernel_cache.KernelCache(function)
    return cast(F, compiled)


def inner_kernel(function: F) -> F:
    """A kernel that allocates nothing, and so can skip the reference counts on its arrays.

    Those counts are atomic, and cost more than the arithmetic of one decision.
    """
    return kernel(function, _nrt=False)


def subroutine(function: F) -> F:
    """An `inner_kernel` that only kernels call. It compiles sooner, with no entry from Python."""
    kernel_cache.note(function)
    return cast(F, register_jitable(_nrt=False, **_OPTIONS)(function))


@cast(Any, intrinsic)
def _from_bits(context: Any, bits: Any) -> Any:
    def build(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], target.get_value_type(numba.float64))

    return numba.float64(numba.int64), build


@cast(Any, intrinsic)
def multiply_add(context: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c` inside a kernel, as one instruction where the processor has it."""

    def build(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        double = target.get_value_type(numba.float64)
        takes = ir.FunctionType(double, [double] * 3)
        return builder.call(
            builder.module.declare_intrinsic("llvm.fmuladd", [double], takes), arguments
        )

    return numba.float64(numba.float64, numba.float64, numba.float64), build


_TAYLOR = tuple(1 / math.factorial(power) for power in range(13, -1, -1))
_LN2_HIGH = math.floor(math.log(2) * 2**32) / 2**32  # so that its whole multiples are exact
_LN2_LOW = float(Decimal(2).ln() - Decimal(_LN2_HIGH))


@kernel
def exp_of_regret(x: float) -> float:
    """`exp(x)` for x <= 0, to the last bit or two; 0 below -708.

    A loop over this vectorises, and runs three times as fast as one that calls the C library.
    """
    bounded = max(x, -708.0)
    twos = np.floor(bounded * (1 / math.log(2)) + 0.5)
    rest, series = bounded - twos * _LN2_HIGH - twos * _LN2_LOW, 0.0
    for coefficient in _TAYLOR:
        series = multiply_add(series, rest, coefficient)
    return series * _from_bits((np.int64(np.int32(twos)) + 1023) << 52) if x > -708.0 else 0.0
