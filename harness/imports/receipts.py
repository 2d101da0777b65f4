"""The receipts of imports. docs/import.md explains each field."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta

from harness.games.identity import GameId, Identity
from harness.games.scoring import fraction_value
from harness.games.verdict import Mode, State
from harness.recordings.model import Dialect, Recording
from harness.recordings.replay import Replayed
from harness.recordings.scorecard import Played
from harness.runs.receipts import Tools
from ledger.errors import Check
from ledger.receipts import BlobName, Count, Digest, Receipt


class Imported(Check):
    REGISTERED = "import-as-registered"
    FORMAT = "import-format"
    REPEATED = "import-repeated"
    GAME = "import-game"
    MOVES = "import-moves"
    RESULT = "import-result"
    SCORECARD = "import-scorecard"


class Import(Receipt, tag="import/1", kw_only=True):
    """What came of replaying one recording. A divergence that is truthfully recorded holds."""

    pre_registered: bool
    game: GameId
    recorded_game: GameId
    dialect: Dialect
    mode: Mode
    tools: Tools
    file_sha256: Digest
    recording: BlobName
    inferred: BlobName | None = None
    diverges_at: Count | None = None
    frames: Count
    state: State
    levels_completed: Count
    actions: Count
    resets: Count
    plays: Count
    level_actions: Annotated[tuple[Count, ...], Meta(max_length=254)]
    score: Annotated[str, Meta(pattern=r"\A[0-9]+/[1-9][0-9]*\Z")]

    def played(self, game: Identity, recording: Recording) -> Played:
        figures = self.levels_completed, self.actions, self.level_actions, fraction_value(self.score)
        return Played(game, recording.game, recording.guid, recording.opening is not None, *figures)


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
