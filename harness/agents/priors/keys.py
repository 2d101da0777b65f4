"""Recognises text that gives a level's answer away. It is a filter on the usual spellings, and no proof. No I/O."""

import re
import unicodedata

_DIRECTIONS = ("up", "down", "left", "right", "north", "south", "east", "west")
_NUMBERS = "two|three|four|five|six|seven|eight|nine|ten"
_STEP = re.compile(rf"\b(action[ _]?[1-7]|a[1-7]|{'|'.join(_DIRECTIONS)})\b|([←-↓])")
_REPEAT = re.compile(rf"\W{{0,3}}(?:[x*] ?\d|twice|thrice|(?:\d+|{_NUMBERS}) (?:times|steps|cells))")
_COMPACT = re.compile(r"\b(?:[udlr]\d?[ ,>-]{0,3}){4,}\b|\b(?:[1-7][ ,>-]{1,3}){3,}[1-7]\b|\b[1-7]{5,}\b")
_PLACE = re.compile(r"\b\d{1,2} ?, ?\d{1,2}\b|action ?6\W{1,3}\d|\bx ?= ?\d")
_BOUND = re.compile(
    r"\b(?:least|min(?:imum|imal)?|cheapest|fewest|optimal|shortest)\b[^.]{0,30}?"
    rf"\b(?:cap|cost|budget|win|route|moves|actions)s?\b[^.]{{0,30}}?\b(?:\d+|{_NUMBERS})\b"
)
_CONTROL = re.compile(r"\baction[ _]?([1-7])\b")


def plain(text: str) -> str:
    """Without the widths, cases and invisible marks in which a route could hide."""
    kept = (char for char in unicodedata.normalize("NFKC", text) if unicodedata.category(char) != "Cf")
    return " ".join("".join(kept).lower().replace("\N{MULTIPLICATION SIGN}", "x").split())


def giveaway(text: str) -> str | None:
    """Say what the text holds that no prior may."""
    text = plain(text)
    found = list(_STEP.finditer(text))
    steps = [match[0] for match in found]
    lists_the_directions = sorted(steps) in (sorted(_DIRECTIONS[:4]), sorted(_DIRECTIONS[4:]))
    if (len(steps) > 2 and not lists_the_directions) or _COMPACT.search(text):
        return "a sequence of moves"
    if any(_REPEAT.match(text, match.end()) for match in found):
        return "a counted run of moves"
    if _PLACE.search(text):
        return "a place on the board"
    return "a level's least cost" if _BOUND.search(text) else None


def controls(text: str) -> set[int]:
    return {int(number) for number in _CONTROL.findall(plain(text))}
