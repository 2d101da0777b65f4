"""The receipts of world models. docs/world-models.md explains each field."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from harness.games.identity import GameId
from harness.games.sealed import SealedId
from harness.runs.receipts import Name, RunId
from ledger.errors import Check
from ledger.receipts import BlobName, Count, Digest, Receipt

MOST_RULES = 200

RuleName = Annotated[str, Meta(pattern=r"\A[A-Za-z_][A-Za-z0-9_]{0,63}\Z")]
Result = Literal["holds", "rejected", "unchecked"]
Kind = Literal["decomposition", "composition", "generalisation", "specialisation"]
Stage = Literal["engine", "bound", "cover", "certificate", "transfer", "beyond", "python-lean", "proof", "kernel"]
Few = Annotated[int, Meta(ge=0, le=10_000)]


class Modelled(Check):
    FILES = "model-files"
    REVISION = "model-revision"
    CORPUS = "model-corpus"
    VERDICTS = "model-verdicts"
    GATE = "model-gate"
    TEST = "model-test"
    SIMPLIFY = "model-simplify"
    TRANSFER = "model-transfer"
    FAULTS = "model-faults"
    MUTATE = "model-mutate"


class ModelReceipt(Receipt, tag="model/1", kw_only=True):
    """Freezes a model, and says how its rules differ from those of the last one with its name and game."""

    model: Digest
    name: Name
    game: GameId
    files: dict[str, BlobName]
    previous: Digest | None = None
    added: tuple[RuleName, ...] = ()
    revised: tuple[RuleName, ...] = ()
    withdrawn: tuple[RuleName, ...] = ()


class CheckReceipt(Receipt, tag="model_check/1", kw_only=True):
    """A model's verdicts on every transition of the game that comes before this receipt."""

    model: Digest
    game: GameId
    admits: RunId | None = None
    """The gated run whose next action it decides."""
    transitions: Count
    corpus: Digest
    verdict: Result
    false: Count
    errors: Count
    vacuous: bool = False
    """It has no rule, or a move has been played and every verdict is NA."""
    timed_out: bool = False
    tallies: BlobName

    @property
    def opens_gate(self) -> bool:
        return self.verdict != "rejected" and not self.vacuous


class Translation(Struct, frozen=True, forbid_unknown_fields=True):
    """The model counts `scale` units for each of the game's, and its least cap is `offset` more on top of that."""

    scale: Annotated[int, Meta(ge=1, le=1000)] = 1
    offset: Annotated[int, Meta(ge=0, le=100_000)] = 0

    def of(self, cap: int | None) -> int | None:
        return None if cap is None else cap * self.scale + self.offset


class Reported(Receipt, kw_only=True):
    verdict: Result
    report: BlobName
    """JSON. The audit must get the same bytes."""


class TestReceipt(Reported, tag="model_test/1", kw_only=True):
    model: Digest
    game: GameId
    moves: Annotated[int, Meta(ge=1, le=10_000)]


class SimplifyReceipt(Reported, tag="model_simplify/1", kw_only=True):
    old: Digest
    model: Digest
    game: GameId
    change: Kind


class TransferReceipt(Reported, tag="model_transfer/1", kw_only=True):
    model: Digest
    sealed: SealedId
    translation: Translation


class FaultsReceipt(Reported, tag="model_faults/1", kw_only=True):
    model: Digest
    sealed: SealedId
    actions: Annotated[int, Meta(ge=1, le=100_000)]
    errors: Few


class Campaign(Struct, frozen=True, forbid_unknown_fields=True):
    """What `mutate` is asked to do."""

    seeds: Annotated[tuple[Count, ...], Meta(min_length=1, max_length=100)] = (0,)
    counts: Annotated[tuple[Few, ...], Meta(min_length=6, max_length=6)] = (12, 3, 3, 6, 18, 6)
    baselines: bool = True
    without: tuple[Stage, ...] = ()


class MutateReceipt(Reported, tag="mutate/1", kw_only=True):
    models: Annotated[tuple[Digest, ...], Meta(min_length=1, max_length=100)]
    sealed: Annotated[tuple[SealedId, ...], Meta(min_length=1, max_length=100)]
    """The level of each model."""
    campaign: Campaign
    injected: Count
    caught: Count
    false_alarms: Count
