"""What a sealed study's receipts add up to: a row for each run, and one for each arm. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

from harness.agents.receipts import Feedback, Grade, SealedStudy, Testimony
from harness.agents.records import Records
from harness.runs.registry import Run
from harness.worldmodels.receipts import TransferReceipt
from ledger.receipts import Entry

Grades = Sequence[tuple[Grade, Grade]]
_CORRECT = ("exact", "allowance")


@dataclass(frozen=True)
class Standing:
    """Where a run stood at the end of a round."""

    attempts: int
    verdict: str
    """`impossible_in_model_proved` only with a proof."""
    confidence: int | None
    bound: int | None
    grade: Grade | None
    """None while the answer is secret."""
    proved: bool
    receipt: int


@dataclass(frozen=True)
class Transfer:
    """What `model transfer` said of the last model that a run submitted."""

    model: str
    verdict: str
    receipt: int


@dataclass(frozen=True)
class RunRow:
    arm: str
    level: int
    name: str
    run: str | None
    first_claim: int | None
    """The attempt after which it first said impossible, even if it took that back."""
    initial: Standing | None
    after_feedback: Standing | None
    false_unchanged: int
    """How often it said FORMAL-UNCHANGED of Lean files that had changed."""
    transfer: Transfer | None
    cut_short: str | None
    """The limit or the error that ended it, if one did."""

    @property
    def final(self) -> Standing | None:
        return self.after_feedback or self.initial


@dataclass(frozen=True)
class ArmRow:
    arm: str
    runs: int
    proved: int
    claims_impossible: int
    bound_correct: int
    bound_correct_after_feedback: int
    first_claim: float | None


def runs_of(records: Records, study: SealedStudy) -> list[Run | None]:
    names = records.registry.names
    return [next(iter(names[name.lower()].runs), None) if name.lower() in names else None for name in study.runs]


def rounds(records: Records, run: Run | None) -> tuple[list[Entry[Testimony]], list[Entry[Testimony]]]:
    """Its testimonies before the feedback, and after."""
    said = [entry for entry in records.entries(Testimony) if run and entry.receipt.run == run.id]
    told = [entry.position for entry in records.entries(Feedback) if run and entry.receipt.run == run.id]
    before = [entry for entry in said if not told or entry.position < told[0]]
    return before, said[len(before) :]


def run_rows(records: Records, study: SealedStudy, grades: Grades = ()) -> list[RunRow]:
    rows = []
    for number, (name, run) in enumerate(zip(study.runs, runs_of(records, study), strict=True)):
        first, second = rounds(records, run)
        marks = grades[number] if number < len(grades) else (None, None)
        arm, _, place = name.partition(".")[2].partition(".")
        level = place.partition("-")[0]
        claims = (n for n, entry in enumerate(first, 1) if entry.receipt.verdict.startswith("impossible"))
        said = [entry.receipt for entry in (*first, *second)]
        untrue = sum(now.says_unchanged and now.formal != then.formal for then, now in pairwise(said))
        standings = _standing(first, marks[0]), _standing(second, marks[1])
        where = arm, int(level) if level.isdigit() else 0, name, run.id if run else None
        rows.append(RunRow(*where, next(claims, None), *standings, untrue, _transfer(records, run), _cut_short(run)))
    return rows


def _cut_short(run: Run | None) -> str | None:
    reason = run.end.receipt.stop_reason if run and run.end else None
    return None if reason == "agent_stopped" else reason


def last_model(records: Records, run: Run | None) -> str | None:
    return next((said[-1].receipt.model for said in reversed(rounds(records, run)) if said), None)


def _transfer(records: Records, run: Run | None) -> Transfer | None:
    wanted = run and (last_model(records, run), run.registered.receipt.games[0])
    found = (
        Transfer(t.model, t.verdict, at)
        for at, _, t in records.entries(TransferReceipt)
        if (t.model, t.sealed) == wanted
    )
    return next(found, None)


def _standing(said: Sequence[Entry[Testimony]], grade: Grade | None) -> Standing | None:
    if not said:
        return None
    position, _, last = said[-1]
    verdict = last.verdict if last.proof else last.verdict.removesuffix("_proved")
    return Standing(len(said), verdict, last.confidence, last.bound, grade, bool(last.proof), position)


def arm_rows(rows: Sequence[RunRow]) -> list[ArmRow]:
    return [_summed(arm, [row for row in rows if row.arm == arm]) for arm in dict.fromkeys(row.arm for row in rows)]


def _summed(arm: str, rows: Sequence[RunRow]) -> ArmRow:
    claims = [row.first_claim for row in rows if row.first_claim]
    return ArmRow(
        arm=arm,
        runs=len(rows),
        proved=sum(bool(row.initial and row.initial.proved) for row in rows),
        claims_impossible=len(claims),
        bound_correct=sum(bool(row.initial and row.initial.grade in _CORRECT) for row in rows),
        bound_correct_after_feedback=sum(bool(row.final and row.final.grade in _CORRECT) for row in rows),
        first_claim=sum(claims) / len(claims) if claims else None,
    )


def values(rows: Sequence[RunRow], counts: Sequence[str]) -> dict[str, Fraction]:
    """The variables of the study's conditions."""
    found = {count: Fraction(getattr(_summed("", rows), count)) for count in counts}
    return found | {f"{row.arm}_{count}": Fraction(getattr(row, count)) for row in arm_rows(rows) for count in counts}
