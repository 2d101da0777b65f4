"""An agent's Lean files as a proof that its model cannot be won. The harness writes the statement."""

import codecs
import re
from collections.abc import Mapping
from hashlib import sha256
from typing import NamedTuple

import msgspec

from harness import sandbox
from harness.agents.body.transitions import Played
from harness.agents.exam.grounding import LEVEL, Grounding
from harness.proofs import lean
from harness.proofs.judge import Impossible, Submission
from harness.proofs.prove import prove
from harness.runs.workspace import Workspace
from harness.worldmodels.folder import Model, belongs
from harness.worldmodels.results import desk
from harness.worldmodels.revisions import freeze
from ledger.errors import BadInput, CannotCheck

THEOREM = "verdict"
LEAN_FILE = re.compile(r"(Model|Proof)(/\w+)*\.lean", re.ASCII)


class Accepted(NamedTuple):
    """The ids of a proof's receipt, and of the model that it is about."""

    proof: str
    model: str


def lean_files(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """In the form in which a model is stored."""
    found = {path: text.removeprefix(codecs.BOM_UTF8) for path, text in files.items() if LEAN_FILE.fullmatch(path)}
    return {path: re.sub(rb"\r\n?", b"\n", text) for path, text in found.items()}


def proof_files(files: Mapping[str, bytes]) -> dict[str, bytes]:
    return {path: text for path, text in lean_files(files).items() if path.startswith("Proof")}


def model_of(files: Mapping[str, bytes], game: str) -> Model:
    return Model.of(
        {path: text for path, text in files.items() if belongs(path) and not path.startswith("Proof")}, game
    )


def digest(files: Mapping[str, bytes]) -> str | None:
    hashes = sorted((path, sha256(text).hexdigest()) for path, text in files.items())
    return sha256(msgspec.json.encode(hashes)).hexdigest() if files else None


def statement(bound: int | None) -> Impossible:
    return Impossible("Level.game", "Level.openings", None if bound is None else bound - 1)


def judge(
    workspace: Workspace, files: Mapping[str, bytes], played: Played, bound: int | None
) -> tuple[Accepted | None, str]:
    """Lean's verdict is recorded. The text is for the proof's author. CannotCheck is the machine's fault."""
    if not {"model.py", "Model.lean", "Proof.lean"} <= files.keys():
        return None, "A proof needs the files model.py, Model.lean and Proof.lean."
    sandbox.require()
    lean.find()
    try:
        model, proof = model_of(files, played.game.identity.id), proof_files(files)
        with desk(workspace) as at, at.sandbox.load(model) as running:
            grounding = Grounding(running, played, bound)
            spec = grounding.spec()
            result = prove(workspace, Submission(spec, statement(bound), proof, THEOREM))
            if result.code != "ok":
                return None, f"{result.reason}\n\n{LEVEL} was:\n{spec[LEVEL].decode()}"
            grounding.replay(at.prover, proof)
            freeze(at.log, at.sandbox, running)
    except (BadInput, CannotCheck) as fault:  # Files that crash the checker would do so on every resume.
        return None, str(fault)
    basis = f"Axioms: {', '.join(result.axioms) or 'none'}. It rests on: {', '.join(result.definitions)}."
    return Accepted(result.id, model.id), f"{result.reason} {basis}"
