import pytest

from harness.refute.adviser import Chain
from harness.refute.blackboard import Blackboard
from tests.llm.server import MessagesServer
from tests.refute.claims import QUICK


@pytest.fixture(autouse=True)
def _no_local_model(monkeypatch):
    monkeypatch.delenv("LOCAL_BASE_URL", raising=False)


@pytest.fixture
def log(book):
    with book.workspace.writer() as opened:
        yield opened


@pytest.fixture
def blackboard(log):
    return Blackboard(log, QUICK, lean=False)


@pytest.fixture
def advised(log, request):
    """Makes a blackboard whose LLM gives these replies, and returns it with the server."""

    def make(*replies, effort=QUICK, cap_nanousd=10**9):
        server = MessagesServer(list(replies)).__enter__()
        request.addfinalizer(lambda: server.__exit__(None, None, None))
        chain = Chain(["claude-haiku-4-5"], cap_nanousd, upstreams={"anthropic": server.upstream})
        return Blackboard(log, effort, chain, lean=False), server

    return make
