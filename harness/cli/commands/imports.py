from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from harness.cli.kit import PATH, STATUS_OF, Output, command, one_line, progress, table

if TYPE_CHECKING:
    from pathlib import Path

    from harness.imports.report import Card, Imports
    from harness.runs.workspace import Workspace

_MODES = click.Choice(("practice", "competition"), case_sensitive=False)
_LISTED_MOVES = 12


@command("import", games=True)
@click.argument("paths", metavar="FILE...", type=PATH, nargs=-1, required=True)
@click.option("--scorecard", type=PATH, metavar="FILE", help="Compare the plays with this scorecard.")
@click.option("--on-current", is_flag=True, help="Replay on each game's current version, whichever was recorded.")
@click.option("--mode", type=_MODES, help="The rules for RESET. By default, the scorecard or the frames tell.")
@click.option("--game", metavar="ID", help="The game, for files that do not name it.")
def import_(workspace: Workspace, paths: tuple[Path, ...], **options: Any) -> Output:
    """Replay other tools' recordings, and recompute their scores.

    It reads files or folders in eight dialects, and infers moves that were lost. An import is never pre-registered.

    Example: proofbook import recordings/ --scorecard card.json
    """
    from harness.imports.importer import import_recordings

    made = import_recordings(workspace, paths, progress=progress, **options)
    return Output(made, _describe(made), STATUS_OF[made.verdict])


@command("export-recordings", games=True)
@click.argument("name")
@click.argument("folder", type=PATH, default="recordings")
def export_recordings(workspace: Workspace, name: str, folder: Path) -> Output:
    """Write a registration's runs in the ARC toolkit's format.

    Recordings are for viewers and other tools. They are unsigned: give an auditor a bundle.

    Example: proofbook export-recordings first-level recordings
    """
    from harness.imports import exporter

    written = exporter.export_recordings(workspace, name, folder, progress)
    lines = [
        f"Wrote {w.path}: {w.moves:,} moves{f', after {w.banked_moves:,} banked ones' * bool(w.banked_moves)}."
        for w in written
    ]
    return Output({"recordings": written}, lines)


def _describe(made: Imports) -> Iterator[str]:
    rows = [
        (p.verdict, p.game, p.levels_completed, p.actions, _score(p.score), p.frames, p.dialect, p.file)
        for p in made.plays
    ]
    yield from table(("verdict", "game", "levels", "actions", "score", "frames", "dialect", "file"), rows)
    for play in made.plays:
        if play.verdict != "holds" or play.inferred or play.game != play.recorded_game:
            yield f"\n{one_line(play.file)}\n  {one_line(play.reason)}"
        for guess in play.inferred[:_LISTED_MOVES]:
            yield f"  {guess.at:>6}  {' or '.join((guess.move, *guess.also))}"
        if play.inferred[_LISTED_MOVES:]:
            yield "          --json lists the rest."
    if made.scorecard:
        yield from _describe_card(made.scorecard)
    yield ""
    yield from (one_line(problem) for problem in made.unreadable)
    if made.skipped:
        yield f"Files skipped for holding no recording: {len(made.skipped):,}, such as {one_line(made.skipped[0])}."
    yield "Not pre-registered: nothing shows who made these moves, or how many other plays were left out."
    yield f"Verdict: {made.verdict}"


def _describe_card(card: Card) -> Iterator[str]:
    yield f"\nThe scorecard {one_line(card.file)} states {card.score:.4f} as its mean of {card.games}: {card.verdict}"
    if card.score_on_all_public_games not in (None, card.score):
        yield f"  Over all the public games, played or not, that is {card.score_on_all_public_games:.4f}."
    yield from (f"  {d.verdict:<10} {d.game}: {d.reason}" for d in card.differences)


def _score(score: float | None) -> str | None:
    return None if score is None else f"{score:.2f}"


COMMANDS = (import_, export_recordings)
