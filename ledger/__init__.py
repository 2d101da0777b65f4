"""A signed, append-only log of receipts and the blobs that they cite. docs/format.md states every byte.

from ledger import Blob, Ledger, verify

with Ledger("evidence") as log:
    log.append({"kind": "note/1", "text": Blob(b"hello")})
print(verify("evidence").checkpoint.size)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ledger.reader import Reader
    from ledger.receipts import Blob, Entry, Receipt
    from ledger.verifier import verify
    from ledger.writer import Ledger

__all__ = ["Blob", "Entry", "Ledger", "Reader", "Receipt", "verify"]
_MODULES = dict(zip(__all__, ("receipts", "receipts", "writer", "reader", "receipts", "verifier"), strict=True))

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        # On demand, so that `ledger.errors` costs nothing to import.
        if name not in _MODULES:
            raise AttributeError(name)
        return getattr(import_module(f"ledger.{_MODULES[name]}"), name)
