"""Reads what people type, and words what is said back to them."""

import difflib
from collections.abc import Iterable
from pathlib import Path

from ledger.errors import BadInput


def read_limited(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > limit:
        raise BadInput(f"{path} is larger than {limit} bytes.")
    return data


def decode(data: bytes, name: object) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadInput(f"{name} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from error


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that names the nearest choice, or else the choices."""
    by_case = {choice.lower(): choice for choice in choices}
    if near := difflib.get_close_matches(word.lower()[:100], by_case, n=1):
        return f"Did you mean {by_case[near[0]]!r}?"
    names = sorted(by_case.values())
    return f"Choose from: {', '.join(names[:30])}{', ...' if names[30:] else ''}." if names else "There are none yet."


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
