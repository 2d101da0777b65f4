"""Audits the evidence, and writes what was found."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness.audit.auditor import Report, audit
from harness.audit.case import Options
from harness.claims import Verdict
from harness.executor import available
from harness.progress import Progress, silent
from harness.report import markdown, page
from harness.report.models import explain
from harness.report.record import Record
from harness.report.story import Story
from harness.report.wording import audit_command
from harness.runs.workspace import Workspace
from ledger.errors import BadInput, CannotCheck
from ledger.files import LOG, replacing
from ledger.verifier import open_evidence

_MARKERS = {".html": page.MARKER, ".htm": page.MARKER, ".md": markdown.MARKER}


@dataclass(frozen=True)
class Written:
    paths: list[Path]
    verdict: Verdict
    headline: str
    anchor: str
    claims: dict[str, int]
    """How many have each verdict."""
    complete: bool
    """Whether the HTML has every block of the log, and so every frame."""
    markdown: str
    audit: Report


def report(
    evidence: Path | str,
    *files: Path | str,
    options: Options = Options(),
    progress: Progress = silent,
    block_bytes: int = page.BLOCK_BYTES,
) -> Written:
    """Write each file as HTML or Markdown, by its ending. Evidence that does not hold gives a report too."""
    paths = [Path(file) for file in files]
    for path in paths:
        _check_output(path)
    found = fresh_audit(evidence, options, progress)
    command, complete = audit_command(Path(evidence), options), True
    with told(Path(evidence), found) as story:
        summary = markdown.summary(story, command.line)
        for path in paths:
            text = summary
            if path.suffix.lower() != ".md":
                packed = page.packed_blocks(story.record, block_bytes) if story.record else {}
                complete = not story.record or len(packed) == len(story.record.roots)
                text = page.render(story, command, packed)
            with replacing(path.absolute()) as draft:
                draft.write_text(text, "utf-8", "replace")
        counts = {verdict.value: story.counts[verdict] for verdict in Verdict}
        return Written(paths, found.verdict, story.headline, found.anchor, counts, complete, summary, found)


def fresh_audit(evidence: Path | str, options: Options, progress: Progress) -> Report:
    executor = available(memory_bytes=options.memory_bytes, repeatable=True)
    return audit(evidence, options, executor=executor, progress=progress)


@contextlib.contextmanager
def told(evidence: Path, found: Report) -> Iterator[Story]:
    """Read the log again, and see that it is the one that was audited."""
    if not found.receipts or found.claims[0].verdict != Verdict.HOLDS:
        yield Story(found, None)
        return
    with open_evidence(evidence) as opened, (record := Record(opened.folder)).log:
        record.read_to(found.receipts)
        if record.root.hex() != found.root:
            raise CannotCheck(f"{evidence} was rewritten while it was audited. Try again.")
        explain(record, found)
        yield Story(found, record, Workspace(opened.folder).is_running)


def _check_output(path: Path) -> None:
    if not (marker := _MARKERS.get(path.suffix.lower())):
        raise BadInput(f"Cannot write {path}. A report's name ends in .html, or in .md for a summary.")
    if path.is_dir() or not path.absolute().parent.is_dir() or path.with_name(LOG).exists():
        raise BadInput(f"Cannot write {path}. Name a file in a folder that exists, and is no ledger.")
    if path.exists():
        with path.open("rb") as file:
            if file.read(len(marker)) not in (marker.encode(), b""):
                raise BadInput(f"{path} is no earlier report, and would be lost. Name another file.")
