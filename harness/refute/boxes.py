"""Boxes of integer points: their size, their symmetries, and whether some of them cover another. No I/O."""

import math
from collections.abc import Iterable, Iterator, Mapping

from harness.expr.tree import Node, apply, substitute
from harness.refute.evidence import Box, Proof
from harness.refute.goals import Domain, Goal, Range
from harness.refute.polynomials import normal_form

MAX_IMAGES = 4096


def volume(box: Box) -> int:
    return math.prod(max(0, high - low + 1) for low, high in box.values())


def box_of(domain: Domain) -> Box | None:
    """None unless the domain is finite."""
    box = {}
    for name, span in domain.items():
        if not span.integer or span.low is None or span.high is None:
            return None
        box[name] = (int(span.low), int(span.high))
    return box


def confined(domain: Domain, box: Box) -> Domain:
    return {name: span.within(*box[name]) if name in box else span for name, span in domain.items()}


def domain_of(box: Box) -> Domain:
    return {name: Range(True, low, high) for name, (low, high) in box.items()}


def smallest(domain: Domain, most: int) -> Box:
    """The box of the values nearest to zero that has as many points as it can, up to `most`."""

    def within(radius: int) -> Box:
        box = {}
        for name, span in domain.items():
            near = span.within(span.centre - radius, span.centre + radius)
            box[name] = (int(near.low or 0), int(near.high or 0))
        return box

    low, high = 0, most
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if volume(within(middle)) <= most else (low, middle - 1)
    return within(low)


def unchanged_by(goal: Goal, change: Mapping[str, Node]) -> bool:
    """Whether the claim and every assumption, taken together, have this symmetry. Bounds play no part."""
    free = {name: Range(span.integer) for name, span in goal.domain.items()}
    before = {normal_form(condition, free) for condition in goal.conditions}
    return before == {normal_form(substitute(condition, change), free) for condition in goal.conditions}


def flip(name: str) -> dict[str, Node]:
    return {name: apply("neg", name)}


def swap(first: str, second: str) -> dict[str, Node]:
    return {first: second, second: first}


def folded(box: Box, flips: Iterable[str]) -> Box:
    """A box that has each point of this one, after a change of these signs."""
    return box | {name: (max(0, box[name][0], -box[name][1]), max(-box[name][0], box[name][1])) for name in flips}


def uncovered(box: Box, proof: Proof) -> Box | None:
    """A part of the box that neither a case nor a mirror image of one covers."""
    images = [case.box for case in proof.cases]
    seen = {tuple(sorted(image.items())) for image in images}
    for image in images:
        for first, second in proof.swaps:
            other = image | {first: image[second], second: image[first]}
            if (key := tuple(sorted(other.items()))) not in seen and len(images) < MAX_IMAGES:
                seen.add(key)
                images.append(other)
    left = [folded(box, proof.flips)] if volume(box) else []
    for image in images:
        left = [piece for part in left for piece in _without(part, image)]
    return left[0] if left else None


def _without(box: Box, hole: Box) -> Iterator[Box]:
    if any(max(low, hole[name][0]) > min(high, hole[name][1]) for name, (low, high) in box.items()):
        yield box
        return
    rest = dict(box)
    for name, (low, high) in box.items():
        start, end = max(low, hole[name][0]), min(high, hole[name][1])
        yield from (rest | {name: side} for side in ((low, start - 1), (end + 1, high)) if side[0] <= side[1])
        rest[name] = (start, end)


def show_box(box: Box) -> str:
    return ", ".join(f"{name} from {low} to {high}" for name, (low, high) in box.items())
