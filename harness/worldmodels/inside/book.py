"""Calls a model's rules. Nothing here compares a prediction with what happened: the harness does that."""

from collections.abc import Callable, Hashable
from functools import cached_property
from hashlib import sha256
from types import ModuleType
from typing import Any

import numpy as np

from harness.games.moves import Move
from harness.worldmodels.inside.loading import TimedOut, Watch, explain
from harness.worldmodels.inside.values import fields, spelled
from harness.worldmodels.kit import BOOK, FREE, Price, Rule, Transition

NEEDS = ("parse", "moves", "step", "won")
"""The functions of a whole model."""

Answer = dict[str, Any]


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


class _Unplayed(Transition):
    """A move whose outcome this process has not been sent."""

    def __init__(self, start: Screen, move: Move) -> None:
        super().__init__(start, move, "", start)
        del self.end, self.effect, self.frame_after

    def __getattr__(self, name: str) -> Any:
        if name in ("end", "effect", "frame_after"):
            raise ValueError("the scope of a rule with a predictor may use only what is known before the move")
        return object.__getattribute__(self, name)


def whole_price(price: tuple[Any, ...]) -> Price:
    return Price(*(None if part is None else int(part) for part in price))  # type: ignore[arg-type]


class Book:
    def __init__(self, model: ModuleType, watch: Watch) -> None:
        self.model, self.watch, self.rules = model, watch, list(BOOK)
        self.missing = [name for name in NEEDS if not hasattr(model, name)]
        self.timed_out: dict[str, str] = {}
        """These are not run again, or one that hangs would cost its time on every transition."""

    def guarded(self, name: str, work: Callable[..., Answer | None], *arguments: object) -> Answer | None:
        if name in self.timed_out:
            return {"error": self.timed_out[name]}
        self.watch.calls += 1
        try:
            return work(*arguments)
        except BaseException as error:
            if isinstance(error, TimedOut):
                self.timed_out[name] = explain(error)
            return {"error": explain(error)}

    def verdict(self, rule: Rule, t: Transition) -> str:
        """The checker's own word."""
        if t.effect not in rule.effects:
            return "N"
        return str((self.guarded(rule.name, self.check, rule, t) or {"said": "N"}).get("said", "E"))

    def check(self, rule: Rule, t: Transition) -> Answer | None:
        if (rule.scope and not rule.scope(t)) or (answer := rule.check(t)) is None:
            return None
        if not isinstance(answer, bool | np.bool_):
            raise TypeError(f"it returned {answer!r:.60}, where True, False or None is wanted")
        return {"said": "T" if answer else "F"}

    def forecast(self, start: Screen, move: Move) -> Answer:
        """What each predictor, by its rule's number, and then the whole model expect of a move."""
        rules = {
            number: found
            for number, rule in enumerate(self.rules)
            if rule.predict and (found := self.guarded(rule.name, self.prediction, rule, start, move))
        }
        return {"rules": rules, "step": None if self.missing else self.guarded("step", self._step, start, move)}

    def prediction(self, rule: Rule, start: Screen, move: Move) -> Answer | None:
        if not rule.predict or (rule.scope and not rule.scope(_Unplayed(start, move))):
            return None
        if isinstance(expected := rule.predict(start.world, move), np.ndarray):
            cells = expected.astype(np.int8)
            is_frame = expected.shape == start.frame.shape and np.array_equal(cells, expected)
            return {"frame": sha256(cells.tobytes() if is_frame else b"").hexdigest()}
        return None if expected is None else {"world": spelled(expected)}

    def act(self, world: Any, move: Move) -> int | None:
        if hasattr(self.model, "act"):
            return None if (action := self.model.act(world, move)) is None else int(action)
        moves = list(self.model.moves(world))
        return moves.index(move) if move in moves else None

    def _step(self, start: Screen, move: Move) -> Answer:
        if (action := self.act(start.world, move)) is None:
            return {"world": spelled(start.world), "price": FREE, "budget": start.budget}
        if (stepped := self.model.step(start.world, action)) is None:
            return {"budget": start.budget}
        world, price = stepped
        won = bool(self.model.won(world))
        return {"world": spelled(world), "won": won, "price": whole_price(price), "budget": start.budget}

    def picture(self, rule: Rule | None, t: Transition) -> Answer | None:
        """The frame that a rule, or else the whole model, expects. It only explains a mismatch."""
        if rule:
            expected = rule.predict and rule.predict(t.before, t.move)
        elif (action := self.act(t.before, t.move)) is None:
            expected = t.before
        else:
            expected = (self.model.step(t.before, action) or (t.before,))[0]
        if not isinstance(expected, np.ndarray):
            if expected is None or not hasattr(self.model, "draw"):
                return None
            if isinstance(expected, dict) and not isinstance(t.after, dict):
                expected = type(t.after)(**(fields(t.after) or {}) | expected)
            expected = self.model.draw(expected, t.frame_after.copy())
        return {"cells": expected.astype(int).ravel().tolist()} if expected.shape == t.frame_after.shape else None
