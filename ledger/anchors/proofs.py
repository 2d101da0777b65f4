"""What an anchor's proof shows to anyone, before asking who made it. No I/O."""

import re
from hashlib import sha256
from typing import NamedTuple

from ledger.anchors.receipt import Anchoring, Via
from ledger.errors import Rejected
from ledger.note import Checkpoint, Note

CLOCK_SKEW_SECONDS = 1200
"""How far the operator's clock may be behind that of a witness or a timestamp authority."""


class Sighting(NamedTuple):
    nonce: str
    """The hash of the part of the proof that the other party made."""
    seconds: int | None
    """When they say it was. A git commit is made by the operator, so it has no such time."""


def read_proof(via: Via, proof: bytes, head: Checkpoint) -> Sighting:
    """Check that the proof is about `head`."""
    if via == "timestamp":
        from ledger.anchors.timestamps import signed_part

        signed, seconds = signed_part(proof, head)
        return Sighting(sha256(signed).hexdigest(), seconds)
    if via == "witness":
        signed = _cosignature(proof, head)
        return Sighting(sha256(signed).hexdigest(), int.from_bytes(signed[4:12]))
    if not re.fullmatch(rb"[0-9a-f]{40}|[0-9a-f]{64}", proof):
        Anchoring.PROOF.fail("It is not the id of a git commit.")
    return Sighting(sha256(proof).hexdigest(), None)


def _cosignature(proof: bytes, head: Checkpoint) -> bytes:
    try:
        note = Note.parse(proof)
    except Rejected:
        note = None
    if not note or note.text != str(head) or len(note.signatures) != 1:
        Anchoring.PROOF.fail(f"It is not the checkpoint at size {head.size} with one cosignature.")
    return note.signatures[0].data
