"""The engine's side of a transfer: a sealed level's graph, and its frames as a tape. No model has a say in it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from harness.games.identity import Game
from harness.games.moves import RESET, Move
from harness.games.player import Player
from harness.proofs.graph import UNKNOWN, UNREACHED, WIN, reach
from harness.proofs.sealed import claim_of
from harness.search import terms
from harness.search.explore import Effort, explore
from harness.search.frames import Unfolded, unfold
from harness.search.graph import price_table
from harness.search.reach import reach_within
from harness.search.sealed import Sealed, Table
from harness.search.workers import Doubted, Problem
from harness.worldmodels.tape import BEGUN, Tape
from ledger.errors import BadInput

MOST_FRAMED_STATES = 5000
"""A larger graph is compared with the model by its prices and its shape, with frames only where they differ."""
MOST_UNCAPPED_STATES = 5000
"""A larger level is compared with the model only up to its least winning cap."""
_NO_CAP = 1 << 20

Numbers = NDArray[np.int64]


class Position(NamedTuple):
    state: int
    used: int
    earlier: "Position | None" = None
    moves: tuple[Move, ...] = ()

    @property
    def route(self) -> list[Move]:
        route, position = list(self.moves), self.earlier
        while position:
            route[:0], position = position.moves, position.earlier
        return route


class Framed(NamedTuple):
    unfolded: Unfolded
    nodes: list[int]
    """The tape's node for each position."""
    edges: list[int]
    """And for each edge."""
    transitions: range


class Uncapped(NamedTuple):
    """All of a level, whatever the cap. Its states have numbers of their own."""

    table: Table
    least: list[int]
    openings: list[int]
    """The state of each of the arena's."""


class Arena:
    def __init__(self, sealed: Sealed, base: Game, *, as_played: bool = False) -> None:
        """`as_played` is for a model of the sealed game itself, to which it is level 1 of a new play."""
        if sealed.answer.costs == "fixed":
            raise BadInput(f"The moves of {sealed.id} have no prices, as its game does more with its counter than add.")
        if sealed.answer.costs == "counter" and sealed.min_cap is None:
            raise BadInput(f"No cap wins {sealed.id}. Seal it without --counter to transfer a proof of that.")
        self.sealed, self.base, self.tape = sealed, base, Tape()
        self.graph, self.seal = claim_of(sealed)
        self.cap, self.bound = sealed.answer.cleared, sealed.min_cap
        self.spare = int(sealed.answer.costs != "counter")
        """A limit on actions ends the game with the last that it allows, so a play that goes on needs one more."""
        setting = sealed.recipe.setting
        self.level, self._entered = 1 if as_played else setting.level, -1
        if setting.route and not as_played:
            with Player(base, setting.seed) as player:
                self._entered = self.tape.play(
                    self.tape.begin(1, player.view.grid), player.play(setting.route, "practice")
                )

    def prepared(self) -> "Arena":
        """With all that needs the engine worked out, so that its copies share that."""
        _ = self.openings, self.win, self.framed, self.uncapped
        return self

    def _begin(self, frame: bytes) -> int:
        if self._entered < 0:
            return self.tape.begin(self.level, frame)
        return self.tape.add(self._entered, "", BEGUN, self.level, frame)

    def play(self, route: Sequence[Move], cap: int | None = None) -> int:
        """Play from the start, by default at the least winning cap, and give the tape's last node."""
        with Player(self.sealed.game(self.base, cap or self.bound)) as player:
            return self.tape.play(self._begin(player.view.grid), player.play(route, "competition"), self.level)

    def positions(self, cap: int | None) -> Iterator[Position]:
        """Every position of the sealed game within the cap, nearest first."""
        graph = self.sealed.graphs[0]
        found = [Position(0, graph.used)]
        seen = {found[0][:2]}
        for position in found:
            yield position
            for kind, moves, target, label in graph.edges_of(position.state):
                price = graph.prices[label]
                after = target, 0 if cap is None else terms.pay(price, position.used)
                taken = kind != terms.OVERSPEND_AND_RESTART and (cap is None or terms.allows(price, position.used, cap))
                if taken and target >= 0 and after not in seen:
                    seen.add(after)
                    move = terms.move_at(terms.lowest(graph.sets[moves]))
                    found.append(
                        Position(*after, position, (move, RESET) if kind == terms.LOSE_AND_RESTART else (move,))
                    )

    @cached_property
    def openings(self) -> list[tuple[int, int, int]]:
        """The state, the counter and the tape's node of each opening that the sealed game can show."""
        counted = self.cap is not None
        wanted = {(state, used * counted) for state, used in self.graph.openings if state < self.sealed.offsets[1]}
        found = []
        for position in self.positions(self.bound):
            if (position.state, position.used * counted) in wanted:
                wanted.remove((position.state, position.used * counted))
                found.append((position.state, position.used, self.play(position.route)))
            if not wanted:
                break
        return found

    @cached_property
    def win(self) -> list[int]:
        """The tape's nodes along the seal's cheapest win."""
        return self.tape.path(self.play(self.sealed.route)) if self.sealed.route else []

    @cached_property
    def framed(self) -> Framed | None:
        """Every transition within the cap, by the first and the last move of its class."""
        if self.graph.states > MOST_FRAMED_STATES:
            return None
        found, tape = unfold(self.sealed, self.base), self.tape
        afters = {
            (source, move): after for source, move, after in zip(found.sources, found.moves, found.after, strict=True)
        }
        nodes = [self._begin(found.frames[found.shown[0]])]
        for (source, moves), shown in zip(found.arrivals[1:], found.shown[1:], strict=True):
            node = nodes[source]
            if len(moves) > 1:
                node = tape.add(node, moves[0], "lost", self.level, found.frames[afters.get((source, moves[0]), shown)])
            nodes.append(
                tape.add(node, moves[-1], "reset" if moves[-1] == RESET else "played", self.level, found.frames[shown])
            )
        edges = []
        for source, members, target, after in zip(found.sources, found.sets, found.targets, found.after, strict=True):
            effect = "played" if target >= 0 else "solved" if target == WIN else "lost"
            for bit in dict.fromkeys((members.bit_length() - 1, terms.lowest(members))):
                node = tape.add(nodes[source], terms.move_at(bit), effect, self.level, found.frames[after])
            edges.append(node)
        return Framed(found, nodes, edges, range(nodes[0] + 1, len(tape.nodes)))

    @cached_property
    def uncapped(self) -> Uncapped | None:
        """None if the sealed graph is all that there is, or the level is too large."""
        answer, most = self.sealed.answer, MOST_UNCAPPED_STATES
        if self.bound is None or self.sealed.offsets[1] > most:
            return None
        part = answer.parts[0]
        problem = Problem(self.base, part.setting, answer.action_set, answer.costs, True, answer.counter, part.method)
        try:
            found = explore(problem, Effort(most, most // 10, workers=1), past_wins=True)
        except Doubted:
            return None
        if not found.closed or found.faults:
            return None

        def played(route: Sequence[Move]) -> Sealed:
            return replace(self.sealed, graphs=[found.graph], answer=structs.replace(answer, route=tuple(route)))

        table = played(()).table()
        trails = [list(played(self.tape.route(node)).steps(table.classes)) for _, _, node in self.openings]
        openings = [trail[-1][2] if trail else 0 for trail in trails]
        return Uncapped(table, reach_within(found.graph, _NO_CAP).least.tolist(), openings)

    @cached_property
    def least(self) -> Numbers:
        """The least counter of each state within the sealed cap."""
        return reach(self.graph, self.cap).least

    @cached_property
    def moves(self) -> list[Move]:
        return self.sealed.table().moves

    @cached_property
    def taken(self) -> tuple[Numbers, Numbers, Numbers]:
        """At the least winning cap: each state's least counter, and each edge's target and counter after it."""
        least, successors = reach(self.graph, self.bound).least, self.graph.successors
        check, change, floor = self.prices
        allowed = (least < UNREACHED) & (successors >= WIN) & (self.bound is None or least + check <= self.bound)
        paid = np.maximum(least + change, floor) * (self.bound is not None)
        return np.where(least < UNREACHED, least, 0), np.where(allowed, successors, UNKNOWN), paid * allowed

    @cached_property
    def prices(self) -> Any:
        """The check, the change and the floor of each edge."""
        prices = price_table([(price.check, price.change, price.floor) for price in self.graph.prices])
        return prices.T[:, self.graph.labels]

    @cached_property
    def winning(self) -> NDArray[np.bool_]:
        """The edges that lie on some win at the least cap."""
        least, targets, paid = self.taken
        if self.bound is None:
            return np.zeros(targets.shape, bool)
        (check, change, floor), never = self.prices, -UNREACHED // 4
        most = np.full(self.graph.states, never)  # The highest counter with which each state still wins.
        while True:
            ahead = np.where(targets >= 0, most[targets.clip(0)], np.where(targets == WIN, -never, never))
            room = np.minimum(self.bound - check, np.where((ahead > never) & (floor <= ahead), ahead - change, never))
            if np.array_equal(most, found := room.max(axis=0).clip(never, int(paid.max(initial=least.max())))):
                return np.asarray(paid <= ahead)
            most = found

    @cached_property
    def within(self) -> NDArray[np.bool_]:
        """The edges that a play within the sealed cap can take, and each winning move from a state that it reaches."""
        successors = self.graph.successors
        allowed = self.cap is None or self.least + self.prices[0] <= self.cap
        return np.asarray((self.least < UNREACHED) & (allowed | (successors == WIN)))

    def shortcuts(self, allowed: Numbers) -> NDArray[np.bool_]:
        """Those of them that cost less than a potential with these least counters needs."""
        successors, (check, change, floor) = self.graph.successors, self.prices
        if self.cap is None:
            return np.zeros(successors.shape, bool)
        wins = (successors == WIN) & (allowed + check <= self.cap)
        gains = (successors >= 0) & (np.maximum(allowed + change, floor) < allowed[successors.clip(0)])
        return np.asarray(self.within & (wins | gains))
