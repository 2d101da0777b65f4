"""`proof` and its audit, through the real command."""

import os
import shutil

import pytest

from harness.proofs.judge import Named, Submission
from harness.proofs.limits import Limits
from harness.proofs.prove import prove
from harness.refute.blackboard import Blackboard
from ledger import files
from ledger.errors import BadInput
from tests.support import ROOT, proofbook, rejections

FIXTURES = ROOT / "fixtures" / "proofs"
CORRIDOR = ROOT / "registrations" / "corridor"
CLAIM = ("--spec", FIXTURES / "Spec.lean", "--statement", "Game.Claim", "--theorem", "verdict")


def prove_true(book, text, limits=None):
    spec, mine = {"Task.lean": b"def Claim := True"}, {"Mine.lean": text.encode()}
    return prove(book.workspace, Submission(spec, Named("Claim"), mine, "verdict"), limits)


def proofs(report):
    return [claim for claim in report.claims if claim.kind == "proof"]


def test_a_pass_and_a_refusal_are_recorded_and_audited_elsewhere(book, tmp_path_factory):
    passed, refused = (book.cli("proof", FIXTURES / name, *CLAIM, "--json") for name in ("OkImports", "Sorry.lean"))
    assert (passed.status, passed.json["verdict"], passed.json["axioms"]) == (0, "holds", ["Quot.sound", "propext"])
    assert (refused.status, refused.json["verdict"], refused.json["axioms"]) == (1, "rejected", ["sorryAx"])
    assert refused.json["reason"].startswith("axiom: ")
    rows = book.cli("query", "SELECT path, status FROM builds WHERE role = 'submission'", "--json").json["rows"]
    assert rows == [{"path": path, "status": 0} for path in ("Lemmas/Rate.lean", "Main.lean", "Sorry.lean")]

    elsewhere = tmp_path_factory.mktemp("auditor")
    assert book.cli("export", elsewhere / "run.zip").status == 0
    audit = proofbook("audit", "run.zip", "--json", cwd=elsewhere)
    claims = [claim for claim in audit.json["claims"] if claim["kind"] == "proof"]
    assert (audit.status, [claim["details"]["code"] for claim in claims]) == (0, ["ok", "axiom"])
    assert all("to the same files" in claim["reason"] for claim in claims)

    no_lean = {"PROOFBOOK_LEAN": str(elsewhere / "absent")}
    audit = proofbook("audit", "run.zip", "--json", cwd=elsewhere, env=no_lean)
    assert (audit.status, audit.json["verdict"]) == (3, "unchecked")
    again = book.cli("proof", FIXTURES / "OkPlain.lean", *CLAIM, "--json", env=no_lean)
    assert (again.status, again.json["verdict"]) == (3, "unchecked")


def test_the_command_writes_an_impossibility_statement(book):
    model = ("--spec", CORRIDOR / "Model.lean", "--model", "Corridor.game", "--openings", "Corridor.openings")
    ran = book.cli("proof", CORRIDOR / "Proof.lean", *model, "--cap", 2, "--theorem", "verdict")
    assert ran.status == 0
    assert "a proof of Proofbook.Sealed Corridor.game Corridor.openings 2.\n" in ran.out


def test_a_registered_statement_is_fixed_before_its_proof(book):
    folder = shutil.copytree(CORRIDOR, book.project / "corridor")
    assert book.cli("register", folder / "corridor.toml").status == 0
    assert "registered already" in book.cli("register", folder / "corridor.toml", "--json").json["error"]
    assert "Only a play can be withdrawn" in book.cli("withdraw", "corridor", "--reason", "x", "--json").json["error"]
    (folder / "Model.lean").write_text("def Corridor.game := 0")
    (book.project / "Easy.lean").write_text("theorem verdict : True := trivial")
    easy = book.cli("proof", "Easy.lean", "--registration", "Corridor", "--json")
    assert (easy.status, easy.json["code"]) == (1, "statement")
    ran = book.cli("run", "corridor", "--json").json
    assert (ran["outcome"], ran["proof"]["statement"]) == ("hit", "Proofbook.Sealed Corridor.game Corridor.openings 2")
    assert book.cli("export", "part.zip", "--only", ran["proof"]["id"]).status == 0
    assert book.cli("audit", "part.zip", "--only", ran["proof"]["id"]).status == 0
    report = book.audit(expect={"corridor": "hit"})
    (claim,) = (claim for claim in report.claims if claim.kind == "statement")
    assert (report.verdict, claim.details) == ("holds", {"outcome": "hit", "attempts": 2})
    assert book.cli("query", "SELECT id FROM claims WHERE kind = 'statement'", "--json").json["rows"] == [
        {"id": "corridor"}
    ]


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [("def game", "def other", "The spec does not define Corridor.game."), ("⟨2, true⟩", "sorry", "sorryAx")],
)
def test_a_faulty_spec_is_not_registered(book, old, new, reason):
    folder = shutil.copytree(CORRIDOR, book.project / "corridor")
    (folder / "Model.lean").write_text((CORRIDOR / "Model.lean").read_text().replace(old, new))
    ran = book.cli("register", folder / "corridor.toml", "--json")
    assert ran.status == 2
    assert reason in ran.json["error"]
    assert not (book.workspace.ledger / files.LOG).exists()


def test_a_named_statement_never_reads_as_an_audited_impossibility(book):
    book.project.joinpath("Task.lean").write_text("def Claim := ¬ ∃ _ : List Nat, False")
    book.project.joinpath("Mine.lean").write_text("import Task\ntheorem verdict : Claim := fun ⟨_, no⟩ => no")
    book.project.joinpath("none.toml").write_text(
        'kind = "proof"\nname = "none"\nspec = ["Task.lean"]\nstatement = "Claim"\nsubmission = ["Mine.lean"]'
    )
    assert "imports the spec as: Task" in book.cli("register", "none.toml").out
    said = [book.cli("run", "none").out]
    said += [claim.statement for claim in book.audit().claims if claim.kind in ("proof", "statement")]
    assert ["not audited as an impossibility claim" in text for text in said] == [True] * 3


def test_a_proof_that_holds_a_key_stays_out_of_the_ledger(book, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "a-made-up-key-for-this-test")
    with pytest.raises(BadInput, match=r"Mine\.lean holds a key"):
        prove_true(book, "-- a-made-up-key-for-this-test")
    assert not book.workspace.ledger.exists()


def test_files_as_people_save_them_give_the_same_verdict(book):
    text = (FIXTURES / "OkPlain.lean").read_text().replace("verdict", "α₁").replace("\n", "\r\n")
    (book.project / "my proof (é).lean").write_text(text, encoding="utf-8-sig")
    assert book.cli("proof", "my proof (é).lean", *CLAIM[:-1], "α₁").status == 0
    assert book.audit().verdict == "holds"


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (("Absent.lean", *CLAIM), "Cannot read"),
        ((FIXTURES / "OkPlain.lean", *CLAIM, "--cap", 3), "Give either a statement"),
        ((FIXTURES / "OkPlain.lean", *CLAIM, "--registration", "x"), "--registration alone"),
        ((FIXTURES / "OkPlain.lean", *CLAIM[:-1], "a b\n"), "is not the name of a Lean declaration"),
        ((FIXTURES / "index.json", *CLAIM), "cannot name a Lean module"),
    ],
)
def test_bad_input_is_named(book, arguments, reason):
    ran = book.cli("proof", *arguments, "--json")
    assert ran.status == 2
    assert reason in ran.json["error"]


def test_a_recorded_limit_is_met_again(book):
    result = prove_true(book, "#eval IO.println (\"\".pushn 'x' 9999)", Limits(output_bytes=999))
    assert (result.verdict, result.code) == ("rejected", "output")
    assert book.audit().verdict == "holds"


def test_the_auditors_own_limit_gives_unchecked(book):
    prove_true(book, "#eval IO.sleep 1500\ntheorem verdict : True := trivial")
    (claim,) = proofs(book.audit(seconds=1))
    assert claim.verdict == "unchecked"


def test_a_build_that_differs_each_time_is_not_called_a_forgery(book):
    prove_true(book, "#eval IO.monoNanosNow\ntheorem verdict : True := trivial")
    (claim,) = proofs(book.audit())
    assert claim.verdict == "unchecked"
    assert "build differently each time" in claim.reason


def crash_before_the_verdict(book):
    book.workspace.writer().close()
    log, checkpoint = (book.workspace.ledger / name for name in (files.LOG, files.CHECKPOINT))
    signed = checkpoint.read_bytes()
    prove_true(book, "theorem verdict : True := trivial")
    os.truncate(log, log.stat().st_size - 20)
    checkpoint.write_bytes(signed)


def test_builds_that_a_crash_cut_off_do_not_spoil_the_ledger(book):
    crash_before_the_verdict(book)
    prove_true(book, "theorem verdict : True := by trivial")
    report = book.audit()
    assert (report.verdict, rejections(report), len(proofs(report))) == ("holds", {}, 1)


def test_builds_that_a_crash_cut_off_are_no_part_of_the_next_kernel_check(book):
    crash_before_the_verdict(book)
    with book.workspace.writer() as log:
        assert Blackboard(log, lean=True).check("for every integer n, n + 1 > n").kernel_checked
    report = book.audit()
    assert [claim.verdict for claim in report.claims if claim.id.startswith("kernel:")] == ["holds"]
    assert report.verdict == "holds"
