"""Claims as people and LLMs write them in JSON."""

import json
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from harness.refute.formal import Formal, Variable
from harness.text import decode, read_limited, suggestion
from ledger.errors import BadInput

MAX_FILE_BYTES, MAX_CLAIMS, MAX_TEXT, MAX_STEPS = 16 << 20, 10_000, 4000, 40
_SORTS: dict[str, Literal["int", "real"]] = {"int": "int", "integer": "int", "real": "real"}
_FORMAL_KEYS = ("vars", "assume", "exists", "claim")
_OTHER_KEYS = ("id", "english", "steps", "truth", "witness", "note")


class Asked(Struct, frozen=True):
    """A claim to check. Without `formal`, its text has to be translated."""

    text: str = ""
    formal: Formal | None = None
    id: str = ""
    steps: tuple[str, ...] = ()


def parse_object(text: str) -> dict[str, Any]:
    """Decimals stay exact."""

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(table := dict(pairs)) < len(pairs):
            raise ValueError("a key is given twice")
        return table

    try:
        table = json.loads(text, parse_float=Decimal, object_pairs_hook=unique)
        msgspec.json.encode(table)  # Refuses half of a surrogate pair, which could not be stored.
    except (ValueError, RecursionError, ArithmeticError) as error:
        raise BadInput(f"It is not JSON: {error}.") from error
    if not isinstance(table, dict):
        raise BadInput("It is not a JSON object.")
    return table


def field(table: dict[str, Any], key: str, kind: Any, default: Any = None) -> Any:
    try:
        return default if table.get(key) is None else msgspec.convert(table[key], kind)
    except msgspec.ValidationError as error:
        raise BadInput(f"{key}: {error}.") from error


def _only(table: dict[str, Any], keys: tuple[str, ...]) -> None:
    """A mistyped `assume` or `max` must not change the claim unseen."""
    for key in table:
        if key not in keys:
            raise BadInput(f"Unknown key {key[:50]!r}. {suggestion(key, keys)}")


def _variable(name: str, table: dict[str, Any]) -> Variable:
    _only(table, ("sort", "min", "max"))
    if (sort := str(table.get("sort")).lower()) not in _SORTS:
        raise BadInput(f'The sort of {name[:50]} must be "int" or "real".')
    ends = [table.get(key) for key in ("min", "max")]
    if any(isinstance(end, Decimal) and abs(end.adjusted()) > 900 for end in ends):
        raise BadInput(f"A bound of {name[:50]} has too many digits.")
    low, high = (None if end is None else format(end, "f") if isinstance(end, Decimal) else str(end) for end in ends)
    return Variable(_SORTS[sort], low, high)


def formal_of(table: dict[str, Any]) -> Formal:
    every, some = (
        {name: _variable(name, about) for name, about in field(table, key, dict[str, dict[str, Any]], {}).items()}
        for key in ("vars", "exists")
    )
    assume = tuple(" ".join(text.split()) for text in field(table, "assume", list[str], []))
    return Formal(vars=every, assume=assume, exists=some, claim=" ".join(field(table, "claim", str, "").split()))


def steps_of(table: dict[str, Any]) -> tuple[str, ...]:
    steps = tuple(field(table, "steps", list[str], []))
    if len(steps) > MAX_STEPS or any(len(step) > MAX_TEXT for step in steps):
        raise BadInput(f"A claim may have {MAX_STEPS} steps of {MAX_TEXT} characters at most.")
    return steps


def asked_of(table: dict[str, Any]) -> Asked:
    """`truth`, `witness` and `note` are allowed, and never read."""
    _only(table, (*_FORMAL_KEYS, *_OTHER_KEYS))
    text = field(table, "english", str, "")
    if "claim" not in table and (not text or table.keys() & set(_FORMAL_KEYS)):
        raise BadInput("The key claim is missing.")
    formal = formal_of(table) if "claim" in table else None
    return Asked(text, formal, str(field(table, "id", str | int, "")), steps_of(table))


def read_claims(path: Path) -> list[Asked]:
    claims = []
    for number, line in enumerate(decode(read_limited(path, MAX_FILE_BYTES), path).split("\n"), 1):
        try:
            if line.strip():
                asked = asked_of(parse_object(line))
                claims.append(msgspec.structs.replace(asked, id=asked.id or f"line {number}"))
        except BadInput as error:
            raise BadInput(f"{path}:{number}: {error}") from error
        if len(claims) > MAX_CLAIMS:
            raise BadInput(f"{path} has more than {MAX_CLAIMS:,} claims. Split it.")
    if not claims:
        raise BadInput(f"{path} has no claims. Write one JSON object a line; docs/falsify.md shows the form.")
    return claims
