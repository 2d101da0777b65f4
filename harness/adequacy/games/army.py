"""army5x5a: five pieces a side on 5 by 5 cells, won by taking the general. fixtures/adequacy/army.md has its rules.

A random move is picked without a branch, and only a capture touches the other side, so the processor can overlap plies.
"""

import itertools

import numpy as np

from harness.adequacy.games.base import Game
from harness.adequacy.words import lowest_bit, nth_bit, popcount
from harness.adequacy.world import State

Position = tuple[int, int, int, int, int, int, int, int]
"""The cells of the mover and of the other; for each of them, the piece last on each cell in two bits; the ply; whether
the mover's general has been taken; the cap; and whether material decides at the cap."""
Options = tuple[int, int, int, int]
"""The mover's cells, then the targets of its pieces in that order, 32 bits a piece."""
Move = tuple[int, int]

GENERAL, INFANTRY, CAVALRY = 1, 2, 3
JUMPS = {
    GENERAL: ((1, 0), (-1, 0), (0, 1), (0, -1), (0, -2), (0, 2)),
    INFANTRY: ((1, 0), (2, 0), (1, -1), (1, 1), (-1, 0)),
    CAVALRY: ((0, 3), (1, 2), (2, 1), (3, 0)),
}
CELLS = 25
NOWHERE = CELLS
"""A pass goes from here to cell 0, which makes it action 625."""
_BEYOND = 31 << NOWHERE
"""Stand-ins for taken pieces. They are on no cell, and have no targets."""

TARGETS = np.zeros(256, np.int64)
"""By side << 7 | piece << 5 | cell."""
for _side, _piece, _cell in itertools.product(range(2), JUMPS, range(CELLS)):
    for _down, _right in JUMPS[_piece]:
        _row, _column = _cell // 5 + (-_down if _side else _down), _cell % 5 + _right
        if 0 <= _row < 5 and 0 <= _column < 5:
            TARGETS[_side << 7 | _piece << 5 | _cell] |= 1 << 5 * _row + _column


def _targets(position: Position, nth: int) -> int:
    mine, _, pieces, _, ply, _, _, _ = position
    cell = nth_bit(mine | _BEYOND, nth)
    return int(TARGETS[(ply & 1) << 7 | (pieces >> 2 * cell & 3) << 5 | cell & 31]) & ~mine


def options(position: Position) -> Options:
    mine, _, _, _, ply, beaten, cap, _ = position
    if beaten or ply >= cap:
        return 0, 0, 0, 0
    low = _targets(position, 0) | _targets(position, 1) << 32
    middle = _targets(position, 2) | _targets(position, 3) << 32
    high = _targets(position, 4)
    return (mine, low, middle, high) if low | middle | high else (1 << NOWHERE, 1, 0, 0)


def count(offer: Options) -> int:
    return popcount(offer[1]) + popcount(offer[2]) + popcount(offer[3])


def pick(offer: Options, index: int) -> Move:
    cells, low, middle, high = offer
    in_low, in_middle = popcount(low), popcount(middle)
    past_low, past_middle = (in_low - 1 - index) >> 63, (in_low + in_middle - 1 - index) >> 63  # All ones, or 0.
    word = low ^ (low ^ middle) & past_low ^ (middle ^ high) & past_middle
    bit = nth_bit(word, index - (in_low & past_low) - (in_middle & past_middle))
    return nth_bit(cells, (bit >> 5) - 2 * (past_low + past_middle)), bit & 31


def play(position: Position, move: Move) -> Position:
    (mine, theirs, my_pieces, their_pieces, ply, _, cap, material), (source, target) = position, move
    if source == NOWHERE:
        return theirs, mine, their_pieces, my_pieces, ply + 1, 0, cap, material
    my_pieces = my_pieces & ~(3 << 2 * target) | (my_pieces >> 2 * source & 3) << 2 * target
    mine ^= 1 << source | 1 << target
    if not theirs >> target & 1:
        return theirs, mine, their_pieces, my_pieces, ply + 1, 0, cap, material
    beaten = int(their_pieces >> 2 * target & 3 == GENERAL)
    return theirs ^ 1 << target, mine, their_pieces, my_pieces, ply + 1, beaten, cap, material


def mover(position: Position) -> int:
    return 1 + (position[4] & 1)


def payoff(position: Position) -> tuple[int, int]:
    mine, theirs, _, _, ply, beaten, cap, material = position
    lead = -1 if beaten else popcount(mine) - popcount(theirs) if material and ply >= cap else 0
    gain = max(-1, min(1, -lead if ply & 1 else lead))
    return gain, -gain


class Army(Game):
    def __init__(self, cap: int = 100, *, material: bool = False) -> None:
        self._cap, self._material = cap, int(material)
        self.action = lambda move: CELLS * move[0] + move[1]

    def deals(self) -> list[State]:
        return [((3, 2, 1, 2, 3, *[0] * 15, 6, 5, 4, 5, 6, 0), 1)]

    def encode(self, state: State) -> Position:
        board, sides, pieces = state[0], [0, 0], 0
        for cell, value in enumerate(board[:CELLS]):
            if value:
                sides[value > CAVALRY] |= 1 << cell
                pieces |= (value - 1) % 3 + 1 << 2 * cell
        side = board[CELLS] & 1
        beaten = int(GENERAL + 3 * side not in board[:CELLS])
        return sides[side], sides[1 - side], pieces, pieces, board[CELLS], beaten, self._cap, self._material

    def decode(self, position: Position) -> State:
        mine, theirs, my_pieces, their_pieces, ply = position[:5]
        board, second, rest = [0] * CELLS, mine if ply & 1 else theirs, mine | theirs
        while rest:
            cell, rest = lowest_bit(rest), rest & rest - 1
            pieces = my_pieces if mine >> cell & 1 else their_pieces
            board[cell] = (pieces >> 2 * cell & 3) + 3 * (second >> cell & 1)
        return (*board, ply), mover(position)

    def moves_like(self, other: Game) -> bool:
        return isinstance(other, Army) and other._cap == self._cap
