"""Leduc poker: six cards, two rounds of betting, and a community card that shows in the second."""

import itertools
from typing import Any

from harness.adequacy.games.base import Game, replaced
from harness.adequacy.words import nth_bit, popcount
from harness.adequacy.world import Board, State

Position = tuple[int, int, int, int, int, int, int, int, int, int, int]
"""The board (each player's card, the community card, the round, what each has paid, the round's raises and actions,
the status), then the mover, and the most raises that a round may have."""

FOLD, CALL, RAISE = 0, 1, 2
BETTING, FOLDED, SHOWDOWN = 0, 1, 2
COMMUNITY, ROUND, PAID, ACTED = 2, 3, 4, 7


def options(position: Position) -> int:
    _, _, _, _, paid_one, paid_two, raises, _, status, _, cap = position
    return 0 if status else int(paid_one != paid_two) << FOLD | 1 << CALL | int(raises < cap) << RAISE


count, pick = popcount, nth_bit


def play(position: Position, action: int) -> Position:
    one, two, community, late, paid_one, paid_two, raises, acted, status, player, cap = position
    if action == FOLD:
        status = FOLDED
    else:
        paid = max(paid_one, paid_two) + (2 + 2 * late if action == RAISE else 0)
        paid_one, paid_two = (paid, paid_two) if player == 1 else (paid_one, paid)
        if action == RAISE:
            raises += 1
        elif acted and late:
            status = SHOWDOWN
        elif acted:
            return one, two, community, 1, paid_one, paid_two, 0, 0, BETTING, 1, cap
    return one, two, community, late, paid_one, paid_two, raises, acted + 1, status, 3 - player, cap


def mover(position: Position) -> int:
    return position[9]


def _strength(card: int, community: int) -> int:
    return 3 if card // 2 == community // 2 else card // 2


def payoff(position: Position) -> tuple[int, int]:
    one, two, community, _, paid_one, paid_two, _, _, status, player, _ = position
    gain = 0
    if status == FOLDED:
        gain = paid_two if player == 1 else -paid_one
    elif status == SHOWDOWN:
        gain = paid_one * max(-1, min(1, _strength(one, community) - _strength(two, community)))
    return gain, -gain


class Leduc(Game):
    hides = True

    def __init__(self, raises: int = 2) -> None:
        self._raises = raises

    def deals(self) -> list[State]:
        return [((*cards, 0, 1, 1, 0, 0, BETTING), 1) for cards in itertools.permutations(range(6), 3)]

    def encode(self, state: State) -> Any:
        return *state[0], state[1], self._raises

    def decode(self, position: Position) -> State:
        return position[:9], mover(position)

    def observe(self, state: State, player: int) -> Board:
        return replaced(state[0], {2 - player: -1} if state[0][ROUND] else {2 - player: -1, COMMUNITY: -1})

    def infer(self, seen: Board, player: int) -> list[State]:
        hidden = [index for index in range(3) if seen[index] < 0]
        unseen = itertools.permutations([card for card in range(6) if card not in seen[:3]], len(hidden))
        return [(replaced(seen, dict(zip(hidden, cards, strict=True))), 1 + seen[ACTED] % 2) for cards in unseen]


class ForgetfulLeduc(Leduc):
    """An instrument: in the second round, once somebody has raised, one hand is left out."""

    def infer(self, seen: Board, player: int) -> list[State]:
        states = super().infer(seen, player)
        return states[:-1] if seen[ROUND] and max(seen[PAID : PAID + 2]) > 1 else states
