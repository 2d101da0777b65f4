"""The screens that a model has been shown, numbered in the order in which they came."""

from collections.abc import Hashable
from types import ModuleType
from typing import Any

import numpy as np

from harness.worldmodels.inside.book import Screen
from harness.worldmodels.inside.loading import TimedOut, Watch
from harness.worldmodels.kit import Transition


class Screens(list[Screen]):
    def __init__(self, model: ModuleType, watch: Watch) -> None:
        self._model, self._watch = model, watch
        self._frames: list[Any] = []
        self._memories: dict[Hashable, int] = {}
        self._alike: dict[Hashable, Screen] = {}
        self.hung: TimedOut | None = None

    def take(self, frames: bytes) -> None:
        self._frames += list(np.frombuffer(frames, np.int8).reshape(-1, 64, 64))

    def see(self, earlier: int, move: str, level: int, frame: int) -> int:
        """Gives a number for what the model now remembers."""
        memory = self._remember(self[earlier].memory if earlier >= 0 else None, move, self._frames[frame])
        number = self._memories.setdefault(memory, len(self._memories))
        if (key := (frame, level, number)) not in self._alike:
            self._alike[key] = Screen(self._model, self._frames[frame], level, memory)
        self.append(self._alike[key])
        return number

    def _remember(self, memory: Hashable, move: str, frame: Any) -> Hashable:
        """An error takes the memory's place, and is raised by whatever parses with it."""
        if not move or isinstance(memory, BaseException) or not hasattr(self._model, "remember"):
            return memory
        self._watch.calls += 1
        try:
            hash(memory := self.hung or self._model.remember(memory, move, frame))
        except BaseException as error:
            self.hung = error if isinstance(error, TimedOut) else None
            return error
        return memory

    def transition(self, start: int, move: str, effect: str, end: int) -> Transition:
        return Transition(self[start], move, effect, self[end])
