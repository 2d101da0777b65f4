"""Monte Carlo tree search, written once. It runs as it stands, on any rules, or compiled, on the built-in ones.

The two give the same move from the same stream, so an audit can repeat a search with either.
"""

import math
from collections.abc import Callable
from typing import Any, Protocol

from harness.adequacy.words import advance, below, zeros

EXPLORATION = 1.41
MAX_PLIES = 10_000


class Dynamics(Protocol):
    """Rules as the search sees them. Positions, options and moves are in whatever form suits the game."""

    def options(self, position: Any, /) -> Any:
        """The legal moves, in ascending order of their actions. There are none once the game is over."""

    def count(self, options: Any, /) -> int: ...
    def pick(self, options: Any, index: int, /) -> Any: ...
    def play(self, position: Any, move: Any, /) -> Any: ...
    def mover(self, position: Any, /) -> int: ...
    def payoff(self, position: Any, /) -> tuple[float, float]: ...


class Endless(Exception):
    """A game went on for more than MAX_PLIES."""


Search = Callable[[Any, int, int], tuple[int, list[int]]]


def searcher(rules: Dynamics) -> Search:
    options, count, pick, play = rules.options, rules.count, rules.pick, rules.play
    mover, payoff = rules.mover, rules.payoff

    def search(root: Any, simulations: int, stream: int) -> tuple[int, list[int]]:
        """Return the index of the best option, and the indexes that lead to the node that was visited last."""
        size = simulations + 1
        positions, offers = [root] * size, [options(root)] * size
        widths, tried, first = zeros(size, 0), zeros(size, 0), zeros(size, 0)
        parents, indexes, seats, visits = zeros(size, 0), zeros(size, 0), zeros(size, 0), zeros(size, 0)
        totals, means, spreads, urges = zeros(size, 0.0), zeros(size, 0.0), zeros(size, 0.0), zeros(size, 0.0)
        # From first[node]: the children that it has tried, and then the indexes of the options that it has not.
        slots, used, nodes, leaf = zeros(4 * size, 0), 0, 1, 0
        widths[0] = count(offers[0])
        for done in range(1, size):
            # The logarithm is cut short, since its last bit differs from one maths library to the next.
            urges[done] = EXPLORATION * math.sqrt(int(math.log(done) * 1048576) / 1048576)
            leaf = 0
            while 0 < widths[leaf] == tried[leaf]:
                best, urge, start = -math.inf, urges[visits[leaf]], first[leaf]
                for slot in range(start, start + widths[leaf]):
                    child = slots[slot]
                    score = means[child] + urge * spreads[child]
                    if score > best:
                        best, leaf = score, child
            if widths[leaf]:
                if not tried[leaf]:
                    first[leaf], used = used, used + widths[leaf]
                    if used > len(slots):
                        slots, full = zeros(2 * used, 0), slots
                        for slot in range(len(full)):
                            slots[slot] = full[slot]
                    for index in range(widths[leaf]):
                        slots[first[leaf] + index] = index
                stream = advance(stream)
                slot = first[leaf] + tried[leaf]
                drawn = slot + below(stream, widths[leaf] - tried[leaf])
                index, slots[drawn] = slots[drawn], slots[slot]
                slots[slot], parents[nodes], indexes[nodes], seats[nodes] = nodes, leaf, index, mover(positions[leaf])
                positions[nodes] = play(positions[leaf], pick(offers[leaf], index))
                offers[nodes] = options(positions[nodes])
                widths[nodes] = count(offers[nodes])
                tried[leaf] += 1
                leaf, nodes = nodes, nodes + 1

            position, offer, width = positions[leaf], offers[leaf], widths[leaf]
            for _ in range(MAX_PLIES):
                if not width:
                    break
                stream = advance(stream)
                position = play(position, pick(offer, below(stream, width)))
                offer = options(position)
                width = count(offer)
            if width:
                raise Endless
            one, two = payoff(position)

            node, visits[0] = leaf, done
            while node:
                visits[node] += 1
                totals[node] += one if seats[node] == 1 else two
                means[node], spreads[node] = totals[node] / visits[node], 1 / math.sqrt(visits[node])
                node = parents[node]

        chosen = slots[first[0]]
        for slot in range(first[0], first[0] + tried[0]):
            if visits[slots[slot]] > visits[chosen]:
                chosen = slots[slot]
        route = []
        while leaf:
            route.append(indexes[leaf])
            leaf = parents[leaf]
        return indexes[chosen], route[::-1]

    return search


def sampler(rules: Dynamics) -> Callable[[Any, Any, int, int], int]:
    options, count, pick, play, payoff = rules.options, rules.count, rules.pick, rules.play, rules.payoff

    def sample(root: Any, twin: Any, games: int, stream: int) -> int:
        """Make the same random moves from two positions, and count the games that pay differently."""
        differing = 0
        for _ in range(games):
            position, other, offer = root, twin, options(root)
            while count(offer):
                stream = advance(stream)
                move = pick(offer, below(stream, count(offer)))
                position, other = play(position, move), play(other, move)
                offer = options(position)
            differing += payoff(position) != payoff(other)
        return differing

    return sample
