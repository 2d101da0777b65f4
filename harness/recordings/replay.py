"""Holds a recording against the plain engine. Both `import` and the audit decide through this."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from harness.games.catalogue import catalogue
from harness.games.host.client import HostLimits
from harness.games.identity import Game
from harness.games.moves import MOVE_PATTERN, RESET, Move
from harness.games.player import Player
from harness.games.scoring import GameResult, Tally
from harness.games.verdict import Effect, Mode, State, Step
from harness.recordings.model import NO_FRAME, Recording, Row, digest
from harness.text import counted
from ledger.errors import CannotCheck

_OTHER_SEEDS = (1, 2, 3)


@dataclass(frozen=True)
class Divergence:
    at: int
    """The line or step."""
    reason: str
    unexplained: bool = False
    """The row lost its move, and none was offered for it. A replay cannot show that there is none."""


@dataclass(frozen=True)
class Replayed:
    """The figures cover the moves before any divergence."""

    result: GameResult
    state: State
    """WIN if any play won, else the last."""
    frames: int
    """How many recorded frames the engine reproduced."""
    divergence: Divergence | None


def mismatch(row: Row, step: Step) -> str | None:
    """Say how the engine's step differs from the row, apart from the grids before the last."""
    if row.state not in (None, step.view.state):
        return f"the state is recorded as {row.state}, and the engine gives {step.view.state}"
    if row.levels not in (None, step.view.levels):
        return f"it records {counted(row.levels, 'level')} as completed, and the engine gives {step.view.levels}"
    if row.frame == NO_FRAME and step.effect is not Effect.IGNORED:
        return "no frame is recorded, and the engine draws one"
    if row.frame and row.frame != (drawn := digest(step.view.grid)):
        return f"the recorded frame ({row.frame:.12}) is not the one that the engine draws ({drawn:.12})"
    if row.same_play and step.effect is Effect.RESTARTED:
        return "the play is recorded as going on, and the engine begins a new one"
    return None


def replay(
    game: Game, recording: Recording, mode: Mode, inferred: Sequence[Move] = (), limits: HostLimits = HostLimits()
) -> Replayed:
    """`inferred` has a move for each row that lost its own, in order. It may stop short."""
    supply = iter(inferred)
    wanted = [row.move or next(supply, "") for row in recording.rows]
    moves = list(takewhile(re.compile(MOVE_PATTERN).match, wanted))
    chance = _Chance(game, moves, mode, limits)
    tally, frames = Tally(game.identity.id, game.identity.baselines), 0

    def ended(row: Row | None = None, problem: str = "", unexplained: bool = False) -> Replayed:
        divergence = Divergence(row.at, f"At {recording.place(row.at)}, {problem}.", unexplained) if row else None
        return Replayed(tally.result(), "WIN" if tally.won else last.view.state, frames, divergence)

    with Player(game, 0, limits) as player:
        last = Step(RESET, Effect.RESET, player.view)
        tally.begin_play(last.view.levels)
        if opening := recording.opening:
            if problem := mismatch(opening, last):
                chance.rule_out(0)
                return ended(opening, f"the opening, {problem}")
            frames += bool(opening.frame)
        steps = player.play(moves, mode, all_grids=any(row.animation for row in recording.rows))
        for number, (row, step) in enumerate(zip(recording.rows, steps, strict=False), 1):
            if problem := mismatch(row, step):
                chance.rule_out(number)
            elif row.move and _other_animation(row, step) and not chance.moves_animation(number):
                problem = "the last grid is the engine's, and those before it are not"
            if problem:
                return ended(row, f"move {number} ({step.move}), {problem}")
            tally.add(step.move, step.effect, step.view.state, step.view.levels)
            last, frames = step, frames + bool(row.frame)
    if len(moves) < len(wanted):
        row, move, number = recording.rows[len(moves)], wanted[len(moves)], len(moves) + 1
        if not move:
            return ended(row, f"move {number}, no move leads from the frames before it to the recorded one", True)
        return ended(row, f"move {number} ({move}) is no click on the 64 by 64 grid, so the ARC service refuses it")
    if recording.ending and (problem := mismatch(recording.ending, last)):
        chance.rule_out(len(moves))
        return ended(recording.ending, f"the stated result, {problem}")
    return ended()


def _other_animation(row: Row, step: Step) -> bool:
    return step.effect is not Effect.HELD and row.animation not in (None, digest(step.grids))


@dataclass
class _Chance:
    """Recordings carry no seed, so what changes with the seed cannot be held against them."""

    game: Game
    moves: Sequence[Move]
    mode: Mode
    limits: HostLimits

    def rule_out(self, number: int) -> None:
        # A catalogued game is known to replay, and no doubt about it may soften a rejection.
        if self.game.identity not in catalogue() and any(len(views) > 1 for views, _ in self._seen[: number + 1]):
            raise CannotCheck(f"{self.game.identity.id} depends on chance, and the recording does not give the seed.")

    def moves_animation(self, number: int) -> bool:
        return len(self._seen[number][1]) > 1

    @functools.cached_property
    def _seen(self) -> list[tuple[set[int], set[int]]]:
        """For the opening and each move, hashes of the views and of the animations that the seeds give."""
        seen: list[tuple[set[int], set[int]]] = [(set(), set()) for _ in range(len(self.moves) + 1)]
        for seed in (0, *_OTHER_SEEDS):
            with Player(self.game, seed, self.limits) as player:
                seen[0][0].add(hash(player.view))
                for number, step in enumerate(player.play(self.moves, self.mode, all_grids=True), 1):
                    seen[number][0].add(hash(step.view))
                    seen[number][1].add(hash(step.grids))
        return seen
