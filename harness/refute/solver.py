"""Asks Z3 for a point. Its models are proposals; its `unsat` is trusted, and every verdict that rests on it says so."""

import functools
import math
from collections.abc import Callable
from fractions import Fraction
from importlib import import_module
from typing import Any

from harness.expr.spelling import number_text
from harness.refute.evidence import Empty, Found, Proof, Search, Stuck
from harness.refute.formal import Problem
from harness.refute.goals import Goal, Point
from harness.refute.smt import Inexpressible, Scope, Script, Term, every

UNITS = 10_000
"""Of Z3's resource count, for each unit of work. It counts operations, not time."""
_ROUNDS = 8


@functools.cache
def library() -> Any:
    return import_module("z3")


class Question:
    """Raises `Inexpressible`."""

    def __init__(self, goal: Goal, induction: str = "") -> None:
        self.goal, self.script = goal, Script(goal.domain)
        self.scope = self.script.scope(goal.domain)
        asserted = [self.script.meets(goal.domain, goal.conditions, self.scope)]
        if induction:
            # The variable has a least value. So if there is a point, there is one whose predecessor is none.
            before = {**self.scope, induction: Term(f"(- {self.scope[induction].text} 1)", "Int")}
            asserted.append(f"(not {self.script.meets(goal.domain, goal.conditions, before)})")
        self.text = f"{''.join(self.script.lines)}(assert {every(*self.script.facts, *asserted)})"
        self.proof = Proof(method="induction" if induction else "z3", variable=induction)

    @property
    def decidable(self) -> bool:
        """Linear arithmetic and polynomials over the reals, for which Z3's methods are complete."""
        return not self.script.loose and not (self.script.nonlinear and self.script.integers)

    @property
    def stuck(self) -> Stuck:
        return Stuck("timeout" if self.decidable else "undecidable", "Z3 did not settle it within the work limit.")

    def glance(self, work: int) -> Search:
        """A short try in the context that is warm already, which saves more time than an easy question takes."""
        z3 = library()
        return self._ask(z3.Solver() if self.script.nonlinear else z3.SimpleSolver(), work * UNITS // 4)

    def ask(self, work: int) -> Search:
        """Each try has a context of its own, so what was asked before cannot change the answer."""
        z3 = library()
        makers = [z3.Solver, z3.SimpleSolver]
        if self.decidable and self.script.nonlinear:
            makers.insert(1, lambda ctx: z3.Tactic("qfnra-nlsat", ctx).solver())
        for make in makers:
            if not isinstance(found := self._ask(make(ctx=z3.Context()), work * UNITS), Stuck):
                break
        return found

    def _ask(self, solver: Any, units: int) -> Search:
        solver.from_string(self.text)
        return _answer(solver, units, self.scope, self.goal.met_by, self.proof, _ROUNDS) or self.stuck


def ask_each_has_one(problem: Problem, work: int, lacks: Callable[[Point], bool | None]) -> Search:
    """Look for a point that meets the assumptions and has no witness. `lacks` confirms one."""
    z3, script = library(), Script({**problem.domain, **problem.some})
    outer, inner = script.scope(problem.domain), script.scope(problem.some)
    premises = script.meets(problem.domain, problem.assumptions, outer)
    premises = every(premises, *script.take_facts())
    good = script.meets(problem.some, (problem.claim,), outer | inner)
    text = f"{''.join(script.lines)}(assert {premises})(assert (=> {every(*script.facts)} (not {good})))"
    for tactic in ("nlqsat", "default") if script.nonlinear and not script.integers else ("default", "smt"):
        context = z3.Context()
        given, fails = z3.parse_smt2_string(text, ctx=context)
        solver = z3.Tactic(tactic, context).solver()
        solver.add(given, z3.ForAll([_constant(term, context) for term in (*inner.values(), *script.helpers)], fails))
        if found := _answer(solver, work * UNITS, outer, lacks, Proof(method="z3")):
            return found
    return Stuck("undecidable", "Z3 did not settle it within the work limit.")


def _answer(
    solver: Any, units: int, scope: Scope, judge: Callable[[Point], bool | None], proof: Proof, rounds: int = 1
) -> Search | None:
    """A rational proposal that the judge finds wrong is ruled out, and Z3 is asked again."""
    z3 = library()
    constants = {name: _constant(term, solver.ctx) for name, term in scope.items()}
    for number in range(rounds):
        solver.set("rlimit", min(max(units // 4 if number else units, 1), 2**32 - 1))
        try:
            if (answer := solver.check()) != z3.sat:
                return Empty(proof) if answer == z3.unsat else None
            model = solver.model()
            values = {name: model.eval(constant, model_completion=True) for name, constant in constants.items()}
            point = {name: _text(value) for name, value in values.items()}
        except (z3.Z3Exception, Inexpressible, ValueError):
            return None
        if (met := judge(point)) is not False or not values:
            return Found(point) if met else None
        if any(map(z3.is_algebraic_value, values.values())):
            return None  # The judge saw only our spelling of it, and a proof must not rest on that.
        solver.add(z3.Or([constants[name] != value for name, value in values.items()]))
    return None


def _constant(term: Term, context: Any) -> Any:
    return (library().Int if term.sort == "Int" else library().Real)(term.text, context)


def _text(value: Any) -> str:
    z3 = library()
    if z3.is_int_value(value) or z3.is_rational_value(value):
        return str(value.as_string())
    if not z3.is_algebraic_value(value):
        raise Inexpressible
    low, high = (
        Fraction(z3.RatNumRef(end(value.ctx_ref(), value.as_ast(), 12), value.ctx).as_string())
        for end in (z3.Z3_get_algebraic_number_lower, z3.Z3_get_algebraic_number_upper)
    )
    return root_text([int(coefficient.as_string()) for coefficient in value.poly()], low, high)


def root_text(coefficients: list[int], low: Fraction, high: Fraction) -> str:
    """Spell the only root between `low` and `high`, with radicals where that is easy. An end may be zero."""
    constant, *middle, leading = coefficients
    sign, one_sided = "-" if low < 0 else "", not low < 0 < high
    if not any(middle) and one_sided:
        radicand = number_text(abs(Fraction(constant, leading)))
        return f"{sign}root({radicand}, {len(middle) + 1})" if middle[1:] else f"{sign}sqrt({radicand})"
    if len(middle) == 1:
        centre = Fraction(-middle[0], 2 * leading)
        square = centre**2 - Fraction(constant, leading)
        scale = math.isqrt(square.denominator)
        offset = f"sqrt({square.numerator})/{scale}" if 1 < scale**2 == square.denominator else f"sqrt({square})"
        larger = leading * (constant + middle[0] * high + leading * high**2) > 0
        return f"{centre} {'+' if larger else '-'} {offset}"
    if not any(coefficients[1::2]) and one_sided:
        return f"{sign}sqrt({root_text(coefficients[::2], *sorted((low**2, high**2)))})"
    return f"root_of({low}, {high}, {', '.join(map(str, coefficients))})"
