"""The recording server beside the toolkit's, and what the meter adds to a call."""

import contextlib
import http.client
import importlib.util
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import urlsplit

from harness import api
from harness.bench.measure import Bench, Result, compare, timed
from harness.bench.plays import plays
from harness.bench.suites.replay import PROOFBOOK
from harness.games.library import BUNDLED
from harness.games.moves import Move, move_parts
from harness.gate.fixture import Stage
from harness.llm.meter import Meter
from harness.llm.scripted import ScriptedModel
from harness.processes import cpu_seconds
from ledger import files

_TURN = 20
_TOOLKIT = """
import json, logging, sys
logging.disable(logging.CRITICAL)
import arc_agi, arc_agi.server, werkzeug.serving
arcade = arc_agi.Arcade(operation_mode=arc_agi.OperationMode.OFFLINE, environments_dir=sys.argv[1])
server = werkzeug.serving.make_server("127.0.0.1", 0, arc_agi.server.create_app(arcade)[0], threaded=True)
print(json.dumps({"url": f"http://127.0.0.1:{server.server_port}", "token": "none"}), flush=True)
server.serve_forever()
"""


class _Client:
    def __init__(self, url: str, token: str, server: int) -> None:
        self._server, self._own_cpu = server, 0.0
        self._link, self._headers = http.client.HTTPConnection(urlsplit(url).netloc), {"X-API-Key": token}
        self._card, self.seconds = self._post("/api/scorecard/open", {}), 0.0

    def cpu(self) -> float:
        """Seconds so far, of this client and of the server's whole process tree. Only Linux tells the latter."""
        return self._own_cpu + cpu_seconds(self._server)

    def open(self, game: str) -> None:
        self._game = {"game_id": game, "guid": self._post("/api/cmd/RESET", {"game_id": game, **self._card})["guid"]}

    def play(self, moves: Sequence[Move]) -> None:
        start, cpu = time.perf_counter(), time.process_time()
        for move in moves:
            self._post(f"/api/cmd/{move.split()[0]}", self._game | dict(zip("xy", move_parts(move)[1:], strict=False)))
        self.seconds += time.perf_counter() - start
        self._own_cpu += time.process_time() - cpu

    def _post(self, path: str, body: object) -> Any:
        self._link.request(
            "POST", path, json.dumps(body).encode(), self._headers | {"Content-Type": "application/json"}
        )
        reply = self._link.getresponse()
        if reply.status != 200:
            raise RuntimeError(f"{path} answered {reply.status}: {reply.read()[:200]!r}")
        return json.load(reply)


@contextlib.contextmanager
def _served(command: Sequence[object], bench: Bench) -> Iterator[_Client]:
    environment = os.environ | {"OPERATION_MODE": "offline", "XDG_CONFIG_HOME": str(bench.scratch)}
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, cwd=bench.scratch, env=environment
    ) as server:
        try:
            told = json.loads(server.stdout.readline() if server.stdout else "")
            yield _Client(told["url"], told["token"], server.pid)
        finally:
            server.kill()


def serving(bench: Bench) -> Iterator[Result]:
    """One client (http.client and json) sends the same actions, one at a time, to `proofbook serve`, which makes each
    durable before it answers, and to the toolkit's server, which records nothing. They take turns of 20 actions. CPU
    time counts the client and all of the server's processes."""
    played, stage = plays(bench), Stage(bench.scratch)
    bundled = all(game.path and game.path.is_relative_to(BUNDLED) for game in played.games.values())
    games = BUNDLED if bundled or not bench.library.folder else bench.library.folder.resolve()
    stage.workspace = api.Workspace(stage.workspace.ledger, games, bench.scratch / "proofbook" / "keys")
    stage.register(
        "bench",
        f'games = {json.dumps(list(played.games))}\nmode = "practice"\ntarget = "actions > 0"\n'
        f'falsifier = "actions == 0"\n[agent]\nkind = "external"\n[budget]\nactions = {played.count}\n',
    )
    commands: list[list[object]] = [[*PROOFBOOK, "serve", "bench", "--json", "--games", games]]
    commands += [[sys.executable, "-c", _TOOLKIT, games]] if importlib.util.find_spec("arc_agi") else []
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(_served(command, bench)) for command in commands]
        cpu = [0.0] * len(clients)
        for done, (game, steps) in enumerate(played.steps.items()):
            bench.progress("games served", done, len(played.steps))
            moves = [step.move for step in steps]
            for client in clients:
                client.open(game)
            before = [client.cpu() for client in clients]
            for start in range(0, len(moves), _TURN):
                for client in clients:
                    client.play(moves[start : start + _TURN])
            cpu = [total + client.cpu() - then for total, client, then in zip(cpu, clients, before, strict=True)]
    clocks = {"second": [client.seconds for client in clients]} | (
        {"CPU second": cpu} if sys.platform == "linux" else {}
    )
    for unit, seconds in clocks.items():
        ours, *theirs = (played.count / taken for taken in seconds)
        baseline, name = theirs[0] if theirs else None, "serve / toolkit's server"
        yield compare(name, ours, baseline, f"actions a {unit}", at_least=3, note=played.description)


def metering(bench: Bench) -> Iterator[Result]:
    """A conversation that grows by about 1 kB a call, against a scripted model on loopback: 200 calls, then 2,000."""
    sizes = []
    for calls in (200, 2000):
        workspace = api.Workspace(bench.scratch / f"calls-{calls}", None, bench.scratch / "keys")
        with ScriptedModel(keep=False) as model, workspace.writer() as log:
            upstreams, messages = {"anthropic": model.upstream}, []
            meter = Meter.open(log, "bench", cap_nanousd=10**12, models=["claude-haiku-4-5"], upstreams=upstreams)
            for call in range(calls):
                bench.progress("calls", call, calls)
                messages.append(json.dumps({"role": "user", "content": os.urandom(500).hex()}))
                body = f'{{"model": "claude-haiku-4-5", "max_tokens": 99, "messages": [{",".join(messages)}]}}'
                meter.send("messages", body.encode())
        sizes.append(sum((workspace.ledger / name).stat().st_size for name in (files.LOG, files.PACK)) / calls)
    yield compare("ledger, 2,000 calls / 200 calls", sizes[1], sizes[0], "bytes a call", at_most=1.1)
    yield compare("audit of the 2,000 calls", timed(lambda: api.audit(workspace.ledger)).cpu, None, "CPU seconds")


SUITES = {"serving": serving, "metering": metering}
