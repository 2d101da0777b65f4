"""Starts or resumes a registered run, and ends it with the outcome that its receipts give."""

import contextlib
import traceback
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from harness.games.banks import BankedState
from harness.games.host.client import shared_host
from harness.games.identity import Game
from harness.progress import Progress, silent
from harness.runs import manifest as manifests
from harness.runs.agent import Agent, Materials
from harness.runs.frozen import thaw
from harness.runs.history import History, refusing
from harness.runs.receipts import Resume, Start, run_id, salted
from harness.runs.register import anchor_if_possible, host_tools, preflight_games
from harness.runs.registry import Registered, Run
from harness.runs.session import Session
from harness.runs.views import RunView, view_runs
from harness.runs.workspace import Workspace
from ledger.anchors.outposts import anchor
from ledger.errors import Refused
from ledger.writer import Ledger


class Interrupted(KeyboardInterrupt):
    """The run was stopped by a signal. It stays on the record, and can be resumed."""

    def __init__(self, view: RunView) -> None:
        super().__init__()
        self.view = view


@dataclass(frozen=True)
class Ready:
    """All that a run needs, checked against its manifest."""

    registered: Registered
    agent: Agent
    materials: Materials
    games: dict[str, Game]
    origin: list[BankedState]


def run(
    workspace: Workspace,
    name: str,
    agents: Mapping[str, type[Agent]],
    *,
    resume: bool = False,
    progress: Progress = silent,
) -> RunView:
    with workspace.writer(create=False) as log:
        history = History(log)
        registered = history.registration(name)
        with refusing():
            if resume:
                _interrupted_run(workspace, history, registered)
            else:
                history.check_room(registered.entry.id)
        ready = preflight(workspace, history, registered, agents)
        with launch(workspace, log, history, ready, resume=resume, progress=progress) as session:
            try:
                _play(session, ready)
            except KeyboardInterrupt:
                session.close()
                raise Interrupted(_view(history, session.state.id)) from None
        return _view(history, session.state.id)


def preflight(
    workspace: Workspace, history: History, registered: Registered, agents: Mapping[str, type[Agent]]
) -> Ready:
    """Everything that can go wrong before a run goes wrong here, where it costs nothing."""
    terms, identities = registered.receipt, registered.identities
    with refusing():
        frozen = thaw(terms, list(identities.values()), history.log.shelf(registered.entry.position), agents)
    if not (root := workspace.repository(terms.commit)):
        with manifests.repository(Path.cwd()) as repo:
            root = Path(repo.working_dir)
    manifests.check_tree(frozen.manifest, root)
    library = workspace.library()
    games = {name: library.exactly(identity) for name, identity in identities.items()}
    if (tools := host_tools()) != terms.tools:
        raise Refused(f"{terms.name} is registered with {terms.tools}, but this is {tools}. Register it anew.")
    origin = history.bank_chain(terms.start)
    if origin:
        preflight_games([games[origin[-1].game.id]], origin)
    frozen.plan.agent.preflight(frozen.materials(root))
    return Ready(registered, frozen.plan.agent, frozen.materials(root), games, origin)


@contextlib.contextmanager
def launch(
    workspace: Workspace, log: Ledger, history: History, ready: Ready, *, resume: bool, progress: Progress
) -> Iterator[Session]:
    """Yield the run's session, with its lock held. Unless an end is recorded, the run is left interrupted."""
    terms, sandboxed = ready.registered.receipt, shared_host().sandboxed
    nonce = next((made.nonce for made in anchor(log)), None)
    with contextlib.ExitStack() as stack:
        with log.locked(), refusing():
            history.catch_up()
            if resume:
                current = _interrupted_run(workspace, history, ready.registered)
                stack.enter_context(workspace.running(current.id))
            else:
                registration, attempt = ready.registered.entry.id, len(ready.registered.runs) + 1
                start = Start(
                    run=run_id(registration, attempt, nonce),
                    registration=registration,
                    attempt=attempt,
                    nonce=nonce,
                    commit=terms.commit,
                    tools=host_tools(),
                    sandboxed=sandboxed,
                )
                history.admit_start(start)
                stack.enter_context(workspace.running(start.run))
                log.append(start)
                history.catch_up()
                current = history.runs[start.run]
        state = history.states([current])[current.id]
        session = Session(log, state, current.start.position, ready.games, ready.origin, progress)
        stack.callback(session.close)
        if resume:
            session.record(Resume(tools=host_tools(), sandboxed=sandboxed))
        anchor(log)  # From here on, the run cannot be dropped unseen.
        yield session
        anchor_if_possible(log)


def _interrupted_run(workspace: Workspace, history: History, registered: Registered) -> Run:
    history.standing(registered.entry.id)
    for candidate in registered.runs:
        if not candidate.end and not workspace.is_running(candidate.id):
            return candidate
    raise Refused(f"{registered.receipt.name} has no interrupted run to resume.")


def _play(session: Session, ready: Ready) -> None:
    error = None
    try:
        ready.agent.play(session, ready.materials)
    except Exception as failure:
        if session.broken or not ready.agent.can_fail:
            raise
        error = salted("".join(traceback.format_exception_only(failure)).encode(errors="replace")[: 1 << 16])
    session.record(session.state.ending(error))


def _view(history: History, run: str) -> RunView:
    history.log.refresh()
    history.catch_up()
    return view_runs(history, [history.runs[run]], lambda _: False)[0]
