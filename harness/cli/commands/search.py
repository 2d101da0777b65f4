from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from harness.cli.kit import PATH, Output, command, progress

if TYPE_CHECKING:
    from collections.abc import Callable
    from pathlib import Path

    from harness.games.identity import Game
    from harness.games.sealed import Setting
    from harness.runs.workspace import Workspace
    from harness.search.explore import Effort

_SHARED = (
    click.argument("name", metavar="GAME"),
    click.option("--level", type=click.IntRange(1, 254), help="From 1, which is the default."),
    click.option("--from", "bank", metavar="ID", help="Enter the level from this banked state."),
    click.option("--route", type=PATH, metavar="FILE", help="Enter it by these moves, one a line, from a new play."),
    click.option("--actions", metavar="SET", help="`all` (the default), `advertised`, or as in `1,2,ACTION6 12 40`."),
    click.option(
        "--edit", "edits", metavar="EDIT", multiple=True,
        help="`move NAME X Y`, `recolour NAME OLD NEW` or `remove NAME`, for a sprite of the level.",
    ),
    click.option("--max-states", type=click.IntRange(1), metavar="N", help="Stop, undecided, at this many states."),
    click.option("--workers", type=click.IntRange(1, 256), metavar="N", help="The default is one for each core."),
)  # fmt: skip


def _shared(function: Callable[..., Output]) -> Callable[..., Output]:
    for option in reversed(_SHARED):
        function = option(function)
    return function


def _entry(workspace: Workspace, game: Game, level: int | None, bank: str | None, route: Path | None) -> Setting | int:
    from harness.runs.entries import from_bank, from_file

    if bank and route:
        raise click.UsageError("Give --from or --route, not both.")
    if bank:
        with workspace.reader() as log:
            return from_bank(log, game, bank, level)
    return from_file(route, level or 1) if route else level or 1


def _effort(workspace: Workspace, max_states: int | None, workers: int | None) -> Effort:
    from harness.search.explore import Effort

    limits = {"states": max_states, "replay_states": max_states, "workers": workers}
    given: dict[str, Any] = {name: value for name, value in limits.items() if value}
    return Effort(checkpoints=workspace.local("searches", "any").parent, progress=progress, **given)


@command("search", games=True, cluster=True)
@_shared
def search(
    workspace: Workspace,
    name: str,
    actions: str | None,
    edits: tuple[str, ...],
    max_states: int,
    workers: int,
    **entry: Any,
) -> Output:
    """Find the fewest actions that win a level, or show that nothing does.

    It stops, undecided, at 1,000,000 states. If it is stopped or killed, the same command goes on from where it was.

    Example: proofbook search tank --level 2
    """
    from harness.search.searching import search

    game = workspace.library().find(name)
    level = _entry(workspace, game, **entry)
    with workspace.writer() as log:
        effort = _effort(workspace, max_states, workers)
        found = search(log, game, level, actions=actions or "all", edits=edits, effort=effort)
    return Output(found, [str(found)])


@command("seal", games=True, cluster=True)
@_shared
@click.option("--counter", metavar="PATH", default="", help="The attribute that holds what has been spent.")
@click.option("--cap", metavar="PATH", default="", help="The attribute, or the level data (`data.KEY`), that caps it.")
@click.option("--recipe", is_flag=True, help="Use the counter, cap and actions that proofbook knows for this game.")
@click.option("--suggest", "suggesting", is_flag=True, help="Watch a few moves, suggest paths, and seal nothing.")
@click.option("--secret", is_flag=True, help="Commit to the answer, and withhold it until `reveal`.")
def seal(
    workspace: Workspace,
    name: str,
    actions: str | None,
    edits: tuple[str, ...],
    max_states: int,
    workers: int,
    counter: str,
    cap: str,
    recipe: bool,
    suggesting: bool,
    secret: bool,
    **entry: Any,
) -> Output:
    """Find the least cap that wins a level, and make a game of it with one less.

    Without --counter and --cap, the cap is a limit on actions. A registration can name the id as a game.

    Example: proofbook seal tank --level 2 --counter spent --cap cap
    """
    from harness.search import sealing
    from harness.search.recipes import known_budget

    game = workspace.library().find(name)
    level = _entry(workspace, game, **entry)
    if suggesting:
        return Output(suggested := sealing.suggest(game, level), [str(suggested)])
    if recipe:
        known = known_budget(game.identity)
        counter, cap, actions = counter or known.counter, cap or known.cap, actions or ",".join(known.moves)
    with workspace.writer() as log:
        effort = _effort(workspace, max_states, workers)
        made = sealing.seal(
            log,
            game,
            level,
            counter=counter,
            cap=cap,
            actions=actions or "all",
            edits=edits,
            secret=secret,
            effort=effort,
        )
    return Output(made, [str(made)])


@command("reveal")
@click.argument("name", metavar="ID")
def reveal(workspace: Workspace, name: str) -> Output:
    """Publish the answer of a level that was sealed with --secret.

    Example: proofbook reveal s3f9a0c41d2e7
    """
    from harness.search.sealing import reveal

    with workspace.writer(create=False) as log:
        made = reveal(log, name)
    return Output(made, [str(made)])


COMMANDS = (search, seal, reveal)
