"""The log as minds, priors and the ladder read it, so that a producer and the audit run the same code."""

import abc
import functools
from collections.abc import Iterator
from typing import Any, TypeVar

from harness.agents import agent_kinds
from harness.agents.body.transitions import Played, chained
from harness.agents.cloning import CloneProbe
from harness.agents.receipts import (
    IN_EXAMS,
    IN_RUNS,
    Conflict,
    Feedback,
    Memory,
    Prior,
    SealedResult,
    SealedStudy,
    Testimony,
    Trial,
)
from harness.games.banks import BankedState, route_of
from harness.games.host.client import HostLimits
from harness.games.identity import Game, GameReceipt
from harness.games.library import Library
from harness.games.moves import Move
from harness.games.player import Player
from harness.games.sealed import Reveal, Seal
from harness.llm.receipts import Account
from harness.llm.transcript import Transcript
from harness.runs.frozen import Frozen, thaw
from harness.runs.history import by_prefix
from harness.runs.receipts import Action, Bank, Cutoff, Opening, Output, unsalted
from harness.runs.registry import Registered, Registry, Run
from harness.search.answers import Search
from harness.text import suggestion
from harness.worldmodels.receipts import CheckReceipt, ModelReceipt, TransferReceipt
from ledger.errors import BadInput, CannotCheck
from ledger.packs import Shelf
from ledger.reader import Reader
from ledger.receipts import BLOB_PREFIX, Entry

R = TypeVar("R")

GENERAL: tuple[Any, ...] = (
    *Registry.KINDS,
    *(Bank, Seal, Reveal, Search, Prior, Trial, Memory, Conflict, SealedStudy, Feedback, SealedResult, Testimony),
    *(ModelReceipt, TransferReceipt, CheckReceipt),
)
"""Few enough to keep in memory."""
OF_A_RUN: tuple[Any, ...] = (Opening, Action, Cutoff, Output, CloneProbe, *IN_RUNS, *IN_EXAMS)


class Records(abc.ABC):
    limits = HostLimits()

    def __init__(self) -> None:
        self.general: dict[type, list[Entry[Any]]] = {}
        self.registry = Registry()
        self._plays: dict[tuple[str, str], tuple[Played, list[int]]] = {}

    def add(self, entry: Entry[Any]) -> None:
        if isinstance(entry.receipt, CheckReceipt) and not entry.receipt.false:
            return  # A gate makes one for each action, and only a failure is of use here.
        self.general.setdefault(type(entry.receipt), []).append(entry)
        self.registry.add(entry)

    @abc.abstractmethod
    def of_run(self, run: Run) -> Iterator[Entry[Any]]: ...

    @abc.abstractmethod
    def shelf(self, position: int) -> Shelf: ...

    @abc.abstractmethod
    def game(self, entry: Entry[GameReceipt]) -> Game: ...

    @abc.abstractmethod
    def transcript(self, run: Run) -> Transcript | None: ...

    def entries(self, kind: type[R], before: int | None = None) -> list[Entry[R]]:
        return [entry for entry in self.general.get(kind, ()) if before is None or entry.position < before]

    def text(self, position: int, blob: str) -> str:
        return unsalted(self.shelf(position).read(blob)).decode(errors="replace")

    def runs_named(self, name: str) -> list[Run]:
        """By a registration's name, or by the start of a run's id."""
        if registered := self.registry.names.get(name.lower()):
            return registered.runs
        if run := by_prefix(name, self.registry.runs):
            return [self.registry.runs[run]]
        raise BadInput(f"There is no run or registration {name[:80]!r}. {suggestion(name, self.registry.names)}")

    def latest_run(self, name: str) -> Run:
        if not (runs := self.runs_named(name)):
            raise BadInput(f"{name} has not been run.")
        return runs[-1]

    def frozen(self, run: Run) -> Frozen:
        return self.frozen_as(run.registered)

    def frozen_as(self, registered: Registered) -> Frozen:
        games = list(registered.identities.values())
        return thaw(registered.receipt, games, self.shelf(registered.entry.position), agent_kinds())

    def start(self, run: Run, name: str) -> tuple[Game, int, list[Move]]:
        """The game, its seed, and the route to where the run finds it."""
        game, chain = self.game(run.registered.games[name]), list[BankedState]()
        bank = run.registered.receipt.start and BLOB_PREFIX + run.registered.receipt.start
        banked = {entry.receipt.content: entry.position for entry in self.entries(Bank)}
        while bank:
            if bank not in banked:
                raise CannotCheck(f"No receipt banks {bank:.17}.")
            chain.insert(0, BankedState.parse(self.shelf(banked[bank]).read(bank)))
            bank = chain[0].parent
        if chain and chain[-1].game == game.identity:
            return game, chain[-1].seed, route_of(chain)
        return game, int((run.start.receipt.nonce or "0")[:8], 16), []

    def played(self, run: Run, name: str, before: int | None = None) -> tuple[Played, list[int]]:
        """The run's moves in one game, made again on the plain engine, and the position of each one's receipt."""
        if (run.id, name) not in self._plays:
            game, seed, origin = self.start(run, name)
            actions = [e for e in self.of_run(run) if isinstance(e.receipt, Action) and e.receipt.game == name]
            with Player(game, seed, self.limits) as player:
                opening = player.follow(origin)
                steps = list(player.play([entry.receipt.move for entry in actions], run.registered.receipt.mode))
            whole = Played(game, seed, origin, opening, chained(opening, steps))
            self._plays = {(run.id, name): (whole, [entry.position for entry in actions])}
        whole, positions = self._plays[run.id, name]
        positions = [position for position in positions if before is None or position < before]
        return Played(
            whole.game, whole.seed, whole.origin, whole.opening, whole.transitions[: len(positions)]
        ), positions


class LedgerRecords(Records):
    """An operator's ledger, as it stands."""

    def __init__(self, log: Reader, library: Library) -> None:
        super().__init__()
        self.log, self._library, self._read = log, library, 0
        _ = library.seals  # It reads the ledger, which it could not do under a writer's lock.
        self.catch_up()

    def catch_up(self) -> None:
        for entry in self.log.entries(*GENERAL, start=self._read):
            self.add(entry)
        self._read = self.log.size

    def of_run(self, run: Run) -> Iterator[Entry[Any]]:
        for entry in self.log.entries(*OF_A_RUN, start=run.start.position):
            if run.end and entry.position > run.end.position:
                return
            if entry.receipt.run == run.id:
                yield entry

    def shelf(self, position: int) -> Shelf:
        return self.log.shelf(position)

    def game(self, entry: Entry[GameReceipt]) -> Game:
        """The ledger's own copy of a game that has since changed is run as foreign code."""
        identity = entry.receipt.identity
        if found := self._library.holding(identity):
            return found
        if not (source := self.log.blob(entry.position, entry.receipt.source)):
            raise CannotCheck(f"There is no source of {identity.id} to replay it with.")
        return Game(identity, source, foreign=True)

    def transcript(self, run: Run) -> Transcript | None:
        return Transcript.read(self.log, self._accounts[run.id]) if run.id in self._accounts else None

    @functools.cached_property
    def _accounts(self) -> dict[str, str]:
        return {entry.receipt.owner: entry.id for entry in self.log.entries(Account)}
