import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support import SHARED, Book

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

REAL_GAMES = os.environ.pop("PROOFBOOK_GAMES", None) or os.environ.get("PROOFBOOK_TEST_GAMES")
if REAL_GAMES:
    os.environ["PROOFBOOK_TEST_GAMES"] = REAL_GAMES = str(Path(REAL_GAMES).resolve())  # For xdist's workers.


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="Run the slow tests too.")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--all"):
        for item in items:
            if item.get_closest_marker("slow"):
                item.add_marker(pytest.mark.skip(reason="slow; run with --all"))


@pytest.fixture(autouse=True, scope="session")
def _own_keys_and_no_secrets(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
        for name in ("PROOFBOOK_LEDGER", "ARC_API_KEY", "ARC_BASE_URL", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip("the public test data is not at ../shared")
    return SHARED / "data"


@pytest.fixture(scope="session")
def real_games():
    if not REAL_GAMES:
        pytest.skip("PROOFBOOK_GAMES does not name the 25 public games")
    return Path(REAL_GAMES)


@pytest.fixture
def book(tmp_path):
    return Book(tmp_path)
