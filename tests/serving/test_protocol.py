import json
import random
import socket
import subprocess

import httpx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import api
from harness.games.library import BUNDLED
from harness.serving.seats import grids_json
from ledger.errors import Refused
from tests.support import PROOFBOOK, route

EXTERNAL = {"kind": "external"}


class Caller:
    def __init__(self, url, key):
        self.client = httpx.Client(base_url=url, headers={"X-API-Key": key}, trust_env=False, timeout=60)
        self.names, self.said = {}, []

    def __call__(self, path, body=None):
        reply = self.client.get(path) if body is None else self.client.post(path, json=body)
        self.said.append((path.partition("-")[0][:15], reply.status_code, self.comparable(reply.json())))
        return reply.json()

    def comparable(self, value):
        """Without random ids, a download time, and `full_reset`, which the toolkit's server never sets."""
        if isinstance(value, dict):
            return {k: self.comparable(v) for k, v in value.items() if k not in ("full_reset", "date_downloaded")}
        if isinstance(value, list):
            return value if value and isinstance(value[0], int) else list(map(self.comparable, value))
        if isinstance(value, str):
            for name, known in self.names.items():
                value = value.replace(known, name)
        return round(value, 9) if isinstance(value, float) else value

    def open(self, **card):
        self.names["CARD"] = self.client.post("/api/scorecard/open", json=card).json()["card_id"]
        return self.names["CARD"]

    def begin(self, game):
        frame = self.client.post("/api/cmd/RESET", json={"game_id": game, "card_id": self.names["CARD"]}).json()
        self.names[f"GUID of {game}"] = frame["guid"]
        self.said.append(self.comparable(frame))
        return {"game_id": game, "guid": frame["guid"]}

    def move(self, where, move, **more):
        name, *point = move.split()
        return self(f"/api/cmd/{name}", where | dict(zip("xy", map(int, point), strict=False)) | more)


def converse(call, competing, games):
    card = call.open(tags=["t"], opaque={"a": 1}, source_url="u", **({"competition_mode": True} if competing else {}))
    call("/api/games/nonesuch")
    for game, winning in games.items():
        call(f"/api/games/{game.partition('-')[0]}")
        where, dice = call.begin(game), random.Random(game)
        wander = [dice.choice(["ACTION1", "ACTION2", "ACTION3", "ACTION7", "ACTION6 9 9", "RESET"]) for _ in range(25)]
        for move in ["RESET", *winning, "RESET", "RESET", *wander, *["ACTION1"] * 20, "RESET"]:
            call.move(where, move, **dice.choice([{}, {"reasoning": {"why": move}}]))
        call("/api/cmd/ACTION1", {"game_id": game})
        call("/api/cmd/ACTION1", {"game_id": game, "card_id": "none", "guid": "none"})
        call("/api/cmd/ACTION1", {"guid": where["guid"]})
        call(f"/api/scorecard/{card}/{game}")
    call(f"/api/scorecard/{card}")
    call("/api/scorecard/close", {})
    for _ in range(2):
        call("/api/scorecard/close", {"card_id": card})
    call(f"/api/scorecard/{card}")
    call.move(where, "ACTION1")
    return call.said


def assert_same_replies(book, toolkit, folder, games, mode):
    book.plan("mine", EXTERNAL, games=list(games), mode=mode, actions=1000)
    theirs = converse(Caller(toolkit(folder)[0], "key"), mode == "competition", games)
    with api.serve(book.workspace, "mine") as offer:
        ours = converse(Caller(offer.server.url, offer.server.token), mode == "competition", games)
    for our, their in zip(ours, theirs, strict=True):
        assert our == their
    book.holds()


@pytest.mark.parametrize("mode", ["competition", "practice"])
def test_the_replies_are_the_toolkits(book, toolkit, mode):
    games = {"tank-v1": route("tank")[:7], "glow-v1": route("glow")[:8], "ring-v1": []}
    assert_same_replies(book, toolkit, BUNDLED, games, mode)


def test_the_replies_are_the_toolkits_on_real_games(book, toolkit, real_games):
    book.workspace = api.Workspace(book.workspace.ledger, real_games)
    games = {"ls20-9607627b": [f"ACTION{n}" for n in "3331111444111"], "sb26-7fbdac44": ["ACTION5"]}
    assert_same_replies(book, toolkit, real_games, games, "practice")


@given(st.integers(1, 3), st.integers(0, 2**32))
def test_grids_become_the_same_json(count, seed):
    grids = np.random.default_rng(seed).integers(-128, 128, (count, 64, 64), np.int8)
    assert json.loads(bytes(grids_json(grids.tobytes()))) == grids.tolist()


def test_guards_and_bad_requests(book):
    book.plan("mine", EXTERNAL, actions=2)
    with api.serve(book.workspace, "mine") as offer:
        url, call = offer.server.url, Caller(offer.server.url, offer.server.token)
        for path in ("/api/games", "/v1/models"):
            assert Caller(url, "wrong").client.get(path).status_code == 401
        assert call.client.get("/api/games/tank-v1/source").status_code == 404
        card = call.open()
        where = call.begin("tank")
        for bad in (
            {"x": 64, "y": 0},
            {"x": 1.5, "y": 0},
            {"x": True, "y": 0},
            {},
            {"x": 1, "y": 1, "reasoning": "r" * 17000},
        ):
            assert call("/api/cmd/ACTION6", where | bad)["error"] == "VALIDATION_ERROR"
        for body in (b"[", b"[" * 100_000, b" " * 200_000, b'{"game_id": "\\ud800"}'):
            assert call.client.post("/api/cmd/RESET", content=body).json()["error"] == "VALIDATION_ERROR"
        assert "not found" in call("/api/cmd/RESET", {"game_id": "tank", "card_id": card})["message"]
        moved = call.move(where, "ACTION4")
        call.open()
        assert (
            call("/api/cmd/RESET", {"game_id": "tank", "card_id": call.names["CARD"]})["frame"] == moved["frame"][-1:]
        )
        assert call("/api/cmd/ACTION6", where | {"x": "3", "y": 3.0})["action_input"]["data"]["x"] == 3
        assert call.move(where, "ACTION4")["error"] == "ACTION_LIMIT_ERROR"
    assert (offer.view().actions, offer.view().plays, offer.view().stop_reason) == (2, 1, "action_limit")


def test_no_request_is_a_server_error(book):
    book.plan("mine", EXTERNAL, mode="practice", actions=10_000)
    anything = st.recursive(st.none() | st.booleans() | st.integers() | st.text(max_size=5), st.lists, max_leaves=3)
    keys = st.sampled_from(["game_id", "guid", "card_id", "x", "y", "tags", "opaque", "reasoning", "model", "messages"])
    paths = ["/api/cmd/RESET", "/api/cmd/ACTION6", "/api/scorecard/open", "/api/scorecard/close", "/v1/messages"]
    with api.serve(book.workspace, "mine") as offer:
        call = Caller(offer.server.url, offer.server.token)
        good = {"card_id": call.open(), **call.begin("tank"), "x": 1, "y": 1}

        @settings(max_examples=200)
        @given(st.sampled_from(paths), st.dictionaries(keys, anything, max_size=3))
        def answered(path, changes):
            assert call.client.post(path, json=good | changes).status_code in (200, 400, 404)

        answered()
    book.holds()


def test_serve_ends_when_the_card_is_closed(book):
    book.plan("mine", EXTERNAL)
    command = [PROOFBOOK, "serve", "mine", "--json", "--ledger", book.workspace.ledger]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            told = json.loads(server.stdout.readline())
            assert told["url"].startswith("http://127.0.0.1:")
            call = Caller(told["url"], told["token"])
            card, where = call.open(), call.begin("tank")
            for move in route("tank")[:7]:
                call.move(where, move)
            call("/api/scorecard/close", {"card_id": card})
            assert server.wait(60) == 0
            assert "is hit" in server.stderr.read()
        finally:
            server.kill()
    assert "the operator started the agent" in book.holds().claims[-1].statement


def test_a_signal_leaves_a_served_run_interrupted(book):
    book.plan("mine", EXTERNAL)
    command = [PROOFBOOK, "serve", "mine", "--json", "--ledger", book.workspace.ledger]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            told = json.loads(server.stdout.readline())
            call = Caller(told["url"], told["token"])
            card, where = call.open(), call.begin("tank")
            call.move(where, "ACTION4")
            server.terminate()
            assert (server.wait(60), "serve mine --resume" in server.stderr.read()) == (3, True)
        finally:
            server.kill()
    with api.serve(book.workspace, "mine", resume=True) as offer:
        call = Caller(offer.server.url, offer.server.token)
        call.move(where, "ACTION4")
        assert call("/api/scorecard/close", {"card_id": card})["total_actions"] == 2
    assert offer.view().actions == 2


def test_a_taken_port_uses_up_no_run(book):
    book.plan("mine", EXTERNAL)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ran = book.cli("serve", "mine", "--port", taken.getsockname()[1])
    assert (ran.status, "Cannot listen" in ran.err, api.status(book.workspace).runs) == (3, True, [])
    with pytest.raises(Refused, match="proofbook serve mine"):
        book.run("mine")


def test_playing_in_process_and_resuming(book):
    book.plan("mine", EXTERNAL, target="levels_completed >= 1 and usd == 0")
    with pytest.raises(ZeroDivisionError), api.play(book.workspace, "mine") as run:  # noqa: PT012
        run.play("tank", route("tank")[:3])
        raise ZeroDivisionError
    with api.play(book.workspace, "mine", resume=True) as run:
        assert run.play("tank", route("tank")[3:7])[-1].effect == "solved"
    claim = book.audit().claims[-1]
    assert (claim.verdict, claim.details["outcome"], claim.details["actions"]) == ("unchecked", "hit", 7)
    assert "uses usd" in claim.reason
