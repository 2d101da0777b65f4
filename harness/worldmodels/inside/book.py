"""Gives each rule's verdict on a transition: T, F, N (not applicable) or E (it failed)."""

import dataclasses
import math
from collections.abc import Hashable, Iterator
from functools import cached_property
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from harness.games.moves import Move
from harness.worldmodels.inside.loading import TimedOut, Watch, explain
from harness.worldmodels.kit import BOOK, Price, Rule, Transition

STEP = "step"
"""The name under which the whole model is judged, beside its rules."""
_MOST_CELLS = 256


class Screen:
    """A frame, with the level and the memory that it is read with."""

    def __init__(self, model: ModuleType, frame: Any, level: int, memory: Hashable) -> None:
        self._model, self.frame, self.level, self.memory = model, frame, level, memory

    @cached_property
    def world(self) -> Any:
        return self._read("parse") if hasattr(self._model, "parse") else self.frame

    @cached_property
    def budget(self) -> tuple[int, int] | None:
        if not hasattr(self._model, "budget"):
            return None
        used, cap = self._read("budget")
        return int(used), int(cap)

    def _read(self, function: str) -> Any:
        if isinstance(self.memory, BaseException):
            raise self.memory.with_traceback(self.memory.__traceback__)
        return getattr(self._model, function)(self.frame, self.level, self.memory)


class Forecast(NamedTuple):
    effect: str
    world: Any
    used: int


class Dynamics:
    """The whole model: what each move does to a world."""

    NEEDS = ("parse", "moves", "step", "won")

    def __init__(self, model: ModuleType) -> None:
        self.model = model

    def act(self, world: Any, move: Move) -> int | None:
        if hasattr(self.model, "act"):
            return None if (action := self.model.act(world, move)) is None else int(action)
        moves = list(self.model.moves(world))
        return moves.index(move) if move in moves else None

    def forecast(self, world: Any, move: Move, budget: tuple[int, float] | None) -> Forecast:
        used, cap = budget or (0, math.inf)
        if (action := self.act(world, move)) is None:
            return Forecast("played", world, used)
        stepped = self.model.step(world, action)
        if stepped is None or (paid := Price(*stepped[1]).pay(used, cap)) is None:
            return Forecast("lost", world, used)
        return Forecast("solved" if self.model.won(stepped[0]) else "played", stepped[0], paid)

    def differences(self, t: Transition) -> Iterator[tuple[str, object, object]]:
        expected = self.forecast(t.before, t.move, t.start.budget)
        if expected.effect != t.effect:
            yield "effect", expected.effect, t.effect
        elif t.effect == "played":
            yield from _differences(expected.world, t)
            if t.end.budget and expected.used != t.end.budget[0]:
                yield "used", expected.used, t.end.budget[0]

    def rule(self) -> Rule:
        claim = "step and won give the effect of each move, the next world and what has been used."
        return Rule(STEP, claim, lambda t: not any(self.differences(t)), None, None, (), ("played", "solved", "lost"))


def fields(world: Any) -> dict[str, Any] | None:
    if dataclasses.is_dataclass(world):
        return {field.name: getattr(world, field.name) for field in dataclasses.fields(world)}
    return world._asdict() if hasattr(world, "_asdict") else world if isinstance(world, dict) else None


def _differences(expected: Any, t: Transition) -> Iterator[tuple[str, object, object]]:
    if isinstance(expected, np.ndarray):
        if not np.array_equal(expected, t.frame_after):
            yield "frame", "as predicted", "another"
    elif expected != t.after:
        wanted, found = fields(expected), fields(t.after)
        if wanted is None or found is None:
            yield "world", expected, t.after
        else:
            yield from ((name, value, found[name]) for name, value in wanted.items() if value != found[name])


class Book:
    def __init__(self, model: ModuleType, watch: Watch) -> None:
        self.model, self.watch = model, watch
        self.dynamics = Dynamics(model)
        self.missing = [name for name in Dynamics.NEEDS if not hasattr(model, name)]
        self.rules = [*BOOK, *([] if self.missing else [self.dynamics.rule()])]
        self.timed_out: dict[str, str] = {}
        """These are not run again, or a rule that hangs would cost its time on every transition."""

    def verdicts(self, t: Transition) -> str:
        return "".join([self.verdict(rule, t) for rule in self.rules])

    def verdict(self, rule: Rule, t: Transition) -> str:
        if t.effect not in rule.effects:
            return "N"
        if rule.name in self.timed_out:
            return "E"
        try:
            return self._judge(rule, t)
        except BaseException as error:
            if isinstance(error, TimedOut):
                self.timed_out[rule.name] = explain(error)
            return "E"

    def _judge(self, rule: Rule, t: Transition) -> str:
        self.watch.calls += 1
        if rule.scope and not rule.scope(t):
            return "N"
        if (answer := rule.check(t)) is None:
            return "N"
        if not isinstance(answer, bool | np.bool_):
            raise TypeError(f"it returned {answer!r:.60}, where True, False or None is wanted")
        if answer and rule.predict and t.effect != "solved":
            answer = not any(_differences(rule.predict(t.before, t.move), t))
        return "T" if answer else "F"

    def mismatch(self, rule: Rule, t: Transition) -> dict[str, object]:
        """Why the verdict was F or E: the error, or the fields and cells that are not as predicted."""
        if rule.name in self.timed_out:
            return {"error": self.timed_out[rule.name]}
        try:
            self._judge(rule, t)
            expected, found = None, []
            if rule.name == STEP:
                found = list(self.dynamics.differences(t))
                expected = self.dynamics.forecast(t.before, t.move, t.start.budget).world
            elif rule.predict and t.effect != "solved":
                found = list(_differences(expected := rule.predict(t.before, t.move), t))
            picture = self._picture(expected, t) if t.effect == "played" else None
        except BaseException as error:
            return {"error": explain(error)}
        base = t.frame_before if picture is None else picture
        cells = [
            (x, y, int(base[y, x]), int(t.frame_after[y, x])) for y, x in np.argwhere(base != t.frame_after).tolist()
        ]
        return {
            "fields": [(name, f"{wanted!r:.200}", f"{seen!r:.200}") for name, wanted, seen in found],
            "predicted": picture is not None,
            "cells": cells[:_MOST_CELLS],
            "cell_count": len(cells),
        }

    def _picture(self, expected: Any, t: Transition) -> Any:
        if isinstance(expected, np.ndarray):
            return expected if expected.shape == t.frame_after.shape else None
        if expected is None or not hasattr(self.model, "draw"):
            return None
        if isinstance(expected, dict) and not isinstance(t.after, dict):
            expected = type(t.after)(**(fields(t.after) or {}) | expected)
        return self.model.draw(expected, t.frame_after.copy())
