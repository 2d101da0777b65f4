"""The questions that a referee puts to a set of rules. This also runs in the sandbox, on the standard library alone."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from harness.adequacy.search import Dynamics, Search
from harness.adequacy.words import advance, below

Board = tuple[int, ...]
State = tuple[Board, int]
"""A board, and the player to move."""


class Fault(Exception):
    """The rules crashed, or broke the contract. The message is the same on every machine."""


class Answer(NamedTuple):
    """All that the rules say about one state."""

    terminal: bool
    returns: tuple[float, float]
    actions: tuple[int, ...]
    successors: tuple[State, ...]
    observations: tuple[Board, ...]
    """For each player, where the game hides something and is not over."""
    beliefs: tuple[tuple[State, ...], ...]


class Turn(NamedTuple):
    state: State
    actions: tuple[int, ...]
    """Empty once the game is over."""
    returns: tuple[float, float]


class Choice(NamedTuple):
    action: int
    route: tuple[int, ...] = ()
    """The indexes of the actions that lead to the node that the search visited last."""


class Rules(Protocol):
    @property
    def dynamics(self) -> Dynamics: ...
    @property
    def hides(self) -> bool: ...
    def deals(self) -> list[State]: ...
    def encode(self, state: State, /) -> Any: ...
    def decode(self, position: Any, /) -> State: ...
    def action(self, move: Any, /) -> int: ...
    def observe(self, state: State, player: int, /) -> Board: ...
    def infer(self, seen: Board, player: int, /) -> list[State]: ...


class World(Protocol):
    """Any method may raise `Fault`."""

    def hides(self) -> bool: ...
    def deals(self) -> list[State]: ...
    def observe(self, state: State, player: int) -> Board: ...

    def describe(self, states: Sequence[State], beliefs: bool) -> list[Answer | str]:
        """A text stands for the fault at that state."""

    def follow(self, state: State, actions: Sequence[int]) -> Turn | None:
        """Where the actions lead, if each is legal."""

    def choose(self, state: State, simulations: int, stream: int) -> Choice: ...

    def choose_unseeing(
        self, seen: Board, player: int, legal: Sequence[int], simulations: int, samples: int, stream: int
    ) -> Choice:
        """Search up to `samples` of the states that the player believes in, and take the majority's action."""


class LocalWorld:
    def __init__(self, rules: Rules, search: Search) -> None:
        self._rules, self._dynamics, self._search = rules, rules.dynamics, search

    def hides(self) -> bool:
        return self._rules.hides

    def deals(self) -> list[State]:
        return sorted(self._rules.deals())

    def observe(self, state: State, player: int) -> Board:
        return self._rules.observe(state, player)

    def describe(self, states: Sequence[State], beliefs: bool) -> list[Answer | str]:
        return [self.answer(state, beliefs) for state in states]

    def answer(self, state: State, beliefs: bool) -> Answer:
        rules, dynamics, position = self._rules, self._dynamics, self._rules.encode(state)
        moves, successors = self._moves(position), []
        for move in moves:
            successors.append(dynamics.play(position, move))
        returns = dynamics.payoff(position)
        if rules.decode(position) != state:
            raise Fault("changes the state that it is given")
        players = (1, 2) if beliefs and moves else ()
        observations = tuple(rules.observe(state, player) for player in players)
        inferred = tuple(tuple(sorted(rules.infer(observations[player - 1], player))) for player in players)
        actions = tuple(map(rules.action, moves))
        return Answer(not moves, returns, actions, tuple(map(rules.decode, successors)), observations, inferred)

    def follow(self, state: State, actions: Sequence[int]) -> Turn | None:
        position = self._rules.encode(state)
        moves = self._by_action(position)
        for action in actions:
            if action not in moves:
                return None
            position = self._dynamics.play(position, moves[action])
            moves = self._by_action(position)
        return Turn(self._rules.decode(position), tuple(moves), self._dynamics.payoff(position))

    def choose(self, state: State, simulations: int, stream: int) -> Choice:
        position, dynamics = self._rules.encode(state), self._dynamics
        options = dynamics.options(position)
        if not dynamics.count(options):
            raise Fault("takes the game to be over")
        index, route = self._search(position, simulations, stream)
        return Choice(self._rules.action(dynamics.pick(options, index)), tuple(route))

    def choose_unseeing(
        self, seen: Board, player: int, legal: Sequence[int], simulations: int, samples: int, stream: int
    ) -> Choice:
        # A player knows that it is their turn, and what they may do.
        believed = [
            state
            for state in sorted(self._rules.infer(seen, player))
            if state[1] == player and list(self._by_action(self._rules.encode(state))) == list(legal)
        ]
        if not believed:
            raise Fault("infers no state in which the player has these moves")
        votes: Counter[int] = Counter()
        for _ in range(min(samples, len(believed))):
            stream = advance(stream)
            state = believed.pop(below(stream, len(believed)))
            # The shift moves the search to a far part of the generator's cycle.
            votes[self.choose(state, simulations, stream ^ stream >> 29).action] += 1
        return Choice(max(sorted(votes), key=votes.__getitem__))

    def _moves(self, position: Any) -> list[Any]:
        options, pick = self._dynamics.options(position), self._dynamics.pick
        return [pick(options, index) for index in range(self._dynamics.count(options))]

    def _by_action(self, position: Any) -> dict[int, Any]:
        return {self._rules.action(move): move for move in self._moves(position)}
