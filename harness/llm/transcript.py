"""An account's requests and replies, read back, and the check that its amounts follow from them."""

import functools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from harness.claims import naming_receipt
from harness.llm.deltas import Unpacker
from harness.llm.meter import Reply
from harness.llm.prices import Prices
from harness.llm.receipts import Account, Api, Attempt, OverBudget, Result, Spend, dollars
from harness.llm.replies import NO_REPLY, charge
from harness.llm.requests import Request
from harness.llm.secrecy import unsalted
from ledger import packs
from ledger.errors import BadInput, Refused
from ledger.reader import Reader
from ledger.receipts import BLOB_PREFIX, Entry


@dataclass(frozen=True)
class Exchange:
    position: int
    attempt: Attempt
    request: bytes
    """Exactly as it was sent."""
    result_position: int | None
    result: Result | None
    """None if the process died first."""
    body: bytes

    @property
    def reply(self) -> Reply:
        attempt, result = self.attempt, self.result
        ending = (result.outcome, result.status) if result else ("unknown", NO_REPLY)
        nanousd = result.nanousd if result else attempt.reserved_nanousd
        return Reply(attempt.account, attempt.attempt, attempt.call, *ending, self.body, nanousd)


@dataclass
class Transcript:
    """It holds no blobs, and can be sent to another process."""

    account: Entry[Account]
    shelf: packs.Shelf
    attempts: list[tuple[int, Attempt, packs.Shelf]] = field(default_factory=list)
    results: dict[int, tuple[int, Result, packs.Shelf]] = field(default_factory=dict)

    @staticmethod
    def read(log: Reader, account: str) -> "Transcript":
        opened = next((entry for entry in log.entries(Account) if entry.id == account), None)
        if not opened:
            raise BadInput(f"There is no account {account} in {log.folder}.")
        transcript = Transcript(opened, log.shelf(opened.position))
        kinds: tuple[type[Attempt | Result], ...] = (Attempt, Result)
        for entry in log.entries(*kinds, start=opened.position):
            if entry.receipt.account == account:
                transcript.add(entry, log.shelf(entry.position))
        return transcript

    def add(self, entry: Entry[Attempt | Result], shelf: packs.Shelf) -> None:
        if isinstance(entry.receipt, Attempt):
            self.attempts.append((entry.position, entry.receipt, shelf))
        else:
            self.results[entry.receipt.attempt] = (entry.position, entry.receipt, shelf)

    def prices(self) -> Prices:
        try:
            return Prices.parse(self.shelf.read(self.account.receipt.prices))
        except BadInput as error:
            Spend.ACCOUNT.fail(f"Receipt {self.account.position}: {error}")

    def exchanges(self) -> Iterator[Exchange]:
        unpacker, read = Unpacker(), _blob_reader()
        for position, attempt, shelf in self.attempts:
            with naming_receipt(position):
                request = unpacker.unpack(attempt.attempt, unsalted(read(shelf, attempt.request)))
            if settled := self.results.get(attempt.attempt):
                where, result, shelf = settled
                yield Exchange(position, attempt, request, where, result, unsalted(read(shelf, result.reply)))
            else:
                yield Exchange(position, attempt, request, None, None, b"")

    def exchange(self, attempt: int) -> Exchange | None:
        """This reads all that came before it. For many, go through `exchanges` once."""
        return next((found for found in self.exchanges() if found.attempt.attempt == attempt), None)

    def check(self) -> str:
        prices = self.prices()
        for exchange in self.exchanges():
            with naming_receipt(exchange.position):
                _check_reservation(exchange, prices)
            if exchange.result and exchange.result_position:
                with naming_receipt(exchange.result_position):
                    _check_result(exchange, exchange.result, prices)
        whose = "this release's" if prices.source == Prices.shipped().source else "the operator's"
        return (
            f"Each reservation and cost was recomputed from its request and reply, at {whose} prices of {prices.date}."
        )


def _check_reservation(exchange: Exchange, prices: Prices) -> None:
    attempt = exchange.attempt
    try:
        request = Request.parse(attempt.api, exchange.request)
        worst = request.worst_case(prices.of(request.model), exchange.request)
    except (BadInput, Refused) as error:
        Spend.REQUEST.fail(f"Its request is not one that is sent. {error}")
    if request.model != attempt.model:
        Spend.MODEL.fail(f"It names the model {attempt.model}, but its request is for {request.model}.")
    if worst != attempt.reserved_nanousd:
        Spend.COST.fail(f"It reserves {dollars(attempt.reserved_nanousd)}; its request can cost {dollars(worst)}.")


def _check_result(exchange: Exchange, result: Result, prices: Prices) -> None:
    attempt = exchange.attempt
    found = charge(attempt.api, result.status, exchange.body, prices.of(attempt.model), attempt.reserved_nanousd)
    if (result.outcome, result.usage) != (found.outcome, found.usage):
        Spend.USAGE.fail(f"It claims {result.outcome}, {result.usage}; its reply gives {found.outcome}, {found.usage}.")
    if result.nanousd != found.nanousd:
        Spend.COST.fail(f"It claims {dollars(result.nanousd)}; its reply and the prices give {dollars(found.nanousd)}.")


def _blob_reader() -> Callable[[packs.Shelf, str], bytes]:
    """Like `Shelf.read`, but lists each shelf once, since every attempt has records of its own."""

    @functools.lru_cache(maxsize=4)
    def listed(shelf: packs.Shelf) -> dict[bytes, tuple[packs.Record, int]]:
        with shelf.pack.open("rb") as file:
            held = [r for r in packs.records(file.fileno(), shelf.start, shelf.end, shelf.block) if not r.withheld]
            return {name: (record, index) for record in held for index, name in enumerate(record.names(file.fileno()))}

    def read(shelf: packs.Shelf, name: str) -> bytes:
        if not (found := listed(shelf).get(name.removeprefix(BLOB_PREFIX).encode())):
            return shelf.read(name)
        with shelf.pack.open("rb") as file:
            return bytes(found[0].read(file.fileno())[found[1]])

    return read


class Diverged(Refused):
    """A replayed caller asked for something else than the record has."""


class RecordEnded(OverBudget):
    """The record has no more attempts, which is how a cap's refusal looks afterwards."""


class Replay:
    """Stands in for a meter, and answers from the record. It needs no key, and spends nothing."""

    def __init__(self, transcript: Transcript) -> None:
        self._exchanges, self._prices = transcript.exchanges(), transcript.prices()
        self.left = len(transcript.attempts)

    def send(self, api: Api, body: bytes, *, headers: Mapping[str, str] = {}, call: int | None = None) -> Reply:
        if not (exchange := next(self._exchanges, None)):
            raise RecordEnded("The record has no more attempts.")
        self.left -= 1
        request = Request.parse(api, body)
        if b"".join(request.completed(self._prices.of(request.model)).pieces()) != exchange.request:
            raise Diverged(f"The request differs from that of receipt {exchange.position}.")
        return exchange.reply

    def pause(self, seconds: float) -> None:
        pass
