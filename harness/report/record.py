"""What the log says, for the parts of a report that no claim carries: terms, times and where each play lies."""

import contextlib
import fcntl
from dataclasses import dataclass, field
from itertools import groupby, islice
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec

from harness.games.verdict import Effect
from harness.llm.receipts import Account, Attempt, Result
from harness.runs.receipts import unsalted
from harness.runs.registry import Registry
from ledger import files, merkle
from ledger.errors import CannotCheck, Failure
from ledger.reader import Reader, decoder_for
from ledger.receipts import Entry, Receipt
from ledger.tree import BLOCK, read_lines

_KINDS: tuple[type[Receipt], ...] = (*Registry.KINDS, Account, Attempt, Result)
_PREFIXES = tuple(b'{"kind":"%s"' % kind.kind().encode() for kind in _KINDS)
FRAMED = (b'{"kind":"action/1"', b'{"kind":"opening/1"')


class _Step(msgspec.Struct, gc=False):
    """As little of an action or an opening as places it in its play."""

    game: str
    run: str = ""
    effect: Effect | None = None


_STEPS = msgspec.json.Decoder(_Step)


@dataclass
class Play:
    """One game within one run. Step 0 is its opening."""

    run: str
    game: str
    steps: int = 0
    blocks: dict[int, int] = field(default_factory=dict)
    """The first step that each block of the log holds."""
    solved: list[int] = field(default_factory=list)


@dataclass
class Charge:
    time: int
    nanousd: int
    """What was reserved, until a result says otherwise."""


@dataclass(frozen=True)
class Explained:
    model: str
    check: int
    """The receipt of the check that covers the step."""
    rules: list[tuple[str, str]]
    """What each rule that applies says of it, and the rule."""


class _Unread(Reader):
    """It builds no tree and loads no cache, so that `Record` hashes the very bytes that it reads, once."""

    def refresh(self) -> None:
        with files.flocked(self.log_file, fcntl.LOCK_SH):
            self._measure()

    _load = refresh


class Record:
    """The log in `folder`, up to `size`. Call `read_to` again as it grows, and close `log` at the end."""

    def __init__(self, folder: Path) -> None:
        self.log = _Unread(folder)
        self.roots: list[bytes] = []
        """Of each block."""
        self.registry = Registry()
        self.plays: dict[tuple[str, str], Play] = {}
        self.owners: dict[str, str] = {}
        self.charges: dict[tuple[str, int], Charge] = {}
        self.turns: dict[str, list[Entry[Result]]] = {}
        """The LLM's answers, by the run that asked."""
        self.explained: dict[int, Explained] = {}
        """By receipt. `models.explain` fills it."""
        self.rules: dict[int, dict[str, str]] = {}
        """What each rule claims, by its name, for the checks that explain steps."""

    @property
    def size(self) -> int:
        return self.log.size

    @property
    def root(self) -> bytes:
        return merkle.root_of(self.roots)

    def read_to(self, size: int) -> None:
        log, tree = self.log, self.log.tree
        for batch in read_lines(log.log_file, tree.log_end, log.log_size, self.size):
            if (first := self.size) >= size:
                break
            lines = batch[: size - first]
            try:
                steps = _STEPS.decode_lines(b"\n".join(line for line in lines if line.startswith(FRAMED)))
                others = [
                    Entry(position, line, decoder_for(*_KINDS).decode(line))
                    for position, line in enumerate(lines if len(steps) < len(lines) else (), first)
                    if line.startswith(_PREFIXES)
                ]
            except ValueError as error:
                raise CannotCheck(f"Cannot read the receipts from {first} on: {error}.") from error
            tree.add_records(log.pack_size)
            tree.add_lines(lines)
            self._add_steps(steps, first // BLOCK)
            for entry in others:
                self._add(entry)
        tail = self.size % BLOCK
        self.roots = [mark.root for mark in tree.marks] + ([tree.subtree(self.size - tail, self.size)] if tail else [])

    def _add_steps(self, steps: list[_Step], block: int) -> None:
        for key, group in groupby(steps, attrgetter("run", "game")):
            play, effects = self.plays.setdefault(key, Play(*key)), [step.effect for step in group]
            play.blocks.setdefault(block, play.steps)
            play.solved += [number for number, effect in enumerate(effects, play.steps) if effect is Effect.SOLVED]
            play.steps += len(effects)

    def _add(self, entry: Entry[Any]) -> None:
        match receipt := entry.receipt:
            case Account():
                self.owners[entry.id] = receipt.owner
            case Attempt():
                self.charges[receipt.account, receipt.attempt] = Charge(receipt.t, receipt.reserved_nanousd)
            case Result():
                self.charges[receipt.account, receipt.attempt] = Charge(receipt.t, receipt.nanousd)
                if receipt.outcome == "answered":
                    self.turns.setdefault(self.owners.get(receipt.account, ""), []).append(entry)
            case _:
                self.registry.add(entry)

    def lines(self, block: int) -> list[bytes]:
        first = block * BLOCK
        return [line for _, line in islice(self.log.lines(first), min(BLOCK, self.size - first))]

    def text(self, position: int, name: str | None) -> str:
        """A salted blob; empty if it is withheld."""
        with contextlib.suppress(Failure):
            return unsalted(self.log.blob(position, name)).decode("utf-8-sig", "replace") if name else ""
        return ""
