"""Carries a model's table along the engine's graph, to find where the two part."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from harness.games.moves import Move
from harness.proofs.graph import LOSS, UNKNOWN, WIN
from harness.worldmodels.arena import Arena, Uncapped
from harness.worldmodels.kit import Price
from harness.worldmodels.receipts import Translation
from harness.worldmodels.whole import Whole

_FAR = 1000
"""How far above its least counter a move is priced again, so that no floor hides a refund."""

Edge = tuple[int, int]
"""A state and a column."""
Fits = Callable[[int, int, Price | None], bool]
"""Whether a price is right for an edge. A move that does nothing in the model has none."""


class Carried(NamedTuple):
    images: list[int]
    """Each state's world, or -1."""
    parted: list[Edge]
    """Nearest first."""
    arrivals: dict[int, Edge]

    def trail(self, edge: Edge) -> Iterator[Edge]:
        """Backwards, to an opening."""
        yield edge
        while edge[0] in self.arrivals:
            yield (edge := self.arrivals[edge[0]])


def _carry(
    whole: Whole, roots: Sequence[tuple[int, int]], moves: Sequence[Move], targets: list[list[int]], fits: Fits
) -> Carried:
    carried = images, parted, arrivals = Carried([-1] * len(targets), [], {})
    for state, world in roots:
        images[state] = world
    layer = list(dict.fromkeys(state for state, _ in roots))
    while layer:
        actions, following = whole.actions_of([images[state] for state in layer], moves), []
        for state in layer:
            image = images[state]
            for column, (target, action) in enumerate(zip(targets[state], actions[image], strict=True)):
                if target == UNKNOWN:
                    continue
                if action is None:
                    after, alike = image, target >= 0 and fits(state, column, None)
                elif outcome := whole.table[image][action]:
                    after = outcome[0]
                    alike = target != LOSS and whole.won[after] == (target == WIN) and fits(state, column, outcome[1])
                else:
                    after, alike = -1, target == LOSS
                if target >= 0 and images[target] < 0 <= after:
                    images[target], arrivals[target] = after, (state, column)
                    following.append(target)
                if not alike or (target >= 0 and images[target] != after):
                    parted.append((state, column))
        layer = following
    return carried


def at_the_bound(whole: Whole, arena: Arena, worlds: Sequence[int], translation: Translation) -> Carried:
    """Along every edge that the least winning cap allows. `worlds` are those of the openings."""
    least, targets, paid = (numbers.T.tolist() for numbers in arena.taken)
    scale, cap = translation.scale, translation.of(arena.bound)

    def fits(state: int, column: int, price: Price | None) -> bool:
        if price is None:
            return bool(paid[state][column] >= least[state])
        spare = arena.spare * scale * (targets[state][column] != WIN)
        spent = price.pay(least[state] * scale, math.inf if cap is None else cap + spare)
        return spent is not None and (cap is None or targets[state][column] < 0 or spent == paid[state][column] * scale)

    roots = [(state, world) for (state, _, _), world in zip(arena.openings, worlds, strict=True)]
    return _carry(whole, roots, arena.moves, targets, fits)


def at_any_cap(whole: Whole, graph: Uncapped, spare: int, worlds: Sequence[int], translation: Translation) -> Carried:
    """Along every edge of the level. `spare` is the arena's."""
    targets, labels, scale = graph.table.successors.T.tolist(), graph.table.labels.T.tolist(), translation.scale

    def fits(state: int, column: int, price: Price | None) -> bool:
        real, counters = (
            Price(*graph.table.prices[labels[state][column]]),
            (graph.least[state], graph.least[state] + _FAR),
        )
        if price is None:
            return all(real.after(used) >= used for used in counters)
        more = _needs(price) - _needs(real) * scale
        if targets[state][column] == WIN:
            return 0 <= more <= translation.offset
        alike = all(price.after(used * scale) == real.after(used) * scale for used in counters)
        return alike and 0 <= more <= translation.offset + spare * scale

    return _carry(whole, list(zip(graph.openings, worlds, strict=True)), graph.table.moves, targets, fits)


def _needs(price: Price) -> int:
    return max(price.check or 0, 0)
