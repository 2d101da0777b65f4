"""The log's side of the C2SP tlog-witness protocol."""

import re
from hashlib import sha256

from ledger import http
from ledger.errors import CannotCheck, Refused, Rejected
from ledger.note import Checkpoint, Note, VerifierKey, to_base64
from ledger.writer import Ledger

_ATTEMPTS = 8


def cosign(log: Ledger, url: str, key: VerifierKey) -> tuple[Checkpoint, bytes]:
    """Return the log's head, and a note that holds it with the witness's cosignature alone."""
    known = 0
    for _ in range(_ATTEMPTS):
        with log.locked():
            head, signed = log.checkpoint, log.note
            if known > head.size:
                raise Refused(f"The witness at {url} has seen {known} receipts of this log, which now has {head.size}.")
            proof = "".join(f"{to_base64(node)}\n" for node in log.prove_consistency(known, head.size))
        status, reply = http.request("POST", f"{url}/add-checkpoint", body=f"old {known}\n{proof}\n".encode() + signed)
        if status == 200:
            return head, _own_signature(str(head), reply, key, url)
        if status != 409 or not re.fullmatch(rb"[0-9]{1,19}\n", reply):
            failure = Refused if status in (403, 404, 409, 422) else CannotCheck
            raise failure(
                f"The witness at {url} did not cosign (HTTP {status}): {reply[:200].decode(errors='replace')}"
            )
        known = int(reply)
    raise CannotCheck(f"The witness at {url} kept changing the size that it knows. Try again.")


def _own_signature(text: str, lines: bytes, key: VerifierKey, url: str) -> bytes:
    try:
        note = Note.parse(text.encode() + b"\n" + lines)
        note.open(key)
    except Rejected as rejection:
        raise CannotCheck(f"The witness at {url} gave no valid cosignature. {rejection}") from rejection
    return Note(text, tuple(s for s in note.signatures if (s.name, s.data[:4]) == (key.name, key.id))[:1]).encode()


def latest(url: str, origin: str, key: VerifierKey) -> Checkpoint:
    """The newest checkpoint of this log that the witness has cosigned."""
    status, reply = http.request("GET", f"{url}/{sha256(origin.encode()).hexdigest()}/checkpoint")
    if status != 200:
        raise CannotCheck(f"The witness at {url} gave no checkpoint of {origin} (HTTP {status}).")
    try:
        return Checkpoint.parse(Note.parse(reply).open(key))
    except Rejected as rejection:
        raise CannotCheck(f"The witness at {url} gave no valid checkpoint. {rejection}") from rejection
