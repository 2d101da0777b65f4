"""Registrations of `kind = "proof"`: the statement goes on the record first, and proofs are submitted to it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from harness.progress import Progress, silent
from harness.proofs import sources
from harness.proofs.judge import Statement, Submission, judge, statement_of
from harness.proofs.limits import Limits
from harness.proofs.prove import ProofResult, prove
from harness.proofs.receipts import Proof, StatementReceipt
from harness.proofs.sources import Sources
from harness.runs.receipts import Name, salted, unsalted
from harness.runs.register import anchor_if_possible, refuse_secrets
from harness.runs.terms import MAX_FILE_BYTES, parse_terms
from harness.runs.workspace import Workspace
from harness.text import read_limited, suggestion
from ledger.anchors.outposts import anchor
from ledger.errors import BadInput, CannotCheck, Refused
from ledger.packs import Shelf
from ledger.reader import Reader
from ledger.receipts import Entry


class Terms(Struct, frozen=True, kw_only=True):
    kind: Literal["proof"]
    name: Name
    hypothesis: str = ""
    spec: Annotated[tuple[str, ...], Meta(min_length=1)]
    root: str | None = None
    statement: str | None = None
    model: str | None = None
    openings: str | None = None
    cap: Annotated[int, Meta(ge=-(10**9), le=10**9)] | None = None
    theorem: str = "verdict"
    submission: tuple[str, ...] = ()

    @property
    def stated(self) -> Statement:
        return statement_of(self.statement, self.model, self.openings, self.cap)


@dataclass(frozen=True)
class StatementRegistered:
    name: str
    id: str
    statement: str
    modules: tuple[str, ...]
    """The names by which a proof imports the spec."""
    notes: tuple[str, ...]

    def __str__(self) -> str:
        registered = f"Registered {self.name} as {self.id:.16}. To be proved: {self.statement}"
        return "\n".join([registered, f"A proof imports the spec as: {', '.join(self.modules)}", *self.notes])


@dataclass(frozen=True)
class Attempt:
    name: str
    outcome: Literal["hit", "inconclusive"]
    """A refused proof does not show that the statement is false."""
    proof: ProofResult

    def __str__(self) -> str:
        return f"{self.name}: {self.outcome} (receipt {self.proof.receipt}). {self.proof.reason.splitlines()[0]}"


def register(workspace: Workspace, file: Path) -> StatementRegistered:
    terms = parse_terms(source := read_limited(file, MAX_FILE_BYTES), file, Terms, lambda terms: terms.stated)
    spec = sources.read([file.parent / path for path in terms.spec], _root(terms, file.parent))
    refuse_secrets({str(file): source, **spec})
    _check_spec(spec, terms)
    receipt = StatementReceipt(
        name=terms.name,
        spec={path: salted(text) for path, text in sorted(spec.items())},
        statement=terms.stated,
        theorem=terms.theorem,
        source=salted(source),
    )
    with workspace.writer() as log:
        with log.locked():
            if terms.name.lower() in _by_name(log):
                raise Refused(f"{terms.name} is registered already, and cannot be edited. Choose another name.")
            entry = log.append(receipt)
        workspace.remember_repository(entry.id, file.resolve().parent)
        modules = tuple(".".join(sources.parts(path)) for path in sorted(spec))
        return StatementRegistered(terms.name, entry.id, str(terms.stated), modules, tuple(anchor_if_possible(log)))


def submit(
    workspace: Workspace,
    name: str,
    files: Sources,
    witness: str | None = None,
    limits: Limits | None = None,
    progress: Progress = silent,
) -> ProofResult:
    """Judge `files` against the registered statement. The spec comes from the ledger, whatever is on disk."""
    with workspace.writer(create=False) as log:
        entry = _named(log, name)
        spec, fixed = spec_of(entry.receipt, log.shelf(entry.position)), entry.receipt
        anchor(log)
    submission = Submission(spec, fixed.statement, files, fixed.theorem, witness, entry.id)
    return prove(workspace, submission, limits, progress)


def run(workspace: Workspace, name: str, progress: Progress = silent) -> Attempt:
    """Submit the files that the registration names, as they are now."""
    with workspace.reader() as log:
        entry = _named(log, name)
        terms = parse_terms(unsalted(log.blob(entry.position, entry.receipt.source)), name, Terms)
    if not terms.submission or not (folder := workspace.repository(entry.id)):
        raise BadInput(f"Name the files of the proof: proofbook proof FILE... --registration {terms.name}")
    files = sources.read([folder / path for path in terms.submission], _root(terms, folder))
    result = submit(workspace, name, files, progress=progress)
    return Attempt(terms.name, "hit" if result.code == "ok" else "inconclusive", result)


def spec_of(receipt: StatementReceipt, shelf: Shelf) -> Sources:
    return {path: unsalted(shelf.read(blob)) for path, blob in receipt.spec.items()}


def recheck(receipt: StatementReceipt, shelf: Shelf) -> str:
    try:
        terms = parse_terms(unsalted(shelf.read(receipt.source)), "Its file", Terms)
        stated = terms.name, terms.stated, terms.theorem
    except BadInput as error:
        Proof.REGISTRATION.fail(str(error))
    if stated != (receipt.name, receipt.statement, receipt.theorem):
        Proof.REGISTRATION.fail(f"Its file registers {terms.name}: {terms.theorem} is to prove {terms.stated}.")
    return "The receipt says what its file says."


def _check_spec(spec: Sources, terms: Terms) -> None:
    """Before the name is used up. The checker looks for the theorem only once the statement has passed."""
    judgement = judge(Submission(spec, terms.stated, spec, f"{terms.theorem}.undeclared"))
    if judgement.exhausted:
        raise CannotCheck(judgement.answer.reason)
    if judgement.answer.code != "missing":
        raise BadInput(f"No proof of {terms.stated} could pass. {judgement.answer.reason}")


def _root(terms: Terms, folder: Path) -> Path | None:
    return None if terms.root is None else folder / terms.root


def _by_name(log: Reader) -> dict[str, Entry[StatementReceipt]]:
    return {entry.receipt.name.lower(): entry for entry in log.entries(StatementReceipt)}


def _named(log: Reader, name: str) -> Entry[StatementReceipt]:
    if not (entry := (known := _by_name(log)).get(name.lower())):
        raise BadInput(f"No proof is registered as {name[:80]!r}. {suggestion(name, known)}")
    return entry
