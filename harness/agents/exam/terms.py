"""A sealed study's file. No I/O."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Struct

from harness.agents.receipts import Level
from harness.expr import tree
from harness.games.identity import GameId
from harness.runs.arms import arm_name
from harness.runs.outcome import parse_condition
from harness.runs.terms import parse_terms
from ledger.errors import BadInput

COUNTS = ("runs", "claims_impossible", "proved", "bound_correct", "bound_correct_after_feedback")
HUNT_COUNTS = ("found", "named")
_MOST_RUNS = 1000


class SealedLevel(Struct, frozen=True, forbid_unknown_fields=True):
    game: GameId
    level: Level
    counter: str = ""
    cap: str = ""
    edits: tuple[str, ...] = ()
    max_states: Annotated[int, Meta(ge=1)] = 1_000_000


class Arm(Struct, frozen=True, forbid_unknown_fields=True):
    name: Annotated[str, Meta(pattern=r"\A[a-z][a-z0-9_]{0,11}\Z")]
    agent: dict[str, Any]
    budget: dict[str, Any] = {}
    llm: dict[str, Any] = {}
    gate: dict[str, Any] = {}


class Slot(NamedTuple):
    name: str
    arm: Arm
    level: SealedLevel


class StudyTerms(Struct, frozen=True, kw_only=True):
    kind: Literal["sealed"]
    name: Annotated[str, Meta(pattern=r"\A[A-Za-z0-9][A-Za-z0-9_-]{0,23}\Z")]
    repeats: Annotated[int, Meta(ge=1, le=99)] = 1
    attempts: int = 8
    attempts_after_feedback: int = 4
    target: str
    falsifier: str
    hypothesis: str = ""
    on_miss: str = ""
    level: Annotated[tuple[SealedLevel, ...], Meta(min_length=1, max_length=99)]
    arm: Annotated[tuple[Arm, ...], Meta(min_length=1, max_length=99)]
    budget: dict[str, Any] = {}
    """For each run."""
    llm: dict[str, Any] = {}
    review: tuple[dict[str, Any], ...] = ()
    rehearsal: dict[str, Any] = {}

    def slots(self) -> Iterator[Slot]:
        for arm in self.arm:
            for number, level in enumerate(self.level, 1):
                for repeat in range(1, self.repeats + 1):
                    yield Slot(arm_name(self.name, arm.name, number, repeat), arm, level)

    @property
    def conditions(self) -> tuple[tree.Node, tree.Node]:
        names = (*COUNTS, *(f"{arm.name}_{count}" for arm in self.arm for count in COUNTS))
        names += tuple(f"{arm.name}_{count}" for arm in self.arm if "hunt" in arm.agent for count in HUNT_COUNTS)
        return parse_condition(self.target, names), parse_condition(self.falsifier, names)


def parse_study(source: bytes, name: object) -> StudyTerms:
    return parse_terms(source, name, StudyTerms, _check)


def _check(terms: StudyTerms) -> None:
    if len({arm.name for arm in terms.arm}) < len(terms.arm):
        raise BadInput("Two arms have one name.")
    if len(terms.arm) * len(terms.level) * terms.repeats > _MOST_RUNS:
        raise BadInput(f"A study may have {_MOST_RUNS} runs.")
    _ = terms.conditions
