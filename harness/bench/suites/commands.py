"""Each command as a user calls it, on a small input and on a large one."""

import json
import os
import shlex
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from harness import project
from harness.bench.measure import Bench, Result, compare, timed
from harness.bench.plays import wander
from harness.bench.suites.replay import PROOFBOOK
from harness.data import data_folder
from harness.games.catalogue import catalogue
from harness.games.player import Player
from ledger.errors import CannotCheck


class Size(NamedTuple):
    actions: int
    level: int
    """Of tank."""
    claims: int
    simulations: int


SMALL, LARGE = Size(600, 1, 1, 10), Size(60_000, 4, 20, 100)
_REGISTRATION = """name = "walk"
games = {games}
mode = "practice"
target = "games_won >= 3"
falsifier = "levels_completed == 0"
agent = {{kind = "script", moves = "{{game}}.txt"}}
budget = {{actions = {actions}}}
"""
_TOUR = (
    "register walk.toml", "run walk", "status", "show walk", "why walk",
    "query 'SELECT game, count(*) FROM actions GROUP BY game'", "export walk.zip", "audit walk.zip",
    "report walk.zip walk.html", "export-recordings walk recordings", "import recordings --ledger imported",
    "search tank --level {level}", "seal tank --level {level} --counter spent --cap cap --secret", "reveal {id}",
    "certify {id}", "model check tank", "model transfer tank {id}", "model test tank", "model simplify ring-cases ring",
    "falsify claims.jsonl", "adequacy beacon:2 beacon-flipped:2 --measure --simulations {simulations}",
    "priors check", "key", "games", "doctor",
)  # fmt: skip


def commands(bench: Bench) -> Iterator[Result]:
    """Each command once, in this order, in one project, by the clock. `ours` is the large project and `baseline` the
    small one. Small: 600 seeded random actions on the bundled games, tank level 1, one claim, 10 simulations a move.
    Large: 60,000 actions, tank level 4, 20 claims, 100 simulations. It needs Lean."""
    small, large = (_tour(bench, size) for size in (SMALL, LARGE))
    for line in _TOUR:
        name = " ".join(line.split()[: 2 if line.startswith(("model", "priors")) else 1])
        yield compare(f"{name}, large / small", large[line], small[line], "seconds")


def _tour(bench: Bench, size: Size) -> dict[str, float]:
    folder, seconds, facts = _project(bench, size), {}, size._asdict()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PROOFBOOK_")}
    environment["XDG_CONFIG_HOME"] = str(bench.scratch / "config")

    def call(line: str) -> None:
        words = [*PROOFBOOK, *shlex.split(line.format_map(facts)), "--json"]
        ran = subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True, check=False)
        said = json.loads(ran.stdout) if ran.stdout else {"error": ran.stderr[-300:] or "it printed nothing"}
        if said.get("error"):  # A model or a claim may well be rejected. That is a result.
            raise CannotCheck(f"`{line}` failed: {said['error']}")
        if line.startswith("seal"):
            facts["id"] = said["id"]

    for done, line in enumerate(_TOUR):
        bench.progress("commands", done, len(_TOUR))
        seconds[line] = timed(lambda line=line: call(line)).wall  # type: ignore[misc]
    return seconds


def _project(bench: Bench, size: Size) -> Path:
    (folder := bench.scratch / str(size.actions)).mkdir()
    games = catalogue().bundled
    for identity in games:
        with Player(bench.library.exactly(identity)) as player:
            moves = [step.move for step in wander(player, size.actions // len(games))]
        (folder / f"{identity.id}.txt").write_text("\n".join(moves))
    names = json.dumps([identity.id for identity in games])
    (folder / "walk.toml").write_text(_REGISTRATION.format(games=names, actions=size.actions))
    claims = (data_folder("fixtures") / "claims" / "easy.jsonl").read_text().splitlines()
    (folder / "claims.jsonl").write_text("\n".join(claims[: size.claims]))
    project.start_repository(folder)
    project.commit(folder, "Add a walk", ".", plain=True)
    return folder


SUITES = {"commands": commands}
