"""`falsify` from Python: translate, decide, record, and hand linear integer claims to Lean.

with Ledger("evidence") as log:
    print(Falsifier(log).check("for all integers n, n^2 > n").counterexample)
"""

import os
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from harness.progress import Progress, silent
from harness.refute import kernel, plain, prompts
from harness.refute.adviser import HOW_TO_ALLOW, Adviser, Chain
from harness.refute.cases import Effort
from harness.refute.decide import decide_all, unknown
from harness.refute.formal import Formal, Problem
from harness.refute.inputs import Asked
from harness.refute.notation import Ambiguous, NotPlain
from harness.refute.receipts import SETTLED, Conjecture, KernelCheck, Ruling
from harness.refute.records import Records
from harness.refute.views import Result, result_of
from ledger.errors import BadInput, CannotCheck
from ledger.receipts import Blob, Receipt
from ledger.writer import Ledger

_BATCH = 200
"""Verdicts that are written together."""


def conjecture(formal: Formal, text: str, steps: Sequence[str], **origin: Any) -> Conjecture:
    blobs = Blob(formal.encode()), Blob(text.encode(errors="replace")), Blob(msgspec.json.encode(steps))
    return Conjecture(formal=blobs[0], text=blobs[1], steps=blobs[2], **origin)


class Falsifier:
    def __init__(
        self,
        log: Ledger,
        effort: Effort = Effort(),
        chain: Chain = Chain(),
        *,
        lean: bool | None = None,
        progress: Progress = silent,
    ) -> None:
        """With `lean` left as None, Lean is used if it is installed, and never fetched."""
        self.records, self.effort, self.adviser = Records(log), effort, Adviser(log, chain)
        self._lean, self._progress = lean, progress

    def check(self, claim: str | Asked) -> Result:
        """Raises `BadInput` for a formula that is refused."""
        asked = Asked(claim) if isinstance(claim, str) else claim
        if isinstance(stated := self._state(asked), Result):
            return stated
        Problem.of(self._formal(stated))
        return self.settle([stated], [asked.id])[0]

    def check_all(self, claims: Sequence[Asked]) -> list[Result]:
        """A claim that is refused is `unknown`, and does not stop the others."""
        stated: list[Conjecture | Result] = []
        for asked in claims:
            try:
                stated.append(self._state(asked))
            except BadInput as refusal:
                stated.append(_untranslated(asked, refusal))
            self._progress("translations", len(stated), len(claims))
        ready = [(each, asked.id) for each, asked in zip(stated, claims, strict=True) if isinstance(each, Conjecture)]
        settled = iter(self.settle([each for each, _ in ready], [name for _, name in ready]))
        return [each if isinstance(each, Result) else next(settled) for each in stated]

    def _state(self, asked: Asked) -> Conjecture | Result:
        if asked.formal:
            return conjecture(asked.formal, asked.text, asked.steps, by="given")
        try:
            return conjecture(plain.translate(asked.text), asked.text, asked.steps, by="plain")
        except Ambiguous as doubt:
            return _untranslated(asked, doubt)
        except NotPlain as beyond:
            self.records.catch_up()
            if earlier := self.records.translations.get(Blob(asked.text.encode(errors="replace"))):
                return earlier.receipt
            if not self.adviser:
                return _untranslated(asked, beyond, f"Write it as a formula. Or: {HOW_TO_ALLOW}")
        try:
            advice = self.adviser.ask(
                prompts.TRANSLATE, asked.text.encode(errors="replace").decode(), prompts.read_translation
            )
        except CannotCheck as failure:
            return _untranslated(asked, failure, "Write it as a formula, or see to the provider and --usd.")
        if isinstance(advice.value, BadInput):
            return _untranslated(asked, advice.value)
        return conjecture(advice.value[0], asked.text, advice.value[1], by="llm", said=advice.said)

    def _formal(self, stated: Conjecture) -> Formal:
        if isinstance(stated.formal, Blob):
            return msgspec.json.decode(stated.formal.data, type=Formal)
        return self.records.formal(stated.formal)

    def settle(self, stated: Sequence[Conjecture], names: Sequence[str]) -> list[Result]:
        """Record these claims, and a verdict for each that has none to reuse."""
        records, work = self.records, self.effort.work
        records.catch_up()
        fresh = {each.formal: self._formal(each) for each in stated if not records.reusable(each.formal, work)}
        formals, waiting = list(fresh.values()), list[Receipt](stated)
        try:
            for done, (index, decision) in enumerate(decide_all(formals, self.effort), 1):
                claim, evidence = Blob(formals[index].encode()), Blob(msgspec.json.encode(decision))
                waiting.append(Ruling(formal=claim, verdict=decision.verdict, work=work, evidence=evidence))
                self._progress("claims", done, len(formals))
                if done % _BATCH == 0:
                    records.write(waiting)
                    waiting = []
        finally:
            records.write(waiting)
        if self._lean is not False:
            self._ask_kernel(dict.fromkeys(each.formal for each in stated))
        pairs = zip(stated, names, strict=True)
        return [records.result(each.board, name, reused=each.formal not in fresh) for each, name in pairs]

    def _ask_kernel(self, names: Iterable[str]) -> None:
        records, theorems = self.records, []
        for name in names:
            if records.verdict(name) in SETTLED and name not in records.kernel:
                formal = records.formal(name)
                theorems += [(formal, sources)] if (sources := kernel.sources(formal, records.decision(name))) else []
        if not theorems:
            return
        from harness.proofs import lean
        from harness.proofs.judge import Judge, Named, Submission
        from harness.proofs.prove import record

        if not (self._lean or lean.TOOL.installed or os.environ.get(lean.SETTING)):
            return
        try:
            with Judge() as judge:
                for done, (formal, (spec, proof)) in enumerate(theorems):
                    self._progress("Lean theorems", done, len(theorems))
                    submission = Submission(
                        {kernel.SPEC: spec}, Named(kernel.STATEMENT), {kernel.PROOF: proof}, kernel.THEOREM
                    )
                    entry = record(records.log, submission, judgement := judge.judge(submission))
                    if judgement.proved:
                        records.write([KernelCheck(formal=Blob(formal.encode()), proof=entry.id)])
        except (CannotCheck, BadInput):
            if self._lean:  # Otherwise each result says that the kernel has not checked it.
                raise


def _untranslated(asked: Asked, why: Exception, remedy: str = "") -> Result:
    result = result_of(None, unknown("ambiguous" if isinstance(why, Ambiguous) else "unsupported", str(why)), asked.id)
    return msgspec.structs.replace(result, english=asked.text, remedy=remedy or result.remedy)
