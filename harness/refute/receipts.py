"""What the ledger records of the falsifier, and which histories it allows. docs/falsify.md explains each field."""

from hashlib import sha256
from typing import Annotated, Any, Generic, Literal, NamedTuple, TypeVar

import msgspec
from msgspec import Meta, Struct

from ledger.errors import Check
from ledger.packs import Shelf
from ledger.receipts import BlobName, Count, Digest, Entry, Receipt

MAX_WORK = 100_000
Verdict = Literal["refuted", "proved", "holds_in_bounds", "vacuous", "unknown"]
SETTLED = ("refuted", "proved", "vacuous")

T = TypeVar("T")
R = TypeVar("R")


class Math(Check):
    FORM = "claim-form"
    COUNTEREXAMPLE = "counterexample"
    EXAMPLE = "claim-example"
    SCOPE = "verdict-scope"
    COVER = "case-cover"
    SYMMETRY = "case-symmetry"
    NO_POINT = "no-counterexample"
    TRANSLATION = "translation"
    PATCH = "claim-patch"
    BOARD = "blackboard"
    KERNEL = "claim-kernel"


class Said(Struct, frozen=True, forbid_unknown_fields=True):
    """One recorded reply of an LLM."""

    account: Digest
    attempt: Count


class Conjecture(Receipt, tag="conjecture/1", kw_only=True):
    """It opens a board."""

    formal: BlobName
    text: BlobName
    steps: BlobName
    by: Literal["given", "plain", "llm", "patch"]
    said: Said | None = None
    parent: Digest | None = None

    @property
    def board(self) -> str:
        return sha256(f"{self.formal} {self.text} {self.steps} {self.by} {self.parent or ''}".encode()).hexdigest()


class Ruling(Receipt, tag="ruling/1", kw_only=True):
    formal: BlobName
    verdict: Verdict
    work: Annotated[int, Meta(ge=1, le=MAX_WORK)]
    evidence: BlobName


class KernelCheck(Receipt, tag="kernel_check/1", kw_only=True):
    formal: BlobName
    proof: Digest


class BoardNote(Receipt, tag="board_note/1", kw_only=True):
    board: Digest
    note: BlobName


class Note(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    kind: Literal["challenge", "autopsy", "citations"]
    by: str = ""
    """The model whose words these are, if any's."""
    step: int = 0
    objection: str = ""
    answer: str = ""
    concedes: bool | None = None
    assumption: str = ""
    citations: tuple[str, ...] = ()


def parse(data: bytes, kind: type[T]) -> T:
    """Only the one spelling that is written, so that equal claims have equal names."""
    try:
        if msgspec.json.encode(value := msgspec.json.decode(data, type=kind)) == data:
            return value
        fault = "It is not spelled as proofbook writes it"
    except (ValueError, RecursionError) as error:
        fault = str(error)
    Math.FORM.fail(f"One of its blobs is malformed: {fault}.")


class Stored(NamedTuple, Generic[R]):
    """A receipt, or a blob's name, with the shelf that has its blobs."""

    receipt: R
    shelf: Shelf

    def parse(self, name: str, kind: type[T]) -> T:
        return parse(self.shelf.read(name), kind)


class History:
    """The writer and the audit both go through this."""

    KINDS: tuple[type[Receipt], ...] = (Conjecture, Ruling, KernelCheck, BoardNote)

    def __init__(self) -> None:
        self.boards: dict[str, Entry[Conjecture]] = {}
        self.formals: dict[str, Entry[Conjecture]] = {}
        self.rulings: dict[str, Entry[Ruling]] = {}
        """The latest for each formal claim."""
        self.kernel: dict[str, Entry[KernelCheck]] = {}
        self.notes: dict[str, list[Entry[BoardNote]]] = {}

    def verdict(self, formal: str) -> Verdict | None:
        return self.rulings[formal].receipt.verdict if formal in self.rulings else None

    def objection(self, receipt: Receipt) -> str | None:
        match receipt:
            case Conjecture() if receipt.board in self.boards:
                return "It opens a board that is open already."
            case Conjecture(by=by) if (by == "llm", by == "patch") != (bool(receipt.said), bool(receipt.parent)):
                return f"It is by {by}, which does not go with the reply or the parent that it names."
            case Conjecture(parent=str(parent)):
                if parent not in self.boards or self.verdict(self.boards[parent].receipt.formal) != "refuted":
                    return "It patches a claim that has not been refuted."
            case Ruling() if receipt.formal not in self.formals:
                return "It rules on a claim that has not been stated."
            case Ruling() if (earlier := self.verdict(receipt.formal)) in SETTLED:
                return f"It rules again on a claim that is {earlier}."
            case KernelCheck() if receipt.formal in self.kernel or self.verdict(receipt.formal) not in SETTLED:
                return "It is about a claim that is not settled, or that the kernel has checked already."
            case BoardNote() if receipt.board not in self.boards:
                return "It is a note on a board that has not been opened."
        return None

    def add(self, entry: Entry[Any]) -> None:
        match receipt := entry.receipt:
            case Conjecture():
                self.boards[receipt.board] = entry
                self.formals.setdefault(receipt.formal, entry)
            case Ruling():
                self.rulings[receipt.formal] = entry
            case KernelCheck():
                self.kernel[receipt.formal] = entry
            case BoardNote():
                self.notes.setdefault(receipt.board, []).append(entry)
