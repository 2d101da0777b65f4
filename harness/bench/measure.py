"""What a benchmark is given, what it returns, and its clock."""

import resource
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from harness.games.library import Library
from harness.progress import Progress
from ledger.errors import CannotCheck


@dataclass(frozen=True)
class Bench:
    library: Library
    traces: Path | None
    scratch: Path
    progress: Progress


@dataclass(frozen=True)
class Result:
    name: str
    ours: float
    baseline: float | None
    unit: str
    ratio: float | None
    """Ours over the baseline."""
    target: str | None
    met: bool | None
    """None where there is no target, or the baseline could not be run."""
    note: str = ""


def compare(
    name: str,
    ours: float,
    baseline: float | None,
    unit: str,
    *,
    at_least: float | None = None,
    at_most: float | None = None,
    note: str = "",
) -> Result:
    ratio = ours / baseline if baseline else None
    target, met = None, None
    if at_least is not None:
        target, met = f">= {at_least:g}", None if ratio is None else ratio >= at_least
    elif at_most is not None:
        target, met = f"<= {at_most:g}", None if ratio is None else ratio <= at_most
    return Result(name, ours, baseline, unit, ratio, target, met, note)


Suite = Callable[[Bench], Iterable[Result]]


class Seconds(NamedTuple):
    cpu: float
    """Of this process, and of the children that it has waited for."""
    wall: float


def timed(work: Callable[[], object]) -> Seconds:
    def cpu() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    wall, before = time.perf_counter(), cpu()
    work()
    return Seconds(cpu() - before, time.perf_counter() - wall)


def timed_command(
    command: Sequence[str | Path],
    environment: Mapping[str, str] | None = None,
    *,
    text: str = "",
    folder: Path | None = None,
) -> Seconds:
    def run() -> None:
        done = subprocess.run(command, input=text.encode(), cwd=folder, env=environment, capture_output=True)
        if done.returncode:
            raise CannotCheck(f"{command[0]} failed: {(done.stdout + done.stderr)[-500:].decode(errors='replace')}")

    return timed(run)


def best_of(turns: Iterable[Sequence[Seconds]]) -> list[Seconds]:
    """Each side's least times."""
    return [Seconds(*map(min, zip(*side, strict=True))) for side in zip(*turns, strict=True)]
