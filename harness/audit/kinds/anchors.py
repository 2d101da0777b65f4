"""Claim kind `anchor`: the log is the history that others have seen, and each run began after they saw its plan."""

import functools
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.audit.case import Attested, Case, Examiner
from harness.audit.kinds.runs import Runs
from harness.claims import LOG, Claim, Finding, holds, naming_receipt
from harness.runs.registry import Run
from harness.text import counted, decode, read_limited
from ledger.anchors.proofs import CLOCK_SKEW_SECONDS, read_proof
from ledger.anchors.receipt import LEVELS, Anchor, Anchoring
from ledger.anchors.trust import Trust, parse_trust
from ledger.errors import BadInput, Failure, Rejected
from ledger.note import MAX_NOTE_BYTES, Checkpoint, Note
from ledger.packs import Shelf
from ledger.receipts import Entry

_REMOTE, _AUTHORITY = "a git remote", "a timestamp authority"


@dataclass(frozen=True)
class _Seen:
    """An anchor, and the party in the trust file that made it, if any."""

    position: int
    anchor: Anchor
    party: str | None
    seconds: int | None


class _Sightings:
    """The anchors that have been read so far, going through the log."""

    def __init__(self) -> None:
        self.sizes: dict[str, int] = {}
        """The most that each trusted party has seen."""
        self.by_nonce: dict[str, _Seen] = {}

    def add(self, seen: _Seen) -> None:
        self.by_nonce[seen.anchor.nonce] = seen
        if seen.party:
            self.sizes[seen.party] = max(seen.anchor.size, self.sizes.get(seen.party, 0))

    def parties(self, size: int) -> set[str]:
        return {party for party, seen in self.sizes.items() if seen >= size}

    def before_launch(self, run: Run) -> set[str]:
        """Who had seen the run's registration; nobody, unless a trusted signature gave the run its nonce."""
        size, nonce = run.registered.entry.position + 1, run.start.receipt.nonce
        source = self.by_nonce.get(nonce or "")
        if nonce and (not source or source.anchor.size < size):
            Anchoring.NONCE.fail(
                f"Receipt {run.start.position}: the run's nonce comes from no earlier anchor of its registration."
            )
        return self.parties(size) if source and source.party and source.seconds else set()


class Anchors(Examiner):
    tables = {"anchors": Anchor}

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        file = self.options.trust
        self._trust = parse_trust(decode(read_limited(file, 1 << 20), file), file) if file else Trust()
        self._kept = [(str(path), _read_checkpoint(path)) for path in self.options.since]
        self._required = self.options.require or self._trust.level
        if self._required not in LEVELS:
            raise BadInput(f"There is no anchor level {self._required!r}. Choose from: {', '.join(LEVELS)}.")
        self._anchors: list[tuple[Entry[Anchor], Shelf]] = []
        self._untrusted = 0
        self.level = LEVELS[0]

    def read(self, entry: Entry[Any], shelf: Shelf) -> None:
        self._anchors.append((entry, shelf))

    def claims(self) -> Iterable[Claim]:
        runs = list(self.case.find(Runs).registry.runs.values())
        asked = self._trust.logs or self._kept or self.options.require
        if asked or self._anchors or any(run.start.receipt.nonce for run in runs):
            try:
                finding = holds(self._check(runs))
            except Failure as failure:
                finding, self.level = Finding.of(failure), LEVELS[0]
            statement = f"The log agrees with what others hold of it, and is at least {self._required}."
            yield Claim("anchor", "anchor", statement, finding=finding, general=True)

    def owners(self, entry: Entry[Any]) -> Iterable[str]:
        return (LOG,)

    def attested(self) -> Iterable[Attested]:
        if self._untrusted:
            yield Attested("anchors by parties that no --trust file names", self._untrusted)

    def _check(self, runs: Sequence[Run]) -> str:
        keys = self.case.verified.keys
        if self._trust.logs and set(self._trust.logs).isdisjoint(keys):  # 1. It is the log that the auditor means,
            Anchoring.LOG_KEY.fail(f"The log's key is {keys[-1]}, which the trust file does not name.")
        for holder, checkpoint in self._kept:  # 2. it extends each checkpoint that they kept,
            self._check_extends(holder, checkpoint)
        seen = [self._examine(entry, shelf) for entry, shelf in self._anchors]  # 3. each anchor is of this history,
        self._untrusted = sum(item.party is None for item in seen)
        self._check_level(seen, runs)  # 4. trusted parties saw all of it, and each registration before its runs,
        for holder, checkpoint in self._latest():  # 5. and they have seen nothing more.
            self._check_extends(holder, checkpoint)
        asked = "" if self._trust.urls or self._trust.remotes else " Nobody was asked for a later checkpoint."
        times = [item.seconds for item in seen if item.party and item.seconds]
        when = f" Trusted parties saw it from {_date(min(times))} to {_date(max(times))}." if times else ""
        kept = sum((len(self._kept), *map(len, self._remotes.values())))
        extends = f" It extends {counted(kept, 'kept checkpoint')}." if kept else ""
        return f"It is {self.level} as of {self.case.evidence.size} receipts.{when}{extends}{asked}"

    def _check_extends(self, holder: str, checkpoint: Checkpoint) -> None:
        try:
            if checkpoint.origin != (origin := self.case.verified.checkpoint.origin):
                Anchoring.KEPT.fail(f"That is of {checkpoint.origin}, and this log is {origin}.")
            self.case.evidence.check_extends(checkpoint)
        except Rejected as rejection:
            Anchoring.KEPT.fail(f"The log does not extend the checkpoint held by {holder}. {rejection}")

    def _examine(self, entry: Entry[Anchor], shelf: Shelf) -> _Seen:
        position, _, anchor = entry
        head = Checkpoint(self.case.verified.checkpoint.origin, anchor.size, bytes.fromhex(anchor.root))
        with naming_receipt(position):
            if not 0 < anchor.size <= position or self.case.evidence.tree.root(anchor.size) != head.root:
                Anchoring.PROOF.fail(f"It anchors another history than this log's first {anchor.size} receipts.")
            if len(proof := shelf.read(anchor.proof)) > MAX_NOTE_BYTES:
                Anchoring.PROOF.fail(f"Its proof is larger than {MAX_NOTE_BYTES} bytes.")
            nonce, seconds = read_proof(anchor.via, proof, head)
            if anchor.nonce != nonce:
                Anchoring.NONCE.fail(f"Its nonce is {anchor.nonce:.12}, but its proof gives {nonce:.12}.")
            # Times never fall along the log, so this holds every later receipt to the anchor's time too.
            if seconds and anchor.t // 10**6 < seconds - CLOCK_SKEW_SECONDS:
                Anchoring.BACKDATED.fail(f"It is dated {_date(anchor.t // 10**6)}, but was made at {_date(seconds)}.")
            return _Seen(position, anchor, self._party(anchor, proof, head), seconds)

    def _party(self, anchor: Anchor, proof: bytes, head: Checkpoint) -> str | None:
        if anchor.via == "witness":
            note = Note.parse(proof)
            return next((name for name, key in self._trust.witnesses.items() if note.signed_at(key) is not None), None)
        if anchor.via == "git":
            return _REMOTE if any(kept.get(proof) == head for kept in self._remotes.values()) else None
        if not self._trust.authorities:
            return None
        from ledger.anchors import timestamps

        return _AUTHORITY if timestamps.trusted(proof, head, self._trust.authorities) else None

    def _level_of(self, parties: set[str]) -> int:
        """A git remote gives no level: nothing shows when a commit reached it."""
        return 2 if self._trust.has_quorum(parties) else int(_AUTHORITY in parties)

    def _check_level(self, seen: Sequence[_Seen], runs: Sequence[Run]) -> None:
        sightings, launches = _Sightings(), []
        events: dict[int, _Seen | Run] = {item.position: item for item in seen}
        events.update((run.start.position, run) for run in runs)
        for event in map(events.__getitem__, sorted(events)):
            if isinstance(event, Run):
                launches.append((event, self._level_of(sightings.before_launch(event))))
            else:
                sightings.add(event)
        required, size = LEVELS.index(self._required), self.case.evidence.size
        for item in reversed(seen):  # An anchor cannot cover itself, so those that close the log need none.
            size -= item.position == size - 1
        level = self._level_of(parties := sightings.parties(size))
        if level < required or (self._trust.remotes and _REMOTE not in parties):
            lack = f"{LEVELS[level]}, not {self._required}" if level < required else "not all kept by the git remote"
            advice = "" if self._trust.logs else " Name the parties that you trust with --trust."
            Anchoring.UNANCHORED.fail(f"Its {size} receipts are {lack}.{advice}")
        for run, at_launch in launches:
            if (level := min(level, at_launch)) < required:
                Anchoring.LATE.fail(
                    f"Receipt {run.start.position} starts a run of {run.registered.receipt.name}, but not from an "
                    f"anchor by which its registration was {self._required}."
                )
        self.level = LEVELS[level]

    @functools.cached_property
    def _remotes(self) -> dict[str, dict[bytes, Checkpoint]]:
        if not self._trust.remotes:
            return {}
        from ledger.anchors import remotes

        return {url: remotes.kept(url, self.case.verified.checkpoint.origin) for url in self._trust.remotes}

    def _latest(self) -> Iterable[tuple[str, Checkpoint]]:
        for url, kept in self._remotes.items():
            yield from ((url, checkpoint) for checkpoint in kept.values())
        for name, url in self._trust.urls.items():
            from ledger.anchors.witnessing import latest

            yield f"the witness {name}", latest(url, self.case.verified.checkpoint.origin, self._trust.witnesses[name])


def _date(seconds: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(min(seconds, 2**37)))


def _read_checkpoint(path: Path) -> Checkpoint:
    try:
        return Checkpoint.parse(Note.parse(read_limited(path, MAX_NOTE_BYTES)).text)
    except Rejected as rejection:
        raise BadInput(f"{path} is not a checkpoint as it was signed. {rejection}") from rejection


EXAMINER = Anchors
