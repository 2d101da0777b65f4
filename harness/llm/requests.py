"""Reads a request, and bounds what it can cost. Whatever cannot be bounded is refused. No I/O."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import msgspec

from harness.llm.prices import Price
from harness.llm.receipts import Api
from ledger.errors import BadInput, Refused

MAX_REQUEST_BYTES, MAX_MESSAGES = 32 << 20, 100_000
HIDDEN_TOKENS = 256
"""For what a server puts around a prompt. Each message's own wrapping is covered by its JSON."""
HIDDEN_TOOL_TOKENS = 2048
"""For the prompt that explains tools or an output format, and again for each tool that the server defines."""

_COMMON = "model messages max_tokens stream temperature top_p top_k tools tool_choice metadata service_tier"
_KEYS = {
    "messages": f"{_COMMON} system stop_sequences thinking output_config output_format cache_control diagnostics "
    "inference_geo speed context_management user_profile_id workspace_id",
    "chat": f"{_COMMON} max_completion_tokens n stop seed user functions function_call parallel_tool_calls store "
    "response_format reasoning_effort verbosity stream_options frequency_penalty presence_penalty logit_bias "
    "logprobs top_logprobs prompt_cache_key safety_identifier min_p repetition_penalty chat_template_kwargs",
}
_PLAIN_VALUES = {"speed": ("standard",), "service_tier": ("auto", "default", "standard_only", "flex")}
_OWN_TOOLS = ("custom", "function")
_CLIENT_TOOLS = ("bash_", "text_editor_", "computer_", "memory_")
_TEXT_BLOCKS = ("text", "thinking", "redacted_thinking", "tool_use", "tool_result", "refusal")


@dataclass(frozen=True)
class Request:
    api: Api
    fields: dict[str, Any]

    @staticmethod
    def parse(api: Api, body: bytes) -> "Request":
        try:
            fields = msgspec.json.decode(body, type=dict[str, Any])
        except (ValueError, RecursionError) as error:
            raise BadInput(f"The request is not a JSON object: {error}.") from error
        if not isinstance(fields.get("model"), str) or not isinstance(fields.get("messages"), list):
            raise BadInput("A request needs a model and a list of messages.")
        if max(len(fields), len(fields["messages"])) > MAX_MESSAGES:
            raise BadInput(f"A request may have {MAX_MESSAGES} messages at most.")
        return Request(api, fields)

    @property
    def model(self) -> str:
        return str(self.fields["model"])

    def completed(self, price: Price) -> "Request":
        """Chat completions may leave out a limit on output, and stream no usage. A cap needs both."""
        fields = dict(self.fields)
        if self.api == "chat" and fields.get("max_tokens") is None and fields.get("max_completion_tokens") is None:
            key = "max_completion_tokens" if price.provider == "openai" else "max_tokens"
            fields[key] = price.default_max_tokens
        if self.api == "chat" and fields.get("stream"):
            fields["stream_options"] = {"include_usage": True}
        return Request(self.api, fields)

    def pieces(self) -> list[bytes]:
        """The bytes to send, cut so that one message or setting is one piece. Each key is there once."""
        encode = msgspec.json.encode
        try:
            settings = [encode({key: value})[1:-1] + b"," for key, value in self.fields.items() if key != "messages"]
            messages = [b"," * bool(index) + encode(message) for index, message in enumerate(self.fields["messages"])]
        except RecursionError as error:
            raise BadInput("The request is nested too deep.") from error
        return [b"{", *settings, b'"messages":[', *messages, b"]}"]

    def worst_case(self, price: Price, body: bytes) -> int:
        """In billionths of a dollar. `body` is the request as it is sent: no token is shorter than a byte."""
        if len(body) > MAX_REQUEST_BYTES:
            raise BadInput(f"A request may have {MAX_REQUEST_BYTES} bytes at most.")
        self._refuse_unpriced()
        prompt = min(price.context, len(body) + self._hidden_tokens() + self._attached_tokens(price))
        us_only = self.fields.get("inference_geo") != "global"  # A workspace may choose it by default.
        # A chat provider that charges for cache writes may make them unasked.
        caches = b'"cache_control"' in body or (self.api == "chat" and price.lists_cache_writes)
        return price.worst(prompt, self._output_tokens(), caches=caches, us_only=us_only)

    def check_self_contained(self) -> None:
        """What a provider fetches would reach an agent that has no network, and would be in no receipt."""
        self._refuse_unpriced()
        self._hidden_tokens()
        if any(map(_is_fetched, self._content())):
            raise Refused("A picture or file must be in the request itself, not at a URL or under a file id.")

    def _content(self) -> Iterator[dict[str, Any]]:
        return _blocks([*self.fields["messages"], {"content": self.fields.get("system")}])

    def _refuse_unpriced(self) -> None:
        known = _KEYS[self.api].split()
        for key, value in self.fields.items():
            if value is not None and (key not in known or value not in _PLAIN_VALUES.get(key, (value,))):
                raise Refused(f"The cost of {key!r:.60} = {value!r:.60} cannot be capped, so the call is not sent.")
        management = self.fields.get("context_management")
        for edit in _objects(management.get("edits") if isinstance(management, dict) else None):
            if not str(edit.get("type")).startswith("clear_"):
                raise Refused(f"The cost of the edit {edit.get('type')!r:.60} cannot be capped.")

    def _output_tokens(self) -> int:
        counts = {key: self.fields.get(key) for key in ("max_tokens", "max_completion_tokens", "n")}
        given = {key: value for key, value in counts.items() if value is not None}
        for key, value in given.items():
            if type(value) is not int or not 1 <= value <= (128 if key == "n" else 10**7):
                raise BadInput(f"{key} cannot be {value!r:.60}. Give a whole number from 1.")
        choices: int = given.pop("n", 1)
        if not given:
            raise BadInput("A request needs max_tokens.")
        return choices * int(max(given.values()))

    def _hidden_tokens(self) -> int:
        kinds = [str(tool.get("type") or "custom") for tool in _objects(self.fields.get("tools"))]
        defined = [kind for kind in kinds if kind not in _OWN_TOOLS]
        if served := [kind for kind in defined if not kind.startswith(_CLIENT_TOOLS)]:
            raise Refused(f"The server runs the tool {served[0]!r:.60}, so its cost cannot be capped.")
        explained = any(
            map(self.fields.get, ("tools", "functions", "output_config", "output_format", "response_format"))
        )
        return HIDDEN_TOKENS + HIDDEN_TOOL_TOKENS * (explained + len(defined))

    def _attached_tokens(self, price: Price) -> int:
        """A picture or a file can be far more tokens than bytes."""
        tokens = 0
        for block in self._content():
            if (kind := block.get("type")) in ("image", "image_url"):
                tokens += price.image_tokens
            elif kind in ("input_audio", "audio"):
                raise Refused("Audio has no price, so the call is not sent.")
            elif kind not in _TEXT_BLOCKS:
                tokens += price.context
        return tokens


def _objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _blocks(messages: list[Any]) -> Iterator[dict[str, Any]]:
    holders = _objects(messages)
    while holders:
        content = holders.pop().get("content")
        blocks = _objects(content if isinstance(content, list) else [content])
        yield from blocks
        holders += blocks + _objects([block.get("source") for block in blocks])


def _is_fetched(block: dict[str, Any]) -> bool:
    if any(source.get("type") in ("url", "file") for source in _objects([block.get("source")])):
        return True
    given = [value for key, value in block.items() if key.endswith("_url") or key == "file"]
    places: list[object] = [value for value in given if isinstance(value, str)]
    places += [value.get(key) for value in _objects(given) for key in ("url", "file_id", "file_data")]
    return any(place is not None and not str(place).startswith("data:") for place in places)
