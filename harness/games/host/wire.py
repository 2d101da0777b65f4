"""Messages between the harness and the host: two u32 lengths, a JSON header, then raw bytes. Never pickle."""

import json
import socket
import struct
import time
from collections.abc import Iterable
from typing import Any

LENGTHS = struct.Struct(">II")
_GATHER_SECONDS = 0.05


def frame(header: bytes, payload: bytes) -> bytes:
    return LENGTHS.pack(len(header), len(payload)) + header + payload


class Channel:
    """The host's end."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket, self._incoming = connection, connection.makefile("rb")

    def send(self, header: object, payload: bytes = b"") -> None:
        self.socket.sendall(frame(json.dumps(header).encode(), payload))

    def send_each(self, messages: Iterable[tuple[object, bytes]]) -> None:
        """Send them as they are made, several at once: waking the harness for each would cost more than reading it."""
        waiting: list[bytes] = []
        due = time.monotonic() + _GATHER_SECONDS
        try:
            for header, payload in messages:
                waiting.append(frame(json.dumps(header).encode(), payload))
                if time.monotonic() > due:
                    self.socket.sendall(b"".join(waiting))
                    waiting, due = [], time.monotonic() + _GATHER_SECONDS
        finally:
            self.socket.sendall(b"".join(waiting))

    def receive(self) -> tuple[Any, bytes]:
        """Raises EOFError once the harness has hung up."""
        if len(lengths := self._incoming.read(LENGTHS.size)) < LENGTHS.size:
            raise EOFError
        header, payload = LENGTHS.unpack(lengths)
        return json.loads(self._incoming.read(header)), self._incoming.read(payload)
