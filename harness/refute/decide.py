"""From a formal claim to its verdict."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence

from harness.executor import LocalProcesses, Lost
from harness.expr.exact import Incomputable
from harness.refute import alternation, boxes, search
from harness.refute.cases import Effort
from harness.refute.evidence import Case, Decision, Empty, Found, Proof, Reason, Stuck
from harness.refute.formal import Formal, Problem
from harness.refute.goals import Goal
from harness.refute.solver import library
from ledger.errors import BadInput

_MEMORY_BYTES = 4 << 30


def unknown(reason: Reason, detail: str) -> Decision:
    return Decision(verdict="unknown", reason=reason, detail=detail)


def decide_all(formals: Sequence[Formal], effort: Effort) -> Iterator[tuple[int, Decision]]:
    """Decide each claim in a worker that is killed at the time limit. Yields them as they end."""
    if formals[1:]:
        library()  # Once, where each worker would import it again.
    tasks = [effort.task(functools.partial(decide, formal, effort)) for formal in formals]
    for index, result in LocalProcesses(effort.executor.workers, _MEMORY_BYTES).run(tasks):
        yield index, unknown("timeout", result.reason) if isinstance(result, Lost) else result


def decide(formal: Formal, effort: Effort) -> Decision:
    """In this process, with no limit on time."""
    try:
        problem = Problem.of(formal)
        return _existence(problem, effort) if problem.some and not problem.domain else _universal(problem, effort)
    except BadInput as refusal:
        return unknown("unsupported", f"It was refused. {refusal}")
    except Incomputable as error:
        return unknown("unsupported", str(error))


def _existence(problem: Problem, effort: Effort) -> Decision:
    if problem.unmet({}):
        return Decision(verdict="vacuous", proof=Proof(method="cases", cases=(Case({}, "enumeration"),)))
    found = alternation.witness(problem, {}, effort)
    if isinstance(found, Stuck):
        return unknown(found.reason, found.detail)
    if isinstance(found, Found):
        return Decision(verdict="proved", example=found.point)
    return Decision(verdict="refuted", counterexample={}, proof=found.proof)


def _universal(problem: Problem, effort: Effort) -> Decision:
    found = alternation.find(problem, effort) if problem.some else search.find(problem.counterexamples, effort)
    if isinstance(found, Found):
        if problem.some:
            absent = alternation.witness(problem, found.point, effort)
            if isinstance(absent, Empty):
                return Decision(verdict="refuted", counterexample=found.point, proof=absent.proof)
        elif problem.breach(found.point):
            return Decision(verdict="refuted", counterexample=found.point)
        return unknown("unsupported", "The exact evaluator did not confirm the counterexample that was proposed.")
    # No verdict in favour of a claim is given before a point is known about which it says something.
    effort, premises = dataclasses.replace(effort, splits=0), problem.premises
    met = search.find(premises, effort, any_point=True)
    if isinstance(met, Empty) and not met.bounds:
        return Decision(verdict="vacuous", proof=met.proof)
    if isinstance(found, Stuck):
        return unknown(found.reason, found.detail)
    if found.bounds and isinstance(met, Found):
        searched = Goal(boxes.confined(premises.domain, found.bounds), premises.conditions)
        met = met if searched.met_by(met.point) else search.find(searched, effort, any_point=True)
    if not isinstance(met, Found):
        where = f"with {boxes.show_box(found.bounds)}" if found.bounds else "at all"
        return unknown(
            "undecidable", f"There is no counterexample {where}, but nor was a point found that meets the assumptions."
        )
    if found.bounds:
        return Decision(verdict="holds_in_bounds", example=met.point, proof=found.proof, bounds=found.bounds)
    return Decision(verdict="proved", example=met.point, proof=found.proof)
