"""Searches in a whole model's table. The model only supplies the entries."""

import math
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from msgspec import Struct

from harness.games.moves import Move
from harness.worldmodels.terms import literal
from harness.worldmodels.whole import Opening, Outcome, Whole

MOST_WORLDS = 500_000

_Path = tuple[Any, int]
"""An earlier path and an action, or None and the number of an opening."""


class Solution(Struct):
    bound: int | None
    """The least cap that wins in the model. None if no cap does."""
    opening: int
    route: list[int]
    least: list[tuple[int, int]]
    """Each world within one less than the bound, and the least counter that it is reached with."""

    @property
    def cap(self) -> int | None:
        return None if self.bound is None else self.bound - 1


def _unwind(path: _Path) -> tuple[int, list[int]]:
    route = []
    while path[0] is not None:
        path, action = path
        route.append(action)
    return path[1], route[::-1]


def _row(whole: Whole, world: int, waiting: deque[int]) -> list[Outcome]:
    """Asks for the waiting worlds too, to save messages."""
    if world not in whole.table:
        whole.expand([world, *(other for other in waiting if not whole.won[other])])
    return whole.table[world]


def solve(whole: Whole, openings: Sequence[Opening], most: int = MOST_WORLDS) -> Solution | None:
    """The least cap that wins, and the least counter of each world one below it. None if that takes too many worlds."""
    cap = 0
    least: dict[int, int] = {}
    paths: dict[int, _Path] = {}
    before: dict[int, int | None] = {}
    waiting: dict[int, list[int]] = defaultdict(list)
    queue: deque[int] = deque()

    def improve(world: int, used: int, path: _Path) -> None:
        before.setdefault(world, least.get(world))
        least[world], paths[world] = used, path
        queue.append(world)

    for number, (world, used) in enumerate(openings):
        if used < least.get(world, math.inf):
            improve(world, used, (None, number))
    for _ in range(50 * most):
        if len(least) > most:
            break
        if not queue:
            if not waiting:
                return Solution(None, 0, [], list(least.items()))
            before.clear()
            queue.extend(dict.fromkeys(waiting.pop(cap := min(waiting))))
        if whole.won[world := queue.popleft()]:
            closed = [(world, used) for world, used in (least | before).items() if used is not None]
            return Solution(cap, *_unwind(paths[world]), closed)
        used, path = least[world], paths[world]
        for action, outcome in enumerate(_row(whole, world, queue)):
            if outcome:
                target, price = outcome
                if (paid := price.pay(used, cap)) is None:
                    waiting[used + (price.check or 0)].append(world)
                elif paid < least.get(target, math.inf):
                    improve(target, paid, (path, action))
    return None


def plan(whole: Whole, start: Opening, cap: int, most: int) -> tuple[list[Move] | None, bool]:
    """A shortest win within the cap, and whether the search ended within `most` worlds."""
    least = dict([start])
    layer: list[tuple[int, int, tuple[tuple[int, int], ...]]] = [(*start, ())]
    for _ in range(most):  # A cycle that refunds would never end.
        outcomes, following = whole.outcomes([world for world, _, _ in layer]), []
        for world, used, route in layer:
            for action, outcome in enumerate(outcomes[world]):
                paid = outcome[1].pay(used, cap) if outcome else None
                if outcome and paid is not None and paid < least.get(outcome[0], math.inf):
                    if whole.won[outcome[0]]:
                        return whole.moves([*route, (world, action)]), True
                    least[outcome[0]] = paid
                    following.append((outcome[0], paid, (*route, (world, action))))
        if not (layer := following) or len(least) > most:
            break
    return None, not layer


def reachable(whole: Whole, starts: Sequence[int]) -> Iterator[int]:
    """Every world that is not won and that some cap can reach from these, nearest first. Each is in the table."""
    seen = dict.fromkeys(world for world in starts if not whole.won[world])
    queue = deque(seen)
    while queue:
        row = _row(whole, world := queue.popleft(), queue)
        yield world
        for outcome in row:
            if outcome and outcome[0] not in seen and not whole.won[outcome[0]]:
                seen[outcome[0]] = None
                queue.append(outcome[0])


def certificate_fault(whole: Whole, openings: Sequence[Opening], bound: int | None) -> tuple[str, list[int]]:
    """Why the certificate proves nothing of the model, if so, and the worlds that it was followed through."""
    followed: dict[int, int] = {}
    arrivals = list(openings)
    while arrivals and len(followed) < MOST_WORLDS:
        stated, new = whole.stated_least([world for world, _ in arrivals]), []
        for world, used in arrivals:
            if (low := stated[world]) is None or low > used:
                shown = literal(whole.values([world])[world]).replace("Model.", "").replace(".mk", "")
                return f"the model reaches {shown:.200} with {used} used, which it rules out", [*followed]
            if whole.won[world]:
                return "it allows a world that is won", [*followed]
            if world not in followed:
                followed[world] = low
                new.append(world)
        arrivals = [
            (outcome[0], paid)
            for world, row in whole.outcomes(new).items()
            for outcome in row
            if outcome and (paid := 0 if bound is None else outcome[1].pay(followed[world], bound - 1)) is not None
        ]
    return "", [*followed]


def _behaviour(whole: Whole, starts: Sequence[int]) -> Iterator[object]:
    """Worlds are numbered as they are met. Play ends at a win, so only its check counts."""
    numbers = {world: number for number, world in enumerate(dict.fromkeys(starts))}
    yield [(numbers[world], whole.won[world]) for world in starts]
    worlds = reachable(whole, starts)
    while some := list(islice(worlds, 500)):
        for world, value in whole.values(some).items():
            yield value
            for each in whole.table[world]:
                won = each and whole.won[each[0]]
                yield each and (("won", each[1].check) if won else (numbers.setdefault(each[0], len(numbers)), each[1]))
            yield "end"


def equivalent(one: tuple[Whole, Sequence[int]], other: tuple[Whole, Sequence[int]], most: int) -> bool:
    """Whether each action has the same outcome and price in every world that any cap reaches from the openings.

    Models with more than `most` such entries are not found equivalent.
    """
    ended = object()
    first, second = _behaviour(*one), _behaviour(*other)
    for _ in range(most):
        if (entry := next(first, ended)) != next(second, ended):
            return False
        if entry is ended:
            return True
    return False
