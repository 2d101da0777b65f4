"""Looks for a point that meets a goal, with the cheapest methods first."""

import functools
import itertools
from collections.abc import Iterator
from fractions import Fraction

from harness.expr import exact
from harness.expr.exact import Incomputable, Meter
from harness.refute import algebra, boxes, cases, middle, residues
from harness.refute.cases import Effort
from harness.refute.evidence import Empty, Found, Proof, Search, Stuck
from harness.refute.goals import Goal, Range, point_of
from harness.refute.smt import Inexpressible
from harness.refute.solver import Question

SOLVER_SHARE = 0.1
"""Of the time limit, for each call of Z3 outside the fragments that it decides."""
_FIRST_POINTS, _LAST_POINTS, _SMALL_DOMAIN = 16, 200, 300_000


def find(goal: Goal, effort: Effort, *, any_point: bool = False) -> Search:
    """Unless `any_point` is set, the point does not depend on what this process has solved before."""
    if goal.hollow:
        return Empty(Proof(method="cases"))
    bounded, stuck = list[Empty](), list[Stuck]()
    for found in _attempts(goal, effort, any_point):
        if isinstance(found, Stuck):
            stuck.append(found)
        elif isinstance(found, Empty) and found.bounds:
            bounded.append(found)
        else:
            return found
    return max(bounded, key=lambda empty: boxes.volume(empty.bounds or {})) if bounded else stuck[-1]


def _attempts(goal: Goal, effort: Effort, any_point: bool) -> Iterator[Search]:
    whole = boxes.box_of(goal.domain)
    if whole is not None and effort.splits:
        yield cases.as_asked(goal, whole, effort)
        return
    small = whole is not None and boxes.volume(whole) * goal.steps <= _SMALL_DOMAIN
    yield cases.explore(goal, effort) if small else _try_simple_points(goal, _FIRST_POINTS)
    try:
        question = Question(goal)
    except Inexpressible as error:
        question, unsolved = None, Stuck("unsupported", str(error))
    if question and question.decidable:
        glimpse = question.glance(effort.work)
        if any_point or isinstance(glimpse, Empty):
            yield glimpse
        yield effort.apart(functools.partial(question.ask, effort.work), 4 * SOLVER_SHARE)
        yield glimpse
    integers = all(span.integer for span in goal.domain.values())
    if integers:
        yield cases.explore(goal, effort.scaled(0))
        if whole:
            yield middle.explore(goal, effort)
        yield algebra.search(goal)
    yield residues.search(goal, effort)
    if question and not question.decidable:
        yield effort.apart(functools.partial(question.ask, effort.work), SOLVER_SHARE)
        for name, span in goal.domain.items():
            if question.script.loose and span.integer and span.low is not None:
                yield effort.apart(functools.partial(Question(goal, name).ask, effort.work), SOLVER_SHARE)
    if integers:
        if not whole:
            yield middle.explore(goal, effort)
        if not small:
            yield cases.explore(goal, effort.scaled(3) if whole else effort)
    elif isinstance(found := _try_simple_points(goal, _LAST_POINTS * effort.work), Found):
        yield found
    else:
        yield question.stuck if question else unsolved


def _simple_values(span: Range) -> Iterator[int | Fraction]:
    """The ends, then values in order of their height, counted from zero or else from an end."""
    ends = [end for end in (span.low, span.high) if end is not None]
    centre = span.centre
    yield centre
    for height in range(1, 300):
        steps = [height] if span.integer else [Fraction(top, height + 1 - top) for top in range(height, 0, -1)]
        yield from (centre + sign * step for step in steps for sign in (1, -1) if centre + sign * step in span)
        if height == 2:
            yield from ends


def simple_points(goal: Goal, count: int) -> Iterator[dict[str, int | Fraction]]:
    each = max(2, int(count ** (1 / max(1, len(goal.domain))) + 0.01))
    columns = [dict.fromkeys(itertools.islice(_simple_values(span), each)) for span in goal.domain.values()]
    for values in itertools.islice(itertools.product(*columns), count):
        yield {name: v.numerator if v.denominator == 1 else v for name, v in zip(goal.domain, values, strict=True)}


def _try_simple_points(goal: Goal, count: int) -> Search:
    met = exact.prepare(goal.condition, Meter(count * (goal.steps * 20 + 1000)))
    for values in simple_points(goal, count):
        try:
            if met(values):
                return Found(point_of(values))
        except Incomputable:
            continue
    return Stuck("undecidable", "No simple point meets it.")
