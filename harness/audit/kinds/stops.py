"""Claim kinds `stop-rule` and `retirement`."""

from collections.abc import Iterable
from typing import Any

from harness.audit.case import Attested, Case, Examiner
from harness.audit.kinds.searches import search_claim_id
from harness.claims import Claim, at_receipt, holds
from harness.games.banks import BankedState
from harness.games.identity import GameReceipt
from harness.runs.receipts import Bank, Registration
from harness.search.answers import Search
from harness.search.stops import Cycle, Governed, StopRule, Stops
from ledger.errors import Failure
from ledger.packs import Shelf
from ledger.receipts import BLOB_PREFIX, Entry


class StopRules(Examiner):
    tables = {"stop_rules": StopRule, "search_cycles": Cycle}
    also_reads = (GameReceipt, Search, Registration, Bank)
    recorded_claims = ("SELECT receipt, 'stop-rule', name, 'stop past ' || threshold || ' states' FROM stop_rules",)

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self._stops = Stops()
        self._banks: dict[str, Shelf] = {}
        self._faults: list[Claim] = []

    def read(self, entry: Entry[Any], shelf: Shelf) -> None:
        position, _, receipt = entry
        try:
            if isinstance(receipt, Bank):
                self._banks.setdefault(receipt.content, shelf)
            elif not isinstance(receipt, Registration):
                self._stops.add(entry, shelf.read)
            elif receipt.budget_nanousd:
                games = [self._stops.games[name] for name in receipt.games if name in self._stops.games]
                self._stops.admit_paid(games, receipt.target, lambda: self._bank(receipt.start))
        except Failure as failure:
            if not isinstance(receipt, Search) or receipt.rule:  # Any other search answers for itself.
                claim = Claim("stop-rule", f"stop-rule:{position}", "The stop rules were kept.", position, general=True)
                claim.finding = at_receipt(position, failure)
                self._faults.append(claim)

    def _bank(self, start: str | None) -> BankedState | None:
        shelf = self._banks.get(name := f"{BLOB_PREFIX}{start}")
        return BankedState.parse(shelf.read(name)) if shelf else None

    def claims(self) -> Iterable[Claim]:
        yield from self._faults
        for governed in self._stops.rules.values():
            position, _, rule = governed.entry
            scope = f"{rule.game} {governed.question.setting}, with {governed.question.actions}"
            said = f"{rule.name} stops the search of {scope}, past {rule.threshold:,} states."
            finding = holds("No recorded search of that level had gone so far.")
            yield Claim("stop-rule", f"stop-rule:{position}", said, position, finding=finding, names=(rule.name,))
            if governed.retired and governed.result:
                yield self._retirement(governed, governed.result)

    def _retirement(self, governed: Governed, result: Entry[Search]) -> Claim:
        rule = governed.entry.receipt
        return Claim(
            "retirement",
            f"retirement:{rule.name}",
            f"{rule.game} {governed.question.setting}, is retired: breadth-first search with "
            f"{governed.question.actions} found no win in {result.receipt.states:,} states. "
            f"{self._stops.advice(governed)}",
            result.position,
            (f"stop-rule:{governed.entry.position}", search_claim_id(result.position)),
            finding=holds("The search is the registered one, and it crossed the threshold or ran out of states."),
            names=(rule.name,),
            details={"states": result.receipt.states, "next_target": self._stops.next_target(governed)},
        )

    def attested(self) -> Iterable[Attested]:
        if cycles := sum(governed.cycles for governed in self._stops.rules.values()):
            yield Attested("that the searches ran in cycles", cycles)


EXAMINER = StopRules
