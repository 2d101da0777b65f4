"""Claim kind `clone`: what a run did on a clone that diverged is not validated."""

from collections.abc import Iterable
from typing import Any

from harness.agents.cloning import CloneProbe
from harness.audit.case import Attested, Case, Examiner
from harness.claims import Claim, Finding, Verdict
from ledger.packs import Shelf
from ledger.receipts import Entry


class Clones(Examiner):
    tables = {"clone_probes": CloneProbe}

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self._passed = 0
        self.diverged: dict[tuple[str, str], Claim] = {}
        """By run and game. Rest on it whatever was found on that clone."""

    def read(self, entry: Entry[Any], shelf: Shelf) -> None:
        position, _, probe = entry
        self._passed += probe.faithful
        if not probe.faithful:
            said = f"What run {probe.run} did on its clone of {probe.game} holds for the game."
            finding = Finding(Verdict.UNCHECKED, f"The clone diverged on level {probe.levels + 1}.")
            claim = Claim(
                "clone", f"clone:{probe.run}/{probe.game}", said, position, finding=finding, names=(probe.run,)
            )
            self.diverged.setdefault((probe.run, probe.game), claim)

    def claims(self) -> Iterable[Claim]:
        return self.diverged.values()

    def attested(self) -> Iterable[Attested]:
        if self._passed:
            yield Attested("that clones passed their probes", self._passed)


EXAMINER = Clones
