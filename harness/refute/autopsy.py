"""A claim's steps, and the search for a missing assumption, with no LLM."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations, permutations

from harness.expr.spelling import spell
from harness.expr.tree import Apply, Node, apply, parts, variables
from harness.refute.cases import Effort
from harness.refute.decide import decide
from harness.refute.formal import Formal, Problem
from harness.refute.goals import Point, constant, fault, values_of
from harness.refute.patches import plain_objection
from ledger.errors import BadInput

_ZERO = Fraction(0)
_MAX_TRIED = 40


def _needs(problem: Problem) -> list[tuple[Node, Node]]:
    """Each part of the claim that can be undefined, with the condition under which it is not."""
    found: dict[Node, Node] = {}
    for part in parts(problem.claim):
        match part:
            case Apply("/" | "//" | "%", (_, divisor)):
                found[part] = apply("!=", divisor, _ZERO)
            case Apply("root", (radicand, degree)) if (constant(degree) or 0) % 2 == 0:
                found[part] = apply(">=", radicand, _ZERO)
            case Apply("factorial", (number,)):
                found[part] = apply(">=", number, _ZERO)
    return [(part, need) for part, need in found.items() if set() < variables(need) <= problem.domain.keys()]


def outline(formal: Formal) -> list[str]:
    """The steps of a claim that came with none."""
    try:
        needs = _needs(Problem.of(formal))
    except BadInput:
        needs = []
    some = ", ".join(variable.describe(name) for name, variable in formal.exists.items())
    return [
        *(f"Take any {variable.describe(name)}." for name, variable in formal.vars.items()),
        *(f"Assume {assumption}." for assumption in formal.assume),
        *(f"{spell(part)} is defined." for part, _ in needs),
        f"Then for some {some}, {formal.claim}." if some else f"Then {formal.claim}.",
    ]


def diagnose(formal: Formal, counterexample: Point, effort: Effort) -> tuple[str, str]:
    """The step of the outline that fails, and a simple assumption under which the claim holds, if there is one."""
    problem, values = Problem.of(formal), values_of(counterexample)
    unmet = [(part, need) for part, need in _needs(problem) if fault(need, values)]
    if unmet and (problem.some or "undefined" in (problem.breach(counterexample) or "")):
        needed = dict.fromkeys(spell(need) for _, need in _needs(problem))
        for assumption in (" and ".join(needed), spell(unmet[0][1])):
            if not plain_objection(formal, counterexample, assumption):
                return f"{spell(unmet[0][0])} is defined.", assumption
    guesses = (
        guess for guess in _guesses(formal, counterexample) if not plain_objection(formal, counterexample, guess)
    )
    bounded = ""
    for _, guess in zip(range(_MAX_TRIED), guesses, strict=False):
        verdict = decide(formal.assuming(guess), effort.scaled(0.01)).verdict
        if verdict == "proved":
            return outline(formal)[-1], guess
        bounded = bounded or guess * (verdict == "holds_in_bounds")
    return outline(formal)[-1], bounded


def _guesses(formal: Formal, point: Point) -> Iterator[str]:
    """Roughly from the weakest to the strongest."""
    yield from (f"{a} != {b}" for a, b in combinations(point, 2))
    yield from (f"{name} != {value}" for name, value in point.items())
    for test in (">= 0", "> 0"):
        yield from (f"{name} {test}" for name in point)
        yield " and ".join(f"{name} {test}" for name in point)
    yield from (f"{a} {sign} {b}" for sign in (">=", ">") for a, b in permutations(point, 2))
    for name, value in point.items():
        if formal.vars[name].sort == "int":
            yield f"{name} % 2 == {(int(value) + 1) % 2}"
            yield from (f"{name} > {int(value) + more}" for more in range(5))
        else:
            yield from (f"{name} >= 1", f"{name} > 1", f"{name} > {value}")
    yield from (f"{name} < {value}" for name, value in point.items())
