"""The ways in which the gates choose states. Each walks the truth alone, so a model has no say in what it is asked."""

import heapq
import itertools
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from harness.adequacy.referee import Referee, check_length, stream_of
from harness.adequacy.words import advance, below
from harness.adequacy.world import Answer, State, Turn
from ledger.errors import BadInput

_LONGEST_SURVIVAL = 1000


class Visit(NamedTuple):
    state: State
    game: int
    depth: int
    step: int
    """The action that led here, or at depth 0, the deal."""
    parent: "Visit | None"

    def child(self, answer: Answer, index: int) -> "Visit":
        check_length(self.depth + 1)
        return Visit(answer.successors[index], self.game, self.depth + 1, answer.actions[index], self)

    def play(self) -> tuple[int, tuple[int, ...]]:
        """The deal, and the actions."""
        steps, visit = [self.step], self
        while visit.parent:
            visit = visit.parent
            steps.append(visit.step)
        return steps[-1], tuple(steps[-2::-1])


def _opening(referee: Referee, deal: int, game: int = 0) -> Visit:
    return Visit(referee.deals[deal], game, 0, deal, None)


def random_games(referee: Referee, games: int, stream: int) -> Iterator[Visit]:
    for game in range(games):
        if referee.deals[1:]:
            stream = advance(stream)
        yield (visit := _opening(referee, below(stream, len(referee.deals)), game))
        while (answer := referee.answer(visit.state)).actions:
            stream = advance(stream)
            yield (visit := visit.child(answer, below(stream, len(answer.actions))))


def planner_games(referee: Referee, games: int, stream: int) -> Iterator[Visit]:
    """Self-play, and for each move, the line that its search had come to dwell on."""
    for game in range(games):
        yield (visit := _opening(referee, below(stream_of(stream, game), len(referee.deals)), game))
        while (answer := referee.answer(visit.state)).actions:
            turn = Turn(visit.state, answer.actions, answer.returns)
            choice, node = referee.own_choice(turn, stream_of(stream, game, visit.depth)), visit
            for index in choice.route:
                if index >= len((there := referee.answer(node.state)).actions):
                    raise BadInput("The reference gives different answers to the same question.")
                yield (node := node.child(there, index))
            yield (visit := visit.child(answer, answer.actions.index(choice.action)))


def deepest_first(referee: Referee) -> Iterator[Visit]:
    """Every state, once. Of those that are equally deep, the first found comes first."""
    order, seen = itertools.count(), set(referee.deals)
    waiting = [(0, next(order), _opening(referee, deal)) for deal in range(len(referee.deals))]
    while waiting:
        yield (visit := heapq.heappop(waiting)[2])
        for child in _unseen_children(referee, visit, seen):
            heapq.heappush(waiting, (-child.depth, next(order), child))


def shallowest_first(referee: Referee) -> Iterator[Visit]:
    waiting, seen = deque(_opening(referee, deal) for deal in range(len(referee.deals))), set(referee.deals)
    while waiting:
        yield (visit := waiting.popleft())
        waiting.extend(_unseen_children(referee, visit, seen))


def survival_games(referee: Referee, games: int, stream: int) -> Iterator[Visit]:
    """Random games in which nobody ends the game while they need not, with each ending that they pass by.

    Skill reaches deep states by not losing. This gets there without a planner, and without keeping to one branch.
    """
    for game in range(games):
        stream = advance(stream)
        yield (visit := _opening(referee, below(stream, len(referee.deals)), game))
        while visit.depth < _LONGEST_SURVIVAL:
            answer, onward = referee.answer(visit.state), []
            for index, successor in enumerate(answer.successors):
                if referee.step(successor).actions:
                    onward.append(index)
                else:
                    yield visit.child(answer, index)
            if not onward:
                break
            stream = advance(stream)
            yield (visit := visit.child(answer, onward[below(stream, len(onward))]))


def _unseen_children(referee: Referee, visit: Visit, seen: set[State]) -> Iterator[Visit]:
    answer = referee.answer(visit.state)
    for index, successor in enumerate(answer.successors):
        if successor not in seen:
            seen.add(successor)
            yield visit.child(answer, index)
