"""The ARC-AGI-3 score in exact fractions, and the count of actions that it rests on. No I/O."""

from collections.abc import Sequence
from decimal import Context, Decimal
from fractions import Fraction
from typing import Generic, TypeVar

from msgspec import Struct

from harness.games.moves import RESET, Move
from harness.games.verdict import Effect, State

LEVEL_CAP = 115

Score = TypeVar("Score", str, float)


def play_score(level_actions: Sequence[int], baselines: Sequence[int]) -> Fraction:
    """Score one play from the actions that each completed level took. A level with 0 actions scores nothing."""
    if not baselines or len(level_actions) > len(baselines):
        return Fraction(0)
    earned = {
        weight: min(Fraction(LEVEL_CAP), 100 * Fraction(baseline, actions) ** 2)
        for weight, (actions, baseline) in enumerate(zip(level_actions, baselines, strict=False), 1)
        if actions and baseline
    }
    weighted = sum((weight * score for weight, score in earned.items()), Fraction(0))
    return min(weighted, Fraction(100 * sum(earned))) / sum(range(len(baselines) + 1))


def fraction_text(number: Fraction) -> str:
    # Through Decimal, because Python refuses to print an integer of more than 4,300 digits.
    return f"{Decimal(number.numerator)}/{Decimal(number.denominator)}"


def fraction_of(text: str) -> Fraction:
    return Fraction(*(int(Decimal(part)) for part in text.split("/")))


def fraction_value(text: str) -> float:
    numerator, denominator = map(Decimal, text.split("/"))
    return float(Context(prec=40).divide(numerator, denominator))


class Figures(Struct, Generic[Score], frozen=True):
    game: str
    plays: int
    levels_completed: int
    """The most that one play gained."""
    actions: int
    resets: int
    uncounted: int
    """Full resets, moves after the game had ended, and moves on which it raised an error."""
    faults: int
    """Those last ones alone."""
    won: bool
    score: Score
    level_actions: tuple[int, ...]
    """Of the best play."""


class GameResult(Figures[str], frozen=True):
    """With the exact score, as it is recorded."""


class Tally:
    """Counts one game's moves within a run. Levels up to `start_level` were gained elsewhere and earn nothing."""

    def __init__(self, game: str, baselines: Sequence[int], start_level: int = 0) -> None:
        self._game, self._baselines, self._start_level = game, baselines, start_level
        self.plays = self.actions = self.resets = self.uncounted = self.faults = self.levels_gained = 0
        self.won = False
        self.score = Fraction(0)
        self._best: tuple[int, ...] = ()

    def begin_play(self, level: int) -> None:
        self.plays += 1
        self._level, self._level_actions, self._spent = level, [0] * level, 0

    def add(self, move: Move, effect: Effect, state: State, levels: int) -> None:
        if not effect.counted:
            self.uncounted += 1
            self.faults += effect is Effect.FAULT
            if effect is Effect.RESTARTED:
                self.begin_play(levels)
            return
        self.actions += 1
        self._spent += 1
        self.resets += move == RESET
        self.won |= state == "WIN"
        if effect is Effect.SOLVED and levels > self._level:
            self._gain(levels)

    def _gain(self, levels: int) -> None:
        # As in the toolkit, one action earns one level's score, however many levels it gains.
        self._level_actions.append(self._spent if levels > self._start_level else 0)
        self._level, self._spent = levels, 0
        self.levels_gained = max(self.levels_gained, levels - self._start_level)
        score = play_score(self._level_actions, self._baselines)
        if (score, len(self._level_actions)) > (self.score, len(self._best)):
            self.score, self._best = score, tuple(self._level_actions)

    def result(self) -> GameResult:
        counts = (self.plays, self.levels_gained, self.actions, self.resets, self.uncounted, self.faults)
        return GameResult(self._game, *counts, self.won, fraction_text(self.score), self._best)
