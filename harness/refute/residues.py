"""Reduces a goal over the integers to its residues. If no residue meets what is left, no integer meets the goal."""

import math
from collections.abc import Iterator
from fractions import Fraction

from harness.expr.tree import LOOPS, Apply, Node, apply, variables
from harness.refute import algebra
from harness.refute.boxes import domain_of, volume
from harness.refute.cases import Effort, solve, split
from harness.refute.evidence import Box, Empty, Found, Proof, Search, Stuck
from harness.refute.goals import Goal, constant
from harness.refute.polynomials import denominator, difference, expand

_FOR_EQUATIONS = (2, 3, 4, 5, 7, 8, 9, 11, 13, 16, 19, 25, 27, 31, 32, 37, 63)
_SMALL_PRIMES = (2, 3, 5, 7, 11, 13)


def period(node: Node) -> int | None:
    """A number that can be added to any integer variable without changing the node."""
    if not variables(node):
        return 1
    match node:
        case Apply("%", (top, bottom)) if (modulus := constant(bottom)) and (polynomial := expand(top)) is not None:
            return abs(modulus.numerator) * denominator(polynomial)
        case Apply("gcd", (left, right)):
            return algebra.common_factor_bound(left, right)
        case Apply(name, operands) if name not in LOOPS:
            periods = [period(operand) or 0 for operand in operands]
            return math.lcm(*periods) or None
    return None


def _congruence(condition: Node, modulus: int) -> Node | None:
    """What an equation between polynomials says modulo this number."""
    if isinstance(condition, Apply) and condition.operator == "==" and (polynomial := difference(condition)):
        whole = apply("*", Apply("-", condition.operands), Fraction(denominator(polynomial)))
        return apply("==", apply("%", whole, Fraction(modulus)), Fraction(0))
    return None


def reduced(goal: Goal, modulus: int) -> tuple[Goal, Box]:
    """A goal that the residues of every point of `goal` meet."""
    kept: list[Node] = []
    for condition in goal.conditions:
        if not all(goal.domain[name].integer for name in variables(condition)):
            continue
        if (own := period(condition)) and modulus % own == 0:
            kept.append(condition)
        elif congruence := _congruence(condition, modulus):
            kept.append(congruence)
        match condition:
            case Apply("is_prime", (str(name),)):
                below = [p for p in _SMALL_PRIMES if modulus % p == 0 and p < (goal.domain[name].low or 0)]
                kept += [apply("!=", apply("%", name, Fraction(prime)), Fraction(0)) for prime in below]
    used = set().union(*map(variables, kept))
    box = {name: (0, modulus - 1) for name in goal.domain if name in used}
    return Goal(domain_of(box), tuple(kept)), box


def _moduli(goal: Goal) -> Iterator[int]:
    periods = sorted({own for condition in goal.conditions if (own := period(condition))})
    yield from dict.fromkeys([*periods, math.lcm(*periods)] if periods else [])
    if any(_congruence(condition, 2) for condition in goal.conditions):
        yield from _FOR_EQUATIONS


def search(goal: Goal, effort: Effort) -> Search:
    for modulus in _moduli(goal):
        smaller, box = reduced(goal, modulus)
        if volume(box) * smaller.steps > effort.steps // (30 if modulus in _FOR_EQUATIONS else 1):
            continue
        found, _ = solve(smaller, split(smaller, box), effort)
        if isinstance(found, Empty):
            return Empty(Proof(method="residues", modulus=modulus))
        if isinstance(found, Found):
            residues = {name: int(text) for name, text in found.point.items()}
            if goal.met_by(point := algebra.lifted(goal, residues, modulus)):
                return Found(point)
    return Stuck("undecidable", "No modulus rules it out.")
