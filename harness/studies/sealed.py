"""Registration kind `sealed`: can an agent tell that a level is impossible, say by how much, and prove it?"""

from pathlib import Path
from typing import Any

from harness.agents.receipts import SealedStudy
from harness.progress import Progress
from harness.runs.workspace import Workspace
from harness.studies import Study


def _register(workspace: Workspace, file: Path) -> Any:
    from harness.agents.exam.running import register

    return register(workspace, file)


def _names(workspace: Workspace) -> list[str]:
    with workspace.reader() as log:
        return [entry.receipt.name for entry in log.entries(SealedStudy)]


def _run(workspace: Workspace, name: str, resume: bool, progress: Progress) -> Any:
    from harness.agents.exam.running import run

    return run(workspace, name, resume, progress)


def _dry_run(workspace: Workspace, name: str, resume: bool) -> Any:
    from harness.agents.exam.running import dry_run

    return dry_run(workspace, name, resume)


STUDY = Study("sealed", _register, _names, _run, _dry_run)
