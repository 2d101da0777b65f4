import json
import os
import sys
import threading
import time
from pathlib import Path

import pytest

from harness import sandbox
from tests.support import Book

PRELUDE = """
import http.client, json, os, sys, time
def call(path, body=None, key="ARC_API_KEY"):
    link = http.client.HTTPConnection(os.environ["HOST"], int(os.environ["PORT"]))
    link.request("GET" if body is None else "POST", path, json.dumps(body), {"X-API-Key": os.environ[key]})
    reply = link.getresponse()
    return reply.status, json.load(reply)
def begin(game="tank"):
    return call("/api/cmd/RESET", {"game_id": game, **call("/api/scorecard/open", {})[1]})[1]
def move(frame, name):
    return call("/api/cmd/" + name, {"game_id": frame["game_id"], "guid": frame["guid"]})
def ask(model="dime", **more):
    messages = [{"role": "user", "content": "hi"}]
    return call("/v1/messages", {"model": model, "max_tokens": 3000, "messages": messages, **more})
"""


def toml(table):
    return "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())


class Agents(Book):
    def plan(self, name, agent, *, actions=200, usd=0, extra="", **keys):
        keys = {"games": ["tank"], "target": "levels_completed >= 1", "falsifier": "levels_completed == 0"} | keys
        self.register(name, f"{toml(keys)}[agent]\n{toml(agent)}[budget]\nactions = {actions}\nusd = {usd}\n{extra}")

    def command(self, name, source, *, agent=None, **settings):
        """Register a Python program, which can use the functions of PRELUDE."""
        if not sandbox.find() and (agent or {}).get("sandbox", True):
            pytest.skip("bubblewrap does not work here")
        self.commit({f"{name}.py": PRELUDE + source})
        self.plan(name, {"kind": "command", "command": [sys.executable, f"{name}.py"]} | (agent or {}), **settings)

    def holds(self, **options):
        report = self.audit(**options)
        assert report.verdict == "holds", [claim.reason for claim in report.claims if claim.verdict != "holds"]
        return report


@pytest.fixture
def book(tmp_path):
    return Agents(tmp_path)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def processes_with(marker):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [path] if marker.encode() in path.read_bytes() else []
        except OSError:
            continue
    return found


@pytest.fixture
def toolkit(tmp_path, monkeypatch):
    """Starts the ARC toolkit's own server on loopback, offline. `wrap` is WSGI middleware."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPERATION_MODE", "offline")
    arc_agi = pytest.importorskip("arc_agi")
    from arc_agi.server import create_app
    from werkzeug.serving import make_server

    servers = []

    def start(games, wrap=lambda app: app):
        arcade = arc_agi.Arcade(operation_mode=arc_agi.OperationMode.OFFLINE, environments_dir=os.fspath(games))
        servers.append(server := make_server("127.0.0.1", 0, wrap(create_app(arcade)[0])))
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}", arcade

    yield start
    for server in servers:
        server.shutdown()
