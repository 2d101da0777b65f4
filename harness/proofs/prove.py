"""`proof`: judge a submission, and put its builds and the verdict on the record."""

from dataclasses import dataclass

import msgspec

from harness.claims import Verdict
from harness.progress import Progress, silent
from harness.proofs.build import command
from harness.proofs.judge import Judgement, Submission, judge
from harness.proofs.lean import Version
from harness.proofs.limits import Limits
from harness.proofs.receipts import BuildReceipt, ProofReceipt, Role
from harness.runs.receipts import salted
from harness.runs.register import refuse_secrets
from harness.runs.workspace import Workspace
from ledger.errors import BadInput, Refused
from ledger.receipts import Blob, Entry
from ledger.writer import Ledger


@dataclass(frozen=True)
class ProofResult:
    verdict: Verdict
    code: str
    reason: str
    axioms: tuple[str, ...]
    statement: str
    stated_with: tuple[str, ...]
    definitions: tuple[str, ...]
    lemmas: tuple[str, ...]
    witness: str | None
    toolchain: Version
    id: str
    receipt: int


def prove(
    workspace: Workspace, submission: Submission, limits: Limits | None = None, progress: Progress = silent
) -> ProofResult:
    """A refused proof is recorded too. Raises CannotCheck, and records nothing, if Lean gives no answer."""
    try:
        refuse_secrets({**submission.spec, **submission.files})
    except Refused as refusal:  # It is no verdict on the proof.
        raise BadInput(str(refusal)) from None
    with workspace.writer() as log:
        judgement = judge(submission, limits, progress)
        entry = record(log, submission, judgement)
    answer = msgspec.structs.replace(judgement.answer, reason=explain(submission, judgement))
    return ProofResult(
        **msgspec.structs.asdict(answer),
        verdict=Verdict.HOLDS if judgement.proved else Verdict.REJECTED,
        statement=str(submission.statement),
        toolchain=judgement.version,
        id=entry.id,
        receipt=entry.position,
    )


def explain(submission: Submission, judgement: Judgement) -> str:
    if judgement.proved:
        statement = submission.statement
        return f"ok: The kernel accepts {submission.theorem} as a proof of {statement}.{statement.caveat}"
    return f"{judgement.answer.code}: {judgement.answer.reason}"


def record(log: Ledger, submission: Submission, judgement: Judgement) -> Entry[ProofReceipt]:
    builds, proof = receipts(submission, judgement)
    with log.locked():
        log.extend([*builds, proof])
        return Entry(log.size - 1, log.entry(log.size - 1).line, proof)


def receipts(submission: Submission, judgement: Judgement) -> tuple[list[BuildReceipt], ProofReceipt]:
    built, answer = {build.path: build for build in judgement.builds}, judgement.answer
    builds = []
    for path, text in sorted({**submission.spec, **submission.files}.items()):
        build = built.get(path)
        role: Role = "submission" if path not in submission.spec else "both" if path in submission.files else "spec"
        builds.append(
            BuildReceipt(
                path=path,
                role=role,
                source=salted(text),
                toolchain=judgement.version,
                command=tuple(command(path)),
                status=build.status if build else None,
                exhausted=build.exhausted if build else None,
                output=Blob(build.output if build else b""),
                artifacts=dict(build.artifacts) if build else {},
            )
        )
    basis = {name: getattr(answer, name) for name in ("stated_with", "definitions", "lemmas", "witness")}
    return builds, ProofReceipt(
        modules=len(builds),
        registration=submission.registration,
        statement=submission.statement,
        theorem=submission.theorem,
        witness=submission.witness,
        toolchain=judgement.version,
        code=answer.code,
        axioms=answer.axioms,
        basis=Blob(msgspec.json.encode(basis)),
        reason=Blob(answer.reason.encode()) if answer.reason else None,
        limits=judgement.limits if judgement.exhausted else None,
    )
