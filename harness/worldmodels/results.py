"""What the commands that judge a frozen model share: a report, recorded under a receipt, that the audit makes again."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec import Struct

from harness.games.identity import Game
from harness.games.sealed import Reveal
from harness.runs.workspace import Workspace
from harness.search.sealed import Sealed, load_sealed
from harness.worldmodels.arena import Arena
from harness.worldmodels.corpus import KINDS, Corpus
from harness.worldmodels.folder import Model
from harness.worldmodels.formal import Prover
from harness.worldmodels.receipts import Result
from harness.worldmodels.revisions import freeze
from harness.worldmodels.running import Running, Sandboxed
from ledger.errors import Refused
from ledger.receipts import Blob
from ledger.writer import Ledger


class Report(Struct, kw_only=True):
    verdict: Result
    reasons: list[str] = []
    """Why it does not hold."""
    lean_says: str = ""
    """Lean's own words, which are shown and not recorded."""

    def recorded(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "report": Blob(msgspec.json.encode(msgspec.structs.replace(self, lean_says=""))),
        }

    def lines(self) -> Iterator[str]:
        raise NotImplementedError

    def __str__(self) -> str:
        said = [f"  | {line}" for line in self.lean_says.splitlines()]
        return "\n".join([*self.lines(), *self.reasons, *said, f"Verdict: {self.verdict}"])


def concluded(findings: dict[str, bool | None]) -> dict[str, Any]:
    """The verdict and reasons of a report. Each finding is named by what to say unless it is True; None is unknown."""
    verdict = "rejected" if False in findings.values() else "unchecked" if None in findings.values() else "holds"
    wanted = None if verdict == "unchecked" else False
    return {"verdict": verdict, "reasons": [reason for reason, found in findings.items() if found is wanted]}


def yes(finding: bool | None) -> str:
    return "not checked" if finding is None else "yes" if finding else "NO"


@dataclass(frozen=True)
class Desk:
    workspace: Workspace
    log: Ledger
    sandbox: Sandboxed
    prover: Prover
    closing: contextlib.ExitStack

    def frozen(self, model: Model) -> Running:
        running = self.closing.enter_context(self.sandbox.load(model))
        freeze(self.log, self.sandbox, running)
        return running

    def read(self, corpus: Corpus) -> int:
        """Fill the corpus, and give the size of the log that it covers."""
        upto = self.log.size
        corpus.read(self.log.entries(*KINDS), self.log.shelf)
        return upto

    @contextlib.contextmanager
    def unplayed_since(self, upto: int, game: str) -> Iterator[None]:
        """Locks the log for a report, which the audit makes again from every play before it."""
        with self.log.locked():
            if any(getattr(entry.receipt, "game", "") == game for entry in self.log.entries(*KINDS, start=upto)):
                raise Refused(f"{game} was played meanwhile, so this is out of date. Run it again.")
            yield

    def sealed(self, name: str) -> tuple[Sealed, Game]:
        sealed = load_sealed(self.log, name)
        if sealed.receipt.secret and all(entry.receipt.sealed != sealed.id for entry in self.log.entries(Reveal)):
            raise Refused(f"The report would give away the secret answer of {sealed.id}. Reveal it first.")
        return sealed, self.workspace.library().exactly(sealed.recipe.base)


@contextlib.contextmanager
def desk(workspace: Workspace, *, create: bool = False) -> Iterator[Desk]:
    with (
        workspace.writer(create=create) as log,
        Sandboxed() as sandbox,
        Prover() as prover,
        contextlib.ExitStack() as stack,
    ):
        yield Desk(workspace, log, sandbox, prover, stack)


def arena_for(running: Running, sealed: Sealed, base: Game) -> Arena:
    return Arena(sealed, base, as_played=running.about.game.lower() == sealed.id)
