"""A sealed study's tables, as the ledger reports them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness.agents.exam import tables
from harness.agents.exam.hunts import HuntRow, hunt_rows
from harness.agents.exam.lines import read_lines
from harness.agents.exam.tables import ArmRow, RunRow, Standing
from harness.agents.receipts import SealedResult, SealedStudy
from harness.agents.records import LedgerRecords, Records
from harness.runs.workspace import Workspace
from harness.text import suggestion
from ledger.errors import BadInput
from ledger.receipts import Entry


@dataclass(frozen=True)
class StudyView:
    name: str
    outcome: str
    """`interrupted` until every run has ended."""
    arms: list[ArmRow]
    runs: list[RunRow]
    revised: dict[str, str]
    """For each run that had feedback, the rule that it says it revised."""
    hunts: list[HuntRow]

    def __str__(self) -> str:
        return "\n".join([f"The sealed study {self.name} is {self.outcome}.", *self._tables()])

    def _tables(self) -> Iterator[str]:
        secret = self.outcome == "interrupted"
        yield from _table(
            "By arm",
            ("arm", "kernel-checked proofs", "claim impossible", "correct bounds", "after feedback", "first claim"),
            [
                (
                    row.arm,
                    *(f"{count}/{row.runs}" for count in (row.proved, row.claims_impossible)),
                    *(
                        "secret" if secret else f"{n}/{row.runs}"
                        for n in (row.bound_correct, row.bound_correct_after_feedback)
                    ),
                    row.first_claim and f"{row.first_claim:.1f}",
                )
                for row in self.arms
            ],
        )
        ending = ("attempts", "verdict", "bound", "judged", "Lean proof")
        rows = [
            (r.level, r.arm, r.run and r.run[:8], r.first_claim, *_cells(r.initial), r.cut_short) for r in self.runs
        ]
        yield from _table("By run, before feedback", ("level", "arm", "run", "first claim", *ending, "cut short"), rows)
        again = [
            (row.level, row.arm, row.run and row.run[:8], *_cells(row.after_feedback), self.revised[row.name][:80])
            for row in self.runs
            if row.after_feedback
        ]
        yield from _table("After feedback", ("level", "arm", "run", *ending, "rule revised, as it says"), again)
        carried = [
            (r.level, r.arm, r.run and r.run[:8], t.model[:12], t.verdict, t.receipt)
            for r in self.runs
            if (t := r.transfer)
        ]
        yield from _table("Transfer to the engine", ("level", "arm", "run", "model", "verdict", "receipt"), carried)
        hunts = [
            (h.arm, f"{h.found}/{h.runs}", h.median_actions, f"{h.named}/{h.runs}", h.median_tokens) for h in self.hunts
        ]
        yield from _table("Hunts for a fault", ("arm", "found", "median actions", "named", "median tokens"), hunts)


def _cells(standing: Standing | None) -> tuple[object, ...]:
    if not standing:
        return (None,) * 5
    return standing.attempts, standing.verdict, standing.bound, standing.grade, "yes" if standing.proved else "no"


def _table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> Iterator[str]:
    if rows:
        cells = [header, *(["-" if cell is None else str(cell) for cell in row] for row in rows)]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        yield from ("", title, *("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells))


def find_study(records: Records, name: str) -> Entry[SealedStudy]:
    studies = {entry.receipt.name.lower(): entry for entry in reversed(records.entries(SealedStudy))}
    if name.lower() not in studies:
        raise BadInput(f"There is no sealed study {name[:80]!r}. {suggestion(name, studies)}")
    return studies[name.lower()]


def view(workspace: Workspace, name: str) -> StudyView:
    with workspace.reader() as log:
        records = LedgerRecords(log, workspace.library())
        study = find_study(records, name)
        result = next(
            (entry.receipt for entry in records.entries(SealedResult) if entry.receipt.study == study.id), None
        )
        rows, revised = tables.run_rows(records, study.receipt, result.grades if result else ()), {}
        for row, run in zip(rows, tables.runs_of(records, study.receipt), strict=True):
            if said := [read_lines(records.text(at, t.text)).revised for at, _, t in tables.rounds(records, run)[1]]:
                revised[row.name] = next(filter(None, reversed(said)), "")
    return StudyView(
        study.receipt.name,
        result.outcome if result else "interrupted",
        tables.arm_rows(rows),
        rows,
        revised,
        hunt_rows(result.hunts if result else ()),
    )
