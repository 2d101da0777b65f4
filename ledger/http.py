"""One HTTP request, with a limit on the reply. Redirects are not followed, so a key goes only where it was sent."""

import time
from collections.abc import Mapping

from ledger.errors import CannotCheck

SECONDS = 30


def request(
    method: str, url: str, *, body: bytes = b"", headers: Mapping[str, str] | None = None, limit: int = 1 << 16
) -> tuple[int, bytes]:
    import httpx

    deadline, received = time.monotonic() + 4 * SECONDS, bytearray()
    headers = {"Accept-Encoding": "identity", **(headers or {})}
    try:
        with httpx.stream(method, url, content=body or None, headers=headers, timeout=SECONDS) as reply:
            for chunk in reply.iter_raw():
                received += chunk
                if len(received) > limit or time.monotonic() > deadline:
                    raise CannotCheck(f"{url} sent more than {limit} bytes, or took too long over it.")
            return reply.status_code, bytes(received)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise CannotCheck(f"Cannot reach {url}: {error}") from error
