"""A formula as instructions for one compiled kernel, so that no formula needs compiling.

The kernel is a stack machine whose every instruction acts on a few hundred options at once. What
depends on the log alone is worked out beforehand.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from socialtom._kernels.decorators import inner_kernel, kernel
from socialtom._kernels.elementary import exp_of_regret, log_of_positive
from socialtom.arrays import Floats, Ints
from socialtom.theory.formula import MAX_DEPTH, Node, Operation, substitute

_SYMBOLS = (
    "+",
    "-",
    "*",
    "/",
    "min",
    "max",
    "<",
    "<=",
    "==",
    "!=",
    "**",
    "abs",
    "sqrt",
    "exp",
    "log",
)
_ADD, _SUBTRACT, _TIMES, _DIVIDE, _MIN, _MAX, _BELOW, _UP_TO, _SAME, _OTHER = range(10)
_POWER, _ABS, _SQRT, _EXP, _LOG, _NUMBER, _COLUMN, _PARAMETER = range(10, 18)
_CHUNK, _STACK = 256, 8 * MAX_DEPTH


class Program(NamedTuple):
    codes: Ints  # (n, 2) an instruction, and which number, column or parameter it pushes
    numbers: Floats
    columns: Floats  # (n_columns, n_options)
    free: Sequence[str]
    derived: list[Node]  # parts that depend on the mind alone, which follow its parameters

    @classmethod
    def of(
        cls, formula: Node, known: Mapping[str, Floats | float], free: Sequence[str]
    ) -> "Program":
        """`known` has the columns and the fixed parameters, and `free` names the others."""
        codes: list[tuple[int, int]] = []
        numbers: list[float] = []
        columns: list[Floats] = []
        derived: list[Node] = []

        def emit(node: Node) -> None:
            if isinstance(node, Operation) and not _has_columns(node):
                codes.append((_PARAMETER, len(free) + len(derived)))
                derived.append(node)
            elif isinstance(node, Operation):
                node = _quicker(node)
                for operand in node.operands:
                    emit(operand)
                codes.append((_SYMBOLS.index(node.symbol), 0))
            elif isinstance(node, str):
                codes.append((_PARAMETER, free.index(node)))
            elif np.ndim(node):
                codes.append((_COLUMN, len(columns)))
                columns.append(np.asarray(node))
            else:
                codes.append((_NUMBER, len(numbers)))
                numbers.append(float(node))

        emit(substitute(formula, known))
        return cls(np.array(codes), np.array(numbers), np.array(columns, ndmin=2), free, derived)

    def run(self, minds: Floats, cell: Ints) -> Floats:
        """`(n_minds, n_options)` values, from `minds[mind, parameter, cell[option]]`."""
        out = np.empty((len(minds), len(cell)))
        if self.derived:
            named = dict(zip(self.free, minds.swapaxes(0, 1), strict=True))
            more = np.stack([np.asarray(substitute(part, named)) for part in self.derived], axis=1)
            minds = np.concatenate([minds, more], axis=1)
        _run(
            self.codes,
            self.numbers,
            self.columns,
            minds,
            cell,
            np.empty((min(len(self.codes), _STACK) + 1, _CHUNK)),
            out,
        )
        return out


def _has_columns(node: Node) -> bool:
    if isinstance(node, Operation):
        return any(map(_has_columns, node.operands))
    return not isinstance(node, str) and np.ndim(node) > 0


def _quicker(node: Operation) -> Operation:
    """A column to some power needs the column's log, which can be taken once."""
    base = node.operands[0]
    if node.symbol != "**" or not isinstance(base, np.ndarray) or not base.ndim or base.min() < 0:
        return node
    with np.errstate(divide="ignore"):
        return Operation(
            "exp", (Operation("*", (np.log(base).clip(min=-1e290), node.operands[1])),)
        )


@kernel
def _log(x: float) -> float:
    found = log_of_positive(x)
    return found if 0 < x < np.inf else -np.inf if x == 0 else x if x > 0 else np.nan


@kernel
def _exp(x: float) -> float:
    return exp_of_regret(x) if x < 709.0 else x * np.inf


@inner_kernel
def _run(
    codes: Ints,
    numbers: Floats,
    columns: Floats,
    minds: Floats,
    cell: Ints,
    stack: Floats,
    out: Floats,
) -> None:
    for first in range(0, len(cell), _CHUNK):
        n = min(_CHUNK, len(cell) - first)
        cells = cell[first : first + n]
        for m in range(len(minds)):
            top = -1
            for k in range(len(codes)):
                code, which = codes[k, 0], codes[k, 1]
                top += 1 if code >= _NUMBER else -1 if code <= _POWER else 0
                x = stack[top]
                if code == _NUMBER:
                    for o in range(n):
                        x[o] = numbers[which]
                elif code == _COLUMN:
                    column = columns[which, first : first + n]
                    for o in range(n):
                        x[o] = column[o]
                elif code == _PARAMETER:
                    values = minds[m, which]
                    for o in range(n):
                        x[o] = values[np.uint64(cells[o])]
                else:
                    _apply(code, x, stack[top + 1], n)
            result = out[m, first : first + n]
            for o in range(n):
                result[o] = stack[0, o]


@inner_kernel
def _apply(code: int, x: Floats, y: Floats, n: int) -> None:
    """Replace `x` with the result of an operation on it and, if it takes two, on `y`."""
    if code <= _SUBTRACT:
        sign = 1.0 if code == _ADD else -1.0
        for o in range(n):
            x[o] += sign * y[o]
    elif code == _TIMES:
        for o in range(n):
            x[o] *= y[o]
    elif code == _DIVIDE:
        for o in range(n):
            x[o] /= y[o]
    elif code <= _MAX:
        for o in range(n):
            x[o] = y[o] if (y[o] < x[o]) == (code == _MIN) or y[o] != y[o] else x[o]
    elif code <= _OTHER:
        less, same = code <= _UP_TO, code in (_UP_TO, _SAME)
        for o in range(n):
            x[o] = (
                x[o] != y[o]
                if code == _OTHER
                else (less and x[o] < y[o]) or (same and x[o] == y[o])
            )
    elif code == _POWER:
        positive = True
        for o in range(n):
            positive &= x[o] >= 0 and y[o] != 0
        for o in range(n * positive):
            x[o] = _exp(y[o] * _log(x[o]))
        for o in range(n * (not positive)):
            x[o] = x[o] ** y[o]
    elif code == _EXP:
        for o in range(n):
            x[o] = _exp(x[o])
    elif code == _LOG:
        for o in range(n):
            x[o] = _log(x[o])
    else:
        for o in range(n):
            x[o] = abs(x[o]) if code == _ABS else np.sqrt(x[o])
