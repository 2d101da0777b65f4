"""The audit's side of `model/1` and `model_check/1`. It runs in a worker."""

import contextlib
import functools
import heapq
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.claims import naming_receipt
from harness.games.identity import Game
from harness.runs.receipts import Action
from harness.text import counted
from harness.worldmodels.corpus import Corpus
from harness.worldmodels.folder import Model
from harness.worldmodels.receipts import CheckReceipt, Modelled, ModelReceipt
from harness.worldmodels.revisions import revision, stored
from harness.worldmodels.running import ModelFailed, Running, Sandboxed
from harness.worldmodels.scoring import Score
from ledger.errors import CannotCheck
from ledger.packs import Shelf
from ledger.reader import decoder_for
from ledger.receipts import Entry
from ledger.tree import BLOCK


@functools.cache
def sandbox_of(worker: int) -> Sandboxed:
    """The claims that one worker checks share a sandbox, which dies with it."""
    return Sandboxed()


@dataclass(frozen=True)
class Frozen:
    receipt: ModelReceipt
    shelf: Shelf

    def model(self) -> Model:
        return stored(self.receipt, self.shelf.read)

    @contextlib.contextmanager
    def loaded(self) -> Iterator[Running]:
        try:
            with sandbox_of(os.getpid()).load(self.model()) as running:
                yield running
        except ModelFailed as failure:  # It may have been short of time or memory.
            raise CannotCheck(str(failure)) from failure


@dataclass(frozen=True)
class Played:
    """The receipts of one game's runs and imports. Actions are in the files to which the audit has sorted them."""

    game: str
    entries: Sequence[Entry[Any]]
    spools: Sequence[Path]
    shelves: Mapping[int, Shelf]
    sources: Mapping[int, Callable[[], Game]]
    """The game of each import."""

    def __iter__(self) -> Iterator[Entry[Any]]:
        return heapq.merge(self.entries, *map(spooled, self.spools), key=lambda entry: entry.position)

    def corpora(self, positions: Sequence[int]) -> Iterator[Corpus]:
        """The one corpus, as it stands at each of these positions in turn."""
        corpus, entries = Corpus(self.game, lambda position: self.sources[position]()), iter(self)
        ahead = next(entries, None)
        for position in positions:
            taken = []
            while ahead and ahead.position < position:
                taken.append(ahead)
                ahead = next(entries, None)
            corpus.read(taken, lambda position: self.shelves[position // BLOCK])
            yield corpus


def spooled(file: Path) -> Iterator[Entry[Action]]:
    decode = decoder_for(Action).decode
    for row in file.read_bytes().splitlines() if file.exists() else ():
        position, _, line = row.partition(b" ")
        yield Entry(int(position), line, decode(line))


def check_revision(frozen: Frozen, former: Frozen | None) -> str:
    receipt = frozen.receipt
    with frozen.loaded() as running, contextlib.ExitStack() as stack:
        found = revision(running, stack.enter_context(former.loaded()) if former else None)
    if found.previous == found.model:
        Modelled.REVISION.fail("It repeats the model before it.")
    for name in ("game", "previous", "added", "revised", "withdrawn"):
        if (said := getattr(receipt, name)) != getattr(found, name):
            Modelled.REVISION.fail(f"It has {name} = {said!s:.200}; the models give {getattr(found, name)!s:.200}.")
    return "Its files hash to its id, and its rules differ from the former model's as it says."


def check_checks(frozen: Frozen, played: Played, checks: Sequence[Entry[CheckReceipt]]) -> str:
    score = None
    with frozen.loaded() as running:
        for (position, _, said), corpus in zip(checks, played.corpora([e.position for e in checks]), strict=True):
            score = score or Score(running, corpus)
            score.advance()
            with naming_receipt(position):
                _compare(said, score.receipt())
    return f"Ran every rule on {counted(checks[-1].receipt.transitions, 'transition')}, in the sandbox."


def _compare(said: CheckReceipt, found: CheckReceipt) -> None:
    if (said.transitions, said.corpus) != (found.transitions, found.corpus):
        Modelled.CORPUS.fail(
            f"It covers {said.transitions} transitions ({said.corpus:.12}), "
            f"and the log before it has {found.transitions} ({found.corpus:.12})."
        )
    for name in ("verdict", "false", "errors", "vacuous", "tallies", "timed_out"):
        if (stated := getattr(said, name)) != getattr(found, name):
            problem = f"It has {name} = {stated!s:.17}; the rules give {getattr(found, name)!s:.17}."
            if found.timed_out or (said.timed_out and said.errors):
                raise CannotCheck(f"A rule ran out of time, which depends on the machine. {problem}")
            Modelled.VERDICTS.fail(problem)


def check_gated(opening: int, spool: Path, checks: Sequence[Entry[CheckReceipt]]) -> str:
    """One game of a gated run. `checks` are those that name the run and the game."""
    admitted, actions = False, 0
    everything: list[Entry[Any]] = [*checks, *spooled(spool)]
    for position, _, receipt in sorted(everything, key=lambda entry: entry.position):
        if isinstance(receipt, CheckReceipt):
            admitted = position > opening and receipt.opens_gate
        elif admitted:
            admitted, actions = False, actions + 1
        else:
            Modelled.GATE.fail(f"Receipt {position} is an action that no clean check of the model admitted.")
    return f"A check of some rule, with no FALSE and no ERR, comes before each of its {counted(actions, 'action')}."
