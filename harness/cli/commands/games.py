from __future__ import annotations

import os
from typing import TYPE_CHECKING

import click

from harness.cli.kit import DONE, REJECTED, UNCHECKED, Output, command, group, progress, table

if TYPE_CHECKING:
    from pathlib import Path


@command("fetch", games=True, workspace=False)
@click.argument("names", metavar="[GAME]...", nargs=-1)
def fetch(names: tuple[str, ...], games: Path, ledger: Path) -> Output:
    """Download the public games, and check their hashes.

    It reads your key from ARC_API_KEY, and another address for the service from ARC_BASE_URL.

    Example: proofbook games fetch ls20 ft09
    """
    from harness.games.fetch import fetch, public_games, service_url

    made = fetch(games, os.environ.get("ARC_API_KEY", ""), public_games(names), service_url(), progress)
    lines = [f"Downloaded {len(made.downloaded)} into {games}; {len(made.present)} were there already."]
    lines += [f"Refused {name}: its source does not have the catalogue's hash." for name in made.mismatched]
    lines += [f"The service does not offer {name}." for name in made.unavailable]
    return Output(made, lines, REJECTED if made.mismatched else UNCHECKED if made.unavailable else DONE)


@group("games", fetch, games=True, workspace=False)
def games(games: Path, ledger: Path) -> Output:
    """List the bundled, public and own games.

    Example: proofbook games
    """
    from harness.games.library import Library
    from harness.games.listing import list_games

    library = Library(games, ledger)
    listed = list_games(library)
    rows = [(game.id, game.origin, game.status, len(game.baselines), f"{game.sha256:.12}") for game in listed]
    lines = list(table(("game", "origin", "status", "levels", "source"), rows))
    lines += [f"Could not read {problem}" for problem in library.unreadable]
    if any(game.status == "missing" for game in listed):
        lines.append("`proofbook games fetch` downloads the missing ones.")
    return Output({"games": listed, "unreadable": library.unreadable}, lines)


COMMANDS = (games,)
