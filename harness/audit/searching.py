"""What the claims about searches and seals share."""

import contextlib
from collections.abc import Iterator

from harness.audit.case import Case
from harness.audit.kinds.games import Games, Reference
from harness.claims import Claim
from harness.search.answers import Found, engine
from ledger.errors import CannotCheck, Rejected

_SECONDS_TO_START = 1
_SECONDS_A_STATE, _SECONDS_A_REPLAYED_STATE = 0.001, 0.2
_PATIENCE = 20


def base_of(case: Case, game: str) -> Reference:
    if not (reference := case.find(Games).latest.get(game)):
        Found.SCOPE.fail(f"No earlier receipt records the game {game}.")
    return reference


def priced(claim: Claim, states: int, thorough: bool) -> None:
    """Estimate the claim's time, and allow for it."""
    seconds = _SECONDS_TO_START + min(states, 10**8) * (_SECONDS_A_REPLAYED_STATE if thorough else _SECONDS_A_STATE)
    claim.cost, claim.seconds, claim.uses_engine = int(seconds * 1e6), _PATIENCE * seconds, True
    claim.details["estimated_seconds"] = round(seconds)


@contextlib.contextmanager
def under_engine(recorded: str) -> Iterator[None]:
    try:
        yield
    except Rejected as rejection:
        if recorded != engine():
            raise CannotCheck(
                f"It was made with arcengine/numpy/Python {recorded}, not {engine()}. {rejection}"
            ) from None
        raise
