"""Checks that a ledger or a bundle is exactly what its key signed. It streams, and trusts no cache.

This shows that nothing changed, not that anything is true: whoever holds the key can sign a lie.
"""

import contextlib
import fcntl
import re
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from ledger import bundle, files, packs
from ledger.checks import Integrity
from ledger.errors import BadInput, CannotCheck
from ledger.lines import check_lines
from ledger.note import LOG_KEY, Checkpoint, Note, VerifierKey, from_base64
from ledger.reader import Reader, decoder_for
from ledger.receipts import OWN_KINDS, Genesis, Rotation, rotation_message
from ledger.tree import BLOCK, read_lines

_FORMAT = re.compile(rb'\{"kind":"(?:ledger|key)/(\d{1,6})"')


class Batch(NamedTuple):
    """Well-formed lines with their blobs present. Whether they are the signed ones is known only at the end."""

    first: int
    lines: list[bytes]
    shelf: packs.Shelf


Visitor = Callable[[Batch], None]


@dataclass(frozen=True)
class Verified:
    checkpoint: Checkpoint
    keys: tuple[VerifierKey, ...]
    """Each key that has signed this log, the first first."""
    unsigned: int
    """Complete receipts after the checkpoint, which a crash can leave. They were not looked at."""
    torn_bytes: int
    withheld: int
    """Blobs that are listed and not stored."""


class Evidence(Reader):
    """A reader whose tree is built by checking every byte."""

    def __init__(self, folder: Path, contents: bundle.Contents | None = None) -> None:
        self._contents = contents
        super().__init__(folder)

    def _load(self) -> None:
        with files.flocked(self.log_file, fcntl.LOCK_SH):
            self._measure()

    def verify(self, visit: Visitor | None = None) -> Verified:
        self._keys: list[VerifierKey] = []
        self._rotations: list[tuple[int, Rotation]] = []
        self._withheld = self._expanded = 0
        first = next(read_lines(self.log_file, 0, self.log_size, 0), [b""])[0]
        self._follow_key(0, first)  # 1. The format is one that we know,
        checkpoint = self.checkpoint
        self._scan(checkpoint.size, visit)  # 2. each line is well formed and has its blobs,
        self.check_extends(checkpoint)  # 3. the lines hash to the checkpoint,
        self._check_rotations()  # 4. each key was endorsed by the one before, the last one signed the checkpoint,
        key = self._keys[-1]
        Note.parse(self.note).open(key)
        if checkpoint.origin != key.name or checkpoint.size == 0:
            Integrity.SIGNATURE.fail(f"The checkpoint is of {checkpoint.origin!r} at size {checkpoint.size}, not ours.")
        unsigned, torn = self._rest()
        if self._contents:  # 5. and a bundle holds that and nothing more.
            self._contents.check_signed(key)
            if unsigned or torn or self.pack_size != self.tree.pack_end:
                Integrity.LOG_SIZE.fail(f"The bundle goes on past its checkpoint of {checkpoint.size} receipts.")
        return Verified(checkpoint, tuple(self._keys), unsigned, torn, self._withheld)

    def _scan(self, size: int, visit: Visitor | None) -> None:
        present: set[bytes] = set()
        time = 0
        for batch in read_lines(self.log_file, 0, self.log_size, 0):
            first = self.size
            if not (lines := batch[: size - first]):
                return
            if first % BLOCK == 0:
                present = self._check_records()
            time, kind_names = check_lines(lines, first, time)
            packs.check_cited(lines, first, present)
            self.tree.add_lines(lines, kind_names)
            if not kind_names.isdisjoint(OWN_KINDS):
                for position, line in enumerate(lines, first):
                    if position and _FORMAT.match(line):
                        self._follow_key(position, line)
            if visit:
                visit(Batch(first, lines, self.shelf(first)))

    def _check_records(self) -> set[bytes]:
        present: set[bytes] = set()
        for record in self.tree.add_records(self.pack_size):
            present.update(record.names(self.pack_file))
            if len(present) > packs.MAX_BLOCK_BLOBS:
                Integrity.LIMIT.fail(f"Block {record.block} has more than {packs.MAX_BLOCK_BLOBS} blobs.")
            if record.withheld:
                self._withheld += record.blobs
                continue
            self._expanded += sum(record.lengths(self.pack_file))
            if self._contents:
                self._contents.check_expansion(self._expanded)
            record.read(self.pack_file)
        return present

    def _follow_key(self, position: int, line: bytes) -> None:
        if (match := _FORMAT.match(line)) and int(match[1]) > 1:
            raise CannotCheck(f"Receipt {position} is in format {int(match[1])}, which needs a newer proofbook.")
        try:
            receipt = decoder_for(Genesis, Rotation).decode(line)
        except (ValueError, RecursionError):
            receipt = None
        if receipt is None or isinstance(receipt, Genesis) != (position == 0):
            Integrity.FIRST_RECEIPT.fail(f"Receipt {position}: a log has one {Genesis.kind()} receipt, its first.")
        key = VerifierKey.parse(receipt.key)
        if key.algorithm != LOG_KEY:
            Integrity.FIRST_RECEIPT.fail(f"Receipt {position} names a witness's key as the log's.")
        if isinstance(receipt, Rotation):
            self._rotations.append((position, receipt))
        self._keys.append(key)

    def _check_rotations(self) -> None:
        for (former, key), (position, receipt) in zip(pairwise(self._keys), self._rotations, strict=True):
            message = rotation_message(Checkpoint(former.name, position, self.tree.root(position)), receipt.key)
            if key.name != former.name or not former.signed(message, from_base64(receipt.endorsement)):
                Integrity.KEY_ROTATION.fail(f"Receipt {position} names a new key that {former} did not endorse.")

    def _rest(self) -> tuple[int, int]:
        unsigned, end = 0, self.tree.log_end
        for lines in read_lines(self.log_file, end, self.log_size, self.size):
            unsigned, end = unsigned + len(lines), end + sum(map(len, lines)) + len(lines)
        return unsigned, self.log_size - end


@contextlib.contextmanager
def open_evidence(path: Path | str) -> Iterator[Evidence]:
    """Open a ledger's folder or a bundle, ready for `verify`."""
    path = Path(path)
    if not path.exists():
        raise BadInput(f"There is no ledger or bundle at {path}.")
    with contextlib.ExitStack() as stack:
        contents = None
        if not path.is_dir():
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="proofbook-")))
            contents, path = bundle.unpack(path, folder), folder
        yield stack.enter_context(Evidence(path, contents))


def read_bundle(path: Path) -> Reader:
    """Verify a bundle, and return a reader of it, which removes the unpacked files when it is closed."""
    with contextlib.ExitStack() as stack:
        evidence = stack.enter_context(open_evidence(path))
        evidence.verify()
        reader = Reader(evidence.folder)
        reader.on_close.push(stack.pop_all())
        return reader


def verify(path: Path | str) -> Verified:
    """Return what the ledger or bundle at `path` was found to be, or raise `Rejected`."""
    with open_evidence(path) as evidence:
        return evidence.verify()
