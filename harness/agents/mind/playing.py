"""Puts the mind at a table: live, or over a run's record."""

import contextlib
from collections.abc import Iterator

from harness.agents.claude import Claude
from harness.agents.mind import prompts
from harness.agents.mind.conversation import Conversation
from harness.agents.mind.hunting import hunt
from harness.agents.mind.seat import Seat
from harness.agents.mind.tape import Tape
from harness.agents.mind.tools import Toolbox
from harness.agents.mind.workshop import Workshop
from harness.agents.outages import interrupting
from harness.agents.records import LedgerRecords
from harness.runs.agent import Materials, Table
from harness.runs.session import Session
from harness.runs.terms import nanousd
from harness.runs.workspace import Workspace


class Mind:
    """One conversation about one game."""

    def __init__(self, tape: Tape, settings: Claude, game: str, workspace: Workspace | None) -> None:
        self.seat = Seat(tape, settings, game, Workshop(tape, settings, game, workspace))
        self._unsaid = list(settings.interventions)
        tools, system = Toolbox(self.seat), prompts.PROCEDURE + prompts.WORLD_MODEL * (settings.method != "plain")
        self.talk = Conversation(tape, settings, system, tools.definitions(), tools.use, self.seat.recap, self._advice)

    def _advice(self, stopping: bool) -> list[str]:
        seat = self.seat
        if seat.barred or seat.over or not self._unsaid:
            return []
        lost, spent = seat.view.state == "GAME_OVER", len(seat.on_this_level())
        due = [i for i in self._unsaid if {"lost": lost, "stopped": stopping, "stalled": spent >= i.after}[i.when]]
        self._unsaid = [intervention for intervention in self._unsaid if intervention not in due]
        return [intervention.say for intervention in due]


def play_games(tape: Tape, settings: Claude, workspace: Workspace | None) -> None:
    for game in tape.run.registered.receipt.games:
        mind = Mind(tape, settings, game, workspace)
        with contextlib.closing(mind.seat):
            _play(mind, tape, settings)
        if tape.live:
            tape.live.rest(game)


def _play(mind: Mind, tape: Tape, settings: Claude) -> None:
    seat, before = mind.seat, tape.nanousd
    share = float("inf") if settings.usd_per_game is None else nanousd(settings.usd_per_game, "agent.usd_per_game")
    if settings.clone and settings.cold_solve:
        seat.solve_cold()
    if settings.hunt:
        hunt(mind.talk, seat, settings.hunt)
    elif not seat.over:
        mind.talk.ask(f"Play this game.\n\n{seat.recap()}", lambda: not seat.over and tape.nanousd - before < share)


@contextlib.contextmanager
def live(table: Table, materials: Materials) -> Iterator[Tape]:
    assert isinstance(table, Session)
    assert materials.workspace
    with materials.workspace.reader() as log:
        records = LedgerRecords(log, materials.workspace.library())
        run = records.registry.runs[table.state.id]
        with contextlib.closing(Tape(records, run, table)) as tape, interrupting(table):
            yield tape
