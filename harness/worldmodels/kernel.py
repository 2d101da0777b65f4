"""Tables that go to Lean's kernel as bit planes: the engine's, under a model's certificate, and a large model's own."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from harness.proofs import certificate
from harness.proofs.certificate import Certificate, Seal
from harness.proofs.checker import Answer
from harness.proofs.graph import LOSS, MOST_COUNTERS, UNKNOWN, UNREACHED, WIN, Graph, Position, Price
from harness.proofs.table import is_table_of, tabulate
from harness.worldmodels.arena import Arena, Numbers
from harness.worldmodels.reasoning import Solution
from harness.worldmodels.whole import Opening, Whole
from ledger.errors import Refused


def _inductive(graph: Graph, seal: Seal | None, values: Numbers) -> Answer:
    """The kernel's answer on whether `counter >= values[state]` holds at the openings, is kept by every edge, and
    excludes a win. A state whose value is out of range is ruled out."""
    lowest = int(values.min())
    inside = (values < lowest + MOST_COUNTERS) & (values < UNREACHED)
    count = int(values[inside].max(initial=lowest)) - lowest + 1
    layers = np.where(inside, values - lowest, count).astype(np.uint16)
    table = tabulate(graph, np.argsort(layers, kind="stable"))
    if not is_table_of(table, graph):
        raise RuntimeError("The table does not read back as the graph.")
    firsts = (0, *np.cumsum(np.bincount(layers, minlength=count)[:count]).tolist())
    return certificate.check(Certificate(table, seal, lowest, firsts))


def _within_cap(arena: Arena, cap: int) -> tuple[Graph, Seal]:
    """The engine's graph with only `arena.within`. That may cut the seal's route, so the win one above the cap, which
    the theorem wants, is from an added opening that nothing leads to."""
    graph = arena.graph
    successors = np.pad(np.where(arena.within, graph.successors, LOSS), ((0, 0), (0, 1)), constant_values=WIN)
    labels = np.pad(graph.labels, ((0, 0), (0, 1)), constant_values=len(graph.prices))
    openings = [*graph.openings, Position(graph.states, cap)]
    return Graph(successors, labels, [*graph.prices, Price(1, 1)], openings), Seal(cap, len(graph.openings), (0,))


def transferred(arena: Arena, allowed: Numbers) -> Answer:
    """Lemma A.3 for the certificate `counter >= allowed[state]`.

    1. With the engine's own least counters, it is an invariant of the whole table, so no play leaves their domain.
    2. By itself, it is kept by each edge in that domain, and excludes each win. Unless it is the weaker, that is 1.
    """
    least, reached = arena.least, arena.least < UNREACHED
    answer = _inductive(arena.graph, arena.seal, np.where(reached, np.maximum(allowed, least), UNREACHED))
    if answer.code != "ok" or arena.cap is None or (allowed >= least)[reached].all():
        return answer
    own = np.where(reached, allowed.clip(max(arena.cap, int(least[reached].max())) - MOST_COUNTERS + 1), UNREACHED)
    return _inductive(*_within_cap(arena, arena.cap), np.append(own, arena.cap))


class Tabled(NamedTuple):
    """The part of a model's table that a solution speaks of."""

    numbers: dict[int, int]
    """Of each world, in the order in which the openings and then the rows name them."""
    rows: list[int]
    """The worlds whose moves it has."""

    @staticmethod
    def of(whole: Whole, openings: Sequence[Opening], solution: Solution) -> "Tabled":
        wanted, world = {world for world, _ in solution.least}, openings[solution.opening][0]
        for action in solution.route:
            wanted.add(world)
            world = (whole.table[world][action] or (world,))[0]
        met = list(dict.fromkeys(world for world, _ in openings))
        numbers = {world: number for number, world in enumerate(met)}
        for world in met:
            for outcome in whole.table[world] if world in wanted else ():
                if outcome and numbers.setdefault(outcome[0], len(met)) == len(met):
                    met.append(outcome[0])
        return Tabled(numbers, [world for world in met if world in wanted])


def table_theorem(whole: Whole, tabled: Tabled, openings: Sequence[Opening], seal: Seal | None) -> Answer:
    """The kernel's answer on `SealedAt` or `Closed` of a model's table."""
    numbers, actions = tabled.numbers, max(1, *(len(whole.table[world]) for world in tabled.rows))
    prices: dict[tuple[int | None, ...], int] = {(None, 0, None): 0}
    cells = np.full((len(numbers), actions, 2), (UNKNOWN, 0), np.int32)
    cells[[numbers[world] for world in tabled.rows]] = [
        [
            (WIN if whole.won[each[0]] else numbers[each[0]], prices.setdefault(each[1], len(prices)))
            if each
            else (LOSS, 0)
            for each in (*whole.table[world], *[None] * (actions - len(whole.table[world])))
        ]
        for world in tabled.rows
    ]
    starts = [Position(numbers[world], used) for world, used in openings]
    graph = Graph(cells[..., 0].T, cells[..., 1].T, [Price(*price) for price in prices], starts)  # type: ignore[arg-type]
    try:
        return Answer("ok", axioms=certificate.certify(graph, seal).axioms)
    except Refused as refusal:
        return Answer("kernel", str(refusal))
