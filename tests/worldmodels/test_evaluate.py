import json

import pytest

from harness import api
from harness.games.moves import make_move
from harness.worldmodels.check import check
from harness.worldmodels.evaluate import evaluate
from harness.worldmodels.folder import Model
from harness.worldmodels.simplify import simplify
from tests.support import Book, route

pytestmark = pytest.mark.xdist_group("model-evaluate")


def without_lean(model):
    return Model.of({path: text.encode() for path, text in model.python.items()}, model.name)


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    book = Book(tmp_path_factory.mktemp("played"))
    book.play("wins", {"ring": ["ACTION6 0 0", *route("ring")], "glow": route("glow"), "tank": route("tank")})
    return book


@pytest.mark.parametrize("name", ["glow", *(pytest.param(name, marks=pytest.mark.slow) for name in ("ring", "tank"))])
def test_a_reference_model_passes_its_test(played, name):
    found = evaluate(played.workspace, Model.shipped(name), moves=20 if name == "glow" else 200)
    assert (found.verdict, found.wins_replay, found.lean_differs) == ("holds", True, 0), str(found)
    assert found.unseen.predicted == found.unseen.transitions > 50
    assert sum(plan.wins for plan in found.plans) >= 4


def test_a_plan_from_a_wrong_model_loses_in_the_engine(played, edited):
    model = without_lean(
        edited("glow", ("1: ((0, 0), (0, -1), (0, 1), (-1, 0), (1, 0))", "1: ((0, 0),)"), ("MECHANICS", "UNUSED"))
    )
    found = evaluate(played.workspace, model, moves=4)
    assert (found.verdict, [plan.wins for plan in found.plans]) == ("rejected", [False, True, True, True])
    assert "A plan made in the model fails in the engine." in found.reasons


def test_a_model_that_finds_no_win_does_not_pass(played, book, edited):
    model = without_lean(edited("glow", ("return all(world.lit)", "return False"), ("MECHANICS", "UNUSED")))
    found = evaluate(played.workspace, model, moves=1)
    assert found.verdict == "rejected"
    assert "The model has no win in a level that has been won: 1, 2, 3" in " ".join(found.reasons)
    found = evaluate(book.workspace, model, moves=4)
    assert "No win is planned or recorded in these levels: 1, 2, 3, 4." in found.reasons


def test_wins_after_the_freeze_count_and_their_screens_stay_unseen(book, edited):
    model = without_lean(edited("glow", ("MECHANICS", "UNUSED")))
    before = evaluate(book.workspace, model, moves=4)
    book.play("wins", {"glow": route("glow")})
    after = evaluate(book.workspace, model, moves=4)
    assert (before.wins, after.wins, after.unseen) == (0, 4, before.unseen)
    assert book.cli("audit", "--json").json["verdict"] == "holds"


def test_three_rules_generalise_to_one(played):
    found = simplify(played.workspace, Model.shipped("ring-cases"), Model.shipped("ring"))
    assert (found.verdict, found.change, len(found.replaced), found.by) == (
        "holds",
        "generalisation",
        3,
        ["press_permutes"],
    ), str(found)
    assert found.rejected_after >= found.rejected_before > 0


def ring_book(*rules):
    """Each rule is a name, a scope and a check."""
    text = "".join(
        f"rule('x', name='{name}', scope=lambda t: {scope})(lambda t: {body})\n" for name, scope, body in rules
    )
    head = "from board import *\nfrom harness.worldmodels.kit import rule\nGAME = 'ring'\n"
    head += "def moved(t):\n    return t.after.tiles == tuple(t.before.tiles[n] for n in pressed(t).source)\n"
    head += (
        "def half(t, k):\n    return t.after.tiles[k::2] == tuple(t.before.tiles[n] for n in pressed(t).source)[k::2]\n"
    )
    return Model.of({"model.py": (head + text).encode(), "board.py": Model.shipped("ring").files["board.py"]}, "book")


WHOLE = [("whole", "pressed(t)", "moved(t)")]
HALVES = [(f"half{k}", "pressed(t)", f"half(t, {k})") for k in (0, 1)]
KINDS = [
    (f"kind{k}", f"pressed(t) and pressed(t).kind == {k}", f"pressed(t).kind == {k} and moved(t)") for k in range(3)
]
ALIKE = [(name, scope, "moved(t)") for name, scope, _ in KINDS]


@pytest.mark.parametrize(
    ("change", "old", "new", "words"),
    [
        ("composition", HALVES, WHOLE, "no Simplify.lean"),
        ("decomposition", WHOLE, HALVES, "no Simplify.lean"),
        ("specialisation", WHOLE, KINDS, "no Simplify.lean"),
        ("specialisation", WHOLE, ALIKE, "would do for all"),
        ("specialisation", WHOLE, KINDS[:2], "no longer covered"),
        ("generalisation", KINDS, [("lax", "pressed(t)", "True")], "rejected no longer is"),
        ("generalisation", HALVES, WHOLE, "not in exactly one case"),
        ("composition", [*HALVES, ("all", "pressed(t)", "moved(t) and True")], WHOLE, "One part alone"),
    ],
)
def test_each_kind_has_its_check(played, change, old, new, words):
    found = simplify(played.workspace, ring_book(*old), ring_book(*new), change)
    assert found.verdict == ("unchecked" if "lean" in words else "rejected"), str(found)
    assert words in " ".join(found.reasons)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "old", "new"),
    [
        ("specialisation", "ring", "ring-cases"),
        ("decomposition", "ring", "ring-parts"),
        ("composition", "ring-parts", "ring-joined"),
    ],
)
def test_each_other_kind_is_proved_in_lean(played, change, old, new):
    found = simplify(played.workspace, Model.shipped(old), Model.shipped(new), change)
    assert (found.verdict, found.universal_property) == ("holds", True), str(found)


@pytest.mark.slow
def test_the_model_of_lp85_holds_on_its_real_traces_and_its_wins_replay_in_lean(book, shared, real_games):
    book.workspace = api.Workspace(book.workspace.ledger, real_games)
    win = json.loads((shared / "arc/wins/lp85-305b61c3.json").read_text())["actions"]
    rows = [
        json.loads(line)["data"]["action_input"]
        for line in (shared / "arc/playback/lp85.jsonl").read_text().splitlines()
    ]
    book.play("win", {"lp85": [make_move(*action) for action in win]})
    book.play(
        "playback",
        {"lp85": [make_move(row["id"], row["data"].get("x"), row["data"].get("y")) for row in rows]},
        actions=1000,
    )
    checked = check(book.workspace, Model.shipped("lp85"))
    print(checked)
    assert (checked.verdict, checked.transitions > 300) == ("holds", True)
    found = evaluate(book.workspace, Model.shipped("lp85"), moves=40)
    print(found)
    assert (found.verdict, found.wins_replay, found.wins >= 8) == ("holds", True, True)
