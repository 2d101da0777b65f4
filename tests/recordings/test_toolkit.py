"""The ARC toolkit itself records a play offline, and gives its scorecard."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys

import pytest

from harness.games.library import BUNDLED
from harness.games.moves import move_parts
from harness.imports.importer import import_recordings
from tests.recordings.samples import GLOW, TANK

PLAY = """
import json, sys
from arc_agi import Arcade, OperationMode
from arcengine import GameAction

arcade = Arcade(operation_mode=OperationMode.OFFLINE, environments_dir="games", recordings_dir="recordings")
card = arcade.open_scorecard()
for game, moves in json.loads(sys.argv[1]):
    played = arcade.make(game, scorecard_id=card, save_recording=True, include_frame_data=sys.argv[2] == "True")
    for action, *point in moves:
        played.step(GameAction.from_id(action), data=dict(zip("xy", point)))
open("recordings/card.json", "w").write(arcade.close_scorecard(card).model_dump_json())
"""


@pytest.mark.skipif(not importlib.util.find_spec("arc_agi"), reason="the toolkit needs Python 3.12")
@pytest.mark.parametrize("frames", [True, False])
def test_the_toolkits_recordings_agree_with_its_scorecard(book, tmp_path, frames):
    folder = tmp_path / "toolkit"
    shutil.copytree(BUNDLED, folder / "games")
    wanders = ["ACTION1", "RESET", *TANK, *["ACTION1"] * 12, "RESET", "RESET", *TANK[:7]]
    plays = [("tank-v1", wanders), ("glow-v1", GLOW), ("glow-v1", GLOW[:1])]
    work = json.dumps([(game, [move_parts(move) for move in moves]) for game, moves in plays])
    offline = os.environ | {"OPERATION_MODE": "offline"}
    subprocess.run([sys.executable, "-c", PLAY, work, str(frames)], cwd=folder, env=offline, check=True)
    made = import_recordings(book.workspace, [folder / "recordings"])
    assert [(play.verdict, play.frames > 0) for play in made.plays] == [("holds", frames)] * 3
    assert (made.scorecard.verdict, made.scorecard.differences) == ("holds", [])
    assert book.audit().verdict == "holds"
