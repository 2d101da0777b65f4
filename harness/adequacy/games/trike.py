"""Trike on a triangle of side 6: both players slide one pawn, and leave a disc where it stops.

The board has 21 cells, row by row from the tip, and an action is a cell. A cell holds 0 if empty, 1 or 2 for a disc,
3 or 4 for the disc under the pawn, 5 for the pawn at its start, and 6 for that start once it has left.
"""

from harness.adequacy.games.base import Game, mask_of
from harness.adequacy.words import lowest_bit, nth_bit, popcount
from harness.adequacy.world import State

Position = tuple[int, int, int, int, int]
"""The discs of each player, the cells that are not empty, the pawn's cell, and the mover. Each row takes eight bits."""

BITS = [8 * row + column for row in range(6) for column in range(row + 1)]
CELLS = sum(1 << bit for bit in BITS)
STEPS = (1, 8, 9)
START = 12
UNDER_PAWN, NEUTRAL_PAWN, BLOCKED = 2, 5, 6


def options(position: Position) -> int:
    empty, pawn, reach = CELLS & ~position[2], position[3], 0
    for step in STEPS:
        down = up = pawn
        for _ in range(5):
            down, up = down << step & empty, up >> step & empty
            reach |= down | up
    return reach


count, pick = popcount, nth_bit


def play(position: Position, bit: int) -> Position:
    (ones, twos, filled, _, player), pawn = position, 1 << bit
    return ones | pawn * (2 - player), twos | pawn * (player - 1), filled | pawn, pawn, 3 - player


def mover(position: Position) -> int:
    return position[4]


def payoff(position: Position) -> tuple[int, int]:
    ones, twos, _, pawn, _ = position
    near = pawn
    for step in STEPS:
        near |= pawn << step | pawn >> step
    gain = 0 if options(position) else max(-1, min(1, popcount(ones & near) - popcount(twos & near)))
    return gain, -gain


class Trike(Game):
    def __init__(self) -> None:
        self.action = BITS.index

    def deals(self) -> list[State]:
        return [(tuple(NEUTRAL_PAWN * (cell == START) for cell in range(len(BITS))), 1)]

    def encode(self, state: State) -> Position:
        board, player = state
        ones, twos, pawn = (mask_of(board, BITS, *values) for values in ((1, 3), (2, 4), (3, 4, NEUTRAL_PAWN)))
        return ones, twos, CELLS & ~mask_of(board, BITS, 0), pawn, player

    def decode(self, position: Position) -> State:
        ones, twos, filled, pawn, player = position
        board = [1 if ones >> bit & 1 else 2 if twos >> bit & 1 else BLOCKED * (filled >> bit & 1) for bit in BITS]
        cell = BITS.index(lowest_bit(pawn))
        board[cell] = NEUTRAL_PAWN if board[cell] == BLOCKED else board[cell] + UNDER_PAWN
        return tuple(board), player
