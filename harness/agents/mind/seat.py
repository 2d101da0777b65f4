"""The agent's place at one game: what it has seen and written, and the only way in which it moves."""

from collections.abc import Sequence
from hashlib import sha256
from itertools import takewhile
from typing import Literal

from harness.agents.body import perception, planning
from harness.agents.body.transitions import Transition, trace
from harness.agents.claude import Claude
from harness.agents.cloning import CloneProbe
from harness.agents.mind.knowledge import Knowledge
from harness.agents.mind.tape import Blocked, Tape
from harness.agents.mind.workshop import Workshop
from harness.agents.receipts import Promise
from harness.games.moves import RESET, Move, parse_moves
from harness.games.verdict import Effect, Step, View
from harness.runs.state import MIN_UNCOUNTED
from harness.search.clone import Clone, Diverged
from ledger.errors import BadInput

_DESCRIBED = 12
_ENDINGS = {
    Effect.SOLVED: "the level is won",
    Effect.LOST: "the level is lost",
    Effect.HELD: "the level is at its start already",
    Effect.IGNORED: "the game has ended, and ignored it",
    Effect.FAULT: "the game raised an error",
    Effect.RESTARTED: "the whole game began again",
}


class Seat:
    def __init__(self, tape: Tape, settings: Claude, game: str, workshop: Workshop) -> None:
        self.tape, self.settings, self.game, self.workshop = tape, settings, game, workshop
        self.played = tape.open(game)
        self.knowledge = Knowledge(tape, settings, self.played)
        self.scratchpad = ""
        self.traces: dict[int, str] = {}
        self.barred = ""
        """Why no move is allowed just now."""
        self.examined = self.owes_reset = False
        """In an exam, a loss or a RESET ends the attempt, and the harness's own RESET begins the next."""
        self._clone: Clone | None = None
        self._followed, self._faithful = 0, dict[int, bool]()
        self._counted = self._free = 0

    @property
    def view(self) -> View:
        return self.played.view()

    @property
    def level(self) -> int:
        return self.view.levels + 1

    @property
    def moves_left(self) -> int:
        budget = self.tape.run.registered.receipt.budget_actions
        return budget - self._counted if self._free < max(budget, MIN_UNCOUNTED) else 0

    @property
    def over(self) -> bool:
        return self.view.state == "WIN" or self.moves_left <= 0

    def on_this_level(self) -> list[Transition]:
        return list(takewhile(lambda t: t.level == self.level, reversed(self.played.transitions)))[::-1]

    def status(self) -> str:
        view = self.view
        state = {"WIN": " The game is won.", "GAME_OVER": " The level is lost."}.get(view.state, "")
        controls = ", ".join(f"ACTION{action}" for action in view.available)
        won = f"Levels won: {view.levels} of {view.win_levels}."
        return f"{won}{state} Actions left: {self.moves_left}. Controls: {controls}."

    def board(self) -> str:
        return f"{self.status()}\n{perception.text(self.view.grid)}"

    def recap(self) -> str:
        """All that a context which begins here needs."""
        parts = [self.board(), self.knowledge.brief(), self.wins()]
        parts += [self.scratchpad and f"Your scratchpad:\n{self.scratchpad}", self.workshop.listing()]
        return "\n\n".join(filter(None, parts))

    def wins(self) -> str:
        return "\n".join(f"Level {level} was won by: {moves:.2000}" for level, moves in self.traces.items())

    def step(self, move: Move) -> Step:
        self.workshop.before_a_move()
        step = self.tape.play(self.played, move)
        self._counted, self._free = self._counted + step.effect.counted, self._free + (not step.effect.counted)
        self.knowledge.compare(self.played.transitions[-1])
        if step.view.state == "GAME_OVER" and self.examined:
            self.barred = "This attempt is over."
        if step.effect is Effect.SOLVED:
            earlier = reversed(self.played.transitions[:-1])
            since = takewhile(lambda t: t.step.effect is Effect.PLAYED, earlier)
            self.traces[step.view.levels] = trace([*reversed([t.step.move for t in since]), move])
        return step

    def pay_reset(self) -> None:
        if self.owes_reset:
            self.step(RESET)
            self.owes_reset = False

    def act(self, moves: Sequence[Move]) -> str:
        """Make the moves, up to the first that ends a level, and say what they did."""
        self._check_allowed()
        start, level, notes = len(self.played.transitions), self.level, []
        for move in moves[: self.moves_left]:
            if move == RESET and self.examined:
                self.barred = "You have given up this attempt."
                notes.append(self.barred)
                break
            try:
                self.pay_reset()
                if self.over or self.step(move).effect not in (Effect.PLAYED, Effect.RESET):
                    break
            except Blocked as refusal:  # Its text names the rule, which a hunter is yet to be asked for.
                notes.append(f"{move} was not made. {'The gate is shut.' if self.settings.hunt else refusal}")
                break
        made = self.played.transitions[start:]
        notes += [f"{len(made)} of {len(moves)} moves were made."] * (len(made) < len(moves))
        notes += self.knowledge.news()
        arrived = self.level != level and not self.over
        after = [self.board(), self.knowledge.brief()] if arrived else [self.status()]
        return "\n".join(filter(None, [narrate(made), *notes, *after]))

    def carry_out(self, steps: Sequence[Step], by: Literal["plan", "cold_solve"]) -> str:
        """Make moves that the clone has made, and compare where they lead."""
        self._check_allowed()
        if len(steps) > self.moves_left:
            raise BadInput(f"That takes {len(steps)} actions, and {self.moves_left} are left. No move was made.")
        promised = steps[-1].view.grid
        self.tape.record(Promise(game=self.game, by=by, moves=len(steps), frame=sha256(promised).hexdigest()))
        said = self.act([step.move for step in steps])
        return said if self.view.grid == promised else f"{said}\nThe live game did not end where the clone did."

    def solve_cold(self) -> None:
        """Win what search alone can, level after level."""
        while not self.over and self._is_faithful():
            found = self.tape.outside("cold_solve", self._search)
            steps = planning.progress(self.clone(), parse_moves(found, "The cold solve"))
            if not 0 < len(steps) <= self.moves_left:
                return
            level = self.level
            self.carry_out(steps, "cold_solve")
            if self.level == level:
                return

    def _search(self) -> str:
        return "\n".join(planning.cold_solve(self.clone(), self.settings.cold_solve))

    def clone(self) -> Clone:
        if not self._is_faithful():
            raise BadInput("On this level the clone does not behave as the live game does, so it is not available.")
        assert self._clone
        return self._clone

    def _is_faithful(self) -> bool:
        route = self.played.route()
        if not self._clone:
            self._clone = Clone(self.played.game, route, self.played.seed, self.tape.run.registered.receipt.mode)
        elif route[self._followed :]:
            self._clone.advance(route[self._followed :], "practice")
        self._followed = len(route)
        if self.level not in self._faithful:
            try:
                self._clone.probe(self.view)
                self._faithful[self.level] = True
            except Diverged:
                self._faithful[self.level] = False
            self.tape.record(CloneProbe(game=self.game, levels=self.view.levels, faithful=self._faithful[self.level]))
        return self._faithful[self.level] and self._clone.view == self.view

    def _check_allowed(self) -> None:
        if self.barred or self.over:
            raise BadInput(f"No move was made. {self.barred or self.status()}")

    def close(self) -> None:
        if self._clone:
            self._clone.close()


def narrate(transitions: Sequence[Transition]) -> str:
    """The last few in full, and any that ended something."""
    lines, skipped = [], max(0, len(transitions) - _DESCRIBED)
    for number, (before, step) in enumerate(transitions, 1):
        if step.effect in _ENDINGS:
            lines.append(f"{number}. {step.move}: {_ENDINGS[step.effect]}")
        elif number > skipped:
            lines.append(f"{number}. {step.move}: {perception.difference(before.grid, step.view.grid)}")
    return perception.listed(lines)
