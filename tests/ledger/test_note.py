import itertools
import json

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from ledger.errors import Rejected
from ledger.note import WITNESS_KEY, Checkpoint, Note, Signer, VerifierKey, from_base64

HEAD = Checkpoint("example.org/log", 7, bytes(range(32)))


def test_published_notes_open(shared):
    for case in json.loads((shared / "vectors/note/signed-notes.json").read_text()):
        assert case["note"].startswith(Note.parse(case["note"].encode()).open(VerifierKey.parse(case["vkey"])))


def test_published_cosignature_parses(shared):
    note = Note.parse((shared / "vectors/note/cosigned-checkpoint.txt").read_bytes())
    assert Checkpoint.parse(note.text).size == 20852163
    assert int.from_bytes(note.signatures[1].data[4:12]) == 1679315147


def test_a_cosignature_signs_the_specified_message():
    signer = Signer("witness", Ed25519PrivateKey.generate(), WITNESS_KEY)
    note = signer.sign(str(HEAD), 1234)
    data = note.signatures[0].data
    assert (len(data), note.signed_at(signer.key)) == (76, 1234)
    signer.private.public_key().verify(data[12:], b"cosignature/v1\ntime 1234\n" + str(HEAD).encode())


def test_any_flipped_bit_is_rejected():
    signer = Signer(HEAD.origin, Ed25519PrivateKey.generate())
    signed = signer.sign(str(HEAD)).encode()
    assert Checkpoint.parse(Note.parse(signed).open(signer.key)) == HEAD
    for position, bit in itertools.product(range(len(signed)), range(8)):
        changed = bytearray(signed)
        changed[position] ^= 1 << bit
        with pytest.raises(Rejected, match=r"signature|signed note|base64"):
            Note.parse(bytes(changed)).open(signer.key)


def test_base64_has_one_spelling():
    assert from_base64("QQ==") == b"A"
    with pytest.raises(Rejected, match="base64"):
        from_base64("QR==")
