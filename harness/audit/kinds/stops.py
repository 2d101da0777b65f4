"""Claim kinds `stop-rule`, `stop-result` and `unretired`."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

from harness.audit.case import Attested, Case, Examiner
from harness.audit.kinds.games import Reference
from harness.audit.kinds.runs import Runs, registration_claim_id, run_claim_id
from harness.audit.kinds.searches import search_claim_id
from harness.audit.searching import base_of
from harness.claims import Claim, Worded, at_receipt, naming_receipt
from harness.games.banks import BankedState
from harness.games.identity import GameReceipt
from harness.runs.receipts import Bank, Registration, Resume, Start
from harness.runs.registry import Registered
from harness.search.answers import Search
from harness.search.stops import (
    Cycle,
    Governed,
    Paid,
    Searched,
    Stop,
    StopRule,
    Stops,
    check_in_time,
    entry_frame,
    past_threshold,
)
from ledger.errors import BadInput, CannotCheck, Failure
from ledger.packs import Shelf
from ledger.receipts import BLOB_PREFIX, Entry

MAX_PAIRS = 1_000_000
"""Of a stop rule and a search or a paid launch on its game. Each costs memory, and a forger nothing."""


class StopRules(Examiner):
    tables = {"stop_rules": StopRule, "search_cycles": Cycle}
    also_reads = (GameReceipt, Search, Registration, Start, Resume, Bank)
    recorded_claims = ("SELECT receipt, 'stop-rule', name, 'stop past ' || threshold || ' states' FROM stop_rules",)

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self._stops = Stops()
        self._banks: dict[str, Shelf] = {}
        self._claims: list[Claim] = []
        self._pairs = 0

    def read(self, entry: Entry[Any], shelf: Shelf) -> None:
        position, _, receipt = entry
        if isinstance(receipt, Bank):
            self._banks.setdefault(receipt.content, shelf)
        elif isinstance(receipt, Registration | Start | Resume):
            self._read_launch(entry)
        else:
            try:
                self._stops.add(entry, shelf)
            except Failure as failure:
                claim = Claim("stop-rule", _rule_id(position), "The stop rules were kept.", position, general=True)
                claim.finding = at_receipt(position, failure)
                self._claims.append(claim)
                return
            if isinstance(receipt, StopRule):
                self._read_rule(self._stops.rules[entry.id])

    def _read_rule(self, governed: Governed) -> None:
        position, _, rule = governed.entry
        game, searches = base_of(self.case, rule.game), self._stops.searches_of(governed.game)
        self._count(len(searches), position)
        further = past_threshold(rule, searches)
        said = f"{rule.name} stops a search of {rule.game} past {rule.threshold:,} states."
        under = (game.claim_id, *(search_claim_id(searched.entry.position) for searched in further))
        claim = Claim("stop-rule", _rule_id(position), said, position, under, names=(rule.name,), uses_engine=True)
        claim.recompute, claim.words_first = functools.partial(_judge_rule, governed, game, further), True
        self._claims.append(claim)

    def _read_launch(self, entry: Entry[Any]) -> None:
        """`Runs` has read the receipt already, and answers for one that names no registration or run."""
        registry, position = self.case.find(Runs).registry, entry.position
        if isinstance(entry.receipt, Registration):
            registered = registry.registrations[entry.id]
            subject, supported = registered.receipt.name, registration_claim_id(registered)
        elif run := registry.runs.get(entry.receipt.run):
            registered, subject, supported = run.registered, f"Run {run.id}", run_claim_id(run)
        else:
            return
        judged = registered.rehearses or registered
        if not registered.receipt.budget_nanousd or not (rules := self._stops.ended_on(judged.identities.values())):
            return
        self._count(len(rules), position)
        said = f"{subject} pays for no level that was retired before receipt {position}."
        claim = Claim("unretired", f"unretired:{position}", said, position, supports=(supported,), supporting=True)
        claim.rests_on = tuple(map(_result_id, rules))
        bank = self._banks.get(f"{BLOB_PREFIX}{judged.receipt.start}")
        claim.recompute = functools.partial(_check_launch, position, judged, bank, rules)
        self._claims.append(claim)

    def _count(self, pairs: int, position: int) -> None:
        self._pairs += pairs
        if self._pairs > MAX_PAIRS:
            raise CannotCheck(f"By receipt {position}, stop rules bear on more than {MAX_PAIRS} searches and launches.")

    def claims(self) -> Iterable[Claim]:
        yield from self._claims
        for governed in self._stops.rules.values():
            if governed.result:
                name, position = governed.entry.receipt.name, governed.result.entry.position
                under = (_rule_id(governed.entry.position), search_claim_id(position))
                claim = Claim("stop-result", _result_id(governed), f"{name} has its result.", position, under)
                claim.recompute = functools.partial(_judge_result, governed, governed.result.entry)
                claim.names, claim.words_first = (name,), True
                yield claim

    def attested(self) -> Iterable[Attested]:
        if cycles := sum(governed.cycles for governed in self._stops.rules.values()):
            yield Attested("that the searches ran in cycles", cycles)


def _rule_id(position: int) -> str:
    return f"stop-rule:{position}"


def _result_id(governed: Governed) -> str:
    return f"stop-result:{governed.entry.receipt.name}"


def _judge_rule(governed: Governed, game: Reference, further: Sequence[Searched]) -> Worded:
    position, _, rule = governed.entry

    def check() -> str:
        with naming_receipt(position):
            check_in_time(governed.level, further)
            try:
                frame = entry_frame(game.load(), governed.question.setting)
            except BadInput as error:
                Stop.ENTRY.fail(str(error))
            if frame != rule.frame:
                Stop.ENTRY.fail(f"It names the frame {rule.frame!s:.12}, but its entry gives {frame!s:.12}.")
        return "Its entry was replayed, and no recorded search of that level had gone so far."

    scope = f"{rule.game} {governed.question.setting}, with {governed.question.actions}"
    return Worded(f"{rule.name} stops the search of {scope}, past {rule.threshold:,} states.", check)


def _judge_result(governed: Governed, result: Entry[Search]) -> Worded:
    with naming_receipt(result.position):
        retired = governed.retired
    question, states, fallbacks = governed.question, result.receipt.states, [str(t) for t, _ in governed.ranked]
    said = (
        f"{result.receipt.game} {question.setting}, is {'retired' if retired else 'not retired'}: "
        f"breadth-first search with {question.actions} found {'no' if retired else 'a'} win in {states:,} states."
    )
    if retired and fallbacks:
        said += f" The first fallback, by {governed.order}, is {fallbacks[0]}."
    outcome = "retired" if retired else "inconclusive" if governed.overran(states) else "hit"
    said += " It went on past its threshold to find it." * (outcome == "inconclusive")
    ending = "crossed the threshold or ran out of states" if retired else "won"
    details = {"outcome": outcome, "states": states, "fallbacks": fallbacks}
    return Worded(said, lambda: f"The search is the registered one, and it {ending}.", details)


def _check_launch(position: int, judged: Registered, bank: Shelf | None, rules: Sequence[Governed]) -> str:
    start = BankedState.parse(bank.read(f"{BLOB_PREFIX}{judged.receipt.start}")) if bank else None
    terms = Paid(list(judged.identities.values()), judged.receipt.target, start)
    with naming_receipt(position):
        for governed in rules:
            try:
                if governed.forbids(terms):
                    Stop.RETIRED.fail(governed.refusal)
            except BadInput as error:
                raise CannotCheck(f"Its target cannot be read. {error}") from error
    return "No stop rule on its games forbids its entry or its target."


EXAMINER = StopRules
