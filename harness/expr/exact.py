"""Evaluates a tree in exact rational arithmetic."""

import operator
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

from harness.expr.tree import Apply, Node

MAX_BITS = 1 << 20


class Undefined(Exception):
    """The expression has no value here, or none that is small enough to compute."""


def evaluate(node: Node, values: Mapping[str, Fraction]) -> Fraction | bool:
    match node:
        case str():
            return values[node]
        case Apply("and", operands):
            return all(evaluate(operand, values) for operand in operands)
        case Apply("or", operands):
            return any(evaluate(operand, values) for operand in operands)
        case Apply(name, operands):
            try:
                result = _OPERATIONS[name](*(evaluate(operand, values) for operand in operands))
            except ZeroDivisionError:
                raise Undefined("It divides by zero.") from None
            return result if isinstance(result, bool) else _small(Fraction(result))
        case _:
            return node


def _small(number: Fraction, times: int = 1) -> Fraction:
    if (max(abs(number.numerator), number.denominator) - 1).bit_length() * times > MAX_BITS:
        raise Undefined(f"It needs a number of more than {MAX_BITS} bits.")
    return number


def _power(base: Fraction, exponent: Fraction) -> Fraction:
    if exponent.denominator != 1:
        raise Undefined("A power needs a whole exponent.")
    return _small(base, abs(exponent.numerator)) ** exponent.numerator


_OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "//": operator.floordiv,
    "%": operator.mod, "**": _power, "neg": operator.neg, "pos": operator.pos, "abs": abs, "min": min, "max": max,
    "==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "not": operator.not_,
}  # fmt: skip
