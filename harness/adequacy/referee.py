"""The truth, as the gates and the arena use it. It is never in a model's process."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from hashlib import sha256

from harness.adequacy.search import MAX_PLIES
from harness.adequacy.world import Answer, Choice, Fault, State, Turn, World
from ledger.errors import BadInput


def stream_of(*labels: object) -> int:
    """A random stream of its own for each list of labels. One stream tells nothing of another."""
    return int.from_bytes(sha256("\n".join(map(str, labels)).encode()).digest()[:8]) >> 1


@contextlib.contextmanager
def _as_reference() -> Iterator[None]:
    try:
        yield
    except Fault as fault:
        raise BadInput(f"The reference {fault}, so it cannot referee.") from fault


def check_length(plies: int) -> None:
    if plies > MAX_PLIES:
        raise BadInput(f"A game of the reference went on for more than {MAX_PLIES} plies.")


class Referee:
    def __init__(self, truth: World, simulations: int, samples: int) -> None:
        self._truth, self._simulations, self._samples = truth, simulations, samples
        self.answer = functools.lru_cache(10_000)(self._answer)
        with _as_reference():
            self.hides, self.deals = truth.hides(), truth.deals()
            if not self.deals or not all(self.start(deal).actions for deal in range(len(self.deals))):
                raise Fault("has no opening state, or one in which nobody can move")

    def _answer(self, state: State) -> Answer:
        with _as_reference():
            (answer,) = self._truth.describe([state], self.hides)
            if isinstance(answer, str):
                raise Fault(f"{answer} at {shown(state)}")
            if not all(state in believed for believed in answer.beliefs):
                raise Fault(f"leaves {shown(state)} out of what it infers from that very state")
        return answer

    def follow(self, state: State, actions: Sequence[int]) -> Turn | None:
        with _as_reference():
            return self._truth.follow(state, actions)

    def start(self, deal: int) -> Turn:
        return self.step(self.deals[deal])

    def step(self, state: State, *actions: int) -> Turn:
        """For actions that the reference itself gave."""
        if not (turn := self.follow(state, actions)):
            raise BadInput(f"The reference refuses its own action at {shown(state)}. Its functions must be pure.")
        return turn

    def own_choice(self, turn: Turn, stream: int) -> Choice:
        with _as_reference():
            return self.choice_of(self._truth, turn, stream)

    def choice_of(self, world: World, turn: Turn, stream: int) -> Choice:
        """What the planner does on `world`, which is told no more than the player sees. Raises `Fault`."""
        if self.hides:
            with _as_reference():
                seen = self._truth.observe(turn.state, player := turn.state[1])
            choice = world.choose_unseeing(seen, player, turn.actions, self._simulations, self._samples, stream)
        else:
            choice = world.choose(turn.state, self._simulations, stream)
        if choice.action not in turn.actions:
            raise Fault(f"plays the illegal action {choice.action}")
        return choice


def as_contract(state: State) -> dict[str, object]:
    return {"board": list(state[0]), "current_player": state[1]}


def shown(state: State) -> str:
    return f"{as_contract(state)!s:.400}"
