"""Claims, their three verdicts, and the rule that a claim is no stronger than those it rests on."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from ledger.errors import Failure, Rejected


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


@dataclass
class Claim:
    kind: str
    id: str
    """Unique within an audit."""
    statement: str
    """What is claimed, with its scope."""
    receipt: int | None = None
    rests_on: tuple[str, ...] = ()
    recompute: Callable[[], str] | None = None
    """Runs in a worker, and must pickle. It says what it checked, or raises `Rejected` or `CannotCheck`."""
    finding: Finding = Finding(Verdict.UNCHECKED, "It was not checked.")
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


def holds(reason: str) -> Finding:
    return Finding(Verdict.HOLDS, reason)


def recomputed(recompute: Callable[[], str]) -> Finding:
    try:
        return holds(recompute())
    except Failure as failure:
        return Finding.of(failure)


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
