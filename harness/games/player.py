"""One game on the plain engine, with every reply passed through the verdict function."""

from collections.abc import Iterator, Sequence
from typing import Self

from harness.games.host.client import Connection, HostLimits, connect
from harness.games.identity import Game
from harness.games.moves import RESET, Move
from harness.games.verdict import GRID_BYTES, Mode, Reply, Step, View, classify, view_of
from ledger.errors import CannotCheck

BATCH = 256
"""Moves sent to the host at once."""
MICROSECONDS_A_MOVE = 700
"""A rough cost, for an audit's estimate."""


class Player:
    """A freshly loaded game, after its opening RESET."""

    def __init__(self, game: Game, seed: int = 0, limits: HostLimits = HostLimits()) -> None:
        self._host: Connection = connect(game, "harness.games.host.plain", seed, limits)
        try:
            self._host.send({"moves": [RESET], "keep_progress": False, "all_grids": False})
            reply, grid = self._host.receive(Reply)
            if reply.status != "drawn" or len(grid) != GRID_BYTES:
                raise CannotCheck(f"The game {game.identity.id} failed on its opening RESET: {reply.error}")
        except BaseException:
            self.close()
            raise
        self.view: View = view_of(reply, grid)

    def play(self, moves: Sequence[Move], mode: Mode, *, all_grids: bool = False) -> Iterator[Step]:
        """Yield a step for each move. Read it to the end before the next call."""
        for start in range(0, len(moves), BATCH):
            batch = moves[start : start + BATCH]
            self._host.send({"moves": batch, "keep_progress": mode == "competition", "all_grids": all_grids})
            for move in batch:
                step = classify(self.view, move, *self._host.receive(Reply), mode)
                self.view = step.view
                yield step

    def follow(self, route: Sequence[Move]) -> View:
        """Make every move of `route` as it stands, RESETs too."""
        for _ in self.play(route, "practice"):
            pass
        return self.view

    def close(self) -> None:
        self._host.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
