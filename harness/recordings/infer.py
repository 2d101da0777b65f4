"""Finds moves that give the frames of a recording that lost its own. What it finds counts only once it is replayed."""

import functools
import heapq
import itertools
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from harness.games.host.client import Connection, HostLimits, connect
from harness.games.identity import Game
from harness.games.moves import CLICK, MOVE_PATTERN, RESET, Move, make_move, move_parts
from harness.games.player import Player
from harness.games.verdict import Mode, Reply, Step, View, classify
from harness.progress import Progress, silent
from harness.recordings.model import Pictured, Recording, Row, digest
from harness.recordings.replay import mismatch
from ledger.errors import CannotCheck

PATIENCE = 5000
"""How many tries in a row may fail to explain one more frame."""

_KEYS = [make_move(action) for action in (1, 2, 3, 4, 5, 7)]
_FIRST_CLICKS, _SUGGESTED_FIRST, _MOST_AT_ONCE = 8, 24, 128
_REACH = 8
# In tries: how far one more frame puts a route ahead, and how far each earlier fit for that frame sets it back.
_AHEAD, _BEHIND = 256, 128


@functools.cache
def _coarse_to_fine() -> list[int]:
    """Every cell, in an order that meets large things early."""
    lattices = (itertools.product(range(gap // 2, 64, gap), repeat=2) for gap in (16, 8, 4, 2, 1))
    return list(dict.fromkeys(64 * y + x for lattice in lattices for x, y in lattice))


def _clicks(before: bytes, picture: bytes | None) -> Iterator[Move]:
    """Every click. Those on cells that changed come first, then the others by their distance from such a cell."""
    import numpy as np  # Every audit imports this module, and few need it.

    grids = np.frombuffer(zlib.decompress(picture) if picture else before, np.int8).reshape(-1, 64, 64)
    near = (grids != np.frombuffer(before, np.int8).reshape(64, 64)).any(axis=0)
    nearness = near.astype(int)
    for _ in range(_REACH):
        near = np.lib.stride_tricks.sliding_window_view(np.pad(near, 1), (3, 3)).any(axis=(2, 3))
        nearness += near
    cells = np.array(_coarse_to_fine())
    for cell in cells[np.argsort(-nearness.ravel()[cells], kind="stable")].astype(np.int16):
        yield make_move(CLICK, int(cell) % 64, int(cell) // 64)


@dataclass(frozen=True)
class Guess:
    at: int
    move: Move
    also: tuple[Move, ...] = ()
    """Other moves that were seen to give the same frame."""

    @property
    def ambiguous(self) -> bool:
        """The search stops at the first clicks that fit, so a click is never known to be the only one."""
        return bool(self.also) or move_parts(self.move)[0] == CLICK


@dataclass(eq=False)
class _Route:
    """Moves that give the first `depth` frames."""

    view: View
    depth: int = 0
    parent: "_Route | None" = None
    guess: Guess | None = None
    rank: int = 0
    tried: int = 0
    children: int = 0
    untried: Iterator[Move] | None = field(default=None, repr=False)

    def since(self, ancestor: "_Route | None") -> list[Guess]:
        guesses, route = [], self
        while route is not ancestor and route.parent and route.guess:
            guesses.append(route.guess)
            route = route.parent
        return guesses[::-1]


class _Prober:
    """A game in the host, which is brought to whichever route is being extended."""

    def __init__(self, game: Game, mode: Mode, limits: HostLimits) -> None:
        self._game, self._mode, self._limits = game, mode, limits
        self._host: Connection | None = None
        self._route: _Route | None = None
        self.cost = 0
        """In tries."""

    def suggestions(self, route: _Route) -> list[Move]:
        points, _ = self._ask(route, [], suggest=True).receive(list[tuple[int, int]])
        return [make_move(CLICK, x, y) for x, y in points if 0 <= x < 64 and 0 <= y < 64]

    def steps(self, route: _Route, moves: list[Move]) -> Iterator[Step]:
        host = self._ask(route, moves)
        self.cost += len(moves)
        for move in moves:
            yield classify(route.view, move, *host.receive(Reply), self._mode)

    def _ask(self, route: _Route, moves: list[Move], suggest: bool = False) -> Connection:
        if self._host and self._route in (route, route.parent):
            make = [guess.move for guess in route.since(self._route)]
        else:
            self.close()
            self._host = connect(self._game, "harness.recordings.probe", 0, self._limits)
            make = [guess.move for guess in route.since(None)]
            self.cost += 10 + len(make) // 8
        self._route, self._host.seconds = route, self._limits.seconds + len(make) / 20
        keep_progress = self._mode == "competition"
        self._host.send({"make": make, "suggest": suggest, "try": moves, "keep_progress": keep_progress})
        return self._host

    def close(self) -> None:
        if self._host:
            self._host.close()


def infer(
    game: Game, recording: Recording, mode: Mode, limits: HostLimits = HostLimits(), progress: Progress = silent
) -> list[Guess]:
    """A guess for each row that lost its move. If there are fewer, every way to go on was tried and none fits.

    The moves tried are RESET, ACTION1 to ACTION7, and all 4,096 clicks where the game offers clicks, or else one.
    """
    rows = recording.rows
    if any(row.move is None and row.frame is None for row in rows):
        raise CannotCheck("It has neither the moves nor the frames from which to infer them.")
    with Player(game, 0, limits) as player:
        best = _Route(player.view)
    prober, order = _Prober(game, mode, limits), itertools.count()
    pictures = recording.pictures if isinstance(recording, Pictured) else {}
    queue = [(0, next(order), best)]
    try:
        while queue and best.depth < len(rows):
            if prober.cost > PATIENCE:
                raise CannotCheck(
                    f"It lost its moves, and {PATIENCE} tries found none that give the frame at "
                    f"{recording.place(rows[best.depth].at)}. That does not show that there are none."
                )
            route = heapq.heappop(queue)[2]
            for again in _extend(route, rows[route.depth], prober, pictures):
                heapq.heappush(queue, (again.tried + _BEHIND * again.rank - _AHEAD * again.depth, next(order), again))
                if again.depth > best.depth:
                    best, prober.cost = again, 0
                    progress("frames", best.depth, len(rows))
    finally:
        prober.close()
    return [guess for row, guess in zip(rows, best.since(None), strict=False) if row.move is None]


def _extend(route: _Route, row: Row, prober: _Prober, pictures: dict[int, bytes]) -> Iterator[_Route]:
    """Try some more moves. Yield the longer routes that fit, and `route` itself if it has moves left to try."""
    if route.untried is None:
        moves, route.untried = _candidates(route, row, prober, pictures)
    else:
        moves = list(itertools.islice(route.untried, min(route.tried, _MOST_AT_ONCE)))
    if not moves:
        return
    route.tried += len(moves)
    fits = [step for step in prober.steps(route, moves) if not mismatch(row, step)]
    likely = [step.move for step in fits if row.animation in (None, digest(step.grids))]
    for step in sorted(fits, key=lambda step: step.move not in likely):
        also = tuple(move for move in likely or (fit.move for fit in fits) if move != step.move)
        yield _Route(step.view, route.depth + 1, route, Guess(row.at, step.move, also), route.children)
        route.children += 1
    if CLICK in route.view.available:
        yield route


def _candidates(
    route: _Route, row: Row, prober: _Prober, pictures: dict[int, bytes]
) -> tuple[list[Move], Iterator[Move]]:
    """The moves to try first, the likeliest in front, and the rest. RESET is last, since it may be free of charge."""
    if row.move:
        return [row.move] if re.match(MOVE_PATTERN, row.move) else [], iter(())
    if route.view.state in ("WIN", "GAME_OVER"):  # The engine ignores all other moves alike.
        return [*_KEYS[:2], RESET], iter(())
    offered = [move for move in _KEYS if move_parts(move)[0] in route.view.available]
    others = [move for move in _KEYS if move not in offered]
    if CLICK not in route.view.available:
        return [*offered, *others, make_move(CLICK, 8, 8), RESET], iter(())
    suggested = dict.fromkeys(prober.suggestions(route)[:_SUGGESTED_FIRST])
    clicks = _clicks(route.view.grid, pictures.get(row.at))
    rest = itertools.chain(suggested, (move for move in clicks if move not in suggested))
    return [*offered, *itertools.islice(rest, _FIRST_CLICKS), *others, RESET], rest
