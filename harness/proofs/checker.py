"""Calling the compiled checker, whose source is lean/Checker.lean."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from harness.proofs import limits
from harness.proofs.lean import Lean
from harness.proofs.limits import Limits
from harness.sandbox import Sandbox
from ledger.errors import CannotCheck


class Answer(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    code: str
    """`ok`, or the name of a refusal."""
    reason: str = ""
    axioms: tuple[str, ...] = ()
    stated_with: tuple[str, ...] = ()
    """The definitions of the spec that give the statement its meaning."""
    definitions: tuple[str, ...] = ()
    """The definitions of the spec and the submission that the proof rests on."""
    lemmas: tuple[str, ...] = ()
    witness: str | None = None
    """The theorem that shows that the statement's premises can all hold, if it has any."""


def ask(
    lean: Lean,
    sandbox: Sandbox | None,
    job: Mapping[str, object],
    allowed: Limits,
    folder: Path,
    modules: Sequence[Path] = (),
) -> Answer:
    """Run `job`, whose files are in `folder`. A crash is neither a pass nor a refusal."""
    (folder / "job.json").write_bytes(msgspec.json.encode(job))
    line: list[str | Path] = ["env", "LEAN_ABORT_ON_PANIC=1", lean.checker, "job.json"]
    ended = limits.run(lean, sandbox, line, allowed, folder=folder, modules=modules)
    if ended.exhausted:
        return Answer(ended.exhausted.value, f"The kernel's check {ended.exhausted.describe(allowed)}.")
    try:
        if ended.status == 0:
            return msgspec.json.decode(ended.output, type=Answer)
    except (msgspec.DecodeError, UnicodeDecodeError):
        pass
    said = ended.output[-300:].decode(errors="replace").strip()
    raise CannotCheck(f"The Lean checker crashed with status {ended.status}, so nothing is known. {said}".strip())
