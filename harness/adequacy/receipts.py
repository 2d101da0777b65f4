"""The receipts of an adequacy test, and the records that they cite. docs/adequacy.md explains each field."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from harness.runs.receipts import Name, Outcome
from ledger.errors import Check
from ledger.receipts import BlobName, Count, Digest, Receipt

MAX_ARENA_GAMES = 1_000_000

Simulations = Annotated[int, Meta(ge=1, le=1_000_000)]
Samples = Annotated[int, Meta(ge=1, le=10_000)]
Size = Annotated[int, Meta(ge=0, le=1_000_000)]
Seeds = Annotated[int, Meta(ge=0, le=10_000)]
Share = Annotated[str, Meta(pattern=r"\A0\.[0-9]{0,5}[1-9]\Z")]
Arms = Literal["paired", "independent"]
Gate = Literal["random", "planner", "deep", "survival"]
Stage = Literal[Gate, "rarity", "arena"]
_BUILT_IN = r"[a-z][a-z0-9-]{0,39}(:[1-9][0-9]{0,5})?"
GameName = Annotated[str, Meta(pattern=rf"\A({_BUILT_IN}|sha256:[0-9a-f]{{64}})\Z")]


class Adequate(Check):
    TERMS = "adequacy-terms"
    SCHEDULE = "adequacy-schedule"
    REFEREE = "adequacy-referee"
    RERUN = "adequacy-rerun"
    VERDICT = "adequacy-verdict"


class Terms(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    seed: Count
    simulations: Simulations
    samples: Samples
    margin: Share
    confidence: Share
    random_games: Size
    planner_games: Size
    deep_states: Size
    survival_games: Size
    rarity_games: Size
    seeds: Seeds
    games_per_seed: Size
    arms: Arms
    measure: bool


class OwnGame(Receipt, tag="adequacy_game/1", kw_only=True):
    """A user's reference. It has a receipt to itself so that a bundle can withhold it."""

    source: BlobName


class Plan(Receipt, tag="adequacy_plan/1", kw_only=True):
    name: Name
    game: GameName
    model: Annotated[str, Meta(pattern=rf"\A({_BUILT_IN}|blob:[0-9a-f]{{64}})\Z")]
    terms: Terms
    target: str
    falsifier: str
    source: BlobName | None = None


class Job(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A stage, or in the arena, some games of one seed."""

    stage: Stage
    seed: Count = 0
    first: Count = 0
    games: Count = 0

    def __str__(self) -> str:
        games = f"games {self.first} to {self.first + self.games - 1} of seed {self.seed}"
        return f"arena {games}" if self.stage == "arena" else f"{self.stage} stage"


class Part(Receipt, tag="adequacy_part/1", kw_only=True):
    plan: Digest
    job: Job
    failed: bool
    record: BlobName


class Conclusion(Receipt, tag="adequacy_end/1", kw_only=True):
    plan: Digest
    verdict: Literal["holds", "rejected", "unchecked"]
    outcome: Outcome
    play_cost: Annotated[str, Meta(pattern=r"\A-?[0-9]{1,9}(/[1-9][0-9]{0,8})?\Z")] | None = None


class FailingPlay(Struct, frozen=True, forbid_unknown_fields=True):
    deal: int
    """An index into the sorted opening states."""
    actions: tuple[int, ...]
    problem: str
    """What the model gets wrong after these actions."""
    shortest: bool = False
    """Every shorter play was tried."""


class Played(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    deal: int
    actions: tuple[int, ...]
    points: Literal[0, 1, 2]
    """For the side under test: a loss, a draw or a win."""
    fault: str = ""
    """Why it forfeited."""


class Record(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """What one job found."""

    states: Count = 0
    wrong_states: Count = 0
    flawed_games: Count = 0
    exhausted: bool = False
    failure: FailingPlay | None = None
    model: tuple[Played, ...] = ()
    fair: tuple[Played, ...] = ()

    @property
    def failed(self) -> bool:
        return bool(self.failure or self.flawed_games or any(game.fault for game in self.model))
