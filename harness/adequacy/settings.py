"""What a user asks for, in a registration's file or on the command line, and the terms that it comes to."""

import math
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from harness.adequacy import statistics
from harness.adequacy.games import catalogue
from harness.adequacy.jobs import Code
from harness.adequacy.receipts import MAX_ARENA_GAMES, Arms, Samples, Seeds, Simulations, Size, Terms
from harness.adequacy.schedule import check_terms
from harness.runs.receipts import Name
from harness.runs.terms import MAX_FILE_BYTES, convert, parse_table, parse_terms
from harness.text import decode, read_limited
from ledger.errors import BadInput
from ledger.receipts import Count

TARGET, FALSIFIER = "holds == 1", "rejected == 1"
_RARITY_GAMES = 1000


class Settings(Struct, frozen=True, kw_only=True):
    """What is None depends on the game, or on the other settings."""

    seed: Count = 0
    simulations: Simulations | None = None
    samples: Samples | None = None
    margin: Decimal = Decimal("0.05")
    confidence: Decimal = Decimal("0.95")
    random_games: Size = 300
    planner_games: Size = 20
    deep_states: Size = 10_000
    survival_games: Size = 20
    rarity_games: Size | None = None
    seeds: Seeds = 10
    games_per_seed: Size | None = None
    arms: Arms = "paired"
    measure: bool = False

    def terms(self, game: Code) -> Terms:
        usual = catalogue.listing(game.name) if game.text is None else None
        margin, confidence = share("margin", self.margin), share("confidence", self.confidence)
        # As many as it takes for a model that never parts from the truth to hold.
        pairs = math.ceil(statistics.games_needed(float(margin), float(confidence)) / (2 * (self.seeds or 1)))
        derived: dict[str, Any] = {
            "simulations": usual.simulations if usual else catalogue.SIMULATIONS,
            "samples": usual.samples if usual else catalogue.SAMPLES,
            "rarity_games": _RARITY_GAMES * self.measure,
            "games_per_seed": 2 * pairs if self.seeds else 0,
        }
        given = {key: value for key in Terms.__struct_fields__ if (value := getattr(self, key)) is not None}
        if self.seeds * given.get("games_per_seed", 2 * pairs) > MAX_ARENA_GAMES:
            raise BadInput(f"An arm may have {MAX_ARENA_GAMES:,} games at most. Ask for fewer, or widen the margin.")
        terms = msgspec.convert(derived | given | {"margin": margin, "confidence": confidence}, Terms)
        check_terms(terms)
        return terms


class RegistrationFile(Settings, frozen=True, kw_only=True):
    kind: Literal["adequacy"]
    name: Name
    game: str
    model: str
    target: str = TARGET
    falsifier: str = FALSIFIER
    hypothesis: str = ""
    on_miss: str = ""


def share(key: str, value: Decimal) -> str:
    if not (value.is_finite() and 0 < value < 1 and value == round(value, 6)):
        raise BadInput(f"{key} is {value}. Give a number between 0 and 1, with at most 6 decimals.")
    return f"{value.normalize():f}"


def settings_from(given: Mapping[str, Any]) -> Settings:
    return convert({key: value for key, value in given.items() if value is not None}, Settings)


def parse_file(source: bytes, name: object) -> tuple[RegistrationFile, set[str]]:
    """Return it with the keys that it states."""
    return parse_terms(source, name, RegistrationFile), set(parse_table(source, name))


def is_file(typed: str) -> bool:
    return typed.lower().endswith(".py")


def read_code(typed: str | Path, folder: Path = Path()) -> Code:
    if not is_file(str(typed)):
        return Code(catalogue.canonical(str(typed)))
    path = folder / Path(typed).expanduser()
    return Code.of(decode(read_limited(path, MAX_FILE_BYTES), path).replace("\r\n", "\n"))
