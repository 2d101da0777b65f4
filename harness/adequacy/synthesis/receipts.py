"""The receipts of a synthesis. docs/adequacy.md explains each field."""

from typing import Annotated

from msgspec import Meta, Struct

from harness.adequacy.receipts import GameName, Played, Terms
from harness.llm.receipts import ModelName
from ledger.errors import Check
from ledger.receipts import BlobName, Count, Digest, Receipt

Games = Annotated[int, Meta(ge=0, le=10_000)]


class Synthesized(Check):
    TERMS = "synthesis-terms"
    REPLAY = "synthesis-replay"


class Method(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    llm: ModelName
    max_tokens: Annotated[int, Meta(ge=1, le=128_000)]
    repairs: Annotated[int, Meta(ge=0, le=100)]
    shown_games: Games
    own_play_games: Games
    baseline_games: Games


class Synthesis(Receipt, tag="synthesis/1", kw_only=True):
    """The prompts are part of this version's meaning."""

    game: GameName
    rules: BlobName
    method: Method
    cap_nanousd: Count
    terms: Terms


class SynthesisEnd(Receipt, tag="synthesis_end/1", kw_only=True):
    synthesis: Digest
    test: Digest
    """The adequacy test of the model that came out."""
    record: BlobName


class Round(Struct, frozen=True, forbid_unknown_fields=True):
    states: int
    wrong_states: int


class Course(Struct, frozen=True, forbid_unknown_fields=True):
    """How a synthesis went."""

    rounds: tuple[Round, ...]
    baseline: tuple[Played, ...]
    """Games of the model's planner against the LLM as a player, with the planner's points."""
    cut_short: bool
    """The replies ran out, which is how the spend cap shows."""
