"""What Linux's /proc says of a process and all below it. Elsewhere there is nothing to see."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")
_PROC = Path("/proc")


class Process(NamedTuple):
    pid: int
    resident_bytes: int
    private_bytes: int
    """Resident, less files and shared memory."""
    ticks: int
    """Of processor time, with that of the children that it has waited for."""

    @property
    def eager(self) -> bool:
        """Some thread runs, or waits for a processor or a disk."""
        return any(_stat(thread)[:1] in ([b"R"], [b"D"]) for thread in (_PROC / str(self.pid)).glob("task/*"))


def family(pid: int) -> Iterator[Process]:
    waiting = [pid]
    while waiting:
        folder = _PROC / str(pid := waiting.pop())
        with suppress(OSError):  # It has just ended.
            _, resident, shared, *_ = (int(pages) * _PAGE_BYTES for pages in (folder / "statm").read_bytes().split())
            yield Process(pid, resident, resident - shared, sum(map(int, _stat(folder)[11:15])))
            waiting += _children(folder)


def cpu_seconds(pid: int) -> float:
    return sum(process.ticks for process in family(pid)) / os.sysconf("SC_CLK_TCK")


def _children(folder: Path) -> Iterator[int]:
    if not (_PROC / "thread-self" / "children").exists():  # A kernel can be built without these lists.
        yield from (int(other.name) for other in _PROC.glob("[0-9]*") if _stat(other)[1:2] == [folder.name.encode()])
    for children in folder.glob("task/*/children"):
        with suppress(OSError):
            yield from map(int, children.read_bytes().split())


def _stat(folder: Path) -> list[bytes]:
    """The fields after the program's name, or none if it has just ended."""
    with suppress(OSError):
        return (folder / "stat").read_bytes().rpartition(b")")[2].split()
    return []
