"""A recording in the one form that every dialect is read into. As JSON, it is the blob that `import/1` names."""

import re
import struct
from collections.abc import Sequence
from hashlib import sha256
from itertools import starmap
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from harness.games.identity import GameId
from harness.games.moves import CLICK, RESET
from harness.games.verdict import Levels, State
from ledger.receipts import Count, Digest

MAX_ROWS = 200_000
MAX_TEXT = 64 << 20
"""For one line of JSON Lines, or one file of any other dialect."""

Dialect = Literal["legacy", "agents", "toolkit", "actions", "benchmark", "duck", "sage", "awm"]
Label = Annotated[str, Meta(max_length=512)]
NO_FRAME = ""

_GRID_ROW = struct.Struct("64b")
_STEP_DIALECTS = ("benchmark", "sage", "awm")


class Row(Struct, frozen=True, array_like=True, forbid_unknown_fields=True):
    """One move and what is said to have come of it. None stands for what the recording does not say."""

    at: Count
    """Its line in the file, or its step."""
    move: Annotated[str, Meta(pattern=r"\A(RESET|ACTION[1-7]|ACTION6( -?[0-9]{1,9}){2})\Z")] | None = None
    """As it was recorded, so a click may be off the grid."""
    state: State | None = None
    levels: Levels | None = None
    frame: Annotated[str, Meta(pattern=r"\A([0-9a-f]{64})?\Z")] | None = None
    """The SHA-256 of the last grid, or NO_FRAME if the move drew nothing."""
    animation: Digest | None = None
    """The SHA-256 of all the grids, if there were several."""
    same_play: bool = False
    """A RESET that is said not to have begun a new play."""


class Recording(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """One instance of one game. A full reset within it begins a new play."""

    dialect: Dialect
    game: GameId
    guid: Label = ""
    opening: Row | None = None
    rows: Annotated[tuple[Row, ...], Meta(max_length=MAX_ROWS)]
    ending: Row | None = None
    """The final state and level count, where they are stated apart from the rows."""

    @property
    def lost(self) -> int:
        """How many of its rows do not say which move was made."""
        return sum(row.move is None for row in self.rows)

    def place(self, at: int) -> str:
        return f"{'step' if self.dialect in _STEP_DIALECTS else 'line'} {at}"

    def encode(self) -> bytes:
        return msgspec.json.encode(Recording(**{name: getattr(self, name) for name in Recording.__struct_fields__}))

    def validated(self) -> "Recording":
        """So that nothing is stored which an audit could not read."""
        msgspec.json.decode(self.encode(), type=Recording)
        return self


class Pictured(Recording, frozen=True, kw_only=True):
    """A recording that lost its moves, with what suggests where it clicked. The pictures are never stored."""

    pictures: dict[int, bytes]
    """For each line, the first and the last grid, compressed with zlib."""


def digest(grids: bytes) -> str:
    return sha256(grids).hexdigest()


def grid_bytes(grid: Sequence[Any]) -> bytes:
    try:
        if len(grid) == 64:
            return b"".join(starmap(_GRID_ROW.pack, grid))
    except (struct.error, TypeError):
        pass
    raise ValueError("a frame is not a 64 by 64 grid of colours")


def spell(action: int | str, x: int | None = None, y: int | None = None) -> str:
    """`action` is an id or a name. Coordinates count only for a click."""
    if not (match := re.fullmatch(r"(?:GAMEACTION\.)?(?:RESET|(?:ACTION)?([0-7]))", str(action).strip().upper())):
        raise ValueError(f"{action!r:.40} is not an action")
    number = int(match[1] or 0)
    if number == CLICK and x is not None and y is not None:
        return f"ACTION6 {x} {y}"
    return f"ACTION{number}" if number else RESET


def state_of(text: str | None) -> State | None:
    state: State | None = msgspec.convert(text and text.strip().upper(), State | None)
    return state


def named_game(*names: str | None) -> str:
    """The first name that is given."""
    if name := next(filter(None, names), None):
        return name.strip()
    raise ValueError("it does not say which game was played. Name the game with --game")
