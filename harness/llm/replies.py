"""What a reply says was used, and so what an attempt costs. Anything short of a whole answer is unknown. No I/O."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from harness.llm.prices import Price
from harness.llm.receipts import Api, Outcome, Usage

UNSENT, NO_REPLY = 1, 0
"""In place of an HTTP status: no connection was made; or one was, and no reply began."""

_DECLINED = (400, 401, 402, 403, 404, 405, 409, 413, 415, 422, 429, 529)
"""A request that gets one of these was turned away before a model ran. After any other error, nobody knows."""
MALFORMED = (ValueError, RecursionError, LookupError, TypeError, AttributeError)

Json = dict[str, Any]


class Charge(NamedTuple):
    outcome: Outcome
    usage: Usage | None
    nanousd: int


def charge(api: Api, status: int, body: bytes, price: Price, reserved: int) -> Charge:
    if status == UNSENT:
        return Charge("unsent", None, 0)
    try:
        usage = msgspec.convert(
            (_message_usage if api == "messages" else _chat_usage)(list(stream_events(body))), Usage
        )
    except MALFORMED:
        usage = None
    if usage and status != NO_REPLY:
        return Charge("answered" if status == 200 else "declined", usage, price.cost(usage))
    return Charge("declined", None, 0) if status in _DECLINED else Charge("unknown", None, reserved)


def stream_events(body: bytes) -> Iterator[Json]:
    """A whole reply as one event, or the events of a stream."""
    if body.lstrip().startswith(b"{"):
        yield msgspec.json.decode(body, type=Json) | {"type": "whole"}
        return
    for line in body.splitlines():
        if line.startswith(b"data:"):
            data = line[5:].strip()
            yield {"type": "done"} if data == b"[DONE]" else msgspec.json.decode(data, type=Json)


def _message_usage(events: list[Json]) -> Json:
    usage: Json = {}
    stopped = False
    for event in events:
        message = event["message"] if event["type"] == "message_start" else event
        usage |= {key: value for key, value in (message.get("usage") or {}).items() if value is not None}
        if event["type"] in ("whole", "message_delta"):  # Its counts are totals, and replace the opening ones.
            stopped = bool(event.get("delta", event).get("stop_reason")) and "output_tokens" in event["usage"]
    if not stopped or [event["type"] for event in events if event["type"] != "ping"][-1] not in (
        "whole",
        "message_stop",
    ):
        raise ValueError("unfinished")
    writes = usage.get("cache_creation") or {}
    for_an_hour = writes.get("ephemeral_1h_input_tokens") or 0
    briefly = max(
        writes.get("ephemeral_5m_input_tokens") or 0, usage.get("cache_creation_input_tokens", 0) - for_an_hour
    )
    return {
        "input": usage["input_tokens"],
        "output": usage["output_tokens"],
        "cache_read": usage.get("cache_read_input_tokens", 0),
        "cache_write_5m": briefly,
        "cache_write_1h": for_an_hour,
        "us_only": usage.get("inference_geo") == "us",
    }


def _chat_usage(events: list[Json]) -> Json:
    stopped = any(choice.get("finish_reason") for event in events for choice in event.get("choices") or ())
    if not stopped or events[-1].get("type") not in ("whole", "done") or any(event.get("error") for event in events):
        raise ValueError("unfinished")
    usage = [event["usage"] for event in events if event.get("usage")][-1]
    prompt, details = usage["prompt_tokens"], usage.get("prompt_tokens_details") or {}
    cached = details.get("cached_tokens") or 0
    # No field says for how long they are kept, so they are taken at the dearer rate.
    written = details.get("cache_write_tokens") or usage.get("cache_creation_input_tokens") or 0
    # Some providers count reasoning in the total only.
    output = max(usage["completion_tokens"], (usage.get("total_tokens") or 0) - prompt)
    return {"input": prompt - cached - written, "cache_read": cached, "cache_write_1h": written, "output": output}
