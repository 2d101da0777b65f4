from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from harness.cli.kit import PATH, STATUS_OF, Output, command, group, progress, table

if TYPE_CHECKING:
    from pathlib import Path

    from harness.runs.workspace import Workspace

_KINDS = ("decomposition", "composition", "generalisation", "specialisation")
_STAGES = ("engine", "bound", "cover", "certificate", "transfer", "beyond", "python-lean", "proof", "kernel")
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


@command("test", games=True)
@_MODEL
@_GAME
@click.option(
    "--moves", type=int, metavar="N", default=200, show_default=True, help="Random moves for each of ten seeds."
)
def test(workspace: Workspace, folder: Path, game: str | None, moves: int) -> Output:
    """Freeze a model, then try it on unseen, corrupted and changed transitions, on its own plans, and in Lean.

    Example: proofbook model test tank
    """
    from harness.worldmodels.evaluate import evaluate
    from harness.worldmodels.folder import Model

    return _judged(evaluate(workspace, Model.read(folder), game, moves=moves, progress=progress))


@command("simplify", games=True)
@click.argument("old", type=PATH)
@click.argument("new", type=PATH)
@click.option("--kind", type=click.Choice(_KINDS, case_sensitive=False), help="[default: by the number of rules]")
@_GAME
def simplify(workspace: Workspace, old: Path, new: Path, kind: Any, game: str | None) -> Output:
    """Judge whether NEW restructures OLD and loses nothing that has been tested.

    Example: proofbook model simplify ring-cases ring
    """
    from harness.worldmodels.folder import Model
    from harness.worldmodels.simplify import simplify

    return _judged(simplify(workspace, Model.read(old), Model.read(new), kind, game))


@command("transfer", games=True)
@_MODEL
@click.argument("sealed", metavar="SEALED_ID")
@click.option("--scale", type=int, metavar="N", default=1, help="The model's units for each of the game's.")
@click.option(
    "--offset", type=int, metavar="N", default=0, help="What it adds to a win, as by charging a free last move."
)
def transfer(workspace: Workspace, folder: Path, sealed: str, scale: int, offset: int) -> Output:
    """Check a model's impossibility proof, and whether it holds for a sealed level of the real game.

    Example: proofbook model transfer tank s3f9a0c41d2e7
    """
    from harness.worldmodels.folder import Model
    from harness.worldmodels.transfer import transfer

    return _judged(transfer(workspace, Model.read(folder), sealed, scale=scale, offset=offset, progress=progress))


@command("faults", games=True)
@_MODEL
@click.argument("sealed", metavar="SEALED_ID")
@click.option("--actions", type=int, metavar="N", default=50, show_default=True, help="The budget of each search.")
@click.option("--errors", type=int, metavar="N", default=0, help="Compare the searches on this many injected errors.")
def faults(workspace: Workspace, folder: Path, sealed: str, actions: int, errors: int) -> Output:
    """List the rules that a model's proof depends on, and search by them for a disagreement with the engine.

    Example: proofbook model faults tank s3f9a0c41d2e7 --errors 14
    """
    from harness.worldmodels.faults import faults
    from harness.worldmodels.folder import Model

    return _judged(faults(workspace, Model.read(folder), sealed, actions=actions, errors=errors, progress=progress))


@command("mutate", games=True, cluster=True)
@click.argument("subjects", metavar="[MODEL SEALED_ID]...", nargs=-1)
@click.option(
    "--seed", "seeds", type=int, metavar="N", multiple=True, default=[0], help="May be repeated. [default: 0]"
)
@click.option("--counts", type=int, nargs=6, metavar="N N N N N N", default=(12, 3, 3, 6, 18, 6), show_default=True,
              help="Of certificates, mismatches, bounds, vacuous statements, rules and goals.")  # fmt: skip
@click.option(
    "--baselines/--no-baselines", default=True, help="Whether to run the Lean-only procedure on every mutant."
)
@click.option("--without", type=click.Choice(_STAGES, case_sensitive=False), multiple=True, help="Leave out a check.")
def mutate(workspace: Workspace, subjects: tuple[str, ...], **asked: Any) -> Output:
    """Inject errors into models and their proofs, and show which check catches each.

    With no model, it seals a level of each bundled game and uses the models that ship.

    Example: proofbook mutate --json
    """
    from harness.worldmodels.folder import Model
    from harness.worldmodels.mutate import mutate
    from harness.worldmodels.receipts import Campaign

    if len(subjects) % 2:
        raise click.UsageError("Give a sealed level's id after each model.")
    pairs = [(Model.read(folder), sealed) for folder, sealed in zip(subjects[::2], subjects[1::2], strict=True)]
    return _judged(mutate(workspace, pairs, Campaign(**asked), progress))


@group("model", new, check, test, simplify, transfer, faults, games=True)
def model(workspace: Workspace) -> Output:
    """Write, check and prove world models. Alone, list the ledger's models and their revisions.

    Example: proofbook model check tank
    """
    from harness.worldmodels.receipts import ModelReceipt

    with workspace.reader() as log:
        found = [entry.receipt for entry in log.entries(ModelReceipt)]
    rows = [(m.model[:12], m.name, m.game, *map(" ".join, (m.added, m.revised, m.withdrawn))) for m in found]
    return Output({"models": found}, table(("id", "name", "game", "added", "revised", "withdrawn"), rows))


COMMANDS = (model, mutate)
