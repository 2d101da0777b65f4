"""What the falsifier's tests share."""

from harness.refute import plain
from harness.refute.cases import Effort
from harness.refute.checker import check
from harness.refute.decide import decide
from harness.refute.formal import Formal, Variable

QUICK = Effort(work=10)


def integer(low=None, high=None):
    return Variable("int", *(None if end is None else str(end) for end in (low, high)))


def real(low=None, high=None):
    return Variable("real", *(None if end is None else str(end) for end in (low, high)))


def formal(claim, *assume, exists=None, **variables):
    return Formal(vars=variables, assume=assume, exists=exists or {}, claim=claim)


def decided(claim, effort=QUICK):
    """Decide a claim, and have the audit's checker accept the verdict."""
    claim = plain.translate(claim) if isinstance(claim, str) else claim
    decision = decide(claim, effort)
    check(claim, decision, effort)
    return decision
