"""What is not the agent's fault does not end its run."""

import contextlib
from collections.abc import Iterator

from harness.runs.session import Session
from ledger.errors import CannotCheck, Rejected

_KEPT = "The run is kept. Go on with --resume."
_CHANGED = "The run cannot be resumed from its record. Use the release and the packages that began it."


@contextlib.contextmanager
def interrupting(session: Session) -> Iterator[None]:
    """An outage, a broken tool, or a record that this release cannot follow, only interrupts the run."""
    try:
        yield
    except (CannotCheck, Rejected) as failure:
        session.broken = CannotCheck(f"{failure} {_KEPT if isinstance(failure, CannotCheck) else _CHANGED}")
        raise session.broken from failure
