"""An agent's Lean files as a proof that its model cannot be won. The harness writes the statement."""

import re
from collections.abc import Mapping
from hashlib import sha256

import msgspec

from harness.proofs.judge import Impossible, Submission
from harness.proofs.prove import prove
from harness.runs.workspace import Workspace
from ledger.errors import BadInput, CannotCheck

THEOREM = "verdict"
LEAN_FILE = re.compile(r"(Model|Proof)(/\w+)*\.lean", re.ASCII)


def lean_files(files: Mapping[str, str]) -> dict[str, bytes]:
    return {path: text.encode(errors="replace") for path, text in files.items() if LEAN_FILE.fullmatch(path)}


def digest(files: Mapping[str, bytes]) -> str | None:
    hashes = sorted((path, sha256(text).hexdigest()) for path, text in files.items())
    return sha256(msgspec.json.encode(hashes)).hexdigest() if files else None


def statement(bound: int | None) -> Impossible:
    return Impossible("Model.game", "Model.openings", None if bound is None else bound - 1)


def judge(workspace: Workspace, files: Mapping[str, bytes], bound: int | None) -> tuple[str | None, str]:
    """It is recorded. Returns the receipt's id if the proof is accepted, and what to tell its author."""
    if not {"Model.lean", "Proof.lean"} <= files.keys():
        return None, "A proof needs the files Model.lean and Proof.lean."
    spec, proof = ({p: text for p, text in files.items() if p.startswith(root)} for root in ("Model", "Proof"))
    try:
        result = prove(workspace, Submission(spec, statement(bound), proof, THEOREM))
    except (BadInput, CannotCheck) as fault:  # Files that crash the checker would do so on every resume.
        return None, str(fault)
    if result.code != "ok":
        return None, result.reason
    return (
        result.id,
        f"{result.reason} Axioms: {', '.join(result.axioms) or 'none'}. It rests on: {', '.join(result.definitions)}.",
    )
