"""bubblewrap: a process that sees only the folders it is given, with no network and no secrets."""

import contextlib
import functools
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness import toolchain
from ledger.errors import CannotCheck

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/ld.so.cache", "/etc/alternatives")
_ISOLATION = ("--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL", "--new-session", "--clearenv")


@dataclass(frozen=True)
class Policy:
    """All that a sandboxed process may use, beside the system's programs and libraries."""

    read: Sequence[Path] = ()
    write: Sequence[Path] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    folder: Path = Path("/tmp")
    scratch_bytes: int = 16 << 20
    """The size of its private /tmp."""
    network: bool = False
    dies_with_thread: bool = True
    """Linux ties this to the thread that starts the sandbox, not to its process."""
    hide: Sequence[Path] = ()
    """Folders within those that it may read, which it sees empty, but for what `read` names further down."""
    write_at: Mapping[Path, Path] = field(default_factory=dict)
    """Writable folders, by the path at which it sees them."""
    shared_memory: bool = False


@dataclass(frozen=True)
class Sandbox:
    program: str

    def wrap(self, command: Sequence[str | Path], policy: Policy) -> list[str]:
        """Return the command line that runs `command` under `policy`. When it exits, all that it started dies."""
        line: list[str | Path] = [self.program, *_ISOLATION, "--as-pid-1", "--proc", "/proc", "--dev", "/dev"]
        line += ["--size", str(policy.scratch_bytes), "--tmpfs", "/tmp"]
        if policy.dies_with_thread:
            line.append("--die-with-parent")
        if policy.network:
            line.append("--share-net")
        if policy.shared_memory:
            line += ["--size", str(policy.scratch_bytes), "--tmpfs", "/dev/shm"]
        mounts = [(path, False) for path in (*map(Path, SYSTEM), *policy.read)] + [(path, True) for path in policy.hide]
        for path, hidden in sorted(mounts, key=lambda mount: len(Path(mount[0]).parts) if policy.hide else 0):
            line += ["--size", "65536", "--tmpfs", path] if hidden else ["--ro-bind-try", path, path]
        for inside, path in (*zip(policy.write, policy.write, strict=True), *policy.write_at.items()):
            line += ["--bind", path, inside]
        for name, value in policy.environment.items():
            line += ["--setenv", name, value]
        # Root may write the kernel's settings through /proc even with no capabilities.
        line += ["--remount-ro", "/proc", "--remount-ro", "/dev", "--remount-ro", "/", "--chdir", policy.folder]
        return [str(word) for word in (*line, "--", *command)]


@functools.cache
def find() -> Sandbox | None:
    """Return a sandbox that has been seen to work here, if there is one."""
    for program in _candidates():
        sandbox = Sandbox(program)
        if subprocess.run(sandbox.wrap(["true"], Policy()), capture_output=True).returncode == 0:
            return sandbox
    return None


def require() -> Sandbox:
    if sandbox := find():
        return sandbox
    raise CannotCheck(
        "Foreign code runs only in a sandbox, and bubblewrap does not work here. "
        "Use Linux with unprivileged user namespaces (see docs/limits.md)."
    )


def _candidates() -> Iterator[str]:
    if sys.platform != "linux":
        return
    # AppArmor exempts programs by path, so the system's copy may work where ours does not.
    if system := shutil.which("bwrap"):
        yield system
    with contextlib.suppress(CannotCheck):
        yield str(toolchain.ensure(toolchain.BUBBLEWRAP) / "bin" / "bwrap")
