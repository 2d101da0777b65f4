"""What the built-in games share."""

import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any

from harness.adequacy.world import Board, State


class Game:
    """`Rules` whose dynamics are the functions of the module that defines them. By default nothing is hidden."""

    hides = False
    action: Callable[[Any], int] = operator.index

    @property
    def dynamics(self) -> Any:
        return sys.modules[type(self).__module__]

    def deals(self) -> list[State]:
        raise NotImplementedError

    def encode(self, state: State) -> Any:
        raise NotImplementedError

    def decode(self, position: Any) -> State:
        raise NotImplementedError

    def observe(self, state: State, player: int) -> Board:
        return state[0]

    def infer(self, seen: Board, player: int) -> list[State]:
        return [(seen, player)]

    def moves_like(self, other: "Game") -> bool:
        """Whether the two can differ only in what they pay at the end."""
        return False


def mask_of(board: Board, bits: Sequence[int], *values: int) -> int:
    """`bits` has each cell's position in the mask."""
    return sum(1 << bit for bit, value in zip(bits, board, strict=True) if value in values)


def replaced(board: Board, changes: dict[int, int]) -> Board:
    return tuple([changes.get(index, value) for index, value in enumerate(board)])
