"""Registrations and runs as `status` and `show` present them: what the ledger reports, not what an audit found."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from harness.games.banks import route_of
from harness.games.scoring import Figures, GameResult, fraction_value
from harness.llm.meter import Ledgered
from harness.runs.campaigns import parse_campaign, sum_up
from harness.runs.history import History, by_prefix
from harness.runs.receipts import NANOUSD, Bank, End, Output, unsalted
from harness.runs.registry import Registered, Run
from harness.runs.workspace import Workspace
from harness.text import counted, suggestion
from ledger.errors import BadInput, CannotCheck
from ledger.receipts import BLOB_PREFIX

GameView = Figures[float]


@dataclass(frozen=True)
class RunView:
    run: str
    name: str
    attempt: int
    outcome: str
    """An `Outcome`, or else `interrupted` or `running`."""
    stop_reason: str
    levels_completed: int
    actions: int
    resets: int
    games_won: int
    score: float
    exact_score: str
    usd: float
    plays: int
    other_attempts: int
    games: list[GameView]
    error: str | None = None
    caveats: tuple[str, ...] = ()
    """What sets it apart from a fresh, sandboxed, registered attempt at local games in competition mode."""

    def __str__(self) -> str:
        return (
            f"{self.outcome}: {counted(self.levels_completed, 'level')} in {counted(self.actions, 'action')}, "
            f"score {self.score:.6g}, ${self.usd:.2f}; {counted(self.plays, 'play')}, "
            f"{counted(self.other_attempts, 'other attempt')} on these games"
            + "".join(f"; {caveat}" for caveat in self.caveats)
        )


@dataclass(frozen=True)
class RegistrationView:
    name: str
    id: str
    receipt: int
    games: tuple[str, ...]
    mode: str
    start: str
    agent: str
    target: str
    falsifier: str
    commit: str
    runs_allowed: int
    runs_made: int
    withdrawn: bool


@dataclass(frozen=True)
class Status:
    origin: str
    key: str
    receipts: int
    damage: str | None
    torn_bytes: int
    registrations: list[RegistrationView]
    runs: list[RunView]
    studies: dict[str, str] = field(default_factory=dict)
    """The registrations of other kinds than `play`: each name with its kind."""


def run_view(run: Run, end: End, results: Sequence[GameResult], other_attempts: int, unfinished: str = "") -> RunView:
    return RunView(
        run=run.id,
        name=run.registered.receipt.name,
        attempt=run.start.receipt.attempt,
        outcome=unfinished or end.outcome,
        stop_reason=unfinished or end.stop_reason,
        levels_completed=end.levels_completed,
        actions=end.actions,
        resets=end.resets,
        games_won=end.games_won,
        score=fraction_value(end.score),
        exact_score=end.score,
        usd=end.nanousd / NANOUSD,
        plays=end.plays,
        other_attempts=other_attempts,
        games=list(map(_game_view, results)),
        caveats=_caveats(run, sum(result.faults for result in results)),
    )


def _caveats(run: Run, faults: int) -> tuple[str, ...]:
    terms = run.registered.receipt
    found = {
        "in practice mode": terms.mode == "practice",
        "from a banked state": terms.start,
        f"{counted(faults, 'move')} raised an error in the game": faults,
        "a rehearsal, which is not counted": terms.rehearses,
        "the operator started the agent, outside the sandbox": run.external,
        "the agent had the network or no sandbox": terms.unconfined and not run.external,
        "the agent could use a clone of the game, so its score is not comparable with a blind one": terms.clones,
        "played on a hosted service": terms.hosted,
    }
    return tuple(caveat for caveat, applies in found.items() if applies)


def _game_view(result: GameResult) -> GameView:
    fields = msgspec.structs.asdict(result)
    fields["score"] = fraction_value(result.score)
    return Figures(**fields)


def view_runs(history: History, runs: Sequence[Run], is_running: Callable[[str], bool]) -> list[RunView]:
    states, views = history.states(run for run in runs if not run.end), []
    for run in runs:
        error = None
        if run.end:
            end, unfinished, results = run.end.receipt, "", []
            if end.error:
                with contextlib.suppress(CannotCheck):
                    error = unsalted(history.log.blob(run.end.position, end.error)).decode(errors="replace").strip()
            with contextlib.suppress(CannotCheck, ValueError):
                results = msgspec.json.decode(history.log.blob(run.end.position, end.games), type=list[GameResult])
        else:
            end, results = states[run.id].ending(), states[run.id].results()
            unfinished = "running" if is_running(run.id) else "interrupted"
        views.append(replace(run_view(run, end, results, history.other_attempts(run), unfinished), error=error))
    return views


def view_registration(registered: Registered) -> RegistrationView:
    terms = registered.receipt
    return RegistrationView(
        name=terms.name,
        id=registered.entry.id,
        receipt=registered.entry.position,
        games=terms.games,
        mode=terms.mode,
        start=terms.start or "fresh",
        agent=terms.agent,
        target=terms.target,
        falsifier=terms.falsifier,
        commit=terms.commit,
        runs_allowed=terms.runs,
        runs_made=len(registered.runs),
        withdrawn=registered.withdrawal is not None,
    )


def live_runs(workspace: Workspace, history: History) -> set[str]:
    """The runs that are going on. Catches up, so that one which has just ended is not taken for interrupted."""
    live: set[str] = set()
    probed: set[str] = set()
    while new := {name for name, run in history.runs.items() if not run.end} - probed:
        live, probed = live | set(filter(workspace.is_running, new)), probed | new
        history.log.refresh()
        history.catch_up()
    return live


def status(workspace: Workspace) -> Status:
    with workspace.reader() as log:
        history = History(log)
        live = live_runs(workspace, history)
        runs = view_runs(history, list(history.runs.values()), live.__contains__)
        registrations = [view_registration(registered) for registered in history.registrations.values()]
        key = log.key()
        return Status(key.name, str(key), log.size, log.damage(), log.torn_bytes, registrations, runs)


def show(workspace: Workspace, name: str) -> dict[str, Any]:
    """Describe a receipt by its number, or a registration, a run or a banked state by its name or id."""
    with workspace.reader() as log:
        if name.isascii() and name.isdigit() and len(name) < 16 and int(name) < log.size:
            entry = log.entry(int(name))
            return {"type": "receipt", "receipt": entry.position, "id": entry.id, **entry.receipt}
        history = History(log)
        live = live_runs(workspace, history)
        if registered := history.lookup(name):
            runs = view_runs(history, registered.runs, live.__contains__)
            return {
                "type": "registration",
                **vars(view_registration(registered)),
                **_texts(history, registered),
                "runs": runs,
            }
        if campaign := history.campaigns.get(name.lower()):
            members = [history.registration(member) for member in campaign.receipt.members]
            file = unsalted(log.blob(campaign.position, campaign.receipt.source))
            spent = Ledgered(log).accounts[campaign.receipt.account].nanousd
            total = vars(sum_up(parse_campaign(file, name), members, spent))
            return {"type": "campaign", **total, "file": file.decode("utf-8-sig")}
        if run := by_prefix(name, history.runs):
            (view,) = view_runs(history, [history.runs[run]], live.__contains__)
            return {
                "type": "run",
                **vars(view),
                "receipt": history.runs[run].start.position,
                "banks": _banks(history, run),
                "output": _output(history, run),
            }
        if bank := by_prefix(name.removeprefix(BLOB_PREFIX), history.banks):
            chain = history.bank_chain(bank)
            route = route_of(chain)
            return {"type": "bank", "id": bank, "game": chain[-1].game.id, "levels": chain[-1].levels, "route": route}
        names = [registered.receipt.name for registered in history.names.values()]
        raise BadInput(f"{name!r} is no name, id or receipt number (0 to {log.size - 1}). {suggestion(name, names)}")


def _texts(history: History, registered: Registered) -> dict[str, str]:
    cited = {"file": (registered.entry.position, registered.receipt.source)}
    if withdrawal := registered.withdrawal:
        cited["withdrawal_reason"] = (withdrawal.position, withdrawal.receipt.reason)
    return {key: unsalted(history.log.blob(*where)).decode("utf-8-sig", "replace") for key, where in cited.items()}


def _banks(history: History, run: str) -> list[dict[str, object]]:
    banks = [entry.receipt for entry in history.log.entries(Bank, start=history.runs[run].start.position)]
    return [
        {"id": bank.content.removeprefix(BLOB_PREFIX), "game": bank.game, "levels": bank.levels}
        for bank in banks
        if bank.run == run
    ]


def _output(history: History, run: str) -> str | None:
    """The end of what the agent printed. `proofbook output` has all of it."""
    text = b"".join(deque(printed(history, run), 2))[-4000:]
    return text.decode(errors="replace") or None


def printed(history: History, run: str) -> Iterator[bytes]:
    for position, _, output in history.log.entries(Output, start=history.runs[run].start.position):
        if output.run == run:
            if output.dropped:
                yield f"\n[{output.dropped} bytes were not kept]\n".encode()
            with contextlib.suppress(CannotCheck):
                yield unsalted(history.log.blob(position, output.text))


def output(workspace: Workspace, name: str) -> str:
    """All that the agent printed in a run, or in a registration's latest run."""
    with workspace.reader() as log:
        history = History(log)
        if not (run := by_prefix(name, history.runs)):
            if not (runs := history.registration(name).runs):
                raise BadInput(f"{name} has not been run.")
            run = runs[-1].id
        return b"".join(printed(history, run)).decode(errors="replace")
