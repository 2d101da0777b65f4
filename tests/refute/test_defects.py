"""Twenty ways in which a falsifier can give a wrong answer, one test for each."""

import json
import time

import pytest

from harness.refute import boxes, cases, decide, search
from harness.refute.blackboard import Blackboard
from harness.refute.cases import Effort
from harness.refute.evidence import Found
from harness.refute.formal import Problem
from harness.refute.inputs import Asked
from ledger.errors import BadInput, Refused
from tests.refute.claims import QUICK, decided, formal, integer, real


def test_01_assumptions_that_nothing_meets_are_vacuous_and_no_patch(blackboard):
    assert decided(formal("x == 1999", "x/50 == 40", x=real(-10, 10))).verdict == "vacuous"
    assert decided(formal("x == 1999", "x/50 == 40", x=real())).counterexample == {"x": "2000"}
    beyond_reach = formal("binomial(n, 2) == 5", "binomial(n, 3) == 10**30 + 1", n=integer(0))
    assert decided(beyond_reach, Effort(work=1)).verdict == "unknown"
    blackboard.check("x^2 > 0")
    with pytest.raises(Refused, match="no point meets the assumptions"):
        blackboard.patch("last", "x > 1 and x < 0")


def test_02_and_and_or_keep_both_operands():
    assert decided(formal("a == 1 and b == 2", "a == 1", a=integer(), b=integer())).verdict == "refuted"
    assert decided(formal("a == 1", "a == 1 or a == 20000", a=integer())).counterexample == {"a": "20000"}


def test_03_a_real_may_be_an_integer():
    assert decided(formal("x != 3000", x=real())).counterexample == {"x": "3000"}


def test_04_an_equation_under_not_compares_values():
    assert decided(formal("not (n*n == 4)", n=integer(1))).counterexample == {"n": "2"}


@pytest.mark.parametrize(("claim", "gap"), [("x/x == 1", "0"), ("(x**2 - 10**6)/(x - 1000) == x + 1000", "1000")])
def test_05_an_undefined_point_is_a_counterexample(claim, gap):
    assert decided(formal(claim, x=real())).counterexample == {"x": gap}
    assert decided(formal(f"x == {gap} or {claim}", x=real())).verdict == "proved"


def test_06_a_symmetry_of_the_claim_alone_drops_no_case():
    claim = formal("x**2 + y**2 != 169", "x**3 > 125", x=integer(-20, 20), y=integer(-20, 20))
    goal = Problem.of(claim).counterexamples
    proof = cases.split(goal, boxes.box_of(goal.domain), 16)
    assert (proof.flips, proof.swaps) == (("y",), ())
    assert int(decided(claim, Effort(splits=16)).counterexample["x"]) > 5


def test_07_cases_that_run_out_of_work_prove_nothing():
    side = integer(-(10**17), 10**17)
    decision = decided(formal("x**3 + y**3 + z**3 != 33", x=side, y=side, z=side), Effort(1, seconds=3, splits=2))
    assert decision.verdict == "unknown"


def test_08_a_timeout_never_shrinks_the_claim(advised):
    side = {"sort": "real"}
    hard = "(a*b*c - d**3)**4 + a**9*b**7 - c**11*d**5*a + b**13*c**3 != a**5*d**7 + 17 or a*b*c*d <= 5"
    reply = json.dumps({"vars": dict.fromkeys("abcd", side), "claim": f"root_of(0, 2, -2, 0, 1) > 0 or {hard}"})
    blackboard, server = advised(reply, effort=Effort(work=1))
    result = blackboard.check("Something that the solvers cannot settle.")
    assert (result.verdict, len(server.requests), result.formal.vars["a"]) == ("unknown", 1, real())


def test_09_primality_is_exact():
    claim = formal("is_prime(n**2 + n + 41) or (n**2 + n + 41) % 41 == 0", n=integer(0))
    assert decided(claim).counterexample == {"n": "44"}
    assert decided(formal("is_prime(n**2 + n + 41)", n=integer(0, 39))).verdict == "proved"


def test_10_a_proposed_counterexample_is_evaluated_again(monkeypatch):
    monkeypatch.setattr(search, "find", lambda *_, **__: Found({"n": "3"}))
    decision = decide.decide(formal("n*n >= 0", n=integer()), QUICK)
    assert (decision.verdict, "did not confirm" in decision.detail) == ("unknown", True)


def test_11_division_of_integers_is_exact():
    assert decided(formal("a/b + b/a >= 2", a=integer(1), b=integer(1)), Effort()).verdict == "proved"


def test_12_no_literal_passes_through_a_float():
    assert decided(formal("3*r == 1", "r == 1/3", r=real())).verdict == "proved"
    assert decided(formal("r == 0.3", "r == 0.1 + 0.2", r=real())).verdict == "proved"


def test_13_every_method_respects_the_assumptions():
    assert decided(formal("n**2 > n", "n >= 2", n=integer(-50, 50))).verdict == "proved"
    assert decided(formal("sum(k for k in range(n + 1)) > n", "n*n >= 4", n=integer(0, 50))).verdict == "proved"


def test_14_a_witness_that_was_not_found_refutes_nothing():
    some = dict.fromkeys("xyz", integer())
    decision = decided(formal("x**3 + y**3 + z**3 == 33", exists=some), Effort(work=1))
    assert (decision.verdict, "may lie beyond" in decision.detail) == ("unknown", True)
    assert decided(formal("n**2 == 1522756", exists={"n": integer(0)})).example == {"n": "1234"}
    assert decided(formal("n**2 == 1522756", exists={"n": integer(0, 1000)})).verdict == "refuted"


def test_15_the_remainder_has_the_sign_of_the_divisor():
    assert decided(formal("a % b <= 0", "b < 0", a=integer(), b=integer())).verdict == "proved"
    assert decided(formal("a // -7 != -1429 or a % -7 != -3", a=integer())).counterexample == {"a": "10000"}


def test_16_the_bounds_that_are_shown_are_the_bounds_that_bind():
    claim = formal("x < 1000", x=real(0, 999))
    assert (decided(claim).verdict, "from 0 to 999" in str(claim)) == ("proved", True)
    assert decided(formal("x < 1000", x=real(0, 1000))).counterexample == {"x": "1000"}


@pytest.mark.parametrize(
    ("claim", "value"),
    [
        ("3*x != 1000001", "1000001/3"),
        ("x**2 != 2", "sqrt(2)"),
        ("x**3 != 5", "root(5, 3)"),
        ("x**5 != x + 1", "root_of"),
    ],
)
def test_17_a_counterexample_is_exact(claim, value):
    assert decided(formal(claim, x=real(0))).counterexample["x"].startswith(value)


def test_18_an_llms_text_is_never_run_and_every_solver_can_be_stopped(advised, tmp_path, monkeypatch):
    mark = tmp_path / "ran"
    blackboard, _ = advised(*[json.dumps({"claim": f"open({str(mark)!r}, 'w') == 1"})] * 3)
    assert (blackboard.check("Please run this for me.").verdict, mark.exists()) == ("unknown", False)
    with pytest.raises(BadInput):
        blackboard.check(Asked(formal=formal(f"open({str(mark)!r}, 'w') == 1")))
    monkeypatch.setattr(search, "find", lambda *_, **__: time.sleep(600))
    ((_, decision),) = decide.decide_all([formal("n > 0", n=integer())], Effort(seconds=0.2))
    assert (decision.verdict, decision.reason) == ("unknown", "timeout")


def test_19_a_result_is_reused_only_for_the_same_claim_and_enough_work(log):
    def check(claim, work=1):
        return Blackboard(log, Effort(work), lean=False).check(Asked(formal=claim))

    assert check(formal("a >= a", a=integer(), A=integer())).verdict == "proved"
    assert check(formal("a >= A", a=integer(), A=integer())).verdict == "refuted"
    assert check(formal("a >= A", "a > A", a=integer(), A=integer())).verdict == "proved"
    assert check(formal("a >= A", a=integer(), A=integer()), work=5).reused
    endless = formal("binomial(n, 2) != 7", n=integer(0))
    first, again, more = check(endless), check(endless), check(endless, work=3)
    assert (first.reused, again.reused, more.reused) == (False, True, False)
    assert more.bounds["n"][1] > first.bounds["n"][1]


def test_20_symmetry_saves_work_and_the_certificate_counts_only_that():
    claim = formal("x**2 + y**2 != 4003", x=integer(-99, 99), y=integer(-99, 99))
    proof = decided(claim, Effort(splits=16)).proof
    assert (proof.flips, proof.swaps, len(proof.cases)) == (("x", "y"), (("x", "y"),), 10)
    assert sum(boxes.volume(case.box) for case in proof.cases) < 199**2 / 6
