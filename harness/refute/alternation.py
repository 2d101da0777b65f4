"""For-each-there-is claims: looks for a point that meets the assumptions and has no witness."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator
from itertools import product

from harness.refute import boxes, search
from harness.refute.cases import Effort, outwards
from harness.refute.evidence import Box, Empty, Found, Proof, Search, Stuck
from harness.refute.formal import Problem, show_point
from harness.refute.goals import Point, point_of
from harness.refute.smt import Inexpressible
from harness.refute.solver import ask_each_has_one

WHOLE_POINTS, _SOME_POINTS = 200, 3
"""For each unit of work: the largest domain that is swept, and how much of a larger one is."""


def witness(problem: Problem, point: Point, effort: Effort) -> Search:
    """An `Empty` from here has no bounds: "not found" is not "impossible"."""
    found = search.find(problem.witnesses(point), dataclasses.replace(effort, splits=0), any_point=True)
    if isinstance(found, Empty) and found.bounds:
        where = f"At {show_point(point)}, none" if point else "None"
        return Stuck("undecidable", f"{where} was found for {boxes.show_box(found.bounds)}, but one may lie beyond.")
    return found


def points_of(box: Box) -> Iterator[Point]:
    for values in product(*(outwards(*side) for side in box.values())):
        yield point_of(dict(zip(box, values, strict=True)))


def sweep(problem: Problem, points: Iterable[Point], effort: Effort) -> Search:
    """Find a witness for each point in turn."""
    premises = problem.premises
    for point in points:
        if (met := premises.met_by(point)) is None:
            return Stuck("unsupported", f"The assumptions cannot be evaluated at {show_point(point)}.")
        if met and not isinstance(found := witness(problem, point, effort), Found):
            return found if isinstance(found, Stuck) else Found(point)
    return Empty(Proof(method="sweep"))


def ask_z3(problem: Problem, effort: Effort) -> Search:
    def lacks(point: Point) -> bool:
        return bool(problem.premises.met_by(point)) and isinstance(witness(problem, point, effort), Empty)

    try:
        return ask_each_has_one(problem, effort.work, lacks)
    except Inexpressible as error:
        return Stuck("unsupported", str(error))


def find(problem: Problem, effort: Effort) -> Search:
    premises = problem.premises
    whole = boxes.box_of(premises.domain)
    if premises.hollow:
        return Empty(Proof(method="sweep"))
    first = sweep(problem, map(point_of, search.simple_points(premises, 6)), effort.scaled(0.05))
    if isinstance(first, Found):
        return first
    asked = effort.apart(functools.partial(ask_z3, problem, effort), 2 * search.SOLVER_SHARE)
    if not isinstance(asked, Stuck) or not all(span.integer for span in premises.domain.values()):
        return asked
    if whole and boxes.volume(whole) <= WHOLE_POINTS * effort.work:
        return sweep(problem, points_of(whole), effort)
    box = boxes.smallest(premises.domain, _SOME_POINTS * effort.work)
    found = sweep(problem, points_of(box), effort)
    return Empty(found.proof, box) if isinstance(found, Empty) else found
