"""What the ledger records of imports, beside `Import`, which runs count. docs/import.md explains each field."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta

from harness.games.identity import Identity
from harness.games.scoring import fraction_value
from harness.recordings.model import Recording
from harness.recordings.replay import Replayed
from harness.recordings.scorecard import Played
from harness.runs.receipts import Import
from ledger.errors import Check
from ledger.receipts import BlobName, Count, Receipt


class Imported(Check):
    REGISTERED = "import-as-registered"
    FORMAT = "import-format"
    REPEATED = "import-repeated"
    GAME = "import-game"
    MOVES = "import-moves"
    RESULT = "import-result"
    SCORECARD = "import-scorecard"


class CardComparison(Receipt, tag="import_card/1", kw_only=True):
    card: BlobName
    imports: Annotated[tuple[Count, ...], Meta(max_length=4096)]
    """The positions of the imports that it was compared with."""
    agrees: bool


def undated(receipt: Receipt) -> bytes:
    """With its game's identity, this tells one import from another. Each is recorded once."""
    return msgspec.json.encode(msgspec.structs.replace(receipt, t=0), enc_hook=str.__str__)


def figures(recording: Recording, replayed: Replayed) -> dict[str, Any]:
    """The fields of an `Import` that follow from its recording."""
    result = replayed.result
    return {
        "recorded_game": recording.game,
        "dialect": recording.dialect,
        "diverges_at": replayed.divergence.at if replayed.divergence else None,
        "frames": replayed.frames,
        "state": replayed.state,
        "levels_completed": result.levels_completed,
        "actions": result.actions,
        "resets": result.resets,
        "plays": result.plays,
        "level_actions": result.level_actions,
        "score": result.score,
    }


def played_of(receipt: Import, game: Identity, recording: Recording) -> Played:
    counts = receipt.levels_completed, receipt.actions, receipt.level_actions, fraction_value(receipt.score)
    return Played(game, recording.game, recording.guid, recording.opening is not None, *counts)
