"""The rows of a ledger as they stood at one receipt, and which of them an agent is given."""

import datetime
import typing
from dataclasses import dataclass
from typing import Any, Literal

from harness.agents.priors.admission import admit
from harness.agents.priors.mechanics import contradicts, sentence
from harness.agents.receipts import Conduct, Conflict, Memory, Prior, Row, Tier, Trial
from harness.agents.records import Records
from harness.games.identity import GameReceipt, Identity
from harness.runs.receipts import Bank
from harness.runs.registry import Run
from ledger.receipts import Entry

Status = Literal["standing", "on_trial", "stale"]
_IN_FULL, _IN_INDEX = 20, 100


@dataclass(frozen=True)
class Known:
    entry: Entry[Prior | Memory]
    identity: Identity | None
    """The very game that its witness played."""
    trial: int | None
    """The receipt that put it on trial."""

    @property
    def row(self) -> Row:
        return self.entry.receipt.row

    @property
    def date(self) -> str:
        seconds = min(self.entry.receipt.t // 10**6, 2**33)
        return datetime.datetime.fromtimestamp(seconds, datetime.UTC).date().isoformat()

    @property
    def scope(self) -> str:
        return "any game" if not self.row.game else f"level {self.row.level}" if self.row.level else "this game"


class Priors:
    def __init__(self, records: Records, before: int | None = None) -> None:
        self.records, self.before = records, before
        objections: list[Entry[Any]] = [*records.entries(Trial, before), *records.entries(Conflict, before)]
        trials = {entry.receipt.row: entry.position for entry in sorted(objections, reverse=True)}
        written: list[Entry[Any]] = [*records.entries(Prior, before), *records.entries(Memory, before)]
        self.rows: dict[str, Known] = {}
        for entry in sorted(written):
            row, run = entry.receipt.row, self._run(entry.receipt.row.run)
            identity = run.registered.identities.get(row.game) if run else None
            self.rows.setdefault(row.name, Known(entry, identity, trials.get(row.name)))
        self._beaten: dict[Identity | None, int] = {}
        for _, _, bank in records.entries(Bank, before):
            identity = run.registered.identities.get(bank.game) if (run := self._run(bank.run)) else None
            self._beaten[identity] = max(self.beaten(identity), bank.levels)
        self._games = {entry.receipt.game: entry.receipt.identity for entry in records.entries(GameReceipt, before)}

    def _run(self, name: str | None) -> Run | None:
        run = self.records.registry.runs.get(name or "")
        return run if run and (self.before is None or run.start.position < self.before) else None

    def beaten(self, identity: Identity | None) -> int:
        return self._beaten.get(identity, 0)

    def status(self, known: Known, game: Identity | None = None) -> Status:
        """Against `game`, or else against what the ledger last knew by that id."""
        row = known.row
        if row.game and known.identity != (game or self._games.get(row.game)):
            return "stale"
        if row.game and not row.mechanic and self.beaten(known.identity) >= (row.level or 0):
            return "stale"
        return "standing" if known.trial is None else "on_trial"

    def text(self, known: Known) -> str:
        return self.records.text(known.entry.position, known.entry.receipt.text)

    def statement(self, known: Known) -> str:
        """A narrator's words about a mechanic stay in the evidence: the agent gets what the moves show."""
        mechanic, receipt = known.row.mechanic, known.entry.receipt
        if not mechanic:
            return self.text(known)
        mined = isinstance(receipt, Prior) and receipt.narration
        return sentence(mechanic) + ("" if mined else f" In its author's words, unchecked: {self.text(known)}")

    def offered(self, game: Identity, level: int, kinds: tuple[type, ...]) -> tuple[list[Known], list[Known]]:
        """The standing rows about this level, strongest first; and the index of the rest."""
        rows = [
            known
            for known in self.rows.values()
            if isinstance(known.entry.receipt, kinds)
            and known.row.game in (None, game.id)
            and known.row.level in (None, level)
            and self.status(known, game) == "standing"
        ]
        rows.sort(key=lambda known: (not known.row.game, typing.get_args(Tier).index(known.entry.receipt.tier)))
        whole = [known for known in rows if known.row.game][:_IN_FULL]
        return whole, rows[len(whole) :][:_IN_INDEX]

    def stamp(self, row: Row, text: str, narration: str | None) -> Tier:
        """The tier of a row that would be added here. Raises `Rejected` if it may not be."""
        if row.name in self.rows or row.name.startswith("memory-"):
            Conduct.PRIOR.fail(f"The name {row.name} is taken. A row is never edited: add it under another name.")
        run = self._run(row.run)
        if not (run and row.game and row.game in run.registered.games):
            return admit(row, text, None, 0, narration)
        played, _ = self.records.played(run, row.game, self.before)
        return admit(row, text, played, self.beaten(played.game.identity), narration)

    def check_trial(self, trial: Trial) -> None:
        known, run = self.rows.get(trial.row), self._run(trial.witness)
        if not (known and known.identity and known.trial is None and run):
            Conduct.TRIAL.fail("It names no earlier run, or no row about a game that is not on trial yet.")
        if known.identity not in run.registered.identities.values():
            Conduct.TRIAL.fail(f"Run {run.id} is not of the row's game.")
        made = self.records.played(run, known.identity.id, self.before)[0].transitions
        if not (0 < trial.move <= len(made) and contradicts(known.row, made[trial.move - 1])):
            Conduct.TRIAL.fail(f"Move {trial.move} of run {run.id} does not contradict {trial.row}.")
