"""Compares a model with the truth along a walk, and cuts the first failing play down."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence

from harness.adequacy.receipts import FailingPlay, Record
from harness.adequacy.referee import Referee, as_contract, shown
from harness.adequacy.walks import Visit, shallowest_first
from harness.adequacy.world import Answer, Fault, State, World

_BATCH, _REMEMBERED = 128, 100_000
_SHALLOW_STATES, _CUTS = 2000, 2000
"""What may be spent on finding a shorter failing play."""


def difference(truth: Answer, model: Answer | str) -> str:
    """What the model gets wrong, if anything."""
    if isinstance(model, str):
        return f"the model {model:.200}"
    return "" if model == truth else next(_differences(truth, model), "the model's answer is malformed")


def _differences(truth: Answer, model: Answer) -> Iterator[str]:
    def contrast(call: str, expected: object, got: object) -> Iterator[str]:
        if expected != got:
            yield f"{call} should be {expected!s:.800}, and is {got!s:.800}"

    yield from contrast("is_terminal", truth.terminal, model.terminal)
    yield from contrast("returns", dict(enumerate(truth.returns, 1)), dict(enumerate(model.returns, 1)))
    yield from contrast("legal_actions", list(truth.actions), list(model.actions))
    for action, *states in zip(truth.actions, truth.successors, model.successors, strict=False):
        yield from contrast(f"apply_action with {action}", *map(as_contract, states))
    for player, *boards in zip((1, 2), truth.observations, model.observations, strict=False):
        yield from contrast(f"observation for player {player}", *map(list, boards))
    for player, *beliefs in zip((1, 2), truth.beliefs, model.beliefs, strict=False):
        yield from contrast(f"infer_states for player {player}", *([*map(as_contract, b)] for b in beliefs))


class Examination:
    def __init__(self, referee: Referee, model: World) -> None:
        self._referee, self._model = referee, model
        self._known: dict[State, str] = {}

    def opening_problem(self) -> str:
        try:
            deals, true = self._model.deals(), self._referee.deals
        except Fault as fault:
            return f"the model {fault}"
        if deals == true:
            return ""
        if missing := sorted(set(true) - set(deals)):
            return f"the model's opening states lack {shown(missing[0])}"
        return f"the model has {len(deals)} opening states, and the game has {len(true)}"

    def problems(self, states: Sequence[State]) -> list[str]:
        if len(self._known) > _REMEMBERED:
            self._known.clear()
        unknown = (state for state in dict.fromkeys(states) if state not in self._known)
        while new := list(itertools.islice(unknown, _BATCH)):
            try:
                answers = self._model.describe(new, self._referee.hides)
            except Fault as fault:
                answers = [str(fault)] * len(new)
            for state, answer in zip(new, answers, strict=True):
                problem = difference(self._referee.answer(state), answer)
                self._known[state] = problem and f"at {shown(state)}, {problem}"
        return [self._known[state] for state in states]

    def along(self, visits: Iterable[Visit]) -> Iterator[tuple[Visit, str]]:
        remaining = iter(visits)
        while batch := list(itertools.islice(remaining, _BATCH)):
            yield from zip(batch, self.problems([visit.state for visit in batch]), strict=True)

    def survey(self, visits: Iterable[Visit], *, to_the_end: bool, tick: Callable[[int], None]) -> Record:
        """Stops at the first wrong state, unless it is to count them all."""
        if problem := self.opening_problem():
            return Record(failure=FailingPlay(0, (), problem, shortest=True))
        states, wrong, first = 0, 0, None
        for states, (visit, problem) in enumerate(self.along(visits), 1):
            if not states % _BATCH:
                tick(states)
            if problem:
                wrong, first = wrong + 1, first or FailingPlay(*visit.play(), problem)
                if not to_the_end:
                    break
        return Record(states=states, wrong_states=wrong, failure=first and self.smallest(first))

    def flawed_games(self, visits: Iterable[Visit]) -> int:
        return len({visit.game for visit, problem in self.along(visits) if problem})

    def smallest(self, failure: FailingPlay) -> FailingPlay:
        depth = 0
        for visit, problem in self.along(itertools.islice(shallowest_first(self._referee), _SHALLOW_STATES)):
            if problem:
                return FailingPlay(*visit.play(), problem, shortest=True)
            depth = visit.depth
        failure = self._cut(failure)
        return FailingPlay(failure.deal, failure.actions, failure.problem, shortest=len(failure.actions) <= depth)

    def _cut(self, failure: FailingPlay) -> FailingPlay:
        """Take out runs of actions for as long as the rest is legal and still fails."""
        referee, budget = self._referee, iter(range(_CUTS))
        while True:
            actions, states = failure.actions, [referee.deals[failure.deal]]
            for action in actions:
                states.append(referee.step(states[-1], action).state)
            for _, (start, end) in zip(budget, _runs(len(actions)), strict=False):
                if (turn := referee.follow(states[start], actions[end:])) and (found := self.problems([turn.state])[0]):
                    failure = FailingPlay(failure.deal, actions[:start] + actions[end:], found)
                    break
            else:
                return failure


def _runs(plies: int) -> Iterator[tuple[int, int]]:
    for length in (32, 16, 8, 4, 2, 1):
        for start in range(0, plies - length + 1, max(1, length // 4)):
            yield start, start + length
