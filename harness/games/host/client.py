"""Starts the game host and talks to it. Everything that it says is untrusted."""

import atexit
import contextlib
import functools
import importlib.util
import os
import socket
import subprocess
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

import msgspec

import harness
import ledger
from harness import interpreter, sandbox, toolchain
from harness.games.host.wire import LENGTHS, frame
from harness.games.identity import Game
from ledger.errors import CannotCheck

T = TypeVar("T")

MAX_MESSAGE_BYTES = 64 << 20
_START_SECONDS = 120
_PACKAGES = [Path(package.__path__[0]).resolve() for package in (harness, ledger)]

# Our two packages are loaded by path: what lies beside them may be built for another Python, or be private.
_BOOT = """
import gc, importlib.util, sys
gc.disable()
for path in sys.argv[1:]:
    name = path.rpartition("/")[2]
    spec = importlib.util.spec_from_file_location(name, path + "/__init__.py")
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
from harness.games.host.zygote import main
main()
"""


@dataclass(frozen=True)
class HostLimits:
    seconds: float = 30
    """For each reply."""
    memory_bytes: int = 2 << 30


class Connection:
    """One end of a socket to the host. Any failure is `CannotCheck`."""

    def __init__(self, connection: socket.socket, name: str, seconds: float) -> None:
        self._socket, self._name, self.seconds = connection, name, seconds
        self._buffer = bytearray()
        self.on_close = contextlib.ExitStack()

    def send(self, header: object, payload: bytes = b"") -> None:
        self._socket.settimeout(self.seconds)
        with contextlib.suppress(OSError):  # The next `receive` has the host's last words, or says that it is gone.
            self._socket.sendall(frame(msgspec.json.encode(header), payload))

    def receive(self, kind: type[T]) -> tuple[T, bytes]:
        deadline = time.monotonic() + self.seconds
        header_bytes, payload_bytes = LENGTHS.unpack(self._read(LENGTHS.size, deadline))
        if header_bytes + payload_bytes > MAX_MESSAGE_BYTES:
            raise CannotCheck(f"{self._name} sent more than {MAX_MESSAGE_BYTES} bytes at once.")
        header, payload = self._read(header_bytes, deadline), self._read(payload_bytes, deadline)
        try:
            if header.startswith(b'{"failed":'):
                raise CannotCheck(
                    f"{self._name} failed: {msgspec.json.decode(header, type=dict[str, str])['failed']:.500}"
                )
            return msgspec.json.decode(header, type=kind), payload
        except (ValueError, RecursionError) as error:
            raise CannotCheck(f"{self._name} sent something that is not a reply: {error}.") from error

    def _read(self, size: int, deadline: float) -> bytes:
        while len(self._buffer) < size:
            try:
                self._socket.settimeout(max(deadline - time.monotonic(), 1e-6))
                data = self._socket.recv(1 << 17)
            except TimeoutError:
                raise CannotCheck(f"{self._name} gave no answer within {self.seconds:g} seconds.") from None
            except OSError:
                data = b""
            if not data:
                raise CannotCheck(f"{self._name} died.")
            self._buffer += data
        taken = bytes(self._buffer[:size])
        del self._buffer[:size]
        return taken

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        self._socket.close()
        self.on_close.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Host:
    """A running zygote. Processes forked from this one share it."""

    def __init__(self, *, foreign: bool) -> None:
        jail = sandbox.require() if foreign else sandbox.find()
        python, libraries, packages = engine_python()
        environment = interpreter.ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(map(str, packages))}
        command = [str(python), "-S", "-P", "-c", _BOOT, *map(str, _PACKAGES)]
        if jail:
            visible = [python, *libraries, *packages, *_PACKAGES]
            command = jail.wrap(command, sandbox.Policy(visible, environment=environment, dies_with_thread=foreign))
        self.sandboxed, self._foreign, self._owner = jail is not None, foreign, os.getpid()
        self._control, far_end = socket.socketpair()
        with far_end:
            self._process = subprocess.Popen(
                command,
                stdin=far_end.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                env=environment,
                start_new_session=True,
            )
        try:
            self.versions, _ = Connection(self._control, "The game host", _START_SECONDS).receive(dict[str, str])
        except CannotCheck as failure:
            self._process.kill()
            cause = self._process.communicate()[1].decode(errors="replace").strip().rpartition("\n")[2]
            raise CannotCheck(f"{failure} {cause}") from failure

    def fork(self, name: str, seconds: float) -> Connection:
        (near, far), (leash, far_leash) = socket.socketpair(), socket.socketpair()
        with far, far_leash, contextlib.suppress(OSError):  # If the zygote is gone, the first `receive` says so.
            socket.send_fds(self._control, [b"+"], [far.fileno(), far_leash.fileno()])
        connection = Connection(near, name, seconds)
        connection.on_close.callback(_release, leash, os.getpid())
        return connection

    def close(self) -> None:
        if self._owner == os.getpid():
            _release(self._control, self._owner)
            if self._foreign:
                self._process.kill()
            self._process.wait()
            if self._process.stderr:
                self._process.stderr.close()


def _release(end: socket.socket, owner: int) -> None:
    if owner == os.getpid():  # A forked worker may hold a copy, so closing alone would not hang up.
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
    end.close()


_starting = threading.Lock()


def shared_host() -> Host:
    """The host for the user's own games, started on first need."""
    with _starting:
        return _start_shared()


@functools.cache
def _start_shared() -> Host:
    host = Host(foreign=False)
    atexit.register(host.close)
    return host


def connect(game: Game, entry: str, seed: int = 0, limits: HostLimits = HostLimits()) -> Connection:
    """Run `serve(source, channel)` of the module `entry` in a new process of the host."""
    host = Host(foreign=True) if game.foreign else shared_host()
    connection = host.fork(f"The game {game.identity.id}", limits.seconds)
    if game.foreign:
        connection.on_close.callback(host.close)
    request = {"entry": entry, "class_name": game.identity.class_name, "seed": seed, "foreign": game.foreign}
    connection.send(request | {"memory_bytes": limits.memory_bytes}, game.source)
    return connection


def engine_python() -> tuple[Path, list[Path], list[Path]]:
    """A Python that has arcengine, the folders of its standard library, and those of its packages."""
    specs = [importlib.util.find_spec(name) for name in ("arcengine", "numpy", "pydantic")]
    if origins := [Path(spec.origin) for spec in specs if spec and spec.origin and specs[0]]:
        return interpreter.PYTHON, interpreter.libraries(), list(dict.fromkeys(origin.parents[1] for origin in origins))
    prefix = toolchain.ensure(toolchain.ENGINE)
    packages = prefix / "lib" / "python3.12" / "site-packages"
    return (prefix / "bin" / "python").resolve(), interpreter.libraries(prefix), [packages]
