"""The `anthropic` SDK on top of a meter. The SDK builds requests and reads replies; it never opens a connection."""

import contextlib
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import anthropic
import httpx2
from anthropic.types import Message

from harness.llm.meter import Reply, Sender
from ledger.errors import BadInput, CannotCheck

T = TypeVar("T")

_STREAM_ABOVE_TOKENS = 16_000
_MAX_PAUSE_SECONDS = 120


class Unanswered(CannotCheck):
    """No attempt gave a usable answer. Each is on record, with what it cost."""

    def __init__(self, message: str, reply: Reply) -> None:
        super().__init__(message)
        self.reply = reply


@dataclass(frozen=True)
class Answer(Generic[T]):
    value: T
    message: Message
    account: str
    attempt: int
    """With `account`, it names the receipts of this reply."""
    call: int

    @property
    def text(self) -> str:
        return text_of(self.message)


def text_of(message: Message) -> str:
    return "".join(block.text for block in message.content if block.type == "text")


class Client:
    def __init__(self, sender: Sender, *, retries: int = 4) -> None:
        """`retries` is for attempts that get no answer: overloads, rate limits, time-outs and cut streams."""
        self._sender, self._retries = sender, retries

    def create(self, *, call: int | None = None, **params: Any) -> Answer[Message]:
        """Takes the arguments of the SDK's `messages.create`."""
        headers, body = _sdk().request(params)
        for tried in range(self._retries + 1):
            reply = self._sender.send("messages", body, headers=headers, call=call)
            call = reply.call
            if reply.outcome == "answered":
                message = message_of(reply)
                return Answer(message, message, reply.account, reply.attempt, reply.call)
            if tried == self._retries or (300 <= reply.status < 500 and reply.status not in (408, 409, 429)):
                break
            self._sender.pause(_pause(reply, tried))
        said = reply.body[-500:].decode(errors="replace")
        status = f"HTTP {reply.status}" if reply.status >= 100 else "no reply"
        raise Unanswered(
            f"{params.get('model')} gave no answer in {tried + 1} attempt(s); last, {status}: {said}", reply
        )

    def ask(self, read: Callable[[Message], T], *, tries: int = 3, **params: Any) -> Answer[T]:
        """One call, tried until `read` accepts a reply. The text of its `BadInput` goes back to the model."""
        messages, call = list(params.pop("messages")), None
        while True:
            answer, tries = self.create(call=call, messages=messages, **params), tries - 1
            try:
                return Answer(read(answer.message), answer.message, answer.account, answer.attempt, answer.call)
            except BadInput as objection:
                if tries <= 0:
                    raise
                said = {"role": "assistant", "content": answer.text.strip() or "(no text)"}
                messages, call = [*messages, said, {"role": "user", "content": str(objection)}], answer.call


def message_of(reply: Reply) -> Message:
    """The message in an answered reply, streamed or not."""
    try:
        return Message.model_validate(_sdk().read(reply.body).to_dict(warnings=False))
    except (anthropic.AnthropicError, ValueError, LookupError, AssertionError, RuntimeError, TypeError) as error:
        raise Unanswered(f"The reply to attempt {reply.attempt} is no valid message: {error!s:.300}", reply) from error


def _pause(reply: Reply, tried: int) -> float:
    with contextlib.suppress(KeyError, ValueError):
        return max(0, min(_MAX_PAUSE_SECONDS, float(reply.headers["retry-after"])))
    return float(min(_MAX_PAUSE_SECONDS, 2**tried))


class _Built(anthropic.AnthropicError):
    """Carries a request out of the SDK, which lets only its own errors through."""


class _Sdk(httpx2.BaseTransport):
    def __init__(self) -> None:
        self._canned: bytes | None = None
        self._messages = anthropic.Anthropic(
            api_key="unused",
            base_url="http://meter.invalid",
            http_client=httpx2.Client(transport=self, trust_env=False),
            max_retries=0,
            timeout=3600,
            open_telemetry=False,
        ).messages

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        if self._canned is None:
            raise _Built(dict(request.headers), request.read())
        kind = "application/json" if _is_whole(self._canned) else "text/event-stream"
        return httpx2.Response(200, headers={"content-type": kind}, content=self._canned)

    def request(self, params: Mapping[str, Any]) -> tuple[dict[str, str], bytes]:
        self._canned = None
        long = {"stream": True} if params.get("max_tokens", 0) > _STREAM_ABOVE_TOKENS else {}
        try:
            self._messages.create(**{**long, **params})
        except _Built as built:
            return built.args[0], built.args[1]
        raise AssertionError("The SDK answered without a request.")

    def read(self, body: bytes) -> Message:
        self._canned = body
        if _is_whole(body):
            return self._messages.create(model="recorded", max_tokens=1, messages=[])
        with self._messages.stream(model="recorded", max_tokens=1, messages=[]) as stream:
            return stream.get_final_message()


_local = threading.local()


def _sdk() -> _Sdk:
    if not hasattr(_local, "sdk"):
        _local.sdk = _Sdk()
    found: _Sdk = _local.sdk
    return found


def _is_whole(body: bytes) -> bool:
    return body.lstrip().startswith(b"{")
