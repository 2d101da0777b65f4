"""Every state in which the earlier levels can hand over to a level, where they are small enough to find out."""

import contextlib
from dataclasses import replace

import numpy as np

from harness.games.identity import Game
from harness.games.moves import Move
from harness.games.sealed import Setting
from harness.search.explore import Effort, explore
from harness.search.reach import reach_within
from harness.search.terms import WIN, bits, move_at
from harness.search.workers import Problem, Worker
from ledger.errors import BadInput

# A seal that says it covers every arrival is checked with the same limits, so they must never fall.
_EFFORT = Effort(states=2000, replay_states=1, workers=1)
_MOST_WINS, _MOST_ARRIVALS = 200, 8


def arrivals(game: Game, level: int, moves: int, seed: int = 0) -> list[tuple[Move, ...]] | None:
    """A route to each, or None if there may be more."""
    routes: list[tuple[Move, ...]] = [()]
    for earlier in range(1, level):
        found: dict[str, tuple[Move, ...]] = {}
        for route in routes:
            problem = Problem(game, Setting(level=earlier, seed=seed, route=route), moves, "fixed", resets=True)
            try:
                wins = _wins(problem)
            except BadInput:  # The game as a whole takes the route otherwise than its levels do.
                return None
            if wins is None:
                return None
            found = {state: (*route, *win) for state, win in wins.items()} | found
        if not 0 < len(routes := list(found.values())) <= _MOST_ARRIVALS:
            return None
    return routes


def _wins(problem: Problem) -> dict[str, list[Move]] | None:
    """A winning route for each state that a win leaves."""
    whole = explore(problem, _EFFORT, past_wins=True)
    graph = whole.graph
    winning = [
        (edge, bit) for edge in np.flatnonzero(graph.targets == WIN) for bit in bits(graph.sets[graph.rows[edge, 1]])
    ]
    if not whole.closed or whole.faults or whole.problem.method == "replay" or len(winning) > _MOST_WINS:
        return None
    reach = reach_within(graph, 0)
    routes = sorted(([*reach.moves(reach.trail(graph.sources[edge])), move_at(bit)] for edge, bit in winning), key=len)
    with contextlib.closing(Worker(replace(problem, method="replay"))) as plain:
        plain.ready()
        return {plain.probe(route, None, later_levels=True).state: route for route in reversed(routes)}
