"""Several numbers as one value inside a kernel, so that one pass serves several hypotheses.

A value of this kind holds `LANES` floats of one precision, in the processor's vector registers.
`+ - * /` and `abs` work lane by lane, and a plain number stands for itself in every lane. Numba
cannot do this unaided for a sum, which it may not reorder, and does it badly for a short row.

A row of an array is read in *runs* of `LANES`, so its length must be a multiple of that: see `pad`.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from socialtom._kernels import cache
from socialtom.arrays import Floats

LANES = 8
_PLACE = ir.IntType(32)


def padded(n: int) -> int:
    """The length of a row of `n` numbers, in whole runs."""
    return -(-n // LANES) * LANES


def pad(rows: Floats) -> Floats:
    """A copy in whole runs, with the last number of each row repeated."""
    out = runs_of(*rows.shape)
    return np.take(rows, np.arange(out.shape[-1]), axis=-1, mode="clip", out=out)


def runs_of(*shape: int, make: Callable[..., Any] = np.empty) -> Floats:
    """A new array with padded rows, none of whose runs straddles two lines of the cache.

    NumPy's own mostly do, and a run that was just stored is then slow to load.
    """
    shape = *shape[:-1], padded(shape[-1])
    flat = make(math.prod(shape) + LANES)
    first = -flat.ctypes.data // flat.itemsize % LANES
    return flat[first : first - LANES].reshape(shape)


class LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"lanes({dtype} x {LANES})")


@cast(Any, register_model)(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LanesType) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, LANES))


def instruction(typer: Callable[..., Any]) -> Any:
    """A function for kernels that is written in LLVM's instructions."""
    cache.note(typer)
    return cast(Any, intrinsic)(typer)


def built_in(builder: Any, name: str, *arguments: Any) -> Any:
    """Call one of LLVM's own functions, on numbers or on lanes."""
    kind = arguments[0].type
    many = isinstance(kind, ir.VectorType)
    suffix = f"v{LANES}{kind.element.intrinsic_name}" if many else kind.intrinsic_name
    takes = ir.FunctionType(kind, [kind] * len(arguments))
    function = cgutils.get_or_insert_function(builder.module, takes, f"llvm.{name}.{suffix}")
    return builder.call(function, arguments)


def _as(target: Any, builder: Any, wanted: Any, kinds: Any, values: Any) -> list[Any]:
    """`values`, with each plain number made into the `wanted` kind."""

    def one(kind: Any, value: Any) -> Any:
        if isinstance(kind, LanesType) or not isinstance(wanted, LanesType):
            return target.cast(builder, value, kind, wanted)
        empty = target.get_value_type(wanted)(ir.Undefined)
        number = target.cast(builder, value, kind, wanted.dtype)
        first = builder.insert_element(empty, number, _PLACE(0))
        return builder.shuffle_vector(first, empty, ir.VectorType(_PLACE, LANES)(None))

    return list(map(one, kinds, values))


def _widest(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, LanesType)), kinds[0])


def _lane_by_lane(emit: Callable[..., Any], *kinds: Any) -> Any:
    def build(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit(builder, *_as(target, builder, signature.return_type, kinds, arguments))

    return _widest(*kinds)(*kinds), build


def _address(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    # The loops around lanes are short, and to unroll them costs time in compiling and in running.
    builder.function.attributes.add("optsize")
    (kind, index), (table, at) = signature.args[:2], arguments[:2]
    several = isinstance(index, types.BaseTuple)
    given = zip(index, cgutils.unpack_tuple(builder, at), strict=True) if several else [(index, at)]
    *row, run = (target.cast(builder, value, its, numba.intp) for its, value in given)
    place = [run.type(0)] * (kind.ndim - 1 - len(row)) + [builder.mul(run, run.type(LANES))]
    array = target.make_array(kind)(target, builder, table)
    first = cgutils.get_item_pointer(target, builder, kind, array, [*row, *place])
    return builder.bitcast(first, target.get_value_type(LanesType(kind.dtype)).as_pointer())


@instruction
def load(context: Any, table: Any, at: Any) -> Any:
    """One run of a contiguous array. `at` is its number, or the indices of a row and then that."""

    def build(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(target, builder, signature, arguments), align=4)

    return (LanesType(table.dtype)(table, at), build) if table.is_c_contig else None


@instruction
def store(context: Any, table: Any, at: Any, value: Any) -> Any:
    """Write the run that `load` reads, in the table's precision."""

    def build(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, given = _address(target, builder, signature, arguments), arguments[2]
        if table.dtype != value.dtype:
            convert = builder.fpext if table.dtype == numba.float64 else builder.fptrunc
            given = convert(given, target.get_value_type(LanesType(table.dtype)))
        builder.store(given, address, align=4)

    return (numba.void(table, at, value), build) if table.is_c_contig else None


@instruction
def prefetch(context: Any, table: Any, at: Any) -> Any:
    """Start to bring a run from memory, which will be wanted soon."""

    def build(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(target, builder, signature, arguments)
        takes = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[_PLACE] * 3])
        function = cgutils.get_or_insert_function(builder.module, takes, "llvm.prefetch.p0")
        to_read, to_keep, as_data = _PLACE(0), _PLACE(3), _PLACE(1)
        address = builder.bitcast(address, cgutils.voidptr_t)
        builder.call(function, [address, to_read, to_keep, as_data])

    return numba.void(table, at), build


@instruction
def spread(context: Any, number: Any) -> Any:
    """`number` in every lane."""

    def build(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as(target, builder, signature.return_type, [number], arguments)[0]

    return LanesType(number)(number), build


@instruction
def add_product(context: Any, total: Any, a: Any, b: Any) -> Any:
    """`total + a * b`, of numbers or lanes, as one instruction where the processor has it."""

    def emit(builder: Any, total: Any, a: Any, b: Any) -> Any:
        return built_in(builder, "fmuladd", a, b, total)

    return _lane_by_lane(emit, total, a, b)


def _if_greater(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return _if_greater(builder, a, b, a, b)


@instruction
def if_greater(context: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then if a > b else otherwise`."""
    return _lane_by_lane(_if_greater, a, b, then, otherwise)


@instruction
def larger(context: Any, a: Any, b: Any) -> Any:
    """The larger of the two; `b` where `a` is NaN."""
    return _lane_by_lane(_larger, a, b)


@instruction
def any_greater(context: Any, a: Any, b: Any) -> Any:
    """Whether `a > b` in some lane."""

    def build(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">", *arguments), ir.IntType(LANES))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return numba.boolean(a, a), build


def _by_halves(emit: Callable[..., Any], kind: LanesType) -> Any:
    def build(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = arguments[0]
        while half := value.type.count // 2:
            picks = (ir.VectorType(_PLACE, half)([*range(k, k + half)]) for k in (0, half))
            value = emit(builder, *(builder.shuffle_vector(value, value, pick) for pick in picks))
        return builder.extract_element(value, _PLACE(0))

    return kind.dtype(kind), build


@instruction
def total(context: Any, a: Any) -> Any:
    """The sum of the lanes: the second half is added to the first, until one is left."""
    return _by_halves(ir.IRBuilder.fadd, a)


@instruction
def largest(context: Any, a: Any) -> Any:
    """The largest of the lanes."""
    return _by_halves(_larger, a)


@instruction
def stride(context: Any) -> Any:
    """An unsigned 1 that the compiler cannot see. It unrolls no loop with this stride.

    A sparse row has only a few entries, and unrolling costs it more than it saves.
    """

    def build(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = ir.IntType(64)
        return builder.asm(ir.FunctionType(word, [word]), "", "=r,0", [word(1)], side_effect=False)

    return numba.uint64(), build


def _define(operation: Any, emit: Callable[..., Any]) -> None:
    def typer(a: Any, b: Any) -> Any:
        kind = _widest(a, b)
        suits = all(each == kind or isinstance(each, types.Float) for each in (a, b))
        return kind if suits and isinstance(kind, LanesType) else None

    def build(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _lane_by_lane(emit, *signature.args)[1](target, builder, signature, arguments)

    cast(Any, type_callable)(operation)(lambda _: typer)
    for kinds in (LanesType, LanesType), (LanesType, types.Float), (types.Float, LanesType):
        cast(Any, lower_builtin)(operation, *kinds)(build)


for _name in ("add", "sub", "mul", "truediv"):
    for _operation in (_name, f"i{_name}"):
        _define(getattr(operator, _operation), getattr(ir.IRBuilder, f"f{_name[-3:]}"))
cast(Any, type_callable)(abs)(lambda _: lambda a: a if isinstance(a, LanesType) else None)
cast(Any, lower_builtin)(abs, LanesType)(
    lambda target, builder, signature, arguments: built_in(builder, "fabs", *arguments)
)
