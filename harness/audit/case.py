"""What an auditor brings, and what a claim kind provides."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from harness.claims import Claim
from harness.discovery import modules_in
from harness.games.host.client import HostLimits
from ledger.errors import Check
from ledger.packs import Shelf
from ledger.reader import Reader
from ledger.receipts import Entry, Receipt
from ledger.verifier import Verified

E = TypeVar("E", bound="Examiner")


class Audit(Check):
    UNKNOWN_KIND = "unknown-kind"
    RECEIPT_FIELDS = "receipt-fields"
    EMPTY = "empty-evidence"
    OFFICIAL_GAME = "official-game"
    EXPECTATION = "expectation"


@dataclass(frozen=True)
class Options:
    """None of this comes from the evidence."""

    games: Path | None = None
    accept_games: bool = False
    only: tuple[str, ...] = ()
    expect: Mapping[str, str] = field(default_factory=dict)
    repo: Path | None = None
    trust: Path | None = None
    since: tuple[Path, ...] = ()
    require: str | None = None
    thorough: bool = False
    seconds: float = 3600
    """For each claim."""
    memory_bytes: int = 4 << 30
    """For each worker."""
    host: HostLimits = HostLimits()


@dataclass(frozen=True)
class Attested:
    """Something that the evidence states and nobody can recompute."""

    what: str
    receipts: int
    """How many receipts state it."""


class Examiner:
    """Turns the receipts of some kinds into claims. Reading is quick; `Claim.recompute` does the real work."""

    tables: ClassVar[Mapping[str, type[Receipt]]] = {}
    """The receipt kinds that it brings, each under the name of its table in `query`."""
    views: ClassVar[tuple[str, ...]] = ()
    """CREATE VIEW statements for `query`."""
    recorded_claims: ClassVar[tuple[str, ...]] = ()
    """SELECT statements, each giving rows of the view `claims`: receipt, kind, id, statement."""
    also_reads: ClassVar[tuple[type[Receipt], ...]] = ()

    def __init__(self, case: "Case") -> None:
        self.case, self.options = case, case.options

    def read(self, entry: Entry[Any], shelf: Shelf) -> None:
        """Called in log order. A `Failure` that escapes from here falls on the whole log."""

    def claims(self) -> Iterable[Claim]:
        """Called once the log has been verified."""
        return ()

    def attested(self) -> Iterable[Attested]:
        return ()

    def owners(self, entry: Entry[Any]) -> Iterable[str]:
        """The claims that need this receipt's blobs, besides any that has it as its `receipt`.

        `export --only` asks it after `claims`, of each receipt that was read here and has blobs.
        """
        return ()

    @classmethod
    def embargoed(cls, log: Reader) -> Iterable[int]:
        """The receipts whose blobs no bundle may hold yet, whatever the operator asks for."""
        return ()

    @classmethod
    def secret(cls, receipt: Any) -> bool:
        """Whether a bundle withholds this receipt's blobs by default. Asked only for `may_be_secret` kinds."""
        return False

    may_be_secret: ClassVar[tuple[type[Receipt], ...]] = ()


@functools.cache
def examiner_kinds() -> tuple[type[Examiner], ...]:
    return tuple(module.EXAMINER for module in modules_in("harness.audit.kinds"))


class Case:
    """One audit."""

    verified: Verified
    """In an audit, set before any examiner is asked for its claims."""

    def __init__(self, evidence: Reader, options: Options, scratch: Path) -> None:
        self.evidence, self.options, self.scratch = evidence, options, scratch
        self.examiners = [kind(self) for kind in examiner_kinds()]
        self.readers: dict[type[Receipt], list[Examiner]] = {}
        for examiner in self.examiners:
            for kind in (*examiner.tables.values(), *examiner.also_reads):
                self.readers.setdefault(kind, []).append(examiner)

    def find(self, kind: type[E]) -> E:
        """Another claim kind's examiner. Call it from `read` or `claims`, not from `__init__`."""
        return next(examiner for examiner in self.examiners if isinstance(examiner, kind))
