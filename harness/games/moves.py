"""Moves, in the one spelling that receipts use: `RESET`, `ACTION1`, `ACTION6 12 40`."""

import re

from ledger.errors import BadInput

Move = str
RESET: Move = "RESET"
CLICK = 6
MOVE_PATTERN = r"\A(RESET|ACTION[1-57]|ACTION6( ([1-5]?[0-9]|6[0-3])){2})\Z"

_TYPED = re.compile(r"reset|action\s*([1-7])(?:[\s,;(]+(-?[0-9]{1,9})[\s,;]+(-?[0-9]{1,9})\s*\)?)?", re.IGNORECASE)


def make_move(action: int, x: int | None = None, y: int | None = None) -> Move:
    """`action` is the engine's id: 0 for RESET, else 1 to 7."""
    if not 0 <= action <= 7:
        raise BadInput(f"There is no action {action}: they go from 0 (RESET) to 7.")
    if action != CLICK:
        if x is not None or y is not None:
            raise BadInput("Only ACTION6 takes coordinates.")
        return f"ACTION{action}" if action else RESET
    if x is None or y is None or not (0 <= x < 64 and 0 <= y < 64):
        raise BadInput("ACTION6 needs x and y from 0 to 63, as in `ACTION6 12 40`.")
    return f"ACTION6 {x:d} {y:d}"


def move_parts(move: Move) -> tuple[int, ...]:
    """The engine's id, then x and y for a click."""
    return (0,) if move == RESET else tuple(map(int, move.removeprefix("ACTION").split()))


def parse_move(text: str) -> Move:
    if not (match := _TYPED.fullmatch(text.strip(" \t\xa0,;"))):
        raise BadInput(f"{text[:60]!r} is not a move. Write RESET, ACTION1 to ACTION7, or `ACTION6 X Y`.")
    return make_move(*(int(number) for number in match.groups() if number)) if match[1] else RESET


def parse_moves(text: str, name: object) -> list[Move]:
    """One move a line. Blank lines and what follows a `#` are skipped."""
    moves: list[Move] = []
    known: dict[str, Move] = {}
    for number, line in enumerate(re.split(r"\r\n|\r|\n", text), 1):
        if typed := line.partition("#")[0].strip():
            try:
                moves.append(known.get(typed) or known.setdefault(typed, parse_move(typed)))
            except BadInput as error:
                raise BadInput(f"{name}:{number}: {error}") from error
    return moves
