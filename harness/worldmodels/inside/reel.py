"""The sandbox's copy of a tape: each node's screen, with the model's memory at that point."""

from collections.abc import Hashable
from types import ModuleType
from typing import Any

import numpy as np

from harness.worldmodels.inside.book import Screen
from harness.worldmodels.inside.loading import TimedOut, Watch
from harness.worldmodels.kit import EFFECTS, Transition


class Reel:
    def __init__(self, model: ModuleType, watch: Watch) -> None:
        self._model, self._watch = model, watch
        self._frames: list[Any] = []
        self._alike: dict[Hashable, Screen] = {}
        self._seen: set[Hashable] = set()
        self._hung: TimedOut | None = None
        self.nodes: list[tuple[int, str, str]] = []
        self.screens: list[Screen] = []

    def extend(self, nodes: list[list[Any]], frames: bytes) -> list[int]:
        """Return those of the new nodes whose transition has not been seen before with the same memory."""
        self._frames += list(np.frombuffer(frames, np.int8).reshape(-1, 64, 64))
        distinct = []
        for parent, move, effect, level, frame in nodes:
            start = self.screens[parent] if parent >= 0 else None
            memory = self._remember(start.memory if start else None, move, self._frames[frame])
            if (key := (frame, level, memory)) not in self._alike:
                self._alike[key] = Screen(self._model, self._frames[frame], level, memory)
            if effect in EFFECTS and (transition := (start, move, effect, self._alike[key])) not in self._seen:
                self._seen.add(transition)
                distinct.append(len(self.nodes))
            self.nodes.append((parent, move, effect))
            self.screens.append(self._alike[key])
        return distinct

    def _remember(self, memory: Hashable, move: str, frame: Any) -> Hashable:
        """An error takes the memory's place, and is raised by whatever parses with it."""
        if not move or isinstance(memory, BaseException) or not hasattr(self._model, "remember"):
            return memory
        self._watch.calls += 1
        try:
            hash(memory := self._hung or self._model.remember(memory, move, frame))
        except BaseException as error:
            self._hung = error if isinstance(error, TimedOut) else None
            return error
        return memory

    def transition(self, node: int) -> Transition:
        parent, move, effect = self.nodes[node]
        return Transition(self.screens[parent], move, effect, self.screens[node])
