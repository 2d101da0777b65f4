"""Ray behind the executor interface. Nodes share the ledger's folder and the folder for temporary files.

with connect("127.0.0.1:6379", workspace.ledger):
    api.run(workspace, "my-campaign")
"""

import contextlib
import ctypes
import fcntl
import functools
import logging
import os
import pickle
import signal
import socket
import sys
import tempfile
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import harness
import ledger
from harness.executor import DIED, LocalProcesses, Lost, Task, providing
from harness.games.host.client import shared_host
from harness.runs.workspace import Workspace
from ledger.errors import BadInput, CannotCheck

T = TypeVar("T")

TRIES = 3
"""For a repeatable task whose worker dies."""
_PR_SET_PDEATHSIG = 1


@dataclass(frozen=True)
class Home:
    """What a node must have in common with the machine that sends it work."""

    code: str
    folder: Path
    locks: tuple[Path, ...]
    """Held by the sender. A node that does not find them held would read other files, or spend past the cap."""

    def difference(self) -> str | None:
        if self.code != code_digest():
            return "has another version of proofbook"
        for lock in self.locks:
            if not _is_held(lock):
                return f"does not share {lock.parent} with its locks"
        return None if self.folder.is_dir() else f"has no folder {self.folder}"


@dataclass(frozen=True)
class Cluster:
    home: Home
    most: int | None = None
    memory_bytes: int | None = None
    repeatable: bool = False

    @property
    def workers(self) -> int:
        import ray

        return self.most or max(1, int(ray.cluster_resources().get("CPU", 1)))

    def run(self, tasks: Sequence[Task[T]]) -> Iterator[tuple[int, T | Lost]]:
        import ray

        # Ray's own retries are off: it would start a paid run again without a word.
        remote = ray.remote(num_cpus=1, max_retries=0, scheduling_strategy="SPREAD")(_on_node)
        waiting, tries, limit = deque(range(len(tasks))), Counter[int](), self.most or 2 * self.workers
        busy: dict[Any, int] = {}
        try:
            while waiting or busy:
                while waiting and len(busy) < limit:
                    tries[index := waiting.popleft()] += 1
                    busy[remote.remote(self.home, pickle.dumps(tasks[index]), self.memory_bytes)] = index
                (ready,), _ = ray.wait(list(busy))
                index, result = busy.pop(ready), _result(ready)
                if isinstance(result, Lost) and result == DIED and self.repeatable and tries[index] < TRIES:
                    waiting.appendleft(index)
                else:
                    yield index, result
        finally:
            for reference in busy:
                ray.cancel(reference, force=True)


@contextlib.contextmanager
def connect(address: str, ledger_folder: Path | None = None) -> Iterator[None]:
    """Within the block, `harness.executor.available` gives this cluster. Name the ledger if the work writes to it."""
    if _reached(address).is_loopback:  # Ray would otherwise listen on this machine's outward address.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        import ray
    except ImportError as error:
        raise CannotCheck('--cluster needs Ray. In a clone: pip install ".[ray]"') from error
    folders = [Path(tempfile.gettempdir())]
    folders += [Workspace(ledger_folder).local("cluster", "any").parent] if ledger_folder else []
    with contextlib.ExitStack() as stack:
        locks = [stack.enter_context(tempfile.NamedTemporaryFile(dir=f, prefix="proofbook-")) for f in folders]
        for lock in locks:
            fcntl.flock(lock, fcntl.LOCK_EX)
        home = Home(code_digest(), Path.cwd(), tuple(Path(lock.name).absolute() for lock in locks))
        try:
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        except (OSError, RuntimeError, ValueError) as error:
            raise CannotCheck(f"Cannot join the Ray cluster at {address}: {error}") from error
        stack.callback(ray.shutdown)
        with providing(functools.partial(Cluster, home)):
            yield


def _reached(address: str) -> IPv4Address | IPv6Address:
    """Ray would try for minutes, or start a cluster of its own."""
    try:
        place = urlsplit(f"//{address}")
        if not (place.hostname and place.port):
            raise ValueError(address)
        with socket.create_connection((place.hostname, place.port), timeout=10) as connection:
            return ip_address(connection.getpeername()[0])
    except ValueError as error:
        raise BadInput(f"{address!r} is no address of a cluster. Give HOST:PORT, as `ray start` prints it.") from error
    except OSError as error:
        raise CannotCheck(f"No Ray cluster answers at {address}: {error.strerror or error}.") from error


def _result(reference: Any) -> Any:
    import ray

    try:
        return pickle.loads(ray.get(reference))
    except ray.exceptions.RayTaskError as error:
        return Lost(f"A node could not start it: {error.cause!r}.")
    except ray.exceptions.RayError:
        return DIED


def _on_node(home: Home, pickled: bytes, memory_bytes: int | None) -> bytes:
    """A forked child does the work, under the same limits as on one machine."""
    if difference := home.difference():
        return pickle.dumps(Lost(f"The node {socket.gethostname()} {difference}. See docs/scale.md."))
    os.chdir(home.folder)
    with contextlib.suppress(CannotCheck):  # Work that needs it will then say why.
        shared_host()
    task = pickle.loads(pickled)
    tied = Task(functools.partial(_tied, os.getpid(), task.run), task.seconds)
    ((_, result),) = LocalProcesses(1, memory_bytes).run([tied])
    return pickle.dumps(result)


def _tied(parent: int, work: Callable[[], T]) -> T:
    """Work that is reported as lost must not go on spending."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        os._exit(1)
    return work()


def _is_held(lock: Path) -> bool:
    with contextlib.suppress(FileNotFoundError, PermissionError), lock.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


@functools.cache
def code_digest() -> str:
    folders = [Path(package.__path__[0]) for package in (harness, ledger)]
    sources = (
        path for folder in folders for path in sorted(folder.rglob("*.py")) if not path.is_relative_to(folder / "_data")
    )
    return sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
