"""The log's Merkle tree, and where each block of it lies in the files.

Marks spare a reader from going through the whole log. They are a cache: the verifier never loads them.
"""

import functools
import os
import re
import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ledger import merkle, packs
from ledger.checks import Integrity
from ledger.lines import MAX_LINE_BYTES

BLOCK = 1024
"""Receipts in a block."""

_READ_BYTES = 1 << 20
_KIND_NAME = re.compile(rb'\{"kind":"([a-z0-9_]+)/')
_MARK = struct.Struct(">QQ32s32s")
MARK_BYTES = _MARK.size + 4


def kind_bits(names: Iterable[bytes]) -> int:
    """A small Bloom filter, by which a search for rare kinds passes over blocks that have none."""
    return functools.reduce(lambda bits, name: bits | 1 << zlib.crc32(name) % 256, names, 0)


class Mark(NamedTuple):
    """The end of a complete block."""

    log_end: int
    pack_end: int
    root: bytes
    kinds: int

    def encode(self) -> bytes:
        body = _MARK.pack(self.log_end, self.pack_end, self.root, self.kinds.to_bytes(32))
        return body + zlib.crc32(body).to_bytes(4)


def decode_marks(data: bytes) -> Iterator[Mark]:
    for start in range(0, len(data) - MARK_BYTES + 1, MARK_BYTES):
        log_end, pack_end, root, kinds = _MARK.unpack_from(data, start)
        mark = Mark(log_end, pack_end, root, int.from_bytes(kinds))
        if mark.encode() != data[start : start + MARK_BYTES]:
            return
        yield mark


def read_lines(log: int, start: int, end: int, first: int) -> Iterator[list[bytes]]:
    """Yield the complete lines between two offsets, in batches that stay within one block."""
    while start < end:
        data = os.pread(log, min(_READ_BYTES, end - start), start)
        *lines, rest = data.split(b"\n")
        if not lines:
            if len(rest) > MAX_LINE_BYTES:
                Integrity.LIMIT.fail(f"Receipt {first} is longer than {MAX_LINE_BYTES} bytes.")
            return
        start, done = start + len(data) - len(rest), 0
        while done < len(lines):
            batch = lines[done : done + BLOCK - first % BLOCK]
            yield batch
            first, done = first + len(batch), done + len(batch)


class Tree:
    def __init__(self, log: int, pack: int, marks: Iterable[Mark] = ()) -> None:
        self._log, self._pack = log, pack
        self.marks = list(marks)
        self._blocks, self._tail = merkle.Frontier(), merkle.Frontier()
        self._blocks.extend([mark.root for mark in self.marks])
        self._tail_kinds = 0
        self.log_end, self.pack_end = self.start_of(len(self.marks))

    @property
    def size(self) -> int:
        return len(self.marks) * BLOCK + self._tail.size

    def start_of(self, block: int) -> tuple[int, int]:
        """The block's offsets in the log and in the pack."""
        return self.marks[block - 1][:2] if block else (0, 0)

    def end_of(self, block: int) -> tuple[int, int]:
        return self.marks[block][:2] if block < len(self.marks) else (self.log_end, self.pack_end)

    def kinds_of(self, block: int) -> int:
        return self.marks[block].kinds if block < len(self.marks) else self._tail_kinds

    def add_records(self, pack_size: int) -> list[packs.Record]:
        """Take in the records that have been written for the block that is being filled."""
        found = list(packs.records(self._pack, self.pack_end, pack_size, len(self.marks)))
        if found:
            self.pack_end = found[-1].end
        return found

    def add_lines(self, lines: list[bytes], kind_names: set[bytes] | None = None) -> None:
        """Take in one batch from `read_lines`, after its block's records."""
        self.log_end += sum(map(len, lines)) + len(lines)
        self._tail_kinds |= kind_bits(kind_names or set(_KIND_NAME.findall(b"".join(lines))))
        self._tail.extend(merkle.leaf_hashes(lines))
        if self._tail.size == BLOCK:
            self.marks.append(Mark(self.log_end, self.pack_end, self._tail.root, self._tail_kinds))
            self._blocks.extend([self._tail.root])
            self._tail, self._tail_kinds = merkle.Frontier(), 0

    def catch_up(self, log_size: int, pack_size: int) -> None:
        for lines in read_lines(self._log, self.log_end, log_size, self.size):
            self.add_records(pack_size)
            self.add_lines(lines)
        self.add_records(pack_size)

    def batches(self, block: int) -> Iterator[list[bytes]]:
        return read_lines(self._log, self.start_of(block)[0], self.end_of(block)[0], block * BLOCK)

    def root(self, size: int) -> bytes:
        if size != self.size:
            return self.subtree(0, size)
        return merkle.join([*self._blocks.roots, *self._tail.roots])

    def subtree(self, start: int, end: int) -> bytes:
        """`start` and `end` bound a node of the tree of size `end`."""
        whole = [mark.root for mark in self.marks[-(-start // BLOCK) : end // BLOCK]]
        if end % BLOCK or start % BLOCK:
            block = (end - 1) // BLOCK
            leaves = [leaf for lines in self.batches(block) for leaf in merkle.leaf_hashes(lines)]
            if merkle.root_of(leaves) != (self.marks[block].root if block < len(self.marks) else self._tail.root):
                Integrity.LOG_ROOT.fail(f"The receipts from {block * BLOCK} on have changed since they were hashed.")
            whole.append(merkle.root_of(leaves[max(0, start - block * BLOCK) : end - block * BLOCK]))
        return merkle.root_of(whole)
