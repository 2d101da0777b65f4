"""proofbook from Python. Each command is a thin layer over one of these.

from harness import api

book = api.Workspace()
api.register(book, "first-level.toml")
print(api.run(book, "first-level").outcome, api.audit(book.ledger).verdict)
"""

import contextlib
import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.agents import agent_kinds
from harness.audit.auditor import Report, audit, is_named, listed
from harness.audit.case import Options
from harness.audit.export import export
from harness.guards import guards
from harness.progress import Progress, silent
from harness.runs import launch, views
from harness.runs import register as registering
from harness.runs.history import History
from harness.runs.preview import Preview, preview
from harness.runs.register import Registering
from harness.runs.session import Session
from harness.runs.terms import MAX_FILE_BYTES, parse_table
from harness.runs.views import RunView, Status
from harness.runs.workspace import Workspace
from harness.studies import studies
from harness.text import read_limited, suggestion
from ledger.errors import BadInput, Refused
from ledger.files import LOG

if TYPE_CHECKING:
    from harness.serving.offer import Offer

__all__ = [
    "Options",
    "Report",
    "Workspace",
    "audit",
    "dry_run",
    "export",
    "play",
    "register",
    "rehearse",
    "run",
    "serve",
    "show",
    "status",
    "withdraw",
]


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


def withdraw(workspace: Workspace, name: str, reason: str) -> int:
    """Allow no more runs of a play. It stays on the record, with its runs. Returns the receipt's position."""
    if (kind := _kind_of(workspace, name)) in studies():
        raise BadInput(f"Only a play can be withdrawn, and {name} is of kind {kind}.")
    return registering.withdraw(workspace, name, reason)


def run(workspace: Workspace, name: str, *, resume: bool = False, progress: Progress = silent) -> RunView | Any:
    if study := studies().get(_kind_of(workspace, name) or ""):
        return study.run(workspace, name, resume, progress)
    return launch.run(workspace, name, agent_kinds(), resume=resume, progress=progress)


def dry_run(workspace: Workspace, name: str, *, resume: bool = False) -> Preview | Any:
    """The whole preflight, and the most that a launch can cost."""
    if study := studies().get(_kind_of(workspace, name) or ""):
        if not study.dry_run:
            raise BadInput(f"A registration of kind {study.kind} has no dry run.")
        return study.dry_run(workspace, name, resume)
    return preview(workspace, name, agent_kinds(), resume=resume)


def rehearse(workspace: Workspace, name: str, *, progress: Progress = silent) -> RunView:
    """Start the real agent on a bundled game: on the record, and not counted."""
    if (kind := _kind_of(workspace, name)) in studies():
        raise BadInput(f"Only a play can be rehearsed, and {name} is of kind {kind}.")
    return launch.rehearse(workspace, name, agent_kinds(), progress=progress)


@contextlib.contextmanager
def play(workspace: Workspace, name: str, *, resume: bool = False) -> Iterator[Session]:
    """Be the agent, in this process. The run ends with the block; an exception leaves it interrupted.

    with api.play(book, "mine") as run:
        print(run.view("tank").grid, run.play("tank", ["ACTION1"])[0].effect)
    """
    with launch.begin(workspace, name, agent_kinds(), resume=resume, external=True) as going:
        yield going.session


def serve(
    workspace: Workspace, name: str, *, port: int = 0, token: str | None = None, resume: bool = False
) -> contextlib.AbstractContextManager["Offer"]:
    """Offer the run on 127.0.0.1 for the length of the block. `.server.environment` is for the agent."""
    from harness.serving.offer import offer

    return offer(workspace, name, agent_kinds(), port=port, token=token, resume=resume)


def status(workspace: Workspace) -> Status:
    """What the ledger reports. Only an audit says whether it holds."""
    found = views.status(workspace)
    others = {name: kind for kind, study in studies().items() for name in study.names(workspace)}
    return dataclasses.replace(found, studies=others)


def show(workspace: Workspace, name: str) -> dict[str, Any]:
    """A receipt by its number; or by its name or id, a registration, a run, a banked state or any other claim."""
    try:
        return views.show(workspace, name)
    except BadInput:
        with contextlib.suppress(BadInput):
            named = [claim for claim in listed(workspace.ledger, [name]) if is_named(claim, name)]
            rows = [{"kind": c.kind, "receipt": c.receipt, "statement": c.statement} for c in named]
            return {"type": "claims", "name": name, "audited": False, "claims": rows}
        raise


def _kind_of(workspace: Workspace, name: str) -> str | None:
    if not (workspace.ledger / LOG).exists():
        return None
    with workspace.reader() as log:
        if History(log).lookup(name):
            return "play"
    return next(
        (kind for kind, study in studies().items() if name.lower() in map(str.lower, study.names(workspace))), None
    )
