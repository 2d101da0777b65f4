"""The files of a ledger's folder, and safe ways to write files."""

import contextlib
import fcntl
import os
import secrets
from collections.abc import Iterator
from pathlib import Path

LOG, PACK, CHECKPOINT = "log.jsonl", "blobs.pack", "checkpoint"
CACHE = "cache"
"""Derived from the log. It may be deleted at any time."""
LOCAL = "local"
"""The operator's settings and locks. It is no evidence, and no bundle holds it."""
NAMES = (LOG, PACK, CHECKPOINT, CACHE, LOCAL, ".gitattributes", ".gitignore")
"""All that a ledger puts in its folder."""


def write_at(descriptor: int, offset: int, data: bytes) -> None:
    """A write may be short without failing. The next one then names the cause."""
    view = memoryview(data)
    while view:
        written = os.pwrite(descriptor, view, offset)
        view, offset = view[written:], offset + written


def sync_data(descriptor: int) -> None:
    getattr(os, "fdatasync", os.fsync)(descriptor)  # macOS has no fdatasync.


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def flocked(descriptor: int, mode: int = fcntl.LOCK_EX) -> Iterator[None]:
    fcntl.flock(descriptor, mode)
    try:
        yield
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write. It takes the place of `path`, durably, only if the block succeeds."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        yield draft
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        draft.replace(path)
        sync_folder(path.parent)
    finally:
        draft.unlink(missing_ok=True)
