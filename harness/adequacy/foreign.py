"""A file in the contract, in a sandbox of its own. It sees the search, and neither the referee nor any game's rules."""

import contextlib
import functools
import importlib.util
import socket
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from harness import sandbox
from harness.adequacy.world import Answer, Board, Choice, Fault, State, Turn
from harness.interpreter import ENVIRONMENT, PYTHON, libraries
from ledger.errors import CannotCheck

T = TypeVar("T")

MAX_REPLY_BYTES = 64 << 20
REPLY_SECONDS = 60.0
_SECONDS_A_SIMULATION = 0.1
_VISIBLE = [Path(__file__).resolve().with_name(f"{name}.py") for name in ("words", "search", "world", "guest")]
_BOOT = "import sys; sys.path += sys.argv[1:]; from harness.adequacy.guest import main; main()"


class _Reply(msgspec.Struct, Generic[T]):
    value: T | msgspec.UnsetType = msgspec.UNSET
    fault: str = ""


class _Died(Fault):
    """The process is gone, or no longer keeps to the protocol."""


@functools.cache
def _command() -> list[str]:
    spec = importlib.util.find_spec("numpy")
    assert spec
    packages = Path(str(spec.origin)).parents[1]
    visible = [PYTHON, *libraries(), packages / "numpy", packages / "numpy.libs", *_VISIBLE]
    command: list[str | Path] = [PYTHON, "-S", "-P", "-c", _BOOT, _VISIBLE[0].parents[2], packages]
    # An install outside a virtual environment lies within the libraries, and has the games' rules.
    hidden = list(dict.fromkeys((packages, _VISIBLE[0].parents[1])))
    return sandbox.require().wrap(command, sandbox.Policy(visible, environment=ENVIRONMENT, hide=hidden))


class ForeignWorld:
    """A `World`. Its process starts on first need, and again after it has died."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    def hides(self) -> bool:
        return bool(self._ask(bool, "hides"))

    def deals(self) -> list[State]:
        return list(self._ask(list[State], "deals"))

    def observe(self, state: State, player: int) -> Board:
        return tuple(self._ask(Board, "observe", state, player))

    def describe(self, states: Sequence[State], beliefs: bool) -> list[Answer | str]:
        try:
            answers: list[Answer | str] = self._ask(list[Answer | str], "describe", states, beliefs)
            if len(answers) != len(states):
                raise _Died("answers other questions than those asked")
        except _Died as death:
            # One by one, to find the state that is to blame. The death stands even if it does not happen again.
            answers = [self.describe([state], beliefs)[0] for state in states] if states[1:] else [str(death)]
            return answers if any(isinstance(answer, str) for answer in answers) else [str(death), *answers[1:]]
        return answers

    def follow(self, state: State, actions: Sequence[int]) -> Turn | None:
        turn: Turn | None = self._ask(Turn | None, "follow", state, actions)
        return turn

    def choose(self, state: State, simulations: int, stream: int) -> Choice:
        return Choice(*self._ask(Choice, "choose", state, simulations, stream, searching=simulations))

    def choose_unseeing(
        self, seen: Board, player: int, legal: Sequence[int], simulations: int, samples: int, stream: int
    ) -> Choice:
        arguments = (seen, player, legal, simulations, samples, stream)
        return Choice(*self._ask(Choice, "choose_unseeing", *arguments, searching=simulations * samples))

    def close(self) -> None:
        if self._running:
            (process, line), self._running = self._running, None
            line.close()
            with contextlib.suppress(subprocess.TimeoutExpired):  # Left to end by itself, its CPU time is counted.
                process.wait(0.2)
            process.kill()
            process.wait()

    def _start(self) -> socket.socket:
        line, far = socket.socketpair()
        with far:
            end = far.fileno()
            process = subprocess.Popen(_command(), stdin=end, stdout=end, stderr=end, start_new_session=True)
        self._running = process, line
        try:
            if (greeting := _read_line(line, REPLY_SECONDS)) != b"ready\n":
                raise CannotCheck(f"The sandbox did not start: {greeting.decode(errors='replace'):.300}")
            self._ask(type(None), "load", self._source)
        except BaseException:
            self.close()
            raise
        return line

    def _ask(self, kind: Any, *request: object, searching: int = 0) -> Any:
        line = self._running[1] if self._running else self._start()
        try:
            line.settimeout(REPLY_SECONDS)
            with contextlib.suppress(OSError):  # The reading says what became of it.
                line.sendall(msgspec.json.encode(request) + b"\n")
            text = _read_line(line, REPLY_SECONDS + searching * _SECONDS_A_SIMULATION)
            reply = msgspec.json.decode(text, type=_Reply[kind])
        except (ValueError, RecursionError) as error:
            self.close()
            raise _Died("ends its process, or answers outside the protocol") from error
        except CannotCheck:
            self.close()
            raise
        if reply.value is msgspec.UNSET:
            raise Fault(reply.fault[:200] or "gives no answer")
        return reply.value


def _read_line(line: socket.socket, seconds: float) -> bytes:
    """Empty if the other end is gone, or sends too much."""
    deadline, text = time.monotonic() + seconds, bytearray()
    while not text.endswith(b"\n"):
        try:
            line.settimeout(max(deadline - time.monotonic(), 1e-6))
            data = line.recv(1 << 18)
        except TimeoutError:
            raise CannotCheck(f"The code in the sandbox gave no answer within {seconds:g} seconds.") from None
        except OSError:
            data = b""
        if not data or len(text) > MAX_REPLY_BYTES:
            return b""
        text += data
    return bytes(text)
