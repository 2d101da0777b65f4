"""Claim kind `expectation`: what `audit --expect NAME=OUTCOME` asks for."""

import functools
from collections.abc import Iterable

from harness.audit.case import Audit, Examiner
from harness.audit.kinds.runs import Runs, run_claim_id
from harness.claims import Claim, recomputed
from harness.runs.registry import Registered


class Expectations(Examiner):
    def claims(self) -> Iterable[Claim]:
        for name, outcome in self.options.expect.items():
            registered = self.case.find(Runs).registry.names.get(name.lower())
            yield Claim(
                "expectation",
                f"expectation:{name}",
                f"Every run that {name} allows was made, and is {outcome}.",
                rests_on=tuple(map(run_claim_id, registered.runs)) if registered else (),
                finding=recomputed(functools.partial(_check, name, registered, outcome)),
                general=True,
            )


def _check(name: str, registered: Registered | None, expected: str) -> str:
    if not registered:
        Audit.EXPECTATION.fail(f"Nothing is registered as {name}.")
    found = [run.end.receipt.outcome if run.end else "interrupted" for run in registered.runs]
    # All of them, or an operator could stop at the first lucky run.
    if len(found) != registered.receipt.runs or set(found) != {expected}:
        Audit.EXPECTATION.fail(
            f"Of {registered.receipt.runs} allowed, the runs are: {', '.join(found[:20]) or 'none'}."
        )
    return "They are."


EXAMINER = Expectations
