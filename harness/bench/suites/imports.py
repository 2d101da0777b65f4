"""`import` beside the least that a script could do with the same recordings."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from harness.bench.measure import Bench, Result, best_of, compare, timed_command
from harness.bench.plays import plays
from harness.bench.suites.replay import PROOFBOOK, bare_python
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
    python, environment = bare_python()
    command = [*PROOFBOOK, "import", str(folder)]
    command += ["--games", str(bench.library.folder or Path(os.devnull))]
    own_keys = {**os.environ, "XDG_CONFIG_HOME": str(bench.scratch / "config")}
    turns = []
    for turn in range(3):
        bench.progress("turns", turn, 3)
        importing = timed_command([*command, "--ledger", str(bench.scratch / f"evidence-{turn}")], own_keys)
        turns.append((importing, timed_command([python, "-P", "-c", _PLAIN_SCRIPT, json.dumps(work)], environment)))
    ours, theirs = best_of(turns)
    yield compare("import / plain script", ours.cpu, theirs.cpu, "CPU seconds", at_most=1.3, note=played.description)
    yield compare("import / plain script, on all cores", ours.wall, theirs.wall, "seconds")


SUITES = {"import": imports}
