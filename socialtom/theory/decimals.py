"""Arithmetic on typed amounts that gives what a person would get: 0.3 - 3 * 0.1 is 0.

Floats leave an error near 1e-16 of the numbers that went in. That is enough to turn a payoff of 0
into a loss, or two equal payoffs into unequal ones. So after each operation, a result that is
within such an error of a short decimal becomes that decimal. Any other, such as a third, is kept.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from socialtom.arrays import Floats
from socialtom.theory.formula import OPERATIONS

_DIGITS = 10  # of a short decimal
_ERROR = 16 * np.finfo(np.float64).eps
_MOST_PLACES = 22  # the greatest power of ten that a float holds exactly


def snapped(values: ArrayLike, size: ArrayLike) -> Floats:
    """`values` without the rounding errors of working with numbers as large as `size`."""
    values, size = np.asarray(values, float), np.abs(size)
    if (np.rint(values) == values).all():  # as most games' amounts are, and it is much quicker
        return values + 0.0
    with np.errstate(all="ignore"):
        unit = 10.0 ** np.clip(_DIGITS - np.ceil(np.log10(size)), 0, _MOST_PLACES)
        short = np.rint(values * unit) / unit + 0.0  # which turns -0.0 into 0.0
        return np.where(np.abs(short - values) <= _ERROR * size, short, values)


def _sum(operation: Callable[..., Any]) -> Callable[..., Floats]:
    return lambda a, b: snapped(operation(a, b), np.maximum(np.abs(a), np.abs(b)))


def _product(operation: Callable[..., Any]) -> Callable[..., Floats]:
    return lambda *operands: snapped(result := operation(*operands), result)


def _comparison(operation: Callable[..., Any]) -> Callable[..., Floats]:
    subtract = _sum(np.subtract)
    return lambda a, b: operation(np.where(subtract(a, b) == 0, b, a), b)


#: For `Formula.evaluate`.
DECIMAL_OPERATIONS = (
    OPERATIONS
    | {symbol: _sum(OPERATIONS[symbol]) for symbol in ("+", "-")}
    | {symbol: _product(OPERATIONS[symbol]) for symbol in ("*", "/", "**", "sqrt", "exp", "log")}
    | {symbol: _comparison(OPERATIONS[symbol]) for symbol in ("<", "<=", "==", "!=")}
)
