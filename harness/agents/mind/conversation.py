"""The tool-use loop. Its history only ever grows, so the cache and the thinking blocks stay valid, until it is full."""

import re
from collections.abc import Callable
from typing import Any

from anthropic.types import Message

from harness.agents.claude import Claude
from harness.agents.exam.lines import labelled
from harness.agents.mind import prompts
from harness.agents.mind.tape import Tape
from harness.llm.client import Client, Unanswered, text_of

Json = dict[str, Any]
_MOST_UNUSABLE = 4
_MOST_PICTURES = 100
"""The API's limit for one request, on the models that allow fewest."""
_CACHED = {"cache_control": {"type": "ephemeral"}}
_KEPT = {
    "text": ("text",),
    "thinking": ("thinking", "signature"),
    "redacted_thinking": ("data",),
    "tool_use": ("id", "name", "input"),
}
_INVALID = (400, 413, 422)
_ABOUT_THE_ACCOUNT = re.compile(rb"credit.balance|billing|usage limit|spend limit|organization has been", re.IGNORECASE)
"""These come as a 400 too, but the same request is served once the account is in order."""


class Unservable(Exception):
    """The API refuses even a new context, and did so again on a resume. It ends the run."""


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
        self._warned, self._pictures = False, 0

    def ask(self, task: str, going: Callable[[], bool] = lambda: True, label: str = "") -> str:
        """Let the model work until it stops, or `going` says no more. Returns what it said last.

        A reply with a line of this `label` is the answer, even in a full context: a new one would know less.
        """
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
            said, asked = text_of(message), self._keep(message)
            calls = reason == "tool_use" and bool(asked)
            unusable = 0 if calls else unusable + 1
            self._unsent += [{"type": "tool_result", "tool_use_id": c["id"], **self._result(c, calls)} for c in asked]
            notice = None if calls else prompts.AFTER_STOP.get(str(reason))
            advice = self._interject(not calls and not notice)
            if self._warned and (calls or notice or advice or label not in labelled(said)):
                self._start_afresh(task)
            elif not (calls or notice or advice):
                break
            elif _tokens(message) > self._settings.context_tokens or self._pictures >= _MOST_PICTURES:
                self._warned, notice = True, prompts.NEARLY_FULL
            self._tell(*([notice] if notice else []), *advice)
        return said

    def _result(self, call: Json, run: bool) -> Json:
        """The calls of an unfinished reply are never run."""
        if not run:
            return {"content": prompts.NOT_RUN, "is_error": True}
        result = self._use(call["name"], call["input"])
        if isinstance(result["content"], list):
            self._pictures += sum(block["type"] == "image" for block in result["content"])
            if self._pictures > _MOST_PICTURES:
                return {"content": prompts.NO_MORE_PICTURES, "is_error": True}
        return result

    def _tell(self, *texts: str) -> None:
        self._unsent += [{"type": "text", "text": text} for text in texts]

    def _start_afresh(self, task: str) -> None:
        self._messages, self._unsent, self._warned, self._pictures = [], [], False, 0
        self._tell(prompts.CONTINUED.format(task=task, recap=self._recap()))

    def _call(self) -> Message | None:
        """None if the API will not take this history: it is too long, or invalid in some other way."""
        self._messages.append({"role": "user", "content": self._unsent})
        self._unsent, refused = [], False
        while True:
            try:
                return Client(self._tape).create(messages=self._messages, **self._fixed).message
            except Unanswered as failure:
                if failure.reply.status in _INVALID and not _ABOUT_THE_ACCOUNT.search(failure.reply.body):
                    if len(self._messages) > 1:
                        return None
                    if refused:
                        raise Unservable(str(failure)) from failure
                    refused = True
                if self._tape.sent_live:  # Otherwise this outage is in the record, and the run was resumed after it.
                    raise

    def _keep(self, message: Message) -> list[Json]:
        """Put the reply in the history as whole as the API takes it back, and return its calls."""
        if message.stop_reason == "schema_enforcement_failed":
            return []
        blocks = [
            {"type": block.type, **{name: getattr(block, name) for name in _KEPT[block.type]}}
            for block in message.content
            if block.type in _KEPT and (block.type != "text" or block.text.strip())
        ]
        if blocks and blocks[-1].get("signature") == "":  # It was cut off before it was signed.
            blocks.pop()
        if blocks and blocks[-1]["type"].endswith("thinking"):  # No turn may end in thinking.
            blocks.append({"type": "text", "text": prompts.NOTHING_SAID})
        if blocks:
            self._messages.append({"role": "assistant", "content": blocks})
        return [block for block in blocks if block["type"] == "tool_use"]


def _tokens(message: Message) -> int:
    usage = message.usage
    cached = (usage.cache_read_input_tokens or 0) + (usage.cache_creation_input_tokens or 0)
    return usage.input_tokens + cached + usage.output_tokens
