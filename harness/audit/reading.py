"""Types each receipt as the verifier streams it, and hands it to the claim kinds that read it."""

from typing import NoReturn

from harness.audit.case import Audit, Case
from harness.progress import Progress
from ledger.errors import CannotCheck, Failure
from ledger.reader import decoder_for
from ledger.receipts import Entry
from ledger.verifier import Batch


class Reading:
    def __init__(self, case: Case, progress: Progress) -> None:
        self._readers, self._progress = case.readers, progress
        self._decode = decoder_for(*case.readers).decode
        self.failure: Failure | None = None
        """Kept until the log is verified, since a changed byte explains more than what follows from it."""

    def visit(self, batch: Batch) -> None:
        if self.failure:
            return
        try:
            for position, line in enumerate(batch.lines, batch.first):
                try:
                    receipt = self._decode(line)
                except ValueError as error:
                    self._explain(position, line, error)
                for examiner in self._readers[type(receipt)]:
                    examiner.read(Entry(position, line, receipt), batch.shelf)
        except Failure as failure:
            self.failure = failure
        self._progress("receipts", batch.first + len(batch.lines), None)

    def owners(self, position: int, line: bytes) -> set[str]:
        """Of a receipt that has been read."""
        entry = Entry(position, line, self._decode(line))
        return {claim for examiner in self._readers[type(entry.receipt)] for claim in examiner.owners(entry)}

    def _explain(self, position: int, line: bytes, error: ValueError) -> NoReturn:
        kind = line.split(b'"', 4)[3].decode()
        known = [known.kind() for known in self._readers]
        if kind in known:
            Audit.RECEIPT_FIELDS.fail(f"Receipt {position} is no valid {kind}: {error}.")
        if kind.partition("/")[0] in [name.partition("/")[0] for name in known]:
            raise CannotCheck(f"Receipt {position} is a {kind}, which needs a newer proofbook.")
        Audit.UNKNOWN_KIND.fail(f"Receipt {position} is of the unknown kind {kind}.")
