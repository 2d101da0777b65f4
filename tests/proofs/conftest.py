import pytest

from harness.proofs.judge import Judge
from harness.proofs.limits import Limits


@pytest.fixture(scope="session")
def judge():
    """One judge for all tests, so that the spec is built once."""
    with Judge(Limits(idle_seconds=5)) as shared:
        yield shared
