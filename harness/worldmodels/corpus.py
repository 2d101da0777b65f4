"""The transitions of one game in the ledger: those of every run and import, in the order of the log."""

import re
from collections.abc import Callable, Iterable
from itertools import groupby, takewhile
from typing import Any

import msgspec

from harness.games.catalogue import catalogue
from harness.games.identity import Game, GameReceipt
from harness.games.moves import MOVE_PATTERN
from harness.games.player import Player
from harness.games.verdict import GRID_BYTES
from harness.recordings.model import Recording
from harness.runs.receipts import Action, Bank, Import, Opening, Registration, Start
from harness.worldmodels.tape import Tape
from ledger import packs
from ledger.errors import CannotCheck
from ledger.packs import Shelf
from ledger.reader import Reader
from ledger.receipts import BLOB_PREFIX, Entry, Receipt
from ledger.tree import BLOCK

KINDS: tuple[type[Receipt], ...] = (Registration, Start, Opening, Action, Bank, Import)


class Corpus:
    def __init__(self, game: str, source_at: Callable[[int], Game] | None = None) -> None:
        """An import stores no frames, so it is played again on the game that `source_at` gives for its receipt.
        Without that, the corpus has only the runs."""
        self.game, self.tape, self._source_at = game, Tape(), source_at
        self.positions: list[int] = []
        """The receipt of each node."""
        self._origins: dict[str, str | None] = {}
        """The banked state that each registration, and each run, starts from."""
        self._nodes: dict[str, int] = {}
        """The latest node of each run, and the node of each banked state."""
        self._frames: dict[str, bytes] = {}
        self._scanned = 0

    @staticmethod
    def of(log: Reader, game: str) -> "Corpus":
        def source_at(position: int) -> Game:
            named = [e for e in log.entries(GameReceipt) if e.position < position and e.receipt.game == game]
            if not named:
                raise CannotCheck(f"The log does not say which game {game} is. Audit the ledger.")
            identity = named[-1].receipt.identity
            source = log.blob(named[-1].position, BLOB_PREFIX + identity.sha256)
            return Game(identity, source, foreign=identity not in catalogue())

        return Corpus(game, source_at)

    def read(self, entries: Iterable[Entry[Any]], shelf_of: Callable[[int], Shelf]) -> None:
        """Take in further entries of `KINDS`."""
        for block, group in groupby(entries, lambda entry: entry.position // BLOCK):
            mine = [entry for entry in group if getattr(entry.receipt, "game", self.game) == self.game]
            shelf = shelf_of(block * BLOCK)
            self._fetch(shelf, {e.receipt.frame for e in mine if hasattr(e.receipt, "frame")})
            for entry in mine:
                if not isinstance(entry.receipt, Import):
                    self._add(entry)
                elif self._source_at:
                    self._replay(entry.receipt, shelf, self._source_at(entry.position))
                self.positions += [entry.position] * (len(self.tape.nodes) - len(self.positions))

    def _add(self, entry: Entry[Any]) -> None:
        match receipt := entry.receipt:
            case Action() if receipt.run in self._nodes:
                step = receipt.move, receipt.effect, receipt.levels + 1, self._frames[receipt.frame]
                self._nodes[receipt.run] = self.tape.follow(self._nodes[receipt.run], *step)
            case Opening():
                shown = receipt.levels + 1, self._frames[receipt.frame]
                bank = self._nodes.get(f"{BLOB_PREFIX}{self._origins.get(receipt.run)}")
                node = self.tape.begin(*shown) if bank is None else self.tape.add(bank, "", "begun", *shown)
                self._nodes[receipt.run] = node
            case Bank() if receipt.run in self._nodes:
                self._nodes.setdefault(receipt.content, self._nodes[receipt.run])
            case Start():
                self._origins[receipt.run] = self._origins.get(receipt.registration)
            case Registration():
                self._origins[entry.id] = receipt.start

    def _replay(self, receipt: Import, shelf: Shelf, game: Game) -> None:
        """As far as the recording agrees with the engine."""
        try:
            recording = msgspec.json.decode(shelf.read(receipt.recording), type=Recording)
        except (ValueError, RecursionError) as error:
            raise CannotCheck(f"{receipt.recording:.17} is not a recording. Audit the ledger.") from error
        inferred = iter(shelf.read(receipt.inferred).decode(errors="replace").splitlines() if receipt.inferred else ())
        rows = [row for row in recording.rows if receipt.diverges_at is None or row.at < receipt.diverges_at]
        moves = list(takewhile(re.compile(MOVE_PATTERN).match, (row.move or next(inferred, "") for row in rows)))
        with Player(game) as player:
            opening = self.tape.begin(player.view.levels + 1, player.view.grid)
            self.tape.play(opening, player.play(moves, receipt.mode))

    def _fetch(self, shelf: Shelf, names: set[str]) -> None:
        """Unpack each record once, from where the last call stopped: `Shelf.read` would do so for every frame."""
        wanted = {name.removeprefix(BLOB_PREFIX).encode() for name in names if name not in self._frames}
        with shelf.pack.open("rb") as file:
            for record in packs.records(file.fileno(), max(shelf.start, self._scanned), shelf.end, shelf.block):
                if not wanted:
                    break
                self._scanned, held = record.offset, record.names(file.fileno())
                if not record.withheld and not wanted.isdisjoint(held):
                    found = zip(held, record.read(file.fileno()), strict=True)
                    self._frames |= {BLOB_PREFIX + name.decode(): bytes(blob) for name, blob in found if name in wanted}
                    wanted.difference_update(held)
        for name in names:
            if name not in self._frames:
                self._frames[name] = shelf.read(name)
            if len(self._frames[name]) != GRID_BYTES:
                raise CannotCheck(f"{name:.17} is not a frame. Audit the ledger.")
