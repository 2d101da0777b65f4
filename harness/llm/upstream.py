"""Where a provider is, and one request to it. It is never retried or redirected here."""

import functools
import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from harness.llm.replies import NO_REPLY, UNSENT
from ledger.errors import BadInput, CannotCheck

if TYPE_CHECKING:
    import httpx

MAX_REPLY_BYTES = 48 << 20
_URLS = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com"}
_SENT_HEADERS = ("anthropic-version", "anthropic-beta")


@dataclass
class Received:
    status: int = NO_REPLY
    headers: dict[str, str] = field(default_factory=dict)
    body: bytearray = field(default_factory=bytearray)
    trouble: str = ""
    """Why the reply is missing or incomplete."""


@dataclass(frozen=True)
class Upstream:
    url: str
    key: str = field(default="", repr=False)
    seconds: float = 3600
    """For a whole reply."""
    idle_seconds: float = 600

    @staticmethod
    def from_environment(provider: str) -> "Upstream":
        """The provider `local` is at LOCAL_BASE_URL, with LOCAL_API_KEY. One on this machine needs no key."""
        name = provider.upper()
        url = os.environ.get(f"{name}_BASE_URL", "").strip() or _URLS.get(provider, "")
        key = os.environ.get(f"{name}_API_KEY", "").strip()
        if not url:
            raise CannotCheck(f"Nothing says where the provider {provider} is. Set {name}_BASE_URL.")
        if not key.isascii() or not key.isprintable():
            raise BadInput(f"{name}_API_KEY holds a character that no key has.")
        if not is_loopback(url, f"{name}_BASE_URL") and not key:
            raise CannotCheck(f"There is no key for {provider}. Set {name}_API_KEY.")
        return Upstream(url, key)

    def post(
        self, path: str, body: bytes, headers: Mapping[str, str], progress: Callable[[Received], None] = lambda _: None
    ) -> Received:
        import httpx

        sent = {"anthropic-version": "2023-06-01", "content-type": "application/json", "accept-encoding": "identity"}
        sent |= {name: headers[name] for name in _SENT_HEADERS if name in headers and headers[name].isascii()}
        if self.key:
            sent |= {"authorization": f"Bearer {self.key}"} | ({"x-api-key": self.key} if "messages" in path else {})
        base = self.url.rstrip("/")
        url = (
            base + path.removeprefix("/v1")
            if urlsplit(base).path and "chat" in path
            else base.removesuffix("/v1") + path
        )
        received, deadline = Received(), time.monotonic() + self.seconds
        timeout = httpx.Timeout(min(self.seconds, self.idle_seconds), connect=15)
        try:
            with _client(is_loopback(base)).stream("POST", url, content=body, headers=sent, timeout=timeout) as reply:
                received.status, received.headers = reply.status_code, dict(reply.headers)
                for chunk in reply.iter_bytes():
                    received.body += chunk[: MAX_REPLY_BYTES - len(received.body)]
                    if len(received.body) == MAX_REPLY_BYTES or time.monotonic() > deadline:
                        raise httpx.ReadError("the reply is too long or too slow")
                    progress(received)
        except httpx.HTTPError as error:
            received.trouble = f"{type(error).__name__}: {error}"
            if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
                received.status = UNSENT
        return received


def is_loopback(url: str, name: str = "The address") -> bool:
    try:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError(url)
    except ValueError as error:
        raise BadInput(f"{name} is not a URL such as https://host or http://127.0.0.1:8080.") from error
    return parts.hostname in ("127.0.0.1", "localhost", "::1")


@functools.cache
def _client(loopback: bool) -> "httpx.Client":
    """A connection that idles is dropped early: one that the server has closed would make an outcome unknown."""
    import httpx

    limits = httpx.Limits(max_connections=None, keepalive_expiry=1)
    return httpx.Client(follow_redirects=False, trust_env=not loopback, limits=limits)
