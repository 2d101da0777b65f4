"""Claims, their three verdicts, and the rule that a claim is no stronger than those it rests on."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from ledger.errors import Failure, Rejected

LOG = "log"
"""The id of the claim that every other rests on."""
_MOST_UNPROVEN_WORDING = 1 << 15


class Verdict(StrEnum):
    """From the strongest to the weakest."""

    HOLDS = "holds"
    UNCHECKED = "unchecked"
    REJECTED = "rejected"


def weakest(verdicts: Iterable[Verdict]) -> Verdict:
    """Nothing checked is not a pass."""
    return max(verdicts, key=list(Verdict).index, default=Verdict.UNCHECKED)


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    reason: str
    check: str = ""
    """The name of the check that rejected the claim."""

    @staticmethod
    def of(failure: Failure) -> "Finding":
        if isinstance(failure, Rejected):
            return Finding(Verdict.REJECTED, failure.message, failure.check)
        return Finding(Verdict.UNCHECKED, str(failure))


NOT_CHECKED = Finding(Verdict.UNCHECKED, "It was not checked.")


@dataclass(frozen=True)
class Worded:
    """What `recompute` returns where a claim's wording comes from blobs, which only a worker should decode."""

    statement: str
    check: Callable[[], str] | None
    """The rest of the work, done in the same worker. If it fails, the claim still says what it claimed."""
    details: dict[str, Any] = field(default_factory=dict)
    trusts: tuple[str, ...] = ()


@dataclass
class Claim:
    kind: str
    id: str
    """Unique within an audit."""
    statement: str
    """What is claimed, with its scope."""
    receipt: int | None = None
    rests_on: tuple[str, ...] = ()
    recompute: Callable[[], str | Worded] | None = None
    """Runs in a worker, and must pickle. It says what it checked, or raises `Rejected` or `CannotCheck`."""
    words_first: bool = False
    """`recompute` returns a `Worded` quickly, so `show` may call it and leave out the check."""
    conclude: Callable[[], str] | None = None
    """For a claim about other claims' details. Runs in the auditor's process once they are all in."""
    supports: tuple[str, ...] = ()
    """Claims of other kinds that are made to rest on this one."""
    finding: Finding = NOT_CHECKED
    """Set this in place of `recompute` where reading the log has settled the claim."""
    cost: int = 0
    """Rough microseconds of work. The dearest claims start first."""
    seconds: float = 0
    """Time that it may take on top of the auditor's limit for each claim."""
    uses_engine: bool = False
    general: bool = False
    """It is about the evidence as a whole, so `audit --only` keeps it."""
    supporting: bool = False
    """It is no result by itself. A log with no other claims is empty."""
    names: tuple[str, ...] = ()
    """Other names under which `audit --only` selects it."""
    trusts: tuple[str, ...] = ()
    details: dict[str, Any] = field(default_factory=dict)

    def settle(self, finding: Finding, worded: Worded | None = None) -> None:
        self.finding = finding
        if worded:
            self.statement, self.details = worded.statement, self.details | worded.details
            self.trusts += worded.trusts


def holds(reason: str) -> Finding:
    return Finding(Verdict.HOLDS, reason)


def recomputed(recompute: Callable[[], str]) -> Finding:
    try:
        return holds(recompute())
    except Failure as failure:
        return Finding.of(failure)


def worked_out(recompute: Callable[[], str | Worded], *, checking: bool = True) -> tuple[Finding, Worded | None]:
    """What a worker sends back. A false claim costs a forger nothing, so it may not bring much text with it."""
    try:
        result = recompute()
    except Failure as failure:
        return Finding.of(failure), None
    if isinstance(result, str):
        return holds(result), None
    finding = recomputed(result.check) if checking and result.check else NOT_CHECKED
    worded = replace(result, check=None)
    return finding, worded if finding.verdict == Verdict.HOLDS or len(repr(worded)) <= _MOST_UNPROVEN_WORDING else None


def weaken(claims: list[Claim]) -> None:
    """Give each claim the verdict of the weakest claim under it. A claim that is missing counts as unchecked."""
    by_id = {claim.id: claim for claim in claims}
    changed = True
    while changed:
        changed = False
        for claim in claims:
            for name in claim.rests_on:
                under = by_id[name].finding.verdict if name in by_id else Verdict.UNCHECKED
                if weakest([claim.finding.verdict, under]) != claim.finding.verdict:
                    claim.finding = Finding(under, f"It rests on {name}, which is {under}.")
                    changed = True


@contextlib.contextmanager
def naming_receipt(position: int) -> Iterator[None]:
    try:
        yield
    except Rejected as rejection:
        raise Rejected(rejection.check, at_receipt(position, rejection).reason) from rejection


def at_receipt(position: int, failure: Failure) -> Finding:
    finding = Finding.of(failure)
    return Finding(finding.verdict, f"Receipt {position}: {finding.reason}", finding.check)
