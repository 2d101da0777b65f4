"""What a ledger says of its registrations and runs, as recorded and not audited."""

import contextlib
import functools
from collections.abc import Iterable, Iterator

import msgspec

from harness.claims import naming_receipt
from harness.games.banks import BankedState
from harness.llm.meter import Ledgered
from harness.runs.receipts import Action, Bank, Bill, Cutoff, End, Opening, Resume, RunReceipt
from harness.runs.registry import Registered, Registry, Run
from harness.runs.state import RunState
from harness.text import suggestion
from ledger.errors import BadInput, CannotCheck, Refused, Rejected
from ledger.reader import Reader, decoder_for
from ledger.receipts import BLOB_PREFIX, Entry

MIN_PREFIX = 8
COUNTED_KINDS: tuple[type[RunReceipt], ...] = (Action, Opening, Bank, Resume, Bill, Cutoff)
"""The kinds that change a run's state. Any other kind within a run only takes a number."""


class _Numbered(msgspec.Struct):
    kind: str
    run: str = ""
    n: int = 0


@contextlib.contextmanager
def refusing() -> Iterator[None]:
    """What the audit would reject, a writer refuses."""
    try:
        yield
    except Rejected as rejection:
        raise Refused(str(rejection)) from rejection


class History(Registry):
    def __init__(self, log: Reader) -> None:
        super().__init__()
        self.log, self._read = log, 0
        self.catch_up()

    def catch_up(self) -> None:
        for entry in self.log.entries(*self.KINDS, start=self._read):
            self.add(entry)
        self._read = self.log.size

    def lookup(self, name: str) -> Registered | None:
        """By name, or by the start of its id."""
        return self.names.get(name.lower()) or self.registrations.get(by_prefix(name, self.registrations) or "")

    def registration(self, name: str) -> Registered:
        if found := self.lookup(name):
            return found
        names = [registered.receipt.name for registered in self.names.values()]
        raise BadInput(f"Nothing is registered as {name!r} in {self.log.folder}. {suggestion(name, names)}")

    @functools.cached_property
    def banks(self) -> dict[str, Entry[Bank]]:
        """By id, each with the receipt that first banked it."""
        banks: dict[str, Entry[Bank]] = {}
        for entry in self.log.entries(Bank):
            banks.setdefault(entry.receipt.content.removeprefix(BLOB_PREFIX), entry)
        return banks

    def bank_chain(self, bank_id: str | None) -> list[BankedState]:
        """A banked state after its ancestors; nothing for a fresh start."""
        chain = []
        while bank_id:
            if not (entry := self.banks.get(bank_id.removeprefix(BLOB_PREFIX))):
                raise BadInput(f"There is no banked state {bank_id} in this ledger.")
            chain.append(BankedState.parse(self.log.blob(entry.position, entry.receipt.content)))
            bank_id = chain[-1].parent
        return chain[::-1]

    def states(self, runs: Iterable[Run]) -> dict[str, RunState]:
        """Add up the receipts of these runs, short of their ends, in one pass."""
        states, first = {}, self.log.size
        for run in runs:
            chain = self.bank_chain(run.registered.receipt.start)
            states[run.id], first = RunState(run, chain[-1] if chain else None), min(first, run.start.position)
        counted, decode = {kind.kind() for kind in COUNTED_KINDS}, decoder_for(*COUNTED_KINDS).decode
        for position, line in self.log.lines(first):
            try:
                head = msgspec.json.decode(line, type=_Numbered)
                if (state := states.get(head.run)) and head.n and head.kind != End.kind():
                    with naming_receipt(position):
                        state.apply(decode(line) if head.kind in counted else RunReceipt(n=head.n))
            except (ValueError, RecursionError) as error:
                raise CannotCheck(f"Cannot read receipt {position}: {error}. Upgrade, or audit the log.") from error
        if metered := [state for state in states.values() if state.terms.models]:
            books = Ledgered(self.log)
            for state in metered:
                state.nanousd = sum(balance.nanousd for balance in books.owned_by(state.id))
        return states


def by_prefix(prefix: str, ids: Iterable[str]) -> str | None:
    found = [name for name in ids if len(prefix) >= MIN_PREFIX and name.startswith(prefix.lower())]
    if len(found) > 1:
        raise BadInput(f"{prefix} is the start of {len(found)} ids. Give more of it.")
    return found[0] if found else None
