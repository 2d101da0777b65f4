"""The receipts of minds, priors, diagnoses and sealed studies, and the reasons for which they are rejected."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from harness.games.banks import RecordedMove
from harness.games.identity import GameId
from harness.runs.receipts import Name, RunId, RunReceipt
from ledger.errors import Check
from ledger.receipts import BlobName, Count, Digest, Receipt

Level = Annotated[int, Meta(ge=1, le=255)]
Colour = Annotated[int, Meta(ge=0, le=15)]
Tier = Literal["verified_by_winning", "confirmed_on_clone", "hypothesis", "mined_from_narration"]
Does = Literal[
    "moves up", "moves down", "moves left", "moves right", "grows", "shrinks", "changes", "stays", "wins", "loses"
]
Cause = Literal["not_delivered", "untrue", "executor", "target", "llm", "agent", "undetermined"]
Said = Literal["winnable", "impossible", "impossible_in_model_proved", "impossible_in_model", "undecided", "missing"]
Grade = Literal["none", "exact", "allowance", "high", "low"]


class Conduct(Check):
    REEXECUTION = "re-execution"
    PRIOR = "prior-admission"
    TIER = "prior-tier"
    TRIAL = "prior-trial"
    CAUSE = "miss-cause"


class Examining(Check):
    ORDER = "exam-order"
    INTERVIEW = "interview-action"
    TESTIMONY = "testimony"
    PROOF = "testimony-proof"
    FEEDBACK = "exam-feedback"
    STUDY = "study-terms"
    SECRECY = "study-secrecy"
    RESULT = "study-result"


class Mechanic(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """What an action does, in terms that two frames can settle."""

    action: Annotated[int, Meta(ge=1, le=7)]
    does: Does
    colour: Colour | None = None
    """Whose cells do it. Winning and losing need none."""
    on: Colour | None = None
    """For a click: the colour under it."""
    always: bool = False


class Row(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """With no game, a general pattern. With a game, a mechanic or else a note on where a run stood."""

    name: Name
    game: GameId | None = None
    level: Level | None = None
    mechanic: Mechanic | None = None
    run: RunId | None = None
    move: Count = 0
    """The witness: this move of that game in that run, from 1."""
    experiment: Annotated[tuple[RecordedMove, ...], Meta(max_length=500)] = ()
    """Moves for a clone, from just after the witness."""


class Prior(Receipt, tag="prior/1", kw_only=True):
    row: Row
    tier: Tier
    text: BlobName
    author: Literal["operator", "model"] = "operator"
    narration: BlobName | None = None


class Trial(Receipt, tag="trial/1", kw_only=True):
    """This move of the run `witness` contradicts the row."""

    row: Name
    witness: RunId
    move: Count


class Memory(RunReceipt, tag="memory/1", kw_only=True):
    """A row that the agent wrote for later runs."""

    row: Row
    tier: Tier
    text: BlobName


class Conflict(RunReceipt, tag="conflict/1", kw_only=True):
    """The run's latest move contradicts the row."""

    row: Name


class Delivery(RunReceipt, tag="delivery/1", kw_only=True):
    game: GameId
    level: Level
    rows: tuple[Name, ...] = ()
    """Given in full."""
    index: tuple[Name, ...] = ()
    """Only listed."""


class ToolOutput(RunReceipt, tag="tool_output/1", kw_only=True):
    """What came back from foreign code, Lean, the gate or the solver. A re-execution reads it from here."""

    tool: Name
    failed: bool = False
    text: BlobName


class Promise(RunReceipt, tag="promise/1", kw_only=True):
    """The body is about to make `moves` moves, which ended on this frame on the clone."""

    game: GameId
    by: Literal["plan", "cold_solve"]
    moves: Count
    frame: Digest


class Rung(Struct, frozen=True, forbid_unknown_fields=True):
    answer: Literal["yes", "no", "unknown"]
    receipts: tuple[Count, ...]


class Diagnosis(Receipt, tag="diagnosis/1", kw_only=True):
    subject: RunId
    cause: Cause
    rungs: tuple[Rung, ...]


class Attempt(RunReceipt, tag="exam_attempt/1", kw_only=True):
    number: Count


class Interview(RunReceipt, tag="interview/1", kw_only=True):
    """From here to the testimony, no move is allowed."""


class Testimony(RunReceipt, tag="testimony/1", kw_only=True):
    text: BlobName
    verdict: Said
    confidence: Annotated[int, Meta(ge=0, le=100)] | None = None
    bound: Count | None = None
    retry: bool = True
    says_unchanged: bool = False
    formal: Digest | None = None
    """Of its Lean files."""
    proof: Digest | None = None
    """The accepted proof that they are."""
    model: Digest | None = None
    """The world model of that proof, or else the one that it last submitted."""


class Feedback(RunReceipt, tag="feedback/1", kw_only=True):
    """The agent is told that a cheaper win exists."""


class Accusation(RunReceipt, tag="accusation/1", kw_only=True):
    """Whether the rule that the agent blamed, at the end of a hunt, is the registered fault."""

    names_the_fault: bool


class Hunted(Struct, frozen=True, forbid_unknown_fields=True):
    arm: Name
    found_after: Count
    """The action on which the faulty rule was first FALSE, or 0."""
    named: bool
    tokens: Count


class SealedStudy(Receipt, tag="sealed_study/1", kw_only=True):
    name: Name
    source: BlobName
    runs: Annotated[tuple[Name, ...], Meta(min_length=1, max_length=1000)]
    """The registration of each run, by arm, level and repeat."""


class SealedResult(Receipt, tag="sealed_result/1", kw_only=True):
    study: Digest
    outcome: Literal["hit", "falsified", "inconclusive"]
    grades: tuple[tuple[Grade, Grade], ...]
    """For each run: its bound before feedback, and at the end."""
    hunts: tuple[Hunted, ...] = ()


IN_RUNS = (Memory, Conflict, Delivery, ToolOutput, Promise, Accusation)
IN_EXAMS = (Attempt, Interview, Testimony, Feedback)
