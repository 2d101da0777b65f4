"""Runs an agent's program against a server, and keeps what it prints."""

import contextlib
import json
import os
import select
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from harness.interpreter import PYTHON
from harness.llm.secrecy import Redactor, salted
from harness.runs.receipts import Output
from ledger.errors import CannotCheck

MAX_OUTPUT_BYTES = 64 << 20
_CHUNK_BYTES, _CHUNK_SECONDS, _START_SECONDS = 1 << 20, 2, 120


def supervisor_command() -> list[str]:
    return [str(PYTHON), "-I", "-S", "-c", Path(__file__).with_name("supervisor.py").read_text(encoding="utf-8")]


class Printed:
    """Records output in whole lines, so that no secret is cut in two. Past the limit it keeps only the end."""

    def __init__(self, record: Callable[[Output], None], redact: Redactor) -> None:
        self._record, self._redact = record, redact
        self._waiting, self._kept, self._dropped, self._flushed = bytearray(), 0, 0, time.monotonic()
        self.tail = b""

    def add(self, data: bytes) -> None:
        self._waiting += data
        if len(self._waiting) < 2 * _CHUNK_BYTES and time.monotonic() < self._flushed + _CHUNK_SECONDS:
            return
        if self._kept < MAX_OUTPUT_BYTES:
            self._flush(self._line_end(len(self._waiting)))
        elif (end := self._line_end(len(self._waiting) - _CHUNK_BYTES)) > 0:
            self._dropped += end
            del self._waiting[:end]

    def close(self) -> None:
        self._flush(len(self._waiting))

    def _line_end(self, before: int) -> int:
        end = self._waiting.rfind(b"\n", 0, max(0, before)) + 1
        if len(self._waiting) - end < 2 * _CHUNK_BYTES:
            return end
        self._waiting[:] = self._redact(bytes(self._waiting))  # One endless line: its end may yet become a secret.
        return max(0, min(before, len(self._waiting) - 4096))

    def _flush(self, end: int) -> None:
        if end:
            text = self._redact(bytes(self._waiting[:end]))
            self._record(Output(text=salted(text), dropped=self._dropped))
            del self._waiting[:end]
            self._kept, self._dropped, self.tail = self._kept + end, 0, (self.tail + text)[-2000:]
        self._flushed = time.monotonic()


class Supervised:
    def __init__(self, process: "subprocess.Popen[bytes]", control: socket.socket, output: int) -> None:
        self._process, self._control, self._output = process, control, output
        self.pid = process.pid
        control.settimeout(_START_SECONDS)
        descriptors: list[int] = []
        with contextlib.suppress(OSError):
            descriptors = socket.recv_fds(control, 1, 1)[1]
        if not descriptors:
            process.kill()
            raise CannotCheck(f"Cannot prepare the agent's process: {os.read(output, 1000).decode(errors='replace')}")
        self.listener = socket.socket(fileno=descriptors[0])
        self.listener.set_inheritable(False)

    def start(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self._control.sendall(json.dumps([list(command), dict(environment)]).encode() + b"\n")

    def follow(self, printed: Printed, should_stop: Callable[[], bool]) -> int | None:
        """Return the agent's exit status, or None if it was stopped."""
        try:
            while not should_stop():
                if (data := self._read(0.1)) == b"" or (data is None and self._process.poll() is not None):
                    return self._process.wait()
                printed.add(data or b"")
            return None
        finally:
            self.stop()
            while data := self._read(0):
                printed.add(data)
            printed.close()

    def stop(self) -> None:
        with contextlib.suppress(OSError):
            self._control.shutdown(socket.SHUT_RDWR)
        try:
            self._process.wait(5)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _read(self, seconds: float) -> bytes | None:
        return os.read(self._output, _CHUNK_BYTES) if select.select([self._output], [], [], seconds)[0] else None


@contextlib.contextmanager
def supervised(line: Sequence[str], folder: Path) -> Iterator[Supervised]:
    """`line` is `supervisor_command`, in a sandbox or not. Whatever happens, nothing outlives the block."""
    control, far_end = socket.socketpair()
    with control:
        with far_end:
            process = subprocess.Popen(
                line,
                stdin=far_end.fileno(),
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                cwd=folder,
                env={},
                start_new_session=True,
            )
        with process:
            assert process.stdout
            child = Supervised(process, control, process.stdout.fileno())
            try:
                with child.listener:
                    yield child
            finally:
                child.stop()
