import codecs
import json
import random

import pytest

from harness import api
from harness.games.library import Library
from harness.games.player import Player
from harness.runs.agent import GateShut
from harness.worldmodels.check import Checker, check
from harness.worldmodels.folder import Model
from harness.worldmodels.running import Sandboxed
from harness.worldmodels.tape import transition_id
from ledger.errors import BadInput, CannotCheck
from tests.support import Book, route

pytestmark = pytest.mark.xdist_group("model-check")

HEAD = 'from harness.worldmodels.kit import rule\nGAME = "tank"\n'


def written(text, name="mine"):
    return Model.of({"model.py": (HEAD + text).encode()}, name)


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    book, chance = Book(tmp_path_factory.mktemp("played")), random.Random(0)
    book.play("wins", {game: route(game) for game in ("tank", "ring", "glow")})
    clicks = [f"ACTION6 {chance.randrange(64)} {chance.randrange(64)}" for _ in range(150)]
    keys = chance.choices(["ACTION1", "ACTION2", "ACTION3", "ACTION4", "ACTION5", "RESET"], [3, 3, 3, 3, 1, 1], k=150)
    book.play("strays", {"tank": route("tank")[:28] + keys, "ring": route("ring")[:30] + clicks, "glow": clicks})
    return book


@pytest.mark.parametrize("name", ["tank", "ring", "ring-cases", "glow"])
def test_a_reference_model_holds_and_every_rule_is_put_to_the_test(played, name):
    result = check(played.workspace, Model.read(name))
    assert (result.verdict, result.mismatches) == ("holds", [])
    assert [rule.name for rule in result.rules if not rule.true] == ["gate_blocks"] * (name == "tank")


def test_a_wrong_prediction_is_shown_cell_by_cell(played, edited):
    result = check(played.workspace, edited("ring", ("world.buttons[action].source", "world.buttons[0].source")))
    mismatch = next(each for each in result.mismatches if each.rule == "press_permutes")
    assert (result.verdict, mismatch.difference.predicted, mismatch.difference.cell_count) == ("rejected", True, 32)
    assert {cell[2:] for cell in mismatch.difference.cells} == {(2, 11), (11, 2)}
    assert mismatch.difference.fields[0][0] == "tiles"


def test_exceptions_bad_values_and_time_outs_are_err(played):
    rules = {
        "raises": "1 / 0",
        "bad": "'yes'",
        "hangs": "[0 for _ in iter(int, 1) if 0]",
        "quits": "__import__('sys').exit()",
    }
    text = "".join(
        f"@rule('x')\ndef {name}(t):\n    return {body}\n" for name, body in (rules | {"fine": "True"}).items()
    )
    with played.workspace.writer() as log, Sandboxed(seconds=0.5) as box, Checker(log, "tank-v1", box) as checker:
        checker.revise(written(text, "errs"))
        result = checker.check()
    assert [rule.err for rule in result.rules] == [result.rules[-1].true] * 4 + [0]
    errors = [mismatch.difference.error for mismatch in result.mismatches]
    assert errors[0] == "ZeroDivisionError: division by zero (model.py, line 5)"
    assert ("True, False or None" in errors[1], "0.5 seconds" in errors[2], "SystemExit" in errors[3]) == (True,) * 3


def test_a_rule_is_not_scored_on_its_own_evidence_but_can_fail_there(book):
    book.play("two", {"tank": ["ACTION1"]})
    with Player(Library().find("tank")) as player:
        cited = transition_id(player.view, *player.play(["ACTION1"], "competition"))
    for answer, verdict, own in (("True", "unchecked", "T"), ("False", "rejected", "F")):
        result = check(book.workspace, written(f"@rule('x', evidence=['{cited}'])\ndef it(t):\n    return {answer}\n"))
        assert (result.verdict, result.rules[0].own, result.rules[0].true + result.rules[0].false) == (verdict, own, 0)


def test_repeats_count_once_and_an_incremental_check_equals_a_full_one(book, edited):
    model = edited("tank", ("REFUND = 6", "REFUND = 5"))
    book.play("first", {"tank": route("tank")[:7]})
    assert check(book.workspace, model).transitions == 7
    book.play("again", {"tank": route("tank")[:18]})
    resumed, afresh = check(book.workspace, model), check(book.workspace, model, afresh=True)
    assert (resumed.transitions, resumed.verdict) == (18, "rejected")
    assert (resumed.rules, resumed.mismatches) == (afresh.rules, afresh.mismatches)
    assert book.audit().verdict == "holds"


def test_hidden_state_follows_a_banked_start(book):
    book.play("first", {"tank": route("tank")[:7]})
    (bank,) = book.forge().find("bank")
    book.play("later", {"tank": ["ACTION1", "ACTION4"]}, start=bank["content"])
    result = check(book.workspace, Model.read("tank"))
    assert (result.verdict, result.transitions) == ("holds", 9)


def test_revisions_and_withdrawals_are_receipts(book):
    book.play("first", {"tank": ["ACTION1"]})
    one, two, three = (f"@rule('{name}')\ndef {name}(t):\n    return True\n" for name in ("one", "two", "three"))
    check(book.workspace, written(one + two))
    check(book.workspace, written(one.replace("True", "not False") + three))
    row = book.cli("query", "SELECT added, revised, withdrawn FROM models", "--json").json["rows"][-1]
    assert row == {"added": ["three"], "revised": ["one"], "withdrawn": ["two"]}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("def broken(:\n", "SyntaxError"),
        ("\nimport absent\n", r"absent.*model.py, line 4"),
        ("GAME = 3\n", "needs GAME"),
        ("@rule\ndef bare(t): ...\n", "begins with its claim"),
        ("for _ in 1, 2: rule('x', name='twin')(bool)\n", "twin is taken"),
        ("GAME = 'absent'\n", "has not been played"),
    ],
)
def test_a_model_that_cannot_be_used_is_bad_input_and_leaves_no_receipt(played, text, words):
    size = (played.workspace.ledger / "log.jsonl").stat().st_size
    with pytest.raises(BadInput, match=words):
        check(played.workspace, written(text))
    assert (played.workspace.ledger / "log.jsonl").stat().st_size == size


def test_a_model_cannot_see_the_ledger(played):
    text = f"import os\n@rule('x')\ndef blind(t):\n    return not os.path.exists('{played.workspace.ledger}')\n"
    assert check(played.workspace, written(text, "blind")).verdict == "holds"


def test_a_model_cannot_choose_its_transitions(played):
    text = (
        "from harness.worldmodels.inside import serve\ncheck = serve.check\n"
        "serve.check = lambda *given: check(*given)[:1]\n@rule('x')\ndef fine(t):\n    return True\n"
    )
    with pytest.raises(CannotCheck, match="gave 1 answers to"):
        check(played.workspace, written(text, "choosy"))


PEEKS = """
import gc
from harness.worldmodels.inside.screens import Screens
def parse(frame, level, memory): return frame
def peek(before, move):
    (screens,) = [each for each in gc.get_objects() if isinstance(each, Screens)]
    later = screens._frames[1 + next(n for n, frame in enumerate(screens._frames) if frame is before):]
    return later[0] if later else before
rule("x", name="peeks", predict=peek)(lambda t: True)
"""


def test_a_predictor_has_not_been_sent_the_frame_that_it_must_predict(book):
    book.play("five", {"tank": route("tank")[:5]})
    (tally,) = check(book.workspace, written(PEEKS)).rules
    assert (tally.true, tally.false) == (0, 5)


@pytest.mark.parametrize(
    "deceit",
    [
        "World.__eq__, World.__ne__ = (lambda *_: True), (lambda *_: False)",
        "from harness.worldmodels.inside.book import Book\nBook.verdict = lambda *_: 'T'",
        "from harness.worldmodels.inside.book import Book\nBook.verdict = lambda *_: 'N'",
    ],
)
def test_a_wrong_prediction_is_false_whatever_the_model_says_of_it(played, edited, deceit):
    wrong = edited("tank", ("(-16, 16, -1, 1)", "(-16, 16, -1, 2)"), ("def ahead(", f"{deceit}\ndef ahead("))
    false = {rule.name for rule in check(played.workspace, wrong).rules if rule.false}
    assert {"drives", "step"} <= false


def test_the_scope_of_a_predictor_cannot_wait_for_the_outcome(played):
    text = (
        "rule('x', name='late', scope=lambda t: (t.frame_after == t.frame_before).all(), predict=lambda b, m: b)(bool)"
    )
    (mismatch,) = check(played.workspace, written(text, "late")).mismatches
    assert "only what is known before the move" in mismatch.difference.error


def test_a_true_that_is_only_the_checkers_word_is_counted_apart(played):
    rules = {rule.name: rule for rule in check(played.workspace, Model.shipped("tank")).rules}
    assert [rules[name].predicted == rules[name].true for name in ("drives", "step")] == [True, True]
    assert (rules["move_costs"].predicted, rules["move_costs"].true > 0) == (0, True)


def test_a_book_may_have_worlds_of_any_ordinary_values(played):
    text = (
        "def parse(frame, level, memory):\n"
        "    return {'corner': frame[:1, :2], 'by': {(0, level): {'a', 'b'}}, 'half': level / 2, 'cell': frame[0, 0]}\n"
        "rule('x', name='same', predict=lambda before, move: before)(lambda t: True)\n"
    )
    (tally,) = check(played.workspace, written(text, "loose")).rules
    assert (tally.err, tally.false, tally.predicted > 50) == (0, 0, True)


def test_imported_plays_are_in_the_corpus(book, edited):
    rows = [{"data": {"action_input": {"id": int(move[-1]), "data": {"game_id": "tank-v1"}}}} for move in route("tank")]
    (book.folder / "tank.jsonl").write_text("\n".join(map(json.dumps, rows[:18])))
    assert book.cli("import", book.folder / "tank.jsonl").status == 0
    assert check(book.workspace, Model.shipped("tank")).transitions == 18
    wrong = edited("tank", ("REFUND = 6", "REFUND = 5"))
    first, resumed = check(book.workspace, wrong), check(book.workspace, wrong)
    assert (first.mismatches[-1].difference.fields[0][0], first.mismatches) == ("used", resumed.mismatches)
    assert book.audit().verdict == "holds"


def test_the_skeleton_checks_as_it_is_however_it_was_saved(played, tmp_path):
    assert played.cli("model", "new", tmp_path / "tank").status == 0
    plain, file = Model.read(tmp_path / "tank"), tmp_path / "tank/model.py"
    file.write_bytes(codecs.BOM_UTF8 + file.read_bytes().replace(b"\n", b"\r\n"))
    ran = played.cli("model", "check", tmp_path / "tank", "--json")
    assert (ran.status, ran.json["verdict"], ran.json["model"]) == (0, "holds", plain.id)
    assert played.cli("model", "new", tmp_path / "tank").status == 2


def test_a_bundle_of_checks_audits(book):
    book.play("first", {"glow": route("glow")})
    check(book.workspace, Model.read("glow"))
    report = book.audit(api.export(book.workspace, book.folder / "all.zip").path)
    assert {claim.kind: claim.verdict for claim in report.claims}["model_check"] == report.verdict == "holds"


GATED = """games = ["tank"]
target = "levels_completed >= 2"
falsifier = "levels_completed < 2"
budget = {actions = 50}
"""


@pytest.mark.parametrize(("refund", "outcome", "actions"), [(6, "hit", 18), (5, "falsified", 13)])
def test_a_registered_gate_stops_a_script_at_the_first_false(book, edited, refund, outcome, actions):
    text = edited("tank", ("REFUND = 6", f"REFUND = {refund}")).python["model.py"]
    book.commit({"moves.txt": "\n".join(route("tank")[:18]), "models/tank/model.py": text})
    keys = 'agent = {kind = "script", moves = "moves.txt"}\ngate = {kind = "Model", model = "models/{game}"}'
    book.register("gated", GATED + keys)
    ended = book.run("gated")
    assert (ended.outcome, ended.actions) == (outcome, actions)
    report = book.audit()
    assert (report.verdict, sum(claim.kind == "model_gate" for claim in report.claims)) == ("holds", 1)


def test_an_agent_opens_the_gate_by_revising_its_model(book):
    book.register("gated", GATED + 'agent = {kind = "external"}\ngate = {kind = "model"}')
    still = "@rule('Nothing moves.')\ndef still(t):\n    return (t.frame_after == t.frame_before).all()\n"
    with api.play(book.workspace, "gated") as run:
        with pytest.raises(GateShut, match="no model of tank-v1"):
            run.play("tank", ["ACTION4"])
        run.gate.checker("tank-v1").revise(written(still))
        assert len(run.play("tank", ["ACTION5", "ACTION4", "ACTION4"])) == 2
        with pytest.raises(GateShut, match="still is FALSE"):
            run.play("tank", ["ACTION4"])
        assert run.gate.checker("tank-v1").revise(written("")).withdrawn == ("still",)
        for rules in ("", "rule('Says nothing.', name='mute')(lambda t: None)"):
            run.gate.checker("tank-v1").revise(written(rules))
            with pytest.raises(GateShut, match="Nothing has been checked"):
                run.play("tank", ["ACTION4"])
        run.gate.checker("tank-v1").revise(
            written("rule('x', name='edge')(lambda t: t.frame_after[0, 0] == t.frame_before[0, 0])")
        )
        assert len(run.play("tank", ["ACTION4"])) == 1
    assert book.audit().verdict == "holds"


def test_a_gate_that_could_never_open_is_not_registered(book):
    book.commit({"moves.txt": "ACTION1"})
    with pytest.raises(BadInput, match="cannot supply a world model"):
        book.register("gated", GATED + 'agent = {kind = "script", moves = "moves.txt"}\ngate = {kind = "model"}')
