"""Offers a registered run to an agent that the user starts."""

import contextlib
import socket
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from harness.progress import Progress, silent
from harness.runs import launch
from harness.runs.agent import Agent, OutOfTime
from harness.runs.views import RunView
from harness.runs.workspace import Workspace
from harness.serving.server import Server
from harness.serving.settings import Served
from ledger.errors import BadInput, CannotCheck

LINGER_SECONDS = 10
"""For another card to be opened, after one is closed while a game is still unopened."""


@dataclass(frozen=True)
class Offer:
    server: Server
    going: launch.Going
    deadline: float

    def wait(self) -> None:
        """Until the agent closes its scorecard, or has nothing left to gain or to spend."""
        desk = self.server.desk
        while not self.server.spent():
            if desk.closed_at and (desk.all_opened or time.monotonic() > desk.closed_at + LINGER_SECONDS):
                return
            if time.monotonic() > self.deadline:
                raise OutOfTime
            time.sleep(0.5)

    def view(self) -> RunView:
        return self.going.view()


@contextlib.contextmanager
def offer(
    workspace: Workspace,
    name: str,
    agents: Mapping[str, type[Agent]],
    *,
    port: int = 0,
    token: str | None = None,
    resume: bool = False,
    progress: Progress = silent,
) -> Iterator[Offer]:
    """Serve on 127.0.0.1. The run ends with the block."""
    if token is not None and not (len(token) >= 16 and token.isascii() and token.isprintable() and " " not in token):
        raise BadInput("A token has 16 or more printable ASCII characters, and no space.")
    try:
        listener = socket.create_server(("127.0.0.1", port), backlog=512)
    except OSError as error:
        raise CannotCheck(f"Cannot listen on 127.0.0.1:{port}: {error.strerror}. Choose another --port.") from error
    with listener, launch.begin(workspace, name, agents, resume=resume, external=True, progress=progress) as going:
        agent = going.ready.agent
        settings = agent if isinstance(agent, Served) else Served()
        with Server(going.session, listener, token=token, opaque=settings.opaque).running() as server:
            yield Offer(server, going, time.monotonic() + settings.seconds)
