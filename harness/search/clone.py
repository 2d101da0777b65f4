"""A copy of a game on which moves are free, and the probe that holds it against the live game."""

import random
from collections.abc import Sequence
from typing import Self

from harness.games.host.client import connect
from harness.games.identity import Game
from harness.games.moves import CLICK, Move, make_move, parse_move
from harness.games.player import Player
from harness.games.verdict import Mode, Reply, Step, View, classify
from ledger.errors import CannotCheck

_PROBE_MOVES = 8


class Diverged(CannotCheck):
    """The clone is not the live game, so nothing that was done on it shows anything."""


class Clone:
    """It stands where `route` leaves a new play. Its steps are as a run in `mode` would see them."""

    def __init__(self, game: Game, route: Sequence[Move] = (), seed: int = 0, mode: Mode = "competition") -> None:
        self.game, self.seed, self.mode = game, seed, mode
        self.route: list[Move] = []
        """The moves that reached the game."""
        self._snapshots = True
        with Player(game, seed) as player:
            self.view = self._opening = player.view
        self._start(route)

    def _start(self, route: Sequence[Move]) -> None:
        self._host = connect(self.game, "harness.search.host.twin", self.seed)
        self.route, self.view = [], self._opening
        try:
            self.advance(route, "practice")
        except BaseException:
            self.close()
            raise

    def play(self, moves: Sequence[Move], *, all_grids: bool = False) -> list[Step]:
        """Try the moves, and take them back."""
        return self._steps(moves, self.mode, all_grids, keep=False)

    def advance(self, moves: Sequence[Move], mode: Mode | None = None) -> list[Step]:
        """Make the moves for good, as the live game has."""
        steps = self._steps(moves, mode or self.mode, False, keep=True)
        self.route += [step.move for step in steps if step.effect.reached_game]
        self.view = steps[-1].view if steps else self.view
        return steps

    def probe(self, live: View) -> None:
        """Raise `Diverged` unless it shows what the live game does, and takes moves back as if they were never made.

        The live game makes no move for this. If snapshots fail the test, it goes over to forks and tries again.
        """
        while not self._faithful(live):
            if not self._snapshots:
                raise Diverged(f"The clone of {self.game.identity.id} is not the live game on level {live.levels + 1}.")
            self._snapshots = False
            self.close()
            self._start(self.route)

    def _faithful(self, live: View) -> bool:
        chance = random.Random(len(self.route))
        actions = [action for action in live.available if 0 < action < 8] or [1]
        wander, walk = ([_any_move(chance.choice(actions), chance) for _ in range(_PROBE_MOVES)] for _ in range(2))
        self.play(wander)
        with Player(self.game, self.seed) as player:
            return self.view == live == player.follow(self.route) and [step.view for step in self.play(walk)] == [
                step.view for step in player.play(walk, self.mode)
            ]

    def _steps(self, moves: Sequence[Move], mode: Mode, all_grids: bool, *, keep: bool) -> list[Step]:
        moves = [parse_move(move) for move in moves]
        request = {"moves": moves, "keep_progress": mode == "competition", "all_grids": all_grids}
        self._host.send(request | {"keep": keep, "snapshots": self._snapshots})
        steps, view = [], self.view
        for move in moves:
            steps.append(classify(view, move, *self._host.receive(Reply), mode))
            view = steps[-1].view
        return steps

    def close(self) -> None:
        self._host.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _any_move(action: int, chance: random.Random) -> Move:
    return make_move(action, chance.randrange(64), chance.randrange(64)) if action == CLICK else make_move(action)
