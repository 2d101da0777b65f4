"""Appends to a ledger. Any number of processes and threads may do so at once."""

import contextlib
import os
import secrets
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import zstandard

from ledger import files, keys, packs
from ledger.checks import Integrity
from ledger.errors import BadInput, CannotCheck, Refused, Rejected
from ledger.lines import check_lines, citations
from ledger.note import Checkpoint, Note, Signer, to_base64
from ledger.reader import Reader
from ledger.receipts import BLOB_PREFIX, OWN_KINDS, Blob, Entry, Genesis, Receipt, Repair, Rotation, rotation_message
from ledger.tree import BLOCK, MARK_BYTES

Appendable = Receipt | Mapping[str, Any]


class Ledger(Reader):
    """A ledger open for writing, made on first use. What an append returns from is on disk and signed."""

    _mode = "r+b"

    def __init__(self, folder: Path | str, *, key_folder: Path | None = None) -> None:
        self._key_folder = key_folder or keys.default_folder()
        self._threads, self._depth = threading.RLock(), 0
        self._compressor = zstandard.ZstdCompressor(level=1)
        self._encoder = msgspec.json.Encoder(enc_hook=self._take_blob)
        self._offered: dict[bytes, bytes] = {}
        self._stored: tuple[int, set[bytes]] = (0, set())
        self._last_time = self._known_size = self._saved_marks = 0
        self._clean: tuple[int, int] | None = None
        with self._disk_errors(folder):
            _create(Path(folder))
            super().__init__(folder)

    def _load(self) -> None:
        with files.flocked(self.log_file):
            self._measure()
            marks = self._cached_marks()
            self._build_tree(marks)
            self._saved_marks = len(marks) if marks == self.tree.marks[: len(marks)] else 0
            if self.size == 0 and not self.note:
                first = keys.create(self._key_folder, f"proofbook/{secrets.token_hex(16)}")
                self._write([Genesis(key=str(first.key))], first)
            self._reconcile()

    def refresh(self) -> None:
        with self.locked():
            pass

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Shut out other writers, so that what is read inside still holds when something is appended."""
        with self._threads, contextlib.ExitStack() as stack:
            if not self._depth:
                stack.enter_context(files.flocked(self.log_file))
            self._depth += 1
            try:
                with self._disk_errors(self.folder):
                    self._reconcile()
                yield
            finally:
                self._depth -= 1

    def append(self, receipt: Appendable) -> Entry[Any]:
        with self.locked():
            (line,) = self._append([receipt])
            return Entry(self.size - 1, line, receipt)

    def extend(self, receipts: Sequence[Appendable]) -> None:
        """Append several receipts for the price of one flush to disk."""
        if receipts:
            with self.locked():
                self._append(receipts)

    def rotate_key(self) -> None:
        with self.locked():
            successor = keys.create(self._key_folder, self.signer.key.name)
            endorsement = self.signer.private.sign(rotation_message(self._head(), str(successor.key)))
            with self._disk_errors(self.folder):
                self._write([Rotation(key=str(successor.key), endorsement=to_base64(endorsement))], successor)

    def _append(self, receipts: Sequence[Appendable]) -> list[bytes]:
        with self._disk_errors(self.folder):
            return self._write(receipts)

    def _reconcile(self) -> None:
        """Take in what other writers did, and mend what a dead one left."""
        if self._clean == (os.fstat(self.log_file).st_size, os.fstat(self.pack_file).st_size):
            return
        self._measure()
        self.tree.catch_up(self.log_size, self.pack_size)
        try:
            signed = self._signed_size()
            unfinished = self.size > signed or self.torn_bytes or self.pack_size != self.tree.pack_end
            if unfinished:
                self._check_tail(min(signed, self.size - 1))
        except Rejected as damage:
            raise Refused(f"The ledger at {self.folder} is damaged, so nothing is added to it. {damage}") from damage
        self._last_time = self.entry(self.size - 1).receipt["t"]
        if unfinished:
            torn = Blob(os.pread(self.log_file, self.torn_bytes, self.tree.log_end))
            cut = self.pack_size - self.tree.pack_end
            self._write([Repair(adopted=self.size - signed, pack_bytes_cut=cut, torn=torn)])
        self._clean = (self.log_size, self.pack_size)

    def _signed_size(self) -> int:
        if self.log_size < self.tree.log_end:
            Integrity.LOG_SIZE.fail("The log has been cut since it was opened.")
        if not self._known_size or any(self.entries(Rotation, start=self._known_size)):
            self.signer = keys.load(self._key_folder, self.key())
        self._known_size = self.size
        if self.size == 1 and not self.note:
            return 0
        checkpoint = self.checkpoint
        self.check_extends(checkpoint)
        Note.parse(self.note).open(self.signer.key if checkpoint.size == self.size else self.key(checkpoint.size))
        return checkpoint.size

    def _check_tail(self, start: int) -> None:
        """Sign no malformed line, and cut no blob that a receipt cites."""
        for block in range(start // BLOCK, -(-self.size // BLOCK)):
            shelf, first = self.shelf(block * BLOCK), block * BLOCK
            records = packs.records(self.pack_file, shelf.start, shelf.end, block)
            present = {name for record in records for name in record.names(self.pack_file)}
            for lines in self.tree.batches(block):
                check_lines(lines, first, 0)
                packs.check_cited(lines, first, present)
                first += len(lines)

    def _write(self, receipts: Sequence[Appendable], successor: Signer | None = None) -> list[bytes]:
        now = max(time.time_ns() // 1000, self._last_time)
        text, lines, kind_names = self._encode(receipts, now)
        if not successor and not kind_names.isdisjoint(OWN_KINDS):
            raise BadInput("The kinds `ledger` and `key` are the ledger's own.")
        records, stored = self._records(lines)
        self._clean = None
        # Blobs, then lines, then the signature: a crash leaves nothing that points at what is not there.
        for descriptor, start, size, data in (
            (self.pack_file, self.tree.pack_end, self.pack_size, records),
            (self.log_file, self.tree.log_end, self.log_size, text),
        ):
            files.write_at(descriptor, start, data)
            if size > start + len(data):
                os.ftruncate(descriptor, start + len(data))
            if data:
                files.sync_data(descriptor)
        self.log_size, self.pack_size = self.tree.log_end + len(text), self.tree.pack_end + len(records)
        self.tree.catch_up(self.log_size, self.pack_size)
        self.signer = successor or self.signer
        self._sign()
        self._stored, self._last_time, self._known_size = stored, now, self.size
        self._clean = (self.log_size, self.pack_size)
        self._save_marks()
        return lines

    def _encode(self, receipts: Sequence[Appendable], now: int) -> tuple[bytes, list[bytes], set[bytes]]:
        dated: list[Appendable] = []
        for receipt in receipts:
            if isinstance(receipt, Receipt):
                receipt.t = now
                dated.append(receipt)
            else:
                dated.append({"kind": receipt.get("kind", ""), "t": now, **receipt} | {"t": now})
        self._offered = {}
        try:
            text = self._encoder.encode_lines(dated)
            lines = text.split(b"\n")[:-1]
            return text, lines, check_lines(lines, self.size, now).kind_names
        except (Rejected, TypeError, ValueError, RecursionError) as error:
            raise BadInput(f"Cannot record this. {error}") from error

    def _take_blob(self, value: object) -> str:
        if not isinstance(value, Blob):
            raise TypeError(f"A receipt cannot hold a {type(value).__name__}.")
        if len(value.data) > packs.MAX_BLOB_BYTES:
            raise ValueError(f"A blob may have {packs.MAX_BLOB_BYTES} bytes at most. Split it.")
        self._offered[value[len(BLOB_PREFIX) :].encode()] = value.data
        return str(value)

    def _records(self, lines: list[bytes]) -> tuple[bytes, tuple[int, set[bytes]]]:
        """Return the pack's new records, and what the last block will then be known to hold."""
        records: list[bytes] = []
        done, (block, stored) = 0, self._stored
        while done < len(lines):
            position = self.size + done
            if block != position // BLOCK:
                block, stored = position // BLOCK, set()
            batch = lines[done : done + BLOCK - position % BLOCK]
            cited = citations(b"\n".join(batch))
            if bare := cited - self._offered.keys():
                raise BadInput(f"A receipt names blob:{min(bare).decode()} without its bytes. Pass Blob(data).")
            # In order of use, since neighbours are alike and so compress well.
            new = [pair for pair in self._offered.items() if pair[0] in cited and pair[0] not in stored]
            records += packs.encode(block, new, self._compressor)
            done, stored = done + len(batch), stored | cited
        return b"".join(records), (block, stored)

    def _head(self) -> Checkpoint:
        return Checkpoint(self.signer.key.name, self.size, self.tree.root(self.size))

    def _sign(self) -> None:
        # In place and within one sector: after a power cut the file holds this checkpoint or an earlier one.
        note = self.signer.sign(str(self._head())).encode()
        files.write_at(self._checkpoint_file, 0, note)
        if len(note) != len(self.note):
            os.ftruncate(self._checkpoint_file, len(note))
            files.sync_data(self._checkpoint_file)
        self.note = note

    def _save_marks(self) -> None:
        if new := self.tree.marks[self._saved_marks :]:
            with contextlib.suppress(OSError):  # Only a cache: the receipts are safe already.
                (self.folder / files.CACHE).mkdir(exist_ok=True)
                (self.folder / files.CACHE / "marks").touch()
                with (self.folder / files.CACHE / "marks").open("r+b") as file:
                    file.seek(self._saved_marks * MARK_BYTES)
                    file.write(b"".join(mark.encode() for mark in new))
                    file.truncate()
                self._saved_marks = len(self.tree.marks)

    @staticmethod
    @contextlib.contextmanager
    def _disk_errors(folder: Path | str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise CannotCheck(f"Cannot write the ledger at {folder}: {error}. Earlier receipts are safe.") from error


def _create(folder: Path) -> None:
    if (folder / files.LOG).exists():
        return
    if folder.is_file() or {path.name for path in folder.glob("[!.]*")} - set(files.NAMES):
        raise BadInput(f"{folder} is not a ledger, and is in use. A new ledger needs a folder of its own.")
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in ((".gitattributes", "* -text\n"), (".gitignore", f"/{files.CACHE}/\n/{files.LOCAL}/\n")):
        with contextlib.suppress(FileExistsError), (folder / name).open("x") as file:
            file.write(text)
    for name in (files.PACK, files.CHECKPOINT, files.LOG):
        (folder / name).touch()
    files.sync_folder(folder)
    files.sync_folder(folder.absolute().parent)
