"""Claim kinds `review`, `campaign` and `scorecard`."""

import functools
import math
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from harness.audit.case import Attested, Case, Examiner
from harness.audit.kinds.runs import Runs, registration_claim_id, run_claim_id
from harness.audit.kinds.spending import Spending, spend_claim_id
from harness.claims import Claim, Finding, Worded, holds, naming_receipt
from harness.expr.tree import variables
from harness.games.scoring import GameResult, fraction_value
from harness.llm.books import Balance
from harness.runs.campaigns import CampaignTerms, parse_campaign, sum_up
from harness.runs.checks import Rule
from harness.runs.receipts import Campaign, HostedCard, HostedScorecard, Objection, Resolution, Review, unsalted
from harness.runs.registry import Registered
from harness.text import counted
from ledger.errors import BadInput, CannotCheck
from ledger.packs import Shelf
from ledger.receipts import Entry


class _HostedPlay(msgspec.Struct):
    level_baseline_actions: tuple[int, ...] | None = None


class _HostedGame(msgspec.Struct):
    id: str
    score: float
    actions: int
    levels_completed: int
    runs: list[_HostedPlay] = []


class _HostedScorecard(msgspec.Struct):
    environments: list[_HostedGame]


class Launches(Examiner):
    also_reads = (Review, Objection, Resolution, Campaign, HostedCard, HostedScorecard)

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self._reviews: dict[str, list[Entry[Any]]] = {}
        self._campaigns: list[tuple[Entry[Campaign], Shelf]] = []
        self._cards: dict[str, int] = {}
        self._scorecards: dict[str, tuple[int, str, Shelf]] = {}

    def read(self, entry: Entry[Any], shelf: Shelf) -> None:
        match receipt := entry.receipt:
            case Campaign():
                self._campaigns.append((entry, shelf))
            case HostedCard():
                self._cards[receipt.run] = self._cards.get(receipt.run, 0) + 1
            case HostedScorecard():
                self._scorecards[receipt.run] = (entry.position, receipt.content, shelf)
            case _:
                self._reviews.setdefault(receipt.registration, []).append(entry)

    def claims(self) -> Iterable[Claim]:
        runs = self.case.find(Runs)
        for registration, entries in self._reviews.items():
            yield _review_claim(runs, registration, entries)
        for entry, shelf in self._campaigns:
            yield self._campaign_claim(runs, entry, shelf)
        for name, followed in runs.followed.items():
            state = followed.state
            if name in self._cards or name in self._scorecards or (state.terms.hosted and followed.run.end):
                games = [(game.tally.result(), game.identity.baselines) for game in state.games.values()]
                cards, last = self._cards.get(name, 0), self._scorecards.get(name)
                check = functools.partial(_reconcile, state.terms.hosted, state.ended, games, cards, last)
                relation = "agrees with the hosted service's scorecard" if last else "has no hosted scorecard"
                statement = f"Run {name} {relation}, of {counted(cards, 'card')} opened."
                position, names = last[0] if last else followed.run.start.position, (state.terms.name, name)
                yield Claim("scorecard", f"scorecard:{name}", statement, position, recompute=check, names=names)

    def _campaign_claim(self, runs: Runs, entry: Entry[Campaign], shelf: Shelf) -> Claim:
        position, _, campaign = entry
        statement = f"{', '.join(campaign.members)} share the cap of {campaign.name}."
        claim = Claim("campaign", f"campaign:{campaign.name}@{position}", statement, position, names=(campaign.name,))
        if position in runs.faults:
            claim.finding, claim.general = runs.faults[position], True
            return claim
        members = [runs.registry.names[name.lower()] for name in campaign.members]
        pool = self.case.find(Spending).books.accounts.get(campaign.account)
        claim.rests_on = (spend_claim_id(campaign.account), *(run_claim_id(r) for m in members for r in m.runs))
        claim.rests_on += tuple(map(registration_claim_id, members))
        claim.recompute, claim.words_first = functools.partial(_judge_campaign, entry, shelf, members, pool), True
        return claim

    def owners(self, entry: Entry[Any]) -> Iterable[str]:
        if isinstance(entry.receipt, Review | Objection | Resolution):
            yield f"review:{entry.receipt.registration}"

    def attested(self) -> Iterable[Attested]:
        reviews = [entry.receipt for entries in self._reviews.values() for entry in entries]
        if unsigned := sum(not getattr(receipt, "signature", None) for receipt in reviews):
            yield Attested("the results of review commands, and the findings", unsigned)
        if self._scorecards:
            yield Attested("that the scorecards came from the hosted service", len(self._scorecards))


def _judge_campaign(entry: Entry[Campaign], shelf: Shelf, members: list[Registered], pool: Balance | None) -> Worded:
    campaign = entry.receipt
    with naming_receipt(entry.position):
        try:
            terms = parse_campaign(unsalted(shelf.read(campaign.source)), "Its file")
        except BadInput as error:
            Rule.CAMPAIGN.fail(str(error))
        stated = (campaign.name, campaign.members, pool and (pool.terms.owner, pool.terms.cap_nanousd))
        if not pool or stated != (terms.name, terms.registrations, (f"campaign:{terms.name}", terms.cap_nanousd)):
            Rule.CAMPAIGN.fail("Its name, its members or its account's cap are not those of its file.")
        if pool.entry.position > entry.position:
            Rule.CAMPAIGN.fail("Its account is opened after it.")
    view = sum_up(terms, members, pool.nanousd)
    return Worded(str(view), lambda: _check_metered(terms, members), vars(view))


def _check_metered(terms: CampaignTerms, members: list[Registered]) -> str:
    leaky = any(member.receipt.unconfined or any(run.external for run in member.runs) for member in members)
    if leaky and any("usd" in variables(condition) for condition in terms.conditions):
        raise CannotCheck("A condition uses usd, but a member's agent could reach the network.")
    return "Its outcome was recomputed from its members' runs."


def _review_claim(runs: Runs, registration: str, entries: list[Entry[Any]]) -> Claim:
    fault: Finding | None = next((runs.faults[e.position] for e in entries if e.position in runs.faults), None)
    claim = Claim("review", f"review:{registration}", f"{registration:.12} was reviewed.", entries[0].position)
    claim.finding = fault or holds("Each signature is of that manifest, and each finding has its place.")
    claim.general = registration not in runs.registry.registrations
    if registered := runs.registry.registrations.get(registration):
        reviews = registered.reviews
        accepted = sum(resolution.accepted for resolution in reviews.resolutions.values())
        claim.names, claim.rests_on = (registered.receipt.name, registration), (registration_claim_id(registered),)
        claim.statement = (
            f"{reviews.terms.name} has passed {len(reviews.passed)} of {counted(len(reviews.lanes), 'review lane')}"
            f", after {counted(reviews.failures, 'failure')} and {counted(len(reviews.findings), 'finding')} "
            f"({accepted} accepted, {len(reviews.resolutions) - accepted} rebutted)."
        )
    return claim


def _reconcile(
    hosted: bool,
    ended: bool,
    games: Sequence[tuple[GameResult, tuple[int, ...]]],
    cards: int,
    last: tuple[int, str, Shelf] | None,
) -> str:
    if not hosted:
        Rule.SCORECARD.fail("The run is registered on local games, but has a hosted service's card.")
    if not last and not (ended and any(result.plays for result, _ in games)):
        return "It has no scorecard, since it has not ended or opened no game."
    if not last or not cards:
        Rule.SCORECARD.fail("The run ended without its hosted card and scorecard.")
    position, name, shelf = last
    try:
        scorecard = msgspec.json.decode(unsalted(shelf.read(name)), type=_HostedScorecard)
    except (ValueError, RecursionError) as error:
        raise CannotCheck(f"Receipt {position} holds a scorecard of an unknown form: {error}.") from error
    theirs, rescored = {game.id: game for game in scorecard.environments}, 0
    for result, baselines in games:
        game = theirs.get(result.game, _HostedGame(result.game, 0, 0, 0))
        comparable = all(play.level_baseline_actions == baselines for play in game.runs)
        rescored += not comparable
        score = fraction_value(result.score)
        counts_agree = (game.actions, game.levels_completed) == (result.actions, result.levels_completed)
        if not counts_agree or (comparable and not math.isclose(game.score, score, abs_tol=1e-6)):
            Rule.SCORECARD.fail(
                f"For {result.game}, receipt {position} has {counted(game.levels_completed, 'level')}, "
                f"{counted(game.actions, 'action')} "
                f"and score {game.score:.6g}; the run has {result.levels_completed}, {result.actions} and {score:.6g}."
            )
    apart = f" {counted(rescored, 'score')} had other baselines there, and so were not compared." * bool(rescored)
    return f"Each game's levels, actions and score are the same.{apart}"


EXAMINER = Launches
