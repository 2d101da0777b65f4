"""The receipt of an anchor, and the reasons for which anchoring is rejected."""

from typing import Literal

from ledger.errors import Check
from ledger.receipts import BlobName, Count, Digest, Receipt

Via = Literal["witness", "timestamp", "git"]
LEVELS = ("self-signed", "timestamped", "witnessed")


class Anchor(Receipt, tag="anchor/1", kw_only=True):
    """Someone else has seen the log's first `size` receipts."""

    via: Via
    size: Count
    root: Digest
    nonce: Digest
    """The SHA-256 of the part of the proof that they made."""
    proof: BlobName


class Anchoring(Check):
    PROOF = "anchor-proof"
    NONCE = "anchor-nonce"
    BACKDATED = "backdated-log"
    LOG_KEY = "pinned-key"
    KEPT = "kept-checkpoint"
    UNANCHORED = "unanchored-log"
    LATE = "late-registration"
