"""The pack: records of blobs, each record one zstd frame. All integers are big-endian.

    u32 block | u32 count | u32 compressed bytes | count SHA-256 names | count u32 lengths | the frame

A blob is stored with each block of receipts that cites it, so finding and verifying blobs needs no index.
A record with no frame lists blobs that are withheld.
"""

import contextlib
import os
import struct
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

import zstandard

from ledger.checks import Integrity
from ledger.errors import CannotCheck
from ledger.lines import citations
from ledger.receipts import BLOB_PREFIX

MAX_BLOB_BYTES = 64 << 20
MAX_SHARED_BYTES = 1 << 20
"""For a record of several blobs, so that reading a small one is always cheap."""
MAX_RECORD_BLOBS = 4096
MAX_BLOCK_BLOBS = 1 << 20
_RECORD_TARGET_BYTES = 512 << 10
_HEADER = struct.Struct(">III")
_NAME_BYTES, _LENGTH_BYTES = 32, 4


class Record(NamedTuple):
    offset: int
    block: int
    blobs: int
    compressed: int

    @property
    def end(self) -> int:
        return self.offset + _HEADER.size + self.blobs * (_NAME_BYTES + _LENGTH_BYTES) + self.compressed

    @property
    def withheld(self) -> bool:
        return self.compressed == 0

    def names(self, descriptor: int) -> list[bytes]:
        """Hex digests, as receipts spell them."""
        table = os.pread(descriptor, self.blobs * _NAME_BYTES, self.offset + _HEADER.size)
        return table.hex(" ", _NAME_BYTES).encode().split()

    def lengths(self, descriptor: int) -> tuple[int, ...]:
        size = self.blobs * _LENGTH_BYTES
        return struct.unpack(f">{self.blobs}I", os.pread(descriptor, size, self.end - self.compressed - size))

    def read(self, descriptor: int, chosen: slice = slice(None)) -> list[memoryview]:
        """Return the chosen blobs, once each has been seen to hash to its name."""
        bounds = [0, *accumulate(self.lengths(descriptor))]
        limit = MAX_BLOB_BYTES if self.blobs == 1 else MAX_SHARED_BYTES
        if bounds[-1] > limit or self.compressed > 2 * limit:
            Integrity.LIMIT.fail(f"The pack's record at byte {self.offset} holds more than {limit} bytes.")
        raw = _decompress(os.pread(descriptor, self.compressed, self.end - self.compressed), bounds[-1])
        blobs = [raw[start:end] for start, end in list(pairwise(bounds))[chosen]]
        first = chosen.indices(self.blobs)[0]
        names = os.pread(descriptor, len(blobs) * _NAME_BYTES, self.offset + _HEADER.size + first * _NAME_BYTES)
        if len(raw) != bounds[-1] or b"".join([sha256(blob).digest() for blob in blobs]) != names:
            Integrity.BLOB_DAMAGED.fail(f"The blobs at byte {self.offset} of the pack do not hash to their names.")
        return blobs


def _decompress(frame: bytes, size: int) -> memoryview:
    """Empty unless the frame is sound. Its own size field decides how much is allocated, so that is compared first."""
    with contextlib.suppress(zstandard.ZstdError):
        if zstandard.frame_content_size(frame) == size:
            return memoryview(zstandard.ZstdDecompressor().decompress(frame, allow_extra_data=False))
    return memoryview(b"")


def records(descriptor: int, start: int, end: int, block: int) -> Iterator[Record]:
    """Yield the whole records of `block` that lie in a row from `start`."""
    while len(header := os.pread(descriptor, _HEADER.size, start)) == _HEADER.size:
        record = Record(start, *_HEADER.unpack(header))
        if record.block != block or not 0 < record.blobs <= MAX_RECORD_BLOBS or record.end > end:
            return
        yield record
        start = record.end


def check_cited(lines: Sequence[bytes], first: int, present: set[bytes]) -> None:
    if missing := citations(b"\n".join(lines)) - present:
        position, names = next(pair for pair in enumerate(map(citations, lines), first) if pair[1] & missing)
        name = BLOB_PREFIX + min(names & missing).decode()
        Integrity.BLOB_MISSING.fail(f"Receipt {position} cites {name}, which is neither stored nor listed as withheld.")


def encode(block: int, blobs: Iterable[tuple[bytes, bytes]], compressor: zstandard.ZstdCompressor) -> Iterator[bytes]:
    """Yield records that hold these pairs of hex digest and content."""
    names: list[bytes] = []
    contents: list[bytes] = []
    size = 0

    def record() -> bytes:
        return _record(block, names, list(map(len, contents)), compressor.compress(b"".join(contents)))

    for name, content in blobs:
        if names and (size + len(content) > _RECORD_TARGET_BYTES or len(names) == MAX_RECORD_BLOBS):
            yield record()
            names, contents, size = [], [], 0
        names.append(name)
        contents.append(content)
        size += len(content)
    if names:
        yield record()


def encode_withheld(block: int, names: Collection[bytes]) -> Iterator[bytes]:
    ordered = sorted(names)
    for start in range(0, len(ordered), MAX_RECORD_BLOBS):
        part = ordered[start : start + MAX_RECORD_BLOBS]
        yield _record(block, part, [0] * len(part), b"")


def _record(block: int, names: list[bytes], lengths: list[int], frame: bytes) -> bytes:
    table = bytes.fromhex(b"".join(names).decode()) + struct.pack(f">{len(names)}I", *lengths)
    return _HEADER.pack(block, len(names), len(frame)) + table + frame


@dataclass(frozen=True)
class Shelf:
    """The blobs of one block. It can be sent to another process."""

    pack: Path
    block: int
    start: int
    end: int

    def read(self, name: str) -> bytes:
        digest, withheld = name.removeprefix(BLOB_PREFIX).encode(), False
        with self.pack.open("rb") as file:
            for record in records(file.fileno(), self.start, self.end, self.block):
                if digest in (names := record.names(file.fileno())):
                    if not record.withheld:
                        index = names.index(digest)
                        return bytes(record.read(file.fileno(), slice(index, index + 1))[0])
                    withheld = True
        if withheld:
            raise CannotCheck(f"The bundle withholds {name[:17]}.")
        Integrity.BLOB_MISSING.fail(f"The pack does not hold {name}.")
