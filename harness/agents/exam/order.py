"""The order of an exam's receipts. The examiner follows it, and the audit reads the log through it again. No I/O."""

from typing import Literal

from harness.agents.examinee import Examinee
from harness.agents.receipts import Attempt, Examining, Feedback, Interview, Testimony
from harness.games.moves import RESET
from harness.games.verdict import Effect
from harness.runs.receipts import Action
from harness.runs.state import MIN_UNCOUNTED


class Exam:
    def __init__(self, terms: Examinee, actions: int) -> None:
        self._terms, self._actions, self._free = terms, actions, max(actions, MIN_UNCOUNTED)
        self.phase: Literal["between", "attempt", "interview"] = "between"
        self.attempts, self._most = 0, terms.attempts
        self.fed_back = self.just_fed_back = self.won = self.lost = False
        self.needs_reset = self._moved = self._declined = False

    @property
    def spent(self) -> bool:
        return self.won or self._actions <= 0 or self._free <= 0

    @property
    def last_of_round(self) -> bool:
        return self.attempts >= self._most or self.spent

    @property
    def attempt_due(self) -> bool:
        return self.phase == "between" and not self.last_of_round and not self._declined

    @property
    def may_feed_back(self) -> bool:
        """Whether the order allows it. It is due only if it is true, too."""
        allowed = self._terms.attempts_after_feedback > 0 and not self.fed_back and not self.spent
        return allowed and self.phase == "between" and not self.attempt_due

    def apply(self, receipt: object) -> None:
        match receipt:
            case Action():
                self._act(receipt)
            case Attempt():
                self._require(self.attempt_due and receipt.number == self.attempts + 1, "That attempt is not due.")
                self.phase, self.attempts, self.needs_reset = "attempt", receipt.number, self._moved
            case Interview():
                self._require(self.phase == "attempt", "No attempt comes before this interview.")
                self.phase, self.just_fed_back = "interview", False
            case Testimony():
                self._require(self.phase == "interview", "No interview comes before this testimony.")
                self.phase, self._declined = "between", not receipt.retry
            case Feedback():
                self._require(self.may_feed_back, "Feedback comes once, after the last interview of the first round.")
                self.fed_back, self.just_fed_back, self._declined = True, True, False
                self._most = self.attempts + self._terms.attempts_after_feedback

    def _act(self, action: Action) -> None:
        if self.phase != "attempt":
            Examining.INTERVIEW.fail(f"{action.move} is made during or after an interview, and in no attempt.")
        self._require((action.move == RESET) == self.needs_reset, "A RESET begins each later attempt, and only that.")
        self._require(self.needs_reset or not self.lost, "The attempt had been lost before this move.")
        self._moved, self.needs_reset = action.move != RESET, False
        self.lost, self.won = action.state == "GAME_OVER", self.won or action.effect is Effect.SOLVED
        self._actions, self._free = self._actions - action.effect.counted, self._free - (not action.effect.counted)

    def _require(self, condition: bool, otherwise: str) -> None:
        if not condition:
            Examining.ORDER.fail(otherwise)
