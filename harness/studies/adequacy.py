"""Registrations of `kind = "adequacy"`. The work is imported on demand, since it brings numpy and scipy."""

from pathlib import Path

from harness.adequacy.receipts import Plan
from harness.progress import Progress
from harness.runs.workspace import Workspace
from harness.studies import Study


def _register(workspace: Workspace, file: Path) -> object:
    from harness.adequacy import book

    return book.register(workspace, file)


def _names(workspace: Workspace) -> list[str]:
    with workspace.reader() as log:
        return [entry.receipt.name for entry in log.entries(Plan)]


def _run(workspace: Workspace, name: str, resume: bool, progress: Progress) -> object:
    from harness.adequacy import book

    return book.run(workspace, name, progress)


def _dry_run(workspace: Workspace, name: str, resume: bool) -> object:
    from harness.adequacy import book

    return book.dry_run(workspace, name)


STUDY = Study("adequacy", _register, _names, _run, _dry_run)
