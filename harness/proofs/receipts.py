"""What the ledger records of Lean's work, and the named reasons to reject it."""

from typing import Annotated, Literal

from msgspec import Meta

from harness.games.sealed import SealedId
from harness.proofs.judge import Statement
from harness.proofs.lean import Version
from harness.proofs.limits import Exhausted, Limits
from harness.proofs.sources import MOST_MODULES
from harness.runs.receipts import Name
from ledger.errors import Check
from ledger.receipts import BlobName, Count, Digest, Receipt

Role = Literal["spec", "submission", "both"]
CERTIFICATE_TRUSTS = ("Lean's kernel", "the definitions in lean/Proofbook/Definitions.lean")


class Proof(Check):
    SOURCES = "proof-sources"
    TOOLCHAIN = "lean-toolchain"
    BUILD = "lean-build"
    VERDICT = "proof-verdict"
    AXIOMS = "proof-axioms"
    REGISTRATION = "proof-registration"
    CERTIFICATE = "certificate"


class StatementReceipt(Receipt, tag="statement/1", kw_only=True):
    """A registration of kind `proof`. It fixes what is to be proved, before any proof is submitted."""

    name: Name
    spec: Annotated[dict[str, BlobName], Meta(min_length=1, max_length=MOST_MODULES)]
    """Salted, by path."""
    statement: Statement
    theorem: str
    source: BlobName
    """The TOML, salted."""


class BuildReceipt(Receipt, tag="build/1", kw_only=True):
    """One module of the proof whose receipt follows. Those of one proof are adjacent, and sorted by path."""

    path: str
    role: Role
    source: BlobName
    """Salted."""
    toolchain: Version
    command: tuple[str, ...]
    status: int | None = None
    """None if it was not built, because of something that it imports."""
    exhausted: Exhausted | None = None
    output: BlobName
    artifacts: dict[str, Digest]


class ProofReceipt(Receipt, tag="proof/1", kw_only=True):
    """The judgement of the `modules` builds before it."""

    modules: Count
    registration: Digest | None = None
    statement: Statement
    theorem: str
    witness: str | None = None
    toolchain: Version
    code: str
    """`ok`, or why the theorem was refused."""
    axioms: tuple[str, ...]
    basis: BlobName
    """JSON: the definitions and lemmas that it rests on, and the witness that was found."""
    reason: BlobName | None = None
    limits: Limits | None = None
    """Only if it ran into one of them."""


class CertificateReceipt(Receipt, tag="certificate/1", kw_only=True):
    """The kernel accepted a theorem about a sealed level. Nothing here gives a secret answer away."""

    sealed: SealedId
    theorem: Digest
    """SHA-256 of three lines: the seal's salt, the table's digest and the statement."""
    toolchain: Version
    axioms: tuple[str, ...]
