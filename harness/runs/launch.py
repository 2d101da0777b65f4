"""Starts or resumes a registered run, and ends it with the outcome that its receipts give."""

import contextlib
import traceback
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from harness.discovery import modules_in
from harness.games.banks import BankedState
from harness.games.host.client import shared_host
from harness.games.identity import Game
from harness.llm.meter import Ledgered, Meter, open_account
from harness.llm.prices import Prices
from harness.llm.receipts import OverBudget
from harness.llm.secrecy import Redactor
from harness.llm.upstream import Upstream
from harness.progress import Progress, silent
from harness.runs import hosted
from harness.runs import manifest as manifests
from harness.runs.agent import ActionGate, Agent, GateShut, Materials, OutOfTime
from harness.runs.frozen import Frozen, thaw
from harness.runs.history import History, refusing
from harness.runs.receipts import Limit, Resume, Start, run_id, salted
from harness.runs.register import anchor_if_possible, host_tools, preflight_games, register_rehearsal
from harness.runs.registry import Registered, Run
from harness.runs.session import Session
from harness.runs.terms import Gate
from harness.runs.views import RunView, view_runs
from harness.runs.workspace import Workspace
from harness.search.stops import Paid, read_stops
from ledger.anchors.outposts import anchor
from ledger.errors import Refused
from ledger.writer import Ledger


class Interrupted(KeyboardInterrupt):
    """The run was stopped by a signal. It stays on the record, and can be resumed."""

    def __init__(self, view: RunView) -> None:
        super().__init__()
        self.view = view


OpenGate = Callable[[Ledger, str], ActionGate]
"""For the run with this id."""


@dataclass(frozen=True)
class GateKind:
    """Each module of `harness.action_gates` sets `KIND` to one."""

    name: str
    prepare: Callable[[Gate, Materials], OpenGate]
    """Raises for whatever would keep the gate from working, while that costs no run."""


@dataclass(frozen=True)
class Ready:
    """All that a run needs, checked against its manifest."""

    registered: Registered
    frozen: Frozen
    materials: Materials
    games: dict[str, Game]
    origin: list[BankedState]
    external: bool = False
    open_gate: OpenGate | None = None

    @property
    def agent(self) -> Agent:
        return self.frozen.plan.agent


def run(
    workspace: Workspace,
    name: str,
    agents: Mapping[str, type[Agent]],
    *,
    resume: bool = False,
    progress: Progress = silent,
) -> RunView:
    with begin(workspace, name, agents, resume=resume, progress=progress) as going:
        going.ready.agent.play(going.session, going.ready.materials)
    return going.view()


def rehearse(
    workspace: Workspace, name: str, agents: Mapping[str, type[Agent]], *, progress: Progress = silent
) -> RunView:
    """Start the real agent on a bundled game. It is on the record, and uses up none of the registration's runs."""
    with workspace.writer(create=False) as log:
        history = History(log)
        registered = history.registration(name)
        ready = preflight(workspace, history, registered, agents)
        if not ready.agent.launchable or registered.rehearses:
            raise Refused(f"{name} has no agent that can be started for a rehearsal.")
        check_model_keys(history, registered)
        rehearsal = register_rehearsal(workspace, log, history, registered, ready.frozen)
    return run(workspace, rehearsal, agents, progress=progress)


@dataclass
class Going:
    session: Session
    ready: Ready
    ended: RunView | None = None

    def view(self) -> RunView:
        if not self.ended:
            raise RuntimeError("The run has not ended yet.")
        return self.ended


@contextlib.contextmanager
def begin(
    workspace: Workspace,
    name: str,
    agents: Mapping[str, type[Agent]],
    *,
    resume: bool = False,
    external: bool = False,
    progress: Progress = silent,
) -> Iterator[Going]:
    """The run ends with the block. An exception in it is the agent's error; an external agent's interrupts the run."""
    with workspace.writer(create=False) as log:
        history = History(log)
        registered = history.registration(name)
        with refusing():
            if resume:
                interrupted_run(workspace, history, registered)
            else:
                history.check_room(registered.entry.id)
            registered.check_reviewed()
        ready = preflight(workspace, history, registered, agents, external=external)
        if not (external or ready.agent.launchable):
            raise Refused(f"The agent of {name} is started by you. Use `proofbook serve {name}`.")
        with launch(workspace, log, history, ready, resume=resume, progress=progress) as session:
            going = Going(session, ready)
            try:
                with _ending(session, blames_agent=ready.agent.can_fail and not external):
                    yield going
            except KeyboardInterrupt:
                session.close()
                raise Interrupted(_view(history, session.state.id)) from None
        going.ended = _view(history, session.state.id)


def preflight(
    workspace: Workspace,
    history: History,
    registered: Registered,
    agents: Mapping[str, type[Agent]],
    *,
    external: bool = False,
) -> Ready:
    """Everything that can go wrong before a run goes wrong here, where it costs nothing."""
    terms, identities = registered.receipt, registered.identities
    refuse_retired(history, registered)
    frozen, root = frozen_tree(workspace, history, registered, agents)
    library = workspace.library()
    games = {
        name: Game(identity, b"") if hosted.is_sourceless(identity) else library.exactly(identity)
        for name, identity in identities.items()
    }
    if (tools := host_tools()) != terms.tools:
        raise Refused(f"{terms.name} is registered with {terms.tools}, but this is {tools}. Register it anew.")
    origin = history.bank_chain(terms.start)
    if origin:
        preflight_games([games[origin[-1].game.id]], origin)
    materials = frozen.materials(root, workspace)
    if not external:
        frozen.plan.agent.preflight(materials)
    elif not frozen.plan.agent.brings_its_own:
        raise Refused(f'{terms.name} registers a {terms.agent} agent. To start one yourself, use "external".')
    gate = frozen.plan.terms.gate
    open_gate = gate_kinds()[gate.kind].prepare(gate, materials) if gate else None
    return Ready(registered, frozen, materials, games, origin, external, open_gate)


def gate_kinds() -> dict[str, GateKind]:
    """They are found here, so that no way of starting a run can leave one out."""
    return {module.KIND.name: module.KIND for module in modules_in("harness.action_gates")}


def refuse_retired(history: History, registered: Registered) -> None:
    """A level may have been retired since the registration. A rehearsal stands or falls with its original."""
    if registered.receipt.budget_nanousd:
        judged = registered.rehearses or registered
        origin = history.bank_chain(judged.receipt.start)
        terms = Paid(list(judged.identities.values()), judged.receipt.target, origin[-1] if origin else None)
        with refusing():
            read_stops(history.log).admit_paid(terms)


def frozen_tree(
    workspace: Workspace, history: History, registered: Registered, agents: Mapping[str, type[Agent]]
) -> tuple[Frozen, Path]:
    """What was registered, and a repository that still holds exactly that."""
    terms, shelf = registered.receipt, history.log.shelf(registered.entry.position)
    with refusing():
        frozen = thaw(terms, list(registered.identities.values()), shelf, agents)
    if not (root := workspace.repository(terms.commit)):
        with manifests.repository(Path.cwd()) as repo:
            root = Path(repo.working_dir)
    manifests.check_tree(frozen.manifest, root)
    return frozen, root


def pinned_prices(history: History, registered: Registered) -> Prices | None:
    name = registered.receipt.prices
    return Prices.parse(history.log.blob(registered.entry.position, name)) if name else None


def check_model_keys(history: History, registered: Registered) -> None:
    if prices := pinned_prices(history, registered):
        for provider in sorted({prices.of(model).provider for model in registered.receipt.models}):
            Upstream.from_environment(provider)


@contextlib.contextmanager
def launch(
    workspace: Workspace, log: Ledger, history: History, ready: Ready, *, resume: bool, progress: Progress
) -> Iterator[Session]:
    """Yield the run's session, with its lock held. Unless an end is recorded, the run is left interrupted."""
    terms, sandboxed = ready.registered.receipt, shared_host().sandboxed
    check_model_keys(history, ready.registered)
    service = hosted.connect(terms) if terms.hosted else None
    nonce = next((made.nonce for made in anchor(log)), None)
    with contextlib.ExitStack() as stack:
        with log.locked(), refusing():
            history.catch_up()
            refuse_retired(history, ready.registered)
            if resume:
                current = interrupted_run(workspace, history, ready.registered)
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
                    external=ready.external,
                )
                history.admit_start(start)
                stack.enter_context(workspace.running(start.run))
                log.append(start)
                history.catch_up()
                current = history.runs[start.run]
        state, meter = history.states([current])[current.id], _meter(log, history, current)
        session = Session(log, state, current.start.position, ready.games, ready.origin, progress, meter, service)
        stack.callback(session.close)
        session.gate = ready.open_gate(log, current.id) if ready.open_gate else None
        if resume:
            with log.locked(), refusing():  # Adding up a long run takes time, in which it may have been stopped.
                history.catch_up()
                history.standing(ready.registered.entry.id).check_reviewed()
                refuse_retired(history, ready.registered)
                session.record(Resume(tools=host_tools(), sandboxed=sandboxed, external=ready.external))
        anchor(log)  # From here on, the run cannot be dropped unseen.
        yield session
        anchor_if_possible(log)


def _meter(log: Ledger, history: History, current: Run) -> Meter | None:
    if not (prices := pinned_prices(history, current.registered)):
        return None
    if opened := Ledgered(log).owned_by(current.id):
        return Meter(log, opened[0].entry.id)
    terms = current.registered.receipt
    return Meter(log, open_account(log, current.id, terms.budget_nanousd, terms.models, prices, current.pool))


def interrupted_run(workspace: Workspace, history: History, registered: Registered) -> Run:
    history.standing(registered.entry.id)
    for candidate in registered.runs:
        if not candidate.end and not workspace.is_running(candidate.id):
            return candidate
    raise Refused(f"{registered.receipt.name} has no interrupted run to resume.")


@contextlib.contextmanager
def _ending(session: Session, *, blames_agent: bool) -> Iterator[None]:
    error = None
    limit: Limit | None = None
    try:
        yield
    except GateShut:
        pass
    except OverBudget:
        limit = "spend_limit"
    except OutOfTime:
        limit = "time_limit"
    except Exception as failure:
        if session.broken or not blames_agent:
            raise
        text = "".join(traceback.format_exception_only(failure)).encode(errors="replace")
        error = salted(Redactor()(text)[: 1 << 16])
    session.finish(error, limit)


def _view(history: History, run: str) -> RunView:
    history.log.refresh()
    history.catch_up()
    return view_runs(history, [history.runs[run]], lambda _: False)[0]
