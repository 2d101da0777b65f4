"""Private keys. They live in the user's config folder, never beside the evidence."""

import os
import re
from hashlib import sha256
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from ledger.errors import BadInput, Refused
from ledger.files import replacing, sync_folder
from ledger.note import LOG_KEY, Signer, VerifierKey


def default_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "proofbook" / "keys"


def create(folder: Path, name: str, algorithm: bytes = LOG_KEY) -> Signer:
    signer = Signer(name, Ed25519PrivateKey.generate(), algorithm)
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    with open(_path(folder, signer.key), "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        file.write(signer.private.private_bytes_raw())
        file.flush()
        os.fsync(file.fileno())
    sync_folder(folder)
    return signer


def load(folder: Path, key: VerifierKey) -> Signer:
    path = _path(folder, key)
    try:
        signer = Signer(key.name, Ed25519PrivateKey.from_private_bytes(path.read_bytes()), key.algorithm)
    except (OSError, ValueError) as error:
        raise Refused(
            f"Cannot read the private key of {key.name} at {path}. "
            "Copy it from the machine that made it, or start another ledger."
        ) from error
    if signer.key != key:
        raise Refused(f"{path} holds another key than {key}.")
    return signer


def _path(folder: Path, key: VerifierKey) -> Path:
    return folder / f"{sha256(str(key).encode()).hexdigest()[:32]}.ed25519"


def kept(path: Path, folder: Path, name: str, algorithm: bytes = LOG_KEY) -> Signer:
    """The signer whose public key the file at `path` holds. Both are made on first use."""
    if not path.exists():
        if not re.fullmatch(r"[!-*,-~]{1,200}", name):
            raise BadInput(f"{name!r} cannot name a key. Use printable ASCII with no space and no plus sign.")
        signer = create(folder, name, algorithm)
        with replacing(path) as draft:
            draft.write_text(f"{signer.key}\n")
    return load(folder, VerifierKey.parse(path.read_text().strip()))
