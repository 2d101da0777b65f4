"""A whole model's worlds, numbered, with what each action does in them."""

from collections.abc import Hashable
from types import ModuleType

import numpy as np

from harness.worldmodels.inside.book import fields
from harness.worldmodels.inside.loading import Watch
from harness.worldmodels.kit import Price

Outcome = tuple[int, Price] | None


class Atlas:
    def __init__(self, model: ModuleType, watch: Watch) -> None:
        self._model, self._watch = model, watch
        self._numbers: dict[Hashable, int] = {}
        self._outcomes: dict[int, list[Outcome]] = {}
        self._prices: dict[Hashable, Price] = {}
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
        if (known := self._outcomes.get(number)) is None:
            world, step = self.worlds[number], self._model.step
            stepped = [step(world, action) for action in range(len(self._model.moves(world)))]
            known = self._outcomes[number] = [each and (self.number(each[0]), self._price(each[1])) for each in stepped]
        return known

    def _price(self, price: tuple[int | None, ...]) -> Price:
        if price not in self._prices:
            self._prices[price] = Price(*(None if part is None else int(part) for part in price))  # type: ignore[arg-type]
        return self._prices[price]


def plain(value: object) -> object:
    """As JSON. A record is an object with one key, its type's name."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, int | np.integer):
        return int(value)
    if not isinstance(value, dict) and (named := fields(value)) is not None:
        return {type(value).__name__: [plain(field) for field in named.values()]}
    if isinstance(value, tuple | frozenset):
        return [plain(item) for item in (value if isinstance(value, tuple) else sorted(value))]
    raise TypeError(f"a world holds whole numbers, bools, tuples and records, and not {type(value).__name__}")
