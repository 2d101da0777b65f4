"""Reads a ledger while others write to it. Reading is not verifying: see `ledger.verify`."""

import contextlib
import fcntl
import functools
import operator
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec

from ledger import files, merkle
from ledger.checks import Integrity
from ledger.errors import BadInput, CannotCheck, Rejected
from ledger.note import MAX_NOTE_BYTES, Checkpoint, Note, VerifierKey
from ledger.packs import Shelf
from ledger.receipts import Entry, Genesis, Receipt, Rotation
from ledger.tree import BLOCK, Mark, Tree, decode_marks, kind_bits

R = TypeVar("R", bound=Receipt)


@functools.cache
def decoder_for(*kinds: type[R]) -> msgspec.json.Decoder[R]:
    return msgspec.json.Decoder(functools.reduce(operator.or_, kinds))


class Reader:
    """The ledger as it was when this was opened or last refreshed."""

    _mode = "rb"

    def __init__(self, folder: Path | str) -> None:
        self._open(Path(folder))
        try:
            self._load()
        except BaseException:
            self.close()
            raise

    def _open(self, folder: Path) -> None:
        self.folder = folder.absolute()
        if not (folder / files.LOG).is_file():
            raise BadInput(f"There is no ledger at {folder}. Name one with --ledger, or register a run to make one.")
        with contextlib.ExitStack() as stack:
            descriptors = []
            for name in (files.LOG, files.PACK, files.CHECKPOINT):
                if not (folder / name).is_file():
                    Integrity.BUNDLE_FILES.fail(f"The ledger at {folder} has lost its file {name}.")
                descriptors.append(stack.enter_context((folder / name).open(self._mode, buffering=0)).fileno())
            self.log_file, self.pack_file, self._checkpoint_file = descriptors
            self.on_close = stack.pop_all()
        self.tree = Tree(self.log_file, self.pack_file)

    def _load(self) -> None:
        with files.flocked(self.log_file, fcntl.LOCK_SH):
            marks = self._cached_marks()
            self._measure()
        self._build_tree(marks)

    def _cached_marks(self) -> list[Mark]:
        with contextlib.suppress(OSError):
            return list(decode_marks((self.folder / files.CACHE / "marks").read_bytes()))
        return []

    def _measure(self) -> None:
        """Call with the lock held, so that the three files agree."""
        self.note = os.pread(self._checkpoint_file, MAX_NOTE_BYTES + 1, 0)
        self.log_size, self.pack_size = os.fstat(self.log_file).st_size, os.fstat(self.pack_file).st_size

    def _build_tree(self, marks: list[Mark]) -> None:
        self.tree = Tree(self.log_file, self.pack_file, marks)
        self.tree.catch_up(self.log_size, self.pack_size)
        if marks and (self.tree.log_end > self.log_size or self.tree.pack_end > self.pack_size or self.damage()):
            self._build_tree([])

    def refresh(self) -> None:
        with files.flocked(self.log_file, fcntl.LOCK_SH):
            self._measure()
            self.tree.catch_up(self.log_size, self.pack_size)

    def close(self) -> None:
        self.on_close.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def size(self) -> int:
        return self.tree.size

    @property
    def torn_bytes(self) -> int:
        """The length of an unfinished last line."""
        return self.log_size - self.tree.log_end

    @property
    def checkpoint(self) -> Checkpoint:
        return Checkpoint.parse(Note.parse(self.note).text)

    def check_extends(self, checkpoint: Checkpoint) -> None:
        if checkpoint.size > self.size:
            torn = f", and then a torn line of {self.torn_bytes} bytes" if self.torn_bytes else ""
            Integrity.LOG_SIZE.fail(
                f"The checkpoint covers {checkpoint.size} receipts, but the log has {self.size}{torn}: it was cut."
            )
        if self.tree.root(checkpoint.size) != checkpoint.root:
            Integrity.LOG_ROOT.fail(f"The log's first {checkpoint.size} receipts do not hash to the checkpoint's root.")

    def damage(self) -> str | None:
        """Say why the log does not match its checkpoint, if a quick look shows it."""
        try:
            self.check_extends(self.checkpoint)
        except Rejected as rejection:
            return str(rejection)
        return None

    def key(self, size: int | None = None) -> VerifierKey:
        """The key that signs the log of `size` receipts."""
        size = self.size if size is None else size
        kinds: tuple[type[Genesis | Rotation], ...] = (Genesis, Rotation)
        keys = [entry.receipt.key for entry in self.entries(*kinds) if entry.position < size]
        if not keys:
            Integrity.FIRST_RECEIPT.fail(f"The log does not begin with a {Genesis.kind()} receipt.")
        return VerifierKey.parse(keys[-1])

    def lines(self, start: int = 0, *, among: int = -1) -> Iterator[tuple[int, bytes]]:
        """Yield positions and lines, from the blocks that may hold a kind in the filter `among`."""
        for block in range(start // BLOCK, -(-self.size // BLOCK)):
            if among == -1 or among & self.tree.kinds_of(block):
                lines = (line for batch in self.tree.batches(block) for line in batch)
                yield from (pair for pair in enumerate(lines, block * BLOCK) if pair[0] >= start)

    def entries(self, *kinds: type[R], start: int = 0) -> Iterator[Entry[R]]:
        """Yield the receipts of these kinds, passing over blocks that have none."""
        names = [kind.kind().partition("/")[0].encode() for kind in kinds]
        prefixes, decode = tuple(b'{"kind":"%s/' % name for name in names), decoder_for(*kinds).decode
        for position, line in self.lines(start, among=kind_bits(names)):
            if line.startswith(prefixes):
                try:
                    yield Entry(position, line, decode(line))
                except (ValueError, RecursionError) as error:
                    raise CannotCheck(f"Cannot read receipt {position}: {error}. Upgrade, or audit the log.") from error

    def entry(self, position: int) -> Entry[dict[str, Any]]:
        if not 0 <= position < self.size:
            raise BadInput(f"There is no receipt {position}: the log has receipts 0 to {self.size - 1}.")
        _, line = next(self.lines(position))
        try:
            return Entry(position, line, msgspec.json.decode(line, type=dict[str, Any]))
        except (ValueError, RecursionError) as error:
            Integrity.LINE_FORMAT.fail(f"Receipt {position} is not a JSON object: {error}.")

    def shelf(self, position: int) -> Shelf:
        """The blobs that the receipt at `position` may cite."""
        block = position // BLOCK
        return Shelf(self.folder / files.PACK, block, self.tree.start_of(block)[1], self.tree.end_of(block)[1])

    def blob(self, position: int, name: str) -> bytes:
        return self.shelf(position).read(name)

    def prove_inclusion(self, position: int, size: int) -> list[bytes]:
        if not 0 <= position < size <= self.size:
            raise BadInput(f"Receipt {position} is not among the first {size} of a log of {self.size}.")
        return merkle.prove_inclusion(self.tree.subtree, position, size)

    def prove_consistency(self, old_size: int, size: int) -> list[bytes]:
        if not 0 <= old_size <= size <= self.size:
            raise BadInput(f"A log of {self.size} receipts has no proof from size {old_size} to size {size}.")
        return merkle.prove_consistency(self.tree.subtree, old_size, size)
