import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.agents.priors import keeping, mining
from harness.agents.priors.keys import giveaway
from harness.games.library import Library
from ledger.errors import BadInput, Refused
from tests.agents.scripted import DOWN, LEFT, LEVEL_ONE, RIGHT, UP, call, holds, play, results, told

DRIVES = 'mechanic = { action = 4, does = "moves right", colour = 9 }'
ALWAYS = DRIVES.replace(" }", ", always = true }")


def add(book, name, text, *lines):
    (file := book.folder / "rows.toml").write_text(
        "\n".join(["[[row]]", f'name = "{name}"', f'text = "{text}"', *lines])
    )
    return keeping.add(book.workspace, file)[0]


def standing(book):
    return {row.name: row.status for row in keeping.listing(book.workspace)}


def test_tiers_are_stamped_from_evidence(book):
    book.play("won", {"tank": LEVEL_ONE})
    book.play("poked", {"tank": [RIGHT]})
    assert add(book, "a", "It drives.", 'run = "won"', DRIVES).tier == "verified_by_winning"
    assert add(book, "b", "It drives.", 'run = "poked"', DRIVES).tier == "hypothesis"
    assert (
        add(book, "c", "It drives.", 'run = "poked"', DRIVES, f'experiment = ["{RIGHT}"]').tier == "confirmed_on_clone"
    )
    with pytest.raises(Refused, match="experiment contradicts it"):
        add(book, "d", "It drives.", 'run = "poked"', ALWAYS, f'experiment = ["{RIGHT}", "{RIGHT}"]')
    with pytest.raises(BadInput, match="has no tier"):
        add(book, "e", "Trust me.", 'tier = "verified_by_winning"')
    with pytest.raises(Refused, match="is taken"):
        add(book, "a", "Other words.")
    holds(book)


def test_a_phantom_control_is_refused(book):
    book.play("won", {"tank": LEVEL_ONE})
    release = 'mechanic = { action = 5, does = "grows", colour = 9 }'
    for text, lines, reason in [
        ("A release input puts the platform down.", ['run = "won"', release], "No witness.*no such move"),
        ("A release input puts the platform down.", ['game = "tank-v1"', release], "needs an action-log witness"),
        ("ACTION5 lets go of what is held.", [], "speaks of ACTION5"),
        ("It drives, and action 5 lets go.", ['run = "won"', DRIVES], "speaks of ACTION5"),
    ]:
        with pytest.raises(Refused, match=reason):
            add(book, "phantom", text, *lines)
    assert standing(book) == {}


def test_a_note_dies_when_its_level_is_won(book):
    book.play("close", {"tank": LEVEL_ONE[:-1]})
    note = "This game is one move from cracking."
    assert add(book, "note", note, 'run = "close"').status == "standing"
    book.play("won", {"tank": LEVEL_ONE})
    assert standing(book) == {"note": "stale"}
    with pytest.raises(Refused, match="It is stale"):
        add(book, "again", note, 'run = "close"')
    assert note not in told(play(book, "later", ["No."], priors=True)[1].requests[0])
    holds(book)


def test_a_row_dies_when_its_game_changes(book):
    source = Library().find("tank").source.decode().replace("class Tank(", "class Cart(")
    book.add_game("cart", source)
    book.play("first", {"cart": [RIGHT]})
    add(book, "drives", "It drives.", 'run = "first"', DRIVES)
    book.add_game("cart", source.replace("REFUND = 1, 1, 2, 6", "REFUND = 1, 1, 2, 5"))
    assert standing(book) == {"drives": "stale"}
    assert "drives" not in told(play(book, "later", ["No."], games=["cart"], priors=True)[1].requests[0])


@pytest.mark.parametrize(
    "text",
    [
        "ACTION4, ACTION4, action2",
        "go Right, right and DOWN",
        "RRDDRRU",
        "r2 d2 r2 u",
        "4 4 2 2 4 4 1",
        "→→↓↓",
        "right x3",
        "left four times",
        "click 12, 40",
        "ri\u200bght, right, up",
        "The least cap is 8.",
    ],
)
def test_answer_keys_are_recognised(text):
    assert giveaway(text)


def test_an_answer_key_is_refused_and_the_starter_set_is_not(book):
    with pytest.raises(Refused, match="answer key"):
        add(book, "key", ", ".join(LEVEL_ONE))
    assert not giveaway("The controls are often up, down, left and right.")
    rows = book.cli("priors", "add", "--starter", "--json").json["rows"]
    assert {(row["tier"], row["author"]) for row in rows} == {("hypothesis", "model")}
    assert len(keeping.add(book.workspace, keeping.STARTER)) == len(rows) == len(standing(book))


@given(st.lists(st.sampled_from([UP, DOWN, LEFT, RIGHT]), min_size=3), st.sampled_from([" ", ", ", "\n", " then "]))
def test_no_route_passes(moves, between):
    assert giveaway(between.join(moves))


def test_an_experiment_outranks_a_prior(book):
    book.play("poked", {"tank": [RIGHT]})
    add(book, "unstoppable", "Nothing stops it.", 'run = "poked"', ALWAYS)
    _, server = play(book, "tests-it", [call("act", moves=[RIGHT] * 3), "So."], priors=True)
    assert "unstoppable [hypothesis, " in told(server.requests[0])
    assert "contradicted unstoppable (it stays)" in results(server)[0]
    add(book, "late", "Nothing stops it.", 'run = "poked"', ALWAYS)
    assert standing(book) == {"unstoppable": "on_trial", "late": "standing"}
    assert [row["status"] for row in book.cli("priors", "check", "--json").json["rows"]] == ["on_trial"] * 2
    assert "stops" not in told(play(book, "later", ["No."], priors=True)[1].requests[0])
    assert "trial" in holds(book)


def test_memory_crosses_runs_only_if_registered_and_holds_no_route(book):
    script = [call("remember", text="Mind the gauge."), call("remember", text="right, right, down"), "Bye."]
    assert "answer key" in results(play(book, "first", script, memory=True)[1])[1]
    assert "Mind the gauge." in told(play(book, "second", ["Hm."], memory=True)[1].requests[0])
    assert "Mind the gauge." not in told(play(book, "third", ["Hm."], priors=True)[1].requests[0])
    holds(book)


def test_mining_transcribes_moves_and_not_metaphors(book):
    book.play("won", {"tank": LEVEL_ONE})
    lines = [
        "1-2: I place the blue thing by the gap",
        "3: the yellow door opens",
        "7: and that is the exit",
        "",
        "Watch the gauge.",
    ]
    (narration := book.project / "said.txt").write_bytes(b"\xef\xbb\xbf" + "\r\n".join(lines).encode())
    found = mining.mine(book.workspace, narration, "won")
    assert [reason[:32] for reason in found.refused] == [
        "Line 1: no control is taken from",
        "Line 2: no witness. Nothing that",
    ]
    (file := book.project / "rows.toml").write_text(book.cli("priors", "mine", "said.txt", "--run", "won").out)
    rows = keeping.add(book.workspace, file)
    assert [row.says[:46] for row in rows] == [
        "After ACTION4, blue (9) sometimes moves right.",
        "After ACTION1, the player sometimes wins. and ",
        "Watch the gauge.",
    ]
    assert {(row.tier, row.fault) for row in keeping.check(book.workspace)} == {("mined_from_narration", None)}
    narration.unlink(), file.unlink()
    given = told(play(book, "later", ["No."], priors=True)[1].requests[0])
    assert ("moves right" in given, "place" in given) == (True, False)
    holds(book)
