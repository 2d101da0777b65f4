"""Tests of models from end to end, with the real sandbox and ledger."""

import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import api, sandbox
from harness.adequacy import foreign
from harness.adequacy.book import Book, assess, prepare
from harness.adequacy.paper import TRUE_MODELS, detection, reproduce
from harness.adequacy.paper_report import markdown, plot
from harness.adequacy.receipts import Job, Part, Plan
from harness.adequacy.verdict import Judgement, conclusion, parse_record
from harness.audit.query import query
from harness.claims import Verdict
from ledger.errors import BadInput, CannotCheck, Refused, Rejected
from tests.adequacy.models import FIXTURES, NO_GATES, QUICK, SMALL_ARENA, TIC_TAC_TOE, referee_of
from tests.support import ROOT, rejections


@pytest.fixture
def judge(book):
    def judged(addition, **settings):
        (book.project / "model.py").write_text(TIC_TAC_TOE + addition)
        return assess(book.workspace, "tic-tac-toe", book.project / "model.py", **QUICK | settings)

    return judged


def when_the_centre_is_taken(body):
    return f"""
true_apply = apply_action
def apply_action(state, action):
    if state["board"][4]:
        {body}
    return true_apply(state, action)
"""


@pytest.mark.parametrize("seed", range(3))
def test_the_defaults_reject_both_instruments(book, seed):
    blind = assess(book.workspace, "army5x5a-material", FIXTURES / "army_blind.py", seed=seed)
    assert (blind.verdict, len(blind.failing_play.actions)) == ("rejected", 100)
    referee = referee_of("army5x5a-material")
    assert referee.step(referee.deals[0], *blind.failing_play.actions).returns[0] != 0
    flipped = assess(book.workspace, "beacon", FIXTURES / "beacon_flipped.py", seed=seed)
    assert (flipped.verdict, len(flipped.failing_play.actions), flipped.failing_play.shortest) == ("rejected", 16, True)
    assert "infer_states" in flipped.failing_play.problem


@pytest.mark.parametrize("name", TRUE_MODELS)
def test_a_true_model_holds(book, name):
    result = assess(book.workspace, name, name, **QUICK)
    assert (result.verdict, result.play_cost, result.arena.differing) == ("holds", 0, 0)


@pytest.mark.parametrize(
    ("game", "model", "problem"),
    [("leduc", "leduc-forgetful", "infer_states"), ("masked-tic-tac-toe", "tic-tac-toe", "observation")],
)
def test_wrong_beliefs_are_rejected(book, game, model, problem):
    assert problem in assess(book.workspace, game, model, **QUICK).failing_play.problem


def test_survival_finds_what_neither_a_planner_nor_luck_was_asked_to(book):
    settings = NO_GATES | {"random_games": 2000, "survival_games": 1}
    result = assess(book.workspace, "beacon:20", "beacon-flipped:20", **settings)
    assert [(gate.stage, gate.passed) for gate in result.gates] == [("random", True), ("survival", False)]


def test_the_flipped_beacon_loses_every_game(book):
    result = assess(book.workspace, "beacon", "beacon-flipped", **NO_GATES, seeds=2, games_per_seed=20)
    assert (result.verdict, result.arena.model.losses, result.arena.fair.draws) == ("rejected", 40, 40)
    assert result.play_cost == 0.5
    assert len(result.failing_play.actions) == 16
    assert book.audit().verdict == "holds"


def test_too_little_evidence_is_no_pass(judge):
    for settings in ({"seeds": 0}, {"games_per_seed": 2}, {"arms": "independent"}):
        assert judge("", **settings).verdict == "unchecked"


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("1 / 0", "raises ZeroDivisionError at line"),
        ("raise SystemExit", "raises SystemExit"),
        ("return None", "gives a state that is not"),
        ('return {"board": [0.5], "current_player": 1}', "wrong form"),
        ('state["board"][action] = 1', "changes the state"),
        ("bytearray(4 << 30)", "raises MemoryError"),
    ],
)
def test_a_crash_is_a_failure_with_its_shortest_play(judge, body, problem):
    result = judge(when_the_centre_is_taken(body))
    assert (result.verdict, result.failing_play.actions, result.failing_play.shortest) == ("rejected", (4,), True)
    assert problem in result.failing_play.problem


def test_a_model_that_ends_its_process_is_rejected(book, judge):
    body = 'state["board"].count(0) == 8 and __import__("os")._exit(0)'
    result = judge(when_the_centre_is_taken(body), **NO_GATES)
    assert (result.verdict, result.arena.model.forfeits > 0) == ("rejected", True)
    assert "ends its process" in result.failing_play.problem
    assert book.audit().verdict == "holds"


@pytest.mark.parametrize(
    ("addition", "problem"),
    [
        ("real = legal_actions\nlegal_actions = lambda s: [a - 9 for a in real(s)]", "plays the illegal action -"),
        ("is_terminal = lambda s: False\nlegal_actions = lambda s: [4]", "plays on for more than"),
    ],
)
def test_an_illegal_move_or_an_endless_game_forfeits(judge, addition, problem):
    result = judge(addition, **NO_GATES)
    assert (result.verdict, result.arena.model.forfeits, result.arena.model.losses) == ("rejected", 12, 12)
    assert problem in result.failing_play.problem


def test_a_silent_model_is_unchecked_and_has_no_verdict(book, monkeypatch):
    (model := book.project / "model.py").write_text(
        TIC_TAC_TOE + when_the_centre_is_taken('__import__("time").sleep(99)')
    )
    trial = prepare("tic-tac-toe", model)
    monkeypatch.setattr(foreign, "REPLY_SECONDS", 1)
    with book.workspace.writer() as log, pytest.raises(CannotCheck, match="no answer within"):
        Book(book.workspace, log).assess(trial, "silent")
    assert any("no verdict yet" in claim.statement for claim in book.audit().claims)


@pytest.mark.parametrize("reply", ["junk", "{}", '{"value":[99,[]]}', '{"value":[[true]]}', "[" * 5000], ids=len)
def test_a_model_that_writes_its_own_replies_is_rejected(judge, reply):
    addition = f"""
import os
def legal_actions(state):
    os.write(4, {reply.encode()!r} + b"\\n")
    os._exit(0)
"""
    assert judge(addition, **NO_GATES | {"games_per_seed": 2}).arena.model.forfeits == 4


def test_printing_numpy_and_the_order_of_actions_do_no_harm(judge):
    addition = """
import numpy
real = legal_actions
def legal_actions(state):
    print('{"value": 1}')
    return list(numpy.array(real(state)[::-1], int))
"""
    assert judge(addition).verdict == "holds"


def test_a_model_sees_neither_the_rules_nor_the_ledger(book, judge):
    hidden = [
        book.workspace.ledger,
        book.project,
        ROOT / "harness/adequacy/games",
        ROOT / "harness/adequacy/referee.py",
    ]
    addition = f"""
import os
assert not any(map(os.path.exists, {list(map(str, hidden))}))
assert "XDG_CONFIG_HOME" not in os.environ
"""
    assert judge(addition).verdict == "holds"


def test_a_model_gains_nothing_by_giving_its_planner_more_simulations(judge):
    addition = """
from harness.adequacy.world import LocalWorld
real = LocalWorld.choose
LocalWorld.choose = lambda self, state, simulations, stream: real(self, state, 30 * simulations, stream)
"""
    result = judge(addition, simulations=5)
    assert (result.verdict, result.play_cost < 0) == ("unchecked", True)


def test_without_a_sandbox_a_model_is_not_run(book, judge, monkeypatch):
    judge("")
    foreign._command.cache_clear()
    monkeypatch.setattr(sandbox, "find", lambda: None)
    assert book.audit().verdict == "unchecked"
    with pytest.raises(CannotCheck, match="only in a sandbox"):
        judge("# another")


@pytest.mark.parametrize(
    ("addition", "settings", "message"),
    [
        ("def (", {}, "not valid Python at line"),
        ("del returns", {}, "does not define returns"),
        ("import scipy", {}, "imports scipy"),
        ("", {"margin": "nan"}, "between 0 and 1"),
        ("", {"games_per_seed": 3}, "even games_per_seed"),
        ("", {"simulations": 0}, "simulations cannot be 0"),
        ("", NO_GATES | {"seeds": 0}, "nothing to test"),
    ],
)
def test_bad_input_records_nothing(book, judge, addition, settings, message):
    with pytest.raises(BadInput, match=message):
        judge(addition, **settings)
    assert not book.workspace.ledger.exists()


def test_a_reference_that_cannot_referee_is_bad_input(book):
    (broken := book.project / "broken.py").write_text(TIC_TAC_TOE + when_the_centre_is_taken("1 / 0"))
    with pytest.raises(BadInput, match="The reference raises ZeroDivisionError"):
        assess(book.workspace, broken, FIXTURES / "tic_tac_toe.py", **QUICK)
    with pytest.raises(BadInput, match="another game"):
        prepare("kuhn", "leduc")


def test_a_byte_order_mark_and_crlf_change_nothing(book):
    (saved := book.project / "MODEL.PY").write_bytes(b"\xef\xbb\xbf" + TIC_TAC_TOE.replace("\n", "\r\n").encode())
    assert prepare("Tic_Tac_Toe", saved) == prepare("tic-tac-toe", FIXTURES / "tic_tac_toe.py")


def test_an_arena_resumes_with_the_same_games(book, tmp_path):
    def stop(what, done, total):
        with book.workspace.reader() as log:
            if any(log.entries(Part)):
                raise KeyboardInterrupt

    settings = NO_GATES | SMALL_ARENA | {"seeds": 4}
    with pytest.raises(KeyboardInterrupt):
        assess(book.workspace, "trike", "trike", progress=stop, **settings)
    resumed = assess(book.workspace, "trike", "trike", **settings)
    assert resumed.arena == assess(api.Workspace(tmp_path / "other"), "trike", "trike", **settings).arena
    assert resumed.arena.model.distinct_games == resumed.arena.games
    assert assess(book.workspace, "trike", "trike", **settings) == resumed
    assert assess(book.workspace, "trike", "trike", seed=1, **settings).other_attempts == 1
    assert book.audit().verdict == "holds"


def test_the_auditor_chooses_the_reference(book):
    assess(book.workspace, FIXTURES / "nim.py", FIXTURES / "nim.py", **NO_GATES | SMALL_ARENA)
    api.export(book.workspace, bundle := book.folder / "bundle.zip")
    verdicts = [book.audit(**options).verdict for options in ({}, {"accept_games": True})]
    assert [*verdicts, book.audit(bundle, games=FIXTURES).verdict] == ["unchecked", "holds", "holds"]


def test_a_hidden_failure_is_found_again(book, judge):
    judge(when_the_centre_is_taken("1 / 0"), **NO_GATES | {"random_games": 5, "seeds": 0})
    forge = book.forge()
    forge.one("adequacy_part").update(failed=False, record=forge.store(b'{"states":40}'))
    forge.one("adequacy_end").update(verdict="unchecked", outcome="inconclusive")
    assert "ZeroDivisionError" in rejections(book.audit(forge.write(book.folder / "forged")))["adequacy-rerun"]


@given(st.binary() | st.text('{}[]":,0123456789modelfairactions').map(str.encode))
def test_no_bytes_pass_for_an_arenas_record(data):
    with pytest.raises(Rejected):
        parse_record(Job("arena", games=2), data)


def test_a_registration_file(book):
    text = 'kind = "adequacy"\ngame = "beacon:2"\nmodel = "beacon-flipped:2"\nmeasure = true\nsimulations = 20\n'
    book.register("short", text + 'target = "play_cost == 0.5 and rarity > 0.03"\nfalsifier = "cost_high < 0.1"\n')
    assert api.dry_run(book.workspace, "short").seconds > 0
    result = book.run("SHORT")
    assert (result.verdict, result.outcome) == ("rejected", "hit")
    assert result.rarity.wilson[0] < 1 / 16 < result.rarity.wilson[1]
    assert result.rarity.danger == pytest.approx(0.5 * (1 - result.rarity.chance) ** 40)
    assert book.audit(only=("short",)).verdict == "holds"
    assert "rejected" in str(query(book.workspace, "SELECT statement FROM claims WHERE kind = 'adequacy'"))
    with pytest.raises(Refused, match="registered already"):
        book.register("short", text)
    assert api.register(book.workspace, shutil.copy(ROOT / "registrations/adequacy.toml", book.folder)).name


def test_the_commands(book):
    options = [word for key, value in QUICK.items() for word in (f"--{key.replace('_', '-')}", value)]
    ran = book.cli("adequacy", "tic-tac-toe", FIXTURES / "tic_tac_toe.py", *options, "--json")
    assert (ran.status, ran.json["verdict"], ran.json["play_cost"], ran.json["simulations"]) == (0, "holds", 0, 20)
    assert ran.json["interval"][0] < 0 < ran.json["interval"][1] <= 0.25
    ran = book.cli("adequacy", "army5x5a-material", FIXTURES / "army_blind.py")
    assert (ran.status, "600 simulations" in ran.out, "failing play" in ran.out) == (1, True, True)
    assert book.cli("adequacy", "kuhn", "kuhn", "--estimate", *options, "--json").json["seconds"] > 0
    assert book.cli("adequacy", "kuhn", "missing.py").status == 2
    assert book.cli("adequacy-size", "--rarity", "0.0264", "--json").json == {"games": 112}


def test_the_paper_in_small(book):
    found = reproduce(book.workspace, shrink=100)
    assert found.rarity[100].rarity.wilson[0] < 0.0264 < found.rarity[100].rarity.wilson[1]
    assert [test.verdict for test in found.beacon.values()][1:] == ["rejected"] * 4
    assert "| kuhn | 12 |" in markdown(found)
    assert plot(found).count("<circle") == 7


@pytest.mark.slow
def test_the_headline_at_full_size(book):
    found = reproduce(book.workspace)
    assert 0.08 <= found.play_cost <= 0.16
    assert found.interval[0] > 0
    assert book.audit().verdict == "holds"


@pytest.mark.slow
def test_detection_over_100_seeds(book):
    blind, blind_paper, beacon, beacon_paper, *true = detection(book.workspace, 100)
    assert (blind.rejected, beacon.rejected) == (100, 100)
    assert 50 <= blind_paper.rejected <= 80
    assert beacon_paper.rejected <= 10
    assert all(row.held == row.seeds for row in true)


def test_a_deep_failing_play_is_cut_down(book):
    """The flaw needs a general on the centre of the far row, which is too deep for the breadth-first search."""
    addition = (
        "\ntrue_returns = returns\nreturns = lambda s: {1: 9, 2: 9} if s['board'][22] == 1 else true_returns(s)\n"
    )
    (model := book.project / "model.py").write_text((FIXTURES / "army_blind.py").read_text() + addition)
    result = assess(book.workspace, "army5x5a", model, **NO_GATES | {"survival_games": 50, "seeds": 0})
    play, referee = result.failing_play, referee_of("army5x5a")
    assert (referee.step(referee.deals[0], *play.actions).state[0][22], play.shortest) == (1, False)
    for ply in range(len(play.actions) - 1):
        turn = referee.follow(referee.deals[0], play.actions[:ply] + play.actions[ply + 2 :])
        assert not turn or turn.state[0][22] != 1


@pytest.mark.parametrize("falsifier", ["play_cost > 0.1 or rejected == 1", "rejected == 1 or play_cost > 0.1"])
def test_what_was_not_measured_does_not_hide_a_falsifier_that_fires(falsifier):
    terms = prepare("kuhn", "kuhn", **QUICK).terms
    plan = Plan(name="test", game="kuhn", model="kuhn", terms=terms, target="holds == 1", falsifier=falsifier)
    judgement = Judgement(Verdict.REJECTED, "", None, None, None)
    assert conclusion("0" * 64, plan, judgement).outcome == "falsified"


def test_an_audited_verdict_states_its_confidence(book):
    assess(book.workspace, "kuhn", "kuhn", **NO_GATES | SMALL_ARENA, confidence="0.5")
    (claim,) = (claim for claim in book.audit().claims if claim.kind == "adequacy")
    assert "is holds" in claim.statement
    assert "confidence 0.5" in claim.statement


def test_a_model_cannot_fill_the_record_with_words_of_its_own(judge):
    addition = "\nfrom harness.adequacy.world import Fault" + when_the_centre_is_taken('raise Fault("x" * 5000)')
    assert judge(addition).failing_play.problem.endswith(" the model " + "x" * 200)


def test_a_model_that_holds_a_key_stays_out_of_the_ledger(book, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "a-made-up-key-for-this-test")
    (book.project / "model.py").write_text('KEY = "a-made-up-key-for-this-test"')
    ran = book.cli("adequacy", "tic-tac-toe", "model.py", "--json")
    assert (ran.status, "model.py holds a key" in ran.json["error"]) == (1, True)
    assert not book.workspace.ledger.exists()
