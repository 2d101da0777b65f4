"""The plain engine, drawing on, played from the start each time. It is the reference, and the method of last resort."""

import marshal
import os
import random
from array import array
from collections.abc import Callable, Iterator
from typing import Any

from arcengine import GameState

from harness.games.arena_v1 import Arena, perform
from harness.search.host.stage import Edge, Sighting, Stage, frame_hash, grid_of
from harness.search.terms import (
    ALIVE,
    CLICKS,
    FAULT,
    LOSE_AND_RESTART,
    LOSS,
    MOVE,
    RESTART,
    WIN,
    bit_of,
    bits,
    lowest,
    move_at,
)

_OUTCOMES = {GameState.WIN: WIN, GameState.GAME_OVER: LOSS}


def in_a_copy(work: Callable[[], Any]) -> Any:
    """Run `work` in a fork of this process. Raises BlockingIOError where forks are forbidden."""
    reading, writing = os.pipe()
    chance = random.getstate()
    with open(reading, "rb") as answer, open(writing, "wb") as question:  # noqa: PTH123
        if not (pid := os.fork()):
            try:
                random.setstate(chance)  # Python seeds it anew in a fork.
                question.write(marshal.dumps(work()))
                question.flush()
            finally:
                os._exit(0)
        question.close()
        data = answer.read()
    os.waitpid(pid, 0)
    if not data:
        raise ChildProcessError("it died, or ran out of memory")
    return marshal.loads(data)


class Replayer:
    """Its snapshots are routes, so no two states are ever merged."""

    def __init__(self, stage: Stage) -> None:
        self._stage, self._cap = stage, stage.setting["cap"]
        self.arena, self._spent = self._load(), False
        self.opening, self.used, self.layout = b"", 0, ""

    def _load(self) -> Arena:
        stage = self._stage
        arena = Arena(stage.tree, stage.source.class_name, stage.setting | {"cap": self._cap})
        perform(arena, "RESET")
        return arena

    def _afresh(self, work: Callable[[], Any], cap: int | None) -> Any:
        if self._spent or cap != self._cap:
            self._cap = cap
            self.arena, self._spent = self._load(), False
        try:
            return in_a_copy(work)
        except BlockingIOError:
            self._spent = True
            return work()

    def _play(self, moves: list[str]) -> list[int]:
        outcomes = []
        for move in moves:
            try:
                perform(self.arena, move)
                outcomes.append(_OUTCOMES.get(self.arena._state, ALIVE))
            except MemoryError:
                raise
            except Exception:
                outcomes.append(FAULT)
            if outcomes[-1] in (WIN, FAULT):
                break
        return outcomes

    def probe(self, moves: list[str], cap: int | None, *, later_levels: bool = False) -> Sighting:
        def look() -> tuple[Any, ...]:
            if any((outcomes := self._play(moves))[-1:]) and not later_levels:
                return (outcomes,)
            return (
                outcomes,
                frame_hash(self.arena.frames[-1]),
                self._stage.digest(self.arena, later_levels=later_levels),
            )

        return Sighting(*self._afresh(look, cap))

    def show(self, snapshot: bytes, moves: list[str]) -> tuple[bytes | int, bytes]:
        route = [*array("H", snapshot), *map(bit_of, moves)]

        def look() -> tuple[int, bytes]:
            return self._play([move_at(bit) for bit in route])[-1], grid_of(self.arena.frames[-1])

        outcome, grid = self._afresh(look, self._stage.setting["cap"])
        return outcome or array("H", route).tobytes(), grid

    def expand(self, snapshot: bytes) -> Iterator[Edge]:
        stage, reset = self._stage, array("H", [0]).tobytes()
        for moves in alike_moves(stage):
            bit = lowest(moves)
            target, _ = self.show(snapshot, [move_at(bit)])
            yield MOVE, moves, target, stage.price(MOVE)
            if stage.resets and target == LOSS:
                yield LOSE_AND_RESTART, moves, snapshot + array("H", [bit, 0]).tobytes(), stage.price(LOSE_AND_RESTART)
        if stage.resets:
            yield RESTART, 1, snapshot + reset, stage.price(RESTART)


def alike_moves(stage: Stage) -> list[int]:
    """Each move by itself, but all clicks as one if the source never looks at where they land."""
    together = 0 if stage.facts.reads_clicks else stage.moves & CLICKS
    return [1 << bit for bit in bits(stage.moves & ~together)] + [together] * bool(together)
