"""Numba's cache of kernels, kept from outliving any source that a kernel was compiled from.

Numba looks at a kernel's own file alone, and only after unpickling the types of its arguments.
After an upgrade in place it would run old copies of other kernels, or fail on a renamed class.
"""

import hashlib
import sys
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import CodeType
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache

_DECORATORS = "socialtom._kernels.decorators"
_names: defaultdict[str, set[str]] = defaultdict(set)  # by module: those that its kernels use


def note(function: Callable[..., Any]) -> None:
    """Take note of a function that will be compiled, and of its file as it is now."""
    inner = (each for each in function.__code__.co_consts if isinstance(each, CodeType))
    for code in (function.__code__, *inner):
        _names[function.__module__].update(code.co_names)
    _digest(function.__module__)


@cache
def _digest(module: str) -> str:
    path = Path(getattr(sys.modules.get(module), "__file__", None) or "")
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""


def fingerprint(module: str) -> str:
    """Of the files, constants and kinds of tuple that the kernels of `module` can reach."""
    parts, waiting = {__name__: "", _DECORATORS: _digest(_DECORATORS)}, [module]
    while waiting:
        if (module := waiting.pop()) in parts:
            continue
        parts[module] = _digest(module)
        for name, value in list(getattr(sys.modules.get(module), "__dict__", {}).items()):
            used = name in _names[module]
            if used and isinstance(value, int | float | str | tuple | np.generic | np.ndarray):
                parts[f"{module}:{name}"] = repr(np.asarray(value, object).tolist())
            elif used or (isinstance(value, type) and issubclass(value, tuple)):
                home = getattr(value, "__module__", None) or getattr(value, "__name__", "")
                waiting += [home] * home.startswith("socialtom.")
    return hashlib.sha256(repr(sorted(parts.items())).encode()).hexdigest()


class KernelCache(FunctionCache):
    """The fingerprint joins numba's version, which is compared before anything is unpickled."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        self._cache_file._version = numba.__version__, fingerprint(self._py_func.__module__)
        try:
            return super().load_overload(sig, target_context)
        except (AttributeError, ImportError):  # of a class that only a caller knew
            self.flush()
            return None
