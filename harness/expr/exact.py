"""The exact evaluator, over integers, fractions and real algebraic numbers. It judges every counterexample."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from typing import Any

from harness.expr import algebraic
from harness.expr.algebraic import Algebraic, Number
from harness.expr.errors import Incomputable, Undefined
from harness.expr.primes import is_prime
from harness.expr.tree import COMPARISONS, LOOPS, Apply, Node, parts

__all__ = ["Incomputable", "Meter", "Number", "Undefined", "evaluate", "prepare"]

MAX_BITS = 1 << 20
MAX_FACTORIAL = 50_000
_SMALL = 1 << 256

Values = Mapping[str, Number]
Prepared = Callable[[Values], Any]


class Meter:
    """Counts steps of about one small addition each, so that a limit falls at the same place on any machine."""

    def __init__(self, limit: float = math.inf) -> None:
        self.limit, self.spent = limit, 0

    def charge(self, steps: int) -> None:
        self.spent += steps
        if self.spent > self.limit:
            raise Incomputable("It needs more steps than the work limit allows.")


def evaluate(node: Node, values: Values, meter: Meter | None = None) -> Fraction | Algebraic | bool:
    result = prepare(node, meter or Meter())(values)
    return result if isinstance(result, bool | Algebraic) else Fraction(result)


def prepare(node: Node, meter: Meter) -> Prepared:
    """Return the function that gives the node's value at a point. A whole result may be an `int`."""
    if isinstance(node, str):
        return operator.itemgetter(node)
    if not isinstance(node, Apply):
        value = node.numerator if isinstance(node, Fraction) and node.denominator == 1 else node
        return lambda _: value
    name, operands = node.operator, [prepare(operand, meter) for operand in node.operands]
    if name in LOOPS:
        return _loop(node, operands, meter)
    if name in ("and", "or", "not", "if", "holds"):
        return _logic(name, operands)
    operation, first, last = _OPERATIONS[name], operands[0], operands[-1]
    if name in (*COMPARISONS, "iff"):
        return lambda values: operation(first(values), last(values))
    if name == "is_prime":
        return lambda values: operation(first(values), meter)

    def binary(values: Values) -> Any:
        result = operation(first(values), last(values))
        return result if type(result) is int and -_SMALL < result < _SMALL else _settled(result, meter)

    if len(operands) == 2:
        return binary
    return lambda values: _settled(operation(*[operand(values) for operand in operands]), meter)


def _logic(name: str, operands: list[Prepared]) -> Prepared:
    first, deciding = operands[0], name == "or"

    def short_circuit(values: Values) -> bool:
        for operand in operands:
            if operand(values) == deciding:
                return deciding
        return not deciding

    def holds(values: Values) -> Any:
        try:
            return first(values)
        except Incomputable:
            raise
        except Undefined:
            return False

    if name == "not":
        return lambda values: not first(values)
    if name == "if":
        return lambda values: operands[1 if first(values) else 2](values)
    return holds if name == "holds" else short_circuit


def _loop(node: Apply, operands: list[Prepared], meter: Meter) -> Prepared:
    name, index, (_, start, stop, body) = node.operator, str(node.operands[0]), operands
    steps = len(parts(node.operands[3])) + 3

    def terms(values: Values) -> Iterator[Any]:
        inner = dict(values)
        for inner[index] in range(_whole(start(values), "range"), _whole(stop(values), "range")):
            meter.charge(steps)
            yield body(inner)

    def fold(values: Values) -> Number:
        total: Number = int(name == "prod")
        for term in terms(values):
            total = _settled(total * term if name == "prod" else total + term, meter)
        return total

    if name in ("all", "any"):
        return lambda values: (all if name == "all" else any)(terms(values))
    return fold


def _settled(number: Number, meter: Meter) -> Number:
    if isinstance(number, Algebraic):
        meter.charge(200)
        return number
    words = _bits(number) >> 6
    meter.charge(words // 2 + words * words // 256 + (2 if type(number) is int else 12))
    return number.numerator if number.denominator == 1 else number


def _bits(number: int | Fraction, times: int = 1) -> int:
    bits = (max(abs(number.numerator), number.denominator) - 1).bit_length() * times
    if bits > MAX_BITS:
        raise Incomputable(f"It needs a number of more than {MAX_BITS} bits.")
    return bits


def as_integer(number: Number) -> int | None:
    if type(number) is int:
        return number
    below = math.floor(number)
    return below if number == below else None


def _whole(number: Number, function: str) -> int:
    if (whole := as_integer(number)) is None:
        raise Undefined(f"It gives {function} a number that is not whole.")
    return whole


def _dividing(operation: Callable[[Any, Any], Number]) -> Callable[[Number, Number], Number]:
    def divide(top: Number, bottom: Number) -> Number:
        if bottom == 0:
            raise Undefined("It divides by zero.")
        return operation(top, bottom)

    return divide


_divide = _dividing(lambda top, bottom: Fraction(top, bottom) if type(top) is type(bottom) is int else top / bottom)


def _power(base: Number, exponent: Number) -> Number:
    if type(base) is type(exponent) is int and 0 <= exponent < 1024 and -_SMALL < base < _SMALL:
        return base**exponent  # type: ignore[no-any-return]
    if (whole := as_integer(exponent)) is None:
        raise Incomputable("A power needs a whole exponent.")
    if isinstance(base, Algebraic):
        result: Number = base ** abs(whole)
    else:
        _bits(base, abs(whole))
        result = base ** abs(whole)
    return result if whole >= 0 else _divide(1, result)


def _natural(number: Number, function: str) -> int:
    if (whole := _whole(number, function)) < 0:
        raise Undefined(f"It gives {function} a negative number.")
    return whole


def _factorial(number: Number) -> int:
    if (whole := _natural(number, "factorial")) > MAX_FACTORIAL:
        raise Incomputable(f"It needs the factorial of a number above {MAX_FACTORIAL}.")
    return math.factorial(whole)


def _binomial(top: Number, bottom: Number) -> int:
    n, k = _natural(top, "binomial"), _natural(bottom, "binomial")
    _bits(n, max(0, min(k, n - k)))
    return math.comb(n, k)


def _is_prime(number: Number, meter: Meter) -> bool:
    return is_prime(as_integer(number) or 0, meter.charge)


_OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": _divide, "//": _dividing(operator.floordiv),
    "%": _dividing(operator.mod), "**": _power, "neg": operator.neg, "pos": operator.pos, "abs": abs, "min": min,
    "max": max, "==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt,
    ">=": operator.ge, "iff": operator.eq, "floor": math.floor, "ceil": lambda number: -math.floor(-number),
    "is_prime": _is_prime, "factorial": _factorial, "binomial": _binomial,
    "gcd": lambda *numbers: math.gcd(*[_whole(number, "gcd") for number in numbers]),
    "lcm": lambda *numbers: math.lcm(*[_whole(number, "lcm") for number in numbers]),
    "root": lambda radicand, degree: algebraic.root(radicand, _natural(degree, "root")),
    "root_of": lambda low, high, *numbers: algebraic.root_of(low, high, [_whole(n, "root_of") for n in numbers]),
}  # fmt: skip
