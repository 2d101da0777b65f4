"""Refuses a target that cannot be met, a falsifier that can never fire, and a pair that can both hold."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict
from fractions import Fraction
from typing import TYPE_CHECKING

from harness.expr import exact
from harness.expr.tree import Apply, Node, apply, parts, variables
from harness.games.catalogue import catalogue
from harness.games.player import Player
from harness.runs.outcome import VARIABLES, parse_condition
from harness.runs.receipts import NANOUSD
from harness.runs.register import Proposal
from harness.text import counted
from ledger.errors import Refused

if TYPE_CHECKING:
    from harness.guards._outcomes import Outcomes
    from harness.refute.evidence import Search
    from harness.refute.goals import Goal

Values = Mapping[str, int | Fraction]
_COUNTS = ("levels_completed", "games_won")
_WORK, _SECONDS, _MAX_COUNTS = 500, 20, 20_000


class _Undecided(Exception):
    pass


def _check(proposal: Proposal) -> Iterator[str]:
    terms, outcomes = proposal.plan.terms, _outcomes_of(proposal)
    stated = parse_condition(terms.falsifier)
    target, falsifier = has_truth(parse_condition(terms.target), True), has_truth(stated, True)
    used = variables(target) | variables(falsifier)
    scope = f"{counted(len(proposal.games), 'game')} and {counted(outcomes.budget, 'action')} for each"

    def shown(values: Values) -> str:
        return ", ".join(f"{name} = {_number(values[name])}" for name in VARIABLES if name in used) or "any run"

    for condition, fault in ((target, "target {} cannot be met"), (falsifier, "falsifier {} can never fire")):
        fault = fault.format(repr(terms.target if condition is target else terms.falsifier))
        try:
            if _find(outcomes, condition) is None:
                raise Refused(f"The {fault} with {scope}. {_ranges(outcomes)}")
        except _Undecided:
            yield f"It could not be ruled out that the {fault}."
    try:
        if (both := _find(outcomes, apply("and", target, falsifier))) is not None:
            raise Refused(
                f"The target {terms.target!r} and the falsifier {terms.falsifier!r} both hold for {shown(both)}, "
                f"which is within {scope}. Narrow one of them."
            )
    except _Undecided:
        yield "It could not be ruled out that target and falsifier both hold. Such a run would count as falsified."
    try:
        if (neither := _find(outcomes, apply("not", apply("or", target, falsifier)))) is not None:
            yield f"Neither target nor falsifier holds for {shown(neither)}. Such a run is inconclusive."
    except _Undecided:
        yield "It could not be ruled out that a run meets neither target nor falsifier, and is inconclusive."
    if any(isinstance(part, Apply) and part.operator in ("/", "//", "%") for part in parts(stated)):
        yield from _check_division(outcomes, target, stated, shown)


def _check_division(outcomes: "Outcomes", met: Node, falsifier: Node, shown: Callable[[Values], str]) -> Iterator[str]:
    """A run is a hit only where the falsifier is false, and a division by zero leaves it neither true nor false."""
    false, fault = has_truth(falsifier, False), "The target holds but the falsifier divides by zero"
    try:
        undefined = apply("not", apply("or", has_truth(falsifier, True), false))
        if (run := _find(outcomes, apply("and", met, undefined))) is not None:
            if _find(outcomes, apply("and", met, false)) is None:
                raise Refused(f"No run can be a hit. {fault} for {shown(run)}, and wherever else the target holds.")
            yield f"{fault} for {shown(run)}. Such a run is inconclusive."
    except _Undecided:
        yield "It could not be ruled out that the target holds where the falsifier divides by zero."


def has_truth(node: Node, truth: bool) -> Node:
    """A condition that is always defined, and holds just where a run's outcome takes the node to have this truth."""
    match node:
        case Apply("not", (operand,)):
            return has_truth(operand, not truth)
        case Apply("and" | "or" as operator, operands):
            joined = "and" if (operator == "and") == truth else "or"
            return Apply(joined, tuple(has_truth(operand, truth) for operand in operands))
    return apply("holds", node if truth else apply("not", node))


def _outcomes_of(proposal: Proposal) -> "Outcomes":
    from harness.guards._outcomes import Course, Outcomes

    courses, terms = [], proposal.plan.terms
    for game in proposal.games:
        levels = len(game.identity.baselines)
        if game.identity not in catalogue():  # Anyone else's baselines need not be one for each level.
            with Player(game) as player:
                levels = player.view.win_levels
        start = next((state.levels for state in proposal.origin[-1:] if state.game == game.identity), 0)
        courses.append(Course(max(levels, start + 1), game.identity.baselines, start))
    return Outcomes(courses, terms.budget.actions, terms.budget.nanousd, terms.mode == "practice")


def _find(outcomes: "Outcomes", condition: Node) -> Values | None:
    """The summary of a run that meets the condition, or None if it is proved that no run does."""
    from harness.refute.evidence import Empty, Found

    met, used = exact.prepare(condition, exact.Meter(10**8)), variables(condition)
    try:
        if used <= set(_COUNTS) and len(counts := list(outcomes.counts())) <= _MAX_COUNTS:
            return next(filter(met, (dict(zip(_COUNTS, pair, strict=True)) for pair in counts)), None)
        if found := next(filter(met, map(asdict, outcomes.extremes())), None):
            return found
        if isinstance(_ask(lambda: outcomes.outline([condition])), Empty):
            return None
        if found := next(filter(met, map(asdict, outcomes.samples())), None):
            return found
        if isinstance(_ask(lambda: outcomes.goal([condition], scored="score" in used, exact=False)), Empty):
            return None
        point = _ask(lambda: outcomes.goal([condition], scored="score" in used, exact=True))
        if isinstance(point, Found) and met(run := asdict(outcomes.run_of(point.point))):
            return run
    except exact.Incomputable:
        pass
    raise _Undecided


def _ask(goal: Callable[[], "Goal"]) -> "Search":
    from harness.refute.cases import Effort
    from harness.refute.evidence import Stuck
    from harness.refute.smt import Inexpressible
    from harness.refute.solver import Question, library

    def ask() -> "Search":
        try:
            return Question(goal()).ask(_WORK)
        except Inexpressible as error:
            return Stuck("unsupported", str(error))

    library()  # Once, where each worker would import it again.
    return Effort(seconds=_SECONDS).apart(ask, 1)


def _ranges(outcomes: "Outcomes") -> str:
    actions = outcomes.budget * len(outcomes.courses)
    most = asdict(outcomes.extremes()[-1]) | {"actions": actions, "resets": actions}
    most["usd"] = Fraction(outcomes.nanousd, NANOUSD)
    limits = ", ".join(f"{name} = {_number(value)}" for name, value in most.items())
    return f"At an action or more a level, a run reaches at most {limits}."


def _number(value: int | Fraction) -> str:
    short = f"{float(value):.10g}"
    return short if Fraction(short) == value else f"about {float(value):.6g}"


GUARD = _check
