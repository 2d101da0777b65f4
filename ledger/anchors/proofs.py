"""What an anchor's proof shows to anyone, before asking who made it. No I/O."""

import re
from hashlib import sha256

from ledger.anchors.receipt import Anchoring, Via
from ledger.errors import Rejected
from ledger.note import Checkpoint, Note


def nonce_of(via: Via, proof: bytes, head: Checkpoint) -> str:
    """Check that the proof is about `head`, and hash the part of it that the other party made."""
    if via == "timestamp":
        from ledger.anchors.timestamps import signed_part

        return sha256(signed_part(proof, head)).hexdigest()
    if via == "witness":
        return sha256(_cosignature(proof, head)).hexdigest()
    if not re.fullmatch(rb"[0-9a-f]{40}|[0-9a-f]{64}", proof):
        Anchoring.PROOF.fail("It is not the id of a git commit.")
    return sha256(proof).hexdigest()


def _cosignature(proof: bytes, head: Checkpoint) -> bytes:
    try:
        note = Note.parse(proof)
    except Rejected:
        note = None
    if not note or note.text != str(head) or len(note.signatures) != 1:
        Anchoring.PROOF.fail(f"It is not the checkpoint at size {head.size} with one cosignature.")
    return note.signatures[0].data
