"""A run in progress: the only way from an agent to the engine and to the ledger."""

import threading
from collections.abc import Mapping, Sequence

from harness.games.banks import BankedState
from harness.games.identity import Game
from harness.games.moves import Move, parse_move
from harness.games.player import BATCH, Player
from harness.games.verdict import Step, View
from harness.progress import Progress
from harness.runs import replay
from harness.runs.history import refusing
from harness.runs.receipts import Action, Opening, RunReceipt
from harness.runs.state import RunState
from harness.text import suggestion
from ledger.errors import BadInput, CannotCheck, Failure
from ledger.receipts import Blob
from ledger.writer import Ledger


class Session:
    """Implements `agent.Table`. Threads may share it."""

    def __init__(
        self,
        log: Ledger,
        state: RunState,
        position: int,
        games: Mapping[str, Game],
        origin: Sequence[BankedState],
        progress: Progress,
    ) -> None:
        self.state, self._log, self._position = state, log, position
        self._games, self._origin, self._progress = games, origin, progress
        self._players: dict[str, Player] = {}
        self._lock = threading.RLock()
        self.broken: Failure | None = None
        """Set once the engine or the state is ahead of the ledger. Only a resume goes on from there."""

    @property
    def games(self) -> Sequence[str]:
        return list(self._games)

    def view(self, game: str) -> View:
        with self._lock:
            return self._player(game).view

    def moves_made(self, game: str) -> int:
        return self.state.games[self._known(game)].moves_made

    def play(self, game: str, moves: Sequence[Move], *, all_grids: bool = False) -> list[Step]:
        spelled = {move: parse_move(move) for move in set(moves)}
        steps: list[Step] = []
        with self._lock:
            player = self._player(game)
            while batch := moves[len(steps) : len(steps) + min(BATCH, self.state.moves_left(game))]:
                steps += self._play_batch(game, player, [spelled[move] for move in batch], all_grids)
                self._progress("receipts", self.state.count, None)
        return steps

    def rest(self, game: str) -> None:
        with self._lock:
            if player := self._players.pop(game, None):
                player.close()

    def close(self) -> None:
        for game in list(self._players):
            self.rest(game)

    def record(self, *receipts: RunReceipt) -> None:
        """Number these receipts within the run, and make them durable."""
        with self._lock:
            self._begin_change()
            self._commit([staged for receipt in receipts for staged in self._stage(receipt)])

    def _play_batch(self, game: str, player: Player, moves: list[Move], all_grids: bool) -> list[Step]:
        self._begin_change()
        steps, staged = [], []
        try:
            for step in player.play(moves, self.state.terms.mode, all_grids=all_grids):
                state, levels, _, _, grid = step.view
                action = Action(
                    game=game, move=step.move, effect=step.effect, state=state, levels=levels, frame=Blob(grid)
                )
                staged += self._stage(action)
                steps.append(step)
        except CannotCheck as failure:  # The game hung or died. What it did before that is kept.
            self._commit(staged)
            self.broken = failure
            raise
        self._commit(staged)
        return steps

    def _begin_change(self) -> None:
        if self.broken:
            raise self.broken
        self.broken = CannotCheck("The run was cut off in the middle of a step.")

    def _stage(self, receipt: RunReceipt) -> list[RunReceipt]:
        receipt.run, receipt.n = self.state.id, self.state.count
        self.state.apply(receipt)
        return [receipt, *self._stage(self.state.owed_bank)] if self.state.owed_bank else [receipt]

    def _commit(self, receipts: list[RunReceipt]) -> None:
        try:
            self._log.extend(receipts)
        except Failure as failure:
            self.broken = failure
            raise
        self.broken = None

    def _known(self, game: str) -> str:
        if game not in self._games:
            raise BadInput(f"This run has no game {game!r}. {suggestion(game, self._games)}")
        return game

    def _player(self, game: str) -> Player:
        if self.broken:
            raise self.broken
        if self._known(game) not in self._players:
            try:
                self._players[game] = Player(self._games[game], self.state.games[game].seed)
                self._bring_up(game, self._players[game])
            except Failure as failure:
                self.broken = failure
                raise
        return self._players[game]

    def _bring_up(self, game: str, player: Player) -> None:
        """Take a fresh game to where this run's receipts leave it."""
        if self._origin and self._origin[-1].game.id == game:
            replay.enter(player, self._origin)
        if not self.state.games[game].last:
            view = player.view
            self.record(Opening(game=game, state=view.state, levels=view.levels, frame=Blob(view.grid)))
            return
        entries = self._log.entries(Action, start=self._position)
        mine = ((e.position, e.receipt) for e in entries if (e.receipt.run, e.receipt.game) == (self.state.id, game))
        with refusing():
            replay.check_actions(player, self.state.terms.mode, mine)
