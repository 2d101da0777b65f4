"""A whole model's worlds, numbered, with what each action does in them."""

import functools
from collections.abc import Hashable
from types import ModuleType

from harness.worldmodels.inside.book import whole_price
from harness.worldmodels.inside.loading import Watch
from harness.worldmodels.kit import Price

Outcome = tuple[int, bool, Price] | None


class Atlas:
    def __init__(self, model: ModuleType, watch: Watch) -> None:
        self._model, self._watch, self._price = model, watch, functools.cache(whole_price)
        self._numbers: dict[Hashable, int] = {}
        self.worlds: list[Hashable] = []
        self.won: list[bool] = []

    def number(self, world: Hashable) -> int:
        number = self._numbers.setdefault(world, len(self.worlds))
        if number == len(self.worlds):
            self.worlds.append(world)
            self.won.append(bool(self._model.won(world)))
        return number

    def outcomes(self, number: int) -> list[Outcome]:
        self._watch.calls += 1
        world, step = self.worlds[number], self._model.step
        stepped = [step(world, action) for action in range(len(self._model.moves(world)))]
        return [each and (after := self.number(each[0]), self.won[after], self._price(each[1])) for each in stepped]
