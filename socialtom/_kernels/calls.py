"""Calls that leave a kernel: to a method in Python, and to a kernel that is yet to be compiled.

Both need the interpreter's lock, which an `on_demand` kernel keeps. An exception passes through.
"""

from collections.abc import Callable
from functools import partial, wraps
from importlib import import_module
from typing import Any, TypeVar, cast

import numba
from numba.core import cgutils, types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from socialtom._kernels.decorators import kernel

F = TypeVar("F", bound=Callable[..., Any])
_RESULTS = {None: numba.none, bool: numba.boolean, int: numba.int64, float: numba.float64}


def ask(holder: Any, method: str, *arguments: Any) -> float:
    """In a kernel, call a Python method. It takes numbers and `Shared` objects.

    It returns a number, or None for 0.
    """
    return float(getattr(holder, method)(*arguments) or 0)


def on_demand(function: F) -> F:
    """An `inner_kernel` that is compiled when it is first called, and not with its callers.

    So a part that a run never reaches costs it no compiling. It returns one number, or None.
    """
    compiled: Any = kernel(function, nogil=False, _nrt=False)
    result = _result_of(function)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        return compiled(*arguments)

    def build(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        takes = target.call_conv.get_function_type(result, signature.args)
        held = cgutils.add_global_variable(
            builder.module, cgutils.voidptr_t, builder.module.get_unique_name("on_demand")
        )
        held.linkage, held.initializer = "internal", cgutils.voidptr_t(None)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.load(held))):
            python = target.get_python_api(builder)
            find = partial(_address, function.__module__, function.__name__, signature.args)
            finder = python.unserialize(python.serialize_object(find))
            _pass_on(target, builder, finder)
            address = python.call_function_objargs(finder, [])
            python.decref(finder)
            _pass_on(target, builder, address)
            builder.store(python.long_as_voidptr(address), held)
            python.decref(address)
        callee = builder.bitcast(builder.load(held), takes.as_pointer())
        status, value = target.call_conv.call_function(
            builder, callee, result, signature.args, arguments
        )
        with cgutils.if_unlikely(builder, status.is_error):
            target.call_conv.return_status_propagate(builder, status)
        return value

    _define(call, lambda given: result(*map(types.unliteral, given)), build)
    cast(Any, call).compiled = compiled
    return cast(F, call)


def _result_of(function: Callable[..., Any]) -> Any:
    return _RESULTS[function.__annotations__["return"]]


def _address(module: str, name: str, takes: tuple[Any, ...]) -> int:
    compiled = getattr(import_module(module), name).compiled
    compiled.compile(takes)
    made, promised = compiled.overloads[takes], _result_of(compiled.py_func)
    if types.unliteral(made.signature.return_type) != promised:
        raise TypeError(f"{name} returns {made.signature.return_type}, and not {promised}.")
    return int(made.library.get_pointer_to_function(made.fndesc.llvm_func_name))


def _pass_on(target: Any, builder: Any, returned: Any) -> None:
    """Leave the kernel if Python has raised an exception."""
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, returned)):
        target.call_conv.return_exc(builder)


def _define(function: Any, typer: Callable[..., Any], build: Callable[..., Any]) -> None:
    class Template(AbstractTemplate):
        key, prefer_literal = function, True

        def generic(self, given: Any, keywords: Any) -> Any:
            return typer(given)

    cast(Any, infer_global)(function, types.Function(Template))
    cast(Any, lower_builtin)(function, types.VarArg(types.Any))(build)


def _type_of_ask(given: Any) -> Any:
    holder, method, *others = given
    return numba.float64(holder, method, *map(types.unliteral, others))


def _build_ask(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    python, given = target.get_python_api(builder), [*zip(signature.args, arguments, strict=True)]
    method = given.pop(1)[0].literal_value
    objects = [python.from_native_value(kind, value) for kind, value in given]
    answer = python.call_method(objects[0], method, objects[1:])
    for each in objects:
        python.decref(each)
    _pass_on(target, builder, answer)
    number = cgutils.alloca_once_value(builder, python.double(0))
    with builder.if_then(builder.icmp_unsigned("!=", answer, python.borrow_none())):
        builder.store(python.float_as_double(answer), number)
    python.decref(answer)
    return builder.load(number)


_define(ask, _type_of_ask, _build_ask)
