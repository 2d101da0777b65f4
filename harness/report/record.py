"""What the log says, for the parts of a report that no claim carries: terms, times and where each play lies."""

import contextlib
from dataclasses import dataclass, field
from itertools import groupby, islice
from typing import Any

from harness.games.verdict import Effect
from harness.llm.receipts import Account, Attempt, Result
from harness.runs.receipts import Action, Opening, unsalted
from harness.runs.registry import Registry
from ledger import merkle
from ledger.errors import CannotCheck, Failure
from ledger.reader import Reader, decoder_for
from ledger.receipts import Entry, Receipt
from ledger.tree import BLOCK

_KINDS: tuple[type[Receipt], ...] = (*Registry.KINDS, Opening, Action, Account, Attempt, Result)
_PREFIXES = tuple(b'{"kind":"%s"' % kind.kind().encode() for kind in _KINDS)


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


class Record:
    """The log up to `size`. Call `read_to` again as it grows."""

    def __init__(self, log: Reader) -> None:
        self.log, self.size = log, 0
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
    def root(self) -> bytes:
        return merkle.root_of(self.roots)

    def read_to(self, size: int) -> None:
        first, decode = self.size // BLOCK, decoder_for(*_KINDS).decode
        del self.roots[first:]
        wanted = islice(self.log.lines(first * BLOCK), size - first * BLOCK)
        for _, group in groupby(wanted, lambda pair: pair[0] // BLOCK):
            block = list(group)
            self.roots.append(merkle.root_of(merkle.leaf_hashes(line for _, line in block)))
            for position, line in block:
                if position >= self.size and line.startswith(_PREFIXES):
                    try:
                        receipt = decode(line)
                    except ValueError as error:
                        raise CannotCheck(f"Cannot read receipt {position}: {error}.") from error
                    self._add(Entry(position, line, receipt))
                self.size = max(self.size, position + 1)

    def _add(self, entry: Entry[Any]) -> None:
        match receipt := entry.receipt:
            case Action() | Opening():
                if not (play := self.plays.get((receipt.run, receipt.game))):
                    play = self.plays[receipt.run, receipt.game] = Play(receipt.run, receipt.game)
                play.blocks.setdefault(entry.position // BLOCK, play.steps)
                if isinstance(receipt, Action) and receipt.effect is Effect.SOLVED:
                    play.solved.append(play.steps)
                play.steps += 1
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
