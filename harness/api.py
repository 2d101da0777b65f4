"""proofbook from Python. Each command is a thin layer over one of these.

from harness import api

book = api.Workspace()
api.register(book, "first-level.toml")
print(api.run(book, "first-level").outcome, api.audit(book.ledger).verdict)
"""

from pathlib import Path
from typing import Any

from harness.agents import agent_kinds
from harness.audit.auditor import Report, audit
from harness.audit.case import Options
from harness.audit.export import export
from harness.guards import guards
from harness.progress import Progress, silent
from harness.runs import launch
from harness.runs import register as registering
from harness.runs.history import History
from harness.runs.register import Registering, withdraw
from harness.runs.terms import MAX_FILE_BYTES, parse_table
from harness.runs.views import RunView, show, status
from harness.runs.workspace import Workspace
from harness.studies import studies
from harness.text import read_limited, suggestion
from ledger.errors import BadInput, Refused
from ledger.files import LOG

__all__ = ["Options", "Report", "Workspace", "audit", "export", "register", "run", "show", "status", "withdraw"]


def register(workspace: Workspace, file: Path | str) -> Registering | Any:
    """A registration of another kind than `play` gives that kind's own result, here and in `run`."""
    table = parse_table(read_limited(Path(file), MAX_FILE_BYTES), file)
    kind, name = str(table.get("kind", "play")).lower(), str(table.get("name", ""))
    if kind != "play" and kind not in studies():
        raise BadInput(f"{file}: kind cannot be {kind!r}. {suggestion(kind, ['play', *studies()])}")
    if (taken := _kind_of(workspace, name)) not in (None, kind):
        raise Refused(f"{name} is registered already, with kind {taken}. Choose another name.")
    if kind in studies():
        return studies()[kind].register(workspace, Path(file))
    return registering.register(workspace, Path(file), agent_kinds(), guards())


def run(workspace: Workspace, name: str, *, resume: bool = False, progress: Progress = silent) -> RunView | Any:
    if study := studies().get(_kind_of(workspace, name) or ""):
        return study.run(workspace, name, resume, progress)
    return launch.run(workspace, name, agent_kinds(), resume=resume, progress=progress)


def _kind_of(workspace: Workspace, name: str) -> str | None:
    if not (workspace.ledger / LOG).exists():
        return None
    with workspace.reader() as log:
        if History(log).lookup(name):
            return "play"
    return next(
        (kind for kind, study in studies().items() if name.lower() in map(str.lower, study.names(workspace))), None
    )
