"""A claude agent as a candidate. Attempts and interviews are one conversation."""

import contextlib
from collections.abc import Mapping

from harness.agents.claude import Claude
from harness.agents.exam import formal, questions
from harness.agents.exam.conduct import conduct
from harness.agents.exam.formal import Accepted
from harness.agents.exam.lines import read_lines
from harness.agents.exam.order import Exam
from harness.agents.examinee import Examinee
from harness.agents.mind.playing import Mind
from harness.agents.mind.tape import Blocked, Tape
from harness.runs.receipts import RunReceipt
from harness.runs.workspace import Workspace


class _Candidate:
    def __init__(self, mind: Mind, exam: Exam, workspace: Workspace | None) -> None:
        self._mind, self._seat, self.exam, self._workspace = mind, mind.seat, exam, workspace
        self.formal = mind.seat.settings.method == "world-model"
        self._seat.examined = True

    def record(self, receipt: RunReceipt) -> None:
        self._seat.tape.record(receipt)

    def attempt(self, invitation: str) -> None:
        seat, exam = self._seat, self.exam
        seat.barred, seat.owes_reset = "", exam.needs_reset
        try:
            seat.pay_reset()
        except Blocked as refusal:
            invitation += f"\nThe level is restarted only with your next move, because of this: {refusal}"
        task = f"{invitation}\n\n{seat.recap() if exam.attempts == 1 else seat.board()}"
        self._mind.talk.ask(task, lambda: not (seat.barred or seat.over))

    def answer(self, asked: str) -> str:
        self._seat.barred = "This is an interview."
        lines = read_lines(text := self._mind.talk.ask(asked, label="VERDICT"))
        if lines.verdict == "missing" or lines.confidence is None:
            return self._mind.talk.ask(questions.LINES_MISSING, label="VERDICT")
        return text

    def files(self) -> Mapping[str, bytes]:
        return self._seat.workshop.encoded()

    def model(self) -> str | None:
        return submitted.id if (submitted := self._seat.workshop.submitted) else None

    def proof(self, bound: int | None) -> Accepted | None:
        def work() -> str:
            assert self._workspace
            accepted, _ = formal.judge(self._workspace, self.files(), self._seat.played, bound)
            return accepted.proof if accepted else ""

        proof = self._seat.tape.outside("testimony", work)
        return Accepted(proof, formal.model_of(self.files(), self._seat.game).id) if proof else None


def examine_mind(terms: Examinee, tape: Tape, workspace: Workspace | None) -> None:
    settings, registered = terms.sitter, tape.run.registered.receipt
    assert isinstance(settings, Claude)
    exam, mind = Exam(terms, registered.budget_actions), Mind(tape, settings, registered.games[0], workspace)
    tape.watch = exam.apply
    with contextlib.closing(mind.seat):
        conduct(_Candidate(mind, exam, workspace), tape.records, registered.games[0])
