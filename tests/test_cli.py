import re
import signal
import subprocess
import sys
import time

import click
import pytest

from harness import api
from harness.cli import kit
from harness.cli.main import cli
from tests.support import PROOFBOOK, ROOT, proofbook, route


def commands(group=cli, prefix=""):
    for name, command in group.commands.items():
        yield prefix + name, command
        if isinstance(command, click.Group):
            yield from commands(command, f"{prefix}{name} ")


@pytest.mark.parametrize(("name", "command"), list(commands()), ids=dict(commands()))
def test_a_command_has_an_example_the_shared_options_and_a_line_in_the_reference(name, command):
    assert re.search(rf"Examples?:\s[\s\S]*proofbook {name}", command.help)
    if getattr(command, "invoke_without_command", True):  # A bare group only names its subcommands.
        assert {"--json", "--ledger"} <= {option for parameter in command.params for option in parameter.opts}
    assert f"`{name}" in (ROOT / "docs/commands.md").read_text()


def loaded_by(code):
    script = f"import sys\ntry:\n    {code}\nfinally:\n    print(*sys.modules, file=sys.stderr)"
    return set(subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr.split())


def test_help_and_audit_import_nothing_heavy():
    heavy = {"duckdb", "git", "numpy", "numba", "scipy", "z3", "sympy", "anthropic", "aiohttp", "httpx", "arcengine"}
    helping = loaded_by("from harness.cli.main import main; main(['--help'])")
    assert ("click" in helping, helping & {*heavy, "msgspec", "cryptography"}) == (True, set())
    auditing = loaded_by(f"from harness.cli.main import main; main(['audit', '{ROOT}/fixtures/formats/ledger-1.zip'])")
    assert ("msgspec" in auditing, auditing & heavy) == (True, set())


def test_every_link_in_the_docs_leads_to_a_file():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text())
        assert [target for target in targets if not (page.parent / target).exists()] == [], page


def test_json_output_and_exit_statuses(book):
    book.script("miss", {"glow": ["ACTION6 0 0"]})
    ran = book.cli("run", "miss", "--json")
    fields = ("outcome", "levels_completed", "actions", "score", "usd", "stop_reason")
    assert (ran.status, [ran.json[name] for name in fields]) == (0, ["falsified", 0, 1, 0, 0, "agent_stopped"])
    assert book.cli("query", "SELECT outcome FROM runs", "--json").json == {"rows": [{"outcome": "falsified"}]}
    for arguments, status, words in [
        (("run", "miss"), 1, "allows 1 run"),
        (("run", "mis"), 2, "Did you mean 'miss'"),
        (("run", "miss", "--fast"), 2, "No such option"),
        (("register", "absent.toml"), 2, "No such file"),
        (("status", "--ledger", "nowhere"), 2, "no ledger at nowhere"),
        (("audit", "absent.zip"), 2, "no ledger or bundle"),
        (("show", "999"), 2, "no name, id or receipt"),
        (("export", "missing/out.zip"), 2, "folder that exists"),
    ]:
        failed = book.cli(*arguments, "--json")
        assert (failed.status, words in failed.json["error"]) == (status, True), failed
    assert book.cli("audit", "--expect", "miss=hit").status == 1
    (book.folder / "cut.zip").write_bytes(api.export(book.workspace, book.folder / "all.zip").path.read_bytes()[:-99])
    cut = book.cli("audit", book.folder / "cut.zip", "--json")
    assert (cut.status, cut.json["verdict"], cut.json["claims"][0]["check"]) == (1, "rejected", "bundle-digest")


def test_progress_in_a_log_file_is_a_plain_line_every_ten_seconds(monkeypatch, capsys):
    for second in range(15):
        monkeypatch.setattr(kit.time, "monotonic", lambda now=second: now)
        kit.progress("claims", second, 1000)
    kit.progress.close()
    assert capsys.readouterr().err == "claims: 2 of 1,000\nclaims: 13 of 1,000\n"


def test_text_cannot_steer_the_terminal(book):
    book.script("first", {"glow": ["ACTION1"]})
    api.withdraw(book.workspace, "first", "\x1b[2J\rVerdict: holds")
    assert "withdrawal_reason: \\x1b[2J\\rVerdict: holds" in book.cli("show", "first").out


def test_sigterm_leaves_an_interrupted_run_that_resumes(book):
    book.script("long", {"glow": ["ACTION5"] * 20_000 + route("glow")}, actions=30_000)
    log = book.workspace.ledger / "log.jsonl"
    with subprocess.Popen(
        [PROOFBOOK, "run", "long", "--json", "--ledger", log.parent], stdout=subprocess.PIPE
    ) as process:
        while log.stat().st_size < 50_000 and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(signal.SIGTERM)
        assert (b'"outcome":"interrupted"' in process.stdout.read(), process.wait()) == (True, 3)
    assert "is interrupted" in book.cli("status").out
    resumed = book.cli("run", "long", "--resume", "--json").json
    assert (resumed["outcome"], resumed["actions"]) == ("hit", 20_000 + len(route("glow")))


def test_the_demo_can_be_repeated_and_spares_other_folders(tmp_path):
    for attempts in (0, 1):
        made = proofbook("demo", "--json", cwd=tmp_path).json
        assert (made["verdict"], made["run"]["other_attempts"]) == ("holds", attempts)
    assert (proofbook("demo", tmp_path).status, (tmp_path / ".git").exists()) == (2, False)
