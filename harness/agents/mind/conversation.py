"""The tool-use loop. Its history only ever grows, so the cache and the thinking blocks stay valid, until it is full."""

from collections.abc import Callable
from typing import Any

from anthropic.types import Message

from harness.agents.claude import Claude
from harness.agents.mind import prompts
from harness.agents.mind.tape import Tape
from harness.llm.client import Client, Unanswered, text_of

Json = dict[str, Any]
_MOST_UNUSABLE = 4
_CACHED = {"cache_control": {"type": "ephemeral"}}
_KEPT = {
    "text": ("text",),
    "thinking": ("thinking", "signature"),
    "redacted_thinking": ("data",),
    "tool_use": ("id", "name", "input"),
}
_TOO_LONG = (b"prompt is too long", b"exceeds the available context", b"request_too_large")


class Conversation:
    def __init__(
        self,
        tape: Tape,
        settings: Claude,
        system: str,
        tools: list[Json],
        use: Callable[[str, object], Json],
        recap: Callable[[], str],
        interject: Callable[[bool], list[str]],
    ) -> None:
        """`use` gives a tool's result, `recap` what a new context starts from, and `interject` registered advice."""
        self._tape, self._settings, self._use, self._recap, self._interject = tape, settings, use, recap, interject
        self._fixed: Json = {"model": settings.model, "max_tokens": settings.max_tokens, **_CACHED}
        self._fixed |= {"output_config": {"effort": settings.effort}} if settings.effort else {}
        self._fixed |= {"system": [{"type": "text", "text": system, **_CACHED}], "tools": tools}
        self._messages: list[Json] = []
        self._unsent: list[Json] = []
        self._warned = False

    def ask(self, task: str, going: Callable[[], bool] = lambda: True) -> str:
        """Let the model work until it stops, or `going` says no more. Returns what it said last."""
        self._tell(task)
        said, unusable = "", 0
        for _ in range(self._settings.turns):
            if not going() or unusable >= _MOST_UNUSABLE:
                break
            message = self._call()
            if not message or message.stop_reason == "model_context_window_exceeded":
                unusable += 1
                self._start_afresh(task)
                continue
            if (reason := message.stop_reason) == "refusal":
                return ""
            said, calls = text_of(message), self._keep(message)
            unusable = 0 if calls else unusable + 1
            self._unsent += [
                {"type": "tool_result", "tool_use_id": c["id"], **self._use(c["name"], c["input"])} for c in calls
            ]
            notice = None if calls else prompts.AFTER_STOP.get(str(reason))
            advice = self._interject(not calls and not notice)
            if self._warned:
                self._start_afresh(task)
            elif not (calls or notice or advice):
                break
            elif _tokens(message) > self._settings.context_tokens:
                self._warned, notice = True, prompts.NEARLY_FULL
            self._tell(*([notice] if notice else []), *advice)
        return said

    def _tell(self, *texts: str) -> None:
        self._unsent += [{"type": "text", "text": text} for text in texts]

    def _start_afresh(self, task: str) -> None:
        self._messages, self._unsent, self._warned = [], [], False
        self._tell(prompts.CONTINUED.format(task=task, recap=self._recap()))

    def _call(self) -> Message | None:
        """None if the request is too long for the model."""
        self._messages.append({"role": "user", "content": self._unsent})
        self._unsent = []
        while True:
            try:
                return Client(self._tape).create(messages=self._messages, **self._fixed).message
            except Unanswered as failure:
                if failure.reply.status == 413 or any(sign in failure.reply.body for sign in _TOO_LONG):
                    return None
                if self._tape.sent_live:  # Otherwise this outage is in the record, and the run was resumed after it.
                    raise

    def _keep(self, message: Message) -> list[Json]:
        """Put the reply in the history, and return the calls to run. Those of an unfinished reply are never run."""
        blocks = [
            {"type": block.type, **{name: getattr(block, name) for name in _KEPT[block.type]}}
            for block in message.content
            if block.type in _KEPT and (block.type != "text" or block.text.strip())
        ]
        if message.stop_reason == "schema_enforcement_failed":
            blocks = []
        elif message.stop_reason == "max_tokens":
            blocks = [block for block in blocks if block["type"] == "text"]
        elif message.stop_reason != "tool_use":
            blocks = [block for block in blocks if block["type"] != "tool_use"]
        if any(block["type"] in ("text", "tool_use") for block in blocks):
            self._messages.append({"role": "assistant", "content": blocks})
        return [block for block in blocks if block["type"] == "tool_use"]


def _tokens(message: Message) -> int:
    usage = message.usage
    cached = (usage.cache_read_input_tokens or 0) + (usage.cache_creation_input_tokens or 0)
    return usage.input_tokens + cached + usage.output_tokens
