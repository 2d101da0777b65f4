"""Parses an expression to a small tree. Text is never evaluated."""

import ast
import re
from collections.abc import Collection
from dataclasses import dataclass
from fractions import Fraction

from harness.text import suggestion
from ledger.errors import BadInput

MAX_CHARACTERS, MAX_DEPTH = 2000, 50

_OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**",
    ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
    ast.And: "and", ast.Or: "or", ast.Not: "not", ast.USub: "neg", ast.UAdd: "pos",
}  # fmt: skip
_FUNCTIONS = {"abs": range(1, 2), "min": range(2, 100), "max": range(2, 100)}
_LOGIC, _COMPARISONS = ("and", "or", "not"), ("==", "!=", "<", "<=", ">", ">=")
_FOREIGN_CHARACTER = re.compile(r"[^A-Za-z0-9_+\-*/%<>=!(),. ]")
_NUMBER = re.compile(r"[0-9_]+\.?[0-9_]*|\.[0-9_]+")


@dataclass(frozen=True)
class Apply:
    operator: str
    operands: tuple["Node", ...]


Node = Apply | Fraction | bool | str
"""A string is a variable."""


def is_condition(node: Node) -> bool:
    return isinstance(node, bool) or (isinstance(node, Apply) and node.operator in _LOGIC + _COMPARISONS)


def variables(node: Node) -> set[str]:
    if isinstance(node, Apply):
        return {name for operand in node.operands for name in variables(operand)}
    return {node} if isinstance(node, str) else set()


def parse_condition(text: str, names: Collection[str]) -> Node:
    """Return the tree of an expression over the numbers in `names` that is true or false."""
    if len(text) > MAX_CHARACTERS:
        raise BadInput(f"An expression may have {MAX_CHARACTERS} characters at most.")
    text = " ".join(text.split())
    if foreign := _FOREIGN_CHARACTER.search(text):
        raise BadInput(f"{foreign[0]!r} has no meaning here. Join conditions with and, or, not; a power is **.")
    if glued := re.search(r"(?<![\w.])[0-9.][0-9_.]*[A-Za-z]\w*", text):
        raise BadInput(f"{glued[0]!r} is not a plain decimal number.")
    try:
        syntax = ast.parse(text, mode="eval").body
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise BadInput(f"{text!r} is not an expression. An example: levels_completed >= 1 and score > 2.5") from error
    node = _convert(syntax, text, names, MAX_DEPTH)
    if not is_condition(node):
        raise BadInput(f"{text!r} is a number, not a condition. Compare it with something.")
    return node


def _convert(syntax: ast.expr, text: str, names: Collection[str], depth: int) -> Node:
    source = text[syntax.col_offset : syntax.end_col_offset]
    if not depth:
        raise BadInput(f"An expression may be nested {MAX_DEPTH} deep at most.")

    def apply(operator: str, *parts: ast.expr) -> Apply:
        operands = tuple(_convert(part, text, names, depth - 1) for part in parts)
        if any(is_condition(operand) != (operator in _LOGIC) for operand in operands):
            raise BadInput(f"In {source!r}, {operator!r} needs {'conditions' if operator in _LOGIC else 'numbers'}.")
        return Apply(operator, operands)

    match syntax:
        case ast.Constant() | ast.Name() if source.lower() in ("true", "false"):
            return source.lower() == "true"
        case ast.Constant(value=int() | float()) if _NUMBER.fullmatch(source):
            return Fraction(source)
        case ast.Name(id=name):
            if name not in names:
                raise BadInput(f"There is no variable {name!r}. {suggestion(name, names)}")
            return name
        case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
            return apply(_OPERATORS[type(op)], operand)
        case ast.BinOp(op=op, left=left, right=right) if type(op) in _OPERATORS:
            return apply(_OPERATORS[type(op)], left, right)
        case ast.BoolOp(op=op, values=values):
            return apply(_OPERATORS[type(op)], *values)
        case ast.Compare(left=left, ops=[op], comparators=[right]) if type(op) in _OPERATORS:
            return apply(_OPERATORS[type(op)], left, right)
        case ast.Compare(ops=[_, _, *_]):
            raise BadInput(f"{source!r} chains comparisons. Write each one, joined by and.")
        case ast.Call(func=ast.Name(id=name), args=args, keywords=[]) if len(args) in _FUNCTIONS.get(name, ()):
            return apply(name, *args)
    raise BadInput(
        f"{source!r} is not allowed. There are numbers, variables, arithmetic, comparisons, abs, min and max."
    )
