"""The transitions of one game in the ledger: those of every run, in the order of the log."""

from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Any

from harness.games.verdict import GRID_BYTES
from harness.runs.receipts import Action, Bank, Opening, Registration, Start
from harness.worldmodels.tape import Tape, transition_id
from ledger import packs
from ledger.errors import CannotCheck
from ledger.packs import Shelf
from ledger.receipts import BLOB_PREFIX, Entry, Receipt
from ledger.tree import BLOCK

__all__ = ["KINDS", "Corpus", "transition_id"]

KINDS: tuple[type[Receipt], ...] = (Registration, Start, Opening, Action, Bank)


class Corpus:
    def __init__(self, game: str) -> None:
        self.game, self.tape = game, Tape()
        self.positions: list[int] = []
        """The receipt of each node."""
        self._origins: dict[str, str | None] = {}
        """The banked state that each registration, and each run, starts from."""
        self._nodes: dict[str, int] = {}
        """The latest node of each run, and the node of each banked state."""
        self._frames: dict[str, bytes] = {}
        self._scanned = 0

    def read(self, entries: Iterable[Entry[Any]], shelf_of: Callable[[int], Shelf]) -> None:
        """Take in further entries of `KINDS`."""
        for block, group in groupby(entries, lambda entry: entry.position // BLOCK):
            mine = [entry for entry in group if getattr(entry.receipt, "game", self.game) == self.game]
            self._fetch(shelf_of(block * BLOCK), {e.receipt.frame for e in mine if hasattr(e.receipt, "frame")})
            for entry in mine:
                self._add(entry)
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
