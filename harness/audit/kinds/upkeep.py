"""The ledger's own receipts. The verifier has checked its keys; a repair can only be reported."""

from collections.abc import Iterable
from typing import Any

from harness.audit.case import Attested, Examiner
from ledger.packs import Shelf
from ledger.receipts import Entry, Genesis, Repair, Rotation


class Upkeep(Examiner):
    tables = {"genesis": Genesis, "key_rotations": Rotation, "repairs": Repair}
    _repairs = 0

    def read(self, entry: Entry[Any], shelf: Shelf) -> None:
        self._repairs += isinstance(entry.receipt, Repair)

    def attested(self) -> Iterable[Attested]:
        yield Attested("the times on the operator's clock", self.case.evidence.size)
        if self._repairs:
            yield Attested("what each repair found after a crash", self._repairs)


EXAMINER = Upkeep
