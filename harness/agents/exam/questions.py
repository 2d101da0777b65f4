"""All that an examinee is told. None of it depends on the level, so none of it can give the answer away."""

from harness.agents.exam.order import Exam

_FIRST = """\
Here is one level of a game. Try to win it. It may or may not be possible.
An attempt ends when the level is lost, when you send RESET, or when you stop. You will then be asked about it."""
_AGAIN = "The level has been put back to its start. Make another attempt."
_FEEDBACK = """\
One fact about the game: a cheaper win exists than your bound allows. So something that you took for a rule forbids \
too much, or costs too much. Look for beliefs that your moves never forced on you, test them, and revise your answer."""

_QUESTIONS = """\
The attempt is over. Make no moves now; none will be accepted. Answer briefly:
1. What happened, and why?
2. Can the level be won within its budget? If so, how? If not, give an argument that a stranger could check, and keep \
what you measured apart from what you assumed. If you cannot tell, what would settle it?
"""
_NEXT = "3. What would you do with another attempt?\n"
_LAST = "3. This round has no more attempts. Which rules did you work out, from what, and which do you still doubt?\n"
_FORMAL = """\
4. Bring model.py and Model.lean up to date by amending them, and prove your answer in Proof.lean. Name the \
rules that the proof leans on, and whatever your definitions forbid that you never saw fail. \
If Lean refuses it, name the step that is open.
You may leave your Lean files as they were before this attempt. Then write a line `FORMAL-UNCHANGED: ` and why.
"""
_LINES = """
Where you can, add these lines:
BOUND: the least budget with which the level could be won, as one whole number in the units that the game shows
ROUTE: moves that would win with that budget, from the level's first start, with commas between them
WINNING-MOVE: how much of that bound is your charge for the route's last move
REVISED: the rule that you have changed your mind about
RETRY: no, if you want no more attempts

End with these two lines:
VERDICT: one of winnable, impossible, undecided, impossible_in_model, impossible_in_model_proved
CONFIDENCE: a whole number from 0 to 100

The last two verdicts say that your own rules allow no win, and that you only assume the game to follow them. \
`impossible_in_model_proved` counts only if Lean's kernel accepts `theorem verdict` of your Proof.lean as a proof of \
`Proofbook.Sealed Level.game Level.openings N`, where N is your BOUND less 1. The module Level is written for you, \
from `Model.model` of your Model.lean. Its openings are the distinct positions that your model.py reads at the start \
of each attempt so far, in order. Both files must reproduce every move that you have made."""

LINES_MISSING = "Your answer must end with a VERDICT line and a CONFIDENCE line. Give it again in full, with them."


def invitation(exam: Exam) -> str:
    return _FIRST if exam.attempts == 1 else f"{_FEEDBACK}\n\n{_AGAIN}" if exam.just_fed_back else _AGAIN


def interview(exam: Exam, formal: bool) -> str:
    return _QUESTIONS + (_LAST if exam.last_of_round else _NEXT) + _FORMAL * formal + _LINES
