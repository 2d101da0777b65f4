"""The host's first process. It imports the engine once, then forks a child for each game, so games share nothing.

A request is one byte that carries two descriptors: the child's connection, and a leash. The child is killed when the
leash's other end closes. The zygote ends, with all its children, when the control socket does.
"""

import contextlib
import gc
import os
import platform
import resource
import selectors
import signal
import socket
import sys
from importlib import import_module

import arcengine
import numpy as np

from harness.games.host.engine import Source, describe
from harness.games.host.wire import Channel


def main() -> None:
    control = socket.socket(fileno=os.dup(0))
    Channel(control).send(versions())
    with open(os.devnull, "r+b") as nowhere:  # noqa: PTH123
        for descriptor in (0, 1, 2):
            os.dup2(nowhere.fileno(), descriptor)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()
    children: dict[int, int] = {}
    selector = selectors.PollSelector()
    selector.register(control, selectors.EVENT_READ)
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            for key, _ in selector.select():
                if key.fd in children:
                    selector.unregister(key.fd)
                    os.close(key.fd)
                    _kill(children.pop(key.fd))
                else:
                    leash, pid = _fork(control, list(children))
                    children[leash] = pid
                    selector.register(leash, selectors.EVENT_READ)
    for pid in children.values():
        _kill(pid)
    os._exit(0)


def versions() -> dict[str, str]:
    # arcengine.__version__ is not kept up to date, and importlib.metadata is slow to import.
    beside = os.listdir(os.path.dirname(arcengine.__path__[0]))  # noqa: PTH120, PTH208
    (engine,) = (name[10:-10] for name in beside if name.startswith("arcengine-") and name.endswith(".dist-info"))
    return {"arcengine": engine, "numpy": np.__version__, "python": platform.python_version()}


def _fork(control: socket.socket, leashes: list[int]) -> tuple[int, int]:
    request, descriptors, _, _ = socket.recv_fds(control, 1, 2)
    if not request:
        raise EOFError
    connection, leash = descriptors
    if not (pid := os.fork()):
        try:
            for descriptor in (control.detach(), leash, *leashes):
                os.close(descriptor)
            os.setpgid(0, 0)
            gc.enable()
            _serve(Channel(socket.socket(fileno=connection)))
        finally:
            os._exit(0)
    os.close(connection)
    return leash, pid


def _serve(channel: Channel) -> None:
    request, code = channel.receive()
    try:
        entry = import_module(request["entry"])
        if sys.platform == "linux":
            _limit(resource.RLIMIT_AS, request["memory_bytes"])
        _limit(resource.RLIMIT_CORE, 0)
        if request["foreign"]:
            _limit(resource.RLIMIT_NPROC, 0)
        entry.serve(Source(code, request["class_name"], request["seed"]), channel)
    except BaseException as error:
        channel.send({"failed": describe(error)})


def _limit(what: int, most: int) -> None:
    with contextlib.suppress(ValueError):  # The hard limit is lower already.
        resource.setrlimit(what, (most, most))


def _kill(pid: int) -> None:
    for kill in (os.killpg, os.kill):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
