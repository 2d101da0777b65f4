"""Claim kind `exam`: the order of a run's attempts, the lines of its answers, its proofs and its feedback."""

from collections.abc import Mapping
from dataclasses import dataclass

from harness.agents.claude import Claude
from harness.agents.exam import formal
from harness.agents.exam.conduct import as_testimony, cheaper_win_exists, claims_a_proof
from harness.agents.exam.grounding import LEVEL, Grounding, Ungrounded
from harness.agents.exam.lines import Lines, read_lines
from harness.agents.exam.order import Exam
from harness.agents.exam.programs import printed_answer
from harness.agents.examinee import Examinee
from harness.agents.receipts import IN_RUNS, Examining, Feedback, Interview, Testimony
from harness.agents.records import Records
from harness.claims import naming_receipt
from harness.proofs.receipts import BuildReceipt, ProofReceipt
from harness.runs.receipts import Cutoff, Output, unsalted
from harness.runs.registry import Run
from harness.text import counted
from harness.worldmodels.formal import Prover
from harness.worldmodels.receipts import ModelReceipt
from harness.worldmodels.recheck import Frozen
from ledger.errors import BadInput, CannotCheck
from ledger.packs import Shelf
from ledger.receipts import Entry


@dataclass(frozen=True)
class Proved:
    entry: Entry[ProofReceipt]
    builds: tuple[tuple[BuildReceipt, Shelf], ...]


def check_exam(records: Records, run: Run, proofs: Mapping[str, Proved]) -> str:
    terms, game = records.frozen(run).plan.agent, run.registered.receipt.games[0]
    if not isinstance(terms, Examinee):
        Examining.ORDER.fail("It has receipts of an exam, but its agent is no examinee.")
    exam, lines, printed = Exam(terms, run.registered.receipt.budget_actions), None, list[bytes]()
    cut_short = not run.end or bool(run.end.receipt.error)
    for entry in records.of_run(run):
        position, _, receipt = entry
        with naming_receipt(position):
            exam.apply(receipt)
            if isinstance(receipt, IN_RUNS) and not isinstance(terms.sitter, Claude):
                Examining.ORDER.fail("It is a receipt of a claude agent, and this agent is a command.")
            cut_short |= isinstance(receipt, Cutoff)
            if isinstance(receipt, Interview):
                printed = []
            elif isinstance(receipt, Output):
                printed.append(unsalted(records.shelf(position).read(receipt.text)))
            elif isinstance(receipt, Testimony):
                text = records.text(position, receipt.text)
                if not isinstance(terms.sitter, Claude) and (text != printed_answer(printed) or _bare_model(receipt)):
                    Examining.TESTIMONY.fail("It is not just what the agent printed in the interview.")
                lines = _check_lines(receipt, text)
                if receipt.proof:
                    _check_proof(records, entry, run, proofs.get(receipt.proof), claims_a_proof(lines, records, game))
            elif isinstance(receipt, Feedback) and not cheaper_win_exists(lines, records, game):
                Examining.FEEDBACK.fail("It says that a cheaper win exists, which is not so of the stated bound.")
    if not cut_short and (exam.phase != "between" or exam.attempt_due):
        Examining.ORDER.fail("The run ends, by no limit or error, while an attempt or an interview is due.")
    if not cut_short and exam.may_feed_back and cheaper_win_exists(lines, records, game):
        Examining.FEEDBACK.fail("Its bound is too high, and it was not given the feedback round.")
    return f"The order of {counted(exam.attempts, 'attempt')} holds, and each verdict was read again from its text."


def _bare_model(receipt: Testimony) -> bool:
    return bool(receipt.model and not receipt.proof)


def _check_lines(receipt: Testimony, text: str) -> Lines:
    due = as_testimony(text, lines := read_lines(text))
    for name in ("verdict", "confidence", "bound", "retry", "says_unchanged"):
        if getattr(receipt, name) != getattr(due, name):
            Examining.TESTIMONY.fail(f"It has {name} = {getattr(receipt, name)}; its text gives {getattr(due, name)}.")
    return lines


def _check_proof(records: Records, entry: Entry[Testimony], run: Run, proved: Proved | None, claimed: bool) -> None:
    if not (claimed and proved and run.start.position < proved.entry.position < entry.position):
        Examining.PROOF.fail("It cites no proof of this run, or one for a verdict and bound that call for none.")
    proof = proved.entry.receipt
    if (proof.code, proof.theorem, proof.statement) != ("ok", formal.THEOREM, formal.statement(entry.receipt.bound)):
        Examining.PROOF.fail(f"Receipt {proved.entry.position} is no accepted proof of its bound: {proof.statement}.")
    files = {build.path: unsalted(shelf.read(build.source)) for build, shelf in proved.builds}
    if formal.digest({path: text for path, text in files.items() if path != LEVEL}) != entry.receipt.formal:
        Examining.PROOF.fail(f"Receipt {proved.entry.position} is about other files than the agent's.")
    spec = {build.path: files[build.path] for build, _ in proved.builds if build.role != "submission"}
    _check_grounding(records, entry, run, spec, formal.proof_files(files))


def _check_grounding(
    records: Records, entry: Entry[Testimony], run: Run, spec: Mapping[str, bytes], proof: Mapping[str, bytes]
) -> None:
    position, _, testimony = entry
    frozen = next((e for e in records.entries(ModelReceipt, position) if e.receipt.model == testimony.model), None)
    if not frozen:
        Examining.PROOF.fail("No earlier receipt freezes the model that its proof is about.")
    played, _ = records.played(run, run.registered.receipt.games[0], position)
    with Frozen(frozen.receipt, records.shelf(frozen.position)).loaded() as running, Prover() as prover:
        try:
            grounding = Grounding(running, played, testimony.bound)
            if grounding.spec() != spec:
                raise Ungrounded("Its statement is not the harness's, about that model and the level's openings.")
            grounding.replay(prover, proof)
        except BadInput as objection:
            if running.timed_out or not isinstance(objection, Ungrounded):
                raise CannotCheck(f"The model of its proof cannot be run here. {objection}") from objection
            Examining.PROOF.fail(f"Its proof is about no model of what the run played. {objection}")
