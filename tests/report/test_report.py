import csv
import dataclasses
import json
import re
import shlex
import subprocess

import duckdb
import httpx
import pytest

from harness import api
from harness.audit.auditor import ClaimReport
from harness.audit.query import save_query
from harness.gate.fixture import Stage
from harness.gate.runner import fixtures
from harness.report import markdown, tables
from harness.report.reporting import report
from harness.report.turns import passages
from harness.worldmodels.check import check
from harness.worldmodels.folder import Model
from ledger.errors import BadInput
from tests.support import PROOFBOOK, proofbook, route

pytestmark = pytest.mark.xdist_group("report")


def test_the_summary_lists_misses_withdrawals_and_interruptions(filled):
    rows = {line.split("`")[1].strip(): line for line in filled.written.markdown.splitlines() if line.startswith("| `")}
    assert "**hit**" in rows["wins"]
    assert "The falsifier fired, with levels_completed = 0." in rows["misses"]
    assert "not run" in rows["dropped"]
    assert "Withdrawn." in rows["dropped"]
    assert "**interrupted**" in rows["paid"]


def test_text_cannot_leave_its_code_span():
    assert markdown._quoted("a`` | b\n@all") == "``` a`` ¦ b @all ```"


def test_a_forged_hit_is_shown_as_rejected(book):
    run = book.play("wins", {"tank": route("tank")})
    forge = book.forge()
    forge.remove(forge.find("action", run=run.run)[1])
    forge.retally(run.run)
    ran = book.cli("report", "r.html", "r.md", "--ledger", forge.write(book.folder / "forged"), "--json")
    assert (ran.status, ran.json["verdict"]) == (1, "rejected")
    text, brief = ((book.project / name).read_text() for name in ("r.html", "r.md"))
    assert ("badge hit" in text, "**hit**" in brief, "<code>replay</code>" in text) == (False, False, True)
    assert "the engine gives" in text.partition('<p class="cause rejected">')[2].partition("</p>")[0]


def test_a_bundle_is_named_as_for_an_audit_and_the_shown_command_runs_as_it_is(filled, tmp_path):
    (tmp_path / "sent").mkdir()
    api.export(filled.workspace, tmp_path / "sent" / "their evidence.ZIP")
    ran = proofbook(
        "report", "sent/their evidence.ZIP", "--markdown", cwd=tmp_path, env={"PYTHONIOENCODING": "latin-1"}
    )
    command = shlex.split(re.search("Recompute it with `(.*?)`", ran.out)[1])
    assert (ran.status, command) == (0, ["proofbook", "audit", "sent/their evidence.ZIP"])
    assert proofbook("report", "a.zip", "b.zip").status == 2


def test_an_open_question_is_no_success_and_a_rejection_stands_for_its_section():
    def claim(kind, verdict="holds", **details):
        return ClaimReport(kind, kind, verdict, "", "", "", 1, (), (), details)

    claims = [claim("search", min_actions=None), claim("adequacy"), claim("review"), claim("search", min_actions=3)]
    assert list(map(tables.result_of, claims)) == ["no route", "recorded", "recorded", "solved"]
    assert tables.foremost([bad := claim("seal", "rejected"), claim("seal")]) is bad


@pytest.mark.slow
@pytest.mark.parametrize("fixture", [f for f in fixtures() if not f.slow], ids=lambda fixture: fixture.name)
def test_each_of_the_gates_fixtures_has_a_report_and_no_forgery_looks_like_a_pass(fixture, tmp_path):
    fixture.build(stage := Stage(tmp_path))
    written = report(stage.workspace.ledger, tmp_path / "r.html", options=stage.options)
    text = (tmp_path / "r.html").read_text()
    assert written.verdict == "holds"
    for number, claim in enumerate(written.audit.claims):
        if claim.kind in ("run", "registration", "campaign", "seal", "diagnosis", "study-result", "ruling"):
            assert f'href="#claim-{number}"' in text, claim.id
    claims = json.loads(re.search(r'type="application/json">(.*?)</script>', text)[1])["claims"]
    only = {claim["kind"]: shlex.split(claim["command"])[-1] for claim in claims if "--only" in claim["command"]}
    options = dataclasses.replace(stage.options, only=tuple(only.values()))
    assert api.audit(stage.workspace.ledger, options).verdict == "holds"
    for forgery in fixture.forgeries:
        forgery.edit(forge := stage.forge())
        (folder := tmp_path / forgery.name).mkdir()
        options = dataclasses.replace(stage.holding(forgery.anchor), expect=forge.expect)
        written = report(forge.write(folder / "evidence"), folder / "r.html", options=options)
        text = (folder / "r.html").read_text()
        doubted = {number for number, claim in enumerate(written.audit.claims) if claim.verdict != "holds"}
        links = re.findall(r'class="(?:badge|cite) ([^"]+)" href="#claim-(\d+)"', text)
        assert {word for word, number in links if int(number) in doubted} <= {"rejected", "unchecked"}, forgery.name
        assert "claims hold." not in text + written.markdown, forgery.name


def test_a_model_that_truthfully_fails_does_not_open_the_report_as_a_success(book):
    book.play("wins", {"tank": route("tank")[:2]})
    source = b'from harness.worldmodels.kit import rule\nGAME = "tank"\n@rule("No.")\ndef wrong(t):\n    return False\n'
    assert check(book.workspace, Model.of({"model.py": source}, "wrong")).verdict == "rejected"
    assert report(book.workspace.ledger, book.folder / "r.html").verdict == "holds"
    found = (book.folder / "r.html").read_text().partition('<ul class="found">')[2].partition("</ul>")[0]
    assert ("badge failed" in found, "badge holds" in found) == (True, False)


def test_nothing_is_shown_of_a_log_that_does_not_verify(book):
    book.script("secret-name", {"tank": ["ACTION1"]})
    log = book.workspace.ledger / "log.jsonl"
    log.write_bytes(log.read_bytes().replace(b'"runs":1', b'"runs":2'))
    assert report(book.workspace.ledger, book.folder / "r.html").headline == "The evidence is rejected."
    assert "secret-name" not in (book.folder / "r.html").read_text()


def test_a_bundle_that_withholds_frames_is_unchecked(filled, tmp_path):
    api.export(filled.workspace, tmp_path / "part.zip", only=["misses"])
    written = report(tmp_path / "part.zip", tmp_path / "r.html")
    assert written.verdict == "unchecked"
    assert "The tank faces a wall" not in written.markdown
    assert "**hit**" not in written.markdown


def test_only_an_earlier_report_is_replaced(filled, tmp_path):
    (tmp_path / "README.md").write_text("Mine.")
    for name, why in (("README.md", "would be lost"), ("e.pdf", "ends in .html"), ("no/r.html", "folder that exists")):
        with pytest.raises(BadInput, match=why):
            report(filled.workspace.ledger, tmp_path / name)
    (tmp_path / "r.html").write_bytes((filled.folder / "report.html").read_bytes()[:200])
    assert report(filled.workspace.ledger, tmp_path / "r.html").verdict == "holds"
    assert (tmp_path / "README.md").read_text() == "Mine."


def test_streamed_replies_are_joined_and_junk_is_passed_over():
    def stream(*events):
        return b"".join(b"data: %b\n\n" % json.dumps(event).encode() for event in events)

    start = {"content_block": {"type": "tool_use", "name": "move", "input": {}}}
    deltas = [{"delta": {"text": "Go "}}, {"delta": {"text": "up."}}, start, {"delta": {"partial_json": "{}"}}]
    assert passages(stream(*deltas)) == [("Says", "Go up."), ("Calls", "move {}")]
    assert passages(stream(*({"choices": [{"delta": {"content": text}}]} for text in "ab"))) == [("Says", "ab")]
    assert passages(b'{"content": 7}') == passages(b"data: [") == []


def test_query_writes_parquet_and_csv_in_which_no_cell_is_a_formula(filled, tmp_path):
    sql = "SELECT name, -1 AS n, '=1+1' AS text FROM runs ORDER BY name"
    assert filled.cli("query", sql, "-o", tmp_path / "rows.CSV").status == 0
    with (tmp_path / "rows.CSV").open() as file:
        assert list(csv.reader(file))[:2] == [["name", "n", "text"], ["misses", "-1", "'=1+1"]]
    save_query(filled.workspace, sql, tmp_path / "rows.parquet")
    assert duckdb.read_parquet(str(tmp_path / "rows.parquet")).fetchall()[0] == ("misses", -1, "=1+1")


def test_a_query_that_is_saved_still_reaches_no_other_file(filled, tmp_path):
    (kept := tmp_path / "kept.csv").write_text("a\n1\n")
    for sql, why in ((f"FROM read_csv('{kept}')", "Permission"), ("DROP TABLE lines", "one SELECT")):
        with pytest.raises(BadInput, match=why):
            save_query(filled.workspace, sql, kept)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("kept.csv", "a\n1\n")]


def test_the_live_command_serves_until_it_is_stopped(filled):
    command = [PROOFBOOK, "report", "--live", "--json", "--ledger", filled.workspace.ledger]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            assert url.startswith("http://127.0.0.1:")
            assert filled.written.headline in httpx.get(url, trust_env=False, timeout=120).text
            statuses = [
                httpx.get(url + path, trust_env=False, timeout=120).status_code for path in ("block/0", "block/9")
            ]
            assert statuses == [200, 404]
            for headers, status in [
                ({"Host": "reports.example"}, 403),
                ({"Host": "localhost.example"}, 403),
                ({"Origin": "http://reports.example"}, 403),
                ({"Origin": "null"}, 403),
                ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
            ]:
                assert httpx.get(url, headers=headers, trust_env=False, timeout=120).status_code == status, headers
        finally:
            server.terminate()
    assert server.returncode == 0
