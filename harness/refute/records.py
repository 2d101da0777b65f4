"""The boards in a ledger, as recorded and not audited. The terminal and the page both read and write these."""

from collections.abc import Sequence
from typing import Any, TypeVar

import msgspec

from harness.refute.autopsy import outline
from harness.refute.evidence import Decision
from harness.refute.formal import Formal
from harness.refute.receipts import SETTLED, Conjecture, History, Note, parse
from harness.refute.views import Board, Result, Step, result_of
from ledger.errors import BadInput
from ledger.receipts import Blob, Entry, Receipt
from ledger.writer import Ledger

ID_DIGITS = 12

T = TypeVar("T")


class Records(History):
    def __init__(self, log: Ledger) -> None:
        super().__init__()
        self.log, self._read, self._blobs = log, 0, dict[str, bytes]()
        self.translations: dict[str, Entry[Conjecture]] = {}
        """By the name of the text that an LLM translated."""
        self.catch_up()

    def catch_up(self) -> None:
        with self.log.locked():
            if self._read < self.log.size:
                for entry in self.log.entries(*self.KINDS, start=self._read):
                    if not self.objection(entry.receipt):
                        self.add(entry)
                self._read = self.log.size

    def add(self, entry: Entry[Any]) -> None:
        super().add(entry)
        if isinstance(entry.receipt, Conjecture) and entry.receipt.said:
            self.translations.setdefault(entry.receipt.text, entry)

    def write(self, receipts: Sequence[Receipt]) -> None:
        """Write once: what another writer has recorded meanwhile is left as it is."""
        with self.log.locked():
            self.catch_up()
            new: list[Receipt] = []
            for receipt in receipts:
                self._blobs |= {blob: blob.data for blob in msgspec.structs.astuple(receipt) if isinstance(blob, Blob)}
                if not self.objection(receipt):
                    self.add(Entry(self.log.size + len(new), b"", receipt))
                    new.append(receipt)
            try:
                self.log.extend(new)
            except BaseException:
                Records.__init__(self, self.log)
                raise
            self._read = self.log.size

    def blob(self, entry: Entry[Any], name: str) -> bytes:
        if name not in self._blobs:
            self._blobs[name] = self.log.blob(entry.position, name)
        return self._blobs[name]

    def read(self, entry: Entry[Any], name: str, kind: type[T]) -> T:
        return parse(self.blob(entry, name), kind)

    def formal(self, name: str) -> Formal:
        return self.read(self.formals[name], self.formals[name].receipt.formal, Formal)

    def decision(self, formal: str) -> Decision:
        if not (entry := self.rulings.get(formal)):
            return Decision(verdict="unknown", reason="timeout", detail="Its check was interrupted.")
        return self.read(entry, entry.receipt.evidence, Decision)

    def reusable(self, formal: str, work: int) -> bool:
        """A verdict that more work could improve is reused only for as much work. An unknown is tried again."""
        verdict = self.verdict(formal)
        return verdict in SETTLED or (verdict == "holds_in_bounds" and self.rulings[formal].receipt.work >= work)

    def find(self, prefix: str) -> Entry[Conjecture]:
        """`last` is the board that was opened last."""
        self.catch_up()
        typed = prefix.strip().lower()
        found = list(self.boards)[-1:] if typed == "last" else [name for name in self.boards if name.startswith(typed)]
        if len(found) != 1 or len(typed) < 4:
            raise BadInput(f"{prefix[:70]!r} names no single board. `proofbook falsify --boards` lists them.")
        return self.boards[found[0]]

    def result(self, board: str, name: str = "", *, reused: bool = False) -> Result:
        entry = self.boards[board]
        conjecture = entry.receipt
        ruling = self.rulings.get(conjecture.formal)
        return msgspec.structs.replace(
            result_of(self.formal(conjecture.formal), self.decision(conjecture.formal), name or board[:ID_DIGITS]),
            english=self.blob(entry, conjecture.text).decode(errors="replace"),
            source=conjecture.by,
            kernel_checked=conjecture.formal in self.kernel,
            reused=reused,
            board=board[:ID_DIGITS],
            receipt=ruling.position if ruling else None,
        )

    def board(self, prefix: str) -> Board:
        entry = self.find(prefix)
        name, parent = entry.receipt.board, entry.receipt.parent
        notes = [self.read(note, note.receipt.note, Note) for note in self.notes.get(name, [])]
        answered = {note.step: note.concedes is not None for note in notes if note.kind == "challenge"}
        texts = self.read(entry, entry.receipt.steps, tuple[str, ...]) or outline(self.formal(entry.receipt.formal))
        steps = [
            Step(
                number,
                text,
                "unchallenged" if number not in answered else "resolved" if answered[number] else "challenged",
            )
            for number, text in enumerate(texts, 1)
        ]
        patched = [other[:ID_DIGITS] for other, child in self.boards.items() if child.receipt.parent == name]
        return Board(name[:ID_DIGITS], self.result(name), steps, notes, parent and parent[:ID_DIGITS], patched)

    def latest(self, count: int) -> list[Result]:
        self.catch_up()
        return [self.result(board) for board in list(self.boards)[-count:]]
