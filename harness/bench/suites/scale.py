"""A ledger ten times the size."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from harness.bench.measure import Bench, Result, compare, timed
from harness.games.verdict import GRID_BYTES, Effect
from harness.runs.receipts import Action
from harness.runs.views import show
from harness.runs.workspace import Workspace
from ledger import Blob, Ledger

SMALL, LARGE = 500_000, 5_000_000
_BATCH = 10_000
_VERIFY = """
import json, sys, time
from ledger import verify
start = time.process_time()
verify(sys.argv[1])
peak = next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps([time.process_time() - start, peak / 1024]))
"""


def scale(bench: Bench) -> Iterator[Result]:
    """One ledger of actions, each with a synthetic frame of its own, measured at 500,000 receipts and again at
    5,000,000. It needs Linux, and 1.5 GB of scratch space."""
    workspace = Workspace(bench.scratch / "evidence", None, bench.scratch / "keys")
    (small_cpu, _, small_append, small_show), (cpu, megabytes, append, shown) = (
        _measure(bench, workspace, size) for size in (SMALL, LARGE)
    )
    yield compare(
        "verify 5M / 500k", 1e6 * cpu / LARGE, 1e6 * small_cpu / SMALL, "CPU microseconds a receipt", at_most=1.2
    )
    yield compare("verify 5M / allowance", megabytes, 300, "peak MB", at_most=1)
    yield compare("open and append, 5M / 500k", 1000 * append, 1000 * small_append, "CPU milliseconds")
    yield compare("show, 5M / 500k", 1000 * shown, 1000 * small_show, "CPU milliseconds")


def _measure(bench: Bench, workspace: Workspace, size: int) -> tuple[float, float, float, float]:
    with workspace.writer() as log:
        while log.size < size:
            bench.progress("receipts written", log.size, size)
            _append(log, min(_BATCH, size - log.size))
    cpu, megabytes = _verify(workspace.ledger)

    def append_one() -> None:
        with workspace.writer() as log:
            _append(log, 1)

    return cpu, megabytes, timed(append_one).cpu, timed(lambda: show(workspace, str(size // 2))).cpu


def _append(log: Ledger, count: int) -> None:
    frames = ((n, Blob(n.to_bytes(8).ljust(GRID_BYTES, b"\0"))) for n in range(log.size, log.size + count))
    move = {"run": "1" * 16, "game": "tank-v1", "move": "ACTION1"}
    log.extend([Action(**move, n=n, effect=Effect.PLAYED, state="NOT_FINISHED", levels=0, frame=f) for n, f in frames])  # type: ignore[arg-type]


def _verify(folder: Path) -> tuple[float, float]:
    cpu, megabytes = json.loads(
        subprocess.run([sys.executable, "-c", _VERIFY, folder], check=True, capture_output=True).stdout
    )
    return cpu, megabytes


SUITES = {"scale": scale}
