"""A move with the frames on both sides of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from harness.games.identity import Game
from harness.games.moves import Move
from harness.games.verdict import Step, View


class Transition(NamedTuple):
    before: View
    step: Step

    @property
    def level(self) -> int:
        return self.before.levels + 1


def chained(start: View, steps: Iterable[Step]) -> list[Transition]:
    made = []
    for step in steps:
        made.append(Transition(start, step))
        start = step.view
    return made


@dataclass
class Played:
    """One game within one run."""

    game: Game
    seed: int
    origin: Sequence[Move]
    """The route to the banked state that the run starts from."""
    opening: View
    transitions: list[Transition] = field(default_factory=list)

    def view(self, moves: int | None = None) -> View:
        made = len(self.transitions) if moves is None else moves
        return self.transitions[made - 1].step.view if made else self.opening

    def route(self, moves: int | None = None) -> list[Move]:
        """All that the engine had acted on after this many of the run's moves."""
        return [*self.origin, *(t.step.move for t in self.transitions[:moves] if t.step.effect.reached_game)]


def trace(moves: Iterable[Move]) -> str:
    runs = [(move, len(list(same))) for move, same in groupby(moves)]
    return ", ".join(move + f" x{count}" * (count > 1) for move, count in runs)
