"""Objects whose numbers and arrays both Python and kernels read and write.

A kernel gets such an object as one pointer, however many fields it has. Numba's `structref` counts
references at every access, needs a compiled function for each field that Python touches, and cannot
be used by an `inner_kernel`.

Python may replace an array while a kernel waits for it in `calls.ask`. So a kernel must not keep an
array, or a slice of one, across a call that can replace it.
"""

from array import array
from hashlib import sha256
from typing import Any, ClassVar, Self, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import types
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import (
    NativeValue,
    box,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    unbox,
)
from numba.np.arrayobj import populate_array

from socialtom.arrays import Floats, Ints

T = TypeVar("T")
_WORD = ir.IntType(64)


def _untyped(of_numba: Any) -> Any:
    return of_numba


_Template: Any = AttributeTemplate


class SharedType(types.Type):
    """A pointer to a table of words. The first is the address of the Python object."""

    def __init__(self, name: str, fields: dict[str, tuple[int, Any]]) -> None:
        self.fields = fields  # the place of each in the table, and its type
        super().__init__(f"{name}_{_digest(fields)}")


class ObjectType(types.Type):
    """Any Python object. A kernel can only `ask` it."""

    def __init__(self) -> None:
        super().__init__("python_object")


def _digest(fields: dict[str, tuple[int, Any]]) -> str:
    return sha256(repr(fields).encode()).hexdigest()[:12]


class _Field:
    """Python reads an array or an object from the instance's own dict, at the usual speed."""

    def __init__(self, kind: Any) -> None:
        self.kind, self.width = kind, 1 + getattr(kind, "ndim", 0)
        self.dtype = np.dtype(kind.dtype.name) if isinstance(kind, types.Array) else None

    def __set_name__(self, owner: type["Shared"], name: str) -> None:
        self.name, self.place = name, owner._n_words
        owner._n_words += self.width
        owner._fields = owner._fields | {name: self}

    def __set__(self, holder: "Shared", value: Any) -> None:
        if isinstance(self.kind, types.Array):
            suits = value.dtype == self.dtype and value.ndim == self.kind.ndim
            if not (suits and value.flags.c_contiguous):
                raise TypeError(f"{self.name} must be an {self.kind}.")
            words = [value.ctypes.data, *value.shape]
        else:
            words = [value._address if isinstance(self.kind, SharedType) else id(value)]
        holder._words[self.place : self.place + self.width] = array("q", words)
        holder.__dict__[self.name] = value


class _Number(_Field):
    def __get__(self, holder: "Shared | None", owner: type) -> Any:
        return self if holder is None else holder._words[self.place]

    def __set__(self, holder: "Shared", value: Any) -> None:
        holder._words[self.place] = value


class _Real(_Number):
    def __get__(self, holder: "Shared | None", owner: type) -> Any:
        return self if holder is None else holder._reals[self.place]

    def __set__(self, holder: "Shared", value: Any) -> None:
        holder._reals[self.place] = value


class Shared:
    """Declare the fields in the class, as `size = whole()`. Other attributes are Python's alone.

    Numbers start at 0 and arrays start empty. Kernels can set numbers, and the items of arrays.
    """

    _n_words: ClassVar[int] = 1
    _fields: ClassVar[dict[str, _Field]] = {}
    _numba_type_: ClassVar[SharedType]
    _words: Any
    _reals: Any
    _address: int

    def __init_subclass__(cls) -> None:
        fields = {name: (each.place, each.kind) for name, each in cls._fields.items()}
        cls._numba_type_ = SharedType(cls.__name__, fields)

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        self = super().__new__(cls)
        table = array("q", [id(self)] + [0] * (cls._n_words - 1))
        self._words, self._address = memoryview(table), table.buffer_info()[0]
        self._reals = self._words.cast("B").cast("d")
        return self

    def __getstate__(self) -> dict[str, Any]:
        numbers = [name for name, each in self._fields.items() if isinstance(each, _Number)]
        others = self.__dict__.keys() - {"_words", "_reals", "_address"}
        return {name: getattr(self, name) for name in (*numbers, *sorted(others))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            setattr(self, name, value)


def whole() -> int:
    """A field for a whole number, or for a truth value."""
    return cast(int, _Number(numba.int64))


def real() -> float:
    """A field for any other number."""
    return cast(float, _Real(numba.float64))


def floats(n_axes: int = 1) -> Floats:
    """A field for a C-ordered array."""
    return cast(Floats, _Field(types.Array(numba.float64, n_axes, "C")))


def ints(n_axes: int = 1) -> Ints:
    """A field for a C-ordered array."""
    return cast(Ints, _Field(types.Array(numba.int64, n_axes, "C")))


def part(kind: type[T]) -> T:
    """A field for another object: a `Shared` one of just that class, or any `object`."""
    return cast(T, _Field(getattr(kind, "_numba_type_", None) or ObjectType()))


def _word(builder: Any, table: Any, place: int, kind: Any) -> Any:
    """The address of one word of a table, which holds a value of that `kind`."""
    words = builder.bitcast(table, _WORD.as_pointer())
    return builder.bitcast(builder.gep(words, [_WORD(place)]), kind.as_pointer())


@_untyped(infer_getattr)
class _Attributes(_Template):
    key = SharedType

    def generic_resolve(self, holder: SharedType, name: str) -> Any:
        return holder.fields[name][1] if name in holder.fields else None


@_untyped(lower_getattr_generic)(SharedType)
def _get(target: Any, builder: Any, holder: SharedType, table: Any, name: str) -> Any:
    place, kind = holder.fields[name]
    if not isinstance(kind, types.Array):
        return builder.load(_word(builder, table, place, target.get_value_type(kind)))
    made = target.make_array(kind)(target, builder)
    shape = [builder.load(_word(builder, table, place + 1 + k, _WORD)) for k in range(kind.ndim)]
    strides = [_WORD(8)]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    data = builder.load(_word(builder, table, place, made.data.type))
    _untyped(populate_array)(made, data, shape, strides, _WORD(8), meminfo=None)
    return made._getvalue()


@_untyped(lower_setattr_generic)(SharedType)
def _set(target: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    (holder, given), (table, value) = signature.args, arguments
    place, kind = holder.fields[name]
    if not isinstance(kind, types.Number):
        raise TypeError(f"Only Python can replace {name}.")
    value = target.cast(builder, value, given, kind)
    builder.store(value, _word(builder, table, place, value.type))


@_untyped(unbox)(SharedType)
def _unbox(kind: SharedType, given: Any, c: Any) -> Any:
    address = c.pyapi.object_getattr_string(given, "_address")
    table = c.pyapi.long_as_voidptr(address)
    c.pyapi.decref(address)
    return _untyped(NativeValue)(table)


@_untyped(box)(SharedType)
@_untyped(box)(ObjectType)
def _box(kind: Any, value: Any, c: Any) -> Any:
    if isinstance(kind, SharedType):
        value = c.builder.load(_word(c.builder, value, 0, c.pyapi.pyobj))
    c.pyapi.incref(value)
    return value


for _kind in (SharedType, ObjectType):
    _untyped(register_model)(_kind)(models.OpaqueModel)
