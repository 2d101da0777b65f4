import json
from pathlib import Path

import pytest

from harness.proofs import checker, lean, sources
from harness.proofs.judge import Impossible, Judge, Named, Submission
from harness.proofs.limits import Limits
from ledger.errors import BadInput, CannotCheck

FIXTURES = Path(__file__).parents[2] / "fixtures" / "proofs"
CASES = json.loads((FIXTURES / "index.json").read_text())["cases"]
SPEC = sources.read([FIXTURES / "Spec.lean"])
PLAIN = (FIXTURES / "OkPlain.lean").read_text()
MODEL, PROOF = (
    sources.read([FIXTURES.parents[1] / "registrations/corridor" / name]) for name in ("Model.lean", "Proof.lean")
)
ALLOWED = {"propext", "Classical.choice", "Quot.sound"}


def texts(**modules):
    return {f"{name}.lean": text.encode() for name, text in modules.items()}


def of_claim(files, witness=None):
    return Submission(SPEC, Named("Game.Claim"), files, "verdict", witness)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_fixture_gets_its_verdict_and_reason(judge, case):
    judgement = judge.judge(of_claim(sources.read([FIXTURES / case["file"]])))
    assert judgement.answer.code == case["code"], judgement.answer.reason
    assert judgement.proved == (case["expected"] == "accept")
    assert (set(judgement.answer.axioms) <= ALLOWED) == (case["code"] != "axiom")


def test_every_fixture_is_in_the_index():
    assert {path.name for path in FIXTURES.glob("[A-Z]*")} == {case["file"] for case in CASES} | {"Spec.lean"}


def test_a_proof_lists_what_it_rests_on(judge):
    judgement = judge.judge(of_claim(sources.read([FIXTURES / "OkUnusedSorry.lean"])))
    answer = judgement.answer
    assert answer.axioms == ("Quot.sound", "propext")
    assert answer.lemmas == ("rate", "verdict")
    assert {"Game.Wins", "Game.budget", "Game.price"} <= set(answer.stated_with) <= set(answer.definitions)
    assert answer.witness == "Game.tight"
    assert [build.path for build in judgement.builds] == ["OkUnusedSorry.lean", "Spec.lean"]
    assert judgement.version.supported


def test_the_library_rests_on_the_three_axioms_alone(tmp_path):
    found = lean.find()
    modules = [{"name": [file.stem], "file": str(file)} for file in (found.library / "Proofbook").glob("*.olean")]
    answer = checker.ask(found, None, {"survey": {"modules": modules}}, Limits(), tmp_path)
    assert (answer.code, set(answer.axioms)) == ("ok", ALLOWED)
    named = ("transfer_of_cover", "transfer_of_executions", "transfer_of_invariant", "unsolvable_of_potential")
    assert {f"Proofbook.{name}" for name in (*named, "Table.sealedAt", "Table.closed")} <= set(answer.lemmas)


def test_dozens_of_modules_are_built_in_import_order(judge):
    files = texts(Part0="def n0 := 0", Top=PLAIN.replace("import Spec", "import Spec\nimport Part1"))
    files["Part1.lean"] = "".join(f"import Deep.«part-{i}»\n" for i in range(24)).encode()
    for i in range(24):
        earlier = f"import Deep.«part-{i // 2}»\n" if i else "import Part0\n"
        files[f"Deep/part-{i}.lean"] = f"{earlier}def m{i} := {f'm{i // 2}' if i else 'n0'} + 1".encode()
    judgement = judge.judge(of_claim(files))
    assert judgement.proved
    assert len(judgement.builds) == 28


def test_unrelated_files_may_share_names(judge):
    assert judge.judge(of_claim(texts(Draft="def rate := 1", Final=PLAIN, Later="def rate := 2"))).proved


def test_a_spec_may_leave_the_theorem_as_a_challenge(judge):
    spec = "def Claim : Prop := 1 < 2\ntheorem verdict : Claim := "
    pasted = Submission(texts(Task=spec + "sorry"), Named("Claim"), texts(Mine=spec + "Nat.le.refl"), "verdict")
    assert judge.judge(pasted).proved


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        (texts(A="import Mathlib.Tactic"), "A.lean imports Mathlib/Tactic.lean"),
        (texts(A="import B", B="import A"), "cycle"),
    ],
)
def test_bad_imports_are_refused(judge, files, reason):
    answer = judge.judge(of_claim(files)).answer
    assert answer.code == "import"
    assert reason in answer.reason


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        (texts(Task="def Other := True"), "does not define Claim"),
        (texts(Task="def Claim := 3"), "not a `Prop`"),
        (texts(Task="def Claim : Prop := 1 +"), "Task.lean does not build"),
        (texts(Task="import Mine\ndef Claim := True"), "In the spec, Task.lean imports Mine.lean"),
        (texts(Task="def Claim := False", Twin="def Claim := True"), "two definitions of Claim"),
        (texts(Mine="def Claim := True"), "in both the spec and the submission"),
    ],
)
def test_a_faulty_spec_is_bad_input(judge, spec, reason):
    with pytest.raises(BadInput, match=reason):
        judge.judge(Submission(spec, Named("Claim"), texts(Mine="theorem verdict : True := trivial"), "verdict"))


def test_an_axiom_of_the_spec_is_refused_too(judge):
    spec = texts(Task="def Claim := False\naxiom given : Claim")
    files = texts(Mine="import Task\ntheorem verdict : Claim := given")
    answer = judge.judge(Submission(spec, Named("Claim"), files, "verdict")).answer
    assert answer.code == "axiom"
    assert "given" in answer.reason


@pytest.mark.parametrize(
    ("witness", "code"),
    [(None, "ok"), ("both", "ok"), ("half", "vacuous"), ("unproved", "axiom"), ("absent", "vacuous")],
)
def test_a_witness_must_meet_every_premise(judge, witness, code):
    spec = texts(Task="def Claim := ∀ a b : Nat, 2 < a → a < b ∧ b < 9 → ¬ b = 3")
    mine = """import Task
theorem verdict : Claim := by intro a b; omega
theorem both : ∃ b a : Nat, b < 9 ∧ a < b ∧ 2 < a := ⟨4, 3, by decide⟩
theorem half : ∃ a b : Nat, 2 < a ∧ b < 9 := ⟨4, 3, by decide⟩
theorem unproved : ∃ b a : Nat, b < 9 ∧ a < b ∧ 2 < a := sorry"""
    answer = judge.judge(Submission(spec, Named("Claim"), texts(Mine=mine), "verdict", witness)).answer
    assert (answer.code, answer.witness) == (code, "both" if code == "ok" else None)


@pytest.mark.parametrize(
    ("claim", "proof", "code"),
    [
        ("∀ n : Nat, n < 3 → 5 < n → n = 9", "by intro n; omega", "vacuous"),
        ("True ∧ let p := 2 < 1; p → 1 = 2", "⟨trivial, by decide⟩", "vacuous"),
        ("∀ n : Fin 0, n.val = 9", "fun n => n.elim0", "vacuous"),
        ("∀ (T : Type) (f : Int → T) (l : List T) (n : Fin 3), (f 0, l, n) = (f 0, l, n)", "fun _ _ _ _ => rfl", "ok"),
        (
            "∀ (T : Type) [DecidableEq T] (_ : String) (_ : Char) (_ : Array T) (_ : UInt8) (_ : Rat), 1 = 1",
            "fun _ _ _ _ _ _ _ => rfl",
            "ok",
        ),
    ],
)
def test_premises_need_a_witness_and_plain_variables_do_not(judge, claim, proof, code):
    mine = texts(Mine=f"import Task\ntheorem verdict : Claim := {proof}\ntheorem idle : ∃ n, n < 3 := ⟨0, by decide⟩")
    answer = judge.judge(Submission(texts(Task=f"def Claim := {claim}"), Named("Claim"), mine, "verdict")).answer
    assert (answer.code, answer.witness) == (code, None)


def test_a_witness_may_have_many_parts_and_a_name_for_its_type(judge):
    premises = "a < b ∧ b < c ∧ c < d ∧ d < e ∧ e < f ∧ f < g ∧ g < h ∧ h < i"
    spec = texts(Task=f"def Claim := ∀ a b c d e f g h i : Nat, {premises} → a < i")
    mine = f"""import Task
theorem verdict : Claim := by intro a b c d e f g h i; omega
def Example := ∃ a b c d e f g h i : Nat, {premises}
def rising : Example := ⟨0, 1, 2, 3, 4, 5, 6, 7, 8, by decide⟩"""
    answer = judge.judge(Submission(spec, Named("Claim"), texts(Mine=mine), "verdict")).answer
    assert (answer.code, answer.witness) == ("ok", "rising")


@pytest.mark.parametrize(("cap", "code"), [(2, "ok"), (1, "statement"), (3, "statement"), (None, "statement")])
def test_the_checker_writes_the_impossibility_statement(judge, cap, code):
    statement = Impossible("Corridor.game", "Corridor.openings", cap)
    assert judge.judge(Submission(MODEL, statement, PROOF, "verdict")).answer.code == code


def test_impossibility_without_its_evidence_is_refused(judge):
    half = texts(Half="import Proof\ndef half := verdict.unsolvable")
    statement = Impossible("Corridor.game", "Corridor.openings", 2)
    assert judge.judge(Submission(MODEL, statement, {**PROOF, **half}, "half")).answer.code == "statement"


def test_a_model_cannot_supply_its_own_meaning_of_sealed(judge):
    model = "def game := 0\ndef openings := 0\ndef Proofbook.Sealed (_ _ : Nat) (_ : Int) := True"
    files = texts(Mine="theorem verdict : True := trivial")
    with pytest.raises(BadInput, match=r"must be a `Proofbook\.Game`"):
        judge.judge(Submission(texts(Model=model), Impossible("game", "openings", 2), files, "verdict"))


@pytest.mark.parametrize(
    ("code", "action"),
    [
        ("timeout", "let r ← IO.mkRef 0\n  while true do r.modify (· + 1)"),
        ("memory", "let r ← IO.mkRef #[]\n  for i in [0:100] do r.modify (·.push (Array.replicate 10000000 i))"),
        ("disk", 'for i in [0:99] do IO.FS.writeFile s!"/tmp/{i}" ("".pushn \'x\' 1000000)'),
        ("output", "IO.println (\"\".pushn 'x' 100000)"),
    ],
)
def test_limits_stop_a_build(code, action):
    limits = Limits(seconds=4 if code == "timeout" else 60, memory_megabytes=500, disk_megabytes=8, output_bytes=9999)
    files = texts(Greedy=f"#eval show IO Unit from do\n  {action}")
    with Judge(limits) as strict:
        judgement = strict.judge(Submission(texts(Task="prelude"), Named("Claim"), files, "verdict"))
    assert (judgement.answer.code, judgement.exhausted) == (code, True)


def test_a_build_sees_no_file_of_the_host_and_cannot_change_the_spec(judge, tmp_path):
    (tmp_path / "secret").write_text("hidden")
    probe = f"""import Spec
#eval show IO Unit from do
  IO.println (← System.FilePath.pathExists "{tmp_path / "secret"}")
  IO.println (← (IO.FS.writeFile "../compiled/Spec.olean" "").toBaseIO).isOk
  IO.println (← System.FilePath.pathExists "../compiled/Spec.olean")"""
    assert judge.judge(of_claim(texts(Probe=probe))).builds[0].output.split() == [b"false", b"false", b"true"]


def test_a_crash_of_the_checker_is_not_a_pass(judge):
    broken = '#eval show IO Unit from do\n  IO.FS.writeFile "/tmp/module.olean" "not a module"\n  IO.Process.exit 0'
    with pytest.raises(CannotCheck, match="checker crashed"):
        judge.judge(of_claim(texts(Broken=broken)))


def test_with_no_lean_nothing_is_known(monkeypatch, tmp_path):
    monkeypatch.setenv("PROOFBOOK_LEAN", str(tmp_path / "absent"))
    with pytest.raises(CannotCheck, match="Cannot run"):
        Judge()


def test_an_old_lean_is_refused(monkeypatch, tmp_path):
    program = tmp_path / "bin" / "lean"
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\nif [ "$1" = --print-prefix ]; then echo {tmp_path}; else echo 4.9.1; fi')
    program.chmod(0o755)
    monkeypatch.setenv("PROOFBOOK_LEAN", str(tmp_path))
    with pytest.raises(CannotCheck, match=r"is Lean 4\.9\.1"):
        lean.find()
