"""The least counter at which each state can be reached within a cap, and a route that does it."""

import random
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from harness.games.moves import RESET, Move
from harness.search.graph import UNREACHED, Column, Numbers, price_table, spans
from harness.search.terms import LOSE_AND_RESTART, OVERSPEND_AND_RESTART, WIN, Price, bits, lowest, move_at
from ledger.errors import CannotCheck

_LOWEST_COUNTER, _STATES_AT_ONCE = -100_000, 1 << 17


class Edges(Protocol):
    @property
    def used(self) -> int: ...
    @property
    def states(self) -> int: ...
    @property
    def starts(self) -> Numbers: ...
    @property
    def degrees(self) -> Column: ...
    @property
    def rows(self) -> Column: ...
    @property
    def sets(self) -> list[int]: ...
    @property
    def prices(self) -> list[Price]: ...


def grown(array: NDArray[Any], length: int, fill: int) -> NDArray[Any]:
    if length <= len(array):
        return array
    return np.concatenate(
        [array, np.full((max(length, len(array) * 3 // 2) - len(array), *array.shape[1:]), fill, array.dtype)]
    )


class Reach:
    """Call `advance` until nothing is `active`. The graph may grow in between, and the cap may rise."""

    def __init__(self, graph: Edges, cap: int) -> None:
        self.graph, self.cap = graph, cap
        self.least = np.array([graph.used], np.int64)
        self.active = np.zeros(1, np.int64)
        self.win: tuple[int, int] | None = None
        """The state and the edge of the first win that was found."""
        self._needs = np.array([UNREACHED], np.int64)
        """For each state, the least cap that would open another of its edges."""
        self._arrival = np.zeros(1, np.int64)
        self._trail, self._steps = np.full((1, 2), -1, np.int64), 1
        """Each arrival as (the arrival before it, edge). It only grows, so even a cycle of refunds has a route."""

    def advance(self, overspending: bool = True) -> None:
        """Follow the edges of the active states."""
        graph, active = self.graph, self.active
        self.least, self._needs = (grown(array, graph.states, UNREACHED) for array in (self.least, self._needs))
        self._arrival = grown(self._arrival, graph.states, 0)
        edges = spans(graph.starts[active], graph.degrees[active])
        sources = np.repeat(active, graph.degrees[active])
        kinds, _, targets, labels = graph.rows[edges].T
        check, change, floor = price_table(graph.prices)[labels].T
        used = self.least[sources]
        allowed = used + check <= self.cap
        self._needs[active] = UNREACHED
        np.minimum.at(self._needs, sources[~allowed], (used + check)[~allowed])
        if not self.win and (wins := np.flatnonzero(allowed & (targets == WIN))).size:
            self.win = int(sources[wins[0]]), int(edges[wins[0]])
        after = np.maximum(used + change, floor)
        usable = allowed & (targets >= 0) & (overspending | (kinds != OVERSPEND_AND_RESTART))
        better = np.flatnonzero(usable & (after < self.least[np.maximum(targets, 0)]))
        better = better[np.lexsort((kinds[better], after[better], targets[better]))]
        better = better[np.diff(targets[better], prepend=-1) != 0]
        if better.size and after[better].min() < _LOWEST_COUNTER:
            raise CannotCheck("The counter can be driven down without end, so it is no budget.")
        self._trail = grown(self._trail, self._steps + len(better), -1)
        self._trail[self._steps : self._steps + len(better)] = np.c_[self._arrival[sources[better]], edges[better]]
        self.active = targets[better].astype(np.int64)
        self.least[self.active], self._arrival[self.active] = after[better], self._steps + np.arange(len(better))
        self._steps += len(better)

    def raise_cap(self) -> bool:
        """To the next one at which more is allowed, if there is one."""
        if (cap := int(self._needs.min())) == UNREACHED:
            return False
        self.cap, self.active = cap, np.flatnonzero(self._needs == cap)
        return True

    def trail(self, state: int) -> list[int]:
        edges, step = [], self._arrival[state]
        while step:
            step, edge = self._trail[step]
            edges.append(int(edge))
        return edges[::-1]

    def moves(self, edges: list[int], chance: random.Random | None = None) -> list[Move]:
        """One move of each edge's set: the first, or else any."""
        route = []
        for kind, index, _, _ in self.graph.rows[edges].tolist():
            moves = self.graph.sets[index]
            route.append(move_at(chance.choice(list(bits(moves))) if chance else lowest(moves)))
            route += [RESET] * (kind >= LOSE_AND_RESTART)
        return route


def reach_within(graph: Edges, cap: int, *, overspending: bool = True) -> Reach:
    """Without `overspending`, every route can be played. With it, no state is missed."""
    reach = Reach(graph, cap)
    while reach.active.size:
        reach.active, later = np.split(reach.active, [_STATES_AT_ONCE])
        reach.advance(overspending)
        reach.active = np.concatenate([later, reach.active])
    return reach
