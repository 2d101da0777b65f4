"""A run's clone of one of its games, for any agent kind whose `clones` is true."""

from collections.abc import Sequence
from typing import Self

from harness.games.identity import GameId
from harness.games.moves import Move
from harness.games.verdict import Levels, Mode, Step
from harness.runs.agent import Table
from harness.runs.receipts import RunReceipt
from harness.search.clone import Clone, Diverged


class CloneProbe(RunReceipt, tag="clone_probe/1", kw_only=True):
    game: GameId
    levels: Levels
    faithful: bool


class Twin:
    """It follows the live game, and is probed at each new level. Once it has diverged, it only raises `Diverged`."""

    def __init__(self, table: Table, game: str, mode: Mode = "competition") -> None:
        self._table, self._game, self._mode = table, game, mode
        self._clone: Clone | None = None
        self._followed = self._probed = -1
        self._diverged: Diverged | None = None

    def play(self, moves: Sequence[Move], *, all_grids: bool = False) -> list[Step]:
        """What these moves would do from where the live game stands."""
        if self._diverged:
            raise self._diverged
        if not self._clone or self._followed != self._table.moves_made(self._game):
            self._clone = self._follow()
        return self._clone.play(moves, all_grids=all_grids)

    def _follow(self) -> Clone:
        game, seed, route = self._table.position(self._game)
        clone = self._clone = self._clone or Clone(game, (), seed, self._mode)
        clone.advance(route[len(clone.route) :], "practice")
        self._followed, live = self._table.moves_made(self._game), self._table.view(self._game)
        if live.levels != self._probed or clone.view != live:
            self._probed = live.levels
            try:
                clone.probe(live)
            except Diverged as divergence:
                self._diverged = divergence
                raise
            finally:
                self._table.record(CloneProbe(game=game.identity.id, levels=live.levels, faithful=not self._diverged))
        return clone

    def close(self) -> None:
        if self._clone:
            self._clone.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
