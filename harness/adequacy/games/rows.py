"""Games that are won by a row of marks: tic-tac-toe in its three forms, and Connect Four.

Each line of the board takes eight bits, so a row of marks never runs on into the next line.
"""

from harness.adequacy.games.base import Game, mask_of, replaced
from harness.adequacy.words import nth_bit, popcount
from harness.adequacy.world import Board, State

Position = tuple[int, int, int, int, int, int]
"""The marks of the mover and of the other, the mover, all cells, the floor (0 where nothing falls), a row's length."""

CENTRE = 4


def has_row(marks: int, length: int) -> bool:
    """For a length of 3 or 4: two pairs make the row."""
    rows = 0
    for step in (1, 7, 8, 9):
        pairs = marks & marks >> step
        rows |= pairs & pairs >> (length - 2) * step
    return rows != 0


def options(position: Position) -> int:
    mine, theirs, _, cells, floor, length = position
    if has_row(theirs, length):
        return 0
    return ((mine | theirs) + floor if floor else ~(mine | theirs)) & cells


count, pick = popcount, nth_bit


def play(position: Position, bit: int) -> Position:
    mine, theirs, player, cells, floor, length = position
    return theirs, mine | 1 << bit, 3 - player, cells, floor, length


def mover(position: Position) -> int:
    return position[2]


def payoff(position: Position) -> tuple[int, int]:
    gain = 2 * position[2] - 3 if has_row(position[1], position[5]) else 0
    return gain, -gain


class _Rows(Game):
    def __init__(self, bits: list[int], floor: int, length: int) -> None:
        self._bits, self._shape = bits, (sum(1 << bit for bit in bits), floor, length)

    def deals(self) -> list[State]:
        return [((0,) * len(self._bits), 1)]

    def encode(self, state: State) -> Position:
        board, player = state
        return mask_of(board, self._bits, player), mask_of(board, self._bits, 3 - player), player, *self._shape

    def decode(self, position: Position) -> State:
        mine, theirs, player = position[:3]
        return tuple([player if mine >> b & 1 else 3 - player if theirs >> b & 1 else 0 for b in self._bits]), player


class TicTacToe(_Rows):
    def __init__(self, side: int = 3, length: int = 3) -> None:
        super().__init__([8 * row + column for row in range(side) for column in range(side)], 0, length)
        self.action = self._bits.index


class ConnectFour(_Rows):
    def __init__(self) -> None:
        bits = [8 * column + 5 - row for row in range(6) for column in range(7)]
        super().__init__(bits, sum(1 << 8 * column for column in range(7)), 4)
        self.action = {bit: bit // 8 for bit in bits}.__getitem__


class MaskedTicTacToe(TicTacToe):
    """Nobody sees the centre."""

    hides = True

    def observe(self, state: State, player: int) -> Board:
        return replaced(state[0], {CENTRE: -1})

    def infer(self, seen: Board, player: int) -> list[State]:
        boards = [replaced(seen, {CENTRE: mark}) for mark in range(3)]
        return [(board, 1 + lead) for board in boards if (lead := board.count(1) - board.count(2)) in (0, 1)]
