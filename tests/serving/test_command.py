import json
import os
import signal
import socket
import subprocess
import sys
import time
import uuid
from pathlib import Path

import pytest

from harness import api
from harness.audit.kinds import launches
from harness.games.library import BUNDLED
from harness.llm.secrecy import Redactor, unsalted
from harness.runs import views
from harness.serving import process
from ledger import keys
from ledger.errors import BadInput, CannotCheck, Refused
from ledger.lines import citations
from tests.llm.server import DIME_PRICES, Fail, MessagesServer, Say
from tests.serving.conftest import processes_with, wait_for
from tests.support import PROOFBOOK, ROOT, route

LEVEL_ONE = route("tank")[:7]
WIN = f"frame = begin()\nfor name in {LEVEL_ONE}:\n    move(frame, name)\n"
DIMES = '[llm]\nprices = "prices.toml"\nmodels = ["dime"]\n'
FULL = Say(usage={"input_tokens": 5, "output_tokens": 3000})


def paid(book, name, source, usd=1, extra="", **settings):
    if not (book.project / "prices.toml").exists():
        book.commit({"prices.toml": DIME_PRICES.source.decode()})
    book.command(name, source, usd=usd, extra=DIMES + extra, **settings)


def printed(book, name):
    return views.output(book.workspace, name)


def test_the_toolkits_client_wins_a_level(book):
    pytest.importorskip("arc_agi")
    source = f"""
import arc_agi
from arcengine import GameAction
arcade = arc_agi.Arcade()
game = arcade.make("tank")
for name in {LEVEL_ONE}:
    game.step(GameAction[name], reasoning={{"why": "so"}})
print("score", arcade.get_scorecard().score)
"""
    book.command("client", source)
    view = book.run("client")
    assert (view.outcome, view.actions, view.error) == ("hit", 7, None)
    assert float(printed(book, "client").split()[-1]) == pytest.approx(view.score)
    book.holds()


def test_a_claimed_win_is_none(book):
    book.command(
        "liar", 'begin()\nprint("WIN")\ncall("/api/scorecard/close", {"card_id": "x", "score": 100, "state": "WIN"})'
    )
    view = book.run("liar")
    assert (view.outcome, view.levels_completed, view.score, printed(book, "liar")) == ("falsified", 0, 0, "WIN\n")


def test_an_agent_finds_no_source_no_key_and_no_way_out(book, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "the-real-key-1234")
    source = (BUNDLED / "tank/v1/tank.py").read_text()
    book.add_game("mine", source.replace("class Tank", "class Mine"))
    book.commit({".env": "KEY=dotenv-secret", "notes/copy.py": source, "environment_files/a/answers.txt": "1"})
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        places = [
            book.workspace.ledger / "log.jsonl",
            book.workspace.games / "mine",
            keys.default_folder(),
            book.project,
        ]
        places += [
            BUNDLED / "tank",
            ROOT / "registrations/moves/tank.txt",
            ".env",
            "notes/copy.py",
            "environment_files",
        ]
        book.command(
            "spy",
            f"""
import socket
games, card = call("/api/games")[1], call("/api/scorecard/open", {{"competition_mode": True}})[1]
print(json.dumps({{
    "seen": [place for place in {list(map(str, places))} if os.path.exists(place)],
    "files": sorted(os.listdir(".")),
    "environment": str(os.environ),
    "connected": socket.socket().connect_ex(("127.0.0.1", {listener.getsockname()[1]})) == 0,
    "served": [games, call("/api/games/tank"), call("/api/scorecard/close", card)],
    "played": move(begin(games[0]["game_id"]), "ACTION4")[0],
}}))
""",
            agent={"opaque": True},
        )
        assert book.run("spy").actions == 1
        with pytest.raises(BlockingIOError):
            listener.accept()
    found = json.loads(printed(book, "spy"))
    assert (found["seen"], found["files"], found["connected"], found["played"]) == ([], ["spy.py"], False, 200)
    assert "the-real-key" not in found["environment"]
    games, by_name, card = found["served"]
    assert by_name[0] == 404
    assert "tank" not in json.dumps([games, card]).lower()
    assert set(card[1]["environments"][0]["runs"][0]["level_baseline_actions"]) == {-1}


def test_a_folder_that_is_shown_has_its_secrets_hidden(book):
    shown = f"print(sorted(os.listdir({str(book.folder)!r})), os.listdir({str(book.workspace.ledger)!r}))"
    book.command("wide", f"{shown}\nprint(os.listdir({str(book.project)!r}))", agent={"read": [str(book.folder)]})
    book.run("wide")
    assert printed(book, "wide") == "['evidence', 'project'] []\n[]\n"
    with pytest.raises(Refused, match="may not see"):
        book.command("bold", "", agent={"read": [str(book.workspace.ledger)]})


def test_an_open_network_is_shown_and_leaves_usd_unchecked(book):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        source = f"import socket\nsocket.create_connection(('127.0.0.1', {listener.getsockname()[1]}))\n{WIN}"
        book.command("open", source, agent={"network": True}, target="levels_completed >= 1 and usd == 0")
        assert book.run("open").error is None
    claim = book.audit().claims[-1]
    assert (claim.verdict, "had the network" in claim.statement) == ("unchecked", True)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("sandboxed", [True, False])
def test_the_time_limit_kills_the_whole_tree(book, sandboxed):
    marker = f"600.{uuid.uuid4().int % 10**12}"
    source = f"""
import subprocess
subprocess.run(["sh", "-c", "sleep {marker} &"], start_new_session=True)
print("started")
time.sleep(600)
"""
    book.command("slow", source, agent={"seconds": 3, "sandbox": sandboxed})
    assert (book.run("slow").stop_reason, printed(book, "slow")) == ("time_limit", "started\n")
    wait_for(lambda: not processes_with(marker), 10)
    book.holds()


@pytest.mark.parametrize(
    ("limit", "source"),
    [
        ({"memory_mib": 100}, "os.fork()\nos.fork()\nheld = b'x' * (40 << 20)"),
        ({"disk_mib": 3}, "for name in 'abcd':\n    open(name, 'wb').write(os.urandom(1 << 20))"),
    ],
)
def test_an_agent_that_takes_too_much_in_all_is_stopped(book, limit, source):
    book.command("greedy", f"{WIN}{source}\ntime.sleep(600)", agent={"seconds": 90, **limit})
    view = book.run("greedy")
    assert (view.stop_reason, view.actions, f"agent.{next(iter(limit))}" in view.error) == ("agent_error", 7, True)


def test_memory_that_processes_share_counts_once(book):
    source = "held = b'x' * (60 << 20)\nos.fork()\nos.fork()\ntime.sleep(3)"
    book.command("thrifty", source, agent={"memory_mib": 150})
    assert book.run("thrifty").error is None


def test_a_costly_campaign_file_is_read_under_the_audits_limits(book, monkeypatch):
    book.script("one", {"tank": LEVEL_ONE})
    book.register("all", 'kind = "campaign"\nregistrations = ["one"]\n[budget]\nusd = 1\n')
    monkeypatch.setattr(launches, "parse_campaign", lambda *_: time.sleep(60))
    (claim,) = [claim for claim in book.audit(seconds=2).claims if claim.kind == "campaign"]
    assert (claim.verdict, claim.reason) == ("unchecked", "It took more than 2 seconds.")


def test_a_rehearsal_finds_a_typo_and_uses_up_no_run(book):
    book.command("typo", "prnt(1)")
    ran = book.cli("run", "typo", "--rehearse", "--json")
    assert (ran.status, "NameError" in ran.json["error"], ran.json["name"]) == (1, True, "typo.rehearsal-1")
    book.command("good", WIN)
    rehearsed = api.rehearse(book.workspace, "good")
    assert (rehearsed.actions, rehearsed.games[0].game != "tank-v1") == (7, True)
    view = book.run("good")
    assert (view.outcome, view.attempt, view.other_attempts) == ("hit", 1, 0)
    book.holds(expect={"good": "hit"})


@pytest.mark.parametrize(
    ("agent", "reason"),
    [
        ({"command": ["pythn3"]}, "no program 'pythn3'"),
        ({"command": [sys.executable, "agnet.py"]}, "Did you mean 'agent.py'"),
        ({"folder": ".."}, "no folder of the repository"),
        ({"pass_env": ["ANTHROPIC_API_KEY"]}, "never given"),
        ({"command": "python3 agent.py"}, "a list"),
    ],
)
def test_a_bad_command_is_not_registered(book, agent, reason):
    with pytest.raises(BadInput, match=reason):
        book.command("agent", "", agent=agent)


def test_a_dry_run_names_the_most_and_a_launch_needs_a_key(book):
    book.command("dear", WIN, usd=2.5, runs=2)
    found = book.cli("run", "dear", "--dry-run", "--json")
    assert (found.status, found.json["max_usd"], found.json["max_usd_all_runs"], found.json["ready"]) == (
        0,
        2.5,
        5,
        False,
    )
    with pytest.raises(CannotCheck, match="Set ANTHROPIC_API_KEY"):
        book.run("dear")
    assert not api.status(book.workspace).runs


def test_eight_looping_threads_get_three_calls(book):
    source = """
import threading
def loop():
    while True:
        ask()
for _ in range(8):
    threading.Thread(target=loop).start()
"""
    paid(book, "loop", source)
    with MessagesServer(lambda _: FULL).as_anthropic() as server:
        view = book.run("loop")
    assert (len(server.requests), view.usd, view.stop_reason) == (3, 0.9, "spend_limit")
    book.holds()


def test_a_killed_run_resumes_with_its_game_and_what_is_left_of_its_cap(book):
    source = f"""
done = int(open("done").read()) if os.path.exists("done") else 0
frame = begin()
for name in {LEVEL_ONE}[done : done + 4]:
    move(frame, name)
open("done", "w").write("4")
while ask()[0] == 200:
    pass
"""
    marker = f"killed{uuid.uuid4().hex}"
    paid(book, marker, source)
    with MessagesServer([FULL, Say(fault="hang"), FULL, FULL]).as_anthropic() as server:
        with subprocess.Popen([PROOFBOOK, "run", marker], env=os.environ | book.env) as first:
            wait_for(lambda: len(server.requests) == 2 or first.poll() is not None)
            first.send_signal(signal.SIGKILL)
        wait_for(lambda: not processes_with(marker), 10)
        (stopped,) = api.status(book.workspace).runs
        assert (stopped.outcome, stopped.actions, stopped.usd) == ("interrupted", 4, 0.6)
        assert api.dry_run(book.workspace, marker, resume=True).max_usd == 0.4
        view = api.run(book.workspace, marker, resume=True)
    assert (len(server.requests), view.usd, view.outcome, view.actions, view.plays) == (3, 0.9, "hit", 7, 1)
    api.export(book.workspace, book.folder / "one.zip", only=[marker])
    book.holds(path=book.folder / "one.zip")


def test_a_planted_key_is_in_no_file(book):
    key = MessagesServer.key
    source = f"""
key = {key[::-1]!r}[::-1]
print(key, os.environ["ANTHROPIC_API_KEY"], ask(system=key))
frame = begin()
call("/api/cmd/ACTION1", {{"game_id": "tank", "guid": frame["guid"], "reasoning": key}})
raise ValueError(key)
"""
    with MessagesServer([Fail(401, f"bad key {key}")]).as_anthropic():
        with pytest.raises(Refused, match="holds a key"):
            paid(book, "config", source, hypothesis=key)
        paid(book, "leaky", source)
        assert book.run("leaky").error.endswith("ValueError: [redacted]")
    with book.workspace.reader() as log:
        kept = [log.blob(at, f"blob:{name.decode()}") for at, line in log.lines() for name in citations(line)]
    kept += [path.read_bytes() for path in book.workspace.ledger.rglob("*") if path.is_file()]
    assert not [data for data in kept if key.encode() in data]
    assert printed(book, "leaky").startswith("[redacted] [redacted] (401")


def test_output_past_the_limit_keeps_its_end_and_splits_no_secret(monkeypatch):
    monkeypatch.setattr(process, "MAX_OUTPUT_BYTES", 5 << 20)
    kept, stream = [], (b"x" * 997 + b"a-secret-123") * 20_000 + b"\nthe end"
    output = process.Printed(kept.append, Redactor(["a-secret-123"]))
    for start in range(0, len(stream), 65_536):
        output.add(stream[start : start + 65_536])
    output.close()
    text = b"".join(unsalted(receipt.text.data) for receipt in kept)
    assert (b"secret" in text, text.endswith(b"the end"), len(text) < 10 << 20) == (False, True, True)
    assert len(text) + sum(receipt.dropped for receipt in kept) == len(stream) - 2 * 20_000


def test_parallel_runs_share_a_campaigns_cap(book):
    for name in ("one", "two"):
        paid(book, name, f"{WIN}while ask()[0] == 200:\n    pass", usd=5)
    book.register("both", 'kind = "campaign"\nregistrations = ["one", "two"]\n[budget]\nusd = 1\n')
    with MessagesServer(lambda _: FULL).as_anthropic() as server:
        assert api.dry_run(book.workspace, "both").max_usd == 1
        ran = book.cli("run", "both", "--json")
    assert (len(server.requests), ran.json["usd"]) == (3, 0.9)
    assert (ran.json["outcome"], ran.json["hits"]) == ("hit", 2) or "not launched" in ran.json["problems"][0]
    with pytest.raises(Refused, match="in a campaign, already"):
        book.register("again", 'kind = "campaign"\nregistrations = ["one"]\n[budget]\nusd = 9\n')
    api.export(book.workspace, book.folder / "both.zip", only=["both"])
    book.holds(path=book.folder / "both.zip")


def test_a_launch_waits_for_each_review(book):
    key = book.cli("review", "key").out.strip()
    flag = book.folder / "fixed"
    lanes = (
        f'[[review]]\nname = "tests"\ncommand = ["test", "-e", "{flag}"]\n[[review]]\nname = "eyes"\nkey = "{key}"\n'
    )
    book.command("checked", WIN, extra=lanes)

    def refused(*arguments):
        ran = book.cli("review", *arguments)
        assert ran.status == 1
        return ran.out + ran.err

    assert "exit status 1" in refused("run", "checked")
    flag.touch()
    statement = book.cli("review", "run", "checked", "--json").json["lanes"][1]["statement"]
    with pytest.raises(Refused, match="have passed: eyes"):
        book.run("checked")
    signature = book.cli("review", "sign", statement).out
    book.cli("review", "finding", "checked", "eyes", "It ignores errors.")
    assert "until finding 1" in refused("approve", "checked", "eyes")
    book.cli("review", "accept", "checked", 1, "--fixture", "checked.py")
    assert "not a signature" in refused("approve", "checked", "eyes", "--signature", signature)
    assert book.cli("review", "approve", "checked", "eyes", "--json").json["passed"]
    assert book.run("checked").outcome == "hit"
    assert any("1 failure and 1 finding (1 accepted" in claim.statement for claim in book.holds().claims)


@pytest.mark.slow
def test_the_toolkits_client_plays_all_25_real_traces(book, shared, real_games):
    pytest.importorskip("arc_agi")
    book.workspace = api.Workspace(book.workspace.ledger, real_games)
    traces = [json.loads(path.read_text()) for path in sorted((shared / "arc/wins").glob("*.json"))]
    book.commit({"traces.json": json.dumps({trace["game_id"]: trace["actions"] for trace in traces})})
    source = """
import arc_agi
from arcengine import GameAction
arcade = arc_agi.Arcade()
for name, actions in json.load(open("traces.json")).items():
    game = arcade.make(name)
    for action, *point in ([a] if isinstance(a, int) else a for a in actions):
        assert game.step(GameAction.from_id(action), data=dict(zip("xy", point)))
print(arcade.close_scorecard().score)
"""
    book.command("all", source, games=[trace["game_id"] for trace in traces], actions=1000)
    view = book.run("all")
    assert view.error is None
    assert view.score == pytest.approx(94.8504525777253, abs=1e-12) == float(printed(book, "all").split()[-1])
    book.holds()


@pytest.mark.slow
def test_the_official_random_agent_runs_unmodified(book):
    if not (checkout := os.environ.get("PROOFBOOK_TEST_AGENTS")):
        pytest.skip("PROOFBOOK_TEST_AGENTS does not name a checkout of arcprize/ARC-AGI-3-Agents after `uv sync`")
    tracked = subprocess.check_output(["git", "ls-files", "-z"], cwd=checkout, text=True).split("\0")[:-1]
    book.commit({name: Path(checkout, name).read_text() for name in tracked if name != ".gitignore"})
    command = [f"{checkout}/.venv/bin/python", "main.py", "--agent=random"]
    book.plan("random", {"kind": "command", "command": command}, games=["tank", "glow"], actions=100)
    view = book.run("random")
    assert view.error is None, printed(book, "random")
    assert [game.actions for game in view.games] == [81, 81]
    book.holds()
