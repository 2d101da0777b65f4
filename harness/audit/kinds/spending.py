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

_VIEWS = (
    """
    CREATE VIEW llm_accounts AS
    SELECT named.id, a.* FROM llm_account_receipts a
    JOIN (SELECT receipt, id FROM receipts WHERE kind = 'llm_account/1') named USING (receipt)
    """,
    """
    CREATE VIEW llm_calls AS
    SELECT a.receipt, o.owner, a.account, a.call, a.attempt, a.api, a.model, coalesce(r.outcome, 'unknown') AS outcome,
      r.status, r.request_id,
      coalesce(r.usage.input, 0) AS input_tokens, coalesce(r.usage.output, 0) AS output_tokens,
      coalesce(r.usage.cache_read, 0) AS cache_read_tokens,
      coalesce(r.usage.cache_write_5m, 0) + coalesce(r.usage.cache_write_1h, 0) AS cache_write_tokens,
      a.reserved_nanousd, coalesce(r.nanousd, a.reserved_nanousd) AS nanousd,
      coalesce(r.nanousd, a.reserved_nanousd) / 1e9 AS usd, a.time AS sent, r.time AS settled
    FROM llm_attempts a JOIN llm_accounts o ON o.id = a.account LEFT JOIN llm_results r USING (account, attempt)
    """,
)


class Spending(Examiner):
    tables = {"llm_account_receipts": Account, "llm_attempts": Attempt, "llm_results": Result}
    views = _VIEWS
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
        sharing = [other for other, shared in self.books.accounts.items() if shared.pool is balance]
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

    def attested(self) -> Iterable[Attested]:
        if replies := sum(len(transcript.results) for transcript in self.transcripts.values()):
            yield Attested("the LLM's replies, with their token counts and request ids", replies)
            yield Attested("that the pinned prices are what the provider billed", len(self.transcripts))


def spend_claim_id(account: str) -> str:
    return f"spend:{account}"


EXAMINER = Spending
