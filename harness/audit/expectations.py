"""Claim kind `expectation`: what `audit --expect NAME=OUTCOME` asks for. It is a claim about the other claims."""

import functools
from collections.abc import Iterator, Mapping, Sequence

from harness.audit.case import Audit
from harness.claims import Claim, Verdict
from ledger.errors import CannotCheck

_REGISTERING = ("registration", "campaign", "adequacy", "study", "stop-rule", "statement")
_WITH_OUTCOMES = ("run", "campaign", "adequacy", "study-result", "stop-result", "statement")


def expectations(expected: Mapping[str, str], claims: Sequence[Claim]) -> Iterator[Claim]:
    for name, outcome in expected.items():
        named = [claim for claim in claims if claim.names and claim.names[0].lower() == name.lower()]
        terms = [claim for claim in named if claim.kind in _REGISTERING]
        results = [claim for claim in named if claim.kind in _WITH_OUTCOMES]
        yield Claim(
            "expectation",
            f"expectation:{name}",
            f"Every run that {name} allows was made, and is {outcome}.",
            rests_on=tuple(claim.id for claim in results),
            conclude=functools.partial(_check, name, terms, results, outcome),
            general=True,
        )


def _check(name: str, terms: Sequence[Claim], results: Sequence[Claim], expected: str) -> str:
    if not terms:
        Audit.EXPECTATION.fail(f"Nothing is registered as {name}.")
    if len(terms) > 1:  # Or an easy hit of one kind could stand in for a run of another.
        Audit.EXPECTATION.fail(f"Receipts {terms[0].receipt} and {terms[1].receipt} both go by the name {name}.")
    if unread := [c for c in results if "outcome" not in c.details and c.finding.verdict == Verdict.UNCHECKED]:
        raise CannotCheck(f"The outcome of {unread[0].id} could not be read.")
    allowed = terms[0].details["runs"] if terms[0].kind == "registration" else 1
    found = [str(claim.details.get("outcome", "without an outcome")) for claim in results]
    # All of them, or an operator could stop at the first lucky run.
    if len(found) != allowed or set(found) != {expected}:
        Audit.EXPECTATION.fail(f"Of {allowed} allowed, the runs are: {', '.join(found[:20]) or 'none'}.")
    return "They are."
