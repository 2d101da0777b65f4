"""`import` beside the least that a script could do with the same recordings."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from harness.bench.measure import Bench, Result, Seconds, compare, timed
from harness.bench.plays import plays
from harness.games.host.client import engine_python
from harness.games.player import Player
from harness.recordings.toolkit import opening_step, toolkit_row, write_rows

_PLAIN_SCRIPT = """
import json, sys, types
from arcengine import ActionInput, GameAction
for source, class_name, recording in json.loads(sys.argv[1]):
    module = sys.modules["game"] = types.ModuleType("game")
    exec(open(source, "rb").read(), module.__dict__)
    game = getattr(module, class_name)()
    for line in open(recording):
        data = json.loads(line)["data"]
        action = ActionInput(id=GameAction[data["action_input"]["id"]], data=data["action_input"]["data"])
        assert [grid.tolist() for grid in game.perform_action(action, raw=True).frame[-1:]] == data["frame"][-1:]
"""


def imports(bench: Bench) -> Iterator[Result]:
    """`proofbook import` of toolkit recordings into a new ledger, beside one Python process that parses each line,
    makes its move and compares the last grid. They take turns; best of three."""
    played, folder, work = plays(bench), bench.scratch / "recordings", []
    for name, game in played.games.items():
        with Player(game) as player:
            moves = [step.move for step in played.steps[name]]
            steps = [opening_step(player.view), *player.play(moves, "practice", all_grids=True)]
        write_rows(folder / f"{name}.jsonl", (toolkit_row(name, name, step, 0) for step in steps))
        work.append((str(game.path), game.identity.class_name, str(folder / f"{name}.jsonl")))
    python, _, packages = engine_python()
    environment = {"PYTHONPATH": os.pathsep.join(map(str, packages)), "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-c", "from harness.cli.main import main; main()", "import", str(folder)]
    command += ["--games", str(bench.library.folder or Path(os.devnull))]
    own_keys = {**os.environ, "XDG_CONFIG_HOME": str(bench.scratch / "config")}
    turns = []
    for turn in range(3):
        bench.progress("turns", turn, 3)
        importing = _run([*command, "--ledger", str(bench.scratch / f"evidence-{turn}")], own_keys)
        turns.append((importing, _run([str(python), "-P", "-c", _PLAIN_SCRIPT, json.dumps(work)], environment)))
    ours, theirs = (Seconds(*map(min, zip(*side, strict=True))) for side in zip(*turns, strict=True))
    yield compare("import / plain script", ours.cpu, theirs.cpu, "CPU seconds", at_most=1.3, note=played.description)
    yield compare("import / plain script, on all cores", ours.wall, theirs.wall, "seconds")


def _run(command: Sequence[str], environment: Mapping[str, str]) -> Seconds:
    return timed(lambda: subprocess.run(command, env=environment, check=True, capture_output=True))


SUITES = {"import": imports}
