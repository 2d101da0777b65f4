"""Checks a recorded verdict against its formal claim, from the evidence and by the method that it names."""

from typing import NoReturn

import msgspec

from harness.expr.exact import Incomputable
from harness.refute import alternation, boxes, cases, middle, residues
from harness.refute.cases import Effort
from harness.refute.evidence import Box, Decision, Found, Proof, Search, Stuck
from harness.refute.formal import Formal, Problem, show_point
from harness.refute.goals import Goal, Point
from harness.refute.receipts import Math
from harness.refute.smt import Inexpressible
from harness.refute.solver import Question
from ledger.errors import BadInput, CannotCheck


def trusts(decision: Decision) -> tuple[str, ...]:
    """What the verdict rests on, apart from the exact evaluator."""
    if not (proof := decision.proof):
        return ()
    if proof.method in ("z3", "induction") or any(case.by == "z3" for case in proof.cases):
        return ("Z3's unsat, and the encoding that it was given",)
    if proof.method == "meet-in-the-middle":
        return ("the join of sums modulo 2**64",)
    return ("the reduction to residues",) if proof.method == "residues" else ()


def check(formal: Formal, decision: Decision, effort: Effort) -> str:
    """Say what was checked, or raise `Rejected` or `CannotCheck`."""
    _check_shape(formal, decision)
    if decision.verdict == "unknown":
        return "It claims nothing."
    try:
        problem = Problem.of(formal)
    except BadInput as error:
        Math.FORM.fail(f"Its formal claim is not one. {error}")
    try:
        return _check(problem, decision, effort.scaled(4))
    except (Incomputable, Inexpressible) as error:
        raise CannotCheck(str(error)) from error


def _check_shape(formal: Formal, decision: Decision) -> None:
    """Each verdict has exactly its own kinds of evidence."""
    needed = {
        "refuted": {"counterexample", "proof"} if formal.exists else {"counterexample"},
        "proved": {"example"} if formal.exists and not formal.vars else {"example", "proof"},
        "holds_in_bounds": {"example", "proof", "bounds"},
        "vacuous": {"proof"},
        "unknown": {"reason", "detail"},
    }[decision.verdict]
    if (given := set(msgspec.to_builtins(decision)) - {"verdict"}) != needed:
        Math.SCOPE.fail(
            f"The verdict {decision.verdict} goes with {', '.join(sorted(needed))}, "
            f"but its evidence has {', '.join(sorted(given)) or 'nothing'}."
        )
    if decision.bounds is not None and not (decision.bounds and _fits(decision.bounds, formal)):
        Math.SCOPE.fail("Its bounds are not those of the claim's integer variables.")


def _fits(bounds: Box, formal: Formal) -> bool:
    return bounds.keys() == formal.vars.keys() and all(variable.sort == "int" for variable in formal.vars.values())


def _check(problem: Problem, decision: Decision, effort: Effort) -> str:
    proof, example, bounds = decision.proof, decision.example or {}, decision.bounds or {}
    if decision.counterexample is not None:  # 1. A counterexample meets the assumptions and breaks the claim.
        return _check_counterexample(problem, decision.counterexample, proof, effort)
    if proof is None:  # 2. What is said to exist does.
        if problem.unmet({}) or not _met(Goal(problem.some, (problem.claim,)), example):
            Math.EXAMPLE.fail(f"The claim is not true at {show_point(example):.200}.")
        return "The exact evaluator confirms the example."
    if decision.verdict == "vacuous":  # 3. No point meets the assumptions.
        _check_empty(problem.premises, proof, effort)
        return f"No point meets the assumptions, by {proof.method}."
    if not _met(Goal(boxes.confined(problem.domain, bounds), problem.assumptions), example):  # 4. Or some point does,
        Math.EXAMPLE.fail(f"Its example, {show_point(example):.200}, is outside the bounds or the assumptions.")
    if problem.some:  # 5. and none within the bounds breaks the claim.
        _expect_empty(_again_for_each(problem, proof, bounds, effort))
    else:
        goal = problem.counterexamples
        _check_empty(Goal(boxes.confined(goal.domain, bounds), goal.conditions), proof, effort)
    return f"A point meets the assumptions, and none {'within the bounds ' * bool(bounds)}breaks it, by {proof.method}."


def _met(goal: Goal, point: Point) -> bool:
    if (met := goal.met_by(point)) is None:
        raise CannotCheck(f"The exact evaluator cannot judge {show_point(point):.200}.")
    return met


def _check_counterexample(problem: Problem, point: Point, proof: Proof | None, effort: Effort) -> str:
    if unmet := problem.unmet(point):
        Math.COUNTEREXAMPLE.fail(f"{show_point(point):.200} is no counterexample. {unmet}")
    if proof:
        _check_empty(problem.witnesses(point), proof, effort)
        return f"Nothing makes the claim true there, by {proof.method}."
    if not (breach := problem.breach(point)):
        Math.COUNTEREXAMPLE.fail(f"{show_point(point):.200} is no counterexample. The claim is true there.")
    return f"The exact evaluator confirms the counterexample. {breach}"


def _again_for_each(problem: Problem, proof: Proof, bounds: Box, effort: Effort) -> Search:
    if proof == Proof(method="z3") and not bounds:
        return alternation.ask_z3(problem, effort)
    box = boxes.box_of(boxes.confined(problem.premises.domain, bounds))
    if proof != Proof(method="sweep") or box is None:
        _wrong_method(proof)
    if boxes.volume(box) > alternation.WHOLE_POINTS * effort.work:
        raise CannotCheck("It has more points than its work limit allows.")
    return alternation.sweep(problem, alternation.points_of(box), effort)


def _check_empty(goal: Goal, proof: Proof, effort: Effort) -> None:
    if goal.hollow:
        return
    box, span = boxes.box_of(goal.domain), goal.domain.get(proof.variable)
    if proof.method == "z3":
        _expect_empty(_ask(Question(goal), effort))
    elif proof.method == "induction" and span and span.integer and span.low is not None:
        _expect_empty(Question(goal, proof.variable).ask(effort.work))
    elif proof.method == "residues" and proof.modulus > 0:
        smaller, residue_box = residues.reduced(goal, proof.modulus)
        _expect_empty(cases.scan(smaller, residue_box, 64 * effort.steps)[0], f" modulo {proof.modulus}")
    elif proof.method == "meet-in-the-middle" and box is not None:
        _expect_empty(middle.search_box(goal, box, effort))
    elif proof.method == "cases" and box is not None:
        _check_cover(goal, box, proof)
        _expect_empty(cases.solve(goal, proof, effort.scaled(4))[0])
    else:
        _wrong_method(proof)


def _ask(question: Question, effort: Effort) -> Search:
    found = question.ask(effort.work)
    return question.glance(effort.work) if isinstance(found, Stuck) and question.decidable else found


def _check_cover(goal: Goal, box: Box, proof: Proof) -> None:
    named = {*proof.flips, *(name for pair in proof.swaps for name in pair)}
    if not named <= box.keys() or any(case.box.keys() != box.keys() for case in proof.cases):
        Math.COVER.fail("Its cases are not about the claim's variables.")
    changes = {f"the sign of {name}": boxes.flip(name) for name in proof.flips}
    changes |= {f"the order of {a} and {b}": boxes.swap(a, b) for a, b in proof.swaps}
    for what, change in changes.items():
        if not boxes.unchanged_by(goal, change):
            Math.SYMMETRY.fail(f"It leaves out cases as if {what} mattered to neither claim nor assumptions.")
    if (gap := boxes.uncovered(box, proof)) is not None:
        Math.COVER.fail(f"No case covers {boxes.show_box(gap) or 'the only point'}.")


def _wrong_method(proof: Proof) -> NoReturn:
    Math.COVER.fail(f"The method {proof.method} cannot cover the claim's whole domain.")


def _expect_empty(found: Search | None, where: str = "") -> None:
    if isinstance(found, Found):
        Math.NO_POINT.fail(f"It says that there is no such point{where}, but there is: {show_point(found.point):.200}.")
    if isinstance(found, Stuck):
        raise CannotCheck(found.detail)
