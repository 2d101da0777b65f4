"""What a book's verdicts on a corpus add up to. `model check` and the audit both go through this."""

from bisect import bisect_left
from collections.abc import Sequence
from hashlib import sha256

import msgspec
from msgspec import Struct

from harness.progress import Progress, silent
from harness.worldmodels.corpus import Corpus
from harness.worldmodels.forecasts import FORESEEN
from harness.worldmodels.receipts import CheckReceipt, Result
from harness.worldmodels.running import Running
from ledger.receipts import Blob


class Tally(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """The four counts are the rule's score, so they leave out its own evidence."""

    name: str
    true: int = 0
    false: int = 0
    na: int = 0
    err: int = 0
    predicted: int = 0
    """Those of `true` that the harness decided, from a prediction. The others are the checker's own word."""
    own: str = ""
    """Its verdicts on its own evidence."""
    first_failure: int | None = None
    """The receipt of the first transition, evidence or not, on which it is FALSE or ERR."""
    failing_move: int = 0
    """Which of that receipt's screens it leads to, from 0. Only an import has several."""

    def count(self, verdicts: str, own: str) -> None:
        self.predicted += verdicts.count(FORESEEN) - own.count(FORESEEN)
        verdicts, own = verdicts.replace(FORESEEN, "T"), own.replace(FORESEEN, "T")
        self.own += own
        self.true += verdicts.count("T") - own.count("T")
        self.false += verdicts.count("F") - own.count("F")
        self.na += verdicts.count("N") - own.count("N")
        self.err += verdicts.count("E") - own.count("E")


class Score:
    def __init__(self, running: Running, corpus: Corpus) -> None:
        self.running, self.corpus = running, corpus
        self.tallies = [Tally(rule.name) for rule in running.rules]
        self.transitions, self._digest, self._played = 0, sha256(), False

    def advance(self, progress: Progress = silent) -> None:
        """Judge the transitions that the corpus has gained."""
        self._judge(self.running.show(self.corpus.tape, progress=progress), progress)

    def resume(self, position: int, tallies: bytes, progress: Progress = silent) -> None:
        """As `advance`, but take the verdicts before `position` from the check that was recorded there."""
        settled = bisect_left(self.corpus.positions, position)
        nodes = self.running.show(self.corpus.tape, settled, progress)
        known = bisect_left(nodes, settled)
        self.tallies = msgspec.json.decode(tallies, type=list[Tally])
        self._enter(nodes[:known])
        self._judge(nodes[known:], progress)

    def _enter(self, nodes: Sequence[int]) -> list[str]:
        ids = [self.corpus.tape.id(node) for node in nodes]
        self.transitions += len(ids)
        self._played |= any(self.corpus.tape.nodes[node].effect == "played" for node in nodes)
        self._digest.update("".join(ids).encode())
        return ids

    def _judge(self, nodes: Sequence[int], progress: Progress) -> None:
        rows = "".join(self.running.verdicts(self.corpus.tape, nodes, progress))
        ids = self._enter(nodes)
        for column, (rule, tally) in enumerate(zip(self.running.rules, self.tallies, strict=True)):
            verdicts = rows[column :: len(self.tallies)]
            cited = zip(verdicts, ids, strict=True) if rule.evidence else ()
            tally.count(verdicts, "".join(verdict for verdict, name in cited if name in rule.evidence))
            if tally.first_failure is None and (first := verdicts.replace("E", "F").find("F")) >= 0:
                tally.first_failure = self.corpus.positions[nodes[first]]
                tally.failing_move = nodes[first] - bisect_left(self.corpus.positions, tally.first_failure)

    def receipt(self, admits: str | None = None) -> CheckReceipt:
        false = sum(tally.false + tally.own.count("F") for tally in self.tallies)
        errors = sum(tally.err + tally.own.count("E") for tally in self.tallies)
        supported: Result = "holds" if any(tally.true for tally in self.tallies) else "unchecked"
        spoken = false or errors or any(tally.true or "T" in tally.own for tally in self.tallies)
        return CheckReceipt(
            model=self.running.model.id,
            game=self.corpus.game,
            admits=admits,
            transitions=self.transitions,
            corpus=self._digest.hexdigest(),
            verdict="rejected" if false or errors else supported,
            false=false,
            errors=errors,
            vacuous=not self.tallies or (self._played and not spoken),
            timed_out=self.running.timed_out,
            tallies=Blob(msgspec.json.encode(self.tallies)),
        )
