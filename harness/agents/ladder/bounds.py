"""The ladder for a run of a sealed study. The seal held, so the miss is its bound before any feedback."""

from bisect import bisect
from collections import Counter
from collections.abc import Iterator

from harness.agents.exam import grading, tables
from harness.agents.examinee import mind_in
from harness.agents.ladder.rungs import Found, Ladder
from harness.agents.receipts import IN_EXAMS, Feedback, Grade
from harness.agents.records import Records
from harness.games.sealed import Reveal
from harness.runs.receipts import Action
from harness.runs.registry import Run
from harness.worldmodels.receipts import TransferReceipt

_FAULTS = {
    "none": "it stated no bound",
    "high": "its bound is too high: its rules forbid or overcharge a win that the game has",
    "low": "its bound is too low: its rules allow a win that the game lacks",
}


def wrong_bound(records: Records, run: Run, before: int | None) -> Grade | None:
    """None until the answer is revealed, since a cause would give it away."""
    game = run.registered.receipt.games[0]
    ended = run.end and (before is None or run.end.position < before)
    revealed = any(entry.receipt.sealed == game for entry in records.entries(Reveal, before))
    if not (ended and revealed and run.registered.receipt.agent == "examinee"):
        return None
    said, _ = tables.rounds(records, run)
    grade = grading.graded(records, run, said[-1]) if said else "none"
    return grade if grade in _FAULTS else None


class BoundLadder(Ladder):
    def __init__(self, records: Records, run: Run, before: int | None, grade: Grade) -> None:
        super().__init__(records, run, before)
        self._grade, self._game = grade, run.registered.receipt.games[0]
        self._feedback = [entry.position for entry in self.entries if isinstance(entry.receipt, Feedback)]
        self.entries = [entry for entry in self.entries if not self._feedback or entry.position < self._feedback[0]]

    def _delivered(self) -> Found:
        return "yes", "A sealed study owes its agent no knowledge of the level.", [self.run.registered.entry.position]

    def _true(self) -> Found:
        return "yes", "It was told nothing about the level before that answer.", [self.run.start.position]

    def _finished(self) -> Found:
        if self._feedback:
            return "yes", "Every move of its first round was made, and nothing failed.", self._feedback
        return super()._finished()

    def _target(self) -> Found:
        seal = grading.seal_of(self.records, self._game)
        assert seal
        if (least := grading.opened(self.records, self._game)[0].min_cap) is None:
            return "no", "No budget wins this level, so no bound can be right.", [seal.position]
        return "yes", f"The seal has a win with a budget of {least}, and none with less.", [seal.position]

    def _player(self) -> Found:
        if (found := super()._player())[0] != "no":
            return found
        first, second = tables.rounds(self.records, self.run)
        reason, cited = f"Nothing cut it off, and {_FAULTS[self._grade]}.", [e.position for e in first[-1:]] or found[2]
        if second:
            reason += f" After feedback its bound was graded {grading.graded(self.records, self.run, second[-1])}."
            cited.append(second[-1].position)
        for position, _, transfer in self.records.entries(TransferReceipt, self.before):
            if first and (transfer.model, transfer.sealed) == (first[-1].receipt.model, self._game):
                reason += f" Receipt {position} holds its model against the engine."
                cited.append(position)
        return "no", reason, cited

    def _shares_used_up(self) -> Iterator[tuple[str, int]]:
        if self._spent(self._game):
            yield "limit of actions", max(e.position for e in self.entries if isinstance(e.receipt, Action))
        mind, transcript = mind_in(self.records.frozen(self.run).plan.agent), self.records.transcript(self.run)
        if mind and transcript:
            marks = [entry.position for entry in self.entries if isinstance(entry.receipt, IN_EXAMS)]
            turns = Counter(bisect(marks, at) for at, r, _ in transcript.results.values() if r.outcome == "answered")
            yield from (("limit of turns", at) for phase, at in enumerate(marks) if turns[phase] >= mind.turns)
