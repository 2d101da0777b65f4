"""What the harness and the host agree on. A set of moves is an int with one bit for each move."""

import functools
import hashlib
from collections.abc import Iterable, Iterator
from typing import Literal

from harness.games.moves import RESET, Move, move_parts

WIN, LOSS, FAULT = -1, -2, -4
"""Ends of an edge that are not states. At a fault, the game raised."""
ALIVE = 0

MOVE, RESTART, LOSE_AND_RESTART, OVERSPEND_AND_RESTART = range(4)
"""Kinds of edge: a move; a RESET; a move that loses, or would with too little budget, and then a RESET."""

Price = tuple[int | None, int, int | None]
"""(check, change, floor): allowed at counter u if u + check <= cap; leaves max(u + change, floor)."""
FORGET = -(2**30)
"""The change of a move that sets the counter to its floor, whatever it was."""

Costs = Literal["actions", "limit", "counter", "fixed"]
"""Every action costs 1; the same, but RESET starts the count again; the game's counter, run as a symbol; nothing."""
Method = Literal["fast", "snapshots", "replay"]

FIRST_CLICK = 8
"""Bits 0 to 7 are RESET and the simple actions, by the engine's ids. Click (x, y) is bit 8 + 64 y + x."""
CLICKS = ((1 << 4096) - 1) << FIRST_CLICK
EVERY_MOVE = CLICKS | 0b10111110
"""RESET is no move of a set: it is an edge of its own kind."""


def bit_of(move: Move) -> int:
    action, *point = move_parts(move)
    return FIRST_CLICK + 64 * point[1] + point[0] if point else action


@functools.cache
def move_at(bit: int) -> Move:
    if bit < FIRST_CLICK:
        return f"ACTION{bit}" if bit else RESET
    y, x = divmod(bit - FIRST_CLICK, 64)
    return f"ACTION6 {x} {y}"


def set_of(moves: Iterable[Move]) -> int:
    return sum({1 << bit_of(move) for move in moves})


def lowest(moves: int) -> int:
    return (moves & -moves).bit_length() - 1


def bits(moves: int) -> Iterator[int]:
    return (bit for bit, digit in enumerate(f"{moves:b}"[::-1]) if digit == "1")


def key_of(snapshot: bytes) -> bytes:
    return hashlib.sha256(snapshot).digest()[:16]


def allows(price: Price, used: int, cap: int) -> bool:
    return price[0] is None or used + price[0] <= cap


def pay(price: Price, used: int) -> int:
    return used + price[1] if price[2] is None else max(used + price[1], price[2])


class Doubt(BaseException):
    """This method cannot vouch for its answer on this game. No `except Exception` in a game stops it."""


class BudgetDoubt(Doubt):
    """The game does more with its counter than add, clamp and compare with the cap."""
