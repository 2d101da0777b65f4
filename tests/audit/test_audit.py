import base64
import json
import os
import shutil
import time

import duckdb
import pytest

from harness import api
from harness.audit.attestation import attest, check_outputs
from harness.audit.query import query
from harness.claims import Claim, Finding, Verdict, holds, weaken, weakest
from harness.executor import LocalProcesses, Lost, Task
from ledger.errors import BadInput
from ledger.note import VerifierKey
from tests.support import Book, rejections, route


@pytest.fixture(scope="module")
def book(tmp_path_factory):
    """Read, and never changed."""
    made = Book(tmp_path_factory.mktemp("book"))
    first = made.play("first", {"tank": route("tank")[:7]}, hypothesis="A private hunch.")
    made.play("onward", {"tank": route("tank")[7:18]}, start=api.show(made.workspace, first.run)["banks"][0]["id"])
    made.play("other", {"glow": ["ACTION6 0 0"]}, hypothesis="Another private hunch.")
    return made


def verdicts(report, kind):
    return {claim.details.get("name"): claim.verdict for claim in report.claims if claim.kind == kind}


def test_a_truthful_failure_holds(book):
    report = book.audit()
    assert (report.verdict, report.anchor) == ("holds", "self-signed")
    assert [claim.details["outcome"] for claim in report.claims if claim.kind == "run"] == ["hit", "hit", "falsified"]


def test_an_audit_needs_no_key_and_writes_nothing(book, tmp_path, monkeypatch):
    copy = shutil.copytree(book.workspace.ledger, tmp_path / "copy", ignore=shutil.ignore_patterns("cache", "local"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "empty"))
    before = sorted(tmp_path.rglob("*"))
    assert (api.audit(copy).verdict, sorted(tmp_path.rglob("*"))) == ("holds", before)


def test_a_bundle_of_one_registration_keeps_what_it_rests_on_and_the_whole_log(book, tmp_path):
    made = api.export(book.workspace, path := tmp_path / "part.zip", only=["onward"])
    assert made.withholds == ["the files and frames of other", "the source of the game glow-v1"]
    whole = book.audit(path)
    assert verdicts(whole, "run") == {"first": "holds", "onward": "holds", "other": "unchecked"}
    assert (whole.verdict, book.audit(path, only=("onward",)).verdict) == ("unchecked", "holds")
    with pytest.raises(BadInput, match="Did you mean 'onward'"):
        book.audit(path, only=("onwards",))


def test_a_partial_audit_says_so_and_cannot_be_of_nothing(book):
    report = book.audit(only=("other",))
    assert (report.only, report.skipped) == (("other",), len(book.audit().claims) - len(report.claims))
    with pytest.raises(BadInput, match="would show nothing"):
        book.audit(only=("glow-v1",))


def test_the_auditors_files_replace_nothing_else(book, tmp_path):
    (bad := tmp_path / "bad.zip").write_bytes(b"evidence")
    for path in (bad, book.workspace.ledger / "checkpoint", tmp_path / "no/folder"):
        with pytest.raises(BadInput, match=r"would be lost|Cannot write"):
            check_outputs(path, None)
    assert book.cli("audit", "--attest", tmp_path / "verdict").status == 0
    assert (book.cli("audit", bad, "--attest", tmp_path / "verdict").status, (tmp_path / "verdict").exists()) == (
        1,
        False,
    )


def test_an_auditor_can_read_a_bundle_and_is_told_each_claims_scope(book, tmp_path):
    sent = api.Workspace(api.export(book.workspace, tmp_path / "all.zip").path)
    assert "A private hunch." in api.show(sent, "first")["file"]
    assert (len(api.status(sent).runs), query(sent, "SELECT count(*) FROM runs").rows) == (3, [(3,)])
    onward, run = (claim.statement for claim in book.audit().claims if claim.details.get("name") == "onward")
    assert "a script agent on tank-v1, from the banked state" in onward
    assert ("on tank-v1" in run, "from a banked state" in run) == (True, True)


def test_runs_that_open_nothing_cannot_exhaust_the_auditor(book, tmp_path, monkeypatch):
    forge = book.forge()
    forge.remove(*(row for row in forge.rows if "n" in row and row["run"] != forge.run_of("first")))
    monkeypatch.setattr("harness.audit.kinds.runs.MAX_UNOPENED", 1)
    (claim,) = book.audit(forge.write(tmp_path / "idle")).claims
    assert (claim.verdict, "games unopened" in claim.reason) == ("unchecked", True)


def test_free_text_is_not_in_the_log(book):
    assert b"hunch" not in (book.workspace.ledger / "log.jsonl").read_bytes()


def test_a_run_is_no_stronger_than_the_play_that_banked_its_start(book, tmp_path):
    forge = book.forge()
    forge.one("action")["frame"] = forge.one("opening")["frame"]
    report = book.audit(forge.write(tmp_path / "forged"), only=("onward",))
    assert verdicts(report, "run") == {"onward": "rejected"}
    assert f"Receipt {forge.position(forge.one('action'))} says that" in rejections(report)["replay"]


@pytest.mark.parametrize(
    ("expect", "verdict"), [({"first": "hit", "other": "falsified"}, "holds"), ({"other": "hit"}, "rejected")]
)
def test_expectations(book, expect, verdict):
    assert book.audit(expect=expect).verdict == verdict


def test_a_commit_that_the_repository_lacks_is_unchecked(book, tmp_path):
    report = book.audit(repo=Book(tmp_path).project)
    assert (report.verdict, "does not have commit" in report.claims[2].reason) == ("unchecked", True)


def test_a_claim_past_the_auditors_limit_is_unchecked(book):
    report = book.audit(seconds=1e-4)
    assert (report.verdict, any("took more than" in claim.reason for claim in report.claims)) == ("unchecked", True)


def test_the_verdict_as_a_signed_in_toto_statement(book):
    report = book.audit()
    envelope = json.loads(attest(report))
    body, (signature,) = base64.b64decode(envelope["payload"]), envelope["signatures"]
    signed = f"DSSEv1 28 application/vnd.in-toto+json {len(body)} ".encode() + body
    assert VerifierKey.parse(signature["keyid"]).signed(signed, base64.b64decode(signature["sig"]))
    statement = json.loads(body)
    assert (statement["subject"][0]["digest"], statement["predicate"]["verdict"]) == ({"sha256": report.root}, "holds")


def test_weakness_spreads_and_nothing_is_no_pass():
    claims = [
        Claim("k", "top", "", rests_on=("middle",)),
        Claim("k", "middle", "", rests_on=("low",)),
        Claim("k", "low", ""),
    ]
    claims.append(Claim("k", "orphan", "", rests_on=("absent",)))
    for claim in claims:
        claim.finding = Finding(Verdict.REJECTED, "") if claim.id == "low" else holds("")
    weaken(claims)
    assert [claim.finding.verdict for claim in claims] == ["rejected", "rejected", "rejected", "unchecked"]
    assert weakest([]) == "unchecked"


def test_the_executor_outlives_its_workers():
    tasks = [
        Task(lambda: time.sleep(99), 0.2),
        Task(lambda: os._exit(1)),
        Task(lambda: bytearray(1 << 30)),
        Task(lambda: 7),
    ]
    results = dict(LocalProcesses(2, memory_bytes=1 << 28).run(tasks))
    lost = [Lost("It took more than 0.2 seconds."), Lost("Its worker died."), Lost("It ran out of memory.")]
    assert [results[index] for index in range(4)] == [*lost, 7]


def rows(book, sql):
    return query(book.workspace, sql).rows


def test_the_tables(book):
    assert rows(book, "SELECT name, outcome, actions, round(score, 3) FROM runs ORDER BY receipt") == [
        ("first", "hit", 7, 6.667),
        ("onward", "hit", 11, 13.333),
        ("other", "falsified", 1, 0),
    ]
    assert rows(book, "SELECT id, games FROM registrations WHERE name = 'other'") == [
        (api.show(book.workspace, "other")["id"], ["glow-v1"])
    ]
    assert rows(book, "SELECT count(*), count(*) FILTER (effect = 'solved') FROM actions") == [(19, 2)]
    assert rows(book, "SELECT count(*) FROM claims WHERE kind = 'run'") == [(3,)]
    assert query(book.workspace, "SELECT 'inf'::DOUBLE AS x, 1.5 AS y").objects() == [{"x": "inf", "y": 1.5}]


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("DELETE FROM actions", "one SELECT"),
        ("SELECT 1; SELECT 2", "one SELECT"),
        ("COPY actions TO '{folder}/out.csv'", "one SELECT"),
        ("SET enable_external_access = true", "one SELECT"),
        ("INSTALL httpfs", "one SELECT"),
        ("EXPLAIN ANALYZE COPY actions TO '{folder}/out.csv'", "disabled"),
        ("EXPLAIN ANALYZE DELETE FROM actions", "read-only"),
        ("SELECT * FROM read_text('{folder}/project/first.toml')", "disabled"),
        ("SELECT * FROM glob('{folder}/*')", "disabled"),
        ("SELECT * FROM read_csv('http://127.0.0.1:9/a.csv')", "disabled|extension"),
        ("SELECT nothing FROM runs", "nothing"),
    ],
)
def test_sql_only_reads_the_ledger(book, sql, reason):
    with pytest.raises(BadInput, match=reason):
        rows(book, sql.format(folder=book.folder))
    assert not (book.folder / "out.csv").exists()


@pytest.mark.parametrize("harm", ["garbage", "another copy's"])
def test_the_index_is_disposable(book, tmp_path, harm):
    rows(book, "SELECT 1")
    copy = api.Workspace(shutil.copytree(book.workspace.ledger, tmp_path / "copy"))
    if harm == "garbage":
        (copy.ledger / "cache/index.duckdb").write_bytes(b"garbage" * 9999)
    else:
        with duckdb.connect(copy.ledger / "cache/index.duckdb") as database:
            database.execute("UPDATE ends SET outcome = 'hit'")
    assert query(copy, "SELECT outcome FROM runs WHERE name = 'other'").rows == [("falsified",)]
