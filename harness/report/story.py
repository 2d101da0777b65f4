"""An audit's claims, joined with the terms and times in the log. Every figure comes from a claim."""

import contextlib
import functools
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

from harness.audit.auditor import ClaimReport, Report
from harness.claims import Verdict
from harness.expr.tree import variables
from harness.report.record import Record
from harness.report.wording import ANCHORS
from harness.runs.outcome import parse_condition
from harness.runs.registry import Registered, Run
from harness.runs.terms import parse_table
from harness.runs.views import GameView, RunView
from harness.text import counted
from ledger.errors import Failure

_STOPS = {
    "all_won": "Every game was won.",
    "action_limit": "The budget of actions ran out.",
    "agent_stopped": "The agent stopped with budget left.",
    "agent_error": "The agent failed.",
    "spend_limit": "The spend cap was reached.",
    "time_limit": "The time limit was reached.",
    "interrupted": "It has no end in the log. It counts as a run made, and never as a hit.",
    "running": "It was still going when the audit was made.",
}


@dataclass(frozen=True)
class Score:
    view: GameView
    claim: ClaimReport
    levels: list[tuple[int, int]]
    """The actions that each level took (0 if it was not gained in this run), and the human baseline."""
    played: bool


@dataclass(frozen=True)
class Attempt:
    """A run. It has no figures if its receipts do not add up."""

    run: Run
    claim: ClaimReport
    view: RunView | None
    outcome: str
    causes: list[str]
    error: str
    scores: list[Score]

    @property
    def label(self) -> str:
        terms = self.run.registered.receipt
        return f"{terms.name}, run {self.run.start.receipt.attempt}" if terms.runs > 1 else terms.name

    @property
    def shown(self) -> str:
        """An outcome that does not hold is not shown as one."""
        return self.outcome if self.claim.verdict == Verdict.HOLDS else self.claim.verdict


@dataclass(frozen=True)
class Plan:
    """A registration."""

    registered: Registered
    claim: ClaimReport
    hypothesis: str
    on_miss: str
    withdrawal: str
    attempts: list[Attempt]


@dataclass
class Story:
    audit: Report
    record: Record | None
    """None if the log does not verify: then nothing in it is shown."""
    is_running: Callable[[str], bool] = field(default=lambda run: False)

    @functools.cached_property
    def by_id(self) -> dict[str, ClaimReport]:
        return {claim.id: claim for claim in self.audit.claims}

    @functools.cached_property
    def counts(self) -> Counter[str]:
        return Counter(claim.verdict.value for claim in self.audit.claims)

    @property
    def headline(self) -> str:
        total = len(self.audit.claims)
        if self.audit.verdict == Verdict.HOLDS:
            return f"All {total:,} claims hold."
        if not self.record and self.audit.verdict == Verdict.REJECTED:
            return "The evidence is rejected."
        number = self.counts[self.audit.verdict]
        if self.audit.verdict == Verdict.REJECTED:
            return f"{number:,} of {counted(total, 'claim')} {'is' if number == 1 else 'are'} rejected."
        return f"{number:,} of {counted(total, 'claim')} could not be checked."

    @property
    def anchoring(self) -> str:
        """What the anchor level means for this evidence."""
        if not self.record:
            return "The log was not accepted, so it has no anchor."
        claim = self.by_id.get("anchor")
        if claim and claim.verdict != Verdict.HOLDS:
            return f"The check against what others hold of this history is {claim.verdict}."
        kept = claim and self.audit.anchor == "self-signed"
        return ANCHORS[self.audit.anchor] + (" Any checkpoint that the auditor kept guards its part." if kept else "")

    @functools.cached_property
    def problems(self) -> list[ClaimReport]:
        """The rejected before the unchecked, and causes before what rests on them."""
        found = [claim for claim in self.audit.claims if claim.verdict != Verdict.HOLDS]
        return sorted(found, key=lambda claim: (claim.verdict != Verdict.REJECTED, self.is_inherited(claim)))

    def is_inherited(self, claim: ClaimReport) -> bool:
        under = (self.by_id[name].verdict for name in claim.rests_on if name in self.by_id)
        return not claim.check and claim.verdict in under

    def origin(self, claim: ClaimReport) -> ClaimReport:
        """The claim whose own fault this one inherits."""
        seen = {claim.id}
        while self.is_inherited(claim):
            under = (self.by_id[name] for name in claim.rests_on if name in self.by_id and name not in seen)
            if not (cause := next((other for other in under if other.verdict == claim.verdict), None)):
                break
            claim = cause
            seen.add(claim.id)
        return claim

    @property
    def trusted(self) -> list[str]:
        return list(dict.fromkeys(what for claim in self.audit.claims for what in claim.trusts))

    def of_kind(self, *kinds: str) -> list[ClaimReport]:
        return [claim for claim in self.audit.claims if claim.kind in kinds]

    @functools.cached_property
    def plans(self) -> list[Plan]:
        claims = {claim.receipt: claim for claim in self.of_kind("registration")}
        record = self.record
        listed = record.registry.registrations.values() if record else ()
        return [
            self._plan(record, r, claims[r.entry.position]) for r in listed if record and r.entry.position in claims
        ]

    @functools.cached_property
    def attempts(self) -> list[Attempt]:
        """In the order in which they began."""
        made = (attempt for plan in self.plans for attempt in plan.attempts)
        return sorted(made, key=lambda attempt: attempt.run.start.position)

    @property
    def scored(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.view]

    @property
    def compared(self) -> list[Attempt]:
        return self.scored[-8:]

    @functools.cached_property
    def diagnoses(self) -> dict[str, ClaimReport]:
        """The latest that holds, by run."""
        return {claim.details["run"]: claim for claim in self.of_kind("diagnosis") if claim.verdict == Verdict.HOLDS}

    @property
    def scores_by_game(self) -> dict[str, dict[str, Score]]:
        """By game, then by run: the games that two of the compared runs share."""
        games: dict[str, dict[str, Score]] = {}
        for attempt in self.compared:
            for score in attempt.scores:
                games.setdefault(score.view.game, {})[attempt.run.id] = score
        return {game: scores for game, scores in games.items() if len(scores) > 1}

    def _plan(self, record: Record, registered: Registered, claim: ClaimReport) -> Plan:
        table: dict[str, Any] = {}
        with contextlib.suppress(Failure):
            table = parse_table(record.text(registered.entry.position, registered.receipt.source).encode(), claim.id)
        ended = registered.withdrawal
        reason = (record.text(ended.position, ended.receipt.reason) or "The reason is withheld.") if ended else ""
        attempts = [self._attempt(record, run, made) for run in registered.runs if (made := self._claim_of(run))]
        return Plan(
            registered, claim, str(table.get("hypothesis", "")), str(table.get("on_miss", "")), reason, attempts
        )

    def _claim_of(self, run: Run) -> ClaimReport | None:
        return self.by_id.get(f"run:{run.id}@{run.start.position}") or self.by_id.get(f"run:{run.id}")

    def _attempt(self, record: Record, run: Run, claim: ClaimReport) -> Attempt:
        if not claim.details:
            return Attempt(run, claim, None, claim.verdict, [], "", [])
        view = RunView(**claim.details)
        outcome = "running" if not run.end and self.is_running(run.id) else view.outcome
        scores = [
            Score(
                game,
                self.by_id.get(f"play:{run.id}/{game.game}", claim),
                list(zip_longest(game.level_actions, run.registered.identities[game.game].baselines, fillvalue=0)),
                (run.id, game.game) in record.plays,
            )
            for game in view.games
        ]
        error = record.text(run.end.position, run.end.receipt.error).strip() if run.end else ""
        causes = _causes(run, view) if run.end else [_STOPS[outcome]]
        return Attempt(run, claim, view, outcome, causes, error, scores)


def _causes(run: Run, view: RunView) -> list[str]:
    """Why a run that ended is no hit."""
    if view.outcome == "hit":
        return []
    terms, names = run.registered.receipt, set[str]()
    for condition in [terms.falsifier, *[terms.target] * (view.outcome != "falsified")]:
        names.update(variables(parse_condition(condition)))
    values = ", ".join(f"{name} = {getattr(view, name):.10g}" for name in sorted(names))
    decided = "The falsifier fired" if view.outcome == "falsified" else "Neither the target nor the falsifier was met"
    return [f"{decided}{f', with {values}' if values else ''}.", _STOPS.get(view.stop_reason, view.stop_reason)]
