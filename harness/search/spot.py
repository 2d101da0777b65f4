"""Holds a method against the plain engine, played from the start with drawing on."""

import random
from collections.abc import Callable, Sequence

from harness.games.moves import RESET, Move
from harness.search import terms
from harness.search.reach import Reach
from harness.search.terms import ALIVE, CLICKS, LOSS, OVERSPEND_AND_RESTART
from harness.search.workers import Crew, Doubted, Sighting
from ledger.errors import CannotCheck

_WALKS, _WALK_LENGTH, _WALK_CAP = 3, 16, 1000


class Mismatch(Doubted):
    """The plain engine disagrees, for a reason that nobody knows."""


class Unrepeatable(CannotCheck):
    def __init__(self, game: str, reason: str) -> None:
        super().__init__(f"{game} is not deterministic, so no search can settle it: {reason}.")


def before_trusting(crew: Crew) -> None:
    """Take a few random walks both ways."""
    problem, chance = crew.problem, random.Random(0)
    if crew.plain.about.entropy:
        raise Unrepeatable(problem.game.identity.id, crew.plain.about.entropy)
    groups = [list(terms.bits(moves)) for moves in (problem.moves & CLICKS, problem.moves & ~CLICKS) if moves]
    for length in (0, *[_WALK_LENGTH] * _WALKS):
        walk = [terms.move_at(chance.choice(chance.choice([*groups, groups[-1]]))) for _ in range(length)]
        if problem.resets and length:
            walk[length * 3 // 4] = RESET
        compare(crew, walk, _WALK_CAP)


def compare(crew: Crew, moves: Sequence[Move], cap: int) -> Sighting:
    """Return what the method saw, if the plain engine sees the same."""
    problem = crew.problem
    engine_cap = cap if problem.costs == "counter" else problem.setting.cap
    plain, ours = crew.plain.probe(moves, engine_cap), crew.first.probe(moves, engine_cap)
    same_state = ours.state == plain.state or bool(crew.plain.about.obstacle)
    if ours.outcomes == plain.outcomes and same_state and ours.frame in ("", plain.frame):
        return ours
    where = f"after {len(moves)} moves, ending with {', '.join(moves[-3:]) or 'none'}"
    if problem.method == "replay":
        raise Unrepeatable(problem.game.identity.id, f"two plays differ {where}")
    raise Mismatch(f"it differs from the plain engine {where}", of_budget=problem.costs == "counter")


def check_edge(
    crew: Crew, reach: Reach, state: int, edge: int, number_of: Callable[[bytes], int | None], chance: random.Random
) -> bool:
    """Play to the edge and along it. Returns False for one that no known route can take."""
    graph, trail = reach.graph, [*reach.trail(state), edge]
    if OVERSPEND_AND_RESTART in graph.rows[trail, 0]:
        return False
    kind, _, target, label = graph.rows[edge].tolist()
    if crew.problem.costs == "counter" and not terms.allows(graph.prices[label], int(reach.least[state]), reach.cap):
        if kind != terms.MOVE:
            return False
        target = LOSS
    seen = compare(crew, reach.moves(trail, chance), reach.cap)
    arrived = crew.problem.method == "replay" or target < 0 or number_of(bytes.fromhex(seen.snapshot)) == target
    if seen.outcomes[-1:] != [min(target, ALIVE)] or not arrived:
        raise Mismatch(f"the plain engine does not follow edge {edge}", of_budget=crew.problem.costs == "counter")
    return True
