"""Random expressions, and their values by Python's own arithmetic, which shares no code with the product."""

import math
import re
from fractions import Fraction


def number(rng, depth):
    if not depth or rng.random() < 0.15:
        return rng.choice(("x", "y", "x", "y", f"({rng.randint(-3, 6)})", "0.5"))
    a, b = number(rng, depth - 1), number(rng, depth - 1)
    # Python's // gives an int, and two of those would divide as floats. Adding a zero makes it a Fraction again.
    forms = [f"({a} {sign} {b})" for sign in ("+", "-", "*", "+", "*", "/", "%")] + [f"({a} // {b} + 0)"]
    forms += [f"({a} % {rng.randint(2, 5)})", f"({a})**{rng.randint(-1, 3)}", f"(-{a})", f"abs({a})", f"min({a}, {b})"]
    forms += [f"gcd({a}, {b})", f"floor({a})", f"ceil({a})", "factorial(x)", "2**y", f"({a} if x < y else {b})"]
    return rng.choice(
        [*forms, f"{rng.choice(('sum', 'prod'))}({rng.choice(('k', 'k*x', '1/k'))} for k in range(x, y))"]
    )


def condition(rng, depth):
    if depth > 1 and rng.random() < 0.5:
        a, b = condition(rng, depth - 1), condition(rng, depth)
        return rng.choice((f"({a} and {b})", f"({a} or {b})", f"({a} or {b})", f"(not {a})", f"iff({a}, {b})"))
    if rng.random() < 0.1:
        return f"is_prime({number(rng, depth)})"
    return f"({number(rng, depth)} {rng.choice(('==', '!=', '!=', '<', '<=', '>', '>='))} {number(rng, depth)})"


def _whole(value):
    if value.denominator != 1:
        raise ValueError
    return int(value)


_FUNCTIONS = {
    "F": Fraction,
    "floor": lambda a: Fraction(math.floor(a)),
    "ceil": lambda a: Fraction(math.ceil(a)),
    "gcd": lambda a, b: Fraction(math.gcd(_whole(a), _whole(b))),
    "factorial": lambda a: Fraction(math.factorial(_whole(a))),
    "is_prime": lambda a: a.denominator == 1 and a > 1 and all(int(a) % d for d in range(2, math.isqrt(int(a)) + 1)),
    "range": lambda a, b: map(Fraction, range(_whole(a), _whole(b))),
    "sum": lambda terms: Fraction(sum(terms)),
    "prod": lambda terms: Fraction(math.prod(terms)),
    "iff": lambda a, b: a == b,
}


def value_in_python(text, point):
    """None where it is undefined."""
    source = re.sub(r"[\d.]+", r'F("\g<0>")', text)
    try:
        return eval(source, _FUNCTIONS | {name: Fraction(value) for name, value in point.items()})
    except (ZeroDivisionError, ValueError):
        return None
