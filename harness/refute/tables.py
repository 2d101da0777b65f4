"""Whether the guards of a case table are disjoint and cover a domain, so that exactly one case applies anywhere."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from harness.expr import exact
from harness.expr.tree import Apply, Node, apply, parse_formula
from harness.refute import search
from harness.refute.cases import Effort
from harness.refute.evidence import Empty, Found, Search
from harness.refute.formal import Formal, Problem, Variable
from harness.refute.goals import Goal, Point, values_of


@dataclass(frozen=True)
class TableCheck:
    """A property is None where it could be neither proved nor refuted."""

    disjoint: bool | None
    covers: bool | None
    overlap: Point | None = None
    overlapping: tuple[int, ...] = ()
    """The guards that hold at `overlap`, counted from 0."""
    gap: Point | None = None

    @property
    def partition(self) -> bool:
        return bool(self.disjoint and self.covers)


def check_table(
    guards: Sequence[str], variables: Mapping[str, Variable], assume: Sequence[str] = (), effort: Effort = Effort()
) -> TableCheck:
    """A guard does not hold where it is undefined. Raises `BadInput` for text outside the expression language."""
    problem = Problem.of(Formal(vars=dict(variables), assume=tuple(assume), claim="true"))
    trees = [parse_formula(guard, variables) for guard in guards]
    holding = [apply("holds", tree) for tree in trees]

    def find(*conditions: Node) -> Search:
        goal = Goal.of(problem.domain, [*problem.assumptions, *conditions])
        return effort.apart(lambda: search.find(goal, effort), 1)

    count = total([apply("if", guard, Fraction(1), Fraction(0)) for guard in holding])
    overlap, gap = find(apply(">", count, Fraction(1))), find(apply("not", Apply("or", (*holding, False))))
    shared, missed = (found.point if isinstance(found, Found) else None for found in (overlap, gap))
    both = [] if shared is None else [n for n, guard in enumerate(holding) if exact.evaluate(guard, values_of(shared))]
    return TableCheck(_absent(overlap), _absent(gap), shared, tuple(both), missed)


def total(terms: Sequence[Node]) -> Node:
    """Their sum, as a shallow tree."""
    if len(terms) < 2:
        return terms[0] if terms else Fraction(0)
    return apply("+", total(terms[: len(terms) // 2]), total(terms[len(terms) // 2 :]))


def _absent(found: Search) -> bool | None:
    return False if isinstance(found, Found) else True if isinstance(found, Empty) and not found.bounds else None
