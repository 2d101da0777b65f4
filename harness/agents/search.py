"""The agent that plays the shortest win of each level that search can solve, and calls no model."""

import contextlib
from typing import Annotated

from msgspec import Meta

from harness.agents.cloning import Twin
from harness.games.moves import Move
from harness.games.sealed import Setting
from harness.runs.agent import Agent, Materials, Table
from harness.search.actions import parse_actions
from ledger.errors import BadInput, CannotCheck


class Searcher(Agent, frozen=True):
    states: Annotated[int, Meta(ge=1, le=10**9)] = 100_000
    """It gives a game up at the first level that is undecided after this many."""
    actions: str = "all"

    @property
    def clones(self) -> bool:
        return True

    def preflight(self, materials: Materials) -> None:
        parse_actions(self.actions, lambda: [1])

    def play(self, table: Table, materials: Materials) -> None:
        for game in table.games:
            with Twin(table, game) as twin:
                while (view := table.view(game)).state == "NOT_FINISHED" and (route := self._route(table, game, twin)):
                    table.play(game, route)
                    if table.view(game).levels <= view.levels:
                        break
            table.rest(game)

    def _route(self, table: Table, name: str, twin: Twin) -> list[Move]:
        """Nothing, unless it wins the level on a faithful clone."""
        from harness.search.explore import Effort, explore
        from harness.search.workers import Problem

        view, (game, seed, moves) = table.view(name), table.position(name)
        setting = Setting(level=view.levels + 1, seed=seed, route=tuple(moves))
        with contextlib.suppress(BadInput, CannotCheck):  # A game that search cannot settle must not end the run.
            problem = Problem(game, setting, parse_actions(self.actions, lambda: view.available))
            route = explore(problem, Effort(self.states, min(self.states, Effort.replay_states))).route
            if route and twin.play(route)[-1].view.levels > view.levels:
                return route
        return []


KIND = "search", Searcher
