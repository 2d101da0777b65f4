import os
import random
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import pytest

from harness import api
from harness.audit.query import query
from harness.games.library import BUNDLED
from harness.runs import launch
from harness.runs.agent import Agent
from harness.runs.outcome import Summary, judge
from ledger.errors import BadInput, Refused
from tests.support import route

TANK = {"tank": route("tank")[:7]}
OWN_GAME = (BUNDLED / "tank/v1/tank.py").read_text() + "\nMine = Tank\n"


def run_as(book, name, play, **options):
    """Run a registered script with another function in its agent's place."""

    class Stand(Agent, frozen=True):
        moves: str

        def artifacts(self, layout):
            return [self.moves.replace("{game}", typed) for typed in layout.games.values()]

        def play(self, table, materials):
            play(table)

    return launch.run(book.workspace, name, {"script": Stand}, **options)


@pytest.mark.parametrize(
    ("target", "falsifier", "outcome"),
    [
        ("score == 10/3", "score < 3", "hit"),
        ("score == 3.3333333333333335", "score < 3", "inconclusive"),
        ("usd == 0.1 + 0.2", "actions > 9", "hit"),
        ("levels_completed >= 1", "actions > 6", "falsified"),
        ("actions / resets > 1", "actions > 9", "inconclusive"),
        ("actions > 9", "actions / resets > 1 or resets == 0", "falsified"),
        ("actions ** 2 == 49", "actions / resets > 1 and not resets == 0", "hit"),
        ("levels_completed >= 1", "actions / resets > 1", "inconclusive"),
    ],
)
def test_conditions_are_exact_and_the_falsifier_comes_first(target, falsifier, outcome):
    assert judge(target, falsifier, Summary(1, 7, 0, Fraction(10, 3), 0, Fraction(3, 10))) == outcome


@pytest.mark.parametrize("limit", [1, 6, 7, 80])
def test_the_action_limit_is_exact(book, limit):
    run = book.play("limited", {"tank": route("tank")}, actions=limit)
    assert (run.actions, run.stop_reason, run.outcome) == (limit, "action_limit", "hit" if limit >= 7 else "falsified")
    assert book.audit().verdict == "holds"


def test_moves_that_cost_nothing_are_limited_too(book):
    run = book.play("spin", {"tank": ["RESET"] * 1500}, actions=5, mode="practice")
    assert (run.actions, run.plays, run.stop_reason) == (0, 1001, "action_limit")


def test_the_score_is_the_mean_over_games_played_or_not(book):
    run = book.play("half", {"glow": route("glow"), "ring": []})
    assert (run.score, run.games_won, run.plays) == (50, 1, 1)
    assert book.audit().verdict == "holds"


def test_games_that_raise_stay_in_the_mean_and_are_shown(book):
    for name in ("bada", "badb"):
        fault = "step = Tank.step\nTank.step = lambda self: 1 / (self.action.id.value == 0) and step(self)"
        book.add_game(name, f"{OWN_GAME}{name.capitalize()} = Tank\n{fault}")
    run = book.play("four", {"glow": route("glow"), "ring": route("ring"), "bada": ["ACTION1"], "badb": ["ACTION1"]})
    assert (run.score, run.games_won, [game.faults for game in run.games]) == (50, 2, [0, 0, 1, 1])
    assert "2 moves raised an error" in str(run)


def test_a_withdrawal_during_a_resume_refuses_it(book, monkeypatch):
    book.script("first", TANK)
    with pytest.raises(KeyboardInterrupt):
        run_as(book, "first", lambda table: signal.default_int_handler(signal.SIGINT, None))
    monkeypatch.setattr(launch, "_meter", lambda *_: api.withdraw(book.workspace, "first", "Just in time.") and None)
    with pytest.raises(Refused, match="withdrawn"):
        api.run(book.workspace, "first", resume=True)
    assert book.audit().verdict == "holds"


def test_a_run_beyond_runs_is_refused(book):
    book.script("twice", TANK, runs=2)
    assert [book.run("twice").other_attempts for _ in range(2)] == [0, 1]
    size = api.status(book.workspace).receipts
    with pytest.raises(Refused, match="allows 2 run"):
        book.run("twice")
    assert api.status(book.workspace).receipts == size


def test_launches_at_once_get_no_more_than_the_registered_runs(book):
    book.script("three", TANK, runs=3)
    with ThreadPoolExecutor(6) as pool:
        statuses = sorted(pool.map(lambda _: book.cli("run", "three").status, range(6)))
    assert statuses == [0, 0, 0, 1, 1, 1]
    assert book.audit(expect={"three": "hit"}).verdict == "holds"


def test_an_edit_after_registering_refuses_the_launch(book):
    book.commit({"agent.py": "one"})
    book.script("first", TANK)
    (book.project / "agent.py").write_text("two")
    with pytest.raises(Refused, match=r"differs from the manifest: agent\.py"):
        book.run("first")
    (book.project / "agent.py").write_text("one")
    (book.project / "added later.txt").touch()
    assert book.run("first").attempt == 1


def test_a_copied_project_checks_its_own_tree(book, tmp_path_factory):
    book.script("first", TANK)
    copy = shutil.copytree(book.folder, tmp_path_factory.mktemp("copy") / "all")
    (copy / "project/first/tank.txt").write_text("ACTION1")
    with pytest.raises(Refused, match=r"first/tank\.txt"):
        api.run(api.Workspace(copy / "evidence"), "first")


@pytest.mark.parametrize(
    ("change", "file"), [({"source": OWN_GAME + "#"}, "mine.py"), ({"baselines": [99]}, "metadata.json")]
)
def test_a_changed_game_refuses_the_launch(book, change, file):
    book.add_game("mine", OWN_GAME)
    book.script("own", {"mine": TANK["tank"]})
    book.add_game("mine", **{"source": OWN_GAME} | change)
    with pytest.raises(Refused, match=f"{file} is not the expected mine-v1"):
        book.run("own")


def test_a_run_from_a_banked_state_counts_only_its_own_levels(book):
    first = book.play("first", {"tank": [*route("tank")[:7], "RESET", *route("tank")[7:18]]})
    bank = api.show(book.workspace, first.run)["banks"][1]
    assert api.show(book.workspace, bank["id"][:8])["route"] == route("tank")[:18]
    run = book.play("onward", {"tank": route("tank")[18:28]}, start=bank["id"][:12])
    assert (run.levels_completed, run.actions, run.score) == (1, 10, 20)
    again = book.play("again", {"tank": ["RESET", *route("tank")[:18]]}, start=bank["id"], mode="practice")
    assert (again.outcome, again.score) == ("falsified", 0)
    assert book.audit().verdict == "holds"
    with pytest.raises(BadInput, match="not among the games"):
        book.script("other", {"glow": ["ACTION1"]}, start=bank["id"])
    with pytest.raises(BadInput, match="banked in this ledger"):
        book.script("unknown", TANK, start="0" * 64)


def test_a_banked_state_that_does_not_replay_is_refused(book):
    noise = "Camera.render = lambda *_: numpy.frombuffer(os.urandom(4096), 'int8').reshape(64, 64) & 15"
    book.add_game("mine", f"{OWN_GAME}import numpy, os\n{noise}")
    bank = api.show(book.workspace, book.play("first", {"mine": TANK["tank"]}).run)["banks"][0]["id"]
    with pytest.raises(Refused, match="but its route gives"):
        book.script("onward", {"mine": ["ACTION1"]}, start=bank)


def test_what_an_agent_says_is_no_evidence(book):
    book.script("boast", TANK)

    def boast(table):
        table.play("tank-v1", ["ACTION1"])
        raise RuntimeError("I solved every level")

    run = run_as(book, "boast", boast)
    assert (run.outcome, run.stop_reason, run.error) == (
        "falsified",
        "agent_error",
        "RuntimeError: I solved every level",
    )


def test_a_step_is_on_disk_before_the_agent_sees_it(book):
    book.script("first", TANK)
    seen = []

    def play(table):
        for move in TANK["tank"][:3]:
            table.play("tank-v1", [move])
            ((outcome, actions),) = query(book.workspace, "SELECT outcome, actions FROM runs").rows
            seen.append((outcome, actions, api.status(book.workspace).runs[0].outcome, book.audit().verdict))

    run_as(book, "first", play)
    assert seen == [("running", actions, "running", "holds") for actions in (1, 2, 3)]


def in_child(work):
    if pid := os.fork():
        return pid
    try:
        work()
    finally:
        os._exit(0)


def test_a_kill_after_five_actions_keeps_five_and_the_run_resumes(book):
    book.script("ten", {"tank": route("tank")}, actions=10)

    def die_after_five(table):
        for move in route("tank")[:5]:
            table.play("tank-v1", [move])
        os.kill(os.getpid(), signal.SIGKILL)

    assert os.waitpid(in_child(lambda: run_as(book, "ten", die_after_five)), 0)[1] == signal.SIGKILL
    (run,) = api.status(book.workspace).runs
    assert (run.outcome, run.actions) == ("interrupted", 5)
    assert (book.audit().verdict, book.audit(expect={"ten": "hit"}).verdict) == ("holds", "rejected")
    with pytest.raises(Refused, match="an interrupted run counts"):
        book.run("ten")
    resumed = api.run(book.workspace, "ten", resume=True)
    assert (resumed.run, resumed.outcome, resumed.actions) == (run.run, "hit", 10)
    assert book.audit(expect={"ten": "hit"}).verdict == "holds"
    with pytest.raises(Refused, match="no interrupted run"):
        api.run(book.workspace, "ten", resume=True)


def test_a_run_that_is_going_cannot_be_resumed(book):
    book.script("first", TANK)
    answers = []
    run_as(book, "first", lambda table: answers.append(book.cli("run", "first", "--resume")))
    assert (answers[0].status, "no interrupted run" in answers[0].err) == (1, True)


def test_a_crash_between_a_level_and_its_bank_is_made_good(book):
    book.script("first", TANK)
    before = (book.workspace.ledger / "checkpoint").read_bytes()
    book.run("first")
    log = book.workspace.ledger / "log.jsonl"
    log.write_bytes(log.read_bytes().partition(b'"bank/1"')[0])
    (book.workspace.ledger / "checkpoint").write_bytes(before)
    assert book.audit().verdict == "unchecked"
    assert api.run(book.workspace, "first", resume=True).outcome == "hit"
    assert query(book.workspace, "SELECT (SELECT count(*) FROM banks), adopted FROM repairs").rows == [(1, 9)]
    assert book.audit().verdict == "holds"


@pytest.mark.parametrize("kills", [8, pytest.param(200, marks=pytest.mark.slow)])
def test_runs_killed_at_random_never_give_a_wrong_holds(book, kills):
    moves, chance, interrupted = ["ACTION5"] * 300 + route("glow"), random.Random(kills), 0
    book.script(
        "long", {"glow": moves}, actions=1000, runs=kills + 1, target="games_won == 1", falsifier="games_won == 0"
    )

    def play(table):
        for move in moves[table.moves_made("glow-v1") :]:
            table.play("glow-v1", [move])

    def go_on():
        run_as(book, "long", play, resume=any(run.outcome == "interrupted" for run in api.status(book.workspace).runs))

    for _ in range(kills):
        log = book.workspace.ledger / "log.jsonl"
        goal, pid = log.stat().st_size + chance.randrange(1, 12_000), in_child(go_on)
        while log.stat().st_size < goal and not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            time.sleep(0.001)
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        last = api.status(book.workspace).runs[-1]
        interrupted += last.outcome == "interrupted"
        report = book.audit(only=(last.run,) if last.actions else ())
        assert {claim.id for claim in report.claims if claim.verdict != "holds"} <= {"unsigned"}
        for claim in (claim for claim in report.claims if claim.kind == "run"):
            assert claim.details["outcome"] == "interrupted" or claim.details["actions"] == len(moves)
    go_on()
    assert interrupted > kills // 2
    assert {(run.outcome, run.actions) for run in api.status(book.workspace).runs} == {("hit", len(moves))}
    assert book.audit().verdict == "holds"
