"""Watches how much memory and disk a sandboxed agent holds. The kernel's own limits bind one process or one file."""

import re
import subprocess
import time
from pathlib import Path

from harness.processes import family

_LEAST_PAUSE_SECONDS, _PAUSE_FACTOR, _MOST_PAUSE_SECONDS = 0.5, 20, 10
_PROPORTIONAL = re.compile(rb"^Pss: +([0-9]+) kB", re.MULTILINE)


class Footprint:
    """For Linux only, like the sandbox, whose first process adopts every orphan."""

    def __init__(self, pid: int, folder: Path, *, memory_mib: int, disk_mib: int) -> None:
        self._pid, self._folder, self._memory_mib, self._disk_mib = pid, folder, memory_mib, disk_mib
        self._due = 0.0
        self.excess = ""
        """Which limit was passed."""

    def exceeded(self) -> bool:
        """Ask it often. It measures only when that is due."""
        if not self.excess and (began := time.monotonic()) >= self._due:
            if self._holds_more_memory(self._memory_mib << 20):
                self.excess = f"it held more than agent.memory_mib, {self._memory_mib} MiB"
            elif _disk_bytes(self._folder) > self._disk_mib << 20:
                self.excess = f"its folder took more than agent.disk_mib, {self._disk_mib} MiB"
            pause = max(_LEAST_PAUSE_SECONDS, _PAUSE_FACTOR * (time.monotonic() - began))
            self._due = time.monotonic() + min(_MOST_PAUSE_SECONDS, pause)
        return bool(self.excess)

    def _holds_more_memory(self, limit: int) -> bool:
        """Resident sizes are quick to read, but count a page once for each process that shares it."""
        resident = {each.pid: each.resident_bytes for each in family(self._pid) if each.pid != self._pid}
        return sum(resident.values()) > limit and sum(map(_own_share, resident, resident.values())) > limit


def _own_share(pid: int, resident: int) -> int:
    try:
        found = _PROPORTIONAL.search(Path(f"/proc/{pid}/smaps_rollup").read_bytes())
    except PermissionError:
        return resident
    except OSError:  # It has just ended.
        return 0
    return int(found[1]) << 10 if found else resident


def _disk_bytes(folder: Path) -> int:
    """du follows no link, and gives a total even if files vanish meanwhile."""
    said = subprocess.run(["du", "-sk", folder], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout
    return int(said.partition(b"\t")[0] or 0) << 10
