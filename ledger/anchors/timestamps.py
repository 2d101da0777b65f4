"""RFC 3161 timestamps of a checkpoint's text."""

import contextlib
from collections.abc import Sequence
from hashlib import sha256

import rfc3161_client as rfc3161
from cryptography import x509

from ledger import http
from ledger.anchors.receipt import Anchoring
from ledger.errors import CannotCheck, Rejected
from ledger.note import Checkpoint


def stamp(url: str, head: Checkpoint) -> bytes:
    builder = rfc3161.TimestampRequestBuilder().hash_algorithm(rfc3161.HashAlgorithm.SHA256)
    request = builder.data(str(head).encode()).build().as_bytes()
    status, reply = http.request("POST", url, body=request, headers={"Content-Type": "application/timestamp-query"})
    try:
        signed_part(reply, head)
    except Rejected as rejection:
        raise CannotCheck(f"{url} gave no timestamp (HTTP {status}). {rejection}") from rejection
    return reply


def signed_part(reply: bytes, head: Checkpoint) -> tuple[bytes, int]:
    """The TSTInfo and its time, if it is about `head`. Nothing outside it is signed, so it alone gives a nonce."""
    try:
        info = rfc3161.decode_timestamp_response(reply).tst_info
        imprint, encoded = info.message_imprint.message, bytes(info.as_bytes())  # type: ignore[attr-defined]
        seconds = int(info.gen_time.timestamp())
    except ValueError as error:
        Anchoring.PROOF.fail(f"It is not a granted RFC 3161 reply: {error!s:.200}")
    if imprint != sha256(str(head).encode()).digest():
        Anchoring.PROOF.fail("The timestamp is of another checkpoint.")
    return encoded, seconds


def trusted(reply: bytes, head: Checkpoint, roots: Sequence[x509.Certificate]) -> bool:
    with contextlib.suppress(rfc3161.VerificationError, ValueError):
        verifier = rfc3161.VerifierBuilder(roots=list(roots)).build()
        return verifier.verify_message(rfc3161.decode_timestamp_response(reply), str(head).encode())
    return False
