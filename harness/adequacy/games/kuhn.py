"""Kuhn poker: three cards, one bet."""

import itertools

from harness.adequacy.games.base import Game, replaced
from harness.adequacy.words import nth_bit, popcount
from harness.adequacy.world import Board, State

Position = tuple[int, int, int, int, int, int]
"""The board: each player's card, the unused card, and three actions, which are -1 until they are made."""

CHECK, BET = 0, 1


def options(position: Position) -> int:
    _, _, _, first, second, third = position
    return 0b11 if second < 0 or (first == CHECK and second == BET and third < 0) else 0


count, pick = popcount, nth_bit


def play(position: Position, action: int) -> Position:
    one, two, unused, first, second, _ = position
    if first < 0:
        return one, two, unused, action, -1, -1
    return (one, two, unused, first, action, -1) if second < 0 else (one, two, unused, first, second, action)


def mover(position: Position) -> int:
    return 2 if position[3] >= 0 and (position[4] < 0 or position[5] >= 0) else 1


def payoff(position: Position) -> tuple[int, int]:
    one, two, _, first, second, third = position
    if options(position):
        return 0, 0
    if first == BET and second == CHECK:
        return 1, -1
    gain = -1 if third == CHECK else (1 + second) * (1 if one > two else -1)
    return gain, -gain


class Kuhn(Game):
    hides = True

    def deals(self) -> list[State]:
        return [((*cards, -1, -1, -1), 1) for cards in itertools.permutations(range(3))]

    def encode(self, state: State) -> Board:
        return state[0]

    def decode(self, position: Position) -> State:
        return position, mover(position)

    def observe(self, state: State, player: int) -> Board:
        return replaced(state[0], {2 - player: -1, 2: -1})

    def infer(self, seen: Board, player: int) -> list[State]:
        unseen = itertools.permutations(set(range(3)) - {seen[player - 1]})
        return [
            (replaced(seen, {2 - player: other, 2: unused}), 2 - seen[3:].count(-1) % 2) for other, unused in unseen
        ]
