"""What the body does on a clone: look for a board, judge a plan, and solve a level cold."""

import re
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harness.agents.body.perception import SIDE, cells, things
from harness.games.moves import CLICK, Move, make_move
from harness.games.sealed import Setting
from harness.games.verdict import Effect, Step, View
from harness.search.clone import Clone
from ledger.errors import BadInput, CannotCheck

_GOAL = re.compile(r"(not\s+)?([0-9a-f.]+(?:/[0-9a-f.]+)*)(?:\s*@\s*(\d{1,2})[\s,]+(\d{1,2}))?")
_MOST_CLICKS = 64


@dataclass(frozen=True)
class Goal:
    """`win`, or rows of colours such as `9.9/999`: anywhere, or `@ X,Y`; present, or after `not` absent."""

    rows: tuple[str, ...] = ()
    at: tuple[int, int] | None = None
    absent: bool = False

    @staticmethod
    def parse(text: str) -> "Goal":
        if (typed := text.strip().lower()) == "win":
            return Goal()
        if len(typed) > 5000 or not (match := _GOAL.fullmatch(typed)):
            raise BadInput(f"{text[:60]!r} is no goal. Write `win`, `9.9/999`, `9.9/999 @ 12,30` or `not c`.")
        rows, at = tuple(match[2].split("/")), (int(match[3]), int(match[4])) if match[3] else None
        x, y = at or (0, 0)
        if len(set(map(len, rows))) != 1 or x + len(rows[0]) > SIDE or y + len(rows) > SIDE:
            raise BadInput("A pattern's rows must be equally long, and fit on the board.")
        return Goal(rows, at, bool(match[1]))

    def met(self, step: Step) -> bool:
        if not self.rows or step.effect is Effect.SOLVED:
            return not self.rows and step.effect is Effect.SOLVED
        board, down, across = cells(step.view.grid), SIDE - len(self.rows) + 1, SIDE - len(self.rows[0]) + 1
        places = np.ones((down, across), bool)
        for y, row in enumerate(self.rows):
            for x, digit in enumerate(row):
                if digit != ".":
                    places &= board[y : y + down, x : x + across] == int(digit, 16)
        return bool(places[self.at[::-1]] if self.at else places.any()) != self.absent


@dataclass(frozen=True)
class Sought:
    route: list[Move]
    reached: int
    """How many of the goals the route meets, in order."""
    frames: int
    exhausted: bool
    """No frame was left to try. Equal frames count as one state, so even this is no proof."""


def likely_moves(view: View) -> list[Move]:
    """The advertised actions, with a click on each of the smallest things."""
    moves = [make_move(action) for action in view.available if 0 < action < 8 and action != CLICK]
    if CLICK in view.available:
        small = sorted(things(view.grid), key=lambda thing: (thing.size < 4, thing.size))[:_MOST_CLICKS]
        moves += [make_move(CLICK, *thing.handle) for thing in small]
    return moves


def seek(clone: Clone, goals: Sequence[Goal], moves: Sequence[Move] = (), effort: int = 50_000) -> Sought:
    """Breadth first to each goal in turn, within `effort` moves of the clone. It never goes back on a goal."""
    moves, route, frames = list(moves) or likely_moves(clone.view), list[Move](), 0
    for reached, goal in enumerate(goals):
        start = clone.play(route)[-1] if route else Step("", Effect.PLAYED, clone.view)
        seen, waiting = {start.view.grid}, deque((route, move) for move in moves)
        found = goal.met(start)
        while waiting and effort > 0 and not found:
            path, move = waiting.popleft()
            path = [*path, move]
            step, effort = clone.play(path)[-1], effort - len(path)
            if found := step.effect is not Effect.LOST and goal.met(step):
                route = path
            elif step.effect is Effect.PLAYED and step.view.grid not in seen:
                seen.add(step.view.grid)
                waiting.extend((path, move) for move in moves)
        frames += len(seen)
        if not found:
            return Sought(route, reached, frames, not waiting)
    return Sought(route, len(goals), frames, False)


def progress(clone: Clone, plan: Sequence[Move], goal: Goal = Goal()) -> list[Step]:
    """The plan's steps up to where it wins the level or newly meets the goal. None if it loses or gets nowhere."""
    held, steps = goal.met(Step("", Effect.PLAYED, clone.view)), clone.play(plan)
    for number, step in enumerate(steps, 1):
        if step.effect in (Effect.LOST, Effect.FAULT, Effect.IGNORED, Effect.RESTARTED):
            break
        if step.effect is Effect.SOLVED or (goal.met(step) and not held):
            return steps[:number]
    return []


def cold_solve(clone: Clone, states: int) -> list[Move]:
    """The fewest moves that win the level from here, if exhaustive search finds them among this many states."""
    from harness.search.explore import Effort, explore
    from harness.search.workers import Problem

    setting = Setting(level=clone.view.levels + 1, seed=clone.seed, route=tuple(clone.route))
    try:
        return explore(Problem(clone.game, setting), Effort(states, min(states, 200), workers=1)).route
    except (BadInput, CannotCheck):  # A game that cannot be searched can still be played.
        return []
