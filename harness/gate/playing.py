"""For forgeries that need real replies: the forger has the engine too."""

from collections.abc import Sequence
from hashlib import sha256

from harness.data import data_folder
from harness.games.library import Library
from harness.games.moves import Move, parse_moves
from harness.games.player import Player
from harness.gate.forge import Forge, Row


def route(game: str) -> list[Move]:
    """The moves that win a bundled game."""
    return parse_moves((data_folder("registrations") / "moves" / f"{game}.txt").read_text(), game)


def play_instead(forge: Forge, run: str, game: str, moves: Sequence[Move]) -> None:
    """Put a true play of these moves in the place of the run's own."""
    opening = forge.one("opening", run=run, game=game)
    forge.remove(*forge.find("action", run=run, game=game))
    common = {"kind": "action/1", "t": opening["t"], "run": run, "n": 1, "game": game}
    with Player(Library().find(game)) as player:
        rows = [
            common
            | {
                "move": move,
                "effect": effect,
                "state": view.state,
                "levels": view.levels,
                "frame": forge.store(view.grid),
            }
            for move, effect, view, *_ in player.play(moves, "competition")
        ]
    forge.insert_after(opening, *rows)


def rewrite_file(forge: Forge, registration: Row, old: str, new: str) -> None:
    """Change the registration's TOML, and its hash in the manifest."""
    forge.edit_salted(registration, "source", lambda text: text.replace(old.encode(), new.encode()))
    digest = sha256(forge.unsalted(registration["source"])).hexdigest()
    forge.edit_manifest(registration, lambda manifest: manifest["files"].update({manifest["registration"]: digest}))


def rewrite_script(forge: Forge, registration: Row, path: str, text: str) -> None:
    registration["artifacts"][path] = forge.store(text.encode())
    forge.edit_manifest(registration, lambda m: m["files"].update({path: sha256(text.encode()).hexdigest()}))


def rewrite_game(forge: Forge, game: str, **changes: object) -> None:
    """Change a game in its receipt, in every manifest and in every banked state."""
    row = forge.one("game", game=game)
    row.update(changes)
    identity = {
        "id": row["game"],
        "class_name": row["class_name"],
        "sha256": row["source"][5:],
        "baselines": row["baselines"],
    }
    for registration in forge.find("registration"):
        if game in registration["games"]:
            forge.edit_manifest(registration, lambda m: [g.update(identity) for g in m["games"] if g["id"] == game])
    for number in range(len(forge.find("start"))):
        forge.retally(forge.find("start")[number]["run"])
