"""A whole model as a table of numbered worlds. Each entry is asked for once, so the model cannot take it back."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any

from msgspec import Meta

from harness.games.banks import RecordedMove
from harness.games.moves import Move
from harness.worldmodels.kit import Price
from harness.worldmodels.running import ModelFailed, Running
from harness.worldmodels.tape import Tape
from harness.worldmodels.terms import Value

Opening = tuple[int, int]
"""A world and its counter."""
Outcome = tuple[int, Price] | None
"""The next world and the price, or None for a loss."""

_World = Annotated[int, Meta(ge=0, lt=1 << 31)]
_Amount = Annotated[int, Meta(ge=-(1 << 40), le=1 << 40)]
_Priced = tuple[_Amount | None, _Amount, _Amount | None]
_CHUNK = 2000


class Whole:
    def __init__(self, running: Running) -> None:
        running.require_whole()
        self.running, self.model = running, running.model
        self.won: dict[int, bool] = {}
        self.table: dict[int, list[Outcome]] = {}
        """The outcome of each action, in the worlds that `expand` has been given."""
        self._prices: dict[_Priced, Price] = {}
        self._known: dict[str, dict[int, Any]] = {}

    def _each(self, call: str, kind: Any, items: Sequence[object], *first: object) -> list[Any]:
        return self.running.each(f"worlds.{call}", kind, items, *first, chunk=_CHUNK)

    def _once(self, call: str, kind: Any, numbers: Sequence[int]) -> dict[int, Any]:
        known = self._known.setdefault(call, {})
        new = [number for number in dict.fromkeys(numbers) if number not in known]
        known.update(zip(new, self._each(call, kind, new), strict=True))
        return {number: known[number] for number in numbers}

    def screens(self, tape: Tape, nodes: Sequence[int]) -> list[tuple[int, tuple[int, int] | None]]:
        """Each node's world, and what is used of which cap if the model reads that. The tape has been shown."""
        screens = self.running.screens(tape, nodes)
        found = self._once("shown", tuple[_World, bool, tuple[_Amount, _Amount] | None], screens)
        for world, won, _ in found.values():
            self.won.setdefault(world, won)
        return [(found[screen][0], found[screen][2]) for screen in screens]

    def expand(self, worlds: Iterable[int]) -> None:
        new = [world for world in dict.fromkeys(worlds) if world not in self.table]
        for start in range(0, len(new), _CHUNK):
            some = new[start : start + _CHUNK]
            rows = self._each("outcomes", list[tuple[_World, bool, _Priced] | None], some)
            for world, row in zip(some, rows, strict=True):
                self.table[world] = [each and self._outcome(*each) for each in row]

    def _outcome(self, world: int, won: bool, price: _Priced) -> Outcome:
        self.won.setdefault(world, won)
        return world, self._prices.get(price) or self._prices.setdefault(price, Price(*price))

    def outcomes(self, worlds: Sequence[int]) -> dict[int, list[Outcome]]:
        self.expand(worlds)
        return {world: self.table[world] for world in worlds}

    def actions(self, pairs: Sequence[tuple[int, Move]]) -> list[int | None]:
        self.expand(world for world, _ in pairs)
        found = self._each("actions", _World | None, pairs)
        return [self._offered(world, [action])[0] for (world, _), action in zip(pairs, found, strict=True)]

    def actions_of(self, worlds: Sequence[int], moves: Sequence[Move]) -> dict[int, list[int | None]]:
        """In each world, the action of each of these moves."""
        self.expand(worlds := list(dict.fromkeys(worlds)))
        kind = Annotated[list[_World | None], Meta(min_length=len(moves), max_length=len(moves))]
        found = self._each("actions_of", kind, worlds, moves)
        return {world: self._offered(world, actions) for world, actions in zip(worlds, found, strict=True)}

    def _offered(self, world: int, actions: list[int | None]) -> list[int | None]:
        count = len(self.table[world])
        if any(action is not None and action >= count for action in actions):
            raise ModelFailed(f"In {self.model.name}, `act` gives an action for which `moves` has no move.")
        return actions

    def moves(self, pairs: Sequence[tuple[int, int]]) -> list[Move]:
        """The move for each world and action."""
        return self._each("moves", RecordedMove, pairs)

    def values(self, worlds: Sequence[int]) -> dict[int, Value]:
        return self._once("values", Any, worlds)

    def stated_bound(self) -> int | None:
        kind: Any = tuple[_Amount | None]
        return self.running.ask("worlds.stated_bound", kind)[0]  # type: ignore[no-any-return]

    def stated_least(self, worlds: Sequence[int]) -> dict[int, int | None]:
        """The least counter that the certificate allows in each world, or None where it says nothing."""
        return self._once("stated_least", _Amount | None, worlds)
