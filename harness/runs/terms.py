"""Reads a registration's TOML file. No I/O."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct, inspect

from harness.games.identity import GameId
from harness.games.verdict import Mode
from harness.runs.agent import Agent
from harness.runs.outcome import parse_condition
from harness.runs.receipts import MAX_GAMES, NANOUSD, ActionBudget, Name, RunCount
from harness.text import decode, suggestion
from ledger.errors import BadInput

MAX_FILE_BYTES = 1 << 20
MAX_USD = 1_000_000

S = TypeVar("S", bound=Struct)
_PLAIN_WORDS = {
    "`str` matching regex": "a name of up to 64 letters, digits, '.', '-' and '_':",
    "`str`": "text in quotes",
    "`int`": "a whole number",
    "`array`": "a list in [ ]",
    "`object`": "a table",
    "`decimal`": "a decimal number",
    "`bool`": "true or false",
}


class Budget(Struct, frozen=True):
    actions: ActionBudget
    usd: Decimal = Decimal(0)

    @property
    def nanousd(self) -> int:
        return int(self.usd * NANOUSD)


class Terms(Struct, frozen=True, kw_only=True):
    kind: Literal["play"] = "play"
    name: Name
    games: Annotated[tuple[GameId, ...], Meta(min_length=1, max_length=MAX_GAMES)]
    runs: RunCount = 1
    mode: Mode = "competition"
    start: str = "fresh"
    target: str
    falsifier: str
    hypothesis: str = ""
    on_miss: str = ""
    agent: dict[str, Any]
    budget: Budget


@dataclass(frozen=True)
class Plan:
    terms: Terms
    agent_kind: str
    agent: Agent


def parse_table(source: bytes, name: object) -> dict[str, Any]:
    try:
        return tomllib.loads(decode(source, name), parse_float=Decimal)
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise BadInput(f"{name} is not valid TOML: {error}.") from error


def parse_plan(source: bytes, name: object, agents: Mapping[str, type[Agent]]) -> Plan:
    table = parse_table(source, name)
    try:
        terms = convert(table, Terms)
        usd = terms.budget.usd
        if not (usd.is_finite() and 0 <= usd <= MAX_USD and usd == round(usd, 9)):
            raise BadInput(f"budget.usd is {usd}. Give dollars from 0 to {MAX_USD}, with at most 9 decimals.")
        for key in ("target", "falsifier"):
            try:
                parse_condition(getattr(terms, key))
            except BadInput as error:
                raise BadInput(f"{key}: {error}") from error
        settings = dict(terms.agent)
        if "kind" not in settings:
            raise BadInput(f"The key agent.kind is missing. {suggestion('', agents)}")
        if (kind := str(settings.pop("kind")).lower()) not in agents:
            raise BadInput(f"agent.kind cannot be {kind!r}. {suggestion(kind, agents)}")
        return Plan(terms, kind, convert(settings, agents[kind], "agent."))
    except BadInput as error:
        raise BadInput(f"{name}: {error}") from error


def convert(table: Mapping[str, Any], kind: type[S], prefix: str = "") -> S:
    """Turn a TOML table into `kind`, with errors that name the key and suggest a fix."""
    fields = {field.encode_name: field for field in msgspec.structs.fields(kind)}
    values = {}
    for key, value in table.items():
        if key not in fields:
            misplaced = f" A key below [{prefix[:-1]}] belongs to that table." if key in Terms.__struct_fields__ else ""
            raise BadInput(f"Unknown key {prefix + key!r}. {suggestion(key, fields)}{misplaced if prefix else ''}")
        values[fields[key].name] = _value(value, fields[key].type, prefix + key)
    for key, field in fields.items():
        if field.required and key not in table:
            raise BadInput(f"The key {prefix}{key} is missing.")
    return kind(**values)


def _value(value: Any, kind: Any, key: str) -> Any:
    info = inspect.type_info(kind)
    if isinstance(info, inspect.StructType) and isinstance(value, dict):
        return convert(value, kind, f"{key}.")
    if isinstance(info, inspect.LiteralType):
        if (word := str(value).lower()) not in info.values:
            raise BadInput(f"{key} cannot be {value!r}. {suggestion(word, map(str, info.values))}")
        return word
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        expected = str(error)
        for jargon, plain in _PLAIN_WORDS.items():
            expected = expected.replace(jargon, plain)
        raise BadInput(
            f"{key} cannot be {f'{value!r}' if isinstance(value, str) else value!s:.80}. {expected}."
        ) from error
