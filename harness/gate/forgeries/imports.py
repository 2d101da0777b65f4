"""The fixture `imports`, and forgeries of what the ledger says of other tools' recordings."""

import json
from typing import Any

from harness.games.library import Library
from harness.games.player import Player
from harness.gate.fixture import Fixture, Stage
from harness.gate.forge import Forge, Row, leaf_of
from harness.gate.playing import route
from harness.imports.importer import import_recordings
from harness.imports.receipts import Imported
from harness.recordings.toolkit import opening_step, toolkit_row, write_rows
from harness.runs.checks import Rule
from harness.runs.receipts import run_id
from ledger.anchors.receipt import Anchoring

_GAME = "tank-v1"


def _rows(guid: str) -> list[dict[str, Any]]:
    with Player(Library().find(_GAME)) as player:
        steps = [opening_step(player.view), *player.play(route("tank")[:7], "practice", all_grids=True)]
    return [toolkit_row(_GAME, guid, step, 0) for step in steps]


def _build(stage: Stage) -> None:
    """A win of level 1 with its scorecard, a recording that lost its moves, and one with an edited frame."""
    folder = stage.folder / "recordings"
    lost, edited = _rows("lost")[1:2], _rows("edited")
    lost[0]["data"]["action_input"] = {"id": 0, "data": {}}
    edited[3]["data"]["frame"][-1][0][0] ^= 1
    for name, rows in {"1-won": _rows("won"), "2-lost": lost, "3-edited": edited}.items():
        write_rows(folder / f"{name}.jsonl", rows)
    game = {"id": _GAME, "score": 100 / 15, "levels_completed": 1, "actions": 7, "runs": [{"guid": "won"}]}
    (folder / "card.json").write_text(json.dumps({"score": 100 / 15, "environments": [game]}))
    import_recordings(stage.workspace, [folder])


_ATTESTED = ("import.file_sha256", "import.tools", "import.mode")
_OTHER_HISTORIES = ("drop import", "drop import_card")
IMPORTS = Fixture("imports", _build, unseen=(*_ATTESTED, *_OTHER_HISTORIES))


def _alone(forge: Forge, number: int) -> Row:
    """Keep one import only, so that nothing else could be what is rejected."""
    kept = forge.find("import")[number]
    forge.remove(*forge.find("import_card"), *(row for row in forge.find("import") if row is not kept))
    return kept


def _edit_blob(forge: Forge, row: Row, field: str, old: str, new: str) -> None:
    row[field] = forge.store(forge.blobs[row[field]].replace(old.encode(), new.encode()))


@IMPORTS.forgery(Imported.REGISTERED)
def import_passed_off_as_registered(forge: Forge) -> None:
    """Marks an imported play as pre-registered."""
    _alone(forge, 0)["pre_registered"] = True


@IMPORTS.forgery(Rule.NOT_REGISTERED)
def import_passed_off_as_a_registration(forge: Forge) -> None:
    """Starts a run that names an import as its registration."""
    row = _alone(forge, 0)
    name = leaf_of(row)
    start = {"kind": "start/1", "t": row["t"], "run": run_id(name, 1, None)}
    terms = {"registration": name, "attempt": 1, "commit": "0" * 40, "tools": row["tools"]}
    forge.insert_after(row, start | terms | {"sandboxed": True})


@IMPORTS.forgery(Imported.RESULT)
def raised_import_score(forge: Forge) -> None:
    """Gives an imported play a full score."""
    _alone(forge, 0)["score"] = "100/1"


@IMPORTS.forgery(Imported.RESULT)
def hidden_divergence(forge: Forge) -> None:
    """Gives the recording with an edited frame the figures of one that replays."""
    edited = forge.find("import")[2]["recording"]
    _alone(forge, 0)["recording"] = edited


@IMPORTS.forgery(Imported.RESULT)
def invented_divergence(forge: Forge) -> None:
    """Says that an honest recording does not replay."""
    honest = forge.one("import")["recording"]
    _alone(forge, 2)["recording"] = honest


@IMPORTS.forgery(Imported.MOVES)
def inference_given_up(forge: Forge) -> None:
    """Offers no move for a recording that lost its own, and says that none fits."""
    row = _alone(forge, 1)
    row.update(inferred=forge.store(b""), diverges_at=1, frames=0, actions=0)


@IMPORTS.forgery(Imported.FORMAT)
def malformed_recording(forge: Forge) -> None:
    """Stores something else in the place of the recording."""
    _alone(forge, 0)["recording"] = forge.store(b"{}")


@IMPORTS.forgery(Imported.REPEATED)
def import_counted_twice(forge: Forge) -> None:
    """Repeats the receipt of a winning import."""
    forge.repeat(_alone(forge, 0))


@IMPORTS.forgery(Imported.GAME)
def import_of_another_game(forge: Forge) -> None:
    """Scores a recording of one game on another."""
    row = _alone(forge, 0)
    row["recorded_game"] = "ring-v1"
    _edit_blob(forge, row, "recording", _GAME, "ring-v1")


@IMPORTS.forgery(Imported.SCORECARD)
def inflated_scorecard(forge: Forge) -> None:
    """Says that a scorecard with a full score agrees with the recordings."""
    forge.remove(*forge.find("import")[1:])
    _edit_blob(forge, forge.one("import_card"), "card", str(100 / 15), "100.0")


@IMPORTS.forgery(Anchoring.KEPT, "checkpoint")
def dropped_import(forge: Forge) -> None:
    """Cuts the import that did not replay. What is left is a valid history."""
    forge.remove(forge.find("import")[2])
