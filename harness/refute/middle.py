"""Meet in the middle, for an equation whose terms fall into groups that share no variable.

Each group is tabulated by the exact evaluator. Sums are then compared modulo 2**64: equal integers are equal there too,
so no solution is missed, and each match goes back to the evaluator.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from harness.expr import exact
from harness.expr.exact import Incomputable, Meter
from harness.expr.tree import Apply, Node, apply, variables
from harness.refute import boxes
from harness.refute.cases import Effort, outwards
from harness.refute.evidence import Box, Empty, Found, Proof, Search, Stuck
from harness.refute.goals import Goal, is_integer, point_of, total

if TYPE_CHECKING:
    from numpy.typing import NDArray

_SUMS, _ROWS, _MAX_HELD = 1_000_000, 3_000, 1 << 23
"""For each unit of work: the sums that are looked up, and the rows of the tables."""
_CHUNK, _WORD = 1 << 16, (1 << 64) - 1
_SPREAD = 0x9E3779B97F4A7C15
"""Odd, so multiplying by it loses nothing, and the top bits of a sum then serve as its hash."""


@dataclass(frozen=True)
class Group:
    names: tuple[str, ...]
    value: Node

    def rows(self, box: Box) -> int:
        return boxes.volume({name: box[name] for name in self.names})


def _terms(node: Node, negative: bool) -> Iterator[Node]:
    match node:
        case Apply("+" | "-" as name, (left, right)):
            yield from _terms(left, negative)
            yield from _terms(right, negative != (name == "-"))
        case _:
            yield apply("neg", node) if negative else node


def groups(goal: Goal) -> list[Group]:
    """Those of the first equation that has several. Their values add up to zero, and each variable is in one."""
    for condition in goal.conditions:
        if not isinstance(condition, Apply) or condition.operator != "==":
            continue
        whole = Apply("-", condition.operands)
        if not (is_integer(whole, goal.domain) and total(whole, goal.domain)):
            continue
        found = [Group((name,), Fraction(0)) for name in goal.domain]
        for term in _terms(whole, False):
            touched = [group for group in found if variables(term) & set(group.names)] or found[:1]
            for group in touched:
                term = apply("+", group.value, term)
                found.remove(group)
            found.append(Group(tuple(name for group in touched for name in group.names), term))
        if len(found) > 1 and all(span.integer for span in goal.domain.values()):
            return found
    return []


def _halves(found: list[Group], box: Box) -> list[list[Group]]:
    """The half that is held in memory, and the half that is streamed past it."""
    ordered, held = sorted(found, key=lambda group: -group.rows(box)), list[Group]()
    most = min(_MAX_HELD, math.isqrt(boxes.volume(box)))
    for group in ordered:
        if _size([*held, group], box) <= most:
            held.append(group)
    return [held, [group for group in ordered if group not in held]]


def _size(half: Sequence[Group], box: Box) -> int:
    return math.prod(group.rows(box) for group in half)


def fits(found: list[Group], box: Box, work: int) -> bool:
    return (
        sum(group.rows(box) for group in found) <= work * _ROWS and _size(_halves(found, box)[1], box) <= work * _SUMS
    )


def _matches(found: list[Group], box: Box, meter: Meter) -> Iterator[dict[str, int]]:
    import numpy as np

    points = {group: list(itertools.product(*(outwards(*box[name]) for name in group.names))) for group in found}

    def table(group: Group, sign: int) -> "NDArray[Any]":
        value = exact.prepare(group.value, meter)
        rows = (value(dict(zip(group.names, point, strict=True))) for point in points[group])
        return np.fromiter((sign * row * _SPREAD & _WORD for row in rows), np.uint64)

    def sums(half: Sequence[Group], sign: int) -> "NDArray[Any]":
        result = np.zeros(1, np.uint64)
        for group in half:
            result = np.add.outer(result, table(group, sign)).ravel()
        return result

    def values(half: Sequence[Group], index: int) -> Iterator[tuple[str, int]]:
        for group in reversed(half):
            index, row = divmod(index, len(points[group]))
            yield from zip(group.names, points[group][row], strict=True)

    held, streamed = _halves(found, box)
    wanted, cut = sums(held, -1), (len(streamed) + 1) // 2
    order = np.argsort(wanted, kind="stable")
    wanted, bits = wanted[order], min(27, len(wanted).bit_length() + 6)
    present = np.zeros(1 << bits, bool)
    present[wanted >> np.uint64(64 - bits)] = True
    slow, quick = sums(streamed[:cut], 1), sums(streamed[cut:], 1)
    stride = max(1, _CHUNK // len(quick))
    for start in range(0, len(slow), stride):
        chunk = np.add.outer(slow[start : start + stride], quick).ravel()
        maybe = np.flatnonzero(present.take((chunk >> np.uint64(64 - bits)).view(np.int64)))
        first = np.searchsorted(wanted, chunk[maybe])
        for hit in np.flatnonzero(wanted.take(first, mode="clip") == chunk[maybe]):
            index = int(maybe[hit])
            for other in order[first[hit] : np.searchsorted(wanted, chunk[index], "right")]:
                yield dict([*values(held, int(other)), *values(streamed, start * len(quick) + index)])


def search_box(goal: Goal, box: Box, effort: Effort) -> Search:
    """The box must lie within the goal's domain."""
    found, meter = groups(goal), Meter(effort.steps)
    if not found or not fits(found, box, effort.work):
        return Stuck("timeout", "Meeting in the middle does not fit within the work limit.")
    met = exact.prepare(goal.condition, meter)
    try:
        for values in _matches(found, box, meter):
            meter.charge(goal.steps + 100)
            if met(values):
                return Found(point_of({name: values[name] for name in goal.domain}))
    except Incomputable as error:
        return Stuck("timeout", str(error))
    return Empty(Proof(method="meet-in-the-middle"))


def explore(goal: Goal, effort: Effort) -> Search:
    """Search the whole domain if it fits, and else ever larger boxes around the smallest values."""
    found, whole = groups(goal), boxes.box_of(goal.domain)
    best: Search = Stuck("undecidable", "It has no equation whose terms separate.")
    if found and whole and fits(found, whole, effort.work):
        return search_box(goal, whole, effort)
    points = 10**4
    while found and fits(found, box := boxes.smallest(goal.domain, points), effort.work):
        result = search_box(goal, box, effort)
        if not isinstance(result, Empty):
            return result if isinstance(result, Found) else best
        best, points = Empty(result.proof, box), points * 30
    return best
