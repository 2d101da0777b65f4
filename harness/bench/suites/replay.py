"""The whole commands: an audit beside the bare engine, a bundle's size, and start-up."""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import zstandard

from harness import api
from harness.bench.measure import Bench, Result, best_of, compare, timed_command
from harness.bench.plays import Plays, plays
from harness.games import host
from harness.games.host.client import engine_python
from harness.games.moves import move_parts
from harness.gate.fixture import Stage

PROOFBOOK = (sys.executable, "-c", "from harness.cli.main import main; main()")


def replay(bench: Bench) -> Iterator[Result]:
    """`proofbook audit` on a bundle, with its sandbox and all its processes, beside one Python process that loads the
    same games and makes the same moves. They take turns; best of five."""
    played = plays(bench)
    bundle = bundle_of(bench, played)
    python, environment = bare_python()
    work = [
        (str(game.path), game.identity.class_name, [move_parts(step.move) for step in played.steps[name]])
        for name, game in played.games.items()
    ]
    bare = [python, "-P", str(Path(host.__path__[0]) / "bare.py")]
    audit = [*PROOFBOOK, "audit", str(bundle), *games_option(bench)]
    turns = []
    for turn in range(5):
        bench.progress("turns", turn, 5)
        turns.append((timed_command(audit), timed_command(bare, environment, text=json.dumps(work))))
    ours, theirs = best_of(turns)
    yield compare("audit / bare engine", ours.cpu, theirs.cpu, "CPU seconds", at_most=1.3, note=played.description)
    yield compare("audit / bare engine, on all cores", ours.wall, theirs.wall, "seconds")
    # The least that the sources can take, so that the rest is not understated.
    sources = len(zstandard.compress(b"".join(game.source for game in played.games.values()), 19))
    each = (bundle.stat().st_size - sources) / played.count
    yield compare("bundle, sources aside / allowance", each, 300, "bytes an action", at_most=1)


def startup(bench: Bench) -> Iterator[Result]:
    """`proofbook --help` beside `python -c "import click"`. They take turns; best of 30."""
    commands = [*PROOFBOOK, "--help"], [sys.executable, "-c", "import click"]
    ours, theirs = (1000 * side.cpu for side in best_of(list(map(timed_command, commands)) for _ in range(30)))
    yield compare("--help / import click", ours, theirs, "CPU milliseconds", at_most=1.5)


def bare_python() -> tuple[str, dict[str, str]]:
    """The game host's interpreter, and an environment in which it finds the engine."""
    python, _, packages = engine_python()
    return str(python), {"PYTHONPATH": os.pathsep.join(map(str, packages)), "OPENBLAS_NUM_THREADS": "1"}


def games_option(bench: Bench) -> list[str]:
    return ["--games", str(folder)] if (folder := bench.library.folder) and folder.is_dir() else []


def bundle_of(bench: Bench, played: Plays) -> Path:
    stage = Stage(bench.scratch)
    stage.workspace = api.Workspace(stage.workspace.ledger, bench.library.folder, stage.workspace.keys)
    stage.commit({f"{game}.txt": "\n".join(step.move for step in steps) for game, steps in played.steps.items()})
    stage.register(
        "bench",
        f'games = {json.dumps(list(played.games))}\nmode = "practice"\n'
        'target = "levels_completed >= 1"\nfalsifier = "levels_completed == 0"\n'
        f'[agent]\nkind = "script"\nmoves = "{{game}}.txt"\n[budget]\nactions = {played.count}\n',
    )
    stage.run("bench")
    return api.export(stage.workspace, bench.scratch / "bench.zip").path


SUITES = {"replay": replay, "startup": startup}
