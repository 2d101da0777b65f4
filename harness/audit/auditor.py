"""The audit: verify the log, list its claims, recompute each, and let none be stronger than what it rests on."""

import contextlib
import functools
import math
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.audit.case import Attested, Audit, Case, Examiner, Options
from harness.audit.expectations import expectations
from harness.audit.kinds.anchors import Anchors
from harness.audit.reading import Reading
from harness.claims import LOG, Claim, Finding, Verdict, holds, recomputed, weaken, weakest, worked_out
from harness.executor import Executor, LocalProcesses, Lost, Task
from harness.games.host.client import shared_host
from harness.progress import NOTE, Progress, silent
from harness.runs.history import MIN_PREFIX
from harness.runs.workspace import Workspace
from harness.text import counted, suggestion
from ledger.errors import BadInput, CannotCheck, Failure, Rejected
from ledger.reader import Reader
from ledger.tree import BLOCK
from ledger.verifier import Batch, Verified, open_evidence


@dataclass(frozen=True)
class ClaimReport:
    kind: str
    id: str
    verdict: Verdict
    statement: str
    reason: str
    check: str
    receipt: int | None
    rests_on: tuple[str, ...]
    trusts: tuple[str, ...]
    details: dict[str, Any]


@dataclass(frozen=True)
class Report:
    verdict: Verdict
    claims: list[ClaimReport]
    anchor: str = "self-signed"
    attested: list[Attested] = field(default_factory=list)
    only: tuple[str, ...] = ()
    skipped: int = 0
    """Claims that `only` left out. The verdict says nothing of them."""
    origin: str | None = None
    key: str | None = None
    receipts: int | None = None
    root: str | None = None
    checkpoint: str | None = None
    """As it was signed."""


def audit(
    path: Path | str, options: Options = Options(), *, executor: Executor | None = None, progress: Progress = silent
) -> Report:
    """Audit a ledger's folder or a bundle. Bad evidence gives a report, never an exception."""
    for folder in (options.games, options.repo):
        if folder and not folder.is_dir():
            raise BadInput(f"There is no folder {folder}.")
    with contextlib.ExitStack() as stack:
        try:
            evidence = stack.enter_context(open_evidence(path))
            case = Case(evidence, options, Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="proofbook-"))))
            reading = Reading(case, progress)
            verified = case.verified = evidence.verify(reading.visit)
        except (Rejected, CannotCheck) as failure:
            claim = Claim(LOG, LOG, "The evidence is what its key signed.", finding=Finding.of(failure))
            return Report(claim.finding.verdict, [_reported(claim)])
        every = _claims(case, verified, reading.failure)
        claims = every if reading.failure else _selected(every, options.only)
        _announce(claims, progress)
        _recompute(claims, options, executor or LocalProcesses(memory_bytes=options.memory_bytes), progress)
        weaken(claims)
        return Report(
            verdict=weakest(claim.finding.verdict for claim in claims),
            claims=[_reported(claim) for claim in claims],
            anchor=case.find(Anchors).level,
            attested=[attested for examiner in case.examiners for attested in examiner.attested()],
            only=options.only,
            skipped=len(every) - len(claims),
            origin=verified.checkpoint.origin,
            key=str(verified.keys[-1]),
            receipts=verified.checkpoint.size,
            checkpoint=evidence.note.decode(),
            root=verified.checkpoint.root.hex(),
        )


@contextlib.contextmanager
def stated(log: Reader, only: Sequence[str]) -> Iterator[tuple[list[Claim], Reading]]:
    """The claims with these names and those under them, as the log states them. Nothing is verified or checked."""
    with tempfile.TemporaryDirectory(prefix="proofbook-") as scratch:
        case = Case(log, Options(), Path(scratch))
        reading = Reading(case, silent)
        for first in range(0, log.size, BLOCK):
            lines = [line for batch in log.tree.batches(first // BLOCK) for line in batch]
            reading.visit(Batch(first, lines, log.shelf(first)))
        if reading.failure:
            raise reading.failure
        claims = _made_by(examiner for examiner in case.examiners if not isinstance(examiner, Anchors))
        yield [claim for claim in _selected(claims, only) if not claim.general], reading


def listed(path: Path, only: Sequence[str]) -> list[Claim]:
    """What `stated` gives, with the named claims in their full wording."""
    with Workspace(path).reader() as log, stated(log, only) as (claims, _):
        unworded = [claim for claim in claims if claim.words_first and any(is_named(claim, name) for name in only)]
        _in_workers(unworded, Options(), LocalProcesses(memory_bytes=Options.memory_bytes), silent, checking=False)
        return claims


def is_named(claim: Claim, typed: str) -> bool:
    return any(_names(typed, name) for name in (claim.id, *claim.names))


def _claims(case: Case, verified: Verified, failure: Failure | None) -> list[Claim]:
    statement = f"The log's {counted(verified.checkpoint.size, 'receipt')} are what its key signed."
    log = Claim(
        LOG, LOG, statement, finding=Finding.of(failure) if failure else holds(_log_notes(verified)), general=True
    )
    if failure:
        return [log]
    claims = _made_by(case.examiners)
    if all(claim.general or claim.supporting for claim in claims):
        log.finding = recomputed(lambda: Audit.EMPTY.fail("The log registers and claims nothing, so nothing holds."))
    claims += list(expectations(case.options.expect, claims))
    if verified.unsigned:
        reason = "A writer died before signing them. The next command that writes, such as export, signs them."
        statement = f"The log ends with {counted(verified.unsigned, 'unsigned receipt')}."
        claims.append(Claim(LOG, "unsigned", statement, finding=Finding(Verdict.UNCHECKED, reason), general=True))
    for claim in claims:
        claim.rests_on = (*claim.rests_on, LOG)
    return [log, *claims]


def _made_by(examiners: Iterable[Examiner]) -> list[Claim]:
    claims = [claim for examiner in examiners for claim in examiner.claims()]
    supporters = defaultdict(list)
    for claim in claims:
        for name in claim.supports:
            supporters[name].append(claim.id)
    for claim in claims:
        claim.rests_on += tuple(supporters.get(claim.id, ()))
    return sorted(claims, key=lambda claim: math.inf if claim.receipt is None else claim.receipt)


def _log_notes(verified: Verified) -> str:
    notes = ["Every line, blob and signature was checked."]
    if verified.withheld:
        notes.append(f"It withholds {counted(verified.withheld, 'blob')}.")
    if verified.torn_bytes:
        notes.append(f"A crash left a torn last line of {verified.torn_bytes} bytes, which is no receipt.")
    return " ".join(notes)


def _selected(claims: list[Claim], only: Iterable[str]) -> list[Claim]:
    """The claims with these names or about those runs, all that they rest on, and the general ones."""
    if not only:
        return claims
    wanted, by_id = [claim for claim in claims if claim.general], {claim.id: claim for claim in claims}
    for name in only:
        if not (named := [claim for claim in claims if is_named(claim, name)]):
            names = {other for claim in claims for other in claim.names[:1]}
            raise BadInput(f"No claim is named {name!r}. {suggestion(name, names)}")
        if all(claim.supporting for claim in named):
            raise BadInput(
                f"{name} is no result, so checking it alone would show nothing. Name a registration or a run."
            )
        # A campaign or a study stands for its registrations, and a registration for its runs.
        under = [by_id[name] for claim in named if claim.kind != "run" for name in claim.rests_on if name in by_id]
        members = {name for claim in under if claim.kind == "registration" for name in claim.names}
        named += [claim for claim in claims if not members.isdisjoint(claim.names)]
        runs = {claim.id.removeprefix("run:") for claim in named if claim.kind == "run"}
        wanted += [*named, *(claim for claim in claims if not runs.isdisjoint(claim.names))]
    chosen = set()
    while wanted:
        if (claim := wanted.pop()).id not in chosen:
            chosen.add(claim.id)
            wanted += [by_id[name] for name in claim.rests_on if name in by_id]
    return [claim for claim in claims if claim.id in chosen]


def _names(typed: str, name: str) -> bool:
    is_digits = len(typed) >= MIN_PREFIX and not typed.lower().strip("0123456789abcdef")
    return name.lower().startswith(typed.lower()) if is_digits else name.lower() == typed.lower()


def _announce(claims: list[Claim], progress: Progress) -> None:
    if (seconds := sum(claim.cost for claim in claims if claim.recompute) // 10**6) >= 10:
        progress(f"{NOTE}Checking will take about {seconds:,} CPU seconds.", 0, None)


def _recompute(claims: list[Claim], options: Options, executor: Executor, progress: Progress) -> None:
    if any(claim.uses_engine and claim.recompute for claim in claims):
        with contextlib.suppress(CannotCheck):  # Each claim that needs it will then say why.
            shared_host()
    _in_workers(claims, options, executor, progress, checking=True)
    for claim in claims:
        if claim.conclude:
            claim.finding = recomputed(claim.conclude)


def _in_workers(claims: list[Claim], options: Options, executor: Executor, progress: Progress, checking: bool) -> None:
    work = sorted(((claim, claim.recompute) for claim in claims if claim.recompute), key=lambda pair: -pair[0].cost)
    tasks = [
        Task(functools.partial(worked_out, recompute, checking=checking), options.seconds + claim.seconds)
        for claim, recompute in work
    ]
    for done, (index, result) in enumerate(executor.run(tasks), 1):
        finding, worded = (Finding(Verdict.UNCHECKED, result.reason), None) if isinstance(result, Lost) else result
        work[index][0].settle(finding, worded)
        progress("claims", done, len(tasks))


def _reported(claim: Claim) -> ClaimReport:
    finding = claim.finding
    return ClaimReport(
        claim.kind,
        claim.id,
        finding.verdict,
        claim.statement,
        finding.reason,
        finding.check,
        claim.receipt,
        claim.rests_on,
        claim.trusts,
        claim.details,
    )
