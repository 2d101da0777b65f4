"""Compiling foreign Lean modules in import order, each in a sandbox of its own.

A build runs the module's code. It sees the sources and the modules built so far, read-only, and can write only
its own artifacts, so it cannot touch the spec or another module.
"""

import graphlib
import hashlib
import tempfile
import threading
from collections.abc import Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from harness.executor import cores
from harness.progress import Progress
from harness.proofs import limits, sources
from harness.proofs.lean import Lean
from harness.proofs.limits import Exhausted, Limits
from harness.proofs.sources import Sources
from harness.sandbox import Sandbox
from ledger.errors import CannotCheck

_ARTIFACTS = ("olean", "olean.server", "olean.private", "ir", "ir.sig")
# Lean writes into the sandbox's own /tmp, whose size is fixed. Only the files named here can be copied out.
_COPY_OUT = f"""out=$1; shift; "$@" || exit
for kind in {" ".join(_ARTIFACTS)}; do
  if [ -f /tmp/module.$kind ]; then cat /tmp/module.$kind > "$out/$kind" || exit; fi
done"""


@dataclass(frozen=True)
class Build:
    """One run of `lean` on one module."""

    path: str
    status: int
    output: bytes
    artifacts: Mapping[str, str]
    """The SHA-256 of each compiled file, by its ending."""
    exhausted: Exhausted | None = None

    @property
    def passed(self) -> bool:
        return self.status == 0 and not self.exhausted and "olean" in self.artifacts


def command(path: str) -> list[str]:
    return ["lean", f"--threads={limits.THREADS}", path, "-o", "/tmp/module.olean"]


class _Import(msgspec.Struct):
    module: str


class _Header(msgspec.Struct):
    imports: list[_Import]


class _Parsed(msgspec.Struct):
    errors: list[str]
    result: _Header | None = None


class _Headers(msgspec.Struct):
    imports: list[_Parsed]


@dataclass
class Builder:
    """Builds into `store`, and reuses a module whose source and imports it has built before."""

    lean: Lean
    sandbox: Sandbox
    limits: Limits
    store: Path
    _built: dict[str, tuple[Build, Path]] = field(default_factory=dict)

    def imports(self, files: Sources, folder: Path) -> dict[str, list[str]]:
        """Write `files` below `folder`, and return the paths that each imports, libraries aside. No code is run."""
        for path, text in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(text)
        line: list[str | Path] = [self.lean.program, "--deps-json", *files]
        ended = limits.run(self.lean, self.sandbox, line, Limits(output_bytes=64 << 20), folder=folder)
        if ended.status or ended.exhausted:
            raise CannotCheck(f"Lean could not read the imports: {ended.output[-500:].decode(errors='replace')}")
        found = {}
        for path, parsed in zip(files, msgspec.json.decode(ended.output, type=_Headers).imports, strict=True):
            # A header that does not parse fails its build, with a better message than this one.
            wanted = {sources.path_of(each.module) for each in parsed.result.imports} if parsed.result else set()
            found[path] = sorted(each for each in wanted if not sources.is_trusted(each))
        return found

    def build(
        self,
        files: Sources,
        imports: Mapping[str, list[str]],
        folder: Path,
        compiled: Path,
        progress: Progress,
    ) -> dict[str, Build]:
        """Build all that can be built into `compiled`. What imports a failed module is left out."""
        order = graphlib.TopologicalSorter(imports)
        order.prepare()
        keys: dict[str, str] = {}
        builds: dict[str, Build] = {}
        running: set[Future[tuple[Build, Path]]] = set()
        pool, stop = ThreadPoolExecutor(min(cores(), 4)), threading.Event()
        try:
            while True:
                for path in order.get_ready():
                    named = [path, hashlib.sha256(files[path]).hexdigest(), [keys[each] for each in imports[path]]]
                    keys[path] = hashlib.sha256(msgspec.json.encode(named)).hexdigest()
                    running.add(pool.submit(self._module, keys[path], path, folder, compiled, stop))
                if not running:
                    return builds
                finished, running = wait(running, return_when=FIRST_COMPLETED)
                for build, artifacts in (future.result() for future in finished):
                    builds[build.path] = build
                    progress("Lean modules", len(builds), len(files))
                    if build.passed:
                        (compiled / build.path).parent.mkdir(parents=True, exist_ok=True)
                        for kind in build.artifacts:
                            (compiled / build.path).with_suffix(f".{kind}").hardlink_to(artifacts / kind)
                        order.done(build.path)
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)

    def _module(self, key: str, path: str, folder: Path, compiled: Path, stop: threading.Event) -> tuple[Build, Path]:
        if key in self._built:
            return self._built[key]
        out = Path(tempfile.mkdtemp(dir=self.store))
        files = [out / kind for kind in _ARTIFACTS]
        for file in files:
            file.touch()
        line: list[str | Path] = ["sh", "-c", _COPY_OUT, "sh", out, self.lean.program, *command(path)[1:]]
        ended = limits.run(
            self.lean, self.sandbox, line, self.limits, folder=folder, modules=[compiled], write=files, stop=stop
        )
        artifacts = {file.name: _digest(file) for file in files if file.stat().st_size}
        # Without this machine's folders, the same build prints the same bytes anywhere.
        output = ended.output
        for local, name in ((folder.parent, b"<work>"), (self.lean.home, b"<library>"), (self.lean.prefix, b"<lean>")):
            output = output.replace(bytes(local), name)
        build = Build(path, ended.status, output, artifacts, ended.exhausted)
        if build.passed:
            self._built[key] = build, out
        return build, out


def _digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
