"""The receipts of registrations, runs and imported plays. docs/format.md explains each field."""

from hashlib import sha256
from typing import Annotated, Literal

from msgspec import Meta, Struct

from harness.games.banks import RecordedMove
from harness.games.identity import GameId
from harness.games.verdict import Effect, Levels, Mode, State
from harness.llm.receipts import NANOUSD as NANOUSD
from harness.llm.receipts import ModelName
from harness.llm.secrecy import salted as salted
from harness.llm.secrecy import unsalted as unsalted
from harness.recordings.model import Dialect
from ledger.receipts import BlobName, Count, Digest, Receipt

MAX_GAMES, MAX_ACTIONS = 256, 1_000_000

Name = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9][A-Za-z0-9_.-]{0,63}\Z")]
RunId = Annotated[str, Meta(pattern=r"\A[0-9a-f]{16}\Z")]
Commit = Annotated[str, Meta(pattern=r"\A([0-9a-f]{40}|[0-9a-f]{64})\Z")]
Version = Annotated[str, Meta(pattern=r"\A[0-9][A-Za-z0-9.+!-]{0,39}\Z")]
ActionBudget = Annotated[int, Meta(ge=1, le=MAX_ACTIONS)]
RunCount = Annotated[int, Meta(ge=1, le=1_000_000)]
Outcome = Literal["hit", "falsified", "inconclusive"]
StopReason = Literal["all_won", "action_limit", "agent_stopped", "agent_error", "spend_limit", "time_limit"]
Limit = Literal["spend_limit", "time_limit"]


def run_id(registration: str, attempt: int, nonce: str | None) -> str:
    return sha256(f"{registration}\n{attempt}\n{nonce or ''}\n".encode()).hexdigest()[:16]


class Tools(Struct, frozen=True, forbid_unknown_fields=True):
    """What the game host runs on."""

    arcengine: Version
    numpy: Version
    python: Version

    def __str__(self) -> str:
        return f"arcengine {self.arcengine}, numpy {self.numpy}, Python {self.python}"

    def comparable(self, other: "Tools") -> bool:
        """Whether a replay that disagrees under `other` can be held against a run made under these."""
        return self._behaviour() == other._behaviour()

    def _behaviour(self) -> list[str]:
        return [self.arcengine, *self.numpy.split(".")[:1], *self.python.split(".")[:2]]


class Lane(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A review that must pass before a launch: by the holder of `key`, or else by the file's command."""

    name: Name
    key: Annotated[str, Meta(max_length=300)] | None = None


class Registration(Receipt, tag="registration/1", kw_only=True):
    name: Name
    games: Annotated[tuple[GameId, ...], Meta(min_length=1, max_length=MAX_GAMES)]
    runs: RunCount
    mode: Mode
    start: Digest | None = None
    target: str
    falsifier: str
    agent: Name
    budget_actions: ActionBudget
    budget_nanousd: Count
    commit: Commit
    tools: Tools
    source: BlobName
    manifest: BlobName
    artifacts: dict[str, BlobName]
    models: Annotated[tuple[ModelName, ...], Meta(max_length=256)] = ()
    prices: BlobName | None = None
    lanes: Annotated[tuple[Lane, ...], Meta(max_length=32)] = ()
    unconfined: bool = False
    """The agent may reach the network or the operator's files, and so a model that is not metered."""
    clones: bool = False
    hosted: bool = False
    gate: Name | None = None
    rehearses: Digest | None = None


class Withdrawal(Receipt, tag="withdrawal/1", kw_only=True):
    registration: Digest
    reason: BlobName


class RunReceipt(Receipt, kw_only=True):
    run: RunId = "0" * 16
    n: Count = 0
    """Its number within the run. The start is 0, which is not written."""


class Start(RunReceipt, tag="start/1", kw_only=True):
    registration: Digest
    attempt: RunCount
    nonce: Digest | None = None
    commit: Commit
    tools: Tools
    sandboxed: bool
    external: bool = False
    """The operator started the agent, so nothing ties it to the manifest."""


class Resume(RunReceipt, tag="resume/1", kw_only=True):
    tools: Tools
    sandboxed: bool
    external: bool = False


class Opening(RunReceipt, tag="opening/1", kw_only=True):
    game: GameId
    state: State
    levels: Levels
    frame: BlobName


class Action(RunReceipt, tag="action/1", kw_only=True, gc=False):
    game: GameId
    move: RecordedMove
    effect: Effect
    state: State
    levels: Levels
    frame: BlobName
    reasoning: BlobName | None = None


class Bank(RunReceipt, tag="bank/1", kw_only=True):
    game: GameId
    levels: Levels
    content: BlobName


class Output(RunReceipt, tag="output/1", kw_only=True):
    """What the agent's process printed next."""

    text: BlobName
    dropped: Count = 0


class Cutoff(RunReceipt, tag="cutoff/1", kw_only=True):
    limit: Limit


class Bill(RunReceipt, tag="bill/1", kw_only=True):
    """The run's LLM account, as it stands when the run ends."""

    account: Digest
    attempts: Count
    nanousd: Count


class HostedCard(RunReceipt, tag="hosted_card/1", kw_only=True):
    """A scorecard was opened on the hosted service."""

    card: BlobName


class HostedScorecard(RunReceipt, tag="hosted_scorecard/1", kw_only=True):
    content: BlobName


class End(RunReceipt, tag="end/1", kw_only=True):
    outcome: Outcome
    stop_reason: StopReason
    error: BlobName | None = None
    levels_completed: Count
    actions: Count
    resets: Count
    games_won: Count
    plays: Count
    score: Annotated[str, Meta(pattern=r"\A[0-9]+/[1-9][0-9]*\Z")]
    nanousd: Count
    games: BlobName


class Review(Receipt, tag="review/1", kw_only=True):
    registration: Digest
    lane: Name
    passed: bool
    output: BlobName | None = None
    signature: Annotated[str, Meta(pattern=r"\A[0-9a-f]{128}\Z")] | None = None


class Objection(Receipt, tag="finding/1", kw_only=True):
    """A reviewer's finding."""

    registration: Digest
    lane: Name
    number: Count
    text: BlobName


class Resolution(Receipt, tag="resolution/1", kw_only=True):
    registration: Digest
    number: Count
    accepted: bool
    reason: BlobName
    fixture: Annotated[str, Meta(min_length=1, max_length=1000)] | None = None
    fixture_sha256: Digest | None = None


class Campaign(Receipt, tag="campaign/1", kw_only=True):
    name: Name
    members: Annotated[tuple[Name, ...], Meta(min_length=1, max_length=256)]
    account: Digest
    """The pool of each member's runs."""
    source: BlobName


class Import(Receipt, tag="import/1", kw_only=True):
    """What came of replaying one recording. A divergence that is truthfully recorded holds."""

    pre_registered: bool
    game: GameId
    recorded_game: GameId
    dialect: Dialect
    mode: Mode
    tools: Tools
    file_sha256: Digest
    recording: BlobName
    inferred: BlobName | None = None
    diverges_at: Count | None = None
    frames: Count
    state: State
    levels_completed: Count
    actions: Count
    resets: Count
    plays: Count
    level_actions: Annotated[tuple[Count, ...], Meta(max_length=254)]
    score: Annotated[str, Meta(pattern=r"\A[0-9]+/[1-9][0-9]*\Z")]
