"""What a tree means: a formula that works on whole arrays, and its printed form."""

import ast
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

NUMBER, BOOLEAN = "number", "boolean"


class Symbol(NamedTuple):
    """A function, or with no `takes` a variable or a constant."""

    name: str
    takes: tuple[str, ...] = ()
    gives: str = NUMBER
    apply: Callable[..., Any] | None = None
    sign: str = ""  # written between its arguments
    constant: float | bool | None = None


def divide(top: Any, bottom: Any) -> Any:
    return np.where(np.abs(bottom) > 1e-9, np.divide(top, bottom), 1.0)


def log(value: Any) -> Any:
    return np.log(np.where(np.abs(value) > 1e-9, np.abs(value), 1.0))


def sqrt(value: Any) -> Any:
    return np.sqrt(np.abs(value))


_ONE, _TWO, _BOTH = (NUMBER,), (NUMBER, NUMBER), (BOOLEAN, BOOLEAN)
FUNCTIONS = {
    symbol.name: symbol
    for symbol in (
        Symbol("add", _TWO, NUMBER, np.add, "+"),
        Symbol("subtract", _TWO, NUMBER, np.subtract, "-"),
        Symbol("multiply", _TWO, NUMBER, np.multiply, "*"),
        Symbol("divide", _TWO, NUMBER, divide, "/"),
        Symbol("min", _TWO, NUMBER, np.minimum),
        Symbol("max", _TWO, NUMBER, np.maximum),
        Symbol("negative", _ONE, NUMBER, np.negative),
        Symbol("abs", _ONE, NUMBER, np.abs),
        Symbol("sin", _ONE, NUMBER, np.sin),
        Symbol("cos", _ONE, NUMBER, np.cos),
        Symbol("tanh", _ONE, NUMBER, np.tanh),
        Symbol("exp", _ONE, NUMBER, np.exp),
        Symbol("log", _ONE, NUMBER, log),
        Symbol("sqrt", _ONE, NUMBER, sqrt),
        Symbol("less", _TWO, BOOLEAN, np.less, "<"),
        Symbol("and", _BOTH, BOOLEAN, np.logical_and, "&"),
        Symbol("or", _BOTH, BOOLEAN, np.logical_or, "|"),
        Symbol("invert", (BOOLEAN,), BOOLEAN, np.logical_not),
        Symbol("where", (BOOLEAN, NUMBER, NUMBER), NUMBER, np.where),
    )
}
_SIGNS = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.Lt: "less",
    ast.BitAnd: "and",
    ast.BitOr: "or",
}


class Expression:
    """A formula to call with its variables, by name or in order. `len` counts its nodes."""

    def __init__(self, nodes: Sequence[Symbol], variables: Sequence[str]) -> None:
        self.nodes, self.variables = nodes, variables  # in prefix order

    def __call__(self, *ordered: Any, **named: Any) -> Any:
        values = dict(zip(self.variables, ordered, strict=False)) | named
        if missing := [name for name in self.variables if name not in values]:
            raise TypeError(f"the expression needs the variable {missing[0]}")
        stack: list[Any] = []
        with np.errstate(all="ignore"):
            for node in reversed(self.nodes):
                if node.apply:
                    stack.append(node.apply(*[stack.pop() for _ in node.takes]))
                else:
                    stack.append(values[node.name] if node.constant is None else node.constant)
        # A new array of the inputs' shape, even if the tree is a lone constant or variable.
        shape = np.broadcast_shapes(*(np.shape(values[name]) for name in self.variables))
        answer = np.empty(shape, bool if self.nodes[0].gives == BOOLEAN else float)
        answer[...] = stack[0]
        return answer[()]

    def __str__(self) -> str:
        stack: list[tuple[str, str]] = []  # each text bare, and as an operand
        for node in reversed(self.nodes):
            parts = [stack.pop() for _ in node.takes]
            if node.sign:
                text = f"{parts[0][1]} {node.sign} {parts[1][1]}"
            elif parts:
                text = f"{node.name}({', '.join(bare for bare, _ in parts)})"
            else:
                text = node.name
            stack.append((text, f"({text})" if node.sign else text))
        return stack[0][0]

    __repr__ = __str__

    def __len__(self) -> int:
        return len(self.nodes)


def parse(text: str) -> list[str | float]:
    """The names and numbers of a printed formula, in prefix order. Nothing is evaluated."""
    return _words(ast.parse(text.strip(), mode="eval").body)


def _words(node: ast.expr) -> list[str | float]:
    match node:
        case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]):
            if type(sign) in _SIGNS:
                return [_SIGNS[type(sign)], *_words(left), *_words(right)]
        case ast.Call(ast.Name(name), arguments, []):
            if name in FUNCTIONS and len(arguments) == len(FUNCTIONS[name].takes):
                return [name, *(word for argument in arguments for word in _words(argument))]
        case ast.Name(name) if name not in FUNCTIONS:
            return [name]
        case ast.Constant(bool(value)):
            return [str(value)]
        case ast.Constant(int(number) | float(number)):
            return [number]
        case ast.UnaryOp(ast.USub(), ast.Constant(int(number) | float(number))):
            return [-number]
    raise SyntaxError(ast.unparse(node))
