"""Recognises a sealed level's answer among what a command is given. It knows the usual forms, and is no proof."""

import contextlib
import functools
import re
from collections.abc import Iterator

from harness.agents.command import Command
from harness.games.identity import short_id
from harness.games.moves import parse_move
from harness.games.sealed import SEALED_ID
from harness.runs.agent import Materials
from harness.search import terms
from harness.search.sealed import Sealed, follow, load_sealed
from ledger import files
from ledger.errors import BadInput, CannotCheck, Refused

_MOST_READ, _SHORTEST_ROUTE = 8 << 20, 4
_GAME = re.compile(r"^[ \t]*class \w+\([\w.]*ARCBaseGame\)", re.MULTILINE)
_MODEL = re.compile(r"worldmodels\.kit|Proofbook\.WorldModel")
_MOVE = re.compile(r"\baction ?(?:[1-57]|6[ ,(]+\d{1,2}[ ,]+\d{1,2})\b", re.IGNORECASE | re.ASCII)
_BOUND = r"\b(?:bound|(?:least|min(?:imum|imal)?|cheapest)[ _-](?:winning )?(?:cap|budget|cost))\W{1,6}(?:is |of )?"


def leak(data: bytes, sealed: Sealed) -> str | None:
    """Say what this is, if it gives the level away."""
    text, game = data.decode(errors="replace"), short_id(sealed.recipe.base.id)
    if data.startswith(b"PK") and files.CHECKPOINT in text and files.LOG in text:  # These two come first in one.
        return "a bundle of evidence"
    if _GAME.search(text):
        return "a game's source"
    if _MODEL.search(text) and re.search(rf"\b{re.escape(game)}\b", text, re.IGNORECASE):
        return f"a world model of {game}"
    if sealed.min_cap is not None and re.search(rf"{_BOUND}{sealed.min_cap}\b", text, re.IGNORECASE):
        return "the level's least budget"
    return "a route that wins the level" if _holds_a_route(text, sealed) else None


def _holds_a_route(text: str, sealed: Sealed) -> bool:
    """Any stretch of the moves that it names, of up to twice the answer's length. Shorter routes occur by chance."""
    if len(sealed.route) < _SHORTEST_ROUTE:
        return False

    @functools.cache
    def after(state: int, typed: str) -> int:
        with contextlib.suppress(BadInput, CannotCheck):
            return follow(sealed.graphs[0], state, terms.bit_of(parse_move(typed)))[1]
        return terms.LOSS

    fewest: dict[int, int] = {}
    for typed in _MOVE.findall(text):
        longest_first = sorted((fewest | {0: 0}).items(), key=lambda item: -item[1])
        fewest = {after(state, typed): n + 1 for state, n in longest_first if state >= 0 and n < 2 * len(sealed.route)}
        if terms.WIN in fewest:
            return True
    return False


def recorded_leaks(command: Command, materials: Materials, sealed: Sealed) -> Iterator[str]:
    """In what the registration itself holds."""
    if found := leak("\n".join([*command.command, *map("=".join, command.env.items())]).encode(), sealed):
        yield f"its command or env holds {found}"
    for path in command.named_files(materials.layout).values():
        yield from _in_file(path, materials.read(path), materials, sealed)


def _in_file(path: str, data: bytes, materials: Materials, sealed: Sealed) -> Iterator[str]:
    if found := "the study's own file" if path == materials.layout.registration else leak(data, sealed):
        yield f"{path} holds {found}"


def _mounted_leaks(command: Command, materials: Materials, sealed: Sealed) -> Iterator[str]:
    """In the files that `read` names, and the tracked files of its folders."""
    assert materials.repository
    root = materials.repository.resolve()
    mounts = [path.resolve() for path in command.read_paths(root, materials.layout)]
    shown = {path: root / path for path in materials.layout.files if any(map((root / path).is_relative_to, mounts))}
    for name, path in (shown | {str(mount): mount for mount in mounts}).items():
        if path.is_file():
            with path.open("rb") as file:
                yield from _in_file(name, file.read(_MOST_READ), materials, sealed)


def refuse_leaks(command: Command, materials: Materials) -> None:
    assert materials.workspace
    if not re.match(SEALED_ID, game := next(iter(materials.layout.games))):
        return
    with materials.workspace.reader() as log:
        sealed = load_sealed(log, game)
    for found in (recorded_leaks, _mounted_leaks):
        if said := next(found(command, materials, sealed), None):
            raise Refused(f"The agent would be given the answer: {said}. Leave that out.")
