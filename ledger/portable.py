"""Small signed files that stand alone: one receipt as a C2SP tlog-proof, and a statement in a DSSE envelope."""

import json
import re
from collections.abc import Mapping

from ledger import merkle
from ledger.checks import Integrity
from ledger.note import Checkpoint, Note, Signer, VerifierKey, from_base64, to_base64
from ledger.reader import Reader

_PROOF = re.compile(
    rb"c2sp\.org/tlog-proof@v1\nextra ([!-~]+)\nindex (0|[1-9][0-9]{0,18})\n((?:[!-~]{44}\n){0,63})\n(.*)", re.DOTALL
)
IN_TOTO = "application/vnd.in-toto+json"


def tlog_proof(log: Reader, position: int) -> bytes:
    """The receipt's line travels as the proof's extra data."""
    path = "".join(f"{to_base64(node)}\n" for node in log.prove_inclusion(position, log.checkpoint.size))
    head = f"c2sp.org/tlog-proof@v1\nextra {to_base64(log.entry(position).line)}\nindex {position}\n{path}\n"
    return head.encode() + log.note


def open_tlog_proof(data: bytes, key: VerifierKey) -> bytes:
    """Return the receipt's line, if `key` signed a log that holds it."""
    if not (match := _PROOF.fullmatch(data)):
        Integrity.NOTE_FORMAT.fail("That is not a tlog-proof with a receipt as its extra data.")
    line, head = from_base64(match[1].decode()), Checkpoint.parse(Note.parse(match[4]).open(key))
    path = [from_base64(node) for node in match[3].decode().split()]
    merkle.check_inclusion(merkle.leaf_hashes([line])[0], int(match[2]), head.size, path, head.root)
    return line


def in_toto_envelope(signer: Signer, subjects: Mapping[str, str], predicate_type: str, predicate: object) -> bytes:
    """`subjects` maps names to SHA-256 digests."""
    statement = {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [{"name": name, "digest": {"sha256": digest}} for name, digest in subjects.items()],
        "predicateType": predicate_type,
        "predicate": predicate,
    }
    body = json.dumps(statement).encode()
    signature = signer.private.sign(b"DSSEv1 %d %b %d %b" % (len(IN_TOTO), IN_TOTO.encode(), len(body), body))
    signatures = [{"keyid": str(signer.key), "sig": to_base64(signature)}]
    return json.dumps({"payload": to_base64(body), "payloadType": IN_TOTO, "signatures": signatures}).encode() + b"\n"
