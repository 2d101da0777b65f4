"""Beacon: a walk on which one wrong step loses, and then a guess at the other player's hidden type."""

import itertools
from typing import Any

from harness.adequacy.games.base import Game, replaced
from harness.adequacy.words import nth_bit, popcount
from harness.adequacy.world import Board, State

Position = tuple[int, int, int, int, int, int, int, int, int, int, int]
"""The board (for each player the steps, type, last action and guess; the status), the mover, and the walk's length."""

WALKING, GUESSING, ONE_WON, TWO_WON, DRAWN = range(5)
STEPS, TYPE, LAST, GUESS, STATUS = 0, 2, 4, 6, 8


def options(position: Position) -> int:
    return 0b11 if position[STATUS] <= GUESSING else 0


count, pick = popcount, nth_bit


def play(position: Position, action: int) -> Position:
    steps_one, steps_two, one, two, last_one, last_two, guess_one, guess_two, status, player, length = position
    following = 3 - player
    if status == GUESSING and player == 1:
        guess_one = action
    elif status == GUESSING:
        guess_two, following = action, 2
        status = DRAWN if (guess_one == two) == (guess_two == one) else ONE_WON if guess_one == two else TWO_WON
    elif action != (steps_one + one if player == 1 else steps_two + two) % 2:
        status = TWO_WON if player == 1 else ONE_WON
    elif player == 1:
        steps_one, last_one = steps_one + 1, action
    else:
        steps_two, last_two = steps_two + 1, action
        status = GUESSING if steps_two == length else WALKING
    return steps_one, steps_two, one, two, last_one, last_two, guess_one, guess_two, status, following, length


def mover(position: Position) -> int:
    return position[9]


def payoff(position: Position) -> tuple[int, int]:
    gain = int(position[STATUS] == ONE_WON) - int(position[STATUS] == TWO_WON)
    return gain, -gain


class Beacon(Game):
    hides = True

    def __init__(self, length: int = 8) -> None:
        self._length = length

    def deals(self) -> list[State]:
        return [((0, 0, *types, -1, -1, -1, -1, WALKING), 1) for types in itertools.product(range(2), repeat=2)]

    def encode(self, state: State) -> Any:
        return *state[0], state[1], self._length

    def decode(self, position: Position) -> State:
        return position[:9], mover(position)

    def observe(self, state: State, player: int) -> Board:
        return replaced(state[0], {TYPE + 2 - player: -1})

    def infer(self, seen: Board, player: int) -> list[State]:
        other, turn = 2 - player, 2 if seen[STEPS] > seen[STEPS + 1] or seen[GUESS] >= 0 else 1
        return [(replaced(seen, {TYPE + other: kind}), turn) for kind in self._types(seen, other)]

    def _types(self, seen: Board, other: int) -> list[int]:
        return [0, 1] if seen[LAST + other] < 0 else [(seen[LAST + other] - seen[STEPS + other] + 1) % 2]


class FlippedBeacon(Beacon):
    """An instrument: it infers the wrong type, but only once the walk is over."""

    def _types(self, seen: Board, other: int) -> list[int]:
        return [kind ^ (seen[STATUS] == GUESSING) for kind in super()._types(seen, other)]
