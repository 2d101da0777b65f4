import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import api
from harness.agents import agent_kinds
from harness.runs.terms import parse_plan
from ledger.errors import BadInput, CannotCheck, Refused
from tests.support import ROOT, route

EXAMPLE = (ROOT / "registrations/first-level.toml").read_text()
TANK = {"tank": route("tank")[:7]}


def git(book, *arguments):
    identity = ["-c", "user.name=t", "-c", "user.email=t@localhost"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=book.project, text=True).strip()


def register_example(book, text=EXAMPLE):
    book.commit({"first.toml": text, "moves/tank.txt": "\n".join(route("tank"))})
    return api.register(book.workspace, book.project / "first.toml")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("falsifier =", "falsifer =", "Unknown key 'falsifer'. Did you mean 'falsifier'?"),
        ("actions = 10", "action = 10", "Unknown key 'budget.action'. Did you mean 'actions'?"),
        ("moves = ", "move = ", "Unknown key 'agent.move'. Did you mean 'moves'?"),
        ("actions = 10", "actions = 10\nruns = 2", "A key below [budget] belongs to that table"),
        ('"competition" ', '"compete" ', "mode cannot be 'compete'. Did you mean 'competition'?"),
        ('"script"', '"scrip"', "agent.kind cannot be 'scrip'. Did you mean 'script'?"),
        ("runs = 1", "runs = 0", "runs cannot be 0. Expected a whole number >= 1"),
        ("runs = 1", "runs = true", "runs cannot be True"),
        ('["tank"]', '"tank"', "games cannot be 'tank'. Expected a list in [ ]"),
        ("usd = 0", "usd = nan", "budget.usd is NaN"),
        ("usd = 0", "usd = -1", "budget.usd is -1"),
        (
            "levels_completed >= 1",
            "level_completed >= 1",
            "target: There is no variable 'level_completed'. Did you mean",
        ),
        ("levels_completed >= 1", "levels_completed", "not a condition"),
        ("levels_completed >= 1", "3 ** 500000 > score", "exponent from 0 to 16"),
        ("levels_completed >= 1", "(9 ** 9) ** 9 > score", "no power in its base"),
        ("levels_completed >= 1", "open(1) == 1", "target: "),
        ('name = "first-level"', "", "The key name is missing"),
        ('name = "first-level"', 'name = "a b"', "name cannot be 'a b'"),
        ("[budget]", "[budget", "not valid TOML"),
    ],
)
def test_a_mistake_is_named(old, new, message):
    with pytest.raises(BadInput, match=re.escape(message)):
        parse_plan(EXAMPLE.replace(old, new, 1).encode(), "first.toml", agent_kinds())


def test_a_file_as_windows_saves_it_means_the_same():
    saved = "\ufeff" + EXAMPLE.replace("\n", "\r\n").replace('"competition" ', '"Competition" ')
    assert parse_plan(saved.encode(), "", agent_kinds()) == parse_plan(EXAMPLE.encode(), "", agent_kinds())
    with pytest.raises(BadInput, match="Save it as UTF-8"):
        parse_plan(saved.encode("utf-16"), "", agent_kinds())


@given(
    st.sampled_from(re.findall(r"(?m)^\w+ = \S+", EXAMPLE)),
    st.sampled_from(["1e999999999", "[]", "{}", "[[1]]", "1979-05-27", '""', "-0.0", "inf", "9" * 5000]),
)
def test_any_value_gives_terms_or_a_message(line, value):
    text = re.sub(rf"(?m)^{re.escape(line)}.*", f"{line.split()[0]} = {value}", EXAMPLE)
    try:
        assert parse_plan(text.encode(), "first.toml", agent_kinds()).terms.name == "first-level"
    except BadInput as error:
        message = str(error)
        assert message.startswith("first.toml")


def test_a_registration_cannot_be_edited_only_withdrawn(book):
    register_example(book)
    with pytest.raises(Refused, match="cannot be edited"):
        register_example(book, EXAMPLE.replace("runs = 1", "runs = 9").replace("first-level", "First-Level"))
    api.withdraw(book.workspace, "first-level", "A typo.")
    with pytest.raises(Refused, match="withdrawn"):
        book.run("first-level")
    shown = api.show(book.workspace, "first-level")
    assert (shown["runs_allowed"], shown["withdrawal_reason"], shown["file"]) == (1, "A typo.", EXAMPLE)
    assert book.audit().verdict == "holds"


@pytest.mark.parametrize("how", ["edited", "hidden from git status", "deleted", "untracked", "staged"])
def test_a_dirty_tree_is_refused_by_name(book, how):
    book.commit({"notes.txt": "one"} if how not in ("untracked", "staged") else {"other.txt": ""})
    (book.project / "notes.txt").write_text("two")
    if how == "hidden from git status":
        git(book, "update-index", "--assume-unchanged", "notes.txt")
        assert git(book, "status", "--short") == ""
    elif how == "deleted":
        (book.project / "notes.txt").unlink()
    elif how == "staged":
        git(book, "add", "notes.txt")
    with pytest.raises(Refused, match=r"clean tree.*: notes\.txt"):
        register_example(book)
    assert not book.workspace.ledger.exists()


def test_git_replace_cannot_hide_an_edit(book):
    book.commit({"notes.txt": "one"})
    (book.project / "notes.txt").write_text("two")
    git(book, "replace", git(book, "rev-parse", "HEAD:notes.txt"), git(book, "hash-object", "-w", "notes.txt"))
    with pytest.raises(Refused, match=r"notes\.txt"):
        register_example(book)


def test_the_ledger_is_not_dirt_even_when_it_is_committed(book):
    book.workspace = api.Workspace(book.project / "evidence")
    book.commit({"evidence/.gitkeep": ""})
    book.play("one", TANK)
    book.play("two", TANK)
    git(book, "add", "evidence")
    git(book, "commit", "-qm", "Keep the evidence")
    assert book.play("three", TANK).other_attempts == 2
    assert book.audit(repo=book.project).verdict == "holds"


def test_a_checkout_with_crlf_is_clean(book):
    book.commit({".gitattributes": "notes.txt eol=crlf", "notes.txt": "one\ntwo\n"})
    (book.project / "notes.txt").unlink()
    git(book, "checkout", "notes.txt")
    assert b"\r\n" in (book.project / "notes.txt").read_bytes()
    book.play("one", TANK)
    assert book.audit(repo=book.project).verdict == "holds"


def test_moves_are_checked_before_a_run_can_be_wasted(book):
    with pytest.raises(BadInput, match=r"tank\.txt:2: 'UP' is not a move"):
        book.script("typo", {"tank": ["ACTION1", "UP"]})
    with pytest.raises(BadInput, match=r"should be in gone/tank\.txt"):
        register_example(book, EXAMPLE.replace("moves/{game}", "gone/{game}"))


def test_a_game_that_cannot_load_is_refused(book):
    book.add_game("bust", "raise ValueError('no levels')")
    assert book.cli("games", "--games", book.workspace.games).status == 0
    with pytest.raises(CannotCheck, match="bust-v1 failed: ValueError: no levels"):
        book.script("bust", {"bust": ["ACTION1"]})
    assert api.status(book.workspace).registrations == []


def test_a_script_with_no_move_is_refused(book):
    with pytest.raises(BadInput, match="lists no move"):
        book.script("idle", {"glow": [], "tank": []})
    book.script("skips-one", {"glow": [], "tank": ["ACTION1"]})
