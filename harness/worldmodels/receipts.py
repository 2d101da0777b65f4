"""The receipts of world models. docs/world-models.md explains each field."""

from typing import Annotated, Literal

from msgspec import Meta

from harness.games.identity import GameId
from harness.runs.receipts import Name, RunId
from ledger.errors import Check
from ledger.receipts import BlobName, Count, Digest, Receipt

MOST_RULES = 200

RuleName = Annotated[str, Meta(pattern=r"\A[A-Za-z_][A-Za-z0-9_]{0,63}\Z")]
Result = Literal["holds", "rejected", "unchecked"]


class Modelled(Check):
    FILES = "model-files"
    REVISION = "model-revision"
    CORPUS = "model-corpus"
    VERDICTS = "model-verdicts"
    GATE = "model-gate"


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
    timed_out: bool = False
    tallies: BlobName
