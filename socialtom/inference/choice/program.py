"""A formula as instructions for one compiled kernel, so that no formula needs compiling.

The kernel is a stack machine whose every instruction acts on a few hundred options at once. What
depends on the log alone is worked out beforehand, so a part that is linear in the parameters
becomes one column, and one more for each parameter to weigh.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from socialtom._kernels.decorators import inner_kernel, subroutine
from socialtom._kernels.elementary import exp_of_regret, log_of_positive
from socialtom._kernels.lanes import (
    LANES,
    add_product,
    any_greater,
    if_greater,
    load,
    pad,
    runs_of,
    spread,
    store,
)
from socialtom._kernels.more_lanes import gather
from socialtom.arrays import Bools, Floats, Ints
from socialtom.inference.choice.tiles import changes_in
from socialtom.theory.formula import MAX_DEPTH, Node, Operation, degree, substitute

SYMBOLS = (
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
_POWER, _ABS, _SQRT, _EXP, _LOG, _TERM, _NUMBER, _COLUMN, _PARAMETER = range(10, 19)
_CHUNK, _STACK = 256, 8 * MAX_DEPTH


class Program(NamedTuple):
    codes: Ints  # (n, 3) an instruction; which number, column or parameter; and a term's column
    numbers: Floats
    columns: Floats  # (n_columns, n_options), padded
    cell: Ints  # of each option, padded
    changes: Bools  # for each run of options, whether its cells differ from the last run's
    size: int  # the number of options
    derived: tuple["Program", ...]  # of parts that depend on the mind alone: a value for each cell

    @classmethod
    def of(
        cls, formula: Node, known: Mapping[str, Floats | float], free: Sequence[str], cell: Ints
    ) -> "Program":
        """`known` has the columns and the fixed parameters, and `free` names the others.

        `cell` says whose parameters each option takes.
        """
        return cls._of(substitute(formula, known), free, cell)

    @classmethod
    def _of(cls, tree: Node, free: Sequence[str], cell: Ints, of_cells: bool = False) -> "Program":
        codes: list[tuple[int, int, int]] = []
        numbers: list[float] = []
        columns: list[Floats] = []
        derived: list[Node] = []

        def emit(node: Node) -> None:
            if isinstance(node, Operation) and not (of_cells or _has_columns(node)):
                derived.extend([node] * (node not in derived))
                codes.append((_PARAMETER, len(free) + derived.index(node), 0))
            elif isinstance(node, Operation) and degree(node, free) == 1:
                weights = _weights(node)
                emit(weights.pop(None, np.zeros(())))
                for name, column in weights.items():
                    codes.append((_TERM, free.index(str(name)), len(columns)))
                    columns.append(np.broadcast_to(column, cell.shape))
            elif isinstance(node, Operation):
                node = _quicker(node)
                for operand in node.operands:
                    emit(operand)
                codes.append((SYMBOLS.index(node.symbol), 0, 0))
            elif isinstance(node, str):
                codes.append((_PARAMETER, free.index(node), 0))
            elif np.ndim(node):
                codes.append((_COLUMN, len(columns), 0))
                columns.append(np.asarray(node))
            else:
                codes.append((_NUMBER, len(numbers), 0))
                numbers.append(float(node))

        emit(tree)
        table = pad(np.reshape(columns, (len(columns), len(cell))).astype(float))
        cells = np.pad(cell, (0, -len(cell) % LANES), mode="edge")
        arrays = np.array(codes), np.array(numbers), table, cells, changes_in(cells)
        every = np.arange(cell.max(initial=0) + 1)
        return cls(*arrays, len(cell), tuple(cls._of(part, free, every, True) for part in derived))

    @property
    def terms(self) -> tuple[Ints, Floats] | None:
        """The parameters of a linear formula, and the columns that they weigh. Else None."""
        first, *rest = self.codes[:, 0]
        if first == _PARAMETER or set(rest) != {_TERM}:
            return None
        return self.codes[1:, 1], self.columns[self.codes[1, 2] :]

    def run(self, minds: Floats) -> Floats:
        """`(n_minds, n_options)` values, from `minds[mind, parameter, cell]`."""
        out = runs_of(len(minds), self.size)
        if self.derived:
            more = [part.run(minds)[:, None] for part in self.derived]
            minds = np.concatenate([minds[..., : self.derived[0].size], *more], axis=1)
        stack = runs_of(min(len(self.codes), _STACK) + 2, _CHUNK)
        _run(*self[:5], np.ascontiguousarray(minds), stack, out)
        return np.ascontiguousarray(out[:, : self.size])


def _has_columns(node: Node) -> bool:
    if isinstance(node, Operation):
        return any(map(_has_columns, node.operands))
    return not isinstance(node, str) and np.ndim(node) > 0


def _weights(node: Node) -> dict[str | None, Floats]:
    """What each parameter of a linear formula is multiplied by; and, for None, what is added."""
    if not isinstance(node, Operation):
        return {node: np.ones(())} if isinstance(node, str) else {None: np.asarray(node)}
    one, other = map(_weights, node.operands)
    if node.symbol in "+-":
        pairs = {key: (one.get(key, 0.0), other.get(key, 0.0)) for key in one | other}
    elif other.keys() == {None}:
        pairs = {key: (each, other[None]) for key, each in one.items()}
    else:
        pairs = {key: (one[None], each) for key, each in other.items()}
    return {
        key: np.asarray(substitute(Operation(node.symbol, both), {})) for key, both in pairs.items()
    }


def _quicker(node: Operation) -> Operation:
    """A column to some power needs the column's log, which can be taken once."""
    base = node.operands[0]
    if node.symbol != "**" or not isinstance(base, np.ndarray) or not base.ndim or base.min() < 0:
        return node
    with np.errstate(divide="ignore"):
        return Operation(
            "exp", (Operation("*", (np.log(base).clip(min=-1e290), node.operands[1])),)
        )


@subroutine
def _log(x: Any) -> Any:
    positive = if_greater(np.inf, x, log_of_positive(x), x)
    return if_greater(x, 0.0, positive, if_greater(0.0, x, np.nan, x - np.inf))


@subroutine
def _exp(x: Any) -> Any:
    return if_greater(709.0, x, exp_of_regret(x), x * np.inf)


@inner_kernel
def _run(
    codes: Ints,
    numbers: Floats,
    columns: Floats,
    cell: Ints,
    changes: Bools,
    minds: Floats,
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
                x = stack[top] if top else out[m, first:]
                if code == _NUMBER:
                    for run in range(n // LANES):
                        store(x, run, spread(numbers[which]))
                elif code == _COLUMN:
                    _copy(columns[which, first:], x, n)
                elif code == _PARAMETER:
                    _gather(minds[m, which], cells, changes[first // LANES :], x)
                elif code == _TERM:
                    column = columns[codes[k, 2], first:]
                    _add_term(minds[m, which], cells, changes[first // LANES :], column, x)
                else:
                    operate(code, x, stack[top + 1], stack[-1], n)


@subroutine
def _copy(source: Floats, target: Floats, n: int) -> None:
    for run in range(n // LANES):
        store(target, run, load(source, run))


@subroutine
def _gather(values: Floats, cells: Ints, changes: Bools, x: Floats) -> None:
    held = gather(values, cells, 0)
    for run in range(len(cells) // LANES):
        if changes[run]:
            held = gather(values, cells, run)
        store(x, run, held)


@subroutine
def _add_term(values: Floats, cells: Ints, changes: Bools, column: Floats, x: Floats) -> None:
    held = gather(values, cells, 0)
    for run in range(len(cells) // LANES):
        if changes[run]:
            held = gather(values, cells, run)
        store(x, run, add_product(load(x, run), held, load(column, run)))


@inner_kernel
def operate(code: int, x: Floats, y: Floats, spare: Floats, n: int) -> None:
    """Replace `x` with the result of an operation on it and, if it takes two, on `y`."""
    every = range(n // LANES)
    if code <= _SUBTRACT:
        sign = 1.0 if code == _ADD else -1.0
        for run in every:
            store(x, run, add_product(load(x, run), load(y, run), sign))
    elif code == _TIMES:
        for run in every:
            store(x, run, load(x, run) * load(y, run))
    elif code == _DIVIDE:
        for run in every:
            store(x, run, load(x, run) / load(y, run))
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
        for run in every:  # these two loops take half as long as one would
            base, power = load(x, run), load(y, run)
            store(spare, run, if_greater(abs(power), 0.0, power * _log(base), power))
        for run in every:
            if any_greater(spread(0.0), load(x, run)):
                for o in range(run * LANES, (run + 1) * LANES):
                    x[o] = x[o] ** y[o]
            else:
                store(x, run, _exp(load(spare, run)))
    elif code == _EXP:
        for run in every:
            store(x, run, _exp(load(x, run)))
    elif code == _LOG:
        for run in every:
            store(x, run, _log(load(x, run)))
    else:
        for o in range(n):
            x[o] = abs(x[o]) if code == _ABS else np.sqrt(x[o])
