"""Explores a level at rising caps until one wins, the graph closes, or a limit is met."""

import contextlib
import random
import time
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path

import msgspec
import numpy as np

from harness.executor import cores
from harness.games.moves import Move
from harness.progress import Progress, silent
from harness.search import spot, spreading
from harness.search.graph import UNREACHED, Graph
from harness.search.growing import Growing
from harness.search.reach import Reach, reach_within
from harness.search.terms import FAULT
from harness.search.workers import Crew, Doubted, Problem

_SPOT_CHECKS = 3
"""Each time that the graph has doubled, and at the end."""
_SAVE_SECONDS, _SAVE_SHARE = 2, 20


@dataclass(frozen=True)
class Effort:
    states: int = 1_000_000
    """It stops, undecided, once it has found this many."""
    replay_states: int = 2_000
    """The same for the method that merges nothing."""
    workers: int = field(default_factory=cores)
    checkpoints: Path | None = None
    progress: Progress = silent


@dataclass(frozen=True)
class Exploration:
    problem: Problem
    graph: Graph
    cap: int | None
    """The least that wins."""
    route: list[Move]
    closed: bool
    """Every state has been seen, at every cap."""
    cleared: int
    """No play wins within this cap."""
    doubts: tuple[str, ...] = ()
    """Why each faster method was given up."""
    random: bool = False
    seconds: float = 0
    """CPU time spent on the graph itself, here and in the workers. Start-up and spot checks are not in it."""

    @property
    def faults(self) -> int:
        return int((self.graph.targets == FAULT).sum())


def explore(problem: Problem, effort: Effort, *, past_wins: bool = False) -> Exploration:
    """Try each method in turn. A doubt about the budget is left to the caller."""
    doubts: list[str] = []
    while True:
        try:
            with Crew(problem, effort.workers) as crew:
                spot.before_trusting(crew)
                return replace(_Explorer(crew, effort, past_wins).run(), doubts=tuple(dict.fromkeys(doubts)))
        except Doubted as doubt:
            if problem.costs == "counter" or problem.method == "replay":
                raise
            doubts.append(str(doubt))
            shortcuts_may_be_why = problem.method == "fast" and isinstance(doubt, spot.Mismatch)
            problem = replace(problem, method="snapshots" if shortcuts_may_be_why else "replay")


class _Explorer:
    def __init__(self, crew: Crew, effort: Effort, past_wins: bool) -> None:
        problem = self.problem = crew.problem
        self.crew, self.effort, self.past_wins = crew, effort, past_wins
        self.limit = min(effort.states, effort.replay_states) if problem.method == "replay" else effort.states
        self.graph = Growing(crew.first.opening, crew.used)
        self.reach = Reach(self.graph, crew.used if problem.costs == "fixed" else 0)
        self.until_win = problem.costs in ("actions", "fixed") and not past_wins
        self.chance, self.checked_at, self.seconds = random.Random(0), 16, 0.0
        self.path = effort.checkpoints and effort.checkpoints / _fingerprint(crew)
        self.save_at = time.monotonic() + _SAVE_SECONDS
        if self.path:
            self.graph.resume(self.path)

    def run(self) -> Exploration:
        graph, reach = self.graph, self.reach
        closed = self._search()
        self._spot_check()
        decided = closed or bool(reach.win)
        if self.path:
            self.path.unlink(missing_ok=True) if decided else graph.save(self.path)
        found = Exploration(self.problem, graph.finished(), None, [], closed, reach.cap - 1)
        found = replace(found, random=self.crew.plain.about.random, seconds=self.seconds + self.crew.seconds)
        if not reach.win or self.past_wins:
            return replace(found, cleared=reach.cap) if self.problem.costs == "actions" else found
        playable = reach_within(found.graph, reach.cap, overspending=False)
        if not playable.win:
            raise Doubted("its cheapest win needs an opening that only overspending leaves", of_budget=True)
        state, edge = playable.win
        spot.check_edge(self.crew, playable, state, edge, graph.numbers.get, self.chance)
        return replace(found, cap=reach.cap, route=playable.moves([*playable.trail(state), edge]))

    def _search(self) -> bool:
        """Returns whether the graph closed."""
        reach = self.reach
        while self.past_wins or not reach.win:
            if not reach.active.size and not reach.raise_cap():
                return True
            began = time.process_time()
            whole = self._expand()
            reach.advance()
            self.seconds += time.process_time() - began
            if not whole:
                if self.problem.costs == "actions" and not reach.win:
                    self._look_for_last_move()
                return False
            if self.graph.states >= 2 * self.checked_at:
                self._spot_check()
        return False

    def _look_for_last_move(self) -> None:
        """Every state nearer than the cap is expanded, so a win from one at the cap is still the shortest."""
        ahead = reach_within(self.graph, self.reach.cap + 1)
        if ahead.win:
            self.reach.cap, self.reach.win = ahead.cap, ahead.win

    def _expand(self) -> bool:
        """Expand the active states. Returns False if it stopped short."""
        graph, active = self.graph, self.reach.active
        states = active[graph.degrees[active] == 0].tolist()
        while states:
            if graph.states >= self.limit:
                return False
            # Near the limit, only as many as should reach it, going by how many states each has brought so far.
            share = 1 + (self.limit - graph.states) * max(1, graph.expanded) // graph.states
            if not self._take(states[:share]):
                return False
            del states[:share]
        return True

    def _take(self, states: list[int]) -> bool:
        graph, done = self.graph, 0
        with contextlib.closing(spreading.expand(self.crew, states, graph.snapshot)) as expansions:
            for expansion in expansions:
                batch = states[done : done + len(expansion.degrees)]
                if not graph.add(batch, expansion, self.limit, until_win=self.until_win):
                    return False
                done += len(batch)
                if self.path and (began := time.monotonic()) > self.save_at:
                    graph.save(self.path)
                    self.save_at = time.monotonic() + max(_SAVE_SECONDS, _SAVE_SHARE * (time.monotonic() - began))
                self.effort.progress("states", graph.states, None)
        return True

    def _spot_check(self) -> None:
        graph, reach = self.graph, self.reach
        self.checked_at = graph.states
        known = min(graph.states, len(reach.least))
        expanded = np.flatnonzero((graph.degrees[:known] > 0) & (reach.least[:known] < UNREACHED))
        settled = reach if not reach.active.size or self.problem.costs != "counter" else None
        settled = settled or reach_within(graph, reach.cap)
        for _ in range(_SPOT_CHECKS if expanded.size else 0):
            state = int(expanded[self.chance.randrange(len(expanded))])
            edge = int(graph.starts[state]) + self.chance.randrange(graph.degrees[state])
            spot.check_edge(self.crew, settled, state, edge, graph.numbers.get, self.chance)


def _fingerprint(crew: Crew) -> str:
    """Names a checkpoint by all that gives its snapshots their meaning, this package's code included."""
    code = [path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py"))]
    terms = msgspec.json.encode([crew.problem.game.identity, crew.problem.request(), crew.first.about.layout])
    return sha256(b"".join([terms, *code])).hexdigest()[:32]
