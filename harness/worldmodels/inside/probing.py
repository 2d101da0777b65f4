"""Plays that put a model to the test, chosen with the model alone."""

import functools
import math
import random
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from harness.worldmodels.inside.serve import Loaded
from harness.worldmodels.kit import BOOK, Transition

_NEW_RULE = 10

Position = tuple[int, int]
Edge = tuple[Position, int]


@dataclass
class _Imagined:
    level: int
    frame: Any
    world: Any
    budget: tuple[int, Any]


class _Steering:
    def __init__(self, loaded: Loaded, level: int, cap: float, rules: list[str]) -> None:
        self.loaded, self.level, self.cap = loaded, level, cap
        self.rules = [rule for rule in loaded.book.rules if rule.name in rules]
        self._outcomes = functools.cache(loaded.atlas.outcomes)
        self._cases: dict[Edge, tuple[str, ...]] = {}

    def after(self, edge: Edge) -> tuple[str, Position | None]:
        (world, used), action = edge
        outcome = self._outcomes(world)[action]
        if not outcome or (paid := outcome[2].pay(used, self.cap)) is None:
            return "lost", None
        return ("solved", None) if outcome[1] else ("played", (outcome[0], paid))

    def move(self, edge: Edge) -> str:
        return str(self.loaded.model.moves(self.loaded.atlas.worlds[edge[0][0]])[edge[1]])

    def case(self, edge: Edge) -> tuple[str, ...]:
        """The move, its expected effect, and those of the rules whose scope it is in."""
        if edge not in self._cases:
            effect, end = self.after(edge)
            screens = [
                _Imagined(self.level, None, self.loaded.atlas.worlds[world], (used, self.cap))
                for world, used in (edge[0], end or edge[0])
            ]
            # A move that the model wrongly forbids is in the scope of the rules that would apply if it were played.
            t = Transition(screens[0], self.move(edge), effect.replace("lost", "played"), screens[1])
            self._cases[edge] = (t.move, effect, *(rule.name for rule in self.rules if _in_scope(rule, t)))
        return self._cases[edge]

    def routes(self, start: Position) -> list[tuple[Edge, ...]]:
        """A shortest way to each action in each world that can be reached."""
        found: list[tuple[Position, tuple[Edge, ...]]] = [(start, ())]
        least, routes = {start[0]: start[1]}, []
        for position, route in found:
            for action in range(len(self._outcomes(position[0]))):
                routes.append((*route, (position, action)))
                if (end := self.after((position, action))[1]) and end[1] < least.get(end[0], math.inf):
                    least[end[0]] = end[1]
                    found.append((end, routes[-1]))
        return routes


def _in_scope(rule: Any, t: Transition) -> bool:
    try:
        return t.effect in rule.effects and (not rule.scope or bool(rule.scope(t)))
    except Exception:  # Its scope needs a frame, and an imagined move has none.
        return False


def broken(
    model: Any, name: str, actions: list[int], level: int, wrong: Callable[[Any, Any], object]
) -> Callable[[Any, int], object]:
    """A `step` that gives `wrong(world, outcome)` for these actions, wherever the rule of this name applies."""
    step, (rule,), asking = model["step"], [rule for rule in BOOK if rule.name == name], False

    def changed(world: Any, action: int) -> object:
        nonlocal asking
        if not (found := step(world, action)) or asking or action not in actions:
            return found
        start, end = (_Imagined(level, None, each, (0, math.inf)) for each in (world, found[0]))
        t = Transition(start, model["moves"](world)[action], "solved" if model["won"](found[0]) else "played", end)
        asking = True  # A scope may call `step`.
        try:
            return wrong(world, found) if _in_scope(rule, t) else found
        finally:
            asking = False

    return changed


def steer(
    loaded: Loaded, start: Position, level: int, cap: int | None, rules: list[str], actions: int, seed: int
) -> list[list[str]]:
    """Plays from the start. Each next route is the one that tries most that is new for each action that it takes:
    above all one of the given rules, then a case of them, then an action that has not been tried in its world."""
    steering, chance = _Steering(loaded, level, math.inf if cap is None else cap, rules), random.Random(seed)
    start = here = start[0], start[1]
    cases: Counter[tuple[str, ...]] = Counter()
    met: set[str] = set()
    tried: set[tuple[int, int]] = set()
    plays: list[list[str]] = [[]]
    afresh, alive = steering.routes(start), True

    def worth(route: tuple[Edge, ...], restarts: bool) -> float:
        new = {(edge[0][0], edge[1]): steering.case(edge) for edge in route if (edge[0][0], edge[1]) not in tried}
        gain = len(new) / 10 + sum(1 / (1 + cases[case]) ** 2 for case in dict.fromkeys(new.values()))
        gain += _NEW_RULE * len({rule for case in new.values() for rule in case[2:]} - met)
        return gain / (len(route) + restarts) * (1 + chance.random() / 10)

    while sum(map(len, plays)) + len(plays) - 1 < actions:
        options = [(route, False) for route in (steering.routes(here) if alive else ())] + [(r, True) for r in afresh]
        best, number = max((worth(*option), number) for number, option in enumerate(loaded.watched(options)))
        if not best:
            break
        route, restarts = options[number]
        plays += [[]] * restarts
        plays[-1] = plays[-1] + [steering.move(edge) for edge in route]
        cases.update(map(steering.case, route))
        met.update(rule for edge in route for rule in steering.case(edge)[2:])
        tried.update((world, action) for (world, _), action in route)
        end = steering.after(route[-1])[1]
        here, alive = end or start, end is not None
    return plays
