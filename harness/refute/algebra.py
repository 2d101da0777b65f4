"""What SymPy proposes: common roots modulo a prime, and solutions of Pell's equation, which can be very large."""

import functools
import math
from collections.abc import Iterator
from fractions import Fraction
from importlib import import_module
from typing import Any

from harness.expr.tree import Apply, Node, parts, variables
from harness.refute.evidence import Found, Search, Stuck
from harness.refute.goals import Goal, Point, point_of
from harness.refute.polynomials import Polynomial, add, degree, denominator, difference, expand, multiply

_MAX_DEGREE, _MAX_PELL, _TRIAL_DIVISORS = 32, 10**7, 100_000


def _pair(left: Node, right: Node) -> tuple[str, Polynomial, Polynomial] | None:
    """Two polynomials with whole coefficients in the same single variable."""
    names, f, g = variables(left) | variables(right), expand(left), expand(right)
    if len(names) == 1 and f and g and denominator(f) == denominator(g) == 1:
        return (names.pop(), f, g) if max(degree(f), degree(g)) <= _MAX_DEGREE else None
    return None


def _to_sympy(polynomial: Polynomial, **settings: Any) -> Any:
    sympy = import_module("sympy")
    terms = {(len(monomial),): coefficient.numerator for monomial, coefficient in polynomial.items()}
    return sympy.Poly(terms, sympy.Symbol("x"), **settings)


@functools.lru_cache(maxsize=64)
def common_factor_bound(left: Node, right: Node) -> int | None:
    """A number that gcd(left, right) always divides, by Bezout's identity, which is multiplied out to check it."""
    if not (pair := _pair(left, right)):
        return None
    name, f, g = pair
    u, v = (
        {(name,) * power: Fraction(int(c.p), int(c.q)) for (power,), c in cofactor.terms() if c}
        for cofactor in _to_sympy(f, domain="QQ").gcdex(_to_sympy(g, domain="QQ"))[:2]
    )
    return math.lcm(denominator(u), denominator(v)) if add(multiply(u, f), multiply(v, g)) == {(): 1} else None


def lifted(goal: Goal, residues: dict[str, int], modulus: int) -> Point:
    """A point with these residues, next to the domain's bounds."""
    values = {}
    for name, span in goal.domain.items():
        residue = residues.get(name, 0)
        if span.low is not None:
            values[name] = span.low + (residue - span.low) % modulus
        else:
            values[name] = residue if span.high is None else span.high - (span.high - residue) % modulus
    return point_of(values)


def _common_roots(goal: Goal) -> Iterator[Point]:
    for part in parts(goal.condition):
        match part:
            case Apply("gcd", (left, right)) if (pair := _pair(left, right)) and (
                n := common_factor_bound(left, right)
            ):
                sympy, (name, f, g) = import_module("sympy"), pair
                factors = sympy.factorint(n, limit=_TRIAL_DIVISORS, use_rho=False, use_pm1=False, use_ecm=False)
                for prime in filter(sympy.isprime, sorted(map(int, factors))):
                    common = _to_sympy(f, modulus=prime).gcd(_to_sympy(g, modulus=prime))
                    for root in sorted(int(root) % prime for root in common.ground_roots()) if common else ():
                        yield lifted(goal, {name: root}, prime)


def _pell(goal: Goal) -> Iterator[Point]:
    for condition in goal.conditions:
        if len(goal.domain) != 2 or not isinstance(condition, Apply) or condition.operator != "==":
            continue
        polynomial = difference(condition) or {}
        for x, y in (list(goal.domain), list(goal.domain)[::-1]):
            if polynomial.keys() == {(x, x), (y, y), ()}:
                d, n = (-polynomial[monomial] / polynomial[x, x] for monomial in ((y, y), ()))
                if d.denominator == n.denominator == 1 and 0 < d < _MAX_PELL > abs(n):
                    yield from (point_of({x: a, y: b}) for a, b in _pell_solutions(int(d), int(n)))


def _pell_solutions(d: int, n: int) -> Iterator[tuple[int, int]]:
    solve = import_module("sympy.solvers.diophantine.diophantine").diop_DN
    (p, q), *_ = ((int(a), int(b)) for a, b in solve(d, 1))
    solutions = [(int(a), sign * int(b)) for a, b in solve(d, n) for sign in (1, -1)]
    for _ in range(40):
        for a, b in solutions:
            yield from ((abs(a) * s, abs(b) * t) for s in (1, -1) for t in (1, -1))
        solutions = [(a * p + d * b * q, a * q + b * p) for a, b in solutions if a.bit_length() < 4000]


def search(goal: Goal) -> Search:
    for proposals in (_common_roots(goal), _pell(goal)):
        for point in proposals:
            if goal.met_by(point):
                return Found({name: point[name] for name in goal.domain})
    return Stuck("undecidable", "Algebra proposes no point.")
