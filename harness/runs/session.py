"""A run in progress: the only way from an agent to the engine and to the ledger."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256

from harness.games.banks import BankedState, route_of
from harness.games.identity import Game, short_id
from harness.games.moves import Move, parse_move
from harness.games.player import BATCH, Player
from harness.games.verdict import Step, View
from harness.llm.meter import Meter
from harness.llm.secrecy import salted
from harness.progress import Progress
from harness.runs import replay
from harness.runs.agent import ActionGate, GateShut
from harness.runs.history import refusing
from harness.runs.hosted import Service
from harness.runs.receipts import Action, Bill, Cutoff, HostedScorecard, Limit, Opening, RunReceipt
from harness.runs.state import RunState
from harness.text import suggestion
from ledger.errors import BadInput, CannotCheck, Failure, Refused
from ledger.receipts import Blob
from ledger.writer import Ledger

_SECONDS_FOR_LAST_REPLIES = 30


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
        meter: Meter | None = None,
        service: Service | None = None,
    ) -> None:
        self._meter, self._service = meter, service
        self.state, self._log, self._position = state, log, position
        self._games, self._origin, self._progress = games, origin, progress
        self._players: dict[str, replay.Engine] = {}
        short = [short_id(name).lower() for name in games]
        self._names = {key: name for key, name in zip(short, games, strict=True) if short.count(key) == 1}
        self._names |= {name.lower(): name for name in games}
        self._lock = threading.RLock()
        self.gate: ActionGate | None = None
        self.broken: Failure | None = None
        """Set once the engine or the state is ahead of the ledger. Only a resume goes on from there."""

    @property
    def games(self) -> Sequence[str]:
        return list(self._games)

    @property
    def meter(self) -> Meter:
        if not self._meter:
            raise Refused(f"{self.state.terms.name} registers no model. Give it budget.usd, or llm.models.")
        return self._meter

    def source(self, game: str) -> Game:
        return self._games[self._known(game)]

    def check_whole(self) -> None:
        """Raise if the run can go on only by a resume."""
        with self._lock:
            if self.broken:
                raise self.broken

    def secret(self, purpose: str) -> bytes:
        """The same after a resume, and unknown to whoever lacks the ledger."""
        return sha256(f"{purpose}\n{self.state.id}\n{self.state.terms.manifest}".encode()).digest()

    def start_level(self, game: str) -> int:
        return self._origin[-1].levels if self.state.games[game].from_bank else 0

    def view(self, game: str) -> View:
        with self._lock:
            return self._player(self._known(game)).view

    def position(self, game: str) -> tuple[Game, int, list[Move]]:
        with self._lock:
            self._player(game := self._known(game))
            banked = route_of(bank for bank in self._origin if bank.game.id == game)
            made = [action.move for _, action in self.past_actions(game) if action.effect.reached_game]
            return self._games[game], self.state.games[game].seed, banked + made

    def past_actions(self, game: str) -> Iterator[tuple[int, Action]]:
        """Read from the log, with their positions."""
        with self._lock:
            if self.state.games[game].moves_made:
                for position, _, action in self._log.entries(Action, start=self._position):
                    if (action.run, action.game) == (self.state.id, game):
                        yield position, action

    def moves_made(self, game: str) -> int:
        return self.state.games[self._known(game)].moves_made

    def play(self, game: str, moves: Sequence[Move], *, all_grids: bool = False, reasoning: bytes = b"") -> list[Step]:
        """`reasoning` is kept with each move. It must hold no secret."""
        game, note = self._known(game), salted(reasoning) if reasoning else None
        spelled = {move: parse_move(move) for move in set(moves)}
        steps: list[Step] = []
        with self._lock:
            player = self._player(game)
            most = 1 if self.gate else BATCH
            while batch := moves[len(steps) : len(steps) + min(most, self.state.moves_left(game))]:
                try:
                    if self.gate:
                        self.gate.admit(game)
                except GateShut:
                    if steps:
                        break
                    raise
                steps += self._play_batch(game, player, [spelled[move] for move in batch], all_grids, note)
                self._progress("receipts", self.state.count, None)
        return steps

    def rest(self, game: str) -> None:
        with self._lock:
            if not self._service and (player := self._players.pop(game, None)):
                player.close()

    def finish(self, error: str | None = None, limit: Limit | None = None) -> None:
        """Close the run's account and its hosted scorecard, and end it."""
        closing: list[RunReceipt] = []
        if self._meter:
            self._meter.close(_SECONDS_FOR_LAST_REPLIES)
            balance = self._meter.balance
            limit = limit or ("spend_limit" if self._meter.capped else None)
            closing.append(Bill(account=self._meter.account, attempts=balance.attempts, nanousd=balance.nanousd))
        with self._lock:
            if self._service and (opened := [name for name, game in self.state.games.items() if game.last]):
                for game in opened:
                    self._player(game)
                scorecard = HostedScorecard(content=salted(self._service.close_card()))
                closing += [*self._service.take_cards(), scorecard]
            self._begin_change()
            closing += [Cutoff(limit=limit)] if limit else []
            staged = [staged for receipt in closing for staged in self._stage(receipt)]
            self._commit([*staged, *self._stage(self.state.ending(error))])

    def close(self) -> None:
        if self.gate:
            self.gate.close()
        if self._meter:
            self._meter.close()
        if self._service:
            self._service.close()
        for game in list(self._players):
            self.rest(game)

    def record(self, *receipts: RunReceipt) -> None:
        """Number these receipts within the run, and make them durable."""
        with self._lock:
            self._begin_change()
            self._commit([staged for receipt in receipts for staged in self._stage(receipt)])

    def _play_batch(
        self, game: str, player: replay.Engine, moves: list[Move], all_grids: bool, note: Blob | None
    ) -> list[Step]:
        self._begin_change()
        steps, staged = [], []
        try:
            for step in player.play(moves, self.state.terms.mode, all_grids=all_grids):
                state, levels, _, _, grid = step.view
                action = Action(
                    game=game,
                    move=step.move,
                    effect=step.effect,
                    state=state,
                    levels=levels,
                    frame=Blob(grid),
                    reasoning=note,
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
        if self._service and not self.state.ended:
            receipts += [staged for card in self._service.take_cards() for staged in self._stage(card)]
        try:
            self._log.extend(receipts)
        except Failure as failure:
            self.broken = failure
            raise
        self.broken = None

    def _known(self, game: str) -> str:
        if game.lower() not in self._names:
            raise BadInput(f"This run has no game {game!r}. {suggestion(game, self._games)}")
        return self._names[game.lower()]

    def _player(self, game: str) -> replay.Engine:
        if self.broken:
            raise self.broken
        if game not in self._players:
            try:
                if self._service:
                    self._players[game] = self._service.player(game)
                else:
                    player = self._players[game] = Player(self._games[game], self.state.games[game].seed)
                    if self._origin and self._origin[-1].game.id == game:
                        replay.enter(player, self._origin)
                self._bring_up(game, self._players[game])
            except Failure as failure:
                self.broken = failure
                raise
        return self._players[game]

    def _bring_up(self, game: str, player: replay.Engine) -> None:
        """Take a fresh game to where this run's receipts leave it."""
        if not self.state.games[game].last:
            view = player.view
            self.record(Opening(game=game, state=view.state, levels=view.levels, frame=Blob(view.grid)))
            return
        with refusing():
            replay.check_actions(player, self.state.terms.mode, self.past_actions(game))
