"""What many tests share."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from harness import api
from harness.games.moves import parse_moves
from harness.gate.fixture import Stage

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
PROOFBOOK = str(Path(sys.executable).with_name("proofbook"))


def route(game):
    """The moves that win a bundled game."""
    return parse_moves((ROOT / "registrations" / "moves" / f"{game}.txt").read_text(), game)


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def proofbook(*arguments, cwd=None, env=None):
    """Run the real command. A traceback is always a failure."""
    command = [PROOFBOOK, *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, env=os.environ | (env or {}), capture_output=True, text=True, timeout=600)
    assert "Traceback" not in done.stderr, done.stderr
    return Ran(done.returncode, done.stdout, done.stderr)


class Book(Stage):
    """A git project with a ledger. Its keys are in the config folder, where the command finds them too."""

    def __init__(self, folder):
        super().__init__(folder)
        self.workspace = api.Workspace(folder / "evidence", folder / "games")
        self.env = {"PROOFBOOK_LEDGER": str(self.workspace.ledger)}

    def script(
        self, name, moves, *, actions=500, target="levels_completed >= 1", falsifier="levels_completed == 0", **keys
    ):
        """Register a script. `moves` maps each game to its moves."""
        self.commit({f"{name}/{game}.txt": "\n".join(listed) for game, listed in moves.items()})
        keys |= {"games": list(moves), "target": target, "falsifier": falsifier}
        top = "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
        self.register(
            name, f'{top}[agent]\nkind = "script"\nmoves = "{name}/{{game}}.txt"\n[budget]\nactions = {actions}\n'
        )

    def play(self, name, moves, **settings):
        self.script(name, moves, **settings)
        return self.run(name)

    def add_game(self, name, source, baselines=(10,)):
        folder = self.workspace.games / name / "v1"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.py").write_text(source)
        (folder / "metadata.json").write_text(json.dumps({"game_id": f"{name}-v1", "baseline_actions": baselines}))

    def audit(self, path=None, **options):
        return api.audit(path or self.workspace.ledger, api.Options(**options))

    def cli(self, *arguments, env=None):
        return proofbook(*arguments, cwd=self.project, env=self.env | (env or {}))


def rejections(report):
    """Each check that rejected a claim, with its reason."""
    return {claim.check: claim.reason for claim in report.claims if claim.check}
