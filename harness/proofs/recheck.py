"""Checks a recorded proof by building and judging its sources again."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from harness.proofs import lean, prove
from harness.proofs.judge import Judge, Judgement, Submission
from harness.proofs.lean import Version
from harness.proofs.limits import Limits
from harness.proofs.receipts import BuildReceipt, Proof, ProofReceipt, StatementReceipt
from harness.proofs.registered import spec_of
from harness.runs.receipts import unsalted
from harness.text import counted
from ledger.errors import BadInput, CannotCheck, Rejected
from ledger.packs import Shelf


def check_toolchain(recorded: Version, ours: Version) -> None:
    if not recorded.supported:
        Proof.TOOLCHAIN.fail(f"It names Lean {recorded.lean}, which is older than any that proofbook runs.")
    if recorded.commit == ours.commit and recorded.lean != ours.lean:
        Proof.TOOLCHAIN.fail(f"It names Lean {recorded.lean}, but commit {ours.commit:.12} is Lean {ours.lean}.")


@dataclass(frozen=True)
class Rebuild:
    proof: ProofReceipt
    builds: tuple[tuple[BuildReceipt, Shelf], ...]
    limits: Limits
    """The auditor's."""
    scratch: Path
    registered: tuple[StatementReceipt, Shelf] | None
    """The earlier receipt that `proof.registration` names."""

    def __call__(self) -> str:
        proof, submission = self.proof, self._submission()
        self._check_registered(submission)
        judgement = self._judge(submission)
        builds, found = prove.receipts(submission, judgement)
        same_tools = proof.toolchain == found.toolchain
        # 1. The toolchain is one that could have made these files,
        check_toolchain(proof.toolchain, found.toolchain)
        self._check_compiler(builds)
        try:
            # 2. the verdict and the axioms come out again,
            _check_verdict(proof, found, prove.explain(submission, judgement))
            # 3. and so, with the same tools, does each build and all that the proof rests on.
            if same_tools:
                self._check_builds(builds, found)
        except Rejected as rejection:
            if not same_tools:
                raise CannotCheck(f"It used {proof.toolchain}, and this audit {found.toolchain}. {rejection}") from None
            if proof.limits or found.limits:
                raise CannotCheck(f"A limit was reached, which depends on the machine. {rejection}") from None
            again = self._judge(submission)
            # A changing build may explain a changed file, but never a proof that is refused both times.
            if again != judgement and (again.answer.code == proof.code or rejection.check != Proof.VERDICT):
                raise CannotCheck(f"Its sources build differently each time. {rejection}") from None
            raise
        compared = ", to the same files" if same_tools else f"; the builds by {proof.toolchain} were not compared"
        said = prove.explain(submission, judgement).partition(": ")[2]
        return f"Built {counted(len(builds), 'module')} again with {found.toolchain}{compared}. {said}"

    def _submission(self) -> Submission:
        paths = [build.path for build, _ in self.builds]
        if len(paths) != self.proof.modules or paths != sorted(set(paths)):
            Proof.SOURCES.fail(f"It has {counted(self.proof.modules, 'module')}, but follows builds of {paths[:20]}.")
        spec, files = {}, {}
        for build, shelf in self.builds:
            if build.toolchain != self.proof.toolchain:
                Proof.TOOLCHAIN.fail(f"It used {self.proof.toolchain}, but {build.path} used {build.toolchain}.")
            text = unsalted(shelf.read(build.source))
            if build.role != "submission":
                spec[build.path] = text
            if build.role != "spec":
                files[build.path] = text
        return Submission(spec, self.proof.statement, files, self.proof.theorem, self.proof.witness)

    def _check_registered(self, submission: Submission) -> None:
        if not self.proof.registration:
            return
        if not self.registered:
            Proof.REGISTRATION.fail(f"It names registration {self.proof.registration:.12}, which none before it makes.")
        fixed, shelf = self.registered
        if (submission.statement, submission.theorem) != (fixed.statement, fixed.theorem):
            Proof.REGISTRATION.fail(f"{fixed.name} asks for {fixed.theorem} as a proof of {fixed.statement}.")
        if submission.spec != spec_of(fixed, shelf):
            Proof.REGISTRATION.fail(f"Its spec is not the one that {fixed.name} registered.")

    def _judge(self, submission: Submission) -> Judgement:
        limits = self.limits
        if recorded := self.proof.limits:
            limits = Limits(*map(min, msgspec.structs.astuple(recorded), msgspec.structs.astuple(limits)))
        try:
            with Judge(limits, self.scratch) as judge:
                return judge.judge(submission)
        except BadInput as error:
            if self.proof.toolchain != lean.find().version:
                raise CannotCheck(f"It used {self.proof.toolchain}, and with this audit's Lean: {error}") from error
            Proof.SOURCES.fail(f"Its sources could not have been judged. {error}")

    def _check_compiler(self, builds: Sequence[BuildReceipt]) -> None:
        """A compiled module names its compiler, so only the same Lean gives the same file."""
        for (recorded, _), found in zip(self.builds, builds, strict=True):
            other_lean = recorded.toolchain.commit != found.toolchain.commit
            if other_lean and "olean" in found.artifacts and recorded.artifacts == found.artifacts:
                Proof.TOOLCHAIN.fail(f"It names {recorded.toolchain}, but {found.toolchain} compiled {found.path}.")

    def _check_builds(self, builds: Sequence[BuildReceipt], found: ProofReceipt) -> None:
        for (recorded, _), ours in zip(self.builds, builds, strict=True):
            # What a build had printed or written when it was stopped is a matter of chance.
            for field in ("command", "exhausted", *(() if ours.exhausted else ("status", "artifacts", "output"))):
                claimed, real = getattr(recorded, field), getattr(ours, field)
                if claimed != real:
                    Proof.BUILD.fail(
                        f"The {field} of {ours.path} is recorded as {claimed}, but its source gives {real}."
                    )
        if self.proof.basis != found.basis:
            Proof.BUILD.fail("It rests on other definitions, lemmas or witness than it lists.")


def _check_verdict(recorded: ProofReceipt, found: ProofReceipt, explanation: str) -> None:
    if recorded.code != found.code:
        Proof.VERDICT.fail(f"It is recorded as {recorded.code}, but building it again gives {explanation}")
    if recorded.axioms != found.axioms:
        Proof.AXIOMS.fail(f"It lists the axioms {list(recorded.axioms)}, but rests on {list(found.axioms)}.")
    if bool(recorded.limits) != bool(found.limits) or bool(recorded.reason) != bool(found.reason):
        Proof.VERDICT.fail(f"Its limits or its reason do not fit the verdict {found.code}.")
