"""Ties an agent's model to the level that it played, so that a proof about the model is about something."""

from collections.abc import Mapping
from typing import NamedTuple

from harness.agents.body.transitions import Played
from harness.proofs.judge import Named
from harness.worldmodels import formal
from harness.worldmodels.running import Running
from harness.worldmodels.tape import Tape
from harness.worldmodels.terms import Terms, listed
from harness.worldmodels.whole import Opening, Whole
from ledger.errors import BadInput

LEVEL = "Level.lean"
_PAGE, _NO_CAP = 32, 10**9
_WITHIN_A_LEVEL = ("played", "lost")


class Ungrounded(BadInput):
    """A proof about this model would say nothing of the level."""


class _Seen(NamedTuple):
    """A recorded move, as the model reads it."""

    before: Opening
    action: int
    after: Opening | None


class Grounding:
    """Making one checks the model's Python against the plays. `replay` does so for its Lean."""

    def __init__(self, running: Running, played: Played, bound: int | None) -> None:
        if lacking := [*running.about.missing, *["Model.lean"] * ("Model.lean" not in running.model.files)]:
            raise Ungrounded(f"A proof needs a whole model, and this one lacks {', '.join(lacking)}.")
        self._whole, self._bound, self._tape = Whole(running), bound, Tape()
        tape, level = self._tape, played.view().levels + 1
        tape.play(tape.begin(played.opening.levels + 1, played.opening.grid), [t.step for t in played.transitions])
        distinct = running.show(tape)
        self._check_rules(distinct)
        # A RESET may leave hidden state behind, and with it a cheaper win.
        starts = [n for n, node in enumerate(tape.nodes) if node.level == level and node.effect not in _WITHIN_A_LEVEL]
        ((_, budget),) = self._whole.screens(tape, starts[:1])
        self._cap = budget[1] if budget else None
        if bound is not None and (self._cap is None or bound <= self._cap):
            raise Ungrounded("A bound needs `budget` in model.py, and must be above the cap that this reads.")
        self._openings = list(dict.fromkeys(self._positions(starts)))
        here = [node for node in distinct if tape.nodes[tape.nodes[node].parent].level == level]
        self._seen = self._read([node for node in here if tape.nodes[node].effect in _WITHIN_A_LEVEL])
        if not any(seen.after and seen.after[0] != seen.before[0] for seen in self._seen):
            raise Ungrounded("No move that was made on this level changes the model's world, so nothing has tested it.")

    def _check_rules(self, nodes: list[int]) -> None:
        running, tape = self._whole.running, self._tape
        for node, verdicts in zip(nodes, running.judge(tape, nodes), strict=True):
            if (rule := verdicts.replace("E", "F").find("F")) >= 0:
                how = "; ".join(running.difference(tape, node, rule).lines())
                raise Ungrounded(f"{self._named(node)} contradicts the rule {running.rules[rule].name}. {how}")

    def _positions(self, nodes: list[int]) -> list[Opening]:
        screens = self._whole.screens(self._tape, nodes)
        if any((budget[1] if budget else None) != self._cap for _, budget in screens):
            raise Ungrounded("A proof is about one cap, and `budget` reads several on this level.")
        return [(world, budget[0] if budget else 0) for world, budget in screens]

    def _read(self, nodes: list[int]) -> list[_Seen]:
        whole, tape, seen = self._whole, self._tape, []
        befores = self._positions([tape.nodes[node].parent for node in nodes])
        actions = whole.actions([(world, tape.nodes[n].move) for (world, _), n in zip(befores, nodes, strict=True)])
        survived = [node for node in nodes if tape.nodes[node].effect == "played"]
        afters = dict(zip(survived, self._positions(survived), strict=True))
        for node, before, action in zip(nodes, befores, actions, strict=True):
            after = afters.get(node)
            if after == before and tape.frame(node) != tape.frame(tape.nodes[node].parent):
                raise Ungrounded(f"{self._named(node)} changed the screen, and changes nothing in the model.")
            if action is not None:
                seen.append(_Seen(before, action, after))
            elif after != before:
                raise Ungrounded(f"{self._named(node)} did something, and is no action of the model.")
        return list(dict.fromkeys(seen))

    def _named(self, node: int) -> str:
        return f"The recorded {self._tape.nodes[node].move} (transition {self._tape.id(node)})"

    def spec(self) -> dict[str, bytes]:
        """What the statement is made of. The harness writes `Level`, from each frame on which the level began."""
        return formal.spec_of(self._whole.model) | {LEVEL: formal.level_source(self._whole, self._openings)}

    def replay(self, prover: formal.Prover, proof: Mapping[str, bytes]) -> None:
        """The kernel follows each recorded move in `Level.game`. With no bound, the goal must not be empty either."""
        term = Terms("Plays.value")
        values = self._whole.values([at[0] for seen in self._seen for at in (seen.before, seen.after) if at])

        def position(at: Opening) -> str:
            return f"⟨{term(values[at[0]])}, {at[1]:d}⟩"

        cap, view = (_NO_CAP, "Position.state") if self._cap is None else (self._cap, "id")
        cases = [
            f"Plays.agrees {position(before)} {action:d} {f'(some {position(after)})' if after else 'none'}"
            for before, action, after in self._seen
        ]
        pages = [f"List.all {listed(cases[n : n + _PAGE])} id = true" for n in range(0, len(cases), _PAGE)]
        goal = "True" if self._bound else "∃ world, Game.won Level.game world = true"
        stated = [
            "noncomputable def Plays.agrees (here : Position Model.World) (action : Nat)",
            "    (after : Option (Position Model.World)) : Bool :=",
            f"  decide ((Game.move Level.game ({cap:d}) here action).map {view} = after.map {view})",
            *term.lines,
            *(f"def Plays.page{n} : Prop := {page}" for n, page in enumerate(pages)),
            f"def Plays.Hold : Prop := {''.join(f'Plays.page{n} ∧ ' for n in range(len(pages)))}{goal}",
        ]
        steps = [
            f"theorem Plays.ok{n} : Plays.page{n} := by unfold Plays.page{n}; decide +kernel" for n in range(len(pages))
        ]
        parts = "".join(f"Plays.ok{n}, " for n in range(len(pages))) + ("trivial" if self._bound else "goal")
        steps.append(f"theorem Plays.hold : Plays.Hold := ⟨{parts}⟩")
        files = {"Replay.lean": formal.module("Plays" if self._bound else "Plays\nimport Proof", steps)}
        spec = self.spec() | {"Plays.lean": formal.module("Level", stated)}
        answer = prover.ask(spec, Named("Plays.Hold"), files if self._bound else {**proof, **files}, "Plays.hold")
        if answer.code != "ok":
            also = "" if self._bound else f", or Proof.lean lacks `theorem goal : {goal}`"
            raise Ungrounded(f"Model.lean does not make the recorded moves as model.py does{also}. {answer.reason}")
