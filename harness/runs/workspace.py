"""Where an operator keeps things."""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness.games.library import Library
from ledger import files
from ledger.errors import Refused
from ledger.reader import Reader
from ledger.verifier import read_bundle
from ledger.writer import Ledger


@dataclass(frozen=True)
class Workspace:
    ledger: Path = Path("evidence")
    games: Path | None = Path("environment_files")
    keys: Path | None = None
    """The folder of signing keys, if not the one in the user's config folder."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():  # Callers often pass text.
            object.__setattr__(self, name, value and Path(value))

    def library(self) -> Library:
        return Library(self.games, self.ledger)

    def reader(self) -> Reader:
        """`ledger` may also be a bundle."""
        return read_bundle(self.ledger) if self.ledger.is_file() else Reader(self.ledger)

    def writer(self, *, create: bool = True) -> Ledger:
        if not create:
            self.reader().close()
        return Ledger(self.ledger, key_folder=self.keys)

    def local(self, *names: str) -> Path:
        path = self.ledger.joinpath(files.LOCAL, *names)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def remember_repository(self, commit: str, root: Path) -> None:
        # Relative, so that it still holds when the project is moved or copied with its ledger.
        self.local("repositories", commit).write_bytes(os.fsencode(os.path.relpath(root, self.ledger.resolve())))

    def repository(self, commit: str) -> Path | None:
        with contextlib.suppress(OSError):
            relative = os.fsdecode(self.local("repositories", commit).read_bytes())
            return (self.ledger.resolve() / relative).resolve(strict=True)
        return None

    @contextlib.contextmanager
    def running(self, run: str) -> Iterator[None]:
        """Hold the run's lock. The kernel frees it however the process ends."""
        with self.local("runs", run).open("w") as lock:
            deadline = time.monotonic() + 1  # `is_running` holds it for an instant.
            while not _try_lock(lock.fileno(), fcntl.LOCK_EX):
                if time.monotonic() > deadline:
                    raise Refused(f"Run {run} is still going in another process.")
                time.sleep(0.01)
            yield

    def is_running(self, run: str) -> bool:
        with contextlib.suppress(OSError), Path(self.ledger, files.LOCAL, "runs", run).open() as lock:
            return not _try_lock(lock.fileno(), fcntl.LOCK_SH)
        return False


def _try_lock(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
