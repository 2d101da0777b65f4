"""A sealed level as a player meets it: every position within a cap, with its frame, and every move between them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from harness.games.identity import Game
from harness.games.moves import RESET, Move
from harness.progress import Progress, silent
from harness.search import terms
from harness.search.graph import Graph
from harness.search.sealed import Sealed
from harness.search.terms import LOSE_AND_RESTART, LOSS, MOVE, WIN
from harness.search.workers import Crew, Problem, Worker
from ledger.errors import BadInput, CannotCheck

_BATCH = 512


@dataclass
class Unfolded:
    """A node is a state of the sealed table at one counter. Node 0 is the sealed game's start."""

    cap: int | None
    states: list[int] = field(default_factory=list)
    counters: list[int] = field(default_factory=list)
    shown: list[int] = field(default_factory=list)
    """For each node, an index into `frames`: what the first route to it leaves on the screen."""
    openings: list[int] = field(default_factory=lambda: [0])
    sources: list[int] = field(default_factory=list)
    moves: list[Move] = field(default_factory=list)
    """For each edge, the first move of its set."""
    sets: list[int] = field(default_factory=list)
    targets: list[int] = field(default_factory=list)
    """A node, WIN or LOSS."""
    after: list[int] = field(default_factory=list)
    """For each edge, an index into `frames`."""
    frames: list[bytes] = field(default_factory=list)
    """Each distinct grid once, row by row."""
    arrivals: list[tuple[int, tuple[Move, ...]]] = field(default_factory=list)

    def route(self, node: int) -> list[Move]:
        """From the sealed game's start."""
        route: list[Move] = []
        while node:
            node, moves = self.arrivals[node]
            route[:0] = moves
        return route

    def grid(self, frame: int) -> NDArray[np.uint8]:
        return np.frombuffer(self.frames[frame], np.uint8).reshape(64, 64)


def unfold(
    sealed: Sealed, base: Game, cap: int | None = None, *, most_nodes: int = 2_000_000, progress: Progress = silent
) -> Unfolded:
    """Play every edge within `cap` with real numbers and drawing on. The default is the sealed cap."""
    answer = sealed.answer
    cap = answer.cleared if cap is None else cap
    if answer.cleared is not None and cap is not None and cap > answer.cleared:
        raise BadInput(f"The graph of {sealed.id} is whole only up to cap {answer.cleared}.")
    setting = sealed.recipe.setting.capped(cap)
    wanted = setting if answer.costs == "fixed" else setting.capped(None)
    if not (found := [n for n, part in enumerate(answer.parts) if part.setting == wanted]):
        raise BadInput(f"{sealed.id} has no graph for cap {cap}.")
    if answer.costs == "counter" and cap is None:
        raise BadInput(f"No cap wins {sealed.id}. Say which one to unfold it at.")
    problem = Problem(base, setting, answer.action_set, "actions", True, method=answer.parts[found[0]].method)
    with Crew(problem) as crew:
        unfolding = _Unfolding(sealed.graphs[found[0]], sealed.offsets[found[0]], cap, crew.first)
        unfolding.add_node(0, sealed.graphs[found[0]].used, crew.first.opening, crew.plain.ask("opening")[1], (0, ()))
        while unfolding.waiting:
            unfolding.play_some(answer.costs)
            progress("positions", len(unfolding.nodes), None)
            if len(unfolding.nodes) > most_nodes:
                raise CannotCheck(f"{sealed.id} has more than {most_nodes:,} positions within cap {cap}.")
    return unfolding.made


class _Unfolding:
    def __init__(self, graph: Graph, offset: int, cap: int | None, worker: Worker) -> None:
        self.graph, self.offset, self.cap, self.worker = graph, offset, cap, worker
        self.made = Unfolded(cap)
        self.nodes: dict[tuple[int, int], int] = {}
        self.waiting: dict[int, bytes] = {}
        self._frames: dict[bytes, int] = {}

    def frame(self, grid: bytes) -> int:
        if grid not in self._frames:
            self._frames[grid] = len(self.made.frames)
            self.made.frames.append(grid)
        return self._frames[grid]

    def add_node(
        self, state: int, used: int, snapshot: bytes, grid: bytes, arrival: tuple[int, tuple[Move, ...]]
    ) -> int:
        made, used = self.made, 0 if self.cap is None else used
        if (state, used) not in self.nodes:
            self.nodes[state, used] = node = len(self.nodes)
            self.waiting[node] = snapshot
            made.states.append(state + self.offset)
            made.counters.append(used)
            made.shown.append(self.frame(grid))
            made.arrivals.append(arrival)
        return self.nodes[state, used]

    def _edges(self, costs: str) -> Iterator[tuple[int, bytes, list[int], bool]]:
        for node in list(islice(self.waiting, _BATCH)):
            snapshot, used = self.waiting.pop(node), self.made.counters[node]
            rows = self.graph.edges_of(self.made.states[node] - self.offset)
            for row in rows:
                allowed = self.cap is None or terms.allows(self.graph.prices[row[3]], used, self.cap)
                if (allowed and row[0] != terms.OVERSPEND_AND_RESTART) or (row[0] == MOVE and costs == "counter"):
                    yield node, snapshot, row, allowed

    def play_some(self, costs: str) -> None:
        graph, made = self.graph, self.made
        edges = list(self._edges(costs))
        for first in range(0, len(edges), _BATCH):
            batch = edges[first : first + _BATCH]
            firsts = [terms.move_at(terms.lowest(graph.sets[row[1]])) for _, _, row, _ in batch]
            plays = [
                (move, RESET) if edge[2][0] == LOSE_AND_RESTART else (move,)
                for move, edge in zip(firsts, batch, strict=True)
            ]
            shown = self.worker.show([snapshot for _, snapshot, _, _ in batch], plays)
            for (node, _, (kind, moves, target, price), allowed), play, (end, grid) in zip(
                batch, plays, shown, strict=True
            ):
                expected = min(target, 0) if allowed else LOSS
                if expected != (0 if isinstance(end, bytes) else end):
                    raise CannotCheck(f"The engine does not follow the graph after {[*made.route(node), *play]}.")
                if isinstance(end, bytes):
                    end = self.add_node(
                        target, terms.pay(graph.prices[price], made.counters[node]), end, grid, (node, play)
                    )
                if kind == MOVE:
                    made.sources.append(node)
                    made.moves.append(play[0])
                    made.sets.append(graph.sets[moves])
                    made.targets.append(end)
                    made.after.append(self.frame(grid))
                elif end not in made.openings:
                    made.openings.append(end)


__all__ = ["LOSS", "WIN", "Unfolded", "unfold"]
