"""The forger's tools: edit any receipt or blob, then redo every id, hash and signature with the real key."""

import contextlib
import copy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
import zstandard

from harness.audit.case import examiner_kinds
from harness.games.banks import BankedState
from harness.runs.receipts import Bank, End, RunReceipt, Start, run_id, salted, unsalted
from harness.runs.registry import Registry
from harness.runs.state import RunState
from harness.runs.workspace import Workspace
from ledger import files, keys, merkle, packs
from ledger.errors import Failure
from ledger.lines import citations
from ledger.note import Checkpoint, Signer, VerifierKey, to_base64
from ledger.reader import decoder_for
from ledger.receipts import BLOB_PREFIX, Blob, Entry, blob_name, rotation_message
from ledger.tree import BLOCK

Row = dict[str, Any]


class Forge:
    def __init__(self, workspace: Workspace, folder: Path) -> None:
        self.folder = folder
        """The fixture's own folder, to be read and not changed."""
        self._key_folder = workspace.keys or keys.default_folder()
        self.rows: list[Row] = []
        self.blobs: dict[str, bytes] = {}
        with workspace.reader() as log:
            self.signer = self.signer_of(str(log.key()))
            for position, line in log.lines():
                self.rows.append(msgspec.json.decode(line))
                for digest in citations(line):
                    name = BLOB_PREFIX + digest.decode()
                    self.blobs[name] = self.blobs.get(name) or log.blob(position, name)
        self._ids = [(row, leaf_of(row)) for row in self.rows]
        self._runs = [(row, _run_id(row)) for row in self.find("start")]
        self._endorsements = [row["endorsement"] for row in self.find("key")]
        self.expect: dict[str, str] = {}
        """What the auditor asks for with --expect."""
        self.keep_times = False
        """Otherwise the times are put back in order."""
        self.edit_text: Callable[[bytes], bytes] = lambda text: text
        """Changes the log's bytes before they are signed."""
        self.afterwards: Callable[[Path], Path | None] = lambda folder: None
        """Changes the signed ledger. It may return a bundle to audit in its place."""

    def signer_of(self, key: str) -> Signer:
        return keys.load(self._key_folder, VerifierKey.parse(key))

    def find(self, kind: str, **fields: object) -> list[Row]:
        """`kind` has no version."""
        rows = [row for row in self.rows if str(row.get("kind")).partition("/")[0] == kind]
        return [row for row in rows if all(row.get(name) == value for name, value in fields.items())]

    def one(self, kind: str, **fields: object) -> Row:
        return self.find(kind, **fields)[0]

    def run_of(self, name: str, attempt: int = 1) -> str:
        registration = self.one("registration", name=name)
        known = next(leaf for row, leaf in self._ids if row is registration)
        return str(self.one("start", registration=known, attempt=attempt)["run"])

    def position(self, row: Row) -> int:
        return next(position for position, other in enumerate(self.rows) if other is row)

    def remove(self, *rows: Row) -> None:
        self.rows = [row for row in self.rows if not any(row is gone for gone in rows)]

    def insert_after(self, anchor: Row, *rows: Row) -> None:
        position = self.position(anchor) + 1
        self.rows[position:position] = rows

    def repeat(self, row: Row, **changes: object) -> Row:
        """Insert a changed copy after the row."""
        self.insert_after(row, twin := copy.deepcopy(row) | changes)
        return twin

    def store(self, data: bytes) -> str:
        self.blobs[blob_name(data)] = data
        return blob_name(data)

    def unsalted(self, name: str) -> bytes:
        return unsalted(self.blobs[name])

    def edit_salted(self, row: Row, field: str, edit: Callable[[bytes], bytes]) -> None:
        row[field] = self.store(salted(edit(self.unsalted(row[field]))).data)

    def edit_json(self, row: Row, field: str, edit: Callable[[Any], object]) -> None:
        """`edit` changes the blob's content in place."""
        edit(content := msgspec.json.decode(self.blobs[row[field]]))
        row[field] = self.store(msgspec.json.encode(content))

    def edit_manifest(self, registration: Row, edit: Callable[[Row], object]) -> None:
        manifest = msgspec.json.decode(self.unsalted(registration["manifest"]))
        edit(manifest)
        self.edit_salted(registration, "manifest", lambda _: msgspec.json.encode(manifest))

    def renumber(self, run: str) -> None:
        for number, row in enumerate([row for row in self.rows if row.get("run") == run][1:], 1):
            row["n"] = number

    def retally(self, run: str) -> None:
        """Make the run's numbers, banked states, score and outcome agree with its edited actions."""
        start = self.one("start", run=run)
        self.relink()
        decode = decoder_for(*(kind for examiner in examiner_kinds() for kind in examiner.tables.values())).decode
        registry = Registry()
        for position, row in enumerate(self.rows[: self.position(start) + 1]):
            registry.add(Entry(position, line := msgspec.json.encode(row), decode(line)))
        followed = registry.runs[start["run"]]
        origin = self.blobs.get(f"{BLOB_PREFIX}{followed.registered.receipt.start}")
        state = RunState(followed, BankedState.parse(origin) if origin else None)
        for row in [row for row in self.rows if row.get("run") == start["run"]]:
            receipt = decode(msgspec.json.encode(row))
            if isinstance(receipt, Bank):
                self.remove(row)
            elif isinstance(receipt, RunReceipt) and not isinstance(receipt, Start):
                redone = self._applied(state, state.ending(receipt.error) if isinstance(receipt, End) else receipt, row)
                row.clear()
                row.update(redone)
                if state.owed_bank:
                    self.insert_after(row, self._applied(state, state.owed_bank, row))

    def _applied(self, state: RunState, receipt: RunReceipt, beside: Row) -> Row:
        def keep(blob: Blob) -> str:
            return self.store(blob.data)

        receipt.run, receipt.n, receipt.t = state.id, state.count, beside["t"]
        state.apply(receipt)
        row: Row = msgspec.json.decode(msgspec.json.encode(receipt, enc_hook=keep))
        return row

    def relink(self) -> None:
        """Carry each changed id over to the receipts that name it."""
        times = [row.get("t") for row in self.rows]
        if not self.keep_times and all(type(time) is int for time in times):
            for row, time in zip(self.rows, sorted(times, key=lambda time: time or 0), strict=True):
                row["t"] = time
        for number, (row, known) in enumerate(self._ids):
            if row.get("kind") == "start/1":
                self._runs = [
                    (start, self._rename(old, _run_id(start)) if start is row else old) for start, old in self._runs
                ]
            self._ids[number] = row, self._rename(known, leaf_of(row))

    def _rename(self, old: str, new: str) -> str:
        if old != new:
            for row in self.rows:
                row.update({name: new for name, value in row.items() if value == old})
        return new

    def write(self, folder: Path) -> Path:
        """Write the signed forgery, and return what to audit."""
        self.relink()
        self._endorse()
        text = self.edit_text(b"".join(msgspec.json.encode(row) + b"\n" for row in self.rows))
        lines = text.split(b"\n")[:-1]
        folder.mkdir(parents=True)
        (folder / files.LOG).write_bytes(text)
        with (folder / files.PACK).open("wb") as pack:
            for first in range(0, len(lines), BLOCK):
                cited = sorted(citations(b"\n".join(lines[first : first + BLOCK])))
                blobs = [(digest, self.blobs.get(BLOB_PREFIX + digest.decode())) for digest in cited]
                stored = [(digest, data) for digest, data in blobs if data is not None]
                pack.writelines(packs.encode(first // BLOCK, stored, zstandard.ZstdCompressor(1)))
        (folder / files.CHECKPOINT).write_bytes(self.signer.sign(str(self.head(lines))).encode())
        return self.afterwards(folder) or folder

    def head(self, lines: list[bytes]) -> Checkpoint:
        return Checkpoint(self.signer.key.name, len(lines), merkle.root_of(merkle.leaf_hashes(lines)))

    def _endorse(self) -> None:
        """Redo each key rotation for the history that now comes before it."""
        former = None
        for position, row in enumerate(self.rows):
            if row.get("kind") in ("ledger/1", "key/1"):
                if former and row.get("endorsement") in self._endorsements:
                    history = self.head([msgspec.json.encode(row) for row in self.rows[:position]])
                    row["endorsement"] = to_base64(former.private.sign(rotation_message(history, row["key"])))
                with contextlib.suppress(Failure):
                    self.signer = former = self.signer_of(str(row.get("key")))


def leaf_of(row: Row) -> str:
    return merkle.leaf_hashes([msgspec.json.encode(row)])[0].hex()


def _run_id(start: Row) -> str:
    return run_id(start.get("registration", ""), start.get("attempt", 0), start.get("nonce"))
