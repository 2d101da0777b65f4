import itertools
import json
import random
from fractions import Fraction

import pytest

from harness.executor import LocalProcesses
from harness.expr.tree import parse_formula
from harness.refute import boxes, cases, middle, residues
from harness.refute.cases import Effort
from harness.refute.checker import check
from harness.refute.decide import decide
from harness.refute.evidence import Case, Decision, Empty, Found, Proof, Stuck
from harness.refute.formal import Problem
from harness.refute.goals import values_of
from harness.refute.inputs import read_claims
from harness.refute.polynomials import normal_form
from harness.refute.solver import Question, root_text
from ledger.errors import Rejected
from tests.expr.reference import condition, number, value_in_python
from tests.refute.claims import QUICK, decided, formal, integer, real
from tests.support import ROOT


def corpus(name):
    path = ROOT / "fixtures" / "claims" / f"{name}.jsonl"
    rows = map(json.loads, path.read_text().splitlines())
    return [pytest.param(asked.formal, row, id=asked.id) for asked, row in zip(read_claims(path), rows, strict=True)]


@pytest.mark.parametrize(("claim", "row"), corpus("easy") + corpus("hard"))
def test_the_labelled_claims(claim, row):
    expected = "vacuous" if "[vacuous]" in row["note"] else "proved" if row["truth"] else "refuted"
    if "[beyond-search]" in row["note"]:
        assert decided(claim).verdict == "holds_in_bounds"
    else:
        assert decided(claim, Effort()).verdict == expected
    if not row["truth"]:
        assert Problem.of(claim).breach({name: str(value) for name, value in row["witness"].items()})


@pytest.mark.parametrize(("claim", "row"), corpus("kinds"))
def test_other_kinds_of_claim(claim, row):
    open_ended = row["note"] in ("holds_in_bounds", "unknown")
    assert decided(claim, Effort(work=2) if open_ended else Effort()).verdict == row["note"]


def holds(text, point):
    return value_in_python(text, point) is True


def grid(claim):
    sides = [range(int(variable.min), int(variable.max) + 1) for variable in claim.values()]
    return [dict(zip(claim, values, strict=True)) for values in itertools.product(*sides)]


def random_bounds(rng):
    low = rng.randint(-5, 2)
    return integer(low, low + rng.randint(0, 7)) if rng.random() < 0.6 else integer(-4, 4)


@pytest.mark.parametrize("seed", range(8))
def test_each_method_agrees_with_brute_force_on_random_claims(seed):
    """Small domains are enumerated by default, so the other methods are also asked one by one."""
    rng, seen, effort = random.Random(seed), set(), Effort(work=2)
    for _ in range(25):
        assume = [condition(rng, 1) for _ in range(rng.randint(0, 1))]
        claim = formal(condition(rng, 2), *assume, x=random_bounds(rng), y=random_bounds(rng))
        points = [point for point in grid(claim.vars) if all(holds(text, point) for text in assume)]
        broken = [point for point in points if not holds(claim.claim, point)]
        decision = decided(claim, effort)
        seen.add(decision.verdict)
        assert decision.verdict == ("refuted" if broken else "proved" if points else "vacuous"), claim
        goal = Problem.of(claim).counterexamples
        if goal.hollow:
            continue
        box = boxes.box_of(goal.domain)
        proof = cases.split(goal, box, 9)
        scans = [cases.scan(goal, case.box, 10**7)[0] for case in proof.cases]
        assert (boxes.uncovered(box, proof), any(scans)) == (None, bool(broken)), claim
        others = [residues.search(goal, effort), middle.search_box(goal, box, effort)]
        for found in (Question(goal).glance(2), Question(goal, "x").glance(2), *others):
            if isinstance(found, Found):
                assert {name: int(value) for name, value in found.point.items()} in broken, claim
            assert not (isinstance(found, Empty) and broken), (claim, found)
    assert {"refuted", "proved"} <= seen


@pytest.mark.parametrize("seed", range(3))
def test_the_solvers_encoding_has_the_evaluators_values_and_gaps(seed):
    rng, settled = random.Random(seed), 0
    for _ in range(100):
        text, point = number(rng, 3), {name: Fraction(rng.randint(-5, 5), rng.choice((1, 1, 2))) for name in "xy"}
        if "**x" in text or "**y" in text:
            point = {name: Fraction(value.numerator) for name, value in point.items()}
        value = value_in_python(text, point)
        sorts = {name: (integer if v.denominator == 1 else real)(v, v) for name, v in point.items()}
        claim = formal(f"{text} == {text if value is None else value}", **sorts)
        problem = Problem.of(claim)
        true, false = (
            Question(goal).glance(5)
            for goal in (Problem.of(claim.assuming(claim.claim)).premises, problem.counterexamples)
        )
        assert not isinstance(false if value is None else true, Empty), (text, point)
        settled += isinstance(true if value is None else false, Empty)
    assert settled > 70


def test_for_each_there_is_agrees_with_brute_force():
    rng, seen = random.Random(1), set()
    for _ in range(30):
        claim = formal(condition(rng, 2), x=random_bounds(rng), exists={"y": random_bounds(rng)})
        lacking = [x for x in grid(claim.vars) if not any(holds(claim.claim, x | y) for y in grid(claim.exists))]
        seen.add(verdict := decided(claim, Effort(work=2)).verdict)
        assert verdict == ("refuted" if lacking else "proved"), claim
    assert len(seen) == 2


def test_meeting_in_the_middle_misses_no_solution():
    rng = random.Random(2)
    for _ in range(40):
        a, b, c, total = (rng.randint(-9, 9) for _ in range(4))
        text = f"{a}*x**3 + {b}*y*z - w**2 != {total * 11} + {c}*factorial(v)"
        claim = formal(text, x=integer(-3, 3), y=integer(1, 3), z=integer(0, 2), w=integer(-2, 1), v=integer(0, 3))
        goal = Problem.of(claim).counterexamples
        found = middle.search_box(goal, boxes.box_of(goal.domain), Effort())
        assert type(found) is (Found if cases.scan(goal, boxes.box_of(goal.domain), 10**7)[0] else Empty), text
    wrapped = Problem.of(formal("x != y + 2**64", x=integer(0, 9), y=integer(0, 9))).counterexamples
    assert isinstance(middle.search_box(wrapped, boxes.box_of(wrapped.domain), Effort()), Empty)


def test_the_cover_check_agrees_with_counting_points():
    rng, whole = random.Random(3), {"x": (-2, 3), "y": (-3, 3)}
    for _ in range(300):
        parts = [{name: (rng.randint(-4, 1), rng.randint(1, 4)) for name in whole} for _ in range(rng.randint(0, 5))]
        swaps, flips = (("x", "y"),) * rng.randint(0, 1), ("x",) * rng.randint(0, 1)
        proof = Proof(method="cases", cases=tuple(Case(box, "enumeration") for box in parts), flips=flips, swaps=swaps)
        inside = {p for box in parts for p in itertools.product(*(range(a, b + 1) for a, b in box.values()))}
        inside |= {(y, x) for x, y in inside if swaps}
        needed = {(abs(x) if flips else x, y) for x in range(-2, 4) for y in range(-3, 4)}
        assert (boxes.uncovered(whole, proof) is None) == (needed <= inside)


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("(x + y)**2 > 2*x", "0 < y*y + 2*x*y + x*x - 2*x", True),
        ("gcd(x, y) + abs(x - y) == 1", "1 == abs(y - x) + gcd(y, x)", True),
        ("x > 0 or y > 0", "y > 0 or x > 0", True),
        ("x == 0 or y/x > 0", "y/x > 0 or x == 0", False),
        ("x/x == 1", "1 == 1", False),
        ("x > y", "y > x", False),
    ],
)
def test_the_normal_form_keeps_gaps_and_order(first, second, same):
    domain = Problem.of(formal("true", x=integer(), y=integer())).domain
    assert (normal_form(parse_formula(first, "xy"), domain) == normal_form(parse_formula(second, "xy"), domain)) == same


def test_a_verdict_depends_on_the_work_limit_and_not_on_cores_or_history():
    claims = [
        formal("binomial(n, 2) != m**2 * 4 + 2 or n < m", n=integer(0), m=integer(0)),
        formal("x**2 + y != 7777.5", x=real(), y=real(50)),
    ]
    first = [decide(claim, Effort(5, executor=LocalProcesses(1))) for claim in claims]
    decide(formal("x*y*y < 10**9 + x", x=real(), y=real()), Effort())
    assert [decide(claim, Effort(5, executor=LocalProcesses(3))) for claim in claims] == first


def test_what_cannot_be_computed_is_no_counterexample():
    for claim in (formal("factorial(n) > 0", n=integer(10**9, 10**9)), formal("4**x > 0", x=real())):
        assert decided(claim, Effort(work=1)).verdict in ("unknown", "proved")
    assert isinstance(
        cases.scan(Problem.of(formal("2**n > 0", n=integer())).counterexamples, {"n": (10**9, 10**9)}, 99)[0], Stuck
    )


@pytest.mark.parametrize(
    ("claim", "assumption"),
    [("x**3 != -2/10**60", "x < 0"), ("x**5 != -3/10**90", "true"), ("(3*x - 1)**2 != 2/10**40", "3*x > 1")],
)
def test_an_irrational_counterexample_next_to_zero_or_to_its_twin_is_not_lost(claim, assumption):
    claim = formal(claim, assumption, x=real())
    assert decided(claim).verdict == "refuted"
    forged = Decision(verdict="proved", example={"x": "1" if "3*x" in assumption else "-1"}, proof=Proof(method="z3"))
    with pytest.raises(Rejected, match="no such point, but there is"):
        check(claim, forged, QUICK)


@pytest.mark.parametrize(
    ("coefficients", "low", "high"),
    [
        ([2, 0, 0, 1], -2, 0),
        ([2, 0, 0, 1], -2, 1),
        ([-2, 0, 0, 1], 0, 2),
        ([-2, 0, 1], -1, 2),
        ([-2, 0, 1], -2, 1),
        ([-1, -2, 1], 0, 3),
        ([1, 2, -1], -1, 2),
        ([-3, 0, 1, 0, 1], -2, 0),
        ([-3, 0, 1, 0, 1], -1, 2),
    ],
)
def test_a_root_is_spelled_from_any_interval_that_isolates_it(coefficients, low, high):
    x = values_of({"x": root_text(coefficients, Fraction(low), Fraction(high))})["x"]
    assert low < x < high
    assert sum(c * x**power for power, c in enumerate(coefficients)) == 0


def test_no_proof_rests_on_the_spelling_of_a_root(monkeypatch):
    monkeypatch.setattr("harness.refute.solver.root_text", lambda *_: "7")
    assert decide(formal("x**2 != 2", x=real()), QUICK).verdict == "unknown"


def test_a_point_found_by_symmetry_lies_within_lopsided_bounds():
    claim = formal("not is_prime(x**2 + 1) or x**2 < 101", x=integer(-20, 3))
    assert decided(claim, Effort(work=10, splits=4)).counterexample == {"x": "-14"}
