"""Keeps secrets out of the ledger. A log cannot be cleaned later, so they go before anything is hashed."""

import json
import os
import re
import secrets
from collections.abc import Iterable

from ledger.receipts import Blob

REDACTED = b"[redacted]"
MIN_SECRET = 8

_SECRET_NAME = re.compile(r"(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
_KEY_SHAPE = re.compile(rb"sk-(?:(?:ant|proj|svcacct|or)-[A-Za-z0-9_-]{8,}|[A-Za-z0-9]{40,})")
_SALT_BYTES = 33


def salted(data: bytes) -> Blob:
    """A blob whose content cannot be guessed from its name while it is withheld."""
    return Blob(secrets.token_hex(16).encode() + b"\n" + data)


def unsalted(blob: bytes) -> bytes:
    return blob[_SALT_BYTES:]


def looks_secret(variable: str) -> bool:
    return bool(_SECRET_NAME.search(variable))


class Redactor:
    """Removes these values, those of environment variables that are named like secrets, and what looks like a key."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        found = {value.strip() for value in (*values, *(v for name, v in os.environ.items() if looks_secret(name)))}
        # A short value, a plain word or a number would be found in honest text.
        found = {v for v in found if len(v) >= MIN_SECRET and (len(v) >= 16 or not (v.isalpha() or v.isdigit()))}
        spellings = {os.fsencode(text) for value in found for text in (value, json.dumps(value)[1:-1])}
        self._values = sorted(spellings, key=len, reverse=True)

    def __call__(self, data: bytes) -> bytes:
        for value in self._values:
            data = data.replace(value, REDACTED)
        return _KEY_SHAPE.sub(REDACTED, data)
