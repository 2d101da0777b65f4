"""The reasons for which a log or a bundle is rejected, whatever its receipts say."""

from ledger.errors import Check


class Integrity(Check):
    BUNDLE_FILES = "bundle-files"
    BUNDLE_DIGEST = "bundle-digest"
    LIMIT = "limit"
    NOTE_FORMAT = "note-format"
    SIGNATURE = "signature"
    FIRST_RECEIPT = "first-receipt"
    KEY_ROTATION = "key-rotation"
    LINE_FORMAT = "line-format"
    CLOCK = "clock"
    LOG_SIZE = "log-size"
    LOG_ROOT = "log-root"
    BLOB_MISSING = "blob-missing"
    BLOB_DAMAGED = "blob-damaged"
    PROOF = "merkle-proof"
