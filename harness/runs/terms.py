"""Reads a registration's TOML file. No I/O."""

import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct, inspect

from harness.games.identity import GameId
from harness.games.verdict import Mode
from harness.llm.receipts import ModelName
from harness.runs.agent import Agent
from harness.runs.arms import arm_table
from harness.runs.outcome import parse_condition
from harness.runs.receipts import MAX_GAMES, NANOUSD, ActionBudget, Name, RunCount
from harness.text import decode, suggestion
from ledger.errors import BadInput, Rejected
from ledger.note import VerifierKey

MAX_FILE_BYTES = 1 << 20
MAX_USD = 1_000_000

S = TypeVar("S", bound=Struct)
_NAME_RULE = "a name of up to 64 letters, digits, '.', '-' and '_'"
_PLAIN_WORDS = {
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
        return nanousd(self.usd, "budget.usd")


class Llm(Struct, frozen=True):
    models: Annotated[tuple[ModelName, ...], Meta(max_length=256)] = ()
    prices: str = ""
    """A path from the registration's folder. Otherwise the list that ships is pinned."""


class Gate(Struct, frozen=True):
    kind: Literal["model"]
    model: str = ""
    """A folder, from the registration's, in which `{game}` may stand. Without one, the agent supplies the model."""


class ReviewLane(Struct, frozen=True):
    name: Name
    command: tuple[str, ...] = ()
    key: Annotated[str, Meta(max_length=300)] = ""
    seconds: Annotated[int, Meta(ge=1, le=1_000_000)] = 3600


class Rehearsal(Struct, frozen=True):
    """The most that a rehearsal may use, where the budget is not less."""

    actions: ActionBudget = 100
    usd: Decimal = Decimal(1)


def nanousd(usd: Decimal, key: str) -> int:
    if not (usd.is_finite() and 0 <= usd <= MAX_USD and usd == round(usd, 9)):
        raise BadInput(f"{key} is {usd}. Give dollars from 0 to {MAX_USD}, with at most 9 decimals.")
    return int(usd * NANOUSD)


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
    hosted: bool = False
    agent: dict[str, Any]
    budget: Budget
    gate: Gate | None = None
    llm: Llm = Llm()
    review: Annotated[tuple[ReviewLane, ...], Meta(max_length=32)] = ()
    rehearsal: Rehearsal = Rehearsal()


@dataclass(frozen=True)
class Plan:
    terms: Terms
    agent_kind: str
    agent: Agent
    rehearsal: bool = False

    @property
    def paid(self) -> bool:
        return self.terms.budget.usd > 0


def parse_table(source: bytes, name: object) -> dict[str, Any]:
    if len(source) > MAX_FILE_BYTES:
        raise BadInput(f"{name} is larger than {MAX_FILE_BYTES} bytes.")
    try:
        return tomllib.loads(decode(source, name), parse_float=Decimal)
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise BadInput(f"{name} is not valid TOML: {error}.") from error


def parse_terms(source: bytes, name: object, kind: type[S], check: Callable[[S], object] = lambda _: None) -> S:
    """A registration of another kind than `play`. What `check` refuses is reported with the file's name too."""
    table = parse_table(source, name)
    try:
        check(terms := convert(table, kind))
    except BadInput as error:
        raise BadInput(f"{name}: {error}") from error
    return terms


def parse_plan(
    source: bytes, name: object, agents: Mapping[str, type[Agent]], arm: tuple[str, Sequence[str]] | None = None
) -> Plan:
    """`arm` is the name and the games of the registration, should the file be a study's."""
    table = parse_table(source, name)
    try:
        if arm and "arm" in table:
            table = arm_table(table, *arm)
        terms = convert(table, Terms)
        nanousd(terms.budget.usd, "budget.usd")
        nanousd(terms.rehearsal.usd, "rehearsal.usd")
        _check_lanes(terms.review)
        if terms.hosted and terms.start.strip().lower() != "fresh":
            raise BadInput("A hosted run cannot start from a banked state.")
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


def _check_lanes(lanes: tuple[ReviewLane, ...]) -> None:
    if len({lane.name.lower() for lane in lanes}) != len(lanes):
        raise BadInput("Two review lanes have the same name.")
    for lane in lanes:
        if bool(lane.command) == bool(lane.key):
            raise BadInput(f"The review lane {lane.name} needs either a command or a key.")
        if lane.key:
            try:
                VerifierKey.parse(lane.key.strip())
            except Rejected as error:
                raise BadInput(f"review.key: {error} `proofbook review key` prints one.") from error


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
    if kind == Gate | None:
        return _value(value, Gate, key)
    if isinstance(info, inspect.StructType) and isinstance(value, dict):
        return convert(value, kind, f"{key}.")
    item = getattr(getattr(info, "item_type", None), "cls", None)
    if item and issubclass(item, Struct) and isinstance(value, list) and all(isinstance(row, dict) for row in value):
        value = [convert(row, item, f"{key}.") for row in value]
    if isinstance(info, inspect.LiteralType):
        if (word := str(value).lower()) not in info.values:
            raise BadInput(f"{key} cannot be {value!r}. {suggestion(word, map(str, info.values))}")
        return word
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        expected = str(error)
        expected = re.sub(r"Expected `str` matching regex .*", f"Expected {_NAME_RULE}", expected)
        for jargon, plain in _PLAIN_WORDS.items():
            expected = expected.replace(jargon, plain)
        raise BadInput(
            f"{key} cannot be {f'{value!r}' if isinstance(value, str) else value!s:.80}. {expected}."
        ) from error
