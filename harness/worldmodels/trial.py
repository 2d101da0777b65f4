"""One model held against one sealed level. Each finding is worked out when it is first asked for."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from msgspec import Struct

from harness.games.moves import Move
from harness.proofs.checker import Answer
from harness.proofs.graph import UNREACHED
from harness.worldmodels import formal
from harness.worldmodels.arena import Arena, Numbers
from harness.worldmodels.formal import MOST_ROWS, Prover
from harness.worldmodels.receipts import Translation
from harness.worldmodels.running import STEP, Difference, Running
from harness.worldmodels.whole import MOST_WORLDS, Opening, Solution, Whole
from ledger.errors import CannotCheck

_SILENT = -(1 << 50)


class Disagreement(Struct, frozen=True):
    play: list[Move]
    """From the start of the sealed game. The last move is the one that the model gets wrong."""
    rules: list[str]
    """Those that it contradicts. `step` alone means that no named rule covers the fault."""
    difference: Difference

    def __str__(self) -> str:
        lines = [f"{', '.join(self.play)}. At fault: {', '.join(self.rules)}", *self.difference.lines()]
        return "\n  ".join(line.replace("\n", " ") for line in lines)


class Breach(Struct, frozen=True):
    """A real play within the cap that ends where the certificate says that none can."""

    play: list[Move]
    used: int
    allowed: int | None
    """The least that the certificate allows there. None if it rules the state out."""


def disagreement(running: Running, arena: Arena, nodes: Sequence[int]) -> Disagreement | None:
    """The shortest play to one of these nodes on which a rule is FALSE or ERR."""
    running.show(arena.tape)
    rows = zip(nodes, running.judge(arena.tape, nodes), strict=True)
    if not (failing := [(len(arena.tape.path(node)), node, row) for node, row in rows if row.strip("TN")]):
        return None
    _, node, row = min(failing)
    broken = [number for number, verdict in enumerate(row) if verdict in "FE"]
    named = [name for number in broken if (name := running.rules[number].name) != STEP]
    return Disagreement(arena.tape.route(node), named or [STEP], running.difference(arena.tape, node, broken[-1]))


class Trial:
    def __init__(
        self, running: Running, arena: Arena, prover: Prover, translation: Translation = Translation()
    ) -> None:
        self.running, self.whole, self.model = running, Whole(running), running.model
        self.arena, self.prover, self.translation = arena, prover, translation
        self.stated = "certificate.py" in self.model.files

    def _worlds(self, nodes: Sequence[int]) -> list[int]:
        self.running.show(self.arena.tape)
        return [world for world, _ in self.whole.screens(self.arena.tape, nodes)]

    @cached_property
    def _opening_worlds(self) -> list[int]:
        return self._worlds([node for _, _, node in self.arena.openings])

    @cached_property
    def openings(self) -> list[Opening]:
        counters = [used * self.translation.scale for _, used, _ in self.arena.openings]
        return list(dict.fromkeys(zip(self._opening_worlds, counters, strict=True)))

    @cached_property
    def solution(self) -> Solution:
        if not (solution := self.whole.solve(self.openings)):
            raise CannotCheck(f"The model has more than {MOST_WORLDS:,} worlds here. Give it a certificate.py.")
        return solution

    @cached_property
    def bound(self) -> int | None:
        """The least cap that wins, as the model's proof has it."""
        return self.running.ask("reasoning.stated_bound", tuple[int | None])[0] if self.stated else self.solution.bound

    @property
    def bound_correct(self) -> bool:
        return self.bound == self.translation.of(self.arena.bound)

    @cached_property
    def certificate(self) -> tuple[str, list[int]]:
        """What Python finds wrong with the certificate, within the model, and the worlds that it is about."""
        if not self.stated:
            return "", [world for world, _ in self.solution.least]
        return self.running.ask("reasoning.certificate_fault", tuple[str, list[int]], self.openings, MOST_WORLDS)

    @cached_property
    def proof(self) -> Answer | None:
        """The kernel's answer on the model's own proof. None if there is no Lean to ask it about."""
        if not self.model.lean("Model"):
            return None
        if not (files := self.model.lean("Proof")):
            if len(self.solution.least) > MOST_ROWS:
                return None
            files = {"Proof.lean": formal.proof_source(formal.table_proof(self.whole, self.openings, self.solution))}
        return self.prover.impossibility(self.model, formal.level_source(self.whole, self.openings), files, self.bound)

    @cached_property
    def lean_differs(self) -> int | None:
        """On how many moves from the certificate's first worlds Lean and Python differ."""
        if not self.model.lean("Model"):
            return None
        outcomes = self.whole.outcomes(self.certificate[1][:MOST_ROWS])
        cases = [(world, action) for world, each in outcomes.items() for action in range(len(each))]
        return len(self.prover.differences(self.whole, cases))

    @cached_property
    def _followed(self) -> tuple[Numbers, Numbers]:
        """Each state's world when the model is carried along the graph, and the edges at which the two part."""
        arena, (least, targets, paid) = self.arena, self.arena.taken
        table = np.empty((len(least), 1 + 2 * len(targets)), np.int32)
        table[:, 0], table[:, 1::2], table[:, 2::2] = least, targets.T, paid.T
        terms = {
            "states": len(least),
            "moves": arena.moves,
            "cap": self.translation.of(arena.bound),
            "scale": self.translation.scale,
            "openings": list(zip([state for state, _, _ in arena.openings], self._opening_worlds, strict=True)),
        }
        found = self.running.ask("reasoning.follow", tuple[list[int], list[int]], terms, payload=table.tobytes())
        images, parted = (np.array(numbers, np.int64) for numbers in found)
        if len(images) != len(least) or ((parted < 0) | (parted >= targets.size)).any():
            raise CannotCheck(f"The model {self.model.name} sent something other than a world for each state.")
        return images, parted

    @cached_property
    def missed_win(self) -> Disagreement | None:
        return disagreement(self.running, self.arena, self.arena.win)

    @cached_property
    def sufficient_cover(self) -> bool:
        """Whether the model reproduces every win at the least cap that the graph holds."""
        parted = self._followed[1]
        return not self.missed_win and not (len(parted) and self.arena.winning.T.ravel()[parted].any())

    @cached_property
    def disagreement(self) -> Disagreement | None:
        arena = self.arena
        found = disagreement(self.running, arena, [*arena.win, *(arena.framed.transitions if arena.framed else ())])
        if (found and arena.framed) or not len(parted := self._followed[1]):
            return found
        columns = dict(divmod(edge, len(arena.moves)) for edge in parted[::-1].tolist())
        if not (
            first := next((position for position in arena.positions(arena.bound) if position.state in columns), None)
        ):
            return found
        play = [*first.route, arena.moves[columns[first.state]]]
        unshown = Disagreement(
            play, [STEP], Difference("No frame shows it, but the move's price or its next state differs.")
        )
        return disagreement(self.running, arena, [*arena.win, *arena.tape.path(arena.play(play))]) or unshown

    @cached_property
    def allowed(self) -> Numbers:
        """For each state, the least counter that the certificate allows, in the game's units."""
        if framed := self.arena.framed:
            images = np.full(self.arena.graph.states, -1)
            images[framed.unfolded.states[::-1]] = self._worlds(framed.nodes)[::-1]
        else:
            images = self._followed[0]
        worlds = images.tolist()
        known = self.whole.stated_least([w for w in worlds if w >= 0]) if self.stated else dict(self.solution.least)
        values = np.array([_SILENT if (value := known.get(world)) is None else value for world in worlds], np.int64)
        return np.where(values == _SILENT, _SILENT, -(-values // self.translation.scale))

    @cached_property
    def completed(self) -> int:
        """The states within the cap of which the certificate says nothing. They get the engine's own values."""
        return int(np.count_nonzero((self.allowed == _SILENT) & (self.arena.least < UNREACHED)))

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
        edges = arena.shortcuts(np.where(self.allowed == _SILENT, arena.least, self.allowed))
        if not edges.any():
            return None
        found = next((position for position in arena.positions(arena.cap) if edges[:, position.state].any()), None)
        return [*found.route, arena.moves[int(edges[:, found.state].argmax())]] if found else []

    @cached_property
    def applies(self) -> bool:
        """The proof's cap is no lower than the sealed one, and its certificate speaks of each opening."""
        wanted = self.translation.of(self.arena.bound)
        reaches = self.bound is None or (wanted is not None and self.bound > wanted - self.translation.scale)
        return reaches and all(self.allowed[state] != _SILENT for state, _, _ in self.arena.openings)

    @property
    def carries_over(self) -> bool:
        return self.applies and not self.breach and self.shortcut is None

    @cached_property
    def transfers(self) -> bool:
        return self.carries_over and self.arena.kernel(self.allowed).code == "ok"

    @property
    def depends_on(self) -> list[str]:
        definitions = (*self.proof.stated_with, *self.proof.definitions) if self.proof else ()
        return formal.rules_among(definitions, [rule.name for rule in self.running.about.rules])
