"""Results in words, for the terminal."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, is_dataclass
from typing import TYPE_CHECKING, Any

from harness.cli.kit import one_line, table
from harness.text import counted

if TYPE_CHECKING:
    from harness.audit.auditor import Report
    from harness.runs.views import RunView, Status

_SUPPORTING_KINDS = ("game", "play")


def describe_run(run: "RunView") -> Iterator[str]:
    rows = [(g.game, g.levels_completed, g.actions, g.resets, g.plays, f"{g.score:.2f}") for g in run.games]
    yield from table(("game", "levels", "actions", "resets", "plays", "score"), rows)
    yield f"Run {run.attempt} of {run.name} ({run.run}, {run.stop_reason}) is {run}."
    if run.error:
        yield f"The agent failed: {one_line(run.error)}"
        yield f"What it printed, if anything: proofbook output {run.run}"


def describe_status(status: "Status") -> Iterator[str]:
    yield f"{counted(status.receipts, 'receipt')}, as recorded and not audited. Key: {status.key}"
    if status.damage:
        yield f"DAMAGED: {status.damage}"
    elif status.torn_bytes:
        yield f"A crash left a torn last line of {status.torn_bytes} bytes. The next write repairs it."
    for entry in status.registrations:
        note = ", withdrawn" * entry.withdrawn
        yield f"\n{entry.name} ({entry.id:.16}): {entry.runs_made} of {counted(entry.runs_allowed, 'run')} made{note}"
        yield f"  target {entry.target}; falsifier {entry.falsifier}"
        yield from (f"  run {run.attempt} ({run.run}) is {run}" for run in status.runs if run.name == entry.name)
    for name, kind in status.studies.items():
        yield f"\n{name}: of kind {kind}. See: proofbook show {name}"


def describe_fields(fields: Mapping[str, Any]) -> Iterator[str]:
    for key, value in fields.items():
        items = value if isinstance(value, list | tuple) else ()
        if rows := [
            asdict(i) if is_dataclass(i) and not isinstance(i, type) else i
            for i in items
            if not isinstance(i, str | int)
        ]:
            columns = [name for name in rows[0] if name not in ("games", "exact_score", "error", "caveats")]
            yield f"{key}:"
            yield from (f"  {line}" for line in table(columns, ([row.get(c) for c in columns] for row in rows)))
        elif isinstance(value, str) and "\n" in value:
            yield f"{key}:"
            yield from (f"  | {line}" for line in value.splitlines())
        elif value is not None:
            yield f"{key}: {one_line(', '.join(map(str, items)) if isinstance(value, list | tuple) else value)}"


def describe_audit(report: "Report", verbose: bool) -> Iterator[str]:
    quiet = [c for c in report.claims if not verbose and c.verdict == "holds" and c.kind in _SUPPORTING_KINDS]
    hidden = {claim.id for claim in quiet}
    for claim in report.claims:
        if claim.id not in hidden:
            yield f"{claim.verdict:<10} {claim.kind:<14} {one_line(claim.statement)}"
            if verbose or claim.verdict != "holds" or claim.kind in ("log", "anchor"):
                yield f"{'':<25} {one_line(claim.reason)}{f' [{claim.check}]' if claim.check else ''}"
    for kind in _SUPPORTING_KINDS:
        if number := sum(claim.kind == kind for claim in quiet):
            yield f"{'holds':<10} {kind:<14} {counted(number, 'claim')}; --verbose lists them"
    if trusted := sorted({what for claim in report.claims for what in claim.trusts}):
        yield f"\nTrusted: {'; '.join(trusted)}."
    if report.attested:
        yield f"Only attested: {'; '.join(attested.what for attested in report.attested)}."
    unseen = ", so a dropped run or a rewritten history would not show" if report.anchor == "self-signed" else ""
    if unseen and any(claim.kind == "anchor" and claim.verdict == "holds" for claim in report.claims):
        unseen += ", unless a kept checkpoint covers it"
    yield f"Anchor: {report.anchor}{unseen}."
    partial = f", for {', '.join(report.only)} only ({counted(report.skipped, 'other claim')} not checked)"
    yield f"Verdict: {report.verdict}{partial if report.only else ''}"
