"""The auditor's trust file: a C2SP tlog-policy, with two more kinds of line.

log VKEY
witness NAME VKEY [URL]
group NAME K|any|all MEMBER...
quorum NAME|none
timestamp ROOTS.pem
git URL
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from ledger.anchors.outposts import address, typed_key
from ledger.errors import BadInput
from ledger.note import LOG_KEY, WITNESS_KEY, VerifierKey

if TYPE_CHECKING:
    from cryptography import x509


@dataclass
class Trust:
    logs: list[VerifierKey] = field(default_factory=list)
    witnesses: dict[str, VerifierKey] = field(default_factory=dict)
    urls: dict[str, str] = field(default_factory=dict)
    groups: dict[str, tuple[int, list[str]]] = field(default_factory=dict)
    quorum: str | None = None
    authorities: list["x509.Certificate"] = field(default_factory=list)
    remotes: list[str] = field(default_factory=list)

    @property
    def level(self) -> str:
        """The level that naming these parties asks for."""
        if self.quorum not in (None, "none"):
            return "witnessed"
        return "timestamped" if self.authorities else "self-signed"

    def has_quorum(self, cosigners: Collection[str]) -> bool:
        agreeing = set(cosigners)
        for name, (needed, members) in self.groups.items():  # A group's members are defined before it.
            if len(agreeing.intersection(members)) >= needed:
                agreeing.add(name)
        return self.quorum in agreeing


def parse_trust(text: str, path: Path) -> Trust:
    trust = Trust()
    for number, line in enumerate(text.splitlines(), 1):
        if words := list(takewhile(lambda word: not word.startswith("#"), line.split())):
            try:
                _read_line(trust, [words[0].lower(), *words[1:]], path.parent)
            except BadInput as error:
                raise BadInput(f"{path}:{number}: {error}") from error
    if not trust.logs:
        raise BadInput(f"{path} needs a line `log VKEY`, or any new log would pass. `proofbook key` prints the key.")
    if trust.witnesses and not trust.quorum:
        raise BadInput(f"{path} names witnesses, so it needs a line `quorum NAME`.")
    return trust


def _read_line(trust: Trust, words: list[str], folder: Path) -> None:
    defined = {*trust.witnesses, *trust.groups}
    match words:
        case ["witness" | "group", name, *_] if name in defined or name == "none":
            raise BadInput(f"The name {name} is taken.")
        case ["log", key] | ["log", key, _]:
            trust.logs.append(_key(key, LOG_KEY))
        case ["witness", name, key, *url] if len(url) < 2:
            if _key(key, WITNESS_KEY).public in [known.public for known in trust.witnesses.values()]:
                raise BadInput("This witness's key is listed twice, and would count twice.")
            trust.witnesses[name] = _key(key, WITNESS_KEY)
            if url:
                trust.urls[name] = url[0].rstrip("/")
        case ["group", name, threshold, *members] if members:
            counts = {"any": 1, "all": len(members)} | {str(k): k for k in range(1, len(members) + 1)}
            if unknown := [member for member in members if member not in defined]:
                raise BadInput(f"No witness or group above this line is named {unknown[0]}.")
            if threshold not in counts or len(set(members)) != len(members):
                raise BadInput("A group needs any, all or a count within its size, then its members, once each.")
            trust.groups[name] = counts[threshold], members
        case ["quorum", name]:
            if trust.quorum or name not in (*defined, "none"):
                raise BadInput("There is one quorum line. It names a witness or a group defined above it, or none.")
            trust.quorum = name
        case ["timestamp", file]:
            trust.authorities += _certificates(folder / file)
        case ["git", url]:
            trust.remotes.append(address(url, folder))
        case _:
            raise BadInput("Expected a line of log, witness, group, quorum, timestamp or git. See docs/anchors.md.")


def _key(text: str, algorithm: bytes) -> VerifierKey:
    if (key := typed_key(text)).algorithm != algorithm:
        raise BadInput("A log's key and a witness's key are of different types, and this is the other one.")
    return key


def _certificates(path: Path) -> list["x509.Certificate"]:
    from cryptography import x509

    try:
        return x509.load_pem_x509_certificates(path.read_bytes())
    except (OSError, ValueError) as error:
        raise BadInput(f"Cannot read PEM certificates from {path}: {error}") from error
