"""Claim kinds `conjecture` and `ruling`: this text is this formal claim, and that claim gets this verdict."""

import functools
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any

from harness.audit.case import Attested, Case, Examiner
from harness.audit.kinds.proofs import Proofs
from harness.audit.kinds.spending import Spending, spend_claim_id
from harness.claims import Claim, recomputed
from harness.expr.exact import Meter
from harness.proofs.judge import Named
from harness.proofs.receipts import BuildReceipt, ProofReceipt
from harness.refute.receipts import BoardNote, Conjecture, History, KernelCheck, Math, Ruling, Stored
from ledger.packs import Shelf
from ledger.receipts import BLOB_PREFIX, Entry, Repair

DESCRIBED_BYTES = 128 << 20
"""For the statements of all rulings together, since many small receipts can cite one large blob."""
_SOURCES = {
    "given": ("given as it stands", "that any English beside it says the same"),
    "plain": ("what the offline translator makes of its text", "that the translation says what was meant"),
    "llm": ("what an LLM replied to its text", "that the translation says what was meant"),
    "patch": ("a fair patch of a refuted claim", "the search for a point that meets the patch"),
}


def _short(name: str) -> str:
    return name.removeprefix(BLOB_PREFIX)[:12]


def _recheck(name: str, *arguments: object) -> Callable[[], Any]:
    """Imported only for a log that needs it."""
    return functools.partial(getattr(import_module("harness.refute.recheck"), name), *arguments)


class Conjectures(Examiner):
    tables = {"conjectures": Conjecture, "rulings": Ruling, "kernel_checks": KernelCheck, "board_notes": BoardNote}
    recorded_claims = ("SELECT receipt, 'ruling', formal, 'The formal claim is ' || verdict FROM rulings",)
    also_reads = (BuildReceipt, ProofReceipt, Repair)

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self._history, self._claims = History(), list[Claim]()
        self._allowance = Meter(DESCRIBED_BYTES)
        self._rulings: dict[str, tuple[str, Stored[Ruling]]] = {}
        self._spec: dict[str, Stored[str]] = {}
        self._theorems: dict[str, tuple[Entry[ProofReceipt], dict[str, Stored[str]]]] = {}

    def read(self, entry: Entry[Any], shelf: Shelf) -> None:
        receipt = entry.receipt
        if isinstance(receipt, BuildReceipt):
            self._spec |= {receipt.path: Stored(receipt.source, shelf)} if receipt.role != "submission" else {}
        elif isinstance(receipt, ProofReceipt):
            self._theorems[entry.id], self._spec = (entry, self._spec), {}
        elif isinstance(receipt, Repair):  # Builds that a crash cut off are no part of the next proof.
            self._spec = {}
        elif fault := self._history.objection(receipt):
            self._claims.append(_rejected(entry, Math.BOARD, fault))
        else:
            self._history.add(entry)
            self._claims.append(self._claim(entry, shelf))

    def _claim(self, entry: Entry[Any], shelf: Shelf) -> Claim:
        match receipt := entry.receipt:
            case Conjecture():
                return self._conjecture(entry, shelf)
            case Ruling():
                name, ruled = f"ruling:{_short(receipt.formal)}@{entry.position}", Stored(receipt, shelf)
                self._rulings[receipt.formal] = name, ruled
                board = self._history.formals[receipt.formal].receipt.board
                statement, trusts = _recheck("describe", ruled, self._allowance)()
                return Claim(
                    "ruling",
                    name,
                    statement,
                    entry.position,
                    rests_on=(f"board:{board}",),
                    recompute=_recheck("ruling", ruled, self.options.seconds),
                    trusts=("the exact evaluator", *trusts),
                    details={"ruling": receipt.verdict},
                )
            case KernelCheck():
                return self._kernel(entry)
        statement = f"Board {_short(receipt.board)} has a note."
        recompute = _recheck("note", Stored(receipt.note, shelf))
        rests_on = (f"board:{receipt.board}",)
        return Claim("conjecture", f"note:{entry.position}", statement, entry.position, rests_on, recompute)

    def _conjecture(self, entry: Entry[Conjecture], shelf: Shelf) -> Claim:
        receipt, (source, trusts) = entry.receipt, _SOURCES[entry.receipt.by]
        rests_on, transcript, parent = list[str](), None, None
        if receipt.said and (transcript := self.case.find(Spending).transcripts.get(receipt.said.account)):
            rests_on.append(spend_claim_id(receipt.said.account))
        if receipt.parent:
            refutation, parent = self._rulings[self._history.boards[receipt.parent].receipt.formal]
            rests_on.append(refutation)
        return Claim(
            "conjecture",
            f"board:{receipt.board}",
            f"The formal claim of board {_short(receipt.board)} is {source}.",
            entry.position,
            rests_on=tuple(rests_on),
            recompute=_recheck("conjecture", Stored(receipt, shelf), transcript, parent, self.options.seconds),
            names=(receipt.board,),
            trusts=(trusts,),
        )

    def _kernel(self, entry: Entry[KernelCheck]) -> Claim:
        (ruling, ruled), cited = self._rulings[entry.receipt.formal], self._theorems.get(entry.receipt.proof)
        if not cited or (cited[0].receipt.code, cited[0].receipt.statement) != ("ok", Named("Claim")):
            return _rejected(entry, Math.KERNEL, "It cites no proof of its statement that Lean accepted.")
        board = self._history.formals[entry.receipt.formal].receipt.board
        return Claim(
            "ruling",
            f"kernel:{entry.position}",
            f"Lean's kernel has checked that the formal claim of board {_short(board)} is {ruled.receipt.verdict}.",
            entry.position,
            rests_on=(ruling, self.case.find(Proofs).by_position[cited[0].position].id),
            recompute=_recheck("theorem", ruled, cited[1]),
            names=(board,),
        )

    def claims(self) -> Iterable[Claim]:
        boards: dict[str, list[str]] = {}
        for board, entry in self._history.boards.items():  # `audit --only` finds a verdict under each of its boards.
            if ruling := self._rulings.get(entry.receipt.formal):
                boards.setdefault(ruling[0], []).append(board)
        for claim in self._claims:
            claim.names += tuple(boards.get(claim.id, ()))
        return self._claims

    def attested(self) -> Iterable[Attested]:
        if notes := sum(map(len, self._history.notes.values())):
            yield Attested("the words of challenges, autopsies and citations", notes)


def _rejected(entry: Entry[Any], check: Math, fault: str) -> Claim:
    statement, finding = f"Receipt {entry.position} belongs on the blackboard.", recomputed(lambda: check.fail(fault))
    return Claim("conjecture", f"blackboard:{entry.position}", statement, entry.position, finding=finding, general=True)


EXAMINER = Conjectures
