"""Spreads work over workers that can be killed."""

import contextlib
import multiprocessing
import os
import resource
import signal
import sys
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, wait
from typing import Any, Generic, Protocol, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Task(Generic[T]):
    run: Callable[[], T]
    seconds: float | None = None


@dataclass(frozen=True)
class Lost:
    """A task that gave no result: it crashed, or ran out of time or memory."""

    reason: str


DIED = Lost("Its worker died.")


class Executor(Protocol):
    @property
    def workers(self) -> int: ...

    def run(self, tasks: Sequence[Task[T]]) -> Iterator[tuple[int, T | Lost]]:
        """Start the tasks in order. Yield each one's index and result as it ends."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@dataclass(frozen=True)
class LocalProcesses:
    workers: int = field(default_factory=cores)
    memory_bytes: int | None = None
    """The most that each worker may allocate on top of what it starts with."""

    def run(self, tasks: Sequence[Task[T]]) -> Iterator[tuple[int, T | Lost]]:
        waiting = deque(range(len(tasks)))
        idle: list[_Worker] = []
        busy: dict[Connection, _Worker] = {}
        try:
            while waiting or busy:
                while waiting and len(busy) < self.workers:
                    worker = idle.pop() if idle else _Worker(tasks, self.memory_bytes, list(busy))
                    worker.start(waiting.popleft())
                    busy[worker.pipe] = worker
                ready = wait(list(busy), max(0, min(worker.deadline for worker in busy.values()) - time.monotonic()))
                for worker in [w for w in busy.values() if w.pipe in ready or w.deadline <= time.monotonic()]:
                    del busy[worker.pipe]
                    result = worker.result()
                    if isinstance(result, Lost):
                        worker.stop()
                    else:
                        idle.append(worker)
                    yield worker.index, result
        finally:
            for worker in (*idle, *busy.values()):
                worker.stop()


Provider = Callable[[int | None, int | None, bool], Executor]
_providers: dict[int, Provider] = {}
"""By process, so that a forked worker keeps its own work to itself."""


def available(workers: int | None = None, memory_bytes: int | None = None, *, repeatable: bool = False) -> Executor:
    """The cluster, within `harness.cluster.connect`, and otherwise local processes.

    Only `repeatable` tasks are started again when a cluster loses their worker. They must neither spend nor record.
    """
    if provider := _providers.get(os.getpid()):
        return provider(workers, memory_bytes, repeatable)
    return LocalProcesses(workers or cores(), memory_bytes)


@contextlib.contextmanager
def providing(provider: Provider) -> Iterator[None]:
    _providers[os.getpid()] = provider
    try:
        yield
    finally:
        del _providers[os.getpid()]


def on_cluster() -> bool:
    return os.getpid() in _providers


class _Worker:
    """Forked, so it starts at once, with every import and every task already in place."""

    def __init__(self, tasks: Sequence[Task[Any]], memory_bytes: int | None, others: list[Connection]) -> None:
        self._tasks = tasks
        self.pipe, far_end = multiprocessing.Pipe()
        sys.stdout.flush()
        sys.stderr.flush()
        self._pid = os.fork()
        if not self._pid:
            try:
                for pipe in (self.pipe, *others):
                    pipe.close()
                _serve(far_end, tasks, memory_bytes)
            finally:
                os._exit(0)
        far_end.close()

    def start(self, index: int) -> None:
        self.index = index
        self.deadline = time.monotonic() + (self._tasks[index].seconds or 20 * 86_400)
        with contextlib.suppress(OSError):  # A worker that has died is reported by `result`.
            self.pipe.send(index)

    def result(self) -> Any:
        if not self.pipe.poll():
            return Lost(f"It took more than {self._tasks[self.index].seconds:g} seconds.")
        try:
            return self.pipe.recv()
        except (EOFError, OSError):
            return DIED

    def stop(self) -> None:
        self.pipe.close()
        os.kill(self._pid, signal.SIGKILL)
        os.waitpid(self._pid, 0)


def _serve(pipe: Connection, tasks: Sequence[Task[Any]], memory_bytes: int | None) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if memory_bytes and sys.platform == "linux":
        with open("/proc/self/statm") as statm:  # noqa: PTH123
            inherited = int(statm.read().split()[5]) * resource.getpagesize()
        with contextlib.suppress(ValueError):  # The hard limit is lower already.
            resource.setrlimit(
                resource.RLIMIT_DATA, (inherited + memory_bytes, resource.getrlimit(resource.RLIMIT_DATA)[1])
            )
    while True:
        task = tasks[pipe.recv()]
        try:
            pipe.send(task.run())
        except MemoryError:
            pipe.send(Lost("It ran out of memory."))
        except Exception as error:
            traceback.print_exc()
            pipe.send(Lost(f"It crashed with {error!r}."))
