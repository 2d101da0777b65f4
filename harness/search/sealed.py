"""A sealed level as the ledger holds it. Reading one runs no engine, and checks only its form."""

import functools
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from harness.games.identity import Game
from harness.games.moves import Move
from harness.games.sealed import Recipe, Seal, derive, read_recipe
from harness.search import terms
from harness.search.actions import describe_actions
from harness.search.answers import Answer, Found, read_answer, seal_claim_id, seal_trusts
from harness.search.graph import UNREACHED, Column, Graph
from harness.search.reach import reach_within
from harness.search.storing import padding, read_graphs
from harness.search.terms import MOVE, Price
from harness.text import suggestion
from ledger.errors import BadInput, CannotCheck
from ledger.reader import Reader
from ledger.receipts import Entry

UNKNOWN = -3
_MOST_CELLS = 1 << 29


@dataclass(frozen=True, eq=False)
class Table:
    """The graphs as one, with a column for each class of moves that never differ. RESET shows only as openings."""

    successors: Column
    """For each column and state: a state, WIN, LOSS or UNKNOWN."""
    labels: Column
    prices: list[Price]
    openings: list[tuple[int, int]]
    """(state, counter)."""
    moves: list[Move]
    classes: list[int]
    """Each column's set of moves."""
    route: tuple[int, list[int]] | None
    """An index into `openings`, and the columns from there."""
    steered: bool
    """The route's opening is the last, and only a play above the sealed cap can leave it."""


@dataclass(frozen=True, eq=False)
class Sealed:
    receipt: Seal
    recipe: Recipe
    answer: Answer
    graphs: list[Graph]

    @staticmethod
    def read(receipt: Seal, blob: Callable[[str], bytes]) -> "Sealed":
        recipe = read_recipe(receipt, blob(receipt.recipe))
        salt, _, text = blob(receipt.answer).partition(b"\n")
        answer = read_answer(text)
        if salt != recipe.salt.encode():
            Found.FORMAT.fail("Its answer does not begin with its recipe's salt.")
        filler = [each.data for each in padding(answer, recipe.salt)] if receipt.secret else []
        count = max(0, len(receipt.graphs) - len(filler))
        if list(map(blob, receipt.graphs[count:])) != filler:
            Found.FORMAT.fail("Its graphs are not padded as those of a secret seal are.")
        return Sealed(receipt, recipe, answer, read_graphs(answer, receipt.graphs[:count], blob))

    @property
    def id(self) -> str:
        return self.receipt.sealed

    @property
    def claim_id(self) -> str:
        return seal_claim_id(self.id)

    @property
    def min_cap(self) -> int | None:
        return self.answer.least

    @property
    def route(self) -> list[Move]:
        return list(self.answer.route)

    @property
    def trusts(self) -> list[str]:
        trusted = list(seal_trusts(self.recipe, self.answer))
        if self.answer.action_set != terms.EVERY_MOVE:
            trusted.append(f"a player uses {describe_actions(self.answer.action_set)} and RESET")
        return trusted

    @functools.cached_property
    def offsets(self) -> list[int]:
        """In the table, the number of each graph's state 0."""
        return list(accumulate((graph.states for graph in self.graphs), initial=0))

    def game(self, base: Game, cap: int | None = None) -> Game:
        if cap is None:
            return self.recipe.game(base)
        return derive(base, self.recipe.setting.capped(cap), self.id, self.recipe.salt)

    def table(self) -> Table:
        """Certificates hash this, so for `seal/1` the order of its columns, prices and openings must never change."""
        classes = [self.answer.action_set]
        for graph in self.graphs:
            for index in np.unique(graph.rows[graph.rows[:, 0] == MOVE, 1]):
                moves = graph.sets[index]
                classes = [part for whole in classes for part in (whole & moves, whole & ~moves) if part]
        classes.sort(key=terms.lowest)
        if len(classes) * self.offsets[-1] > _MOST_CELLS:
            raise CannotCheck(f"{self.offsets[-1]:,} states by {len(classes):,} moves are too many for one table.")
        prices = list(dict.fromkeys(graph.prices[n] for graph in self.graphs for n in _move_labels(graph)))
        successors = np.full((len(classes), self.offsets[-1]), UNKNOWN, np.int32)
        labels, openings = np.zeros_like(successors), []
        for graph, offset in zip(self.graphs, self.offsets, strict=False):
            kinds, sets, targets, costs = graph.rows.T
            renamed = np.array([prices.index(price) if price in prices else 0 for price in graph.prices], np.int32)
            for column, moves in enumerate(classes):
                edges = (kinds == MOVE) & np.array([bool(moves & other) for other in graph.sets], bool)[sets]
                states, ends = graph.sources[edges] + offset, targets[edges]
                successors[column, states] = np.where(ends >= 0, ends + offset, ends)
                labels[column, states] = renamed[costs[edges]]
            openings += [(state + offset, used) for state, used in self._openings(graph)]
        within_cap = len(openings)
        route = self._route(classes, openings) if self.route else None
        firsts = [terms.move_at(terms.lowest(members)) for members in classes]
        return Table(successors, labels, prices, openings, firsts, classes, route, len(openings) > within_cap)

    def _openings(self, graph: Graph) -> list[tuple[int, int]]:
        """Those that play within the sealed cap can leave."""
        cap = UNREACHED // 2 if self.answer.cleared is None else self.answer.cleared
        least = reach_within(graph, cap).least
        found = {(0, graph.used): None}
        for rows, counters in graph.edges_within(least, cap):
            resets = rows[:, 0] != MOVE
            states, after = rows[resets, 2], counters[resets]
            firsts = np.sort(np.unique(after * graph.states + states, return_index=True)[1])
            found |= dict.fromkeys(zip(states[firsts].tolist(), after[firsts].tolist(), strict=True))
        return list(found)

    def steps(self, classes: list[int]) -> Iterator[tuple[int, int | None, int, Price]]:
        """The route's edges in the first graph: source, column (None if it ends with RESET), target and price."""
        graph, state, moves = self.graphs[0], 0, deque(self.route)
        while moves:
            bit = terms.bit_of(moves.popleft())
            kind, target, price = follow(graph, state, bit)
            if target == terms.LOSS and moves:
                moves.popleft()
                kind, target, price = follow(graph, state, bit, terms.LOSE_AND_RESTART)
            columns = (column for column, members in enumerate(classes) if members >> bit & 1)
            yield state, next(columns) if kind == MOVE else None, target, price
            state = target

    def _route(self, classes: list[int], openings: list[tuple[int, int]]) -> tuple[int, list[int]]:
        used = self.graphs[0].used
        opening = 0, used
        columns: list[int] = []
        for _, column, target, price in self.steps(classes):
            used = terms.pay(price, used)
            if column is None:
                opening, columns = (target, used), []
            else:
                columns.append(column)
        if opening not in openings:
            openings.append(opening)
        return openings.index(opening), columns


def follow(graph: Graph, state: int, bit: int, kind: int = MOVE) -> tuple[int, int, Price]:
    """The kind, target and price of the first edge of this kind or a later one that has the move."""
    for found, moves, target, price in graph.edges_of(state) if state >= 0 else ():
        if found >= kind and graph.sets[moves] >> bit & 1:
            return found, target, graph.prices[price]
    raise CannotCheck(f"The graph does not say what {terms.move_at(bit)} does in state {state}.")


def _move_labels(graph: Graph) -> list[int]:
    return np.unique(graph.rows[graph.rows[:, 0] == MOVE, 3]).tolist()  # type: ignore[no-any-return]


def find_seal(log: Reader, name: str) -> Entry[Seal]:
    seals = {entry.receipt.sealed: entry for entry in log.entries(Seal)}
    if name.lower() not in seals:
        raise BadInput(f"Nothing is sealed as {name[:80]!r} in {log.folder}. {suggestion(name, seals)}")
    return seals[name.lower()]


def load_sealed(log: Reader, name: str) -> Sealed:
    position, _, receipt = find_seal(log, name)
    return Sealed.read(receipt, log.shelf(position).read)
