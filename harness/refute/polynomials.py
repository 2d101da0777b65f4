"""Polynomials with rational coefficients, and a normal form that shows when two expressions are the same. No I/O."""

import math
from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction

from harness.expr.spelling import number_text
from harness.expr.tree import LOOPS, Apply, Node
from harness.refute.goals import MIRRORED, Domain, constant, total

MAX_PRODUCTS, MAX_DEGREE = 20_000, 200

Polynomial = dict[tuple[str, ...], Fraction]
"""A monomial is its variables in order, each as often as its power. No coefficient is zero."""


def _collect(terms: Iterable[tuple[tuple[str, ...], Fraction]]) -> Polynomial:
    sums: Polynomial = defaultdict(Fraction)
    for monomial, coefficient in terms:
        sums[monomial] += coefficient
    return {monomial: coefficient for monomial, coefficient in sums.items() if coefficient}


def add(left: Polynomial, right: Polynomial, sign: int = 1) -> Polynomial:
    return _collect([*left.items(), *((monomial, sign * coefficient) for monomial, coefficient in right.items())])


def multiply(left: Polynomial, right: Polynomial) -> Polynomial:
    if len(left) * len(right) > MAX_PRODUCTS or degree(left) + degree(right) > MAX_DEGREE:
        raise OverflowError
    return _collect((tuple(sorted(m + n)), a * b) for m, a in left.items() for n, b in right.items())


def degree(polynomial: Polynomial) -> int:
    return max(map(len, polynomial), default=0)


def denominator(polynomial: Polynomial) -> int:
    return math.lcm(*(coefficient.denominator for coefficient in polynomial.values()))


def expand(node: Node) -> Polynomial | None:
    """None if it is no polynomial, or too large a one."""
    try:
        return _expand(node)
    except (OverflowError, ValueError):
        return None


def difference(comparison: Apply) -> Polynomial | None:
    return expand(Apply("-", comparison.operands))


def _expand(node: Node) -> Polynomial:
    match node:
        case str():
            return {(node,): Fraction(1)}
        case Apply("+" | "-" as name, (left, right)):
            return add(_expand(left), _expand(right), 1 if name == "+" else -1)
        case Apply("neg" | "pos" as name, (operand,)):
            return add({}, _expand(operand), 1 if name == "pos" else -1)
        case Apply("*", (left, right)):
            return multiply(_expand(left), _expand(right))
        case Apply("/", (top, bottom)) if divisor := constant(bottom):
            return multiply(_expand(top), {(): 1 / divisor})
    if (value := constant(node)) is not None:
        return _collect([((), value)])
    match node:
        case Apply("**", (base, exponent)) if (power := constant(exponent)) in range(MAX_DEGREE + 1):
            factor, result = _expand(base), _expand(Fraction(1))
            for _ in range(int(power or 0)):
                result = multiply(result, factor)
            return result
    raise ValueError


def _text(polynomial: Polynomial, scale: Fraction | int = 1) -> str:
    return "{" + " ".join(f"{number_text(c * scale)}:{'*'.join(m)}" for m, c in sorted(polynomial.items())) + "}"


def normal_form(node: Node, domain: Domain) -> str:
    """Equal texts mean equal values and equal gaps at every point of the domain. Unequal texts mean nothing."""
    if isinstance(node, bool):
        return str(node)
    if (polynomial := expand(node)) is not None:
        return _text(polynomial)
    assert isinstance(node, Apply)
    name, operands = node.operator, node.operands
    if name in MIRRORED and (polynomial := difference(node)):
        leading = polynomial[max(polynomial)]
        return f"({name if leading > 0 else MIRRORED[name]} {_text(polynomial, 1 / leading)})"
    if name == "abs" and (polynomial := expand(operands[0])):
        return f"(abs {_text(polynomial, 1 if polynomial[max(polynomial)] > 0 else -1)})"
    if name in ("+", "*"):
        operands = _flattened(node, name)
    if name in (">", ">="):
        name, operands = MIRRORED[name], operands[::-1]
    if name in LOOPS:
        return repr(node)
    texts = [normal_form(operand, domain) for operand in operands]
    # The order of `and` and `or` decides where they are undefined.
    unordered = total(node, domain) if name in ("and", "or") else name in _COMMUTATIVE
    return f"({name} {' '.join(sorted(texts) if unordered else texts)})"


_COMMUTATIVE = ("+", "*", "==", "!=", "iff", "min", "max", "gcd", "lcm")


def _flattened(node: Node, name: str) -> tuple[Node, ...]:
    if isinstance(node, Apply) and node.operator == name:
        return tuple(part for operand in node.operands for part in _flattened(operand, name))
    return (node,)
