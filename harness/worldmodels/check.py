"""`model check`: the concept book against the distinct transitions in the ledger."""

import contextlib
import copy
import threading
from bisect import bisect_left
from dataclasses import dataclass
from typing import Self

from msgspec import structs

from harness.games.identity import GameReceipt, short_id
from harness.games.moves import Move
from harness.progress import Progress, silent
from harness.runs.workspace import Workspace
from harness.text import counted
from harness.worldmodels.corpus import KINDS, Corpus
from harness.worldmodels.folder import Model
from harness.worldmodels.receipts import CheckReceipt, ModelReceipt, Result
from harness.worldmodels.revisions import freeze
from harness.worldmodels.running import Difference, Running, Sandboxed
from harness.worldmodels.scoring import Score, Tally
from ledger.errors import BadInput, Refused
from ledger.reader import Reader
from ledger.receipts import Entry
from ledger.writer import Ledger

_MOST_MISMATCHES = 10


@dataclass(frozen=True)
class Mismatch:
    rule: str
    claim: str
    transition: str
    receipt: int
    level: int
    move: Move
    effect: str
    difference: Difference

    def __str__(self) -> str:
        head = (
            f"{self.rule} is {'ERR' if self.difference.error else 'FALSE'} on transition {self.transition} "
            f"(receipt {self.receipt}, level {self.level}, {self.move}, {self.effect}): {self.claim:.200}"
        )
        return "\n  ".join(line.replace("\n", " ") for line in (head, *self.difference.lines()))


@dataclass(frozen=True)
class CheckResult:
    verdict: Result
    """`unchecked` if nothing is FALSE or ERR, and nothing is TRUE outside its own evidence either."""
    model: str
    game: str
    transitions: int
    false: int
    errors: int
    rules: list[Tally]
    mismatches: list[Mismatch]
    """The first of each failing rule."""
    receipt: int
    clean: bool
    """It would open the action gate."""

    def __str__(self) -> str:
        width = max((len(rule.name) for rule in self.rules), default=0)
        lines = [f"{'':{width}}    TRUE   FALSE      NA     ERR  predicted  on its own evidence"]
        lines += [
            f"{r.name:{width}}{r.true:8}{r.false:8}{r.na:8}{r.err:8}{r.predicted:11}  {r.own:.40}".rstrip()
            for r in self.rules
        ]
        said = (
            f"{counted(self.transitions, 'distinct transition')} of {self.game}: {self.false} FALSE, {self.errors} ERR."
        )
        if self.verdict == "unchecked":
            said += " No rule is TRUE outside its own evidence, so nothing has been tested."
        elif unpredicted := sum(rule.true - rule.predicted for rule in self.rules):
            said += f" {unpredicted:,} of the TRUEs rest on no prediction, and are their checkers' own word."
        return "\n".join([*lines, *map(str, self.mismatches), said, f"Verdict: {self.verdict}"])


class Checker:
    """Keeps a model loaded, so that a check after one more action costs that action alone. Threads may share it."""

    def __init__(self, log: Ledger, game: str, sandbox: Sandboxed | None = None, fixed: Model | None = None) -> None:
        """`game` is a full id. A `fixed` model cannot be revised."""
        self._log, self._corpus, self._read = log, Corpus.of(log, game), 0
        self._closing, self._lock = contextlib.ExitStack(), threading.RLock()
        self._sandbox = sandbox or self._closing.enter_context(Sandboxed())
        self._score: Score | None = None
        self._last: Entry[CheckReceipt] | None = None
        self._resumed, self._fixed = False, fixed
        if fixed:
            self.revise(fixed)

    def revise(self, model: Model) -> ModelReceipt:
        """Put this model in the place of the last. One that does not load changes nothing."""
        if self._fixed not in (None, model):
            raise Refused(f"The registration fixes the model of {self._corpus.game}, so it cannot be revised.")
        with self._lock, contextlib.ExitStack() as undo:
            running = undo.enter_context(self._sandbox.load(model))
            frozen = freeze(self._log, self._sandbox, running)
            undo.pop_all()
            if self._score:
                self._score.running.close()
            self._score, self._resumed = Score(running, self._corpus), False
            return frozen.receipt

    def check(self, progress: Progress = silent, *, admits: str | None = None, afresh: bool = False) -> CheckResult:
        with self._lock:
            if not (score := self._score):
                raise Refused(f"There is no model of {self._corpus.game} yet.")
            try:
                if not self._resumed:
                    self._begin(score, afresh, progress)
                with self._log.locked():  # So that no transition comes between the corpus and its receipt.
                    self._catch_up()
                    score.advance(progress)
                    position, _, receipt = self._record(score.receipt(admits))
            except BaseException:
                score.running.close()  # It may have seen transitions that it has not judged.
                self._score = None
                raise
            failing = [rule for rule, tally in enumerate(score.tallies) if tally.first_failure is not None]
            mismatches = [self._mismatch(score, rule) for rule in failing[:_MOST_MISMATCHES]]
            figures = receipt.transitions, receipt.false, receipt.errors, list(map(copy.copy, score.tallies))
            return CheckResult(
                receipt.verdict, receipt.model, receipt.game, *figures, mismatches, position, receipt.opens_gate
            )

    def _record(self, receipt: CheckReceipt) -> Entry[CheckReceipt]:
        """An agent that keeps knocking at a shut gate adds nothing to the log."""
        last = self._last
        if not (last and receipt.admits and not receipt.opens_gate and structs.replace(last.receipt, t=0) == receipt):
            last = self._last = self._log.append(receipt)
        return last

    def _begin(self, score: Score, afresh: bool, progress: Progress) -> None:
        self._log.refresh()
        self._catch_up()
        wanted, last = (score.running.model.id, self._corpus.game, False), None
        for entry in () if afresh else self._log.entries(CheckReceipt):
            if (
                entry.receipt.model,
                entry.receipt.game,
                entry.receipt.timed_out,
            ) == wanted and entry.position < self._read:
                last = entry
        if last:
            score.resume(last.position, self._log.blob(last.position, last.receipt.tallies), progress)
        else:
            score.advance(progress)
        self._resumed = True

    def _catch_up(self) -> None:
        with self._log.locked():
            self._corpus.read(self._log.entries(*KINDS, start=self._read), self._log.shelf)
            self._read = self._log.size

    def _mismatch(self, score: Score, rule: int) -> Mismatch:
        tape, receipt, info = self._corpus.tape, score.tallies[rule].first_failure or 0, score.running.rules[rule]
        node = bisect_left(self._corpus.positions, receipt) + score.tallies[rule].failing_move
        parent, move, effect, _, _ = tape.nodes[node]
        difference = score.running.difference(tape, node, rule)
        return Mismatch(
            info.name, info.claim, tape.id(node), receipt, tape.nodes[parent].level, move, effect, difference
        )

    def close(self) -> None:
        if self._score:
            self._score.running.close()
        self._closing.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def played_game(log: Reader, running: Running, name: str | None = None) -> str:
    """The full id under which the ledger knows the model's game."""
    name = (name or running.about.game).lower()
    known = {entry.receipt.game for entry in log.entries(GameReceipt)}
    found = sorted(game for game in known if name in (game.lower(), short_id(game).lower()))
    if len(found) != 1:
        choice = f"could be any of {', '.join(found)}" if found else "has not been played in this ledger"
        raise BadInput(f"The game {name[:80]} {choice}. Register and run a play of it, or name another with --game.")
    return found[0]


def check(
    workspace: Workspace, model: Model, game: str | None = None, *, afresh: bool = False, progress: Progress = silent
) -> CheckResult:
    """Verdicts that an earlier check of the same model recorded are not worked out again, unless `afresh`."""
    with workspace.writer(create=False) as log, Sandboxed() as sandbox:
        with sandbox.load(model) as running:
            game = played_game(log, running, game)
        with Checker(log, game, sandbox, model) as checker:
            return checker.check(progress, afresh=afresh)
