"""`why`: give each miss a cause, and put it on the record."""

from dataclasses import dataclass

from harness.agents.exam import tables
from harness.agents.ladder.bounds import BoundLadder, wrong_bound
from harness.agents.ladder.hunts import HuntLadder, missed_hunt
from harness.agents.ladder.rungs import Ladder, Step, climb
from harness.agents.receipts import Cause, Conduct, Diagnosis, SealedStudy
from harness.agents.records import LedgerRecords, Records
from harness.runs.registry import Run
from harness.runs.workspace import Workspace
from ledger.errors import Refused


@dataclass(frozen=True)
class Miss:
    run: str
    name: str
    cause: Cause
    rungs: list[Step]
    receipt: int

    def __str__(self) -> str:
        lines = [
            f"  {step.question} {step.answer.capitalize()}. {step.reason} [{', '.join(map(str, step.receipts))}]"
            for step in self.rungs
        ]
        return "\n".join([f"Run {self.run} of {self.name}: {self.cause}", *lines])


def why(workspace: Workspace, name: str | None = None) -> list[Miss]:
    """For each miss of a run, a registration, a study or the whole ledger. Only a new diagnosis is recorded."""
    with workspace.writer(create=False) as log:
        records = LedgerRecords(log, workspace.library())
        runs = _runs_named(records, name) if name else list(records.registry.runs.values())
        missed = [run for run in runs if _ladder(records, run) and not workspace.is_running(run.id)]
        if name and not missed:
            raise Refused(f"{name} has no run that has stopped short of its target, or missed a revealed answer.")
        misses = []
        for run in missed:
            with log.locked():
                records.catch_up()
                if not (ladder := _ladder(records, run)):
                    continue
                cause, steps = climb(ladder)
                found = Diagnosis(subject=run.id, cause=cause, rungs=tuple(step.rung for step in steps))
                known = [e for e in log.entries(Diagnosis) if e.receipt.subject == run.id][-1:]
                same = known and (known[0].receipt.cause, known[0].receipt.rungs) == (cause, found.rungs)
                position = (known[0] if same else log.append(found)).position
            misses.append(Miss(run.id, run.registered.receipt.name, cause, steps, position))
        return misses


def check_diagnosis(records: Records, position: int, claimed: Diagnosis) -> str:
    run = records.registry.runs.get(claimed.subject)
    if not run or run.start.position > position or not (ladder := _ladder(records, run, position)):
        Conduct.CAUSE.fail("It is about no earlier run that missed.")
    cause, steps = climb(ladder)
    if claimed.cause != cause:
        Conduct.CAUSE.fail(f"It gives the cause as {claimed.cause}; the receipts give {cause}. {steps[-1].reason}")
    if claimed.rungs != tuple(step.rung for step in steps):
        Conduct.CAUSE.fail("Its rungs have other answers, or cite other receipts, than the ladder gives.")
    return f"The ladder was climbed again. {steps[-1].reason}"


def _runs_named(records: Records, name: str) -> list[Run]:
    for _, _, study in records.entries(SealedStudy):
        if study.name.lower() == name.lower():
            return [run for run in tables.runs_of(records, study) if run]
    return records.runs_named(name)


def _ladder(records: Records, run: Run, before: int | None = None) -> Ladder | None:
    """None if it did not miss."""
    if not (run.end and run.end.receipt.outcome == "hit" and (before is None or run.end.position < before)):
        return Ladder(records, run, before)
    if run.registered.receipt.agent == "claude" and run.registered.receipt.gate and (hunt := missed_hunt(records, run)):
        return HuntLadder(records, run, before, hunt)
    return BoundLadder(records, run, before, grade) if (grade := wrong_bound(records, run, before)) else None
