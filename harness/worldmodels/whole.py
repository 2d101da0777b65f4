"""Questions for a whole model, whose worlds the sandbox numbers."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from harness.worldmodels.kit import Price
from harness.worldmodels.running import Running
from harness.worldmodels.tape import Tape
from harness.worldmodels.terms import Value

Opening = tuple[int, int]
"""A world and its counter."""
Outcome = tuple[int, bool, Price] | None
"""The next world, whether it is won, and the price."""

MOST_WORLDS = 500_000
_CHUNK = 2000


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


class Whole:
    def __init__(self, running: Running) -> None:
        running.require_whole()
        self.running, self.model = running, running.model

    def _each(self, call: str, kind: Any, items: Sequence[object], *first: object) -> Any:
        chunks = [items[start : start + _CHUNK] for start in range(0, len(items), _CHUNK)]
        return [each for chunk in chunks for each in self.running.ask(f"reasoning.{call}", list[kind], *first, chunk)]

    def screens(self, tape: Tape, nodes: Sequence[int]) -> list[tuple[int, tuple[int, int] | None]]:
        """Each node's world, and what is used of which cap if the model reads that. The tape has been shown."""
        return list(self._each("worlds", tuple[int, tuple[int, int] | None], nodes, self.running.number(tape)))

    def actions(self, pairs: Sequence[tuple[int, str]]) -> list[int | None]:
        return list(self._each("actions", int | None, pairs))

    def values(self, worlds: Sequence[int]) -> dict[int, Value]:
        worlds = list(dict.fromkeys(worlds))
        return dict(zip(worlds, self._each("values", Any, worlds), strict=True))

    def outcomes(self, worlds: Sequence[int]) -> dict[int, list[Outcome]]:
        worlds = list(dict.fromkeys(worlds))
        return dict(zip(worlds, self._each("outcomes", list[Outcome], worlds), strict=True))

    def stated_least(self, worlds: Sequence[int]) -> dict[int, int | None]:
        worlds = list(dict.fromkeys(worlds))
        return dict(zip(worlds, self._each("stated_least", int | None, worlds), strict=True))

    def solve(self, openings: Sequence[Opening], most: int = MOST_WORLDS) -> Solution | None:
        found: Any = Solution | None
        return self.running.ask("reasoning.solve", found, openings, most)  # type: ignore[no-any-return]
