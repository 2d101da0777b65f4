"""A C2SP tlog-witness: it cosigns a checkpoint only if that extends the last one it cosigned for the same log."""

import contextlib
import re
import sqlite3
import time
from collections.abc import Iterator, Sequence
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

from ledger import keys, merkle
from ledger.errors import BadInput, Rejected
from ledger.note import LOG_KEY, MAX_NOTE_BYTES, WITNESS_KEY, Checkpoint, Note, VerifierKey, from_base64

_REQUEST = re.compile(rb"old (0|[1-9][0-9]{0,18})\n((?:[A-Za-z0-9+/]{43}=\n){0,63})\n(.*)", re.DOTALL)


class Answer(NamedTuple):
    status: int
    body: str
    content_type: str = "text/plain; charset=utf-8"


class Witness:
    def __init__(self, folder: Path, name: str, logs: Sequence[VerifierKey], key_folder: Path | None = None) -> None:
        if wrong := [key for key in logs if key.algorithm != LOG_KEY]:
            raise BadInput(f"{wrong[0]} is a witness's key. Give the log's, which `proofbook key` prints.")
        folder.mkdir(parents=True, exist_ok=True)
        self._path, self._logs = folder / "witness.sqlite", logs
        self.signer = keys.kept(folder / "key", key_folder or keys.default_folder(), name, WITNESS_KEY)
        with self._transaction() as database:
            database.execute("CREATE TABLE IF NOT EXISTS heads (origin_hash TEXT PRIMARY KEY, note BLOB NOT NULL)")

    def add_checkpoint(self, body: bytes) -> Answer:
        try:
            if not (request := _REQUEST.fullmatch(body)):
                return Answer(400, "Expected `old SIZE`, proof lines, an empty line and a checkpoint.\n")
            old, proof = int(request[1]), [from_base64(line) for line in request[2].decode().split()]
            note = Note.parse(request[3])
            new = Checkpoint.parse(note.text)
        except Rejected as rejection:
            return Answer(400, f"{rejection}\n")
        if not (known := [key for key in self._logs if key.name == new.origin]):
            return Answer(404, "This witness does not follow that log.\n")
        if not (signatures := _signed_by(note, known)):
            return Answer(403, "No key that this witness knows for the log has signed the checkpoint.\n")
        if old > new.size:
            return Answer(400, "The old size is larger than the checkpoint's.\n")
        origin_hash = sha256(new.origin.encode()).hexdigest()
        with self._transaction() as database:  # Stored before it is answered, or two histories could race.
            stored = _stored(database, origin_hash)
            last = Checkpoint.parse(Note.parse(stored).text) if stored else Checkpoint(new.origin, 0, merkle.EMPTY_ROOT)
            if old != last.size:
                return Answer(409, f"{last.size}\n", "text/x.tlog.size")
            if not _extends(last, new, proof):
                return Answer(422, f"That is another history than the one cosigned at size {last.size}.\n")
            (cosignature,) = self.signer.sign(note.text, int(time.time())).signatures
            cosigned = Note(note.text, (*signatures.signatures, cosignature)).encode()
            database.execute("INSERT OR REPLACE INTO heads VALUES (?, ?)", (origin_hash, cosigned))
        return Answer(200, str(cosignature))

    def checkpoint(self, origin_hash: str) -> Answer:
        with self._transaction() as database:
            stored = _stored(database, origin_hash)
        return (
            Answer(200, stored.decode()) if stored else Answer(404, "This witness has cosigned nothing for that log.\n")
        )

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with contextlib.closing(sqlite3.connect(self._path, timeout=30, isolation_level=None)) as database, database:
            database.execute("BEGIN IMMEDIATE")
            yield database


def _stored(database: sqlite3.Connection, origin_hash: str) -> bytes | None:
    row = database.execute("SELECT note FROM heads WHERE origin_hash = ?", (origin_hash,)).fetchone()
    return row[0] if row else None


def _signed_by(note: Note, known: Sequence[VerifierKey]) -> Note | None:
    """The note with its known signatures alone, if there is one and none is bad."""
    try:
        good = {(key.name, key.id) for key in known if note.signed_at(key) is not None}
    except Rejected:
        return None
    return Note(note.text, tuple(s for s in note.signatures if (s.name, s.data[:4]) in good)[:1]) if good else None


def _extends(old: Checkpoint, new: Checkpoint, proof: Sequence[bytes]) -> bool:
    if old.size == 0:
        return not proof and (new.size > 0 or new.root == merkle.EMPTY_ROOT)
    try:
        merkle.check_consistency(old.size, old.root, new.size, new.root, proof)
    except Rejected:
        return False
    return True


def server(witness: Witness, host: str = "127.0.0.1", port: int = 0) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_POST(self) -> None:
            length = self.headers.get("Content-Length", "")
            if self.path != "/add-checkpoint":
                self._answer(Answer(404, "Not found.\n"))
            elif not re.fullmatch("[0-9]{1,9}", length) or int(length) > MAX_NOTE_BYTES:
                self._answer(Answer(413, f"Send a Content-Length of at most {MAX_NOTE_BYTES}.\n"))
            else:
                self._answer(witness.add_checkpoint(self.rfile.read(int(length))))

        def do_GET(self) -> None:
            wanted = re.fullmatch("/([0-9a-f]{64})/checkpoint", self.path)
            self._answer(witness.checkpoint(wanted[1]) if wanted else Answer(404, "Not found.\n"))

        def _answer(self, answer: Answer) -> None:
            self.send_response(answer.status)
            self.send_header("Content-Type", answer.content_type)
            self.send_header("Content-Length", str(len(body := answer.body.encode())))
            self.end_headers()
            with contextlib.suppress(ConnectionError):
                self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            pass

    try:
        return ThreadingHTTPServer((host, port), Handler)
    except OSError as error:
        raise BadInput(f"Cannot listen on {host}:{port}: {error.strerror}.") from error
