"""The places where an operator has a ledger anchored, and anchoring it there."""

import time
from pathlib import Path

import msgspec

from ledger import files
from ledger.anchors.proofs import CLOCK_SKEW_SECONDS, read_proof
from ledger.anchors.receipt import Anchor, Via
from ledger.errors import BadInput, Refused, Rejected
from ledger.note import WITNESS_KEY, Checkpoint, VerifierKey
from ledger.receipts import Blob
from ledger.writer import Ledger

_STRONGEST_NONCE_FIRST = ("witness", "timestamp", "git")


class Outpost(msgspec.Struct, frozen=True, omit_defaults=True):
    via: Via
    url: str
    key: str | None = None
    """A witness's."""


def outposts(folder: Path) -> list[Outpost]:
    if not (path := _settings(folder)).exists():
        return []
    try:
        return msgspec.json.decode(path.read_bytes(), type=list[Outpost])
    except msgspec.DecodeError as error:
        raise BadInput(f"{path} is damaged: {error}. Delete it, and add the anchors again.") from error


def add(log: Ledger, via: Via, url: str, key: str | None = None) -> Anchor:
    """Anchor the log there now and, if that works, from now on."""
    if (via == "witness") != bool(key):
        raise BadInput("A witness needs its verifier key after its URL. The other anchors take none.")
    if via != "git" and not url.lower().startswith(("http://", "https://")):
        raise BadInput(f"{url!r} is not an http or https URL.")
    if key and typed_key(key).algorithm != WITNESS_KEY:
        raise BadInput(f"{key} is a log's key. Give the one that the witness prints when it starts.")
    new = Outpost(
        via, address(url) if via == "git" else url.rstrip("/") if via == "witness" else url, key and key.strip()
    )
    receipt = _anchor_at(log, new)
    with log.locked():
        log.append(receipt)
        _save(log.folder, [*(outpost for outpost in outposts(log.folder) if outpost.url != new.url), new])
    return receipt


def remove(folder: Path, url: str) -> None:
    known = outposts(folder)
    if (left := [outpost for outpost in known if outpost.url not in (url, url.rstrip("/"), address(url))]) == known:
        raise BadInput(
            f"The ledger is not anchored at {url}. It is at: {', '.join(o.url for o in known) or 'nowhere'}."
        )
    _save(folder, left)


def anchor(log: Ledger) -> list[Anchor]:
    """Anchor the log at each outpost. It waits for the network, and others may append meanwhile."""
    places = sorted(outposts(log.folder), key=lambda outpost: _STRONGEST_NONCE_FIRST.index(outpost.via))
    receipts = []
    try:
        for outpost in places:
            receipts.append(_anchor_at(log, outpost))
    finally:
        log.extend(receipts)
    return receipts


def typed_key(text: str) -> VerifierKey:
    try:
        return VerifierKey.parse(text.strip())
    except Rejected as rejection:
        raise BadInput(str(rejection)) from rejection


def address(url: str, base: Path = Path()) -> str:
    """git is run in another folder, so a path must be absolute."""
    return url if ":" in url else str((base / url).resolve())


def _anchor_at(log: Ledger, outpost: Outpost) -> Anchor:
    head, proof = _prove(log, outpost)
    nonce, seconds = read_proof(outpost.via, proof, head)
    if seconds and seconds > time.time() + CLOCK_SKEW_SECONDS / 2:
        raise Refused(
            f"This machine's clock is {seconds - time.time():.0f} seconds behind {outpost.url}. Set it first."
        )
    return Anchor(via=outpost.via, size=head.size, root=head.root.hex(), nonce=nonce, proof=Blob(proof))


def _prove(log: Ledger, outpost: Outpost) -> tuple[Checkpoint, bytes]:
    if outpost.via == "witness":
        from ledger.anchors.witnessing import cosign

        return cosign(log, outpost.url, typed_key(outpost.key or ""))
    if outpost.via == "git":
        from ledger.anchors.remotes import push

        return push(log, outpost.url)
    from ledger.anchors.timestamps import stamp

    with log.locked():
        head = log.checkpoint
    return head, stamp(outpost.url, head)


def _settings(folder: Path) -> Path:
    return folder / files.LOCAL / "anchors.json"


def _save(folder: Path, places: list[Outpost]) -> None:
    _settings(folder).parent.mkdir(exist_ok=True)
    with files.replacing(_settings(folder)) as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(places)))
