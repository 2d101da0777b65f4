"""Runs an LLM's Python in the sandbox, and holds a hypothesis against transitions."""

import subprocess
import tempfile
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from harness import sandbox
from harness.agents.body.colours import DIGITS
from harness.agents.body.perception import SIDE, cells
from harness.agents.body.transitions import Transition
from harness.games.host.client import engine_python
from harness.proofs.limits import Limits, watch
from ledger.errors import BadInput

MOST_TRANSITIONS = 200
_LIMITS = Limits(seconds=60, memory_megabytes=2048, disk_megabytes=64, output_bytes=4 << 20)
_MARK = "\x1epredicted "
_PREDICTING = f"""
import json, numpy, hypothesis
for before, move in json.load(open("asked.json")):
    grid = numpy.asarray(hypothesis.predict(numpy.array(before), move), int).reshape(64 * 64)
    print("\\n" + {_MARK!r} + "".join("{DIGITS}"[cell] if 0 <= cell < 16 else "." for cell in grid))
"""


def run_python(source: str, files: Mapping[str, str], limits: Limits = _LIMITS) -> str:
    """What it printed. It has numpy, and these files to read. Raises `BadInput` with its last words if it fails."""
    python, libraries, packages = engine_python()
    with tempfile.TemporaryDirectory(prefix="proofbook-code-") as scratch:
        folder = Path(scratch).resolve()
        for name, content in {**files, "__main__.py": source}.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(content, encoding="utf-8")
        # Only numpy: the folder that holds it may hold games too.
        numpy = [path for root in packages for path in root.glob("numpy*")]
        environment = {"PYTHONPATH": ":".join(map(str, packages)), "PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1"}
        policy = sandbox.Policy([python, *libraries, *numpy, folder], (), environment, folder)
        script = f'ulimit -c 0; ulimit -d {limits.memory_megabytes << 10}; "$@"; exit'
        line = sandbox.require().wrap(["sh", "-c", script, "sh", python, "-SBX", "utf8", "__main__.py"], policy)
        with subprocess.Popen(line, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as run:
            try:
                output, exhausted = watch(run, limits, threading.Event())
            finally:
                run.kill()
    printed = output.decode(errors="replace").replace(f"{folder}/", "")
    if exhausted or run.returncode:
        last = "\n".join(row for row in printed.split("\n") if row and not row.startswith(_MARK))[-3000:]
        raise BadInput(f"The code {exhausted.describe(limits) if exhausted else 'failed'}.\n{last}")
    return printed


def as_json(transitions: Sequence[Transition]) -> str:
    rows = [
        {
            "level": t.level,
            "move": t.step.move,
            "effect": t.step.effect,
            "before": cells(t.before.grid).tolist(),
            "after": cells(t.step.view.grid).tolist(),
        }
        for t in transitions
    ]
    return msgspec.json.encode(rows).decode()


@dataclass(frozen=True)
class Miss:
    transition: int
    cells: list[tuple[int, int, int, int]]
    """x, y, the predicted colour and the true one."""


def mispredictions(source: str, transitions: Sequence[Transition]) -> tuple[list[Miss], int]:
    """`source` defines `predict(grid, move)`, giving the next grid with -1 where it makes no claim.

    It runs once over all the boards, so it could read an answer off the next. The second result is how many cells it
    made a claim about.
    """
    asked = msgspec.json.encode([(cells(t.before.grid).tolist(), t.step.move) for t in transitions]).decode()
    printed = run_python(_PREDICTING, {"hypothesis.py": source, "asked.json": asked})
    grids = [row.removeprefix(_MARK) for row in printed.split("\n") if row.startswith(_MARK)]
    if len(grids) != len(transitions) or any(len(grid) != SIDE * SIDE or grid.strip(DIGITS + ".") for grid in grids):
        raise BadInput("The code did not give one grid for each transition.")
    misses = []
    for number, (grid, transition) in enumerate(zip(grids, transitions, strict=True)):
        pairs = enumerate(zip(map(DIGITS.find, grid), cells(transition.step.view.grid).ravel().tolist(), strict=True))
        if wrong := [(at % SIDE, at // SIDE, said, true) for at, (said, true) in pairs if said not in (-1, true)]:
            misses.append(Miss(number, wrong))
    return misses, sum(len(grid) - grid.count(".") for grid in grids)
