"""Forged Lean builds and verdicts."""

from harness.gate.fixture import Fixture, Stage
from harness.gate.forge import Forge, Row
from harness.proofs.judge import Named, Submission
from harness.proofs.prove import prove
from harness.proofs.receipts import Proof

_SPEC = {"Spec.lean": b"def Claim : Prop := (1 < 2) = True\ndef Stronger : Prop := 2 < 1\n"}
_HONEST = b"import Spec\ntheorem verdict : Claim := eq_true Nat.le.refl\n"
_PREMISED = "def Claim : Prop := ∀ n : Nat, 2 < n → 1 < n\ndef Other : Prop := Claim\n"
_WITNESS = "theorem some : ∃ n : Nat, 2 < n := ⟨3, Nat.le.refl⟩\n"
_WITNESSED = f"import Spec\ntheorem verdict : Claim := fun _ => Nat.le_of_lt\n{_WITNESS}"


def _proved(stage: Stage) -> None:
    prove(stage.workspace, Submission(_SPEC, Named("Claim"), {"Mine.lean": _HONEST}, "verdict"))


def _refused(stage: Stage) -> None:
    files = {"Mine.lean": b"import Spec\ntheorem verdict : Stronger := Nat.le.refl\n"}
    prove(stage.workspace, Submission(_SPEC, Named("Stronger"), files, "verdict"))


def _registered(stage: Stage) -> None:
    stage.commit({"Spec.lean": _PREMISED, "Mine.lean": _WITNESSED})
    stage.register("small", 'kind = "proof"\nspec = ["Spec.lean"]\nstatement = "Claim"\nsubmission = ["Mine.lean"]\n')
    stage.run("small")


REGISTERED = Fixture("lean-registered", _registered, slow=True)
PROVED = Fixture("lean-proof", _proved, slow=True)
# A build that fails is refused whichever theorem it was meant to prove, and whatever follows its error.
_UNSEEN = ("proof.reason", "proof.theorem", "proof.statement", "build.source")
REFUSED = Fixture("lean-failed-build", _refused, slow=True, unseen=_UNSEEN)


def _mine(forge: Forge) -> Row:
    return forge.one("build", path="Mine.lean")


def _set_toolchain(forge: Forge, **fields: str) -> None:
    for row in (*forge.find("build"), *forge.find("proof")):
        row["toolchain"] |= fields


def _pass(forge: Forge) -> None:
    _mine(forge).update(status=0, output=forge.store(b""), artifacts={"olean": "0" * 64})
    forge.one("proof")["code"] = "ok"
    del forge.one("proof")["reason"]


@REFUSED.forgery(Proof.VERDICT)
def failed_build_recorded_as_passed(forge: Forge) -> None:
    """A module that does not build gets status 0, a clean output, an artifact and the verdict ok."""
    _pass(forge)


@REFUSED.forgery(None)
def failed_build_passed_by_another_library(forge: Forge) -> None:
    """The same, under the hash of a library that the auditor does not have."""
    _pass(forge)
    _set_toolchain(forge, library="0" * 64)


@REFUSED.forgery(Proof.SOURCES)
def failed_proof_dropped(forge: Forge) -> None:
    """The refusal is removed, and its builds are left."""
    forge.remove(forge.one("proof"))


@PROVED.forgery(Proof.BUILD)
def source_swapped_after_the_build(forge: Forge) -> None:
    """Another valid proof takes the place of the one that was built."""
    forge.edit_salted(_mine(forge), "source", lambda text: text.replace(b"Nat.le.refl", b"(Nat.lt_succ_self 1)"))


@PROVED.forgery(Proof.VERDICT)
def source_swapped_for_sorry(forge: Forge) -> None:
    """The verdict of a finished proof is kept for an unfinished one."""
    forge.edit_salted(_mine(forge), "source", lambda text: text.replace(b"Nat.le.refl", b"sorry"))


@PROVED.forgery(Proof.AXIOMS)
def stripped_axiom(forge: Forge) -> None:
    """A proof that uses propext is said to use no axiom."""
    forge.one("proof")["axioms"].remove("propext")


@PROVED.forgery(Proof.BUILD)
def stripped_lean_artifacts(forge: Forge) -> None:
    """A build's list of artifacts is emptied."""
    _mine(forge)["artifacts"] = {}


@PROVED.forgery(Proof.TOOLCHAIN)
def backdated_toolchain(forge: Forge) -> None:
    """The proof is said to come from a Lean of years before."""
    _set_toolchain(forge, lean="4.9.0", commit="1" * 40)


@PROVED.forgery(Proof.TOOLCHAIN)
def postdated_toolchain(forge: Forge) -> None:
    """The proof is said to have passed a later kernel, though its artifacts are this one's."""
    _set_toolchain(forge, lean="4.99.0", commit="1" * 40)


@PROVED.forgery(Proof.VERDICT)
def weaker_statement(forge: Forge) -> None:
    """A proof of a weak statement is recorded as proving a strong one."""
    forge.one("proof")["statement"]["name"] = "Stronger"


@REGISTERED.forgery(Proof.REGISTRATION)
def statement_registered_after_its_proof(forge: Forge) -> None:
    """The statement is put on the record only once a proof of it has passed."""
    forge.remove(statement := forge.one("statement"))
    forge.insert_after(forge.one("proof"), statement)


@REGISTERED.forgery(Proof.REGISTRATION)
def proof_of_another_statement_than_registered(forge: Forge) -> None:
    """A true proof of another statement of the spec is counted for the registration."""
    forge.one("proof")["statement"]["name"] = "Other"


@REGISTERED.forgery(Proof.REGISTRATION)
def proof_against_an_easier_spec(forge: Forge) -> None:
    """The registered spec asks for more than the one that the proof was built against."""
    spec = forge.one("statement")["spec"]
    forge.edit_salted(spec, "Spec.lean", lambda text: text.replace(b"1 < n", b"9 < n"))


@REGISTERED.forgery(Proof.REGISTRATION)
def statement_that_its_file_does_not_make(forge: Forge) -> None:
    """The registration's file names one statement, and its receipt another."""
    forge.edit_salted(forge.one("statement"), "source", lambda text: text.replace(b'"Claim"', b'"Other"'))


@REGISTERED.forgery(Proof.VERDICT)
def premises_without_a_witness(forge: Forge) -> None:
    """A statement with premises is recorded as proved, though nothing shows that they can hold."""
    forge.edit_salted(_mine(forge), "source", lambda text: text.replace(_WITNESS.encode(), b""))
