"""Finds and reads the recordings and scorecards among files and folders."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from harness.progress import Progress, silent
from harness.recordings import documents
from harness.recordings.documents import BENCHMARK_META
from harness.recordings.lines import loads, read_lines
from harness.recordings.model import Recording
from harness.recordings.scorecard import Scorecard
from ledger.errors import BadInput

_SUFFIXES = (".jsonl", ".ndjson", ".json", ".js")


@dataclass(frozen=True)
class Source:
    path: Path
    sha256: str
    """Of the file. For a benchmark's folder, of run_meta.json and then each step file, in the order of their names."""
    recording: Recording


@dataclass
class Found:
    sources: list[Source] = field(default_factory=list)
    scorecards: list[tuple[Path, Scorecard]] = field(default_factory=list)
    skipped: list[Path] = field(default_factory=list)
    """Files within a folder that hold no recording."""
    unreadable: list[str] = field(default_factory=list)
    """What is wrong with each file within a folder that may be a recording."""


def find(paths: Iterable[Path], game: str | None = None, progress: Progress = silent) -> Found:
    """A file that is named must be read. `game` is for recordings that do not say which game they are of."""
    named: dict[Path, tuple[Path, bool]] = {}
    for path in paths:
        for file in _within(path) if path.is_dir() else [path]:
            if file == path or file.resolve() not in named:
                named[file.resolve()] = file, file == path
    found = Found()
    for done, (file, required) in enumerate(named.values(), 1):
        try:
            read = _read(file, game, found)
        except BadInput as error:
            if required:
                raise
            found.unreadable.append(str(error))
        else:
            if not read and required:
                raise BadInput(f"{file} is no recording of a known dialect, or has no moves. See docs/import.md.")
            found.skipped += [] if read else [file]
        progress("files", done, len(named))
    return found


def _within(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.rglob("*")):
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        is_step = path.match("step_*.json") and path.with_name(BENCHMARK_META).exists()
        if path.suffix.lower() in _SUFFIXES and path.is_file() and not hidden and not is_step:
            yield path


def _read(path: Path, game: str | None, found: Found) -> bool:
    parts = [path]
    try:
        if path.name == BENCHMARK_META:
            recordings = documents.read_benchmark(path, game)
            parts += documents.step_files(path.parent)
        elif path.suffix.lower() == ".js":
            recordings = documents.read_awm(path, game)
        elif path.suffix.lower() == ".json":
            document = loads(documents.read_text(path))
            if card := Scorecard.sniff(document):
                found.scorecards.append((path, card))
                return True
            recordings = documents.read_sage(document, game)
        else:
            recordings = read_lines(path, game)
        fingerprint = _fingerprint(parts) if recordings else ""
        found.sources += [Source(path, fingerprint, recording.validated()) for recording in recordings]
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise BadInput(f"Cannot read {path}: {error}.") from error
    return bool(recordings)


def _fingerprint(paths: list[Path]) -> str:
    state = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: state)
    return state.hexdigest()
