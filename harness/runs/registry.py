"""Which registrations and runs a log allows. Writers ask it under the lock, and the audit asks it again. No I/O."""

from collections import Counter
from dataclasses import dataclass, field

from harness.games.catalogue import catalogue
from harness.games.identity import GameReceipt, Identity
from harness.runs.checks import Rule
from harness.runs.lanes import Reviews
from harness.runs.outcome import parse_condition
from harness.runs.receipts import (
    Campaign,
    End,
    Import,
    Objection,
    Registration,
    Resolution,
    Resume,
    Review,
    Start,
    Withdrawal,
    run_id,
)
from harness.text import counted
from ledger.errors import BadInput
from ledger.receipts import Entry


@dataclass
class Registered:
    entry: Entry[Registration]
    games: dict[str, Entry[GameReceipt]]
    runs: list["Run"] = field(default_factory=list)
    withdrawal: Entry[Withdrawal] | None = None
    rehearses: "Registered | None" = None
    campaign: Entry[Campaign] | None = None

    def __post_init__(self) -> None:
        self.reviews = Reviews(self.entry.receipt)

    @property
    def pool(self) -> str | None:
        """The account whose cap its runs share, rehearsals too."""
        campaign = (self.rehearses or self).campaign
        return campaign.receipt.account if campaign else None

    def check_reviewed(self) -> None:
        """A rehearsal that can spend waits for the reviews too."""
        (self.rehearses if self.rehearses and self.receipt.budget_nanousd else self).reviews.check_passed()

    @property
    def receipt(self) -> Registration:
        return self.entry.receipt

    @property
    def identities(self) -> dict[str, Identity]:
        return {name: entry.receipt.identity for name, entry in self.games.items()}


@dataclass
class Run:
    start: Entry[Start]
    registered: Registered
    end: Entry[End] | None = None
    pool: str | None = None
    external: bool = False

    @property
    def id(self) -> str:
        return self.start.receipt.run


def rehearsal_name(name: str, number: object) -> str:
    return f"{name[:46]}.rehearsal-{number}"


class Registry:
    """Each `admit_` method raises `Rejected` and changes nothing. `add` records a receipt, admitted or not."""

    KINDS = (GameReceipt, Registration, Withdrawal, Start, Resume, End, Review, Objection, Resolution, Campaign, Import)

    def __init__(self) -> None:
        self.games: dict[str, Entry[GameReceipt]] = {}
        self.registrations: dict[str, Registered] = {}
        self.names: dict[str, Registered] = {}
        self.runs: dict[str, Run] = {}
        self.campaigns: dict[str, Entry[Campaign]] = {}
        self._runs_on: Counter[frozenset[str]] = Counter()
        self._attempts: dict[frozenset[str], int] = {}

    def check_name(self, name: str) -> None:
        registered = self.names.get(name.lower())
        if earlier := registered.entry if registered else self.campaigns.get(name.lower()):
            Rule.NAME_TAKEN.fail(
                f"{earlier.receipt.name} is registered already (receipt {earlier.position}), and a registration "
                "cannot be edited. Register the new terms under another name."
            )

    def admit_registration(self, receipt: Registration) -> None:
        self.check_name(receipt.name)
        if len(set(receipt.games) & self.games.keys()) != len(receipt.games):
            Rule.UNKNOWN_GAME.fail(f"The games {list(receipt.games)} are not each recorded before it and named once.")
        for condition in (receipt.target, receipt.falsifier):
            try:
                parse_condition(condition)
            except BadInput as error:
                Rule.CONDITION.fail(f"Its condition cannot be evaluated. {error}")
        if receipt.rehearses:
            self._admit_rehearsal(receipt, self.standing(receipt.rehearses).receipt)

    def _admit_rehearsal(self, receipt: Registration, original: Registration) -> None:
        if original.rehearses or (receipt.source, receipt.commit) != (original.source, original.commit):
            Rule.REHEARSAL.fail(f"It does not have the file and the commit of {original.name}, which it rehearses.")
        if not receipt.name.startswith(rehearsal_name(original.name, "")):
            Rule.REHEARSAL.fail(f"Its name does not say that it is a rehearsal of {original.name}.")
        if len(receipt.games) != 1 or self.games[receipt.games[0]].receipt.identity not in catalogue().bundled:
            Rule.REHEARSAL.fail(f"A rehearsal plays one bundled game, not {list(receipt.games)}.")

    def admit_review(self, receipt: Review | Objection | Resolution) -> None:
        self.standing(receipt.registration).reviews.admit(receipt)

    def admit_campaign(self, receipt: Campaign) -> None:
        self.check_name(receipt.name)
        if len({name.lower() for name in receipt.members}) != len(receipt.members):
            Rule.CAMPAIGN.fail("It lists a registration twice.")
        for name in receipt.members:
            if not (member := self.names.get(name.lower())) or member.rehearses or member.withdrawal:
                Rule.CAMPAIGN.fail(f"{name} is no standing registration.")
            if member.runs or member.campaign:
                Rule.CAMPAIGN.fail(f"{name} has been run, or is in a campaign, already.")

    def admit_withdrawal(self, receipt: Withdrawal) -> None:
        self.standing(receipt.registration)

    def check_room(self, registration: str) -> Registered:
        registered = self.standing(registration)
        terms, made = registered.receipt, len(registered.runs)
        if made >= terms.runs:
            Rule.TOO_MANY_RUNS.fail(
                f"{terms.name} allows {counted(terms.runs, 'run')} and has had {made}; an interrupted run counts. "
                "Another run needs a new registration."
            )
        return registered

    def admit_start(self, receipt: Start) -> None:
        registered = self.check_room(receipt.registration)
        terms, made = registered.receipt, len(registered.runs)
        registered.check_reviewed()
        if receipt.attempt != made + 1 or receipt.n:
            Rule.ATTEMPT.fail(f"It calls itself attempt {receipt.attempt}, but the log has {made} before it.")
        if receipt.run != (expected := run_id(receipt.registration, receipt.attempt, receipt.nonce)):
            Rule.RUN_ID.fail(f"Its id is {receipt.run}, but its registration, attempt and nonce give {expected}.")
        if (receipt.commit, receipt.tools) != (terms.commit, terms.tools):
            Rule.BUILD.fail(
                f"{terms.name} is registered at commit {terms.commit:.12} with {terms.tools}, "
                f"not at {receipt.commit:.12} with {receipt.tools}."
            )

    def standing(self, registration: str) -> Registered:
        if not (registered := self.registrations.get(registration)):
            Rule.NOT_REGISTERED.fail(f"It names registration {registration:.12}, which no earlier receipt makes.")
        if registered.withdrawal:
            Rule.WITHDRAWN.fail(f"{registered.receipt.name} was withdrawn by receipt {registered.withdrawal.position}.")
        return registered

    def add(self, entry: Entry[object]) -> None:
        position, line, receipt = entry
        match receipt:
            case GameReceipt():
                self.games[receipt.game] = Entry(position, line, receipt)
            case Registration():
                games = {name: self.games[name] for name in receipt.games if name in self.games}
                registered = self.registrations.setdefault(entry.id, Registered(Entry(position, line, receipt), games))
                registered.rehearses = self.registrations.get(receipt.rehearses or "")
                self.names.setdefault(receipt.name.lower(), registered)
            case Review() | Objection() | Resolution() if receipt.registration in self.registrations:
                self.registrations[receipt.registration].reviews.add(Entry(position, line, receipt))
            case Campaign():
                campaign = self.campaigns.setdefault(receipt.name.lower(), Entry(position, line, receipt))
                for member in filter(None, (self.names.get(name.lower()) for name in receipt.members)):
                    member.campaign = member.campaign or campaign
            case Withdrawal() if receipt.registration in self.registrations:
                self.registrations[receipt.registration].withdrawal = Entry(position, line, receipt)
            case Start() if receipt.registration in self.registrations:
                run = Run(Entry(position, line, receipt), self.registrations[receipt.registration])
                run.pool, run.external = run.registered.pool, receipt.external
                run.registered.runs.append(run)
                self._count_attempt(run.registered.receipt.games)
                self.runs.setdefault(receipt.run, run)
            case Import():
                self._count_attempt((receipt.game,))
            case Resume() if receipt.run in self.runs:
                self.runs[receipt.run].external |= receipt.external
            case End() if receipt.run in self.runs:
                self.runs[receipt.run].end = Entry(position, line, receipt)

    def _count_attempt(self, games: tuple[str, ...]) -> None:
        self._runs_on[frozenset(games)] += 1
        self._attempts.clear()

    def other_attempts(self, run: Run) -> int:
        """How many other runs and imported recordings in this log were on one of this run's games."""
        games = frozenset(run.registered.receipt.games)
        if games not in self._attempts:
            self._attempts[games] = sum(count for other, count in self._runs_on.items() if not games.isdisjoint(other))
        return self._attempts[games] - 1
