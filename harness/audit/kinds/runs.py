"""Claim kinds `registration`, `withdrawal`, `play` and `run`."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from harness.agents import agent_kinds
from harness.audit import bills, plays, run_tables
from harness.audit.case import Attested, Case, Examiner, examiner_kinds
from harness.audit.kinds.games import Games
from harness.audit.kinds.spending import Spending, spend_claim_id
from harness.claims import Claim, Finding, Verdict, at_receipt, holds, naming_receipt
from harness.games.banks import BankedState
from harness.games.catalogue import catalogue
from harness.games.identity import GameReceipt
from harness.games.library import Library
from harness.games.player import MICROSECONDS_A_MOVE
from harness.runs import hosted
from harness.runs.checks import Rule
from harness.runs.frozen import thaw
from harness.runs.manifest import check_commit
from harness.runs.receipts import (
    Action,
    Bank,
    Campaign,
    End,
    Import,
    Objection,
    Opening,
    Output,
    Registration,
    Resolution,
    Resume,
    Review,
    RunReceipt,
    Start,
    Withdrawal,
)
from harness.runs.registry import Registered, Registry, Run
from harness.runs.state import RunState
from harness.runs.views import run_view
from harness.text import counted
from ledger.errors import CannotCheck, Failure
from ledger.packs import Shelf
from ledger.receipts import BLOB_PREFIX, Entry

MAX_UNOPENED = 200_000
"""Games that runs register and do not open, over the whole log. Each costs memory, and a forger nothing."""
_SHOWN_TERMS = ("name", "commit", "games", "runs", "mode", "start", "agent", "budget_actions", "budget_nanousd")


@dataclass(frozen=True)
class _Banked:
    state: BankedState
    """Without its moves, which stay on the shelf."""
    shelf: Shelf
    play: str


@dataclass
class _Followed:
    run: Run
    state: RunState
    fault: Finding | None = None
    openings: dict[str, tuple[int, Opening]] = field(default_factory=dict)


class Runs(Examiner):
    tables = run_tables.TABLES
    views = run_tables.VIEWS
    recorded_claims = run_tables.CLAIMS

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        # Every receipt of a run takes a number in it, whichever claim kind brings it.
        brought = [kind for other in examiner_kinds() if other is not type(self) for kind in other.tables.values()]
        self.also_reads = (GameReceipt, *(kind for kind in brought if issubclass(kind, RunReceipt | Import)))  # type: ignore[misc]
        self.registry = Registry()
        self.faults: dict[int, Finding] = {}
        """Of reviews and campaigns, by position. Their own examiners make the claims."""
        self._outputs = 0
        self.followed: dict[str, _Followed] = {}
        self._registered: dict[int, plays.Registered] = {}
        self._banks: dict[str, _Banked] = {}
        self._settled: list[Claim] = []
        self._strays: set[str] = set()
        self._refused: set[str] = set()
        self._unopened = 0
        self._spool = plays.Spool(case.scratch)

    def read(self, entry: Entry[Any], shelf: Shelf) -> None:
        receipt = entry.receipt
        if isinstance(receipt, RunReceipt) and not isinstance(receipt, Start):
            self._follow(entry, shelf)
        elif isinstance(receipt, Registration):
            self._register(entry, shelf)
        elif isinstance(receipt, Start):
            self._start(entry)
        elif isinstance(receipt, Withdrawal):
            fault = _fault(entry, self.registry.admit_withdrawal)
            statement = f"Registration {receipt.registration:.12} is withdrawn."
            finding = fault or holds("It names a standing registration.")
            self._settled.append(
                Claim("withdrawal", f"withdrawal:{entry.position}", statement, entry.position, finding=finding)
            )
            self.registry.add(entry)
        else:
            fault = None
            if isinstance(receipt, Review | Objection | Resolution):
                fault = _fault(entry, self.registry.admit_review)
            elif isinstance(receipt, Campaign):
                fault = _fault(entry, self.registry.admit_campaign)
            if fault:
                self.faults[entry.position] = fault
            else:
                self.registry.add(entry)

    def _register(self, entry: Entry[Registration], shelf: Shelf) -> None:
        terms = entry.receipt
        fault = _fault(entry, self.registry.admit_registration) or _fault(entry, self._check_origin)
        self.registry.add(entry)
        games = self.registry.registrations[entry.id].games
        registered = plays.Registered(terms, tuple(game.receipt.identity for game in games.values()), shelf)
        self._registered[entry.position] = registered
        origin = self._banks.get(f"{BLOB_PREFIX}{terms.start}")
        references = self.case.find(Games).by_position
        purpose = "a rehearsal" if terms.rehearses else f"registered for {counted(terms.runs, 'run')}"
        claim = Claim(
            "registration",
            f"registration:{terms.name}@{entry.position}",
            f"{terms.name} is {purpose} of a {terms.agent} agent on {_scope(terms)}: "
            f"target {terms.target}, falsifier {terms.falsifier}.",
            entry.position,
            rests_on=(
                *(references[game.position].claim_id for game in games.values()),
                *([origin.play] if origin else []),
            ),
            names=(terms.name, entry.id),
            details={"id": entry.id, **{name: getattr(terms, name) for name in _SHOWN_TERMS}},
        )
        if fault:
            claim.finding = fault
            self._refused.add(entry.id)
        else:
            claim.recompute = functools.partial(_check_registration, entry.position, registered, self.options.repo)
        self._settled.append(claim)

    def _check_origin(self, terms: Registration) -> None:
        origin = self._banks.get(f"{BLOB_PREFIX}{terms.start}")
        games = [self.registry.games[name].receipt.identity for name in terms.games]
        if terms.start and not (origin and origin.state.game in games):
            Rule.UNKNOWN_BANK.fail(
                f"It starts from {terms.start:.12}, which no earlier run banked in one of its games."
            )

    def _start(self, entry: Entry[Start]) -> None:
        fault, start = _fault(entry, self.registry.admit_start), entry.receipt
        self.registry.add(entry)
        run = self.registry.runs.get(start.run)
        if not fault and start.registration in self._refused:
            fault = Finding(Verdict.REJECTED, "It rests on a registration that is rejected.")
        if fault or not run:
            self._stray(entry, fault)
            return
        self._unopened += len(run.registered.games)
        if self._unopened > MAX_UNOPENED:
            raise CannotCheck(f"By receipt {entry.position}, runs have left more than {MAX_UNOPENED} games unopened.")
        origin = self._banks.get(f"{BLOB_PREFIX}{run.registered.receipt.start}")
        self.followed[run.id] = _Followed(run, RunState(run, origin.state if origin else None))

    def _stray(self, entry: Entry[RunReceipt], fault: Finding | None) -> None:
        """A run whose receipts cannot be followed at all."""
        name, registered = (
            entry.receipt.run,
            self.registry.registrations.get(getattr(entry.receipt, "registration", "")),
        )
        self._strays.add(name)
        claim = Claim("run", f"run:{name}@{entry.position}", f"Run {name} was allowed.", entry.position, general=True)
        claim.finding, claim.names = fault or claim.finding, (registered.receipt.name, name) if registered else (name,)
        self._settled.append(claim)

    def _follow(self, entry: Entry[RunReceipt], shelf: Shelf) -> None:
        position, line, receipt = entry
        if not (followed := self.followed.get(receipt.run)):
            if receipt.run not in self._strays:
                self._stray(entry, _fault(entry, lambda _: Rule.NO_START.fail("No earlier receipt starts its run.")))
            return
        if followed.fault:
            return
        try:
            if isinstance(receipt, Resume):
                self.registry.standing(followed.run.registered.entry.id).check_reviewed()
            followed.state.apply(receipt)
        except Failure as failure:
            followed.fault = at_receipt(position, failure)
            return
        if isinstance(receipt, Action):
            self._spool.add(followed.openings[receipt.game][0], position, line)
        elif isinstance(receipt, Opening):
            followed.openings[receipt.game] = position, receipt
            self._unopened -= 1
        elif isinstance(receipt, Bank) and (content := followed.state.latest_bank):
            banked = _Banked(msgspec.structs.replace(content, moves=()), shelf, _play_id(followed.run, receipt.game))
            self._banks.setdefault(receipt.content, banked)
        elif isinstance(receipt, End | Resume):
            self.registry.add(entry)
        elif isinstance(receipt, Output):
            self._outputs += 1

    def claims(self) -> Iterable[Claim]:
        self._spool.flush()
        yield from self._settled
        for followed in self.followed.values():
            game_claims = list(self._play_claims(followed))
            yield from game_claims
            yield self._run_claim(followed, game_claims)

    def _play_claims(self, followed: _Followed) -> Iterable[Claim]:
        run, state = followed.run, followed.state
        registered, references = run.registered, self.case.find(Games).by_position
        for name, game in state.games.items():
            opening, reference = followed.openings.get(name), references[registered.games[name].position]
            if not opening and not state.ended:
                continue
            if state.terms.hosted and hosted.is_sourceless(reference.identity):
                reference = plays.auditors_copy(reference, Library(self.options.games))
            origin = self._chain(f"{BLOB_PREFIX}{state.terms.start}") if game.from_bank else ()
            whole = state.ended and state.moves_left(name) > 0 and not state.terms.gate
            spool = self._spool.path(opening[0] if opening else -1)
            terms = self._registered[registered.entry.position]
            result = game.tally.result()
            yield Claim(
                "play",
                _play_id(run, name),
                f"In run {run.id}, {name} gave {counted(result.levels_completed, 'level')} "
                f"in {counted(result.actions, 'action')}.",
                opening[0] if opening else run.start.position,
                rests_on=(reference.claim_id, registration_claim_id(registered)),
                recompute=plays.Replay(terms, reference, game.seed, origin, opening, spool, whole, self.options.host),
                cost=game.moves_made * MICROSECONDS_A_MOVE,
                uses_engine=opening is not None,
                trusts=("the engine",),
            )

    def _chain(self, name: str | None) -> tuple[tuple[Shelf, str], ...]:
        chain = []
        while name and name in self._banks:
            chain.append((self._banks[name].shelf, name))
            name = self._banks[name].state.parent
        return tuple(chain[::-1])

    def _run_claim(self, followed: _Followed, game_claims: list[Claim]) -> Claim:
        run, state = followed.run, followed.state
        accounts = self.case.find(Spending).books.owned_by(run.id)
        others = [spend_claim_id(balance.entry.id) for balance in accounts]
        others += [f"scorecard:{run.id}"] if state.terms.hosted and run.end else []
        claim = Claim(
            "run",
            run_claim_id(run),
            f"Run {run.start.receipt.attempt} of {state.terms.name} is as its receipts say.",
            (run.end or run.start).position,
            rests_on=(registration_claim_id(run.registered), *(claim.id for claim in game_claims), *others),
            names=(state.terms.name, run.id, run.registered.entry.id),
        )
        if fault := followed.fault or _fault(run.end or run.start, lambda _: bills.check(run, state.bill, accounts)):
            claim.finding = fault
            return claim
        state.nanousd = sum(balance.nanousd for balance in accounts)
        end = run.end.receipt if run.end else state.ending()
        view = run_view(run, end, state.results(), self.registry.other_attempts(run), "" if run.end else "interrupted")
        claim.statement = f"Run {view.attempt} of {view.name}, on {_games(state.terms)}, is {view}."
        claim.details = vars(view)
        if run.end:
            claim.recompute = functools.partial(_check_ending, state.terms, run.external, run.end.position, end)
        else:
            claim.finding = holds("It has no end in this log, so it counts as a run made and not as a hit.")
        return claim

    def owners(self, entry: Entry[Any]) -> Iterable[str]:
        receipt = entry.receipt
        if isinstance(receipt, Withdrawal) and (registered := self.registry.registrations.get(receipt.registration)):
            yield registration_claim_id(registered)
        elif isinstance(receipt, RunReceipt) and (run := self.registry.runs.get(receipt.run)):
            yield _play_id(run, receipt.game) if isinstance(receipt, Opening | Action | Bank) else run_claim_id(run)

    def attested(self) -> Iterable[Attested]:
        if registrations := len(self.registry.registrations):
            commits = "" if self.options.repo else "the commits (check them with --repo), "
            yield Attested(f"{commits}the tool and package versions", registrations)
        if self.followed:
            yield Attested("whether the game host was sandboxed", len(self.followed))
        if self._outputs:
            yield Attested("what the agent printed", self._outputs)
        if brought := sum(followed.state.terms.agent == "command" for followed in self.followed.values()):
            yield Attested("that the registered command made the moves, confined as stated", brought)
        if cut := sum(followed.state.cutoff is not None for followed in self.followed.values()):
            yield Attested("that a limit on time or money stopped the agent", cut)
        if failed := sum(bool(run.end and run.end.receipt.error) for run in self.registry.runs.values()):
            yield Attested("the agent's error", failed)


def run_claim_id(run: Run) -> str:
    return f"run:{run.id}"


def _games(terms: Registration) -> str:
    public = {game.id for game in catalogue().public}
    if set(terms.games) == public:
        return f"all {len(public)} public games"
    return ", ".join(terms.games[:5]) + (f" and {len(terms.games) - 5} more" if terms.games[5:] else "")


def _scope(terms: Registration) -> str:
    start = f"from the banked state {terms.start:.12}" if terms.start else "from the start"
    return f"{_games(terms)}, {start}, in {terms.mode} mode, with {counted(terms.budget_actions, 'action')} a game"


def _play_id(run: Run, game: str) -> str:
    return f"play:{run.id}/{game}"


def registration_claim_id(registered: Registered) -> str:
    return f"registration:{registered.receipt.name}@{registered.entry.position}"


def _fault(entry: Entry[Any], check: Callable[[Any], object]) -> Finding | None:
    try:
        check(entry.receipt)
    except Failure as failure:
        return at_receipt(entry.position, failure)
    return None


def _check_registration(position: int, registered: plays.Registered, repo: Path | None) -> str:
    with naming_receipt(position):
        manifest = thaw(registered.receipt, registered.games, registered.shelf, agent_kinds()).manifest
        if repo:
            check_commit(manifest, repo)
    return f"The receipt, its file and its manifest agree{', and git holds these files' if repo else ''}."


def _check_ending(terms: Registration, external: bool, position: int, end: End) -> str:
    if kind := agent_kinds().get(terms.agent):
        if (end.error or end.stop_reason in ("spend_limit", "time_limit")) and not kind.can_fail:
            Rule.SUMMARY.fail(
                f"Receipt {position} blames the agent for an error, but a {terms.agent} agent cannot fail."
            )
        if external and not kind.brings_its_own:
            Rule.SUMMARY.fail(f"The operator started the agent, but a {terms.agent} agent is registered.")
    if external or terms.unconfined:
        bills.check_metered(terms)
    return "The counts, the score and the outcome were recomputed from the replayed receipts."


EXAMINER = Runs
