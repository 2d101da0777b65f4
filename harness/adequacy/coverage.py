"""How many random games it takes to see every information set of a small game."""

import itertools
from collections import defaultdict
from dataclasses import dataclass

from harness.adequacy import statistics
from harness.adequacy.jobs import Code
from harness.adequacy.referee import Referee
from harness.adequacy.world import State
from ledger.errors import CannotCheck

MAX_STATES, MAX_HISTORIES, MAX_DEPTH = 100_000, 1_000_000, 250


@dataclass(frozen=True)
class Coverage:
    information_sets: int
    """What a player can see when it is their turn."""
    least_reach: float
    games: int


def coverage(game: Code, confidence: float = 0.95) -> Coverage:
    with game.opened() as truth:
        referee, reach, seen = Referee(truth, 1, 1), defaultdict[State, float](float), set[State]()
        waiting = [(deal, 1 / len(referee.deals), tuple[State, ...]()) for deal in referee.deals]
        for histories in itertools.count():
            if not waiting:
                break
            state, chance, earlier = waiting.pop()
            seen.add(state)
            if len(seen) > MAX_STATES or histories > MAX_HISTORIES or len(earlier) > MAX_DEPTH:
                raise CannotCheck("The game is too large to list. Size its gate by rarity instead.")
            if (answer := referee.answer(state)).actions:
                view = answer.observations[state[1] - 1] if referee.hides else state[0], state[1]
                reach[view] += 0 if view in earlier else chance  # A game that meets a set twice counts once.
                waiting += [(after, chance / len(answer.actions), (*earlier, view)) for after in answer.successors]
    if (least := min(reach.values())) < 1e-300:
        raise CannotCheck("Random games have next to no chance of reaching some of the game's states.")
    return Coverage(len(reach), least, statistics.games_to_cover(len(reach), least, confidence))
