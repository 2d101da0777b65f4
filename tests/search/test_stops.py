"""Long searches, stop rules, clones and the search agent."""

import os
import pickle
import subprocess
import time

import pytest

from harness import api
from harness.executor import LocalProcesses
from harness.games.library import Library
from harness.games.player import Player
from harness.games.sealed import Setting
from harness.llm.scripted import ScriptedModel
from harness.runs import launch as launching
from harness.search import explore as exploring
from harness.search import workers
from harness.search.clone import Clone, Diverged
from harness.search.explore import Effort, explore
from harness.search.workers import Problem
from ledger import bundle
from ledger.errors import Refused
from ledger.reader import Reader
from tests.search.traps import LOCKS, UNCOPYABLE, game
from tests.support import PROOFBOOK, rejections, route

FREE = '[agent]\nkind = "search"\nactions = "advertised"\n[budget]\nactions = 20\n'
PAID = '[agent]\nkind = "external"\n[budget]\nactions = 20\nusd = 5\n'


def play(games, agent, target="levels_completed >= 1", start="fresh"):
    return f'games = {games}\nstart = "{start}"\ntarget = "{target}"\nfalsifier = "levels_completed == 0"\n{agent}'


def rule(level, threshold, more=""):
    return (
        f'kind = "stop-rule"\ngame = "tank"\nlevel = {level}\nactions = "advertised"\nthreshold = {threshold}\n{more}'
    )


def test_workers_and_interruptions_do_not_change_the_graph(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_ALONE_SECONDS", 0)
    monkeypatch.setattr(exploring, "_SAVE_SECONDS", 0)
    monkeypatch.setattr(exploring, "_SAVE_SHARE", 0)  # Or a slow disk puts off the next checkpoint.
    problem = Problem(Library().find("tank"), Setting(level=5, jump=True), 0b11110)
    alone = explore(problem, Effort(1500, workers=1)).graph.encode()
    counts = []

    def interrupt(what, done, total):
        if done > 500:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        explore(problem, Effort(1500, workers=2, checkpoints=tmp_path, progress=interrupt))
    resumed = explore(
        problem, Effort(1500, workers=3, checkpoints=tmp_path, progress=lambda _, n, __: counts.append(n))
    )
    assert resumed.graph.encode() == alone
    assert counts[0] > 20


def test_a_retired_level_cannot_be_paid_for(book):
    fallbacks = 'fallbacks = [{game = "tank", level = 2}, {game = "glow", level = 2}, {game = "ring", level = 1}]'
    book.register("rule", rule(2, 60, f'cycle = 40\ncompare = "fewest_baseline_actions"\n{fallbacks}'))
    result = book.run("rule")
    assert (result.outcome, result.cycles, str(result.next_target)) == ("retired", 2, "level 1 of ring-v1")
    assert "unwinnable" not in str(result)
    bank = api.show(book.workspace, book.play("first", {"tank": route("tank")[:7]}).run)["banks"][0]["id"]
    for name, text in {
        "at-the-entry": play(["tank", "glow"], PAID, start=bank),
        "through-it": play(["tank"], PAID, "levels_completed >= 2 and usd < 3"),
        "with-another": play(["tank", "glow"], PAID, "games_won == 2"),
    }.items():
        with pytest.raises(Refused, match=r"has retired.*level 1 of ring-v1"):
            book.register(name, text)
    book.register("short-of-it", play(["tank"], PAID))
    book.register("either", play(["tank", "glow"], PAID, "games_won >= 1 and levels_completed >= 2"))
    book.register("free", play(["tank"], FREE, start=bank))
    with pytest.raises(Refused, match="is no test"):
        book.register("late", rule(2, 50))
    with pytest.raises(Refused, match="has its result already"):
        book.run("rule")
    report = book.audit()
    outcomes = [claim.details["outcome"] for claim in report.claims if claim.kind == "stop-result"]
    assert (report.verdict, outcomes) == ("holds", ["retired"])


def forged(book, edit, **options):
    edit(forge := book.forge())
    return book.audit(forge.write(book.folder / edit.__name__), **options)


def test_a_forged_frame_lets_no_paid_run_through(book):
    bank = api.show(book.workspace, book.play("first", {"tank": route("tank")[:7]}).run)["banks"][0]["id"]
    book.register("paid", play(["tank"], PAID, start=bank))
    book.register("rule", rule(2, 5, f'start = "{bank}"\ncycle = 9'))
    book.run("rule")
    with pytest.raises(Refused, match="has retired"):
        book.register("renamed", play(["tank"], PAID, start=bank))

    def another_frame(forge):
        forge.one("stop_rule")["frame"] = "0" * 64
        forge.remove(paid := forge.one("registration", name="paid"))
        forge.rows.append(paid)

    report = forged(book, another_frame, only=("paid",))
    assert report.verdict == "rejected"
    assert "names the frame 000000000000, but its entry gives" in rejections(report)["stop-rule-entry"]


def test_a_registration_from_before_the_retirement_cannot_be_launched(book):
    book.register("rule", rule(1, 3, "cycle = 9"))
    book.register("paid", "runs = 2\n" + play(["tank"], PAID))
    book.register("member", play(["tank"], PAID))
    book.register("series", 'kind = "campaign"\nregistrations = ["member"]\n[budget]\nusd = 5\n')
    for resume in (False, True):
        with (
            ScriptedModel([]).as_anthropic(),
            pytest.raises(ZeroDivisionError),
            api.play(book.workspace, "paid", resume=resume),
        ):
            raise ZeroDivisionError
    book.run("rule")
    size = api.status(book.workspace).receipts
    for launch in (
        lambda: api.play(book.workspace, "paid").__enter__(),
        lambda: api.play(book.workspace, "paid", resume=True).__enter__(),
        lambda: api.dry_run(book.workspace, "paid"),
        lambda: api.rehearse(book.workspace, "paid"),
        lambda: book.run("series"),
    ):
        with pytest.raises(Refused, match="level 1 of tank-v1, which the stop rule rule has retired"):
            launch()
    assert (api.status(book.workspace).receipts, book.audit().verdict) == (size, "holds")

    for kind in ("start", "resume"):

        def retired_first(forge, kind=kind):
            forge.remove(*(moved := [forge.one("search_cycle"), forge.one("search")]))
            forge.insert_after(forge.rows[forge.position(forge.one(kind)) - 1], *moved)

        retired_first.__name__ = kind
        report = forged(book, retired_first, only=("paid",))
        verdicts = {claim.kind: claim.verdict for claim in report.claims}
        assert (verdicts["registration"], verdicts["run"]) == ("holds", "rejected")
        assert "the stop rule rule has retired" in rejections(report)["retired-claim"]


def test_a_retirement_during_the_preflight_stops_the_launch(book, monkeypatch):
    book.register("rule", rule(1, 3, "cycle = 9"))
    book.register("paid", play(["tank"], PAID))
    monkeypatch.setattr(launching, "check_model_keys", lambda *_: book.run("rule"))
    with pytest.raises(Refused, match="has retired"), api.play(book.workspace, "paid"):
        pass
    assert not api.status(book.workspace).runs


def test_an_earlier_search_that_is_withheld_does_not_excuse_a_late_rule(book):
    book.register("rule", rule(1, 3, "cycle = 9"))
    book.run("rule")
    forge = book.forge()
    forge.insert_after(forge.one("game"), {key: value for key, value in forge.one("search").items() if key != "rule"})
    with Reader(forge.write(book.folder / "late")) as log:
        bundle.write(log, forge.signer, path := book.folder / "late.zip", lambda _, line: b'"search/1"' not in line)
    assert [claim.verdict for claim in book.audit(path).claims if claim.kind == "stop-rule"] == ["unchecked"]


def test_a_win_retires_nothing(book):
    book.register("rule", rule(1, 1000, "cycle = 1000"))
    assert book.run("rule").outcome == "hit"
    book.register("paid", play(["tank"], PAID))
    assert book.audit(expect={"rule": "hit"}).verdict == "holds"


def test_a_win_past_the_threshold_is_no_hit(book):
    book.register("rule", rule(2, 5000, "cycle = 5000"))
    assert book.run("rule").states > 50

    def lower(forge):
        forge.one("stop_rule")["threshold"] = 3

    assert "the runs are: inconclusive" in rejections(forged(book, lower, expect={"rule": "hit"}))["expectation"]


def test_a_hit_of_another_kind_does_not_stand_in_for_a_run(book):
    book.register("never-run", play(["tank"], FREE))
    book.register("rule", rule(1, 1000, "cycle = 1000"))
    book.run("rule")

    def rename(forge):
        forge.one("stop_rule")["name"] = "never-run"

    assert "both go by the name" in rejections(forged(book, rename, expect={"never-run": "hit"}))["expectation"]


def test_the_claims_of_a_stop_rule_can_be_sent_to_another_machine(book):
    class Pickling(LocalProcesses):
        def run(self, tasks):
            return super().run(pickle.loads(pickle.dumps(tasks)))

    book.register("rule", rule(2, 3, "cycle = 9"))
    book.run("rule")
    book.register("paid", play(["tank"], PAID))
    book.register("series", 'kind = "campaign"\nregistrations = ["paid"]\n[budget]\nusd = 5\n')
    report = api.audit(book.workspace.ledger, executor=Pickling())
    assert (report.verdict, {"unretired", "campaign"} - {claim.kind for claim in report.claims}) == ("holds", set())
    assert "tank-v1 level 2, loaded directly" in api.show(book.workspace, "rule")["claims"][0]["statement"]


@pytest.mark.slow
def test_a_rule_trips_past_151000_states_after_a_kill(book):
    bank = api.show(book.workspace, book.play("four", {"tank": route("tank")[:49]}).run)["banks"][-1]["id"]
    book.register(
        "rule", rule(5, 151_000, f'start = "{bank}"\ncycle = 50000\nfallbacks = [{{game = "ring", level = 4}}]')
    )
    with subprocess.Popen([PROOFBOOK, "run", "rule"], cwd=book.project, env=os.environ | book.env) as first:
        while not list(book.workspace.ledger.glob("local/searches/*/[0-9a-f]*")) and first.poll() is None:
            time.sleep(0.1)
        first.kill()
    assert first.returncode == -9
    result = book.cli("run", "rule", "--resume", "--json").json
    assert (result["outcome"], result["cycles"]) == ("retired", 4)
    assert result["states"] > 151_000
    assert book.audit().verdict == "holds"
    with pytest.raises(Refused, match="level 4 of ring-v1"):
        book.register("renamed", play(["tank"], PAID, start=bank))


def test_the_search_agent_wins_what_its_budget_allows(book):
    book.register("free", play(["tank"], FREE))
    run = book.run("free")
    assert (run.outcome, run.levels_completed, run.actions) == ("hit", 2, 20)
    assert book.audit().verdict == "holds"


@pytest.mark.parametrize(
    "text", [LOCKS["closure"], LOCKS["set"], LOCKS["global generator"], UNCOPYABLE["generator"]], ids=range(4)
)
def test_a_clone_takes_its_moves_back(text):
    with Clone(game(text), ["ACTION1"]) as clone, Player(game(text)) as live:
        clone.probe(live.follow(["ACTION1"]))
        for _ in range(2):
            assert [step.effect for step in clone.play(["ACTION2", "ACTION2", "ACTION1"])][-1] == "solved"
        clone.advance(["ACTION2"])
        assert clone.play(["ACTION2", "ACTION1"])[-1].effect == "solved"


def test_a_clone_that_is_not_the_live_game_fails_its_probe():
    tank = Library().find("tank")
    with Clone(tank) as clone, Player(tank) as live, pytest.raises(Diverged, match="not the live game"):
        clone.probe(live.follow(["ACTION4"]))
