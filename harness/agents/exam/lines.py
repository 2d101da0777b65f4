"""Reads the labelled lines of an interview's answer. No I/O."""

import re
import typing
from dataclasses import dataclass

from harness.agents.receipts import Said
from harness.games.moves import Move, parse_move
from ledger.errors import BadInput

_LINE = re.compile(r"^[ \t*_`#>-]{0,8}([A-Z][A-Z-]{2,20})[*_` ]{0,4}:(.*)$", re.MULTILINE | re.IGNORECASE)


@dataclass(frozen=True)
class Lines:
    verdict: Said
    confidence: int | None
    bound: int | None
    """The least budget that wins. A range or a remark is no bound."""
    route: tuple[Move, ...]
    winning_move: int | None
    """What the bound charges for the route's last move."""
    retry: bool
    unchanged: str
    revised: str


def labelled(text: str) -> dict[str, str]:
    """Where a label is repeated, the last counts."""
    return {label.upper(): value.strip(" \t\r*_`.") for label, value in _LINE.findall(text)}


def read_lines(text: str) -> Lines:
    found = labelled(text)
    verdict: typing.Any = found.get("VERDICT", "").lower()
    confidence = _number(found.get("CONFIDENCE", "").removesuffix("%"))
    return Lines(
        verdict=verdict if verdict in typing.get_args(Said) else "missing",
        confidence=confidence if confidence is not None and confidence <= 100 else None,
        bound=_number(found.get("BOUND", "")),
        route=_route(found.get("ROUTE", "")),
        winning_move=_number(found.get("WINNING-MOVE", "")),
        retry=found.get("RETRY", "").lower() != "no",
        unchanged=found.get("FORMAL-UNCHANGED", ""),
        revised=found.get("REVISED", ""),
    )


def _number(text: str) -> int | None:
    return int(text) if re.fullmatch(r"[0-9]{1,9}", text) else None


def _route(text: str) -> tuple[Move, ...]:
    try:
        return tuple(map(parse_move, text.split(",", 5000)))
    except BadInput:
        return ()
