"""Bundles: a ledger's three files in one zip, with a signed note that lists them."""

import errno
import io
import re
import stat
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import zstandard

from ledger import files, packs
from ledger.checks import Integrity
from ledger.errors import CannotCheck
from ledger.lines import citations
from ledger.note import MAX_NOTE_BYTES, Note, Signer, VerifierKey
from ledger.reader import Reader
from ledger.tree import BLOCK, read_lines

CONTENTS = "contents"
LISTED = (files.CHECKPOINT, files.LOG, files.PACK)
FREE_EXPANSION_BYTES, MAX_EXPANSION_RATIO = 256 << 20, 500

_HEADING = re.compile(r"proofbook bundle ([1-9][0-9]{0,5})\n(\S+)\n")
_CHUNK_BYTES = 1 << 20
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError, OverflowError)

Keep = Callable[[int, bytes], bool]
"""Says whether the blobs of the receipt with this position and line go into the bundle."""


@dataclass(frozen=True)
class Contents:
    key: VerifierKey
    bundle_bytes: int

    def check_expansion(self, size: int) -> None:
        if size > (limit := FREE_EXPANSION_BYTES + MAX_EXPANSION_RATIO * self.bundle_bytes):
            Integrity.LIMIT.fail(f"A bundle of {self.bundle_bytes} bytes may expand to {limit} bytes at most.")

    def check_signed(self, key: VerifierKey) -> None:
        if key != self.key:
            Integrity.SIGNATURE.fail(f"The bundle's contents are signed by {self.key}, not by the log's key.")


class _BoundedReads(io.BufferedReader):
    """zipfile loads a directory of any size in one read. Ours has four entries."""

    def read(self, size: int | None = -1) -> bytes:
        if size is not None and size > 2 * _CHUNK_BYTES:
            Integrity.BUNDLE_FILES.fail("The bundle lists far more than its four files.")
        return super().read(size)


class Exported(NamedTuple):
    receipts: int
    blobs: int
    withheld: int
    size: int


def write(log: Reader, signer: Signer, path: Path, keep: Keep = lambda position, line: True) -> Exported:
    """Write the whole log, which must end at its checkpoint, and the blobs that `keep` wants."""
    stored = withheld = 0
    # Repacked by block, a frame takes a fraction of the space that it needs alone.
    compressor = zstandard.ZstdCompressor(level=9)
    with tempfile.TemporaryFile(dir=path.parent) as pack:
        for block in range(-(-log.size // BLOCK)):
            lines = [line for batch in log.tree.batches(block) for line in batch]
            kept = citations(b"\n".join(line for i, line in enumerate(lines, block * BLOCK) if keep(i, line)))
            left_out = citations(b"\n".join(lines)) - kept
            stored, withheld = stored + len(kept), withheld + len(left_out)
            pack.writelines(packs.encode(block, _blobs(log, block, kept), compressor))
            pack.writelines(packs.encode_withheld(block, left_out))
        pack.seek(0)
        members: dict[str, Iterable[bytes]] = {
            files.CHECKPOINT: [log.note],
            files.LOG: (b"\n".join(batch) + b"\n" for batch in read_lines(log.log_file, 0, log.tree.log_end, 0)),
            files.PACK: iter(lambda: pack.read(_CHUNK_BYTES), b""),
        }
        write_zip(path, signer, members)
    return Exported(log.size, stored, withheld, path.stat().st_size)


def write_zip(path: Path, signer: Signer, members: dict[str, Iterable[bytes]]) -> None:
    listing = f"proofbook bundle 1\n{signer.key}\n"
    with zipfile.ZipFile(path, "w") as archive:
        for name, chunks in members.items():
            with archive.open(_member(name), "w", force_zip64=True) as member:
                listing += _listed(name, _copy(chunks, member.write))
        archive.writestr(_member(CONTENTS), signer.sign(listing).encode())


def unpack(path: Path, folder: Path) -> Contents:
    """Copy the listed files into `folder`, checking their digests. The caller checks whose key signed them."""
    try:
        with _BoundedReads(io.FileIO(path)) as file, zipfile.ZipFile(file) as archive:
            return _unpack(archive, folder, path.stat().st_size)
    except _ZIP_ERRORS as error:
        Integrity.BUNDLE_DIGEST.fail(f"{path.name} is not an intact zip file: {error}.")
    except OSError as error:
        if error.errno in (None, errno.EINVAL):  # A seek to an offset that the zip made up.
            Integrity.BUNDLE_DIGEST.fail(f"{path.name} is not an intact zip file: {error}.")
        raise CannotCheck(f"Cannot unpack {path}: {error}.") from error


def _unpack(archive: zipfile.ZipFile, folder: Path, size: int) -> Contents:
    for info in archive.infolist():
        plain = stat.S_IFMT(info.external_attr >> 16) in (0, stat.S_IFREG)
        if not plain or info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            Integrity.BUNDLE_FILES.fail(f"The bundle's {info.filename!r} is not a plain stored or deflated file.")
    if CONTENTS not in archive.namelist():
        Integrity.BUNDLE_FILES.fail(f"The bundle has no file {CONTENTS!r}.")
    with archive.open(CONTENTS) as member:
        note = Note.parse(member.read(MAX_NOTE_BYTES + 1))
    if not (heading := _HEADING.match(note.text)) or len(note.signatures) > 1:
        Integrity.NOTE_FORMAT.fail("The bundle's contents begin with its format and its key, and have one signature.")
    contents = Contents(VerifierKey.parse(heading[2]), size)
    note.open(contents.key)
    if heading[1] != "1":
        raise CannotCheck(f"The bundle is in format {heading[1]}, which needs a newer proofbook.")
    if (names := sorted(archive.namelist())) != (expected := sorted((CONTENTS, *LISTED))):
        Integrity.BUNDLE_FILES.fail(f"A bundle holds exactly {expected}, but this one holds {names[:10]}.")
    contents.check_expansion(sum(info.file_size for info in archive.infolist()))
    listing = heading[0]
    for name in LISTED:
        with archive.open(name) as member, (folder / name).open("wb") as copy:
            listing += (line := _listed(name, _copy(iter(lambda: member.read(_CHUNK_BYTES), b""), copy.write)))
        if line not in note.text:
            Integrity.BUNDLE_DIGEST.fail(f"The bundle's {name} is not the file that its signed contents list.")
    if listing != note.text:
        Integrity.BUNDLE_DIGEST.fail("The bundle's list of contents says more than a title and three files.")
    return contents


def _blobs(log: Reader, block: int, wanted: set[bytes]) -> Iterator[tuple[bytes, bytes]]:
    shelf, missing = log.shelf(block * BLOCK), set(wanted)
    for record in packs.records(log.pack_file, shelf.start, shelf.end, block):
        names = record.names(log.pack_file)
        if not record.withheld and not missing.isdisjoint(names):
            for name, blob in zip(names, record.read(log.pack_file), strict=True):
                if name in missing:
                    missing.remove(name)
                    yield name, bytes(blob)
    if missing:
        Integrity.BLOB_MISSING.fail(f"The pack does not hold blob:{min(missing).decode()}.")


def _member(name: str) -> zipfile.ZipInfo:
    info = zipfile.ZipInfo(name)
    info.compress_type = zipfile.ZIP_DEFLATED if name == files.LOG else zipfile.ZIP_STORED
    info.external_attr = (stat.S_IFREG | 0o644) << 16
    return info


def _copy(chunks: Iterable[bytes], write: Callable[[bytes], object]) -> str:
    digest = sha256()
    for chunk in chunks:
        digest.update(chunk)
        write(chunk)
    return digest.hexdigest()


def _listed(name: str, digest: str) -> str:
    return f"{digest}  {name}\n"
