"""Programs that are installed from conda-forge into the user's cache on first need.

`./run` calls this module before anything else is installed, so it needs only py-rattler.
"""

import fcntl
import json
import os
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

from ledger.errors import CannotCheck


@dataclass(frozen=True)
class Tool:
    name: str
    megabytes: int
    conda: tuple[str, ...]
    pypi: tuple[str, ...] = ()

    @property
    def prefix(self) -> Path:
        return cache_folder() / self.name

    @property
    def installed(self) -> bool:
        return (self.prefix / ".complete").exists()


PYTHON = Tool("python-3.12", 80, ("python=3.12", "uv"))
ENGINE = Tool("arcengine-0.9.3", 100, PYTHON.conda, pypi=("arcengine==0.9.3",))
BUBBLEWRAP = Tool("bubblewrap", 6, ("bubblewrap>=0.8",))

# py-rattler can crash while the interpreter shuts down, so it runs in a child that never does.
_CHILD = """
import asyncio, json, os, sys
from rattler import VirtualPackage, install, solve

async def main(specs, prefix, packages):
    records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, cache_dir=packages, show_progress=False)

asyncio.run(main(json.loads(sys.argv[1])["conda"], *sys.argv[2:]))
os._exit(0)
"""


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "proofbook"


def ensure(tool: Tool) -> Path:
    """Return the folder that `tool` is installed in, installing it first if need be."""
    if tool.installed:
        return tool.prefix
    try:
        cache_folder().mkdir(parents=True, exist_ok=True)
        with (cache_folder() / f"{tool.name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not tool.installed:
                _install(tool)
    except OSError as error:
        raise CannotCheck(f"Cannot install {tool.name}: {error}. Set XDG_CACHE_HOME to a writable folder.") from error
    return tool.prefix


def _install(tool: Tool) -> None:
    print(f"Installing {tool.name} (about {tool.megabytes} MB to download) into {tool.prefix}", file=sys.stderr)
    packages, programs = cache_folder() / "packages", tool.prefix / "bin"
    steps: list[list[str | Path]] = [
        [sys.executable, "-P", "-c", _CHILD, json.dumps(asdict(tool)), tool.prefix, packages]
    ]
    if tool.pypi:
        steps.append([programs / "uv", "pip", "install", "--compile-bytecode", "-p", programs / "python", *tool.pypi])
    for step in steps:
        done = subprocess.run(step, capture_output=True, text=True, errors="replace", cwd=cache_folder())
        if done.returncode:
            cause = done.stderr.strip().rpartition("\n")[2]
            raise CannotCheck(f"Cannot install {tool.name}: {cause}. Check the network, then try again.")
    (tool.prefix / ".complete").touch()


if __name__ == "__main__":
    try:
        print(ensure(PYTHON))
    except CannotCheck as failure:
        sys.exit(str(failure))
