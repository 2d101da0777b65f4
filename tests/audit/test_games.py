"""Whose game counts, and what a hostile one can do."""

import socket
import zipfile

import pytest

from harness import api, sandbox
from harness.games.host.client import Host, HostLimits
from harness.games.identity import Game, Identity
from harness.games.library import BUNDLED
from harness.games.player import Player
from harness.gate.playing import rewrite_game
from ledger import keys
from ledger.errors import CannotCheck
from ledger.verifier import open_evidence
from tests.support import rejections, route

SOURCE = (BUNDLED / "tank/v1/tank.py").read_text() + "\nMine = Tank  # private\n"
QUICK = HostLimits(seconds=3, memory_bytes=1 << 30)


@pytest.fixture
def private(book):
    book.add_game("mine", SOURCE, [10] * 5)
    book.play("own", {"mine": route("tank")[:7]})
    return book


def reasons(report):
    return " ".join(claim.reason for claim in report.claims)


def test_the_operator_does_not_choose_the_reference(private):
    assert (private.audit().verdict, "--accept-games" in reasons(private.audit())) == ("unchecked", True)
    assert private.audit(games=private.workspace.games).verdict == "holds"
    accepted = private.audit(accept_games=True)
    assert (accepted.verdict, "operator's own game" in reasons(accepted)) == ("holds", True)
    private.add_game("mine", SOURCE, [11] * 5)
    assert private.audit(games=private.workspace.games).verdict == "unchecked"


def test_audit_has_no_default_folder_of_games(private):
    private.workspace.games.rename(private.project / "environment_files")
    assert private.cli("audit").status == 3
    assert private.cli("audit", "--games", "environment_files").status == 0


def holds_source(path):
    with open_evidence(path) as evidence:
        evidence.verify()
        try:
            return evidence.blob(1, evidence.entry(1).receipt["source"]) == SOURCE.encode()
        except CannotCheck:
            return False


def test_a_private_source_is_withheld_by_default(private):
    made = api.export(private.workspace, path := private.folder / "own.zip")
    assert (made.withholds, holds_source(path)) == (["the source of the private game mine-v1"], False)
    assert "withholds the source of mine-v1" in reasons(private.audit(path, accept_games=True))
    assert private.audit(path, games=private.workspace.games).verdict == "holds"
    api.export(private.workspace, path, with_games=True)
    assert (holds_source(path), private.audit(path, accept_games=True).verdict) == (True, "holds")
    assert sorted(zipfile.ZipFile(path).namelist()) == ["blobs.pack", "checkpoint", "contents", "log.jsonl"]


def with_source(book, extra):
    """Evidence that an operator signed for a game with this code added."""
    forge = book.forge()
    rewrite_game(forge, "mine-v1", source=forge.store((SOURCE + extra).encode()))
    return forge.write(book.folder / "hostile")


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("while True: pass", "no answer within 3 seconds"),
        ("Tank.step = lambda self: __import__('time').sleep(999)", "no answer within 3 seconds"),
        ("hoard = bytearray(3 << 30)", "MemoryError"),
        ("open('/tmp/fill', 'wb').write(bytes(64 << 20))", "No space left"),
        ("print('Verdict: holds'); __import__('os')._exit(0)", "died"),
        (
            "import os\nfor fd in range(3, 20):\n    try: os.write(fd, b'\\xff' * 64)\n    except OSError: pass",
            "more than",
        ),
    ],
)
def test_a_hostile_game_is_unchecked(private, capfd, code, reason):
    report = private.audit(with_source(private, code), accept_games=True, host=QUICK)
    assert (report.verdict, reason in reasons(report)) == ("unchecked", True), reasons(report)
    assert "holds" not in capfd.readouterr().out


def test_a_foreign_game_reaches_no_file_key_or_listener(private, monkeypatch):
    monkeypatch.setenv("PLANTED_SECRET", "secret")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        attempts = [
            f"open({str(private.folder / 'written')!r}, 'w')",
            f"open({str(private.workspace.ledger / 'log.jsonl')!r})",
            f"os.listdir({str(keys.default_folder())!r})",
            f"open({str(BUNDLED / 'written')!r}, 'w')",
            "os.environ['PLANTED_SECRET']",
            f"socket.create_connection({listener.getsockname()}, 2)",
        ]
        tries = "".join(
            f"try: {attempt}; worked.append({n})\nexcept (OSError, KeyError): pass\n"
            for n, attempt in enumerate(attempts)
        )
        source = f"import os, socket\nworked = []\n{tries}raise ValueError(worked)"
        with pytest.raises(CannotCheck, match=r"ValueError: \[\]$"):
            Player(Game(Identity("mine-v1", "Mine", "0" * 64, ()), source.encode(), foreign=True))


def test_without_a_sandbox_own_games_run_and_foreign_ones_do_not(private, monkeypatch):
    monkeypatch.setattr(sandbox, "find", lambda: None)
    bare = Host(foreign=False)
    monkeypatch.setattr("harness.games.host.client._start_shared", lambda: bare)
    try:
        assert (bare.sandboxed, private.audit(games=private.workspace.games).verdict) == (False, "holds")
        report = private.audit(accept_games=True)
        assert (report.verdict, "only in a sandbox" in reasons(report)) == ("unchecked", True)
    finally:
        bare.close()


def drawing(expression):
    return SOURCE + f"import numpy, os, random\nCamera.render = lambda *_: numpy.full((64, 64), {expression})\n"


def test_a_game_that_uses_the_global_generators_replays(book):
    book.add_game("mine", drawing("random.randrange(8) + numpy.random.randint(8)"))
    book.play("own", {"mine": ["ACTION1"] * 10})
    assert book.audit(games=book.workspace.games).verdict == "holds"


def test_a_game_that_cannot_replay_is_unchecked_and_not_rejected(book):
    book.add_game("mine", drawing("os.urandom(1)[0] % 16"))
    book.play("own", {"mine": ["ACTION1"] * 10})
    report = book.audit(games=book.workspace.games)
    assert (report.verdict, rejections(report), "differs between replays" in reasons(report)) == ("unchecked", {}, True)


def test_a_move_on_which_the_game_raises_is_recorded_and_free(book):
    book.add_game(
        "mine", SOURCE + "step = Tank.step\nTank.step = lambda self: 1 / (self.action.id.value != 5) and step(self)"
    )
    run = book.play("own", {"mine": ["ACTION5", *route("tank")[:7]]})
    assert (run.actions, run.games[0].uncounted, run.levels_completed) == (7, 1, 1)
    assert book.audit(games=book.workspace.games).verdict == "holds"
