"""Claim kinds `exam`, `study` and `study-result`."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from harness.agents.receipts import IN_EXAMS, Attempt, Feedback, Interview, SealedResult, SealedStudy, Testimony
from harness.agents.records import Records
from harness.audit.case import Case, Examiner
from harness.audit.kinds.minds import Minds, check_mind
from harness.audit.kinds.proofs import Proofs
from harness.claims import Claim, naming_receipt
from harness.proofs.receipts import BuildReceipt, ProofReceipt
from harness.runs.registry import Run
from harness.search.answers import seal_claim_id
from harness.worldmodels.receipts import CheckReceipt
from ledger.packs import Shelf
from ledger.receipts import Entry

_MICROSECONDS_A_RUN = 2_000_000
Proved = tuple[Entry[ProofReceipt], tuple[tuple[BuildReceipt, Shelf], ...]]


class SealedStudies(Examiner):
    tables = {
        "exam_attempts": Attempt,
        "interviews": Interview,
        "testimonies": Testimony,
        "feedbacks": Feedback,
        "sealed_studies": SealedStudy,
        "sealed_results": SealedResult,
    }
    also_reads = (BuildReceipt, ProofReceipt)
    recorded_claims = ("SELECT receipt, 'study-result', study, 'the sealed study is ' || outcome FROM sealed_results",)

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self._builds: list[tuple[BuildReceipt, Shelf]] = []
        self._proofs: dict[str, Proved] = {}
        self._cited: dict[str, set[str]] = {}
        """For each run that has an exam's receipts, the proofs that it cites."""

    def read(self, entry: Entry[Any], shelf: Shelf) -> None:
        receipt = entry.receipt
        if isinstance(receipt, BuildReceipt):
            self._builds.append((receipt, shelf))
        elif isinstance(receipt, ProofReceipt):
            self._proofs[entry.id], self._builds = (entry, tuple(self._builds[-receipt.modules :])), []
        elif isinstance(receipt, IN_EXAMS):
            cited = self._cited.setdefault(receipt.run, set())
            cited.update([receipt.proof] if isinstance(receipt, Testimony) and receipt.proof else [])

    def claims(self) -> Iterable[Claim]:
        records = self.case.find(Minds).records
        for run in records.registry.runs.values():
            if run.id in self._cited or run.registered.receipt.agent == "examinee":
                yield self._exam(records, run)
        studies = {entry.id: entry for entry in records.entries(SealedStudy)}
        for entry in studies.values():
            yield self._study(records, entry)
        for result in records.entries(SealedResult):
            yield self._result(records, result, studies.get(result.receipt.study))

    def _exam(self, records: Records, run: Run) -> Claim:
        terms = run.registered.receipt
        proofs = {name: self._proofs[name] for name in self._cited.get(run.id, ()) if name in self._proofs}
        judged = sorted(self.case.find(Proofs).by_position[entry.position].id for entry, _ in proofs.values())
        return Claim(
            "exam",
            f"exam:{run.id}",
            f"Run {run.id} of {terms.name} kept to its attempts on {terms.games[0]}, and gave the recorded verdicts.",
            run.start.position,
            rests_on=(f"run:{run.id}", *judged),
            recompute=functools.partial(_check_exam, records, run, proofs),
            cost=_MICROSECONDS_A_RUN,
            uses_engine=True,
            names=(terms.name, run.id),
            trusts=("the recorded replies", "the recorded tool outputs"),
        )

    def _study(self, records: Records, entry: Entry[SealedStudy]) -> Claim:
        study = entry.receipt
        members = [member for name in study.runs if (member := records.registry.names.get(name.lower()))]
        under = [f"registration:{member.receipt.name}@{member.entry.position}" for member in members]
        under += sorted({seal_claim_id(member.receipt.games[0]) for member in members})
        said = f"The sealed study {study.name} is registered for {len(study.runs)} run(s), on secret seals."
        recompute = functools.partial(_check_study, records, entry)
        return Claim("study", f"study:{entry.id}", said, entry.position, tuple(under), recompute, names=(study.name,))

    def _result(self, records: Records, entry: Entry[SealedResult], study: Entry[SealedStudy] | None) -> Claim:
        from harness.agents.exam import tables
        from harness.agents.exam.hunts import hunt_rows

        result = entry.receipt
        claim = Claim("study-result", f"study-result:{entry.position}", "A sealed study has a result.", entry.position)
        claim.recompute, claim.uses_engine = functools.partial(_check_result, records, entry), True
        if study:
            rows = tables.run_rows(records, study.receipt, result.grades)
            arms = tables.arm_rows(rows)
            counts = "; ".join(
                f"{arm.arm} has {arm.bound_correct} correct bound(s) in {arm.runs} run(s), "
                f"{arm.bound_correct_after_feedback} after feedback, and {arm.proved} proof(s) in its own model"
                for arm in arms
            )
            claim.statement = f"The sealed study {study.receipt.name} is {result.outcome}: {counts}."
            if cut := sum(bool(row.cut_short) for row in rows):
                claim.statement += f" A limit or an error ended {cut} run(s)."
            runs = [run for run in tables.runs_of(records, study.receipt) if run]
            if loose := sum(run.registered.receipt.unconfined for run in runs):
                claim.statement += f" {loose} run(s) had the network or no sandbox, and so could have read the answer."
            claim.rests_on = (
                f"study:{study.id}",
                *(name for row in rows for name in self.case.find(Minds).under(row.run)),
            )
            arenas = {game for run in runs for game in run.registered.games}
            failed = [check for _, _, check in records.entries(CheckReceipt) if check.game in arenas]
            claim.rests_on += tuple(sorted({f"model_check:{check.game}/{check.model}" for check in failed}))
            claim.rests_on += tuple(f"model_transfer:{row.transfer.receipt}" for row in rows if row.transfer)
            claim.names = (study.receipt.name,)
            claim.details = {
                "outcome": result.outcome,
                "arms": list(map(asdict, arms)),
                "runs": list(map(asdict, rows)),
            }
            claim.details["hunts"] = list(map(asdict, hunt_rows(result.hunts)))
        return claim


def _check_exam(records: Records, run: Run, proofs: Mapping[str, Proved]) -> str:
    from harness.agents.exam import checking
    from harness.agents.mind.rerun import mind_of

    said = checking.check_exam(records, run, {name: checking.Proved(*proof) for name, proof in proofs.items()})
    return f"{said} {check_mind(records, run)}" if mind_of(records.frozen(run)) else said


def _check_study(records: Records, entry: Entry[SealedStudy]) -> str:
    from harness.agents.exam.study import check_study

    with naming_receipt(entry.position):
        return check_study(records, entry)


def _check_result(records: Records, entry: Entry[SealedResult]) -> str:
    from harness.agents.exam.study import check_result

    with naming_receipt(entry.position):
        return check_result(records, entry)


EXAMINER = SealedStudies
