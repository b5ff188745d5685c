"""Several numbers as one value inside a kernel, so that a sweep serves several hypotheses at once.

A value of this kind holds `LANES` floats of one precision, in the processor's vector registers.
`+ - * /` and `abs` work lane by lane. Numba does not vectorise a sum over a sparse row by itself.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any, cast

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8


class LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"lanes({dtype} x {LANES})")


@cast(Any, register_model)(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LanesType) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, LANES))


def _instruction(typer: Callable[..., Any]) -> Any:
    return cast(Any, intrinsic)(typer)


def _address(target: Any, builder: Any, kind: Any, table: Any, row: Any) -> Any:
    vector = target.get_value_type(LanesType(kind.dtype))
    data = target.make_array(kind)(target, builder, table).data
    return builder.bitcast(
        builder.gep(data, [builder.mul(row, row.type(LANES))]), vector.as_pointer()
    )


def _call(builder: Any, name: str, arguments: Any) -> Any:
    vector = arguments[0].type
    takes = ir.FunctionType(vector, [vector] * len(arguments))
    full = f"llvm.{name}.v{LANES}{vector.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, takes, full), arguments)


@_instruction
def load(context: Any, table: Any, row: Any) -> Any:
    """The `row`th run of `LANES` numbers in a contiguous array."""

    def build(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(target, builder, table, *arguments), align=4)

    return LanesType(table.dtype)(table, numba.int64), build


@_instruction
def store(context: Any, table: Any, row: Any, value: Any) -> Any:
    """`table[row] = value`, in the table's precision."""

    def build(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, given = _address(target, builder, table, *arguments[:2]), arguments[2]
        if table.dtype != value.dtype:
            convert = builder.fpext if table.dtype == numba.float64 else builder.fptrunc
            given = convert(given, target.get_value_type(LanesType(table.dtype)))
        builder.store(given, address, align=4)

    return numba.void(table, numba.int64, value), build


@_instruction
def spread(context: Any, number: Any) -> Any:
    """`number` in every lane."""

    def build(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        empty = target.get_value_type(signature.return_type)(ir.Undefined)
        first = builder.insert_element(empty, arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), LANES)(None))

    return LanesType(number)(number), build


@_instruction
def add_product(context: Any, total: Any, a: Any, b: Any) -> Any:
    """`total + a * b`, as one instruction where the processor has it."""

    def build(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "fmuladd", [*arguments[1:], arguments[0]])

    return total(total, total, total), build


@_instruction
def if_greater(context: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then if a > b else otherwise`."""

    def build(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments[:2]), *arguments[2:])

    return then(a, a, then, then), build


@_instruction
def larger(context: Any, a: Any, b: Any) -> Any:
    """The larger of the two; `b` where `a` is NaN."""

    def build(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments), *arguments)

    return a(a, a), build


@_instruction
def any_greater(context: Any, a: Any, b: Any) -> Any:
    """Whether `a > b` in some lane."""

    def build(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">", *arguments), ir.IntType(LANES))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return numba.boolean(a, a), build


@_instruction
def total(context: Any, a: Any) -> Any:
    """The sum of the lanes, from the first to the last."""

    def build(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = (builder.extract_element(arguments[0], ir.IntType(32)(k)) for k in range(LANES))
        return reduce(builder.fadd, lanes)

    return a.dtype(a), build


@_instruction
def stride(context: Any) -> Any:
    """An unsigned 1 that the compiler cannot see. It unrolls no loop with this stride.

    A sparse row has only a few entries, and unrolling costs it more than it saves.
    """

    def build(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = ir.IntType(64)
        return builder.asm(ir.FunctionType(word, [word]), "", "=r,0", [word(1)], side_effect=False)

    return numba.uint64(), build


def _define(operation: Any, n_operands: int, emit: Callable[..., Any]) -> None:
    def one(a: Any) -> Any:
        return a if isinstance(a, LanesType) else None

    def two(a: Any, b: Any) -> Any:
        return one(a) if a == b else None

    cast(Any, type_callable)(operation)(lambda _: one if n_operands == 1 else two)
    cast(Any, lower_builtin)(operation, *[LanesType] * n_operands)(
        lambda target, builder, signature, arguments: emit(builder, *arguments)
    )


_define(operator.add, 2, ir.IRBuilder.fadd)
_define(operator.sub, 2, ir.IRBuilder.fsub)
_define(operator.mul, 2, ir.IRBuilder.fmul)
_define(operator.truediv, 2, ir.IRBuilder.fdiv)
_define(abs, 1, lambda builder, a: _call(builder, "fabs", [a]))
