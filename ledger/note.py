"""C2SP signed notes, checkpoints and cosignatures, with Ed25519. No I/O."""

import base64
import binascii
import re
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import NamedTuple, Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from ledger.checks import Integrity

MAX_NOTE_BYTES = 1 << 16
MAX_SIGNATURES = 100
LOG_KEY, WITNESS_KEY = b"\x01", b"\x04"

_NAME = r"[^\s+]+"
_SIGNATURE_LINE = re.compile(rf"— ({_NAME}) (\S+)")
_VERIFIER_KEY = re.compile(rf"({_NAME})\+[0-9a-f]{{8}}\+(\S+)")
_CHECKPOINT = re.compile(r"([^\n]+)\n(0|[1-9][0-9]{0,18})\n(\S{44})\n")


def to_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def from_base64(text: str) -> bytes:
    """Accept only the one spelling of each value."""
    try:
        data = base64.b64decode(text.encode(), validate=True)
    except binascii.Error:
        data = b""
    if to_base64(data) != text:
        Integrity.NOTE_FORMAT.fail(f"{text[:60]!r} is not padded standard base64.")
    return data


@dataclass(frozen=True)
class VerifierKey:
    name: str
    algorithm: bytes
    public: bytes

    @classmethod
    def parse(cls, text: str) -> Self:
        if match := _VERIFIER_KEY.fullmatch(text):
            data = from_base64(match[2])
            key = cls(match[1], data[:1], data[1:])
            if key.algorithm in (LOG_KEY, WITNESS_KEY) and len(key.public) == 32 and str(key) == text:
                return key
        Integrity.NOTE_FORMAT.fail(f"{text[:200]!r} is not an Ed25519 verifier key (NAME+ID+KEY).")

    def __str__(self) -> str:
        return f"{self.name}+{self.id.hex()}+{to_base64(self.algorithm + self.public)}"

    @cached_property
    def id(self) -> bytes:
        return sha256(self.name.encode() + b"\n" + self.algorithm + self.public).digest()[:4]

    def signed(self, message: bytes, signature: bytes) -> bool:
        try:
            Ed25519PublicKey.from_public_bytes(self.public).verify(signature, message)
        except InvalidSignature:
            return False
        return True


class Signature(NamedTuple):
    name: str
    data: bytes
    """The key's id, then for a witness the time, then the signature proper."""

    def __str__(self) -> str:
        return f"— {self.name} {to_base64(self.data)}\n"


@dataclass(frozen=True)
class Note:
    text: str
    signatures: tuple[Signature, ...]

    @classmethod
    def parse(cls, data: bytes) -> Self:
        if len(data) > MAX_NOTE_BYTES:
            Integrity.LIMIT.fail(f"A signed note may have {MAX_NOTE_BYTES} bytes at most.")
        whole = data.decode(errors="replace")
        if whole.encode() != data or re.search(r"[\x00-\x09\x0b-\x1f]", whole):
            Integrity.NOTE_FORMAT.fail("A signed note is UTF-8 with no control character but the line feed.")
        text, blank, lines = whole.rpartition("\n\n")
        found = [match for line in lines.split("\n")[:-1] if (match := _SIGNATURE_LINE.fullmatch(line))]
        note = cls(text + "\n", tuple(Signature(match[1], from_base64(match[2])) for match in found))
        if not blank or not 0 < len(found) <= MAX_SIGNATURES or note.encode() != data:
            Integrity.NOTE_FORMAT.fail(f"A signed note is text, an empty line, then 1 to {MAX_SIGNATURES} signatures.")
        return note

    def encode(self) -> bytes:
        return f"{self.text}\n{''.join(map(str, self.signatures))}".encode()

    def signed_at(self, key: VerifierKey) -> int | None:
        """Return when `key` signed (0 for a log's key, which states no time), or None if it did not."""
        seconds = None
        for name, data in self.signatures:
            if (name, data[:4]) == (key.name, key.id):
                stamp, signature = (data[4:12], data[12:]) if key.algorithm == WITNESS_KEY else (b"", data[4:])
                seconds = int.from_bytes(stamp)
                if not key.signed(_message(self.text, key, seconds), signature):
                    Integrity.SIGNATURE.fail(f"The signature of {key.name} does not match the text above it.")
        return seconds

    def open(self, key: VerifierKey) -> str:
        """Return the text, if `key` signed it."""
        if self.signed_at(key) is None:
            Integrity.SIGNATURE.fail(f"Expected a signature by {key}, and found none.")
        return self.text


class Signer:
    def __init__(self, name: str, private: Ed25519PrivateKey, algorithm: bytes = LOG_KEY) -> None:
        self.private = private
        self.key = VerifierKey(name, algorithm, private.public_key().public_bytes_raw())

    def sign(self, text: str, seconds: int = 0) -> Note:
        stamp = seconds.to_bytes(8) if self.key.algorithm == WITNESS_KEY else b""
        signature = self.private.sign(_message(text, self.key, seconds))
        return Note(text, (Signature(self.key.name, self.key.id + stamp + signature),))


def _message(text: str, key: VerifierKey, seconds: int) -> bytes:
    return (f"cosignature/v1\ntime {seconds}\n{text}" if key.algorithm == WITNESS_KEY else text).encode()


class Checkpoint(NamedTuple):
    origin: str
    size: int
    root: bytes

    @classmethod
    def parse(cls, text: str) -> Self:
        """Lines after the third are extensions, which are signed and have no meaning here."""
        match = _CHECKPOINT.match(text)
        if not match or len(root := from_base64(match[3])) != 32:
            Integrity.NOTE_FORMAT.fail("A checkpoint is three lines: origin, size and base64 root.")
        return cls(match[1], int(match[2]), root)

    def __str__(self) -> str:
        return f"{self.origin}\n{self.size}\n{to_base64(self.root)}\n"
