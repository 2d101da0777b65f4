"""Runs in the sandbox: loads one file in the contract, and answers a line of JSON for each line that it is asked."""

import json
import math
import operator
import os
import random
import resource
import sys
import traceback
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from harness.adequacy.search import MAX_PLIES, Endless, searcher
from harness.adequacy.world import Answer, Board, Fault, LocalWorld, State

FILE = "<model>"
FUNCTIONS = ("initial_state", "legal_actions", "apply_action", "is_terminal", "returns")
MEMORY_BYTES = 2 << 30


class Contract:
    """The contract's functions, as `Rules` and as their `Dynamics`."""

    count = staticmethod(len)
    pick = staticmethod(operator.getitem)
    mover = operator.itemgetter("current_player")
    action = staticmethod(operator.index)

    def __init__(self, module: Any) -> None:
        if missing := [name for name in FUNCTIONS if not callable(getattr(module, name, None))]:
            raise Fault(f"does not define {', '.join(missing)}")
        self._module, self.play = module, module.apply_action
        self.dynamics: Any = self
        self.hides = hasattr(module, "observation") or hasattr(module, "infer_states")

    def options(self, position: Any) -> Sequence[int]:
        if self._module.is_terminal(position):
            return ()
        if actions := sorted(self._module.legal_actions(position)):
            return actions
        raise Fault("has no legal action in a state that is not terminal")

    def payoff(self, position: Any) -> tuple[float, float]:
        returns = self._module.returns(position)
        if isinstance(returns, dict) and returns.keys() == {1, 2} and math.isfinite(returns[1] + returns[2]):
            return float(returns[1]), float(returns[2])
        raise Fault("gives returns that are not {1: number, 2: number}")

    def deals(self) -> list[State]:
        dealt = getattr(self._module, "initial_states", None)
        return [self.decode(position) for position in (dealt() if dealt else [self._module.initial_state()])]

    def encode(self, state: State) -> Any:
        return {"board": list(state[0]), "current_player": state[1]}

    def decode(self, position: Any) -> State:
        if isinstance(position, dict) and len(position) == 2 and position.get("current_player") in (1, 2):
            return tuple(map(operator.index, position["board"])), int(position["current_player"])
        raise Fault('gives a state that is not {"board": [int], "current_player": 1 or 2}')

    def observe(self, state: State, player: int) -> Board:
        return tuple(map(operator.index, self._belief_function("observation")(self.encode(state), player)))

    def infer(self, seen: Board, player: int) -> list[State]:
        return [self.decode(position) for position in self._belief_function("infer_states")(list(seen), player)]

    def _belief_function(self, name: str) -> Any:
        if not hasattr(self._module, name):
            raise Fault(f"does not define {name}")
        return getattr(self._module, name)


class _Guarded(LocalWorld):
    def describe(self, states: Sequence[State], beliefs: bool) -> list[Answer | str]:
        answers: list[Answer | str] = []
        for board, player in states:
            try:
                answers.append(self.answer((tuple(board), player), beliefs))
            except BaseException as error:
                answers.append(_fault(error))
        return answers


def _fault(error: BaseException) -> str:
    """Without the error's own message, which may hold an address or change with the version of Python."""
    if isinstance(error, Fault):
        return str(error)
    if isinstance(error, Endless):
        return f"plays on for more than {MAX_PLIES} plies"
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == FILE]
    name = type(error).__name__
    return f"raises {name} at line {lines[-1]}" if lines else f"gives a value of the wrong form ({name})"


def _load(source: str) -> _Guarded:
    module = sys.modules["model"] = ModuleType("model")
    try:
        exec(compile(source, FILE, "exec"), vars(module))
    except SyntaxError as error:
        raise Fault(f"is not valid Python at line {error.lineno}") from error
    except ImportError as error:
        raise Fault(f"imports {error.name}, but has only numpy and the standard library") from error
    contract = Contract(module)
    return _Guarded(contract, searcher(contract.dynamics))


def main() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    for descriptor in (0, 1, 2):  # What the model prints is no reply.
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    for limit, value in ((resource.RLIMIT_AS, MEMORY_BYTES), (resource.RLIMIT_CORE, 0), (resource.RLIMIT_NPROC, 1)):
        resource.setrlimit(limit, (value, value))
    random.seed(0)
    print("ready", file=replies, flush=True)
    world = None
    for line in requests:
        method, *arguments = json.loads(line)
        try:
            if method == "load":
                world, reply = _load(*arguments), '{"value":null}'
            else:
                reply = json.dumps({"value": getattr(world, method)(*arguments)}, separators=(",", ":"))
        except BaseException as error:
            reply = json.dumps({"fault": _fault(error)})
        print(reply, file=replies, flush=True)
    os._exit(0)
