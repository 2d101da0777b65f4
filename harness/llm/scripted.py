"""A scripted model on loopback, behind the real interfaces. The gate's fixtures and the tests use it."""

import contextlib
import json
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Literal, Self

from harness.llm.upstream import Upstream

Json = dict[str, Any]


@dataclass(frozen=True)
class Say:
    """An answer, streamed if the request asks for that."""

    content: str | Sequence[Json] = "ok"
    stop_reason: str | None = None
    """By default `tool_use` if it calls a tool, and otherwise `end_turn`."""
    usage: Mapping[str, Any] = field(default_factory=lambda: {"input_tokens": 10, "output_tokens": 10})
    fault: Literal["cut", "ends_early", "error_event", "hang"] | None = None


@dataclass(frozen=True)
class Fail:
    status: int
    message: str = "scripted failure"
    headers: Mapping[str, str] = field(default_factory=lambda: {"retry-after": "0"})


Line = Say | Fail | str
Script = Callable[[Json], Line] | Iterable[Line]


class ScriptedModel:
    """Serves the Messages API and chat completions. `script` lists the replies, or computes each from its request."""

    key = "scripted-key-0123456789"

    def __init__(self, script: Script = lambda _: Say(), *, keep: bool = True) -> None:
        """Without `keep`, `requests` has an empty object for each."""
        self._keep = keep
        self._script = script if callable(script) else iter(script)
        self.requests: list[Json] = []
        self.headers: list[dict[str, str]] = []
        self._lock, self.stopping = threading.Lock(), threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.upstream = Upstream(self.url, self.key)
        self.env = {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": self.key}

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stopping.set()
        self._server.shutdown()
        self._server.server_close()

    @contextlib.contextmanager
    def as_anthropic(self) -> Iterator[Self]:
        """Serve, with this process's environment pointing here."""
        before = {name: os.environ[name] for name in self.env if name in os.environ}
        os.environ.update(self.env)
        try:
            with self:
                yield self
        finally:
            for name in self.env:
                del os.environ[name]
            os.environ.update(before)

    def objection(self, path: str, request: Json) -> str | None:
        """A subclass says here why a request gets a 400."""
        return None

    def answer(self, path: str, request: Json, headers: dict[str, str]) -> tuple[int, Say | Fail]:
        with self._lock:
            self.requests.append(request if self._keep else {})
            self.headers.append(headers)
            if objection := self.objection(path, request):
                return len(self.requests), Fail(400, objection)
            number, script = len(self.requests), self._script
            line = None if callable(script) else next(script, Fail(400, "The script has no more replies."))
        line = script(request) if callable(script) else line
        return number, line if isinstance(line, Say | Fail) else Say(str(line))


class _Server(ThreadingHTTPServer):
    model: ScriptedModel
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True
    server: _Server

    def log_message(self, *_: Any, **__: Any) -> None:
        pass

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"]))
        if self.path.endswith("/count_tokens"):
            return self._send(200, {}, [json.dumps({"input_tokens": len(body) // 4})])
        request, headers = json.loads(body), {name.lower(): value for name, value in self.headers.items()}
        number, line = self.server.model.answer(self.path, request, headers)
        sent = {"request-id": f"req_scripted_{number}"}
        if isinstance(line, Fail):
            error = {"type": "error", "error": {"type": "api_error", "message": line.message}}
            return self._send(line.status, {**sent, **line.headers}, [json.dumps(error)])
        if line.fault == "hang":
            self.server.model.stopping.wait()
        whole, events = (_chat if "chat" in self.path else _message)(number, request, line)
        parts = events if request.get("stream") else [json.dumps(whole)]
        if line.fault in ("cut", "ends_early", "error_event"):
            parts = parts[:-2] or [parts[0][:-9]]
        if line.fault == "error_event":
            parts.append(_event({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}))
        kind = {"content-type": "text/event-stream"} if request.get("stream") else {}
        self._send(200, sent | kind, parts, cut=line.fault == "cut")

    def _send(self, status: int, headers: Mapping[str, str], parts: list[str], *, cut: bool = False) -> None:
        self.send_response(status)
        for name, value in {"content-type": "application/json", "transfer-encoding": "chunked", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        for part in map(str.encode, parts if cut else [*parts, ""]):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(part), part))
        self.close_connection |= cut


def _event(event: Json) -> str:
    return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n"


def _blocks(number: int, line: Say) -> list[Json]:
    blocks = [{"type": "text", "text": line.content}] if isinstance(line.content, str) else line.content
    return [{"id": f"toolu_{number}_{n}", **b} if b["type"] == "tool_use" else b for n, b in enumerate(blocks)]


def _message(number: int, request: Json, line: Say) -> tuple[Json, list[str]]:
    blocks = _blocks(number, line)
    reason = line.stop_reason or ("tool_use" if any(block["type"] == "tool_use" for block in blocks) else "end_turn")
    stop = {"stop_reason": reason, "stop_sequence": None}
    head = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": request["model"]}
    opening: Json = head | {"content": [], "stop_reason": None, "usage": {**line.usage, "output_tokens": 1}}
    events: list[Json] = [{"type": "message_start", "message": opening}]
    for index, block in enumerate(blocks):
        empty, deltas = _deltas(block)
        events.append({"type": "content_block_start", "index": index, "content_block": block | empty})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events.append({"type": "message_delta", "delta": stop, "usage": {"output_tokens": line.usage["output_tokens"]}})
    events.append({"type": "message_stop"})
    return head | stop | {"content": blocks, "usage": dict(line.usage)}, list(map(_event, events))


def _deltas(block: Json) -> tuple[Json, list[Json]]:
    match block["type"]:
        case "text":
            return {"text": ""}, [{"type": "text_delta", "text": block["text"]}]
        case "tool_use":
            return {"input": {}}, [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        case "thinking":
            parts = ("thinking", "signature")
            return dict.fromkeys(parts, ""), [{"type": f"{part}_delta", part: block[part]} for part in parts]
    return {}, []


def _chat(number: int, request: Json, line: Say) -> tuple[Json, list[str]]:
    blocks = _blocks(number, line)
    message: Json = {"role": "assistant", "content": "".join(block.get("text", "") for block in blocks)}
    for index, block in enumerate(block for block in blocks if block["type"] == "tool_use"):
        function = {"name": block["name"], "arguments": json.dumps(block["input"])}
        called = {"index": index, "id": block["id"], "type": "function", "function": function}
        message.setdefault("tool_calls", []).append(called)
    prompt, output = line.usage["input_tokens"], line.usage["output_tokens"]
    usage = {"usage": {"prompt_tokens": prompt, "completion_tokens": output, "total_tokens": prompt + output}}
    head = {"id": f"chatcmpl-{number}", "object": "chat.completion", "created": 0, "model": request["model"]}
    choice = {"index": 0, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
    chunks: list[Json] = [{"choices": [choice | {"delta": message}]}]
    if request.get("stream_options", {}).get("include_usage"):
        chunks.append({"choices": [], **usage})
    events = [f"data: {json.dumps(head | {'object': 'chat.completion.chunk'} | chunk)}\n\n" for chunk in chunks]
    return head | usage | {"choices": [choice | {"message": message}]}, [*events, "data: [DONE]\n\n"]
