"""Shows tapes to a model in the order of play, so that it has said what it expects of a move before it sees more."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from harness.games.moves import Move
from harness.progress import Progress
from harness.worldmodels.forecasts import Forecast
from harness.worldmodels.kit import EFFECTS
from harness.worldmodels.tape import Tape

CHUNK = 250

Sight = tuple[int, Move, int, int]
"""The screen before (or -1), the move, the level and the number of the frame."""
Question = tuple[int, Move]
Shown = tuple[int, Move, str, int]
"""A transition between two screens."""
Advance = Callable[[Sequence[Sight], Sequence[Question], bytes], tuple[list[int], list[Forecast]]]


@dataclass
class _Reel:
    sights: list[int] = field(default_factory=list)
    """For each node of a tape."""
    seen: set[Shown] = field(default_factory=set)


class Showing:
    """A screen is a frame, a level and a memory. It goes by the number of the first sight that gave it."""

    def __init__(self, advance: Advance, *, predicts: bool) -> None:
        self._advance, self._predicts = advance, predicts
        self._reels: dict[Tape, _Reel] = {}
        self._frames: dict[bytes, int] = {}
        self._unsent: dict[int, bytes] = {}
        self._sights: dict[Sight, int] = {}
        self._screens: list[int] = []
        self._alike: dict[tuple[int, int, int], int] = {}
        self.forecasts: dict[Question, Forecast] = {}

    def screen(self, tape: Tape, node: int) -> int:
        """Until the model has answered for it, a sight is like no other."""
        sight = self._reels[tape].sights[node] if node >= 0 else -1
        return self._screens[sight] if 0 <= sight < len(self._screens) else sight

    def transition(self, tape: Tape, node: int) -> Shown:
        parent, move, effect, _, _ = tape.nodes[node]
        return self.screen(tape, parent), move, effect, self.screen(tape, node)

    def show(self, tape: Tape, settled: int, progress: Progress) -> list[int]:
        """Give the new nodes whose transitions repeat no earlier one. Those below `settled` need no forecast."""
        reel = self._reels.setdefault(tape, _Reel())
        new, done = range(len(reel.sights), len(tape.nodes)), 0
        reel.sights += [-1] * len(new)
        waves = _waves(tape, new, settled if self._predicts else new.stop)
        for wave, following in pairwise([*waves, []]):
            sights = [sight for node in wave if (sight := self._sight(tape, node))]
            moves = [tape.nodes[node] for node in following if tape.nodes[node].effect in EFFECTS]
            self.ask(sights, [(self.screen(tape, node.parent), node.move) for node in moves])
            if len(new) > CHUNK:
                progress("forecasts", done := done + len(wave), len(new))
        distinct = []
        for node in new:
            if tape.nodes[node].effect in EFFECTS and (shown := self.transition(tape, node)) not in reel.seen:
                reel.seen.add(shown)
                distinct.append(node)
        return distinct

    def _sight(self, tape: Tape, node: int) -> Sight | None:
        """None if the model has had the same before."""
        parent, move, _, level, _ = tape.nodes[node]
        if (frame := tape.frame(node)) not in self._frames:
            self._unsent[len(self._frames)] = frame
            self._frames[frame] = len(self._frames)
        sight, count = (self.screen(tape, parent), move, level, self._frames[frame]), len(self._sights)
        self._reels[tape].sights[node] = self._sights.setdefault(sight, count)
        return sight if len(self._sights) > count else None

    def ask(self, sights: Sequence[Sight], questions: Sequence[Question]) -> None:
        questions = [question for question in dict.fromkeys(questions) if question not in self.forecasts]
        for some, asked in _messages(sights, questions):
            frames = b"".join(self._unsent.pop(frame, b"") for *_, frame in some)
            memories, forecasts = self._advance(some, asked, frames)
            for (_, _, level, frame), memory in zip(some, memories, strict=True):
                self._screens.append(self._alike.setdefault((frame, level, memory), len(self._screens)))
            for (start, move), forecast in zip(asked, forecasts, strict=True):
                self.forecasts.setdefault((self._screens[start], move), forecast)


def _waves(tape: Tape, new: range, settled: int) -> list[list[int]]:
    """The settled nodes, and then the others, each one wave after its parent."""
    waves: list[list[int]] = [[]]
    depths: dict[int, int] = {}
    for node in new:
        depth = depths[node] = 0 if node < settled else depths.get(tape.nodes[node].parent, 0) + 1
        if depth == len(waves):
            waves.append([])
        waves[depth].append(node)
    return waves


def _messages(
    sights: Sequence[Sight], questions: Sequence[Question]
) -> Iterator[tuple[Sequence[Sight], Sequence[Question]]]:
    for first in range(0, len(sights) + len(questions), CHUNK):
        skipped = first - len(sights)
        yield sights[first : first + CHUNK], questions[max(skipped, 0) : max(skipped + CHUNK, 0)]
