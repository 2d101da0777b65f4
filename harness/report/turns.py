"""An LLM's reply in the words that the viewer shows beside a move. No I/O."""

import contextlib
import json
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from harness.llm.replies import MALFORMED, stream_events

_TEXT_FIELDS = {
    "thinking": "Thinking",
    "reasoning_content": "Thinking",
    "text": "Says",
    "content": "Says",
    "partial_json": "Calls",
    "arguments": "Calls",
}


def passages(body: bytes) -> list[tuple[str, str]]:
    """Pairs of a label and its text, from a whole or streamed reply of either API. A cut stream gives what came."""
    pieces: list[tuple[str, str]] = []
    with contextlib.suppress(*MALFORMED):
        for event in stream_events(body):
            for part in _parts(event):
                pieces += _pieces(part)
    joined = ((label, "".join(text for _, text in group)) for label, group in groupby(pieces, lambda pair: pair[0]))
    return [(label, text.strip()) for label, text in joined if text.strip()]


def _parts(event: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield from event.get("content") or ()
    yield from (event[key] for key in ("content_block", "delta") if key in event)
    for choice in event.get("choices") or ():
        message = choice.get("message") or choice.get("delta") or {}
        yield message
        yield from (call["function"] for call in message.get("tool_calls") or ())


def _pieces(part: dict[str, Any]) -> Iterator[tuple[str, str]]:
    if part.get("name"):
        yield "Calls", f"\n{part['name']} {json.dumps(part['input'], ensure_ascii=False) if part.get('input') else ''}"
    yield from ((label, part[key]) for key, label in _TEXT_FIELDS.items() if isinstance(part.get(key), str))
