"""The verdict function. No agent sees a reply of the engine until this has classified it. No I/O."""

from enum import StrEnum
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

from harness.games.moves import RESET, Move

GRID_BYTES = 64 * 64

State = Literal["NOT_PLAYED", "NOT_FINISHED", "WIN", "GAME_OVER"]
Levels = Annotated[int, Meta(ge=0, le=254)]
Mode = Literal["competition", "practice"]


class Reply(Struct, array_like=True):
    """What the game host says of one move. A game can make it say anything that fits these types."""

    status: Literal["drawn", "held", "ignored", "raised"]
    state: State = "NOT_PLAYED"
    levels: Levels = 0
    win_levels: Levels = 0
    full_reset: bool = False
    available: Annotated[tuple[int, ...], Meta(max_length=16)] = ()
    error: str = ""


class Effect(StrEnum):
    PLAYED = "played"
    SOLVED = "solved"
    LOST = "lost"
    RESET = "reset"
    HELD = "held"
    """A RESET in competition mode that would have thrown the play away. It is charged, and not passed on."""
    RESTARTED = "restarted"
    """A full reset in practice mode, which begins a new play."""
    IGNORED = "ignored"
    FAULT = "fault"

    @property
    def counted(self) -> bool:
        return self not in _FREE

    @property
    def reached_game(self) -> bool:
        return self not in _WITHOUT_EFFECT


_FREE = frozenset({Effect.RESTARTED, Effect.IGNORED, Effect.FAULT})
_WITHOUT_EFFECT = frozenset({Effect.HELD, Effect.IGNORED})


class View(NamedTuple):
    """The game as a player sees it."""

    state: State
    levels: int
    win_levels: int
    available: tuple[int, ...]
    grid: bytes
    """The last grid, row by row. It is binding, whereas those before it may differ between replays."""


class Step(NamedTuple):
    move: Move
    effect: Effect
    view: View
    grids: bytes = b""
    """Every grid that the move drew, if they were asked for."""
    error: str = ""


def view_of(reply: Reply, grids: bytes) -> View:
    return View(reply.state, reply.levels, reply.win_levels, reply.available, grids[-GRID_BYTES:])


def classify(before: View, move: Move, reply: Reply, grids: bytes, mode: Mode) -> Step:
    if reply.status == "ignored":
        return Step(move, Effect.IGNORED, before)
    if reply.status == "held" and move == RESET:
        return Step(move, Effect.HELD, before, before.grid)
    if reply.status != "drawn" or not grids or len(grids) % GRID_BYTES:
        return Step(move, Effect.FAULT, before, error=reply.error)
    if move == RESET and reply.full_reset and mode == "practice":
        effect = Effect.RESTARTED
    elif reply.levels > before.levels:
        effect = Effect.SOLVED
    elif move == RESET:
        effect = Effect.RESET
    else:
        effect = Effect.LOST if reply.state == "GAME_OVER" else Effect.PLAYED
    return Step(move, effect, view_of(reply, grids), grids)
