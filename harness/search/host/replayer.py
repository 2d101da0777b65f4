"""The plain engine, drawing on, played from the start each time. It is the reference, and the method of last resort."""

import functools
import marshal
import os
import random
from array import array
from collections.abc import Callable, Iterator
from typing import Any

from arcengine import ActionInput, GameAction, GameState

from harness.games.arena_v1 import Arena, perform
from harness.search.host import clicks, shortcuts
from harness.search.host.clicks import Pointer
from harness.search.host.stage import Edge, Sighting, Stage, frame_hash, grid_of
from harness.search.terms import (
    ALIVE,
    CLICKS,
    FAULT,
    FIRST_CLICK,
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
        shortcuts.let_symbols_through(stage.nodes, stage.facts, {"type"} if stage.symbolic_clicks else set())
        self.arena, self._spent = self._load(), False
        self.opening, self.used, self.layout = b"", 0, ""

    def _load(self) -> Arena:
        stage = self._stage
        arena = Arena(stage.tree, stage.source.class_name, stage.setting | {"cap": self._cap}, shortcuts.HOOKS)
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
        stage = self._stage
        for moves, outcome in self._every_move(snapshot):
            onward = snapshot + _route(lowest(moves))
            yield MOVE, moves, outcome or onward, stage.price(MOVE)
            if stage.resets and outcome == LOSS:
                yield LOSE_AND_RESTART, moves, onward + _route(0), stage.price(LOSE_AND_RESTART)
        if stage.resets:
            yield RESTART, 1, snapshot + _route(0), stage.price(RESTART)

    def _every_move(self, snapshot: bytes) -> Iterator[tuple[int, int]]:
        stage, route = self._stage, [move_at(bit) for bit in array("H", snapshot)]
        left = stage.moves & CLICKS if stage.symbolic_clicks else 0
        for moves in alike_moves(stage, stage.moves & ~left):
            yield moves, self._outcome([*route, move_at(lowest(moves))])
        while left:
            bit = lowest(left)
            moves, outcome = self._afresh(functools.partial(self._click, route, bit, left), stage.setting["cap"])
            if outcome == FAULT:  # The symbols may be to blame.
                moves, outcome = 1 << bit, self._outcome([*route, move_at(bit)])
            yield moves, outcome
            left &= ~moves

    def _outcome(self, moves: list[str]) -> int:
        return int(self._afresh(lambda: self._play(moves)[-1], self._stage.setting["cap"]))

    def _click(self, route: list[str], bit: int, among: int) -> tuple[int, int]:
        self._play(route)
        y, x = divmod(bit - FIRST_CLICK, 64)
        Pointer.at, Pointer.alike = (x, y), among
        try:
            with clicks.noticing_what_is_kept() as point:
                self.arena.perform_action(ActionInput(id=GameAction.ACTION6, data=dict(point)), raw=True)
                self.arena.game._action = None
        except MemoryError:
            raise
        except Exception:
            return 0, FAULT
        return Pointer.alike, _OUTCOMES.get(self.arena._state, ALIVE)


def _route(bit: int) -> bytes:
    return array("H", [bit]).tobytes()


def alike_moves(stage: Stage, moves: int) -> list[int]:
    """Each move by itself, but all clicks as one if the source never looks at where they land."""
    together = 0 if stage.facts.reads_clicks else moves & CLICKS
    return [1 << bit for bit in bits(moves & ~together)] + [together] * bool(together)
