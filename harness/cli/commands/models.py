from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from harness.cli.kit import PATH, STATUS_OF, Output, command, group, progress, table

if TYPE_CHECKING:
    from pathlib import Path

    from harness.runs.workspace import Workspace

_MODEL = click.argument("folder", metavar="MODEL", type=PATH)
_GAME = click.option("--game", metavar="ID", help="In place of the model's GAME.")


def _judged(result: Any) -> Output:
    return Output(result, str(result).splitlines(), STATUS_OF[result.verdict])


@command("new")
@click.argument("folder", metavar="DIR", type=PATH)
@click.option("--game", metavar="ID", help="The game that it describes. [default: the folder's name]")
def new(workspace: Workspace, folder: Path, game: str | None) -> Output:
    """Write the skeleton of a world model.

    Example: proofbook model new models/ls20
    """
    from harness.worldmodels.folder import new_model

    created = new_model(folder, game or folder.resolve().name)
    return Output({"created": created}, [f"Wrote {path}." for path in created])


@command("check", games=True)
@_MODEL
@_GAME
@click.option("--afresh", is_flag=True, help="Do not reuse the verdicts of this model's last check.")
def check(workspace: Workspace, folder: Path, game: str | None, afresh: bool) -> Output:
    """Hold a model's rules against every distinct transition in the ledger.

    MODEL is a folder, or the name of a model that ships, such as tank.

    Example: proofbook model check models/ls20
    """
    from harness.worldmodels.check import check
    from harness.worldmodels.folder import Model

    return _judged(check(workspace, Model.read(folder), game, afresh=afresh, progress=progress))


@group("model", new, check, games=True)
def model(workspace: Workspace) -> Output:
    """Write, check and prove world models. Alone, list the ledger's models and their revisions.

    Example: proofbook model check tank
    """
    from harness.worldmodels.receipts import ModelReceipt

    with workspace.reader() as log:
        found = [entry.receipt for entry in log.entries(ModelReceipt)]
    rows = [(m.model[:12], m.name, m.game, *map(" ".join, (m.added, m.revised, m.withdrawn))) for m in found]
    return Output({"models": found}, table(("id", "name", "game", "added", "revised", "withdrawn"), rows))


COMMANDS = (model,)
