"""Finding Lean, and building this project's library and checker with it, once, in the user's cache."""

import fcntl
import functools
import hashlib
import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import msgspec

from harness import toolchain
from harness.data import data_folder
from ledger.errors import CannotCheck

TOOL = toolchain.Tool("lean-4.33.0", 776, ("lean4==4.33.0",))
OLDEST = (4, 33, 0)
SETTING = "PROOFBOOK_LEAN"

SOURCES = data_folder("lean")


class Version(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What a verdict was reached with."""

    lean: str
    commit: str
    library: str
    """The SHA-256 of the sources of the library and the checker."""

    def __str__(self) -> str:
        return f"Lean {self.lean} (commit {self.commit:.12}, library {self.library:.12})"

    @property
    def supported(self) -> bool:
        return tuple(int(number) for number in re.findall(r"\d{1,9}", self.lean)[:3]) >= OLDEST


class Lean(msgspec.Struct, frozen=True):
    prefix: Path
    home: Path
    """Where the library and the checker were built."""
    version: Version

    @property
    def program(self) -> Path:
        return self.prefix / "bin" / "lean"

    @property
    def checker(self) -> Path:
        return self.home / "checker"

    @property
    def library(self) -> Path:
        return self.home / "library"


def find() -> Lean:
    """Return the Lean that PROOFBOOK_LEAN names, else a new enough one on PATH, else our own, fetched if need be."""
    return _find(os.environ.get(SETTING), shutil.which("lean"), toolchain.cache_folder())


@functools.cache
def _find(chosen: str | None, on_path: str | None, cache: Path) -> Lean:
    if chosen:
        return _prepare(_prefix_of(Path(chosen) / "bin" / "lean" if Path(chosen).is_dir() else chosen), cache)
    if on_path:
        with suppress(CannotCheck):
            return _prepare(_prefix_of(on_path), cache)
    return _prepare(toolchain.ensure(TOOL), cache)


def _prefix_of(program: str | Path) -> Path:
    # From the root folder, so that no `lean-toolchain` file beside a submission chooses the version.
    return Path(_call([program, "--print-prefix"], Path("/")).strip())


def _prepare(prefix: Path, cache: Path) -> Lean:
    sources = _sources()
    library = hashlib.sha256(
        msgspec.json.encode({name: hashlib.sha256(text).hexdigest() for name, text in sources.items()})
    ).hexdigest()
    try:
        identity = f"{library} {prefix} {(prefix / 'bin' / 'lean').stat().st_mtime_ns}"
        home = cache / f"lean-library-{hashlib.sha256(identity.encode()).hexdigest()[:16]}"
        stamp = home / "version.json"
        if not stamp.exists():
            version = _version(prefix, library)
            cache.mkdir(parents=True, exist_ok=True)
            with home.with_suffix(".lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not stamp.exists():
                    _build(Lean(prefix, home, version), sources)
                    (home / "stamp").write_bytes(msgspec.json.encode(version))
                    (home / "stamp").rename(stamp)
        return Lean(prefix, home, msgspec.json.decode(stamp.read_bytes(), type=Version))
    except OSError as error:
        raise CannotCheck(f"Cannot prepare the Lean at {prefix}: {error}.") from error


def _sources() -> dict[str, bytes]:
    files = sorted([*SOURCES.glob("*.lean"), *SOURCES.glob("[A-Z]*/*.lean"), SOURCES / "lakefile.toml"])
    return {file.relative_to(SOURCES).as_posix(): file.read_bytes() for file in files}


def _version(prefix: Path, library: str) -> Version:
    program = prefix / "bin" / "lean"
    number, commit = (_call([program, flag], prefix).strip() for flag in ("--short-version", "--githash"))
    version = Version(number, commit, library)
    if not version.supported:
        raise CannotCheck(f"{program} is Lean {number}, and 4.33.0 or later is needed. Unset {SETTING} to fetch one.")
    return version


def _build(lean: Lean, sources: dict[str, bytes]) -> None:
    print(f"Building the Lean library and checker (about 20 s, once) in {lean.home}", file=sys.stderr)
    shutil.rmtree(lean.home, ignore_errors=True)
    work, programs = lean.home / "work", lean.prefix / "bin"
    for name, text in sources.items():
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        (work / name).write_bytes(text)
    _call([programs / "lake", "build"], work, programs)
    built = work / ".lake" / "build"
    # Linking against Lean's shared library takes seconds, where Lake's static link takes most of a minute.
    link = ["-lleanshared", f"-Wl,-rpath,{lean.prefix / 'lib' / 'lean'}"]
    code = [built / "ir" / "Checker.c", *(built / "ir" / "Checker").glob("*.c")]
    _call([programs / "leanc", "-O2", *code, "-o", lean.checker, *link], work, programs)
    shutil.copytree(built / "lib" / "lean", lean.library, ignore=shutil.ignore_patterns("Checker*"))
    shutil.rmtree(work)


def _call(command: list[str | Path], folder: Path, programs: Path | None = None) -> str:
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("LEAN", "LAKE"))}
    # Lean reserves 1 GB of stack for each thread, which an audit worker's memory limit does not allow.
    environment |= {"LEAN_STACK_SIZE_KB": "65536", "LEAN_NUM_THREADS": "2"}
    if programs:
        environment["PATH"] = f"{programs}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
    try:
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise CannotCheck(f"Cannot run {command[0]}: {error.strerror}. Unset {SETTING} to fetch Lean.") from error
    if done.returncode:
        raise CannotCheck(f"{command[0]} failed:\n{(done.stdout + done.stderr)[-2000:]}")
    return done.stdout
