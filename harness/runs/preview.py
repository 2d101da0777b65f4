"""A dry run: the whole preflight, and the most that a launch can cost. Nothing is recorded, and no model is called."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from harness.llm.meter import Ledgered
from harness.llm.receipts import NANOUSD, dollars
from harness.runs import hosted, launch
from harness.runs.agent import Agent
from harness.runs.history import History, refusing
from harness.runs.register import preflight_games
from harness.runs.workspace import Workspace
from harness.text import counted
from ledger.errors import Failure


@dataclass(frozen=True)
class Preview:
    name: str
    ready: bool
    max_usd: float
    """For the next launch."""
    max_usd_all_runs: float
    runs_left: int
    max_actions: int
    models: tuple[str, ...]
    prices_date: str | None
    blockers: tuple[str, ...]
    """What would stop a launch now, and can be put right without registering again."""
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        most, in_all = (dollars(round(usd * NANOUSD)) for usd in (self.max_usd, self.max_usd_all_runs))
        lines = [
            f"{self.name} passes its preflight. Nothing was recorded or spent.",
            f"A launch can cost {most} at most, and make {counted(self.max_actions, 'action')}.",
            *([f"Its {self.runs_left} remaining runs can cost {in_all} at most."] if self.runs_left > 1 else []),
            *([f"Models, at the prices of {self.prices_date}: {', '.join(self.models)}."] if self.models else []),
        ]
        return "\n".join([*lines, *self.notes, *(f"Not ready to launch: {blocker}" for blocker in self.blockers)])


def preview(workspace: Workspace, name: str, agents: Mapping[str, type[Agent]], *, resume: bool = False) -> Preview:
    with workspace.reader() as log:
        history = History(log)
        registered = history.registration(name)
        terms, spent, made = registered.receipt, 0, 0
        with refusing():
            if resume:
                (state,) = history.states([launch.interrupted_run(workspace, history, registered)]).values()
                spent, made = state.nanousd, sum(game.tally.actions for game in state.games.values())
            else:
                history.check_room(registered.entry.id)
        ready = launch.preflight(workspace, history, registered, agents)
        preflight_games(list(ready.games.values()), ready.origin)
        checks: list[Callable[[], object]] = [
            registered.check_reviewed,
            lambda: launch.check_model_keys(history, registered),
        ]
        if terms.hosted:
            checks.append(lambda: hosted.connect(terms).close())
        blockers = tuple(filter(None, map(_objection, checks)))
        prices, runs_left = launch.pinned_prices(history, registered), terms.runs - len(registered.runs)
        cap = terms.budget_nanousd if prices else 0
        most, in_all = max(0, cap - spent), cap * runs_left + max(0, cap - spent) * resume
        if registered.pool:
            left = Ledgered(log).accounts[registered.pool].left
            most, in_all = min(most, left), min(in_all, left)
    notes = ("The agent can reach the network, so the cap binds only its calls through the gateway.",)
    return Preview(
        name=terms.name,
        ready=not blockers,
        max_usd=most / NANOUSD,
        max_usd_all_runs=in_all / NANOUSD,
        runs_left=runs_left + resume,
        max_actions=terms.budget_actions * len(terms.games) - made,
        models=terms.models,
        prices_date=str(prices.date) if prices else None,
        blockers=blockers,
        notes=notes * terms.unconfined,
    )


def _objection(check: Callable[[], object]) -> str | None:
    try:
        check()
    except Failure as failure:
        return str(failure)
    return None
