"""Searches in a whole model. They only propose: the engine and the kernel check what they find."""

import importlib
import math
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from harness.worldmodels.inside.atlas import plain
from harness.worldmodels.inside.serve import Loaded
from harness.worldmodels.kit import Price

NEVER, ALWAYS = 1 << 40, -(1 << 40)
Path = tuple[Any, int]
"""An earlier path and an action, or None and the number of an opening."""


def worlds(loaded: Loaded, tape: int, nodes: list[int]) -> list[tuple[int, tuple[int, int] | None]]:
    """The world and the budget on each node's screen."""
    screens = [loaded.reels[tape].screens[node] for node in nodes]
    return [(loaded.atlas.number(screen.world), screen.budget) for screen in loaded.watched(screens)]


def actions(loaded: Loaded, pairs: list[tuple[int, str]]) -> list[int | None]:
    return [loaded.book.dynamics.act(loaded.atlas.worlds[world], move) for world, move in loaded.watched(pairs)]


def values(loaded: Loaded, numbers: list[int]) -> list[object]:
    return [plain(loaded.atlas.worlds[number]) for number in loaded.watched(numbers)]


def outcomes(loaded: Loaded, numbers: list[int]) -> list[list[tuple[int, bool, Price] | None]]:
    atlas = loaded.atlas
    return [[each and (each[0], atlas.won[each[0]], each[1]) for each in atlas.outcomes(n)] for n in numbers]


def _unwind(path: Path) -> tuple[int, list[int]]:
    route = []
    while path[0] is not None:
        path, action = path
        route.append(action)
    return path[1], route[::-1]


def solve(loaded: Loaded, openings: list[tuple[int, int]], most: int) -> dict[str, object] | None:
    """The least cap that wins, and the least counter of each world one below it. None if that takes too many worlds."""
    atlas, cap = loaded.atlas, 0
    least: dict[int, int] = {}
    paths: dict[int, Path] = {}
    before: dict[int, int | None] = {}
    waiting: dict[int, list[int]] = defaultdict(list)
    queue: deque[int] = deque()

    def improve(world: int, used: int, path: Path) -> None:
        before.setdefault(world, least.get(world))
        least[world], paths[world] = used, path
        queue.append(world)

    for number, (world, used) in enumerate(openings):
        if used < least.get(world, NEVER):
            improve(world, used, (None, number))
    for _ in range(50 * most):
        if len(least) > most:
            break
        if not queue:
            if not waiting:
                return {"bound": None, "opening": 0, "route": [], "least": list(least.items())}
            before.clear()
            queue.extend(dict.fromkeys(waiting.pop(cap := min(waiting))))
        if atlas.won[world := queue.popleft()]:
            closed = [(world, used) for world, used in (least | before).items() if used is not None]
            return dict(zip(("opening", "route"), _unwind(paths[world]), strict=True), bound=cap, least=closed)
        used, path = least[world], paths[world]
        for action, outcome in enumerate(atlas.outcomes(world)):
            if outcome:
                target, price = outcome
                if (paid := price.pay(used, cap)) is None:
                    waiting[used + (price.check or 0)].append(world)
                elif paid < least.get(target, NEVER):
                    improve(target, paid, (path, action))
    return None


def plan(loaded: Loaded, start: int, used: int, cap: int, most: int) -> tuple[list[str] | None, bool]:
    """A shortest win within the cap, and whether the search ended within `most` worlds."""
    atlas, least = loaded.atlas, {start: used}
    queue: deque[tuple[int, int, tuple[str, ...]]] = deque([(start, used, ())])
    while queue and len(least) <= most:
        world, used, route = queue.popleft()
        for move, outcome in zip(loaded.model.moves(atlas.worlds[world]), atlas.outcomes(world), strict=True):
            if outcome and (paid := outcome[1].pay(used, cap)) is not None and paid < least.get(outcome[0], NEVER):
                if atlas.won[outcome[0]]:
                    return [*route, move], True
                least[outcome[0]] = paid
                queue.append((outcome[0], paid, (*route, move)))
    return None, not queue


def positions(loaded: Loaded, openings: list[tuple[int, int]], cap: float) -> Iterator[tuple[int, int]]:
    """Every world and counter that play within the cap can reach. With no cap, the counter stays at 0."""
    found = [(world, used) for world, used in openings]
    seen = set(found)
    for world, used in found:
        yield world, used
        for outcome in loaded.atlas.outcomes(world):
            if outcome and not loaded.atlas.won[outcome[0]] and (paid := outcome[1].pay(used, cap)) is not None:
                position = outcome[0], paid if cap < math.inf else 0
                found += [] if position in seen else [position]
                seen.add(position)


def behaviour(loaded: Loaded, openings: list[tuple[int, int]], cap: int | None, most: int) -> list[object]:
    """What each action does in each position within the cap, in a form that two models can be compared in."""
    atlas, limit = loaded.atlas, math.inf if cap is None else cap
    numbers: dict[int, int] = {}
    rows: list[object] = []
    for _, (world, used) in zip(range(most), positions(loaded, openings, limit), strict=False):
        row: list[object] = [numbers.setdefault(world, len(numbers)), used]
        for outcome in atlas.outcomes(world):
            if not outcome or (paid := outcome[1].pay(used, limit)) is None:
                row.append("lost")
            else:
                row.append("solved" if atlas.won[outcome[0]] else (numbers.setdefault(outcome[0], len(numbers)), paid))
        rows.append(row)
    return [rows, values(loaded, list(numbers))]


def stated_bound(loaded: Loaded) -> tuple[int | None]:
    return (importlib.import_module("certificate").BOUND,)


def stated_least(loaded: Loaded, numbers: list[int]) -> list[int | None]:
    """The least counter that the certificate allows in each world, or None where it says nothing."""
    certificate, found = importlib.import_module("certificate"), [loaded.atlas.worlds[n] for n in numbers]
    if hasattr(certificate, "invariant"):
        return [ALWAYS if certificate.invariant(world) else NEVER for world in loaded.watched(found)]
    needs = [certificate.potential(world) for world in loaded.watched(found)]
    return [
        None if need is None else ALWAYS if certificate.BOUND is None else int(certificate.BOUND - need)
        for need in needs
    ]


def certificate_fault(loaded: Loaded, openings: list[tuple[int, int]], most: int) -> tuple[str, list[int]]:
    """Why the certificate proves nothing of the model, if so, and the worlds that it was followed through."""
    (bound,), atlas = stated_bound(loaded), loaded.atlas
    least: dict[int, int | None] = {}
    arrivals = [(world, used) for world, used in openings]
    for world, used in arrivals:
        new = world not in least
        if (low := least.setdefault(world, stated_least(loaded, [world])[0] if new else None)) is None or low > used:
            return f"the model reaches {atlas.worlds[world]!r:.200} with {used} used, which it rules out", list(least)
        if atlas.won[world]:
            return "it allows a world that is won", list(least)
        for outcome in atlas.outcomes(world) if new and len(least) < most else ():
            if outcome and (paid := 0 if bound is None else outcome[1].pay(low, bound - 1)) is not None:
                arrivals.append((outcome[0], paid))
    return "", list(least)


def follow(loaded: Loaded, terms: dict[str, Any]) -> tuple[list[int], list[int]]:
    """Carry the model along the engine's graph. Gives each state's world or -1, and the edges where the two part.

    The payload has each state's counter, and each edge's target and counter (-9 for an edge that is not to be taken).
    """
    atlas, act, moves, cap, scale = loaded.atlas, loaded.book.dynamics.act, terms["moves"], terms["cap"], terms["scale"]
    numbers = np.frombuffer(loaded.payload, np.int32).reshape(terms["states"], -1)
    counters, targets, paids = numbers[:, 0].tolist(), numbers[:, 1::2], numbers[:, 2::2]
    images, parted = [-1] * len(counters), []
    for state, world in terms["openings"]:
        images[state] = world
    queue = [state for state, _ in terms["openings"]]
    for state in queue:
        image, used = images[state], counters[state] * scale
        world, known = atlas.worlds[image], atlas.outcomes(image)
        for column, (target, paid) in enumerate(zip(targets[state].tolist(), paids[state].tolist(), strict=True)):
            if target == -9:
                continue
            if (action := act(world, moves[column])) is None:
                after, alike = image, target >= 0 and paid >= counters[state]
            elif outcome := known[action]:
                after, spent = outcome[0], outcome[1].pay(used, math.inf if cap is None else cap)
                priced = spent is not None and (cap is None or target < 0 or spent == paid * scale)
                alike = priced and atlas.won[after] == (target < 0)
            else:
                after, alike = -1, False
            if target >= 0 and images[target] < 0 <= after:
                images[target] = after
                queue.append(target)
            if not alike or (target >= 0 and images[target] != after):
                parted.append(state * len(moves) + column)
    return images, parted
