"""A goal is the kind of point that a search looks for. Every question about a claim becomes one. No I/O."""

import functools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction

from harness.expr import exact
from harness.expr.exact import Incomputable, Meter, Number, Undefined
from harness.expr.spelling import number_text
from harness.expr.tree import LOOPS, Apply, Node, apply, parse_number, parts, substitute, variables
from ledger.errors import BadInput

POINT_STEPS = 20_000_000
"""For judging one point."""
CONSTANT_STEPS = 500_000
OPPOSITE = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
MIRRORED = {"==": "==", "!=": "!=", "<": ">", ">": "<", "<=": ">=", ">=": "<="}

Point = dict[str, str]
"""Each variable's value, as an expression."""


@dataclass(frozen=True)
class Range:
    """Both ends are included. None is no bound."""

    integer: bool
    low: int | Fraction | None = None
    high: int | Fraction | None = None

    def __contains__(self, value: Number) -> bool:
        if self.integer and exact.as_integer(value) is None:
            return False
        return (self.low is None or value >= self.low) and (self.high is None or value <= self.high)

    @property
    def centre(self) -> int | Fraction:
        """The value nearest to zero."""
        return self.low if self.low and self.low > 0 else self.high if self.high and self.high < 0 else 0

    def within(self, low: int | Fraction | None, high: int | Fraction | None) -> "Range":
        low = max((end for end in (self.low, low) if end is not None), default=None)
        high = min((end for end in (self.high, high) if end is not None), default=None)
        if self.integer:
            return Range(True, None if low is None else math.ceil(low), None if high is None else math.floor(high))
        return Range(False, low, high)


Domain = Mapping[str, Range]


@dataclass(frozen=True)
class Goal:
    """A point of the domain at which each condition is defined and true."""

    domain: Domain
    conditions: tuple[Node, ...]

    @staticmethod
    def of(domain: Domain, true: Iterable[Node], failing: Node | None = None) -> "Goal":
        """With `failing`, a point must also make that false or undefined."""
        conditions = [part for condition in true for part in conjuncts(condition)]
        narrow = _narrowed(domain, conditions)
        if failing is not None:
            conditions += _failure(failing, narrow)
        return Goal(_narrowed(narrow, conditions), tuple(conditions))

    @functools.cached_property
    def condition(self) -> Node:
        return apply("holds", Apply("and", (*self.conditions, True)))

    @functools.cached_property
    def steps(self) -> int:
        """The least that it costs to try a point."""
        return len(parts(self.condition))

    @property
    def hollow(self) -> bool:
        """Whether some variable has no value at all."""
        return any(s.low is not None and s.high is not None and s.low > s.high for s in self.domain.values())

    def met_by(self, point: Point) -> bool | None:
        """None where the evaluator cannot tell."""
        try:
            values = values_of(point)
            return inside(self.domain, values) and bool(exact.evaluate(self.condition, values, Meter(POINT_STEPS)))
        except (Undefined, BadInput):
            return None


def values_of(point: Point) -> dict[str, Number]:
    meter = Meter(POINT_STEPS)
    return {name: exact.prepare(parse_number(text), meter)({}) for name, text in point.items()}


def point_of(values: Mapping[str, int | Fraction]) -> Point:
    return {name: number_text(value) for name, value in values.items()}


def inside(domain: Domain, values: Mapping[str, Number]) -> bool:
    return values.keys() == domain.keys() and all(values[name] in span for name, span in domain.items())


def at(node: Node, point: Point) -> Node:
    return substitute(node, {name: parse_number(text) for name, text in point.items()})


def constant(node: Node) -> Fraction | None:
    """The node's value, if it has no variable and is rational."""
    if isinstance(node, Fraction):
        return node
    try:
        value = None if variables(node) else exact.evaluate(node, {}, Meter(CONSTANT_STEPS))
    except Undefined:
        return None
    return value if isinstance(value, Fraction) else None


def negation(node: Node) -> Node:
    """It is undefined exactly where the node is."""
    match node:
        case bool():
            return not node
        case Apply("not", (operand,)):
            return operand
        case Apply("and" | "or" as name, operands):
            return Apply("or" if name == "and" else "and", tuple(map(negation, operands)))
        case Apply(name, operands) if name in OPPOSITE:
            return Apply(OPPOSITE[name], operands)
    return apply("not", node)


def conjuncts(node: Node) -> list[Node]:
    match node:
        case Apply("and" | "holds", operands):
            return [part for operand in operands for part in conjuncts(operand)]
        case Apply("not", (operand,)) if (pushed := negation(operand)) != node:
            return conjuncts(pushed)
    return [node]


def _failure(claim: Node, domain: Domain) -> list[Node]:
    if total(claim, domain):
        return conjuncts(negation(claim))
    match claim:
        case Apply("or", (first, *rest)) if total(first, domain):
            return conjuncts(negation(first)) + _failure(Apply("or", tuple(rest)) if rest[1:] else rest[0], domain)
    return [apply("not", apply("holds", claim))]


def _narrowed(domain: Domain, conditions: Iterable[Node]) -> Domain:
    """Take in the conditions that compare a variable with a constant."""
    narrow = dict(domain)
    for condition in conditions:
        if not isinstance(condition, Apply) or condition.operator not in MIRRORED:
            continue
        left, right = condition.operands
        for name, sign, other in ((left, condition.operator, right), (right, MIRRORED[condition.operator], left)):
            if isinstance(name, str) and sign != "!=" and (end := constant(other)) is not None:
                strict = narrow[name].integer and sign in ("<", ">")
                low = None if "<" in sign else math.floor(end) + 1 if strict else end
                high = None if ">" in sign else math.ceil(end) - 1 if strict else end
                narrow[name] = narrow[name].within(low, high)
    return narrow


def is_integer(node: Node, domain: Domain) -> bool:
    """Whether it is plainly whole wherever it is defined."""
    match node:
        case str():
            return domain[node].integer
        case Fraction():
            return node.denominator == 1
        case Apply("//" | "floor" | "ceil" | "gcd" | "lcm" | "factorial" | "binomial", _):
            return True
        case Apply("+" | "-" | "*" | "%" | "neg" | "pos" | "abs" | "min" | "max", operands):
            return all(is_integer(operand, domain) for operand in operands)
        case Apply("if", (_, then, other)):
            return is_integer(then, domain) and is_integer(other, domain)
        case Apply("**", (base, exponent)):
            return is_integer(base, domain) and is_natural(exponent, domain)
        case Apply("sum" | "prod", (_, _, _, body)):
            return is_integer(body, in_loop(node, domain))
    return False


def in_loop(loop: Apply, domain: Domain) -> Domain:
    return {**domain, str(loop.operands[0]): Range(True, _least(loop.operands[1], domain))}


def _least(node: Node, domain: Domain) -> int | Fraction | None:
    """A number that the node is plainly never below."""
    match node:
        case str():
            return domain[node].low
        case Fraction():
            return node
        case Apply("+" | "*" as name, (left, right)):
            a, b = _least(left, domain), _least(right, domain)
            if a is not None and b is not None:
                return a + b if name == "+" else a * b if a >= 0 and b >= 0 else None
        case Apply("-", (left, Fraction() as right)) if (a := _least(left, domain)) is not None:
            return a - right
        case Apply("**", (base, _)) if (a := _least(base, domain)) is not None and a >= 0:
            return 0
        case Apply("factorial" | "abs" | "gcd" | "lcm" | "binomial" as name, _):
            return int(name == "factorial")
    return None


def is_natural(node: Node, domain: Domain) -> bool:
    return is_integer(node, domain) and (least := _least(node, domain)) is not None and least >= 0


def total(node: Node, domain: Domain) -> bool:
    """Whether it is plainly defined at every point of the domain."""
    if not isinstance(node, Apply) or node.operator == "holds":
        return True
    name, operands = node.operator, node.operands
    if name in LOOPS:
        limits = all(is_integer(limit, domain) and total(limit, domain) for limit in operands[1:3])
        return limits and total(operands[3], in_loop(node, domain))
    if not all(total(operand, domain) for operand in operands):
        return False
    if name in ("/", "//", "%"):
        return bool(constant(operands[1])) or (_least(operands[1], domain) or 0) > 0
    if name in ("**", "factorial", "binomial"):
        return all(is_natural(operand, domain) for operand in operands[name == "**" :])
    if name in ("gcd", "lcm"):
        return all(is_integer(operand, domain) for operand in operands)
    return name not in ("root", "root_of")


def fault(condition: Node, values: Mapping[str, Number]) -> str | None:
    """Say why the condition is not true at these values, or None if it is. Raises `Incomputable`."""
    try:
        return None if exact.evaluate(condition, values, Meter(POINT_STEPS)) else "It is false there."
    except Incomputable:
        raise
    except Undefined as undefined:
        return f"It is undefined there. {undefined}"
