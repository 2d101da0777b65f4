"""A real Ray cluster of two nodes, on loopback."""

import dataclasses
import functools
import os
import signal
import socket
import sys
import time
from pathlib import Path

import pytest

from harness import api
from harness.audit.query import query
from harness.cluster import Cluster, Home, code_digest, connect
from harness.executor import DIED, Lost, Task, available
from harness.games.library import Library
from harness.gate.forgeries.spending import MODEL
from harness.llm.scripted import Say, ScriptedModel
from harness.search import spreading
from harness.search.explore import Effort
from harness.search.searching import search, setting_of
from tests.support import ROOT, Book, proofbook, route

pytestmark = pytest.mark.xdist_group("cluster")

_AGENT = f"""
import http.client, json, os
link = http.client.HTTPConnection("127.0.0.1", int(os.environ["PORT"]))
def post(path, **body):
    link.request("POST", path, json.dumps(body), {{"X-API-Key": os.environ["ARC_API_KEY"]}})
    return json.load(link.getresponse())
while "content" in post("/v1/messages", model="{MODEL}", max_tokens=20000, messages=[]):
    pass
"""


class _Model:
    """Each answer costs $0.30. `before` runs ahead of each."""

    before = None

    def __call__(self, request):
        if self.before:
            self.before()
        return Say(usage={"input_tokens": 9, "output_tokens": 20_000})


@pytest.fixture(scope="module")
def model():
    with ScriptedModel(answering := _Model()).as_anthropic():
        yield answering


@pytest.fixture(scope="module")
def address(model):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # Loopback only.
        patch.setenv("PYTHONPATH", str(ROOT))
        pytest.importorskip("ray")
        from ray._private.node import Node
        from ray.cluster_utils import Cluster as Nodes

        # Even with the dashboard and usage statistics off, this server asks cloud metadata services where it runs.
        patch.setattr(Node, "start_api_server", lambda *arguments, **settings: None)
        nodes = Nodes()
        try:
            for _ in range(2):
                nodes.add_node(
                    num_cpus=1,
                    num_gpus=0,
                    include_dashboard=False,
                    node_ip_address="127.0.0.1",
                    object_store_memory=10**8,
                )
            assert nodes.address.startswith("127.0.0.1:")
            yield nodes.address
        finally:
            nodes.shutdown()


def _killed_once(mark, work):
    """The first task to get here kills the Ray worker that it runs under."""
    try:
        mark.touch(exist_ok=False)
    except FileExistsError:
        return work()
    os.kill(os.getppid(), signal.SIGKILL)
    time.sleep(600)


def _node():
    time.sleep(1)
    return os.environ["RAY_RAYLET_PID"]


def _workers_pid():
    return os.getppid()


@dataclasses.dataclass
class _Killing:
    mark: Path
    workers = 2

    def run(self, tasks):
        wrapped = [Task(functools.partial(_killed_once, self.mark, task.run), task.seconds) for task in tasks]
        return available(repeatable=True).run(wrapped)


def _campaign(book, members, usd=0, parallel=2):
    book.register(
        "series", f'kind = "campaign"\nregistrations = {members}\nparallel = {parallel}\n[budget]\nusd = {usd}\n'
    )


def _paid(book, runs):
    book.commit({"agent.py": _AGENT})
    book.register(
        "paid",
        f'games = ["tank"]\nruns = {runs}\ntarget = "actions >= 1"\nfalsifier = "actions == 0"\n'
        f'[agent]\nkind = "command"\ncommand = ["{sys.executable}", "-IS", "agent.py"]\n'
        f'[budget]\nactions = 9\nusd = 1\n[llm]\nmodels = ["{MODEL}"]\n',
    )


def _results(report):
    return report.verdict, sorted(c.statement for c in report.claims if c.kind in ("run", "campaign", "search"))


def test_a_cluster_that_is_not_there_is_named_at_once(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        ran = proofbook("audit", "--cluster", f"127.0.0.1:{unused.getsockname()[1]}", cwd=tmp_path)
    assert (ran.status, "No Ray cluster answers" in ran.err) == (3, True)
    ran = proofbook("audit", "--cluster", "auto", cwd=tmp_path)
    assert (ran.status, "HOST:PORT" in ran.err) == (2, True)


def test_a_node_needs_the_same_code_and_the_same_locks(tmp_path):
    (copy := tmp_path / "lock").touch()
    assert Home(code_digest(), tmp_path, ()).difference() is None
    assert "another version" in Home("0", tmp_path, ()).difference()
    for lock in (copy, tmp_path / "absent"):
        assert "does not share" in Home(code_digest(), tmp_path, (lock,)).difference()


@pytest.mark.slow
def test_both_nodes_work_and_only_repeatable_tasks_are_repeated(address, tmp_path):
    with connect(address):
        assert len({node for _, node in available().run([Task(_node)] * 4)}) == 2
        assert list(available().run([Task(functools.partial(_killed_once, tmp_path / "mark", int))])) == [(0, DIED)]
        late = Task(functools.partial(time.sleep, 600), 0.1)
        assert list(available(repeatable=True).run([late])) == [(0, Lost("It took more than 0.1 seconds."))]
        ((_, lost),) = Cluster(Home(code_digest(), tmp_path, (tmp_path / "absent",))).run([Task(int)])
        assert "does not share" in lost.reason


@pytest.mark.slow
def test_a_campaign_a_search_and_an_audit_give_the_same_claims(address, tmp_path, monkeypatch):
    here, there = Book(tmp_path / "here"), Book(tmp_path / "there")
    for book in (here, there):
        book.script("wins", {"tank": route("tank")}, runs=2)
        book.script("misses", {"glow": route("glow")[:1]})
        _campaign(book, ["wins", "misses"])
    game, setting = Library().find("tank"), setting_of(5)
    effort = Effort(states=3000, workers=1)
    monkeypatch.setattr(spreading, "TASK_SECONDS", 0.02)
    monkeypatch.setattr(spreading, "available", lambda **_: _Killing(tmp_path / "search"))
    here.run("series")
    with here.workspace.writer() as log:
        search(log, game, setting, effort=effort)
    with connect(address, there.workspace.ledger):
        assert there.run("series").problems == ()
        with there.workspace.writer() as log:
            search(log, game, setting, effort=effort)
        audited = api.audit(there.workspace.ledger, executor=_Killing(tmp_path / "audit"))
    assert [(tmp_path / mark).exists() for mark in ("search", "audit")] == [True, True]
    assert audited == there.audit()
    graphs = [query(book.workspace, "SELECT graphs FROM searches").rows for book in (here, there)]
    assert graphs[0] == graphs[1]
    assert _results(audited) == _results(here.audit())
    assert audited.verdict == "holds"
    assert there.cli("audit", "--cluster", address, "--json").json["verdict"] == "holds"


@pytest.mark.slow
def test_the_cap_holds_and_a_lost_paid_run_is_interrupted_and_not_tried_again(address, model, book):
    _paid(book, runs=3)
    _campaign(book, ["paid"], usd=1)
    with connect(address, book.workspace.ledger):
        workers = {pid for _, pid in available().run([Task(_workers_pid)] * 6)}

        def kill_a_busy_worker():
            model.before = None
            locks = {path.stat().st_ino for path in (book.workspace.ledger / "local" / "runs").iterdir()}
            held = [line.split() for line in Path("/proc/locks").read_text().splitlines()]
            holders = [row[4] for row in held if row[3] == "WRITE" and int(row[5].split(":")[-1]) in locks]
            parents = {int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1]) for pid in holders}
            os.kill(min(parents & workers), signal.SIGKILL)

        model.before = kill_a_busy_worker
        view = book.run("series")
    assert (view.outcome, "paid: Its worker died." in view.problems) == ("interrupted", True)
    assert 0.6 <= view.usd <= 1
    assert query(book.workspace, "SELECT count(*) FROM resumes").rows == [(0,)]
    audited = book.audit()
    assert audited.verdict == "holds"
    assert [c.details["outcome"] for c in audited.claims if c.kind == "run"].count("interrupted") == 1


@pytest.mark.slow
def test_the_commands_spread_a_campaign_and_an_arena(address, book):
    book.script("wins", {"tank": route("tank")}, runs=2)
    assert "List this registration" in book.cli("run", "wins", "--cluster", address).err
    _campaign(book, ["wins"])
    assert book.cli("run", "series", "--cluster", address, "--json").json["outcome"] == "hit"
    arena = ("adequacy", "beacon:2", "beacon-flipped:2", "--measure", "--simulations", "20", "--json")
    here, there = book.cli(*arena, "--ledger", book.folder / "here").json, book.cli(*arena, "--cluster", address).json
    assert here["play_cost"] is not None
    assert [here[key] == there[key] for key in ("verdict", "play_cost", "interval")] == [True] * 3


@pytest.mark.slow
def test_the_commands_search_and_seal_take_a_cluster(address, book):
    for words in (
        ("search", "tank", "--level", 1),
        ("seal", "tank", "--level", 1, "--counter", "spent", "--cap", "cap"),
    ):
        here, there = book.cli(*words, "--json").json, book.cli(*words, "--json", "--cluster", address).json
        assert (here["route"], here["states"]) == (there["route"], there["states"])
