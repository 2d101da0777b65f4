"""A run's games under the names that its agent knows them by."""

import contextlib
import functools
import secrets
import struct
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

import msgspec

from harness.games.identity import Game, short_id
from harness.runs.session import Session
from harness.serving.scorecards import Play, Played, count
from harness.text import decode, read_limited
from ledger.errors import BadInput

_GRID = struct.Struct("64s" * 64)


class _About(msgspec.Struct):
    title: str | None = None
    tags: list[str] | None = None
    default_fps: int | None = None


@dataclass
class Seat:
    name: str
    game: str
    guid: str
    """The same after a resume."""
    listing: dict[str, Any]
    baselines: Sequence[int]
    plays: list[Play] = field(default_factory=list)
    last_reply: bytes = b""

    def load_plays(self, session: Session) -> None:
        if not self.plays:
            level = session.start_level(self.game)
            self.plays.append(Play(level, marks=[(number + 1, 0) for number in range(level)]))
            for _, action in session.past_actions(self.game):
                count(self.plays, action.move, action.effect, action.state, action.levels)

    def played(self, first: int) -> Played:
        return Played(self.guid, self.plays[first:] or [Play()], self.baselines, self.listing["tags"] or ())


def seats(session: Session, *, opaque_key: bytes | None, stands_for: Sequence[str] = ()) -> list[Seat]:
    """With `opaque_key`, nothing that is served tells one game from another but its frames and actions."""
    found = []
    for game in session.games:
        source, shown = session.source(game), stands_for[0] if stands_for else game
        about, baselines = _about(source), source.identity.baselines
        if opaque_key:
            digest = sha256(opaque_key + game.encode()).hexdigest()
            shown, about, baselines = f"g{digest[:7]}-{digest[8:16]}", _About(), ()
        listing = {
            "game_id": shown,
            "title": about.title if shown == game else short_id(shown).upper(),
            "default_fps": about.default_fps or 5,
            "tags": about.tags,
            "date_downloaded": None,
            "class_name": source.identity.class_name if shown == game else short_id(shown).capitalize(),
        }
        found.append(Seat(shown, game, stable_id(session, shown), listing, baselines))
    return sorted(found, key=lambda seat: seat.name) if opaque_key else found


def stable_id(session: Session, name: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, f"{session.state.id}/{name}"))


def new_token() -> str:
    return f"proofbook-{secrets.token_hex(20)}"


def grids_json(grids: bytes) -> msgspec.Raw:
    """Row by row, since a game draws the same few rows again and again."""
    return msgspec.Raw(b"[[%b]]" % b"],[".join(b",".join(map(_row_json, rows)) for rows in _GRID.iter_unpack(grids)))


@functools.lru_cache(maxsize=1 << 14)
def _row_json(row: bytes) -> bytes:
    return msgspec.json.encode(memoryview(row).cast("b").tolist())


def _about(game: Game) -> _About:
    if game.path:
        with contextlib.suppress(BadInput, ValueError):
            text = decode(read_limited(game.path.with_name("metadata.json"), 1 << 20), game.path)
            return msgspec.json.decode(text, type=_About)
    return _About()
