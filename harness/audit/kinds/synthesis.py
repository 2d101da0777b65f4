"""Claim kind `synthesis`: this model is what the LLM wrote from these rules, and this is the test of it."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

from harness.adequacy.synthesis.receipts import Synthesis, SynthesisEnd, Synthesized
from harness.audit.case import Case, Examiner
from harness.audit.kinds.adequacy import Adequacy, claim_id
from harness.audit.kinds.spending import Spending, spend_claim_id
from harness.claims import Claim, at_receipt, holds
from ledger.errors import Failure
from ledger.packs import Shelf
from ledger.receipts import Entry


class Syntheses(Examiner):
    tables = {"syntheses": Synthesis, "synthesis_ends": SynthesisEnd}
    recorded_claims = (
        "SELECT receipt, 'synthesis', synthesis, 'its model is that of test ' || test FROM synthesis_ends",
    )

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self._open: dict[str, tuple[Entry[Synthesis], Shelf]] = {}
        self._ended: list[tuple[Entry[SynthesisEnd], Shelf, tuple[Entry[Synthesis], Shelf] | None]] = []

    def read(self, entry: Entry[Any], shelf: Shelf) -> None:
        if isinstance(entry.receipt, Synthesis):
            self._open[entry.id] = entry, shelf
        else:
            self._ended.append((entry, shelf, self._open.pop(entry.receipt.synthesis, None)))

    def claims(self) -> Iterable[Claim]:
        for name, (entry, _) in self._open.items():
            statement = f"Synthesis {name:.12} has no model yet."
            finding = holds("It has no end in this log, so it counts as an attempt.")
            yield Claim("synthesis", f"synthesis:{name}@{entry.position}", statement, entry.position, finding=finding)
        for end, shelf, begun in self._ended:
            name = end.receipt.synthesis
            statement = f"The model of test {end.receipt.test:.12} is the LLM's own, from synthesis {name:.12}."
            claim = Claim("synthesis", f"synthesis:{name}@{end.position}", statement, end.position, names=(name,))
            try:
                claim.rests_on, claim.recompute = self._work(end, shelf, begun)
            except Failure as failure:
                claim.finding = at_receipt(end.position, failure)
            yield claim

    def owners(self, entry: Entry[Any]) -> Iterable[str]:
        ends = [end for end, _, begun in self._ended if begun and begun[0].position == entry.position]
        return [f"synthesis:{entry.id}@{end.position}" for end in ends]

    def _work(
        self, end: Entry[SynthesisEnd], shelf: Shelf, begun: tuple[Entry[Synthesis], Shelf] | None
    ) -> tuple[tuple[str, ...], Callable[[], str]]:
        from harness.adequacy.synthesis import recheck  # It brings numpy and scipy, which most audits do without.

        tests, spending = self.case.find(Adequacy), self.case.find(Spending)
        test, accounts = tests.schedule.tests.get(end.receipt.test), spending.books.owned_by(end.receipt.synthesis)
        if not (begun and test and test.end and test.end.position < end.position):
            Synthesized.TERMS.fail("It does not end an open synthesis with a finished test.")
        terms = begun[0].receipt
        if (test.plan.game, test.plan.terms) != (terms.game, terms.terms):
            Synthesized.TERMS.fail("Its model was tested on another game, or under other terms, than were registered.")
        held = [(a.terms.cap_nanousd, a.terms.models, a.entry.position > begun[0].position) for a in accounts]
        if held != [(terms.cap_nanousd, (terms.method.llm,), True)]:
            Synthesized.TERMS.fail("It must have one account, opened after it, with its cap and its LLM.")
        account = accounts[0].entry.id
        evidence = (terms, begun[1]), (end.receipt, shelf), tests.exhibit(test), spending.transcripts[account]
        return (claim_id(test), spend_claim_id(account)), functools.partial(recheck.check, *evidence)


EXAMINER = Syntheses
