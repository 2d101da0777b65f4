"""Parses an expression to a small tree. Text is never evaluated."""

import ast
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from fractions import Fraction

from harness.text import suggestion
from ledger.errors import BadInput

MAX_CHARACTERS, MAX_DEPTH = 2000, 50
LOOPS = ("sum", "prod", "all", "any")
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")

_OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**",
    ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
    ast.And: "and", ast.Or: "or", ast.Not: "not", ast.USub: "neg", ast.UAdd: "pos",
}  # fmt: skip
_ONE, _TWO, _SEVERAL = range(1, 2), range(2, 3), range(2, 100)
# What a registration may use is part of its format, so this first table never grows.
_BASIC = {"abs": _ONE, "min": _SEVERAL, "max": _SEVERAL}
FUNCTIONS = _BASIC | {
    "gcd": _SEVERAL, "lcm": _SEVERAL, "is_prime": _ONE, "factorial": _ONE, "binomial": _TWO, "floor": _ONE,
    "ceil": _ONE, "sqrt": _ONE, "root": _TWO, "root_of": range(4, 100), "implies": _TWO, "iff": _TWO,
    "holds": _ONE,
}  # fmt: skip
_LOGIC = ("and", "or", "not", "implies", "iff", "holds")
_CONDITIONS = frozenset((*_LOGIC, *COMPARISONS, "is_prime", "all", "any"))
_FOREIGN_CHARACTER = re.compile(r"[^A-Za-z0-9_+\-*/%<>=!(),. ]")
_GLUED = re.compile(r"(?<![\w.])[0-9.][0-9_.]*[A-Za-z]\w*")
_NUMBER = re.compile(r"[0-9_]+\.?[0-9_]*|\.[0-9_]+")


@dataclass(frozen=True)
class Apply:
    """The operands of a loop are its variable, start, stop and body; those of `if` are its test and both values."""

    operator: str
    operands: tuple["Node", ...]


Node = Apply | Fraction | bool | str
"""A string is a variable."""


def apply(operator: str, *operands: Node) -> Apply:
    return Apply(operator, operands)


def is_condition(node: Node) -> bool:
    return isinstance(node, bool) or (isinstance(node, Apply) and node.operator in _CONDITIONS)


def variables(node: Node) -> set[str]:
    if isinstance(node, Apply):
        found = {name for operand in node.operands for name in variables(operand)}
        return found - {node.operands[0]} if node.operator in LOOPS else found
    return {node} if isinstance(node, str) else set()


def parts(node: Node) -> list[Node]:
    """The node and all below it, each after its operands."""
    below = node.operands if isinstance(node, Apply) else ()
    return [*(part for operand in below for part in parts(operand)), node]


def substitute(node: Node, values: Mapping[str, Node]) -> Node:
    """No loop's variable may be among the names or in the values. The parser lets no name hide another."""
    if isinstance(node, Apply):
        return Apply(node.operator, tuple(substitute(operand, values) for operand in node.operands))
    return values.get(node, node) if isinstance(node, str) else node


def parse_condition(text: str, names: Collection[str]) -> Node:
    """Return the tree of an expression over the numbers in `names` that is true or false."""
    return _parse(text, names, full=False, condition=True)


def parse_formula(text: str, names: Collection[str]) -> Node:
    """A condition that may also use roots, loops and the functions of number theory."""
    return _parse(text, names, full=True, condition=True)


def parse_number(text: str) -> Node:
    return _parse(text, (), full=True, condition=False)


def _parse(text: str, names: Collection[str], *, full: bool, condition: bool) -> Node:
    if len(text) > MAX_CHARACTERS:
        raise BadInput(f"An expression may have {MAX_CHARACTERS} characters at most.")
    text = " ".join(text.split())
    if foreign := _FOREIGN_CHARACTER.search(text):
        raise BadInput(f"{foreign[0]!r} has no meaning here. Join conditions with and, or, not; a power is **.")
    if glued := _GLUED.search(text):
        raise BadInput(f"{glued[0]!r} is not a plain decimal number.")
    try:
        syntax = ast.parse(text, mode="eval").body
    except (SyntaxError, RecursionError, MemoryError) as error:
        if not isinstance(error, SyntaxError) or "nested" in error.msg:
            raise _too_deep() from error
        example = "x**2 + 1 >= 2*x" if full else "levels_completed >= 1 and score > 2.5"
        raise BadInput(f"{text!r} is not an expression. An example: {example}") from error
    node = _Converter(text, full).convert(syntax, names, MAX_DEPTH)
    if condition and not is_condition(node):
        raise BadInput(f"{text!r} is a number, not a condition. Compare it with something.")
    if not condition and is_condition(node):
        raise BadInput(f"{text!r} is a condition, not a number.")
    return node


def _too_deep() -> BadInput:
    return BadInput(f"An expression may be nested {MAX_DEPTH} deep at most.")


class _Converter:
    def __init__(self, text: str, full: bool) -> None:
        self._text, self._full, self._functions = text, full, FUNCTIONS if full else _BASIC

    def convert(self, syntax: ast.expr, names: Collection[str], depth: int) -> Node:
        source = self._text[syntax.col_offset : syntax.end_col_offset]
        if not depth:
            raise _too_deep()

        def operand(operator: str, part: ast.expr, condition: bool, known: Collection[str] = names) -> Node:
            if is_condition(node := self.convert(part, known, depth - 1)) != condition:
                raise BadInput(f"In {source!r}, {operator!r} needs {'conditions' if condition else 'numbers'}.")
            return node

        def call(operator: str, *given: ast.expr) -> Node:
            made = Apply(operator, tuple(operand(operator, part, operator in _LOGIC) for part in given))
            return _plainer(made) if self._full else made

        match syntax:
            case ast.Constant() | ast.Name() if source.lower() in ("true", "false"):
                return source.lower() == "true"
            case ast.Constant(value=int() | float()) if _NUMBER.fullmatch(source):
                return Fraction(source)
            case ast.Name(id=name):
                if name not in names:
                    raise BadInput(f"There is no variable {name!r}. {suggestion(name, names)}")
                return name
            case ast.UnaryOp(op=op, operand=only) if type(op) in _OPERATORS:
                return call(_OPERATORS[type(op)], only)
            case ast.BinOp(op=op, left=left, right=right) if type(op) in _OPERATORS:
                return call(_OPERATORS[type(op)], left, right)
            case ast.BoolOp(op=op, values=values):
                return call(_OPERATORS[type(op)], *values)
            case ast.Compare(left=left, ops=[op], comparators=[right]) if type(op) in _OPERATORS:
                return call(_OPERATORS[type(op)], left, right)
            case ast.Compare(ops=[_, _, *_]):
                raise BadInput(f"{source!r} chains comparisons. Write each one, joined by and.")
            case ast.Call(func=ast.Name(id=name), args=args, keywords=[]) if len(args) in self._functions.get(name, ()):
                return call(name, *args)
            case ast.IfExp(test=test, body=body, orelse=other) if self._full:
                return apply("if", operand("if", test, True), operand("if", body, False), operand("if", other, False))
            case ast.Call(
                func=ast.Name(id=name), args=[ast.GeneratorExp(elt=body, generators=[loop])], keywords=[]
            ) if self._full and name in LOOPS:
                index, limits = _loop(loop, names, source)
                start, stop = [Fraction(0), *(operand("range", limit, False) for limit in limits)][-2:]
                return apply(name, index, start, stop, operand(name, body, name in _CONDITIONS, [*names, index]))
        *most, last = list(self._functions) + list(LOOPS) * self._full
        raise BadInput(
            f"{source!r} is not allowed. There are numbers, variables, arithmetic, comparisons, {', '.join(most)} "
            f"and {last}."
        )


def _loop(loop: ast.comprehension, names: Collection[str], source: str) -> tuple[str, list[ast.expr]]:
    match loop:
        case ast.comprehension(
            target=ast.Name(id=index), iter=ast.Call(func=ast.Name(id="range"), args=limits, keywords=[]), ifs=[]
        ) if len(limits) in (1, 2) and index not in names and index.lower() not in ("true", "false"):
            if not loop.is_async:
                return index, limits
    raise BadInput(f"In {source!r}, write a loop as sum(k**2 for k in range(1, n + 1)), with a new name for k.")


def _plainer(node: Apply) -> Node:
    """The same with fewer kinds of operator."""
    match node:
        case Apply("implies", (premise, conclusion)):
            return apply("or", apply("not", premise), conclusion)
        case Apply("sqrt", (radicand,)):
            return apply("root", radicand, Fraction(2))
        case Apply("**", (base, exponent)) if (ratio := _literal(exponent)) and ratio.denominator > 1:
            return apply("**", apply("root", base, Fraction(ratio.denominator)), Fraction(ratio.numerator))
    return node


def _literal(node: Node) -> Fraction | None:
    match node:
        case Fraction():
            return node
        case Apply("neg", (operand,)) if value := _literal(operand):
            return -value
        case Apply("/", (top, Fraction() as bottom)) if bottom and (value := _literal(top)):
            return value / bottom
    return None
