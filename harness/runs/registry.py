"""Which registrations and runs a log allows. Writers ask it under the lock, and the audit asks it again. No I/O."""

from dataclasses import dataclass, field

from harness.games.identity import GameReceipt, Identity
from harness.runs.checks import Rule
from harness.runs.outcome import parse_condition
from harness.runs.receipts import End, Registration, Start, Withdrawal, run_id
from ledger.errors import BadInput
from ledger.receipts import Entry


@dataclass
class Registered:
    entry: Entry[Registration]
    games: dict[str, Entry[GameReceipt]]
    runs: list["Run"] = field(default_factory=list)
    withdrawal: Entry[Withdrawal] | None = None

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

    @property
    def id(self) -> str:
        return self.start.receipt.run


class Registry:
    """Each `admit_` method raises `Rejected` and changes nothing. `add` records a receipt, admitted or not."""

    KINDS = (GameReceipt, Registration, Withdrawal, Start, End)

    def __init__(self) -> None:
        self.games: dict[str, Entry[GameReceipt]] = {}
        self.registrations: dict[str, Registered] = {}
        self.names: dict[str, Registered] = {}
        self.runs: dict[str, Run] = {}

    def check_name(self, name: str) -> None:
        if earlier := self.names.get(name.lower()):
            Rule.NAME_TAKEN.fail(
                f"{earlier.receipt.name} is registered already (receipt {earlier.entry.position}), and a registration "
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

    def admit_withdrawal(self, receipt: Withdrawal) -> None:
        self.standing(receipt.registration)

    def check_room(self, registration: str) -> Registered:
        registered = self.standing(registration)
        terms, made = registered.receipt, len(registered.runs)
        if made >= terms.runs:
            Rule.TOO_MANY_RUNS.fail(
                f"{terms.name} allows {terms.runs} run(s) and has had {made}; an interrupted run counts. "
                "Another run needs a new registration."
            )
        return registered

    def admit_start(self, receipt: Start) -> None:
        registered = self.check_room(receipt.registration)
        terms, made = registered.receipt, len(registered.runs)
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
                self.names.setdefault(receipt.name.lower(), registered)
            case Withdrawal() if receipt.registration in self.registrations:
                self.registrations[receipt.registration].withdrawal = Entry(position, line, receipt)
            case Start() if receipt.registration in self.registrations:
                run = Run(Entry(position, line, receipt), self.registrations[receipt.registration])
                run.registered.runs.append(run)
                self.runs.setdefault(receipt.run, run)
            case End() if receipt.run in self.runs:
                self.runs[receipt.run].end = Entry(position, line, receipt)

    def other_attempts(self, run: Run) -> int:
        """How many other runs in this log, under any registration, were on one of this run's games."""
        games = set(run.registered.receipt.games)
        return sum(len(r.runs) for r in self.registrations.values() if not games.isdisjoint(r.receipt.games)) - 1
