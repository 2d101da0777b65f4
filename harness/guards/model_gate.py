"""Refuses a model gate that could never open."""

from collections.abc import Iterable

from harness.runs.register import Proposal
from ledger.errors import BadInput

_WITHOUT_A_MODEL = ("script", "search", "command")


def has_a_model(proposal: Proposal) -> Iterable[str]:
    gate, kind = proposal.plan.terms.gate, proposal.plan.agent_kind
    if gate and not gate.model and kind in _WITHOUT_A_MODEL:
        raise BadInput(f"A {kind} agent cannot supply a world model. Name its folder in gate.model.")
    return ()


GUARD = has_a_model
