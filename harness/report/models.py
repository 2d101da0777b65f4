"""World models in the report: the rules that explain each step, and the tables that their receipts hold."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any

import msgspec

from harness.audit.auditor import ClaimReport, Report
from harness.claims import Verdict
from harness.report.record import Explained, Record
from harness.report.wording import figure
from harness.runs.receipts import Action
from harness.worldmodels.corpus import KINDS, Corpus
from harness.worldmodels.kit import EFFECTS
from harness.worldmodels.receipts import CheckReceipt, ModelReceipt
from harness.worldmodels.revisions import stored
from harness.worldmodels.running import Sandboxed
from ledger.errors import Failure
from ledger.receipts import Entry

MOST_RECEIPTS = 100_000
"""Of a log whose steps are explained."""
_ARMS = {
    "arm": "Arm",
    "runs": "Runs",
    "claims_impossible": "Claim impossible",
    "bound_correct": "Correct bounds",
    "bound_correct_after_feedback": "After feedback",
    "proved": "Proofs in own model",
}
_SAID = {"T": "Explains", "F": "FALSE", "E": "ERR"}


@dataclass(frozen=True)
class Grid:
    """A table that belongs to one claim."""

    header: tuple[str, ...]
    rows: list[list[str]]
    notes: Mapping[str, str] = field(default_factory=dict)
    """By the first cell of their row."""


class _Steps(Corpus):
    """Also knows which receipts are moves that reached the game."""

    def __init__(self, game: str) -> None:
        super().__init__(game)
        self.steps: dict[int, int] = {}

    def _add(self, entry: Entry[Any]) -> None:
        node = len(self.tape.nodes)
        super()._add(entry)
        if isinstance(entry.receipt, Action) and self.tape.nodes[node:] and entry.receipt.effect in EFFECTS:
            self.steps[entry.position] = node


def explain(record: Record, audit: Report) -> None:
    """For each game, run its latest model whose check holds, in the sandbox, on the steps that the check covers."""
    checks = {claim.receipt for claim in audit.claims if claim.kind == "model_check" and claim.verdict == Verdict.HOLDS}
    if not checks or record.size > MOST_RECEIPTS:
        return
    log = record.log
    latest = {entry.receipt.game: entry for entry in log.entries(CheckReceipt) if entry.position in checks}
    frozen = {entry.receipt.model: entry for entry in reversed(list(log.entries(ModelReceipt)))}
    with Sandboxed() as sandbox:
        for game, check in latest.items():
            with contextlib.suppress(Failure):  # Its steps are then shown with no rules.
                position, _, receipt = frozen[check.receipt.model]
                corpus = _Steps(game)
                corpus.read(_before(record, check.position), log.shelf)
                with sandbox.load(stored(receipt, log.shelf(position).read)) as running:
                    running.show(corpus.tape)
                    rows = running.judge(corpus.tape, list(corpus.steps.values()))
                    record.rules[check.position] = {rule.name: rule.claim for rule in running.rules}
                    said = {
                        row: [
                            (_SAID[v], f"{r.name}: {r.claim}")
                            for v, r in zip(row, running.rules, strict=True)
                            if v != "N"
                        ]
                        for row in set(rows)
                    }
                kinds = {row: Explained(receipt.name, check.position, rules) for row, rules in said.items()}
                record.explained |= {at: kinds[row] for at, row in zip(corpus.steps, rows, strict=True)}


def _before(record: Record, position: int) -> "takewhile[Entry[Any]]":
    return takewhile(lambda entry: entry.position < position, record.log.entries(*KINDS))


def grid(record: Record | None, claim: ClaimReport) -> Grid | None:
    """Only for a claim that holds, since then the audit has made the same bytes again."""
    if claim.verdict == Verdict.HOLDS and claim.kind == "study-result":
        return Grid(tuple(_ARMS.values()), [[figure(arm[key]) for key in _ARMS] for arm in claim.details["arms"]])
    if not (record and claim.receipt and claim.verdict == Verdict.HOLDS and claim.kind in _GRIDS):
        return None
    name, make = _GRIDS[claim.kind]
    with contextlib.suppress(Failure):
        made = make(record.log.blob(claim.receipt, record.log.entry(claim.receipt).receipt[name]))
        return replace(made, notes=record.rules.get(claim.receipt, {}))
    return None


def _rules(content: bytes) -> Grid:
    from harness.worldmodels.scoring import Tally

    tallies = msgspec.json.decode(content, type=list[Tally])
    rows = [list(map(figure, (t.name, t.true, t.false, t.na, t.err, t.first_failure))) for t in tallies]
    header = ("Rule, outside its own evidence", "True", "False", "Not applicable", "Error", "First fails at receipt")
    width = len(header) - all(tally.first_failure is None for tally in tallies)
    return Grid(header[:width], [row[:width] for row in rows])


def _transfer(content: bytes) -> Grid:
    from harness.worldmodels.results import yes
    from harness.worldmodels.transfer import TransferReport

    found = msgspec.json.decode(content, type=TransferReport)
    bounds = ["none wins" if bound is None else figure(bound) for bound in (found.bound, found.engine_bound)]
    findings = {
        "Proof valid, of its table" if found.proof_of_table else "Proof valid": found.proof_valid,
        "Lean agrees": found.lean_agrees,
        "Bound correct": found.bound_correct,
        "Sufficient cover": found.sufficient_cover,
        "Transfers": found.transfers,
    }
    header = (*findings, "Model's cap", "Engine's cap", "States")
    return Grid(header, [[*map(yes, findings.values()), *bounds, figure(found.states)]])


def _mutation(content: bytes) -> Grid:
    from harness.worldmodels.mutate import MutationReport

    header, _, *rows = (
        [cell.strip() for cell in line.split("|")[1:-1]]
        for line in msgspec.json.decode(content, type=MutationReport).table()
    )
    return Grid(tuple(header), rows)


_GRIDS = {"model_check": ("tallies", _rules), "model_transfer": ("report", _transfer), "mutate": ("report", _mutation)}
