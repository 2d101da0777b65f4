"""Ties a run to its LLM account. No I/O."""

from collections.abc import Sequence

from harness.expr.tree import variables
from harness.llm.books import Balance
from harness.llm.receipts import dollars
from harness.runs.checks import Rule
from harness.runs.outcome import parse_condition
from harness.runs.receipts import Bill, Registration
from harness.runs.registry import Run
from harness.text import counted
from ledger.errors import CannotCheck


def check(run: Run, bill: Bill | None, accounts: Sequence[Balance]) -> None:
    """`accounts` are all that name the run as their owner, as the whole log leaves them."""
    terms = run.registered.receipt
    allowed = 1 if terms.models else 0
    if len(accounts) > allowed or (run.end and not len(accounts) == bool(bill) == allowed):
        Rule.BILL.fail(
            f"It has {counted(len(accounts), 'account')} and {'a' if bill else 'no'} bill, where {allowed} is due."
        )
    for balance in accounts:
        account = balance.terms
        if balance.entry.position < run.start.position:
            Rule.BILL.fail("Its account was opened before it started.")
        if account.prices != terms.prices:
            Rule.PRICES.fail(f"Its calls are priced by another list than {terms.name} pins.")
        for name, stated, registered in (
            ("cap", dollars(account.cap_nanousd), dollars(terms.budget_nanousd)),
            ("models", account.models, terms.models),
            ("shared cap", account.pool, run.pool),
        ):
            if stated != registered:
                Rule.BILL.fail(f"Its account has the {name} {stated!s:.200}, but {registered!s:.200} is registered.")
        found = (balance.entry.id, balance.attempts, balance.nanousd)
        if run.end and bill and (bill.account, bill.attempts, bill.nanousd) != found:
            Rule.BILL.fail(
                f"Its bill has {dollars(bill.nanousd)} for {counted(bill.attempts, 'attempt')} of account "
                f"{bill.account:.12}; "
                f"the log has {dollars(balance.nanousd)} for {balance.attempts} of {balance.entry.id:.12}."
            )


def check_metered(terms: Registration) -> None:
    """For an agent that was not confined to the meter."""
    if any("usd" in variables(parse_condition(condition)) for condition in (terms.target, terms.falsifier)):
        raise CannotCheck(
            "A condition uses usd, but the agent could reach the network, so it may have spent more than was metered."
        )
