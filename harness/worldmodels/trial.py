"""One model held against one sealed level. Each finding is worked out when it is first asked for."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice

import numpy as np
from msgspec import Struct, structs

from harness.games.moves import Move
from harness.proofs.certificate import Seal
from harness.proofs.checker import Answer
from harness.proofs.graph import UNREACHED
from harness.worldmodels import carrying, formal, kernel, reasoning
from harness.worldmodels.arena import Arena, Numbers, Uncapped
from harness.worldmodels.formal import MOST_ROWS, Prover
from harness.worldmodels.kit import ALWAYS, Price
from harness.worldmodels.reasoning import MOST_WORLDS, Solution
from harness.worldmodels.receipts import Translation
from harness.worldmodels.running import STEP, Difference, Running
from harness.worldmodels.tape import Tape
from harness.worldmodels.whole import Opening, Whole
from ledger.errors import CannotCheck

_SILENT = -(1 << 50)
_UNSHOWN = Difference("No frame shows it, but the move's price or its next state differs.")


class Disagreement(Struct, frozen=True):
    play: list[Move]
    """From the start of the sealed game. The last move is the one that the model gets wrong."""
    rules: list[str]
    """Those that it contradicts. `step` alone means that no named rule covers the fault."""
    difference: Difference
    cap: int | None = None
    """What the play needs, if that is more than the least winning cap."""

    def __str__(self) -> str:
        needs = f", at cap {self.cap}" if self.cap else ""
        lines = [f"{', '.join(self.play)}{needs}. At fault: {', '.join(self.rules)}", *self.difference.lines()]
        return "\n  ".join(line.replace("\n", " ") for line in lines)


class Breach(Struct, frozen=True):
    """A real play within the cap that ends where the certificate says that none can."""

    play: list[Move]
    used: int
    allowed: int | None
    """The least that the certificate allows there. None if it rules the state out."""


class Trial:
    def __init__(
        self, running: Running, arena: Arena, prover: Prover, translation: Translation = Translation()
    ) -> None:
        self.running, self.whole, self.model = running, Whole(running), running.model
        self.arena, self.prover, self.translation = arena, prover, translation
        self.stated = "certificate.py" in self.model.files
        self._tape = Tape()
        self._copies: dict[int, int] = {}

    def shown(self, nodes: Iterable[int]) -> list[int]:
        """Show the model these nodes of the arena's tape and the plays that lead to them, but no more of it."""
        copies = [self._tape.graft(self.arena.tape, node, self._copies) for node in nodes]
        self.running.show(self._tape)
        return copies

    def verdicts(self, nodes: Iterable[int]) -> list[str]:
        return self.running.judge(self._tape, self.shown(nodes))

    def _first_wrong(self, nodes: Sequence[int]) -> Disagreement | None:
        """The shortest play to one of these nodes on which a rule is FALSE or ERR."""
        running, tape = self.running, self.arena.tape
        rows = zip(nodes, self.verdicts(nodes), strict=True)
        if not (failing := [(len(tape.path(node)), node, row) for node, row in rows if row.strip("TN")]):
            return None
        _, node, row = min(failing)
        broken = [number for number, verdict in enumerate(row) if verdict in "FE"]
        named = [name for number in broken if (name := running.rules[number].name) != STEP]
        difference = running.difference(self._tape, self._copies[node], broken[-1])
        return Disagreement(tape.route(node), named or [STEP], difference)

    def _worlds(self, nodes: Sequence[int]) -> list[int]:
        return [world for world, _ in self.whole.screens(self._tape, self.shown(nodes))]

    @cached_property
    def opening_worlds(self) -> list[int]:
        return self._worlds([node for _, _, node in self.arena.openings])

    @cached_property
    def openings(self) -> list[Opening]:
        counters = [used * self.translation.scale for _, used, _ in self.arena.openings]
        return list(dict.fromkeys(zip(self.opening_worlds, counters, strict=True)))

    @cached_property
    def solution(self) -> Solution:
        if not (solution := reasoning.solve(self.whole, self.openings)):
            raise CannotCheck(f"The model has over {MOST_WORLDS:,} worlds here. Give it certificate.py and Proof.lean.")
        return solution

    @cached_property
    def bound(self) -> int | None:
        """The least cap that wins, as the model's proof has it."""
        return self.whole.stated_bound() if self.stated else self.solution.bound

    @property
    def bound_correct(self) -> bool:
        return self.bound == self.translation.of(self.arena.bound)

    @cached_property
    def certificate(self) -> tuple[str, list[int]]:
        """What Python finds wrong with the certificate, within the model, and the worlds that it is about."""
        if not self.stated:
            return "", [world for world, _ in self.solution.least]
        return reasoning.certificate_fault(self.whole, self.openings, self.bound)

    @cached_property
    def tabled(self) -> kernel.Tabled | None:
        """The model's table, if it brings no proof and has too many worlds for the kernel to run its `step` on."""
        if not self.model.lean("Model") or self.model.lean("Proof") or len(self.solution.least) <= MOST_ROWS:
            return None
        return kernel.Tabled.of(self.whole, self.openings, self.solution)

    @cached_property
    def proof(self) -> Answer | None:
        """The kernel's answer on the model's own proof. None if there is no Lean to ask it about."""
        if not self.model.lean("Model"):
            return None
        if self.tabled:
            seal = None if self.bound is None else Seal(self.bound - 1, self.solution.opening, (*self.solution.route,))
            if (defined := self.prover.defined(self.model)).code != "ok":
                return defined
            proved = kernel.table_theorem(self.whole, self.tabled, self.openings, seal)
            return structs.replace(proved, stated_with=defined.stated_with)
        if not (files := self.model.lean("Proof")):
            files = {"Proof.lean": formal.proof_source(formal.table_proof(self.whole, self.openings, self.solution))}
        return self.prover.impossibility(self.model, formal.level_source(self.whole, self.openings), files, self.bound)

    @cached_property
    def lean_differs(self) -> int | None:
        """On how many moves Lean and Python differ: from the first worlds, and at most one of a large table."""
        if not self.model.lean("Model"):
            return None
        worlds = islice(reasoning.reachable(self.whole, [*self.opening_worlds, *self.certificate[1]]), MOST_ROWS)
        cases = [(world, action) for world in worlds for action in range(len(self.whole.table[world]))]
        found = len(self.prover.differences(self.whole, cases))
        return found or int(bool(self.tabled and not self.prover.follows(self.whole, self.openings, self.tabled)))

    @cached_property
    def _carried(self) -> carrying.Carried:
        return carrying.at_the_bound(self.whole, self.arena, self.opening_worlds, self.translation)

    @cached_property
    def missed_win(self) -> Disagreement | None:
        return self._first_wrong(self.arena.win)

    @cached_property
    def sufficient_cover(self) -> bool:
        """Whether the model reproduces every win at the least cap that the graph holds."""
        return not self.missed_win and not any(self.arena.winning[edge[::-1]] for edge in self._carried.parted)

    @cached_property
    def disagreement(self) -> Disagreement | None:
        """Up to the least winning cap."""
        arena = self.arena
        found = self._first_wrong([*arena.win, *(arena.framed.transitions if arena.framed else ())])
        if (found and arena.framed) or not (columns := dict(self._carried.parted[::-1])):
            return found
        if not (first := next((each for each in arena.positions(arena.bound) if each.state in columns), None)):
            return found
        play = [*first.route, arena.moves[columns[first.state]]]
        target = arena.graph.successors[columns[first.state], first.state]
        arrivals = (each.route for each in arena.positions(arena.bound) if each.state == target)
        earlier = islice(arrivals, int(target >= 0))  # They may have parted unnoticed on the first way there.
        cap = arena.bound and arena.bound + arena.spare
        nodes = [node for route in (play, *earlier) for node in arena.tape.path(arena.play(route, cap))]
        shown = self._first_wrong([*arena.win, *nodes])
        return shown or Disagreement(play, [STEP], _UNSHOWN)

    @cached_property
    def disagreement_beyond(self) -> Disagreement | None:
        """At any cap, if the level is small enough to be searched to its end."""
        if not (graph := (arena := self.arena).uncapped):
            return None
        carried = carrying.at_any_cap(self.whole, graph, arena.spare, self.opening_worlds, self.translation)
        if not carried.parted:
            return None
        state, column = edge = carried.parted[0]
        # They may have parted unnoticed on the first way to the edge's target.
        earlier = carried.arrivals.get(int(graph.table.successors[column, state]), edge)
        plays = [self._play_of(graph, list(carried.trail(last))[::-1]) for last in dict.fromkeys((edge, earlier))]
        for play, cap in plays:
            if shown := self._first_wrong(arena.tape.path(arena.play(play, cap))):
                return structs.replace(shown, cap=cap)
        return Disagreement(plays[0][0], [STEP], _UNSHOWN, plays[0][1])

    def _play_of(self, graph: Uncapped, trail: list[carrying.Edge]) -> tuple[list[Move], int | None]:
        """And the cap that it needs, if that is more than the least winning one."""
        _, used, node = self.arena.openings[graph.openings.index(trail[0][0])]
        play, cap = self.arena.tape.route(node), 0
        for state, column in trail:
            price = Price(*graph.table.prices[graph.table.labels[column, state]])
            cap, used = max(cap, used + (price.check or 0)), price.after(used)
            play.append(graph.table.moves[column])
        cap += self.arena.spare
        return play, cap if cap > (self.arena.bound or 0) else None

    @cached_property
    def allowed(self) -> Numbers:
        """For each state, the least counter that the certificate allows, in the game's units."""
        if framed := self.arena.framed:
            images = np.full(self.arena.graph.states, -1)
            images[framed.unfolded.states[::-1]] = self._worlds(framed.nodes)[::-1]
        else:
            images = np.array(self._carried.images)
        worlds = images.tolist()
        known = self.whole.stated_least([w for w in worlds if w >= 0]) if self.stated else dict(self.solution.least)
        if not self.stated and self.bound is None:  # If no cap wins, all that matters is which worlds are reached.
            known = dict.fromkeys(known, ALWAYS)
        values = np.array([_SILENT if (value := known.get(world)) is None else value for world in worlds], np.int64)
        return np.where(values == _SILENT, _SILENT, -(-values // self.translation.scale))

    @cached_property
    def completed(self) -> int:
        """The states within the cap of which the certificate says nothing. They get the engine's own values."""
        return int(np.count_nonzero((self.allowed == _SILENT) & (self.arena.least < UNREACHED)))

    @property
    def _completed(self) -> Numbers:
        return np.where(self.allowed == _SILENT, self.arena.least, self.allowed)

    @cached_property
    def breach(self) -> Breach | None:
        arena, allowed = self.arena, self.allowed
        if (allowed <= arena.least).all():
            return None
        state = int(np.argmax(allowed > arena.least))
        found = next(
            (position for position in arena.positions(arena.cap) if position.used < allowed[position.state]), None
        )
        least = int(allowed[found.state if found else state])
        return Breach(
            found.route if found else [],
            found.used if found else int(arena.least[state]),
            least if least < 1 << 30 else None,
        )

    @cached_property
    def shortcut(self) -> list[Move] | None:
        """A real play whose last move breaks the certificate's inequality, though no state on it need be ruled out."""
        arena = self.arena
        edges = arena.shortcuts(self._completed)
        if not edges.any():
            return None
        found = next((position for position in arena.positions(arena.cap) if edges[:, position.state].any()), None)
        return [*found.route, arena.moves[int(edges[:, found.state].argmax())]] if found else []

    @cached_property
    def applies(self) -> bool:
        """The proof is of the sealed cap, as the game is won above it, and its certificate speaks of each opening."""
        bound, wanted = self.bound, self.translation.of(self.arena.bound)
        alike = bound == wanted if bound is None or wanted is None else 0 <= wanted - bound < self.translation.scale
        return alike and all(self.allowed[state] != _SILENT for state, _, _ in self.arena.openings)

    @property
    def carries_over(self) -> bool:
        """Python's quick forecast of `transfers`."""
        return self.applies and not self.breach and self.shortcut is None

    @cached_property
    def kernel(self) -> Answer:
        return kernel.transferred(self.arena, self._completed)

    @cached_property
    def transfers(self) -> bool:
        return self.applies and self.kernel.code == "ok"

    @property
    def depends_on(self) -> list[str]:
        definitions = (*self.proof.stated_with, *self.proof.definitions) if self.proof else ()
        return formal.rules_among(definitions, [rule.name for rule in self.running.about.rules])
