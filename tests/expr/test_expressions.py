import contextlib
import random
from fractions import Fraction

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.expr.exact import Incomputable, Meter, Undefined, evaluate
from harness.expr.primes import is_prime
from harness.expr.spelling import spell
from harness.expr.tree import FUNCTIONS, parse_condition, parse_formula, parse_number
from ledger.errors import BadInput
from tests.expr.reference import condition, value_in_python


def value(text, **values):
    return evaluate(parse_formula(text, values), values, Meter(10**7))


def test_the_evaluator_and_the_speller_agree_with_python():
    rng, seen = random.Random(0), set()
    for _ in range(1500):
        text, point = condition(rng, 3), {name: rng.randint(-4, 4) for name in "xy"}
        seen.add(expected := value_in_python(text, point))
        for spelling in (text, spell(parse_formula(text, ["x", "y"]))):
            try:
                found = value(spelling, **point)
            except Undefined:
                found = None
            assert found == expected, (spelling, point)
    assert seen == {True, False, None}


@pytest.mark.parametrize(
    "text",
    [
        "sqrt(2)**2 == 2",
        "sqrt(2) + sqrt(3) == sqrt(5 + 2*sqrt(6))",
        "root(2 + sqrt(5), 3) + root(2 - sqrt(5), 3) == 1",
        "sqrt(10**40 + 1) != 10**20 + 1/(2*10**20)",
        "sqrt(10**40 + 1) - 10**20 == 1/(sqrt(10**40 + 1) + 10**20)",
        "root_of(1, 2, -2, 0, 1) == sqrt(2) and root_of(-2, 0, -2, 0, 1) == -sqrt(2)",
        "root_of(1, 2, -1, -1, 0, 0, 0, 1)**5 == root_of(1, 2, -1, -1, 0, 0, 0, 1) + 1",
        "floor(sqrt(2)*sqrt(8)) == 4 and ceil(sqrt(2)*sqrt(8)) == 4 and floor(-sqrt(2)) == -2",
        "7 % sqrt(2) == 7 - 4*sqrt(2) and is_prime(sqrt(7)**2) and not is_prime(2.5) and not is_prime(-7)",
        "4**0.5 == 2 and 8**(-2/3) == 1/4 and (-8)**(1/3) == -2 and 0**0 == 1",
        "sum(1/(sqrt(k) + sqrt(k + 1)) for k in range(1, 4)) == 1",
        "binomial(5, 2) == 10 and binomial(2, 5) == 0 and lcm(4, 6, 10) == 60 and gcd(0, -4) == 4",
        "any(k == 0 or 1/0 > 1 for k in range(9)) and implies(false, 1/0 > 1)",
    ],
)
def test_true_statements(text):
    assert value(text) is True


def test_random_radicals_compare_as_they_do_at_high_precision():
    rng = random.Random(1)

    def radical(depth):
        if not depth:
            return f"sqrt({rng.randint(1, 12)})"
        a, b = radical(depth - 1), radical(depth - 1)
        return rng.choice((f"({a} + {b})", f"({a}*{b})", f"({a}/{b})", f"sqrt({a} + 1)"))

    for _ in range(60):
        a, b = radical(2), radical(1)
        digits = int(sympy.sympify(a).evalf(80) * 10**50 + sympy.Rational(1, 10**20))
        assert value(f"floor({a} * 10**50) == {digits} and ({a} - {b})*({a} + {b}) == {a}**2 - {b}**2"), (a, b)


@pytest.mark.parametrize(
    "text",
    ["1/(sqrt(2)**2 - 2)", "sqrt(-1)", "0**-1", "factorial(-1)", "gcd(0.5, 2)", "5 % 0", "root_of(2, 3, -2, 0, 1)"],
)
def test_undefined_is_not_the_same_as_too_large(text):
    with pytest.raises(Undefined) as raised:
        value(f"{text} > 0")
    assert not isinstance(raised.value, Incomputable)


@pytest.mark.parametrize(
    "text",
    [
        "9**9**9 > 0",
        "factorial(10**9) > 0",
        "2**sqrt(2) > 0",
        "sum(1 for k in range(10**30)) > 0",
        "is_prime(10**100 + 267)",
    ],
)
def test_what_is_beyond_the_limits_has_no_answer(text):
    with pytest.raises(Incomputable):
        evaluate(parse_formula(text, ()), {}, Meter(10**5))


def test_primality():
    rng = random.Random(2)
    pseudoprimes = [2047, 3215031751, 3825123056546413051, 318665857834031151167461]
    proved = [2**127 - 1, 2**521 - 1, 3 * 2**189 + 1, 10888869450418352160768000001, 2**101 - 1]
    for n in [*range(-5, 5000), *pseudoprimes, *proved, *(rng.getrandbits(80) | 1 for _ in range(500))]:
        assert is_prime(n, lambda _: None) == sympy.isprime(n), n
    with pytest.raises(Incomputable, match="probably prime"):
        is_prime(3317044064679887385961981, lambda _: None)


@pytest.mark.parametrize(
    "text", ["sqrt(x) > 1", "is_prime(x)", "(1 if x > 0 else 2) > 1", "sum(k for k in range(3)) > x"]
)
def test_a_registrations_conditions_gain_nothing(text):
    parse_formula(text, "x")
    with pytest.raises(BadInput, match="is not allowed"):
        parse_condition(text, "x")


def test_a_condition_has_no_fractional_power():
    with pytest.raises(Undefined, match="whole exponent"):
        evaluate(parse_condition("x**0.5 > 1", "x"), {"x": Fraction(4)})


_WORDS = [*FUNCTIONS, *"xyk01(()),+-*/%<._", "2.5", "99999", "//", "**", "==", ">=", "!=", "and", "or", "not", "if"]
_WORDS += ["else", "lambda"]
_WORDS += ["sum(", "all(", "for k in range(", "for x in", "async", "yield", "await", "True", "None", "1e9", "*x", "="]


@settings(max_examples=600)
@given(st.lists(st.sampled_from(_WORDS), max_size=12).map(" ".join) | st.text(max_size=30))
def test_the_parser_gives_a_tree_or_a_refusal(text):
    for parse in (
        parse_number,
        lambda text: parse_formula(text, ["x", "y"]),
        lambda text: parse_condition(text, ["x", "y"]),
    ):
        with contextlib.suppress(BadInput, Undefined):
            evaluate(parse(text), {"x": 2, "y": Fraction(-1, 2)}, Meter(10**4))


def test_damaged_expressions_give_a_tree_or_a_refusal():
    rng, parsed = random.Random(3), 0
    for _ in range(3000):
        text = condition(rng, 2)
        start = rng.randrange(len(text))
        with contextlib.suppress(BadInput, Undefined):
            tree = parse_formula(f"{text[:start]}{rng.choice(_WORDS)}{text[start + rng.randint(0, 2) :]}", ["x", "y"])
            parsed += 1
            evaluate(tree, {"x": 3, "y": -2}, Meter(10**4))
    assert parsed > 100
