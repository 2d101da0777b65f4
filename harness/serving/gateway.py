"""The Messages API and chat completions, in front of a run's meter."""

import asyncio
import contextlib
import functools
import re
import threading
from collections.abc import Callable, Mapping
from hashlib import sha256
from typing import TypeVar

import msgspec
from aiohttp import web

from harness.llm.meter import Meter, Reply
from harness.llm.receipts import Api, OverBudget
from harness.llm.secrecy import Redactor
from ledger.errors import BadInput, Failure, Refused

T = TypeVar("T")

MAX_CALLS_AT_ONCE = 128
_USAGE_CHUNK = re.compile(rb'^data: ?(?=\{.*"choices": ?\[\])(?=.*"usage": ?\{).*\n', re.MULTILINE)


class Gateway:
    def __init__(self, meter: Callable[[], Meter], redact: Redactor) -> None:
        self._meter, self._redact = meter, redact
        self._slots = asyncio.Semaphore(MAX_CALLS_AT_ONCE)
        self._failed: dict[bytes, int] = {}
        self.calls = self.refusals = 0

    @property
    def active(self) -> bool:
        """Whether a model is at work. A request that is about to be refused does not count."""
        with contextlib.suppress(Refused):
            return self._meter().in_flight > 0
        return False

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/v1/messages", functools.partial(self._guarded, "messages")),
            web.post("/v1/chat/completions", functools.partial(self._guarded, "chat")),
            web.post("/v1/messages/count_tokens", functools.partial(self._guarded, None)),
            web.get("/v1/models", self._models),
        ]

    async def _models(self, _: web.Request) -> web.Response:
        models: tuple[str, ...] = ()
        with contextlib.suppress(Refused):
            models = self._meter().terms.models
        listed = [{"id": model, "object": "model", "type": "model", "display_name": model} for model in models]
        return web.json_response({"object": "list", "data": listed, "has_more": False})

    async def _guarded(self, api: Api | None, request: web.Request) -> web.StreamResponse:
        headers = {name.lower(): value for name, value in request.headers.items()}
        try:
            async with self._slots:
                body, meter = self._redact(await request.read()), self._meter()
                if api:
                    return await self._call(api, meter, request, body, headers)
                counted = await _in_thread(lambda: meter.count_tokens(body, headers))
                return _passed_on(counted.status, counted.headers, bytes(counted.body))
        except OverBudget as refusal:
            self.refusals += 1
            return error_response(402, "billing_error", str(refusal))
        except (BadInput, Refused) as refusal:
            return error_response(400, "invalid_request_error", str(refusal))
        except Failure as failure:
            return error_response(500, "api_error", str(failure))

    async def _call(
        self, api: Api, meter: Meter, request: web.Request, body: bytes, headers: Mapping[str, str]
    ) -> web.StreamResponse:
        loop, digest = asyncio.get_running_loop(), sha256(body).digest()
        parts: asyncio.Queue[tuple[Mapping[str, str], bytes] | None] = asyncio.Queue()
        call = self._failed.pop(digest, None)  # The same request after a failure is a retry, whoever's loop makes it.

        def relay(sent: Mapping[str, str], lines: bytes) -> None:
            with contextlib.suppress(RuntimeError):  # The server has stopped.
                loop.call_soon_threadsafe(parts.put_nowait, (sent, lines))

        sending = _in_thread(lambda: meter.send(api, body, headers=headers, call=call, relay=relay))
        sending.add_done_callback(lambda _: parts.put_nowait(None))
        hides_usage, stream = api == "chat" and not re.search(rb'"include_usage":\s*true', body), None
        while part := await parts.get():
            with contextlib.suppress(ConnectionError):  # The reply is paid for, so it is read to its end.
                if stream is None:
                    await (stream := web.StreamResponse(headers=part[0])).prepare(request)
                await stream.write(_USAGE_CHUNK.sub(b"", part[1]) if hides_usage else part[1])
        reply = await sending
        self.calls += 1
        if reply.outcome != "answered":
            self._failed[digest] = reply.call
        return _whole(reply) if stream is None else await _ended(stream, reply)


def _whole(reply: Reply) -> web.Response:
    if reply.status == 200 and reply.outcome != "answered":
        return error_response(502, "api_error", "The provider's reply was cut off, or gave no usage.", retry=True)
    return _passed_on(reply.status, reply.headers, reply.body)


async def _ended(stream: web.StreamResponse, reply: Reply) -> web.StreamResponse:
    """The SDKs take a stream that just stops for a whole answer."""
    if reply.outcome != "answered":
        with contextlib.suppress(ConnectionError):
            event = _error_body("api_error", "The provider's stream was cut off, or gave no usage.")
            await stream.write(b"\n\nevent: error\ndata: " + event + b"\n\n")
    return stream


def _passed_on(status: int, headers: Mapping[str, str], body: bytes) -> web.Response:
    if status != 200 and status < 400:  # A redirect would lead the agent's client around the meter.
        return error_response(
            502, "api_error", f"The provider gave no reply. {body[:300].decode('ascii', 'replace')}", retry=True
        )
    return web.Response(status=status, headers=headers, body=body)


def _error_body(kind: str, message: str) -> bytes:
    return msgspec.json.encode({"type": "error", "error": {"type": kind, "message": message}})


def error_response(status: int, kind: str, message: str, *, retry: bool = False) -> web.Response:
    headers = {"content-type": "application/json", "x-should-retry": str(retry).lower()}
    return web.Response(status=status, headers=headers, body=_error_body(kind, message))


def _in_thread(work: Callable[[], T]) -> "asyncio.Future[T]":
    """A pool's threads would keep the process alive for as long as a provider hangs."""
    loop = asyncio.get_running_loop()
    future: asyncio.Future[T] = loop.create_future()

    def run() -> None:
        try:
            finish = functools.partial(future.set_result, work())
        except Exception as error:
            finish = functools.partial(future.set_exception, error)
        with contextlib.suppress(RuntimeError):
            loop.call_soon_threadsafe(lambda: future.done() or finish())

    threading.Thread(target=run, daemon=True).start()
    return future
