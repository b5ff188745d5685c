"""The exponential and the logarithm inside kernels, of one number or of `lanes`.

Both are right to the last bit or two. A loop over them vectorises, and runs several times as fast
as one that calls the C library.
"""

import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from llvmlite import ir

from socialtom._kernels.lanes import LANES, built_in, instruction

_TAYLOR = [1 / math.factorial(power) for power in range(14)]
_ODD_INVERSES = [2 / power for power in range(1, 22, 2)]
_LN2_HIGH = math.floor(math.log(2) * 2**32) / 2**32  # so that its whole multiples are exact
_LN2_LOW = float(Decimal(2).ln() - Decimal(_LN2_HIGH))
_LEAST = -708.0
# Added to a number, this rounds it, and leaves in the low bits the exponent of 2 to that power.
_ROUNDER = 2.0**52 + 1023


def _bits(number: float) -> int:
    return int(np.float64(number).view(np.int64))


def _whole(kind: Any) -> Any:
    """The integers that are as wide as `kind`."""
    return (
        ir.VectorType(ir.IntType(64), LANES) if isinstance(kind, ir.VectorType) else ir.IntType(64)
    )


def _polynomial(builder: Any, x: Any, coefficients: Sequence[float]) -> Any:
    """From the constant term up. Terms are summed in pairs, so that few wait on each other."""
    terms = list(map(x.type, coefficients[1:]))
    power = x
    while len(terms) > 1:
        pairs = zip(terms[1::2], terms[::2], strict=False)
        sums = [built_in(builder, "fmuladd", high, power, low) for high, low in pairs]
        terms, power = sums + terms[2 * len(sums) :], builder.fmul(power, power)
    return built_in(builder, "fmuladd", terms[0], x, x.type(coefficients[0]))


@instruction
def exp_of_regret(context: Any, x: Any) -> Any:
    """`exp(x)` for x below 709, and so for any x <= 0. It is 0 below -708."""

    def build(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        real, whole = arguments[0].type, _whole(arguments[0].type)
        counts = builder.fcmp_ordered(">", arguments[0], real(_LEAST))
        rest = builder.select(counts, arguments[0], real(_LEAST))
        rounded = built_in(builder, "fmuladd", rest, real(1 / math.log(2)), real(_ROUNDER))
        twos = builder.fsub(rounded, real(_ROUNDER))
        for part in (_LN2_HIGH, _LN2_LOW):
            rest = built_in(builder, "fmuladd", twos, real(-part), rest)
        power = builder.bitcast(builder.shl(builder.bitcast(rounded, whole), whole(52)), real)
        found = builder.fmul(_polynomial(builder, rest, _TAYLOR), power)
        return builder.select(counts, found, real(0.0))

    return x(x), build


@instruction
def log_of_positive(context: Any, x: Any) -> Any:
    """`log(x)` for a finite x above 1e-307."""

    def build(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        real, whole = arguments[0].type, _whole(arguments[0].type)
        bits = builder.add(builder.bitcast(arguments[0], whole), whole(_bits(1) - _bits(0.5**0.5)))
        exponent = builder.or_(builder.lshr(bits, whole(52)), whole(_bits(2.0**52)))
        twos = builder.fsub(builder.bitcast(exponent, real), real(_ROUNDER))
        fraction = builder.add(builder.and_(bits, whole(2**52 - 1)), whole(_bits(0.5**0.5)))
        near_one = builder.bitcast(fraction, real)
        s = builder.fdiv(builder.fsub(near_one, real(1.0)), builder.fadd(near_one, real(1.0)))
        series = _polynomial(builder, builder.fmul(s, s), _ODD_INVERSES)
        return built_in(builder, "fmuladd", series, s, builder.fmul(twos, real(math.log(2))))

    return x(x), build
