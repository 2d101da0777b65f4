"""A loopback Messages server that plays a script, and answers 400 to what the real API documents as invalid."""

import re

from harness.llm.prices import Prices
from harness.llm.scripted import Fail, Say, ScriptedModel

__all__ = ["DIME_PRICES", "Fail", "MessagesServer", "Say", "thinking", "tool"]

DIME_PRICES = Prices.parse(
    b"date = 2027-01-01\n"
    b"[models.dime]\ninput = 0\noutput = 100_000_000\n"
    b"[models.other]\ninput = 0\noutput = 100_000_000\n"
    b"[models.free]\ninput = 0\noutput = 0\n"
)
"""1,000 output tokens of `dime` cost $0.10, and input is free, so a call can reserve exactly what it costs."""

_NEVER_FORCED = ("opus-5-5", "sonnet-5-5", "fable-5-1")


def tool(name, /, **arguments):
    return {"type": "tool_use", "name": name, "input": arguments}


def thinking(text):
    return {"type": "thinking", "thinking": text, "signature": _signature(text)}


def _signature(text):
    return f"signed:{text[::-1]}"


def _blocks(message):
    content = message.get("content", [])
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


class MessagesServer(ScriptedModel):
    """`objections` lists every rule that a request broke."""

    def __init__(self, *script):
        super().__init__(*script)
        self.objections = []

    def objection(self, path, request):
        found = None if "chat" in path else next(broken_rules(request), None)
        self.objections += [found] if found else []
        return found


def broken_rules(request):
    messages, tools = request["messages"], request.get("tools", [])
    if not messages or messages[-1].get("role") != "user":
        yield "messages: the conversation must end with a user turn"
    asked = []
    for number, message in enumerate(messages):
        blocks = _blocks(message)
        if message.get("role") not in ("user", "assistant") or not blocks:
            yield f"messages.{number}: needs a role and content"
        answered = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        if sorted(answered) != sorted(asked) or any(block["type"] != "tool_result" for block in blocks[: len(asked)]):
            yield f"messages.{number}: must begin with one tool_result for each tool_use just before it"
        asked = [block["id"] for block in blocks if block["type"] == "tool_use"]
        if blocks and blocks[-1]["type"].endswith("thinking"):
            yield f"messages.{number}: the final block cannot be thinking"
        for block in blocks:
            if block["type"] == "text" and not block["text"].strip():
                yield f"messages.{number}: text blocks must not be empty"
            if block["type"] == "thinking" and block.get("signature") != _signature(block["thinking"]):
                yield f"messages.{number}: a thinking block was changed"
    inner = [block for message in messages for outer in _blocks(message) for block in (outer, *_blocks(outer))]
    if sum(block["type"] == "image" for block in inner) > 100:
        yield "messages: at most 100 images"
    names = [entry.get("name", "") for entry in tools]
    if len(set(names)) != len(names) or not all(re.fullmatch(r"[\w-]{1,128}", name) for name in names):
        yield "tools: names must be unique, of letters, digits, _ and -"
    if any(entry.get("input_schema", {}).get("type") != "object" for entry in tools if "type" not in entry):
        yield "tools: input_schema must describe an object"
    if request.get("tool_choice", {}).get("type") in ("any", "tool") and request["model"].endswith(_NEVER_FORCED):
        yield "tool_choice: this model cannot be forced to use a tool"
    if (thought := request.get("thinking", {})).get("type") == "enabled" and not (
        1024 <= thought["budget_tokens"] < request["max_tokens"]
    ):
        yield "thinking: budget_tokens must be from 1024 and below max_tokens"
    marked = [request, *tools, *_blocks({"content": request.get("system", [])})]
    if sum(bool(part.get("cache_control")) for part in marked + [b for m in messages for b in _blocks(m)]) > 4:
        yield "cache_control: at most 4 marks"
