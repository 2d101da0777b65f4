"""Action sets as people write and read them."""

import re
from collections.abc import Callable, Iterable

from harness.games.moves import CLICK, RESET, parse_move
from harness.search.terms import CLICKS, EVERY_MOVE, bit_of, bits, move_at
from ledger.errors import BadInput

_ITEM = re.compile(r"(?:action\s*)?6\s+\(?\d+[\s,]+\d+\)?|action\s*6\s*\(\d+[\s,]+\d+\)|[^\s,;]+", re.IGNORECASE)


def parse_actions(text: str, advertised: Callable[[], Iterable[int]]) -> int:
    """`all`, `advertised`, or a list such as `1, 2, ACTION6 12 40`. ACTION6 alone is every click."""
    moves = 0
    for item in _ITEM.findall(text) if "," in text or "action" in text.lower() else text.split():
        word = item.lower().removeprefix("action").strip()
        if word == "all":
            moves |= EVERY_MOVE
        elif word == "advertised":
            moves |= sum({CLICKS if action == CLICK else 1 << action for action in advertised() if 0 < action < 8})
        elif word == str(CLICK):
            moves |= CLICKS
        elif (move := parse_move(f"ACTION{word}" if word[:1].isdigit() else item)) != RESET:
            moves |= 1 << bit_of(move)
    if not moves:
        raise BadInput("The action set is empty. Give `all`, `advertised`, or a list such as `1,2,ACTION6 12 40`.")
    return moves


def describe_actions(moves: int) -> str:
    if moves == EVERY_MOVE:
        return "every action and all 4,096 clicks"
    clicks = (moves & CLICKS).bit_count()
    listed = [move_at(bit) for bit in bits(moves if clicks <= 16 else moves & ~CLICKS)]
    return "only " + ", ".join(listed + [f"{clicks:,} clicks"] * (clicks > 16))
