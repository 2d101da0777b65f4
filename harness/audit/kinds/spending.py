"""Claim kind `spend`: what an account's LLM calls cost, and that each was within its cap."""

from collections.abc import Iterable
from typing import Any

from harness.audit.case import Attested, Case, Examiner
from harness.claims import Claim, Finding, at_receipt
from harness.llm.books import Balance, Books
from harness.llm.receipts import NANOUSD, Account, Attempt, Result, dollars
from harness.llm.transcript import Transcript
from harness.text import counted
from ledger.errors import Failure
from ledger.packs import Shelf
from ledger.receipts import Entry

_MICROSECONDS_AN_ATTEMPT = 300


class Spending(Examiner):
    tables = {"llm_account_receipts": Account, "llm_attempts": Attempt, "llm_results": Result}
    recorded_claims = (
        "SELECT receipt, 'spend', id, owner || ' is capped at $' || cap_nanousd / 1e9 FROM llm_accounts",
    )

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self.books = Books()
        self.transcripts: dict[str, Transcript] = {}
        self._faults: dict[str, tuple[int, Finding]] = {}

    def read(self, entry: Entry[Any], shelf: Shelf) -> None:
        receipt = entry.receipt
        account = entry.id if isinstance(receipt, Account) else receipt.account
        try:
            self.books.admit(receipt)
        except Failure as failure:
            self._faults.setdefault(account, (entry.position, at_receipt(entry.position, failure)))
        self.books.add(entry)
        if isinstance(receipt, Account):
            self.transcripts.setdefault(account, Transcript(entry, shelf))
        elif account in self.transcripts:
            self.transcripts[account].add(entry, shelf)

    def claims(self) -> Iterable[Claim]:
        for account, balance in self.books.accounts.items():
            yield self._claim(account, balance)
        for account in self._faults.keys() - self.books.accounts.keys():
            position, finding = self._faults[account]
            statement = f"The calls of account {account:.12} were allowed."
            yield Claim("spend", spend_claim_id(account), statement, position, finding=finding, general=True)

    def _claim(self, account: str, balance: Balance) -> Claim:
        terms, transcript = balance.terms, self.transcripts[account]
        results = [result for _, result, _ in transcript.results.values()]
        unknown = len(balance.pending) + sum(result.outcome == "unknown" for result in results)
        sharing = balance.shared_by
        spent = f"{dollars(balance.nanousd)} of a {dollars(terms.cap_nanousd)} cap"
        made = (
            f"{counted(len(balance.calls), 'call')}, {counted(balance.attempts, 'attempt')}, {unknown} of unknown cost"
        )
        claim = Claim(
            "spend",
            spend_claim_id(account),
            f"{terms.owner} spent {spent}: {counted(len(sharing), 'account') + ' share it' if sharing else made}.",
            balance.entry.position,
            rests_on=tuple(map(spend_claim_id, sharing)),
            cost=balance.attempts * _MICROSECONDS_AN_ATTEMPT,
            names=(terms.owner, account),
            trusts=("the recorded replies", "the pinned prices"),
            details={
                "account": account,
                "owner": terms.owner,
                "usd": balance.nanousd / NANOUSD,
                "nanousd": balance.nanousd,
                "cap_nanousd": terms.cap_nanousd,
                "calls": len(balance.calls),
                "attempts": balance.attempts,
                "unknown": unknown,
                "tokens": sum(result.usage.prompt + result.usage.output for result in results if result.usage),
            },
        )
        if account in self._faults:
            claim.finding = self._faults[account][1]
        else:
            claim.recompute = transcript.check
        return claim

    def owners(self, entry: Entry[Any]) -> Iterable[str]:
        return () if isinstance(entry.receipt, Account) else (spend_claim_id(entry.receipt.account),)

    def attested(self) -> Iterable[Attested]:
        if replies := sum(len(transcript.results) for transcript in self.transcripts.values()):
            yield Attested("the LLM's replies, with their token counts and request ids", replies)
            yield Attested("that the pinned prices are what the provider billed", len(self.transcripts))


def spend_claim_id(account: str) -> str:
    return f"spend:{account}"


EXAMINER = Spending
