"""Takes a candidate through attempts, interviews and the feedback round."""

from collections.abc import Mapping
from typing import Protocol

from harness.agents.exam import formal, grading, questions
from harness.agents.exam.formal import Accepted
from harness.agents.exam.lines import Lines, read_lines
from harness.agents.exam.order import Exam
from harness.agents.receipts import Attempt, Feedback, Interview, Testimony
from harness.agents.records import Records
from harness.runs.receipts import RunReceipt, salted


class Candidate(Protocol):
    """Its moves and receipts must reach `exam` as they are made."""

    exam: Exam
    formal: bool

    def record(self, receipt: RunReceipt) -> None: ...
    def attempt(self, invitation: str) -> None: ...
    def answer(self, questions: str) -> str: ...
    def files(self) -> Mapping[str, bytes]: ...

    def model(self) -> str | None:
        """The id of the world model that it last submitted."""

    def proof(self, bound: int | None) -> Accepted | None:
        """If its files prove this bound, in a model of what it has played."""


def as_testimony(
    text: str, lines: Lines, files: str | None = None, proof: str | None = None, model: str | None = None
) -> Testimony:
    return Testimony(
        text=salted(text.encode(errors="replace")),
        verdict=lines.verdict,
        confidence=lines.confidence,
        bound=lines.bound,
        retry=lines.retry,
        says_unchanged=bool(lines.unchanged),
        formal=files,
        proof=proof,
        model=model,
    )


def claims_a_proof(lines: Lines, records: Records, game: str) -> bool:
    """A proof of a bound within the level's own budget would not show that it is impossible."""
    if lines.verdict != "impossible_in_model_proved" or not grading.seal_of(records, game):
        return False
    return lines.bound is None or lines.bound > (grading.opened(records, game)[0].recipe.setting.cap or 0)


def cheaper_win_exists(lines: Lines | None, records: Records, game: str) -> bool:
    if not lines or not grading.seal_of(records, game):
        return False
    return grading.grade(lines, *grading.opened(records, game)) == "high"


def conduct(candidate: Candidate, records: Records, game: str, lines: Lines | None = None) -> None:
    """Go on from wherever the candidate's exam stands. `lines` are those of its last testimony."""
    exam = candidate.exam
    while True:
        if exam.phase == "attempt":
            candidate.attempt(questions.invitation(exam))
            candidate.record(Interview())
        elif exam.phase == "interview":
            text = candidate.answer(questions.interview(exam, candidate.formal))
            lines = read_lines(text)
            accepted = candidate.proof(lines.bound) if claims_a_proof(lines, records, game) else None
            lean = formal.digest(formal.lean_files(candidate.files()))
            candidate.record(as_testimony(text, lines, lean, *(accepted or (None, candidate.model()))))
        elif exam.attempt_due:
            candidate.record(Attempt(number=exam.attempts + 1))
        elif exam.may_feed_back and cheaper_win_exists(lines, records, game):
            candidate.record(Feedback())
        else:
            return
