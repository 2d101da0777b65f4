"""Running one Lean process under limits on time, memory, disk and output."""

import os
import select
import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec

from harness import processes
from harness.proofs.lean import Lean
from harness.sandbox import Policy, Sandbox

THREADS = 2
_STACK_MEGABYTES = 256
# The system's own limit counts what is reserved and never touched: stacks, and the allocator's first arena.
_RESERVED_MEGABYTES = 3072
_MOST_PROCESSES = 32
_WATCH_SECONDS = 0.05

Positive = Annotated[int, msgspec.Meta(gt=0, lt=1 << 32)]


class Limits(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What each module's build, and the final check, may use."""

    seconds: Positive = 300
    idle_seconds: Positive = 15
    """How long it may go without using a processor."""
    memory_megabytes: Positive = 4096
    disk_megabytes: Positive = 512
    output_bytes: Positive = 1 << 20


class Exhausted(StrEnum):
    TIME = "timeout"
    MEMORY = "memory"
    DISK = "disk"
    OUTPUT = "output"

    def describe(self, limits: Limits) -> str:
        return {
            self.TIME: f"did not finish within {limits.seconds} s, or sat idle for {limits.idle_seconds} s",
            self.MEMORY: f"used more than {limits.memory_megabytes} MB of memory or {_MOST_PROCESSES} processes",
            self.DISK: f"wrote more than {limits.disk_megabytes} MB",
            self.OUTPUT: f"printed more than {limits.output_bytes} bytes",
        }[self]


class Ended(NamedTuple):
    status: int
    output: bytes
    exhausted: Exhausted | None


def run(
    lean: Lean,
    sandbox: Sandbox | None,
    command: Sequence[str | Path],
    limits: Limits,
    *,
    folder: Path,
    modules: Sequence[Path] = (),
    write: Sequence[Path] = (),
    stop: threading.Event | None = None,
) -> Ended:
    """Run `command` in the read-only `folder`. It can import the toolchain, the library and `modules`.

    Setting `stop` ends it as if its time were up.
    """
    environment = {
        "PATH": os.defpath,
        "LEAN_PATH": os.pathsep.join(map(str, (lean.prefix / "lib" / "lean", lean.library, *modules))),
        "LEAN_STACK_SIZE_KB": str(_STACK_MEGABYTES << 10),
        "LEAN_NUM_THREADS": str(THREADS),
    }
    data_kilobytes = (limits.memory_megabytes + _RESERVED_MEGABYTES) << 10
    script = f"{{ ulimit -c 0; ulimit -d {data_kilobytes}; ulimit -f {limits.disk_megabytes << 11}; }} 2>/dev/null; "
    # The sandbox's first process ignores most signals, so there the shell keeps that place.
    script += '"$@"; exit' if sandbox else 'exec "$@"'
    line = [str(word) for word in ("sh", "-c", script, "sh", *command)]
    if sandbox:
        read = (lean.prefix, lean.home, folder, *modules)
        line = sandbox.wrap(line, Policy(read, write, environment, folder, limits.disk_megabytes << 20))
    with subprocess.Popen(
        line,
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as process:
        try:
            output, exhausted = watch(process, limits, stop or threading.Event())
        finally:
            process.kill()
    if process.returncode and not exhausted:
        exhausted = next((limit for sign, limit in _SIGNS if sign in output), None)
    return Ended(process.returncode, output[: limits.output_bytes], exhausted)


# How a process reports a limit that the system enforced. These choose between refusals, and never pass anything.
_SIGNS = (
    (b"out of memory", Exhausted.MEMORY),
    (b"std::bad_alloc", Exhausted.MEMORY),
    (b"Cannot allocate memory", Exhausted.MEMORY),
    (b"o space left on device", Exhausted.DISK),
    (b"File size limit exceeded", Exhausted.DISK),
)


def watch(process: subprocess.Popen[bytes], limits: Limits, stop: threading.Event) -> tuple[bytes, Exhausted | None]:
    assert process.stdout
    output = b""
    started = looked = worked = time.monotonic()
    ticks = 0
    while True:
        if select.select([process.stdout], [], [], _WATCH_SECONDS)[0]:
            chunk = os.read(process.stdout.fileno(), 1 << 16)
            output += chunk
            if len(output) > limits.output_bytes:
                return output, Exhausted.OUTPUT
            if not chunk:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_WATCH_SECONDS)
                    return output, None
        now = time.monotonic()
        if now - looked < _WATCH_SECONDS:
            continue
        family = list(processes.family(process.pid))
        # Waiting for a busy processor or disk is not idleness.
        worked, looked = worked + (now - looked) * any(each.eager for each in family), now
        if len(family) > _MOST_PROCESSES or sum(each.private_bytes for each in family) > limits.memory_megabytes << 20:
            return output, Exhausted.MEMORY
        spent = sum(each.ticks for each in family)
        # A sleeping loop still earns the odd tick. Where /proc shows nothing, nothing counts as idle.
        if abs(spent - ticks) >= 10 or len(family) < 2:
            ticks, worked = spent, now
        if stop.is_set() or now - started > limits.seconds or now - worked > limits.idle_seconds:
            return output, Exhausted.TIME
