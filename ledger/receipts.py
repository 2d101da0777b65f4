"""Receipts as Python values, and the ledger's own three kinds."""

from hashlib import sha256
from typing import Annotated, Generic, NamedTuple, Self, TypeVar

from msgspec import Meta, Struct

from ledger.merkle import leaf_hashes
from ledger.note import Checkpoint

BLOB_PREFIX = "blob:"
OWN_KINDS = (b"ledger", b"key")
"""The names of the kinds that say which key signs."""

Count = Annotated[int, Meta(ge=0, lt=2**53)]
Digest = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
BlobName = Annotated[str, Meta(pattern=r"\Ablob:[0-9a-f]{64}\Z")]


def blob_name(data: bytes) -> str:
    return BLOB_PREFIX + sha256(data).hexdigest()


class Blob(str):
    """A blob's name that carries its bytes. Put it in a receipt, and the ledger stores the bytes first."""

    __slots__ = ("data",)
    data: bytes

    def __new__(cls, data: bytes) -> Self:
        blob = str.__new__(cls, blob_name(data))
        blob.data = data
        return blob

    def __reduce__(self) -> tuple[type[Self], tuple[bytes]]:
        return type(self), (self.data,)


class Receipt(Struct, tag_field="kind", kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """One line of the log. A subclass's tag is `name/version`, and its meaning never changes."""

    t: Count = 0
    """Microseconds since 1970 on the operator's clock. The ledger sets it."""

    @classmethod
    def kind(cls) -> str:
        return str(cls.__struct_config__.tag)


R_co = TypeVar("R_co", covariant=True)


class Entry(NamedTuple, Generic[R_co]):
    position: int
    """The receipt's index in the log, from 0."""
    line: bytes
    receipt: R_co

    @property
    def id(self) -> str:
        """The leaf hash."""
        return leaf_hashes([self.line])[0].hex()


class Genesis(Receipt, tag="ledger/1", kw_only=True):
    """The first receipt. Its version is the format's, and its key's name is the log's origin."""

    key: str


class Rotation(Receipt, tag="key/1", kw_only=True):
    """From here on `key` signs."""

    key: str
    endorsement: str
    """The former key's signature of `rotation_message`."""


class Repair(Receipt, tag="repair/1", kw_only=True):
    """What a writer found after another had died in the middle of an append."""

    adopted: Count
    """Complete receipts that no checkpoint covered yet."""
    pack_bytes_cut: Count
    torn: BlobName
    """The unfinished last line, which may be empty."""


def rotation_message(history: Checkpoint, key: str) -> bytes:
    return f"proofbook key rotation 1\n{history}{key}\n".encode()
