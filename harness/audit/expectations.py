"""Claim kind `expectation`: what `audit --expect NAME=OUTCOME` asks for. It is a claim about the other claims."""

import functools
from collections.abc import Iterator, Mapping, Sequence

from harness.audit.case import Audit
from harness.claims import Claim

_WITH_OUTCOMES = ("run", "campaign", "adequacy", "study-result", "stop-result", "statement")


def expectations(expected: Mapping[str, str], claims: Sequence[Claim]) -> Iterator[Claim]:
    for name, outcome in expected.items():
        named = [claim for claim in claims if claim.names and claim.names[0].lower() == name.lower()]
        allowed = next((claim.details["runs"] for claim in named if claim.kind == "registration"), 1)
        results = [claim for claim in named if claim.kind in _WITH_OUTCOMES]
        yield Claim(
            "expectation",
            f"expectation:{name}",
            f"Every run that {name} allows was made, and is {outcome}.",
            rests_on=tuple(claim.id for claim in results),
            conclude=functools.partial(_check, name, bool(named), allowed, results, outcome),
            general=True,
        )


def _check(name: str, registered: bool, allowed: int, results: Sequence[Claim], expected: str) -> str:
    if not registered:
        Audit.EXPECTATION.fail(f"Nothing is registered as {name}.")
    found = [str(claim.details.get("outcome", "without an outcome")) for claim in results]
    # All of them, or an operator could stop at the first lucky run.
    if len(found) != allowed or set(found) != {expected}:
        Audit.EXPECTATION.fail(f"Of {allowed} allowed, the runs are: {', '.join(found[:20]) or 'none'}.")
    return "They are."
