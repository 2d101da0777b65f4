from __future__ import annotations

from typing import TYPE_CHECKING

import click

from harness.cli.kit import DONE, PATH, REJECTED, UNCHECKED, Output, command, progress

if TYPE_CHECKING:
    from pathlib import Path

    from harness.runs.workspace import Workspace


def _registered(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    """For the shell's completion."""
    from harness import api
    from ledger.errors import Failure

    try:
        found = api.status(api.Workspace(context.params["ledger"]))
    except Failure:
        return []
    names = [*(entry.name for entry in found.registrations), *found.studies]
    return [name for name in names if name.startswith(typed)]


@command("init", workspace=False)
@click.argument("folder", type=PATH, default=".")
def init(folder: Path, ledger: Path) -> Output:
    """Set up git and an example registration.

    What it adds, it commits. It overwrites nothing.

    Example: proofbook init my-study
    """
    from harness import project

    made = project.init(folder, ledger)
    steps = ["proofbook register registrations/first-level.toml", "proofbook run first-level", "proofbook audit"]
    lines = [f"Wrote {folder / name}" for name in made.created] or ["Nothing to add."]
    return Output(made, [*lines, f"Next, in {folder.resolve()}:", *(f"  {step}" for step in steps)])


@command("register", games=True)
@click.argument("file", type=PATH)
def register(workspace: Workspace, file: Path) -> Output:
    """Freeze a registration before it is run.

    The tree must be clean. A registration cannot be edited afterwards, only withdrawn.

    Example: proofbook register registrations/first-level.toml
    """
    from harness import api

    new = [] if workspace.ledger.exists() else [f"Made a new ledger at {workspace.ledger.absolute()}."]
    made = api.register(workspace, file)
    return Output(made, [*new, str(made)])


@command("withdraw")
@click.argument("name", shell_complete=_registered)
@click.option("--reason", required=True, help="Why. It is kept on the record.")
def withdraw(workspace: Workspace, name: str, reason: str) -> Output:
    """Allow no more runs of a registration.

    The registration and its runs stay on the record.

    Example: proofbook withdraw first-level --reason "The target was mistyped."
    """
    from harness import api

    position = api.withdraw(workspace, name, reason)
    return Output({"name": name, "receipt": position}, [f"Withdrew {name} (receipt {position})."])


@command("run", games=True, cluster=True)
@click.argument("name", shell_complete=_registered)
@click.option("--resume", is_flag=True, help="Go on with an interrupted run, with what is left of its budget.")
@click.option("--dry-run", is_flag=True, help="Do the whole preflight, and print the most that a launch can cost.")
@click.option("--rehearse", is_flag=True, help="Start the agent on a bundled game: recorded, and not counted.")
def run(workspace: Workspace, name: str, resume: bool, dry_run: bool, rehearse: bool) -> Output:
    """Play a registered run.

    A missed target is a result, so it exits 0. An interrupted run exits 3, and counts as a run made. A rehearsal
    exits 1 if the agent fails or makes no move.

    Example: proofbook run first-level
    """
    from harness import api
    from harness.cli.describe import describe_run
    from harness.executor import on_cluster
    from harness.runs.launch import Interrupted
    from harness.runs.views import RunView

    if rehearse and (resume or dry_run):
        raise click.UsageError("--rehearse goes with neither --resume nor --dry-run.")
    if on_cluster() and (rehearse or api.show(workspace, name)["type"] == "registration"):
        raise click.UsageError("--cluster spreads the runs of a campaign. List this registration in one.")
    if dry_run:
        preview = api.dry_run(workspace, name, resume=resume)
        return Output(preview, [str(preview)])
    try:
        if rehearse:
            view = api.rehearse(workspace, name, progress=progress)
            return Output(view, describe_run(view), REJECTED if view.error or not view.actions else DONE)
        view = api.run(workspace, name, resume=resume, progress=progress)
    except Interrupted as stop:
        advice = f"Go on with: proofbook run {stop.view.name} --resume"
        return Output(stop.view, [*describe_run(stop.view), advice], UNCHECKED)
    lines = describe_run(view) if isinstance(view, RunView) else [str(view)]
    return Output(view, lines, UNCHECKED if getattr(view, "outcome", None) == "interrupted" else DONE)


@command("status")
def status(workspace: Workspace) -> Output:
    """List the registrations and runs, as recorded.

    This is what the ledger reports. Only `audit` says whether it holds. --ledger may name a bundle.

    Example: proofbook status
    """
    from harness import api
    from harness.cli.describe import describe_status

    found = api.status(workspace)
    return Output(found, describe_status(found))


@command("show")
@click.argument("name", metavar="ID", shell_complete=_registered)
def show(workspace: Workspace, name: str) -> Output:
    """Show a registration, run, banked state or receipt.

    ID is a name, 8 or more digits of an id, or a receipt's number.

    Example: proofbook show first-level
    """
    from harness import api
    from harness.cli.describe import describe_fields

    found = api.show(workspace, name)
    return Output(found, describe_fields(found))


COMMANDS = (init, register, withdraw, run, status, show)
