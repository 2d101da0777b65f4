"""What a command arm is given, and what it is refused."""

import pytest

from harness import api, project
from harness.agents.exam import leaks
from harness.games.library import Library
from harness.runs.views import output
from ledger.errors import BadInput, Refused
from tests.agents.scripted import DOWN, LEFT, LEVEL_ONE, RIGHT, UP, holds
from tests.agents.studies import command_arm, register
from tests.support import ROOT, rejections


def test_a_command_gets_only_the_files_that_are_named(book):
    book.commit({"agent.sh": "find . -type f | sort", "lib/a.txt": "a", "library.txt": "b", "notes.txt": "BOUND: 8"})
    register(book, command_arm('files = ["./lib/"]'), "attempts = 1")
    [row] = book.run("study").runs
    assert set(output(book.workspace, row.name).split()) == {"./agent.sh", "./lib/a.txt"}
    holds(book)


def test_what_is_known_to_be_the_answer_is_refused(book):
    tank = Library().find("tank").source.decode()
    given = {
        "a game, an answer or a secret": tank,
        "a game's source": f"{tank}\n# Changed.",
        "a world model of tank": (ROOT / "fixtures/models/tank/Model.lean").read_text(),
        "a route that wins": (ROOT / "registrations/moves/tank.txt").read_text(),
        "least budget": "The least cap is 8.",
    }
    for reason, text in given.items():
        book.commit({"agent.sh": "true", "lib/it": text})
        with pytest.raises(Refused, match=reason):
            register(book, command_arm('files = ["lib"]'), f"# {reason}")
    for keys, reason in {
        'read = ["lib"]': "lib/it holds the level's least budget",
        'files = ["study.toml"]': "may not have study.toml",
        'env = { MIN_CAP = "8" }': "env holds the level's least budget",
        f'env = {{ PLAN = "{" ".join([UP, *LEVEL_ONE]).lower()}" }}': "env holds a route",
    }.items():
        with pytest.raises(Refused, match=reason):
            register(book, command_arm(keys))
    with pytest.raises(BadInput, match="git has no lob"):
        register(book, command_arm('files = ["lob"]'))
    book.commit({"lib/it": f"The least cap is 80. {' '.join([UP, DOWN, LEFT, RIGHT] * 9)} ACTION6 99 99"})
    register(book, command_arm('files = ["lib"]'))


def test_a_bundle_is_refused(book, monkeypatch):
    book.workspace.writer().close()
    book.commit({"agent.sh": "true"})
    api.export(book.workspace, book.project / "it.zip")
    project.commit(book.project, "Add a bundle", "it.zip", plain=True)
    monkeypatch.setattr(leaks, "_MOST_READ", (book.project / "it.zip").read_bytes().index(b"blobs.pack"))
    for key in ("files", "read"):
        with pytest.raises(Refused, match=r"it\.zip holds a bundle of evidence"):
            register(book, command_arm(f'{key} = ["it.zip"]'))


def test_the_audit_finds_an_answer_that_was_let_through(book, monkeypatch):
    book.commit({"agent.sh": "echo BOUND: 8"})
    with monkeypatch.context() as patch:
        patch.setattr(leaks, "refuse_leaks", lambda *_: None)
        register(book, command_arm("seconds = 9"))
    assert "agent.sh holds the level's least budget" in rejections(book.audit())["study-secrecy"]


def test_the_result_says_that_an_arm_had_no_sandbox(book):
    arm = '[[arm]]\nname = "loose"\nagent = { kind = "command", command = ["true"], sandbox = false }\n'
    register(book, arm, "attempts = 1")
    book.run("study")
    assert "1 run(s) had the network or no sandbox" in holds(book)["study-result"].statement
