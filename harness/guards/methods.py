"""Refuses a claude agent whose settings do not go with the rest of its registration."""

from collections.abc import Iterable

from harness.agents.examinee import mind_in
from harness.runs.register import Proposal


def _check(proposal: Proposal) -> Iterable[str]:
    if mind := mind_in(proposal.plan.agent):
        mind.check_fit(proposal.plan.terms, proposal.games)
    return ()


GUARD = _check
