"""What each account has spent, and which attempts its cap allows. No I/O.

The meter asks this under the ledger's lock, and the audit asks it again. Whether the amounts follow from the requests
and replies is a separate question: see `transcript`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from harness.llm.receipts import Account, Attempt, Result, Spend, dollars
from harness.text import suggestion
from ledger.receipts import Entry


@dataclass
class Balance:
    entry: Entry[Account]
    pool: "Balance | None"
    attempts: int = 0
    calls: set[int] = field(default_factory=set)
    nanousd: int = 0
    """With the whole reservation of each attempt that has no result, and with the accounts that share this one."""
    pending: dict[int, Attempt] = field(default_factory=dict)
    shared_by: list[str] = field(default_factory=list)

    @property
    def terms(self) -> Account:
        return self.entry.receipt

    @property
    def left(self) -> int:
        return max(0, min(balance.terms.cap_nanousd - balance.nanousd for balance in self.with_pools()))

    def with_pools(self) -> Iterator["Balance"]:
        yield self
        if self.pool:
            yield self.pool


class Books:
    """`admit` raises `Rejected` and changes nothing. `add` records a receipt, admitted or not."""

    KINDS = (Account, Attempt, Result)

    def __init__(self) -> None:
        self.accounts: dict[str, Balance] = {}
        self._owners: dict[str, list[Balance]] = {}

    def balance(self, account: str) -> Balance:
        if account not in self.accounts:
            Spend.ACCOUNT.fail(f"It names the account {account:.12}, which no earlier receipt opens.")
        return self.accounts[account]

    def owned_by(self, owner: str) -> list[Balance]:
        return self._owners.get(owner, [])

    def admit(self, receipt: Account | Attempt | Result) -> None:
        match receipt:
            case Account() if receipt.pool and self.balance(receipt.pool).pool:
                Spend.ACCOUNT.fail("Its pool has a pool of its own.")
            case Attempt():
                self._admit_attempt(receipt, self.balance(receipt.account))
            case Result() if receipt.attempt not in self.balance(receipt.account).pending:
                Spend.NUMBERING.fail(f"It settles attempt {receipt.attempt}, which is not waiting for a result.")

    def _admit_attempt(self, attempt: Attempt, balance: Balance) -> None:
        if attempt.attempt != balance.attempts + 1:
            Spend.NUMBERING.fail(f"It calls itself attempt {attempt.attempt}, where {balance.attempts + 1} is next.")
        if attempt.call != attempt.attempt and attempt.call not in balance.calls:
            Spend.NUMBERING.fail(f"It retries the call that attempt {attempt.call} began, but that began none.")
        check_model(attempt.model, balance.terms)
        for bound in balance.with_pools():
            if bound.nanousd + attempt.reserved_nanousd > bound.terms.cap_nanousd:
                Spend.CAP.fail(
                    f"The call could cost {dollars(attempt.reserved_nanousd)}, and {dollars(bound.nanousd)} of the "
                    f"{dollars(bound.terms.cap_nanousd)} cap of {bound.terms.owner} is spent or reserved."
                )

    def add(self, entry: Entry[Any]) -> None:
        receipt = entry.receipt
        if isinstance(receipt, Account):
            opened = Balance(entry, self.accounts.get(receipt.pool or ""))
            self._owners.setdefault(receipt.owner, []).append(self.accounts.setdefault(entry.id, opened))
            if opened.pool:
                opened.pool.shared_by.append(entry.id)
            return
        if not (balance := self.accounts.get(receipt.account)):
            return
        if isinstance(receipt, Attempt):
            balance.attempts, balance.pending[receipt.attempt] = receipt.attempt, receipt
            balance.calls.add(receipt.call)
            change = receipt.reserved_nanousd
        else:
            attempt = balance.pending.pop(receipt.attempt, None)
            change = receipt.nanousd - (attempt.reserved_nanousd if attempt else 0)
        for bound in balance.with_pools():
            bound.nanousd += change


def check_model(model: str, account: Account) -> None:
    if model not in account.models:
        Spend.MODEL.fail(
            f"The model {model!r:.140} is not registered for {account.owner}. {suggestion(model, account.models)}"
        )
