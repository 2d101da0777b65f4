"""A game as a graph of numbered states with priced moves. Each class mirrors its namesake in lean/."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ledger.errors import BadInput, CannotCheck

Integers = NDArray[np.integer[Any]]

WIN, LOSS, UNKNOWN = -1, -2, -3
"""Successors that are not states: the level is won, it is lost whatever the budget, or nobody looked."""

UNREACHED = 1 << 62
MOST_STATES = (1 << 31) - 2
MOST_COUNTERS = 10_000
"""How far apart the lowest and the highest counter may be."""


class Price(msgspec.Struct, frozen=True):
    """A move at counter `used` is allowed if `used + check <= cap`, and leaves `max(used + change, floor)`."""

    check: int | None
    change: int
    floor: int | None = None

    def pay(self, used: int, cap: int) -> int | None:
        if self.check is not None and used + self.check > cap:
            return None
        return used + self.change if self.floor is None else max(used + self.change, self.floor)


class Position(NamedTuple):
    state: int
    used: int = 0


@dataclass(frozen=True, eq=False)
class Graph:
    successors: Integers
    """For each action and state: a state, WIN, LOSS or UNKNOWN."""
    labels: Integers
    """For each action and state: an index into `prices`."""
    prices: Sequence[Price]
    openings: Sequence[Position]

    def __post_init__(self) -> None:
        successors, labels = self.successors, self.labels
        if successors.ndim != 2 or successors.shape != labels.shape or not successors.size:
            raise BadInput("A graph needs successors and labels of one shape, with at least one action and one state.")
        if successors.dtype.kind not in "iu" or labels.dtype.kind not in "iu":
            raise BadInput("A graph's successors and labels must be integers.")
        if self.states > MOST_STATES or successors.min() < UNKNOWN or successors.max() >= self.states:
            raise BadInput(f"A successor is not one of the graph's {self.states} states.")
        if labels.min() < 0 or labels.max() >= len(self.prices):
            raise BadInput(f"A label is not one of the graph's {len(self.prices)} prices.")
        if not self.openings or not all(0 <= state < self.states for state, _ in self.openings):
            raise BadInput("A graph needs at least one opening, and each must be one of its states.")

    @property
    def actions(self) -> int:
        return len(self.successors)

    @property
    def states(self) -> int:
        return int(self.successors.shape[1])


class Reach(NamedTuple):
    least: NDArray[np.int64]
    """The least counter with which each state is reached, or UNREACHED."""
    wins: bool
    leaves: bool
    """Some play takes a move whose outcome is UNKNOWN."""


def reach(graph: Graph, cap: int | None) -> Reach:
    """Search the graph within `cap`, or with no budget at all. This only proposes: the kernel checks the result."""
    # The three special successors index the three extra entries at the end.
    least = np.full(graph.states + 3, UNREACHED, np.int64)
    pending: defaultdict[int, list[Integers]] = defaultdict(list)

    def improve(states: Integers, used: int) -> None:
        states = states[least[states] > used]
        least[states] = used
        if (states := states[states >= 0]).size:
            pending[used].append(states)

    for state, used in graph.openings:
        improve(np.array([state]), 0 if cap is None else used)
    lowest = highest = min(pending)
    while pending:
        used = min(pending)
        states = np.unique(np.concatenate(pending.pop(used)))
        states = states[least[states] == used]
        lowest, highest = min(lowest, used), max(highest, used)
        if highest - lowest >= MOST_COUNTERS:
            raise CannotCheck(f"The counter ranges over more than {MOST_COUNTERS} values, which is the limit.")
        successors, labels = graph.successors[:, states].ravel(), graph.labels[:, states].ravel()
        for label in np.flatnonzero(np.bincount(labels)).tolist():
            after = 0 if cap is None else graph.prices[label].pay(used, cap)
            if after is not None:
                improve(successors[labels == label], after)
    return Reach(least[:-3], bool(least[WIN] < UNREACHED), bool(least[UNKNOWN] < UNREACHED))
