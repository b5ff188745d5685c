"""Arithmetic that users write in files. It is parsed into a tree, and never run as code."""

import ast
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from socialtom.arrays import Floats
from socialtom.errors import InputError, did_you_mean

MAX_LENGTH = 1000  # characters
MAX_DEPTH = 50  # operations within operations

Operations: TypeAlias = dict[str, Callable[..., Any]]
OPERATIONS: Operations = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "**": np.power,
    "<": np.less,
    "<=": np.less_equal,
    "==": np.equal,
    "!=": np.not_equal,
    "abs": np.abs,
    "min": np.minimum,
    "max": np.maximum,
    "exp": np.exp,
    "log": np.log,
    "sqrt": np.sqrt,
}
_FUNCTIONS = ("abs", "min", "max", "exp", "log", "sqrt")
_ARITHMETIC = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
_COMPARISONS = {ast.Lt: "<", ast.LtE: "<=", ast.Eq: "==", ast.NotEq: "!="}
_MIRRORED = {ast.Gt: "<", ast.GtE: "<="}


class Operation(NamedTuple):
    symbol: str  # a key of `OPERATIONS`
    operands: tuple["Node", ...]


#: A number, a name or an operation. Once some names have values, an array too.
Node: TypeAlias = "float | str | Floats | Operation"


class Formula:
    """Numbers and names, joined by `+ - * / **`, comparisons, abs, min, max, exp, log and sqrt.

    A comparison is worth 1 or 0. A name with spaces or symbols in it goes between backticks.

    Parameters
    ----------
    text
        At most 1,000 characters, nested at most 50 deep.

    Example
    -------
    >>> Formula("2 * max(x, 0) + (x < 0)").evaluate({"x": [-3, 4]})
    array([1., 8.])
    """

    def __init__(self, text: str) -> None:
        self.tree = _Parser(text).parse()
        self.text = " ".join(text.split())
        self.names = names_in(self.tree)

    def __repr__(self) -> str:
        return f"Formula({self.text!r})"

    def evaluate(
        self, values: Mapping[str, ArrayLike], operations: Operations = OPERATIONS
    ) -> Floats:
        """Its value, with arrays broadcast. The caller must check that the result is finite."""
        for name in self.names:
            if name not in values:
                raise InputError(f'"{name}" is unknown.{did_you_mean(name, values)}')
        return np.asarray(substitute(self.tree, values, operations), float)


def names_in(node: Node) -> tuple[str, ...]:
    """Every name in a tree, in order of appearance."""
    if isinstance(node, Operation):
        return tuple(dict.fromkeys(name for part in node.operands for name in names_in(part)))
    return (node,) if isinstance(node, str) else ()


def substitute(
    node: Node, values: Mapping[str, ArrayLike], operations: Operations = OPERATIONS
) -> Node:
    """The tree with `values` put in for their names, and worked out as far as they allow."""
    if isinstance(node, str):
        return np.asarray(values[node], float) if node in values else node
    if not isinstance(node, Operation):
        return node
    operands = tuple(substitute(part, values, operations) for part in node.operands)
    if any(isinstance(part, str | Operation) for part in operands):
        return Operation(node.symbol, operands)
    with np.errstate(all="ignore"):
        return np.asarray(operations[node.symbol](*operands), float)


def renamed(node: Node, trees: Mapping[str, Node]) -> Node:
    """The tree with other `trees` in the place of some names."""
    if isinstance(node, Operation):
        return Operation(node.symbol, tuple(renamed(part, trees) for part in node.operands))
    return trees.get(node, node) if isinstance(node, str) else node


def degree(node: Node, unknowns: Collection[str]) -> int:
    """0 if the tree holds none of the `unknowns`, 1 if it is linear in them, and otherwise 2."""
    if not isinstance(node, Operation):
        return int(isinstance(node, str) and node in unknowns)
    degrees = [degree(part, unknowns) for part in node.operands]
    if node.symbol in ("+", "-") or (node.symbol == "/" and not degrees[1]):
        return max(degrees)
    return min(sum(degrees), 2) if node.symbol == "*" else 2 * any(degrees)


class _Parser:
    def __init__(self, text: str) -> None:
        if not isinstance(text, str) or not text.strip():
            raise InputError(f"give a formula, in quotes; got {text!r:.60}.")
        if len(text) > MAX_LENGTH:
            raise InputError(f"has {len(text):,} characters, past the limit of {MAX_LENGTH:,}.")
        self._text = " ".join(text.split())
        # A quoted name becomes a run of underscores of the same length, so that places hold.
        self._code = re.sub(r"`[^`]+`", lambda quoted: "_" * len(quoted[0]), self._text)

    def parse(self) -> Node:
        if "#" in self._code:
            raise self._error(self._code.index("#"), "a formula holds no comments")
        try:
            return self._read(ast.parse(self._code, mode="eval").body, 0)
        except (SyntaxError, ValueError) as error:
            if isinstance(error, InputError):
                raise
            place = (getattr(error, "offset", None) or len(self._code)) - 1
            raise self._error(place, "this is not arithmetic. Check brackets and signs") from None

    def _read(self, node: ast.AST, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise self._refuse(node, f"is nested past the limit of {MAX_DEPTH} deep")

        def read(*parts: ast.AST) -> tuple[Node, ...]:
            return tuple(self._read(part, depth + 1) for part in parts)

        match node:
            case ast.Constant(value=int() | float() as number):
                if not abs(number) < 1e300:
                    raise self._refuse(node, "is not a finite number")
                return float(number)
            case ast.Name():
                return self._text[self._span(node)].strip("`")
            case ast.UnaryOp(op=ast.USub() | ast.UAdd()):
                return Operation(
                    "-" if type(node.op) is ast.USub else "+", (0.0, *read(node.operand))
                )
            case ast.BinOp() if type(node.op) in _ARITHMETIC:
                return Operation(_ARITHMETIC[type(node.op)], read(node.left, node.right))
            case ast.BinOp(op=ast.BitXor()):
                raise self._refuse(node, "uses ^. Write a power with **")
            case ast.Compare() if all(type(op) in _COMPARISONS | _MIRRORED for op in node.ops):
                sides = read(node.left, *node.comparators)
                return _joined(
                    "*", [_compared(op, *sides[k : k + 2]) for k, op in enumerate(node.ops)]
                )
            case ast.Call(func=ast.Name(id=name), keywords=[]):
                return self._call(node, name, read)
            case ast.Attribute():
                raise self._refuse(node, "has a dot. If it is a column, put it between backticks")
        raise self._refuse(
            node,
            "is not allowed. A formula holds numbers, names, + - * / **, comparisons, and "
            + ", ".join(_FUNCTIONS),
        )

    def _call(self, node: ast.Call, name: str, read: Callable[..., tuple[Node, ...]]) -> Node:
        if name not in _FUNCTIONS:
            hint = did_you_mean(name, _FUNCTIONS).removesuffix(".")
            raise self._refuse(node.func, f"is not a function here.{hint}")
        several = name in ("min", "max")
        if len(node.args) < 1 + several or len(node.args) > (MAX_DEPTH if several else 1):
            raise self._refuse(node, f"needs {'two or more values' if several else 'one value'}")
        operands = read(*node.args)
        return _joined(name, list(operands)) if several else Operation(name, operands)

    def _span(self, node: Any) -> slice:
        """Python counts bytes, and people count characters."""
        code = self._code.encode()
        return slice(
            len(code[: node.col_offset].decode()), len(code[: node.end_col_offset].decode())
        )

    def _refuse(self, node: ast.AST, cause: str) -> InputError:
        span = self._span(node)
        return self._error(span.start, f'"{self._text[span][:40]}" {cause}')

    def _error(self, place: int, cause: str) -> InputError:
        return InputError(f"at character {place + 1}: {cause}{'' if cause[-1] == '?' else '.'}")


def _compared(test: ast.cmpop, left: Node, right: Node) -> Node:
    if type(test) in _MIRRORED:
        return Operation(_MIRRORED[type(test)], (right, left))
    return Operation(_COMPARISONS[type(test)], (left, right))


def _joined(symbol: str, parts: list[Node]) -> Node:
    """`parts` joined by an operation on two, in a balanced tree."""
    if len(parts) == 1:
        return parts[0]
    half = len(parts) // 2
    return Operation(symbol, (_joined(symbol, parts[:half]), _joined(symbol, parts[half:])))
