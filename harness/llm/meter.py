"""The only way to a model: reserve the worst case durably, send once, record the reply and settle."""

import contextlib
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol, Self

import msgspec

from harness.llm.books import Balance, Books, check_model
from harness.llm.deltas import Packer
from harness.llm.prices import Prices
from harness.llm.receipts import REQUEST_ID, Account, Api, Attempt, Outcome, OverBudget, Result, Spend
from harness.llm.replies import UNSENT, charge
from harness.llm.requests import Request
from harness.llm.secrecy import Redactor, salted
from harness.llm.upstream import Received, Upstream
from ledger.errors import BadInput, Refused, Rejected
from ledger.reader import Reader
from ledger.receipts import Blob
from ledger.writer import Ledger

PATHS: dict[Api, str] = {"messages": "/v1/messages", "chat": "/v1/chat/completions"}
_PASSED_HEADERS = ("content-type", "request-id", "x-request-id", "retry-after", "retry-after-ms", "x-should-retry")
_LAST_EVENT = re.compile(rb'^(event: ?message_stop|data: ?\[DONE\]|data: ?\{ ?"type": ?"message_stop")', re.MULTILINE)


@dataclass(frozen=True)
class Reply:
    account: str
    attempt: int
    call: int
    outcome: Outcome
    status: int
    body: bytes
    """Without secrets. Where no reply began, it says why."""
    nanousd: int
    headers: Mapping[str, str] = field(default_factory=dict)


Relay = Callable[[Mapping[str, str], bytes], None]
"""Is given a stream's headers and its next whole lines. The last event waits until the result is on disk."""


class Sender(Protocol):
    def send(self, api: Api, body: bytes, *, headers: Mapping[str, str] = ..., call: int | None = None) -> Reply: ...

    def pause(self, seconds: float) -> None: ...


class Ledgered(Books):
    """The books of a ledger, as recorded and not audited."""

    def __init__(self, log: Reader) -> None:
        super().__init__()
        self._log, self._read = log, 0
        self.catch_up()

    def catch_up(self) -> None:
        if self._read < self._log.size:
            for entry in self._log.entries(*self.KINDS, start=self._read):
                self.add(entry)
            self._read = self._log.size

    def append(self, log: Ledger, receipt: Account | Attempt | Result) -> str:
        """Call with the lock held and the books caught up. Returns the receipt's id."""
        with _refusing():
            self.admit(receipt)
        entry = log.append(receipt)
        self.add(entry)
        self._read = log.size
        return entry.id


def open_account(
    log: Ledger, owner: str, cap_nanousd: int, models: Sequence[str], prices: Prices, pool: str | None = None
) -> str:
    for model in models:
        prices.of(model)
    receipt = Account(owner=owner, cap_nanousd=cap_nanousd, models=tuple(models), prices=Blob(prices.source), pool=pool)
    try:
        msgspec.convert(msgspec.structs.asdict(receipt) | {"prices": str(receipt.prices)}, Account)
    except msgspec.ValidationError as error:
        raise BadInput(f"Cannot open an account for {owner!r:.80}: {error}.") from error
    with log.locked():
        return Ledgered(log).append(log, receipt)


class Meter:
    """An account in use. Any number of threads, and of meters in other processes, may share the account."""

    def __init__(self, log: Ledger, account: str, upstreams: Mapping[str, Upstream] | None = None) -> None:
        """`upstreams` is by provider. One that is not given is looked up in the environment."""
        self.account, self._log, self._upstreams = account, log, dict(upstreams or {})
        with log.locked(), _refusing():
            self._books = Ledgered(log)
            entry = self._books.balance(account).entry
            self.terms, self.prices = entry.receipt, Prices.parse(log.blob(entry.position, entry.receipt.prices))
        self.redact = Redactor(upstream.key for upstream in self._upstreams.values())
        self.capped = False
        """Whether a cap stopped the latest call."""
        self._packer, self._idle = Packer(), threading.Condition()
        self._in_flight, self._accepting, self._recording = 0, True, True

    @classmethod
    def open(
        cls,
        log: Ledger,
        owner: str,
        *,
        cap_nanousd: int,
        models: Sequence[str],
        prices: Prices | None = None,
        pool: str | None = None,
        upstreams: Mapping[str, Upstream] | None = None,
    ) -> Self:
        """Open an account. Nothing is recorded if a model has no price or no key."""
        prices = prices or Prices.shipped()
        for provider in {prices.of(model).provider for model in models} - set(upstreams or ()):
            Upstream.from_environment(provider)
        return cls(log, open_account(log, owner, cap_nanousd, models, prices, pool), upstreams)

    @property
    def in_flight(self) -> int:
        """Attempts that were sent, and have no result yet."""
        return self._in_flight

    @property
    def balance(self) -> Balance:
        with self._log.locked():
            self._books.catch_up()
            return self._books.accounts[self.account]

    def send(
        self,
        api: Api,
        body: bytes,
        *,
        headers: Mapping[str, str] = {},
        call: int | None = None,
        relay: Relay | None = None,
    ) -> Reply:
        """Make one attempt, as a retry of `call` if that is given. What raises `Refused` or `BadInput` was not sent."""
        request, upstream = self._admitted(api, body)
        price = self.prices.of(request.model)
        request = request.completed(price)
        pieces = request.pieces()
        sent = b"".join(pieces)
        with self._flight(request, pieces, request.worst_case(price, sent), call) as attempt:
            stream = _Stream(relay, self.redact)
            received = upstream.post(PATHS[api], sent, headers, stream.advance)
            kept = self.redact(bytes(received.body) if received.status > UNSENT else received.trouble.encode())
            passed = _passed(received, self.redact)
            outcome, usage, nanousd = charge(api, received.status, kept, price, attempt.reserved_nanousd)
            request_id = passed.get("request-id") or passed.get("x-request-id") or ""
            result = Result(
                account=self.account,
                attempt=attempt.attempt,
                outcome=outcome,
                status=received.status,
                request_id=request_id if re.match(REQUEST_ID, request_id) else None,
                usage=usage,
                nanousd=nanousd,
                reply=salted(kept),
            )
            self._settle(result)
        stream.finish(received)
        return Reply(self.account, attempt.attempt, attempt.call, outcome, received.status, kept, nanousd, passed)

    def count_tokens(self, body: bytes, headers: Mapping[str, str] = {}) -> Received:
        """This is free and runs no model, so it has no receipt."""
        request, upstream = self._admitted("messages", body)
        received = upstream.post("/v1/messages/count_tokens", b"".join(request.pieces()), headers)
        return Received(received.status, _passed(received, self.redact), bytearray(self.redact(bytes(received.body))))

    def pause(self, seconds: float) -> None:
        time.sleep(seconds)

    def close(self, patience: float = 0) -> None:
        """Send no more. An attempt that takes longer than this to end keeps its whole reservation."""
        with self._idle:
            self._accepting = False
            self._idle.notify_all()
            self._idle.wait_for(lambda: not self._in_flight, patience)
            self._recording = False

    def _admitted(self, api: Api, body: bytes) -> tuple[Request, Upstream]:
        # Before sending too, so that the record is exact and no model can repeat a secret in pieces.
        request = Request.parse(api, self.redact(body))
        with _refusing():
            check_model(request.model, self.terms)
        request.check_self_contained()
        provider = self.prices.of(request.model).provider
        return request, self._upstreams.get(provider) or Upstream.from_environment(provider)

    @contextlib.contextmanager
    def _flight(self, request: Request, pieces: list[bytes], worst: int, call: int | None) -> Iterator[Attempt]:
        with self._idle:
            while not (attempt := self._reserve(request, pieces, worst, call)):
                self._idle.wait()
            self._in_flight += 1
        try:
            yield attempt
        finally:
            with self._idle:
                self._in_flight -= 1
                self._idle.notify_all()

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        with self._idle:
            if not self._recording:
                raise Refused(f"The account of {self.terms.owner} was closed during the call.")
            with self._log.locked():
                self._books.catch_up()
                yield

    def _reserve(self, request: Request, pieces: list[bytes], worst: int, call: int | None) -> Attempt | None:
        """None if there is no room now, but an attempt in flight may yet cost less than it reserved."""
        if not self._accepting:
            raise Refused(f"The account of {self.terms.owner} is closed.")
        with self._writing():
            number = self._books.accounts[self.account].attempts + 1
            delta, pieces = self._packer.pack(number, pieces)
            attempt = Attempt(
                account=self.account,
                attempt=number,
                call=call or number,
                api=request.api,
                model=request.model,
                reserved_nanousd=worst,
                request=salted(delta),
            )
            try:
                self._books.append(self._log, attempt)
            except OverBudget:
                if self._in_flight:
                    return None
                self.capped = True
                raise
            self.capped = False
            self._packer.keep(number, pieces)
            return attempt

    def _settle(self, result: Result) -> None:
        with self._writing():
            self._books.append(self._log, result)


class _Stream:
    """Passes a stream on in whole lines, so that no secret is cut in two."""

    def __init__(self, relay: Relay | None, redact: Redactor) -> None:
        self._relay, self._redact, self._done, self._held = relay, redact, 0, False

    def advance(self, received: Received) -> None:
        if self._relay and not self._held:
            end = max(self._done, received.body.rfind(b"\n", self._done) + 1)
            if last := _LAST_EVENT.search(received.body, self._done, end):
                end, self._held = last.start(), True
            self._pass(received, end)

    def finish(self, received: Received) -> None:
        self._pass(received, len(received.body))

    def _pass(self, received: Received, end: int) -> None:
        streaming = received.status == 200 and "event-stream" in received.headers.get("content-type", "")
        if self._relay and streaming and end > self._done:
            self._relay(_passed(received, self._redact), self._redact(bytes(received.body[self._done : end])))
            self._done = end


def _passed(received: Received, redact: Redactor) -> dict[str, str]:
    headers = received.headers
    return {name: redact(headers[name].encode()).decode() for name in _PASSED_HEADERS if name in headers}


@contextlib.contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except Rejected as rejection:
        raise (OverBudget if rejection.check == Spend.CAP else Refused)(str(rejection)) from rejection
