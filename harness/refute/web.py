"""The blackboard's page, on loopback. Any program or page on this machine can reach a port, so calls need a token."""

import base64
import secrets
import socket
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import msgspec
from aiohttp import web

from harness.refute import export
from harness.refute.adviser import MAX_PICTURE_BYTES
from harness.refute.blackboard import Blackboard
from harness.refute.gallery import EXAMPLES
from harness.refute.views import Board
from ledger.errors import BadInput, Failure

_FOLDER = Path(__file__).with_name("page")
_FILES = {
    "/": ("index.html", "text/html"),
    "/page.js": ("page.js", "text/javascript"),
    "/page.css": ("page.css", "text/css"),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_LISTED = 30


class _Call(msgspec.Struct):
    board: str = ""
    text: str = ""
    step: int = 0


class Page:
    def __init__(self, blackboard: Blackboard, port: int = 0) -> None:
        self._blackboard, self._token = blackboard, secrets.token_urlsafe(24)
        self._socket = socket.create_server(("127.0.0.1", port))
        # After the #, the token is in no request line, log or Referer.
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}/#{self._token}"

    def serve(self) -> None:
        """Until it is interrupted. Calls are answered one at a time, since solvers are forked."""
        application = web.Application(client_max_size=2 * MAX_PICTURE_BYTES)
        application.add_routes([*(web.get(path, _file(*file)) for path, file in _FILES.items())])
        application.add_routes([web.post("/api/{action}", self._handle)])
        web.run_app(application, sock=self._socket, print=None, handle_signals=False, shutdown_timeout=1)

    async def _handle(self, request: web.Request) -> web.Response:
        if not secrets.compare_digest(
            request.headers.get("X-Token", "").encode(errors="replace"), self._token.encode()
        ):
            return _json({"error": "Open the address that the terminal shows, with the part after the #."}, 403)
        try:
            return _json(
                self._answer(request.match_info["action"], msgspec.json.decode(await request.read(), type=_Call))
            )
        except (Failure, ValueError, RecursionError) as failure:
            return _json({"error": str(failure)}, 400)

    def _answer(self, action: str, call: _Call) -> dict[str, Any]:
        blackboard = self._blackboard
        match action:
            case "state":
                shown = _shown(blackboard.records.board(call.board)) if call.board else {}
                return {"boards": blackboard.records.latest(_LISTED), "examples": EXAMPLES, **shown}
            case "check":
                result = blackboard.check(call.text)
                if result.board:
                    return _shown(blackboard.records.board(result.board))
                return {"error": " ".join([f"{result.headline}.", result.detail, result.remedy])}
            case "challenge":
                return _shown(blackboard.challenge(call.board, call.step, call.text))
            case "autopsy":
                return _shown(blackboard.autopsy(call.board))
            case "patch":
                return _shown(blackboard.patch(call.board, call.text))
            case "cite":
                return _shown(blackboard.cite(call.board))
            case "transcribe":
                return {"text": blackboard.adviser.transcribe(base64.b64decode(call.text, validate=True))}
            case "export" if call.text in export.FORMS:
                return {"text": export.FORMS[call.text](blackboard.records.board(call.board))}
        raise BadInput("There is no such action.")


def _shown(board: Board) -> dict[str, Any]:
    said = {"lines": list(board.result.lines()), "remarks": list(board.remarks()), "suggestion": board.suggestion}
    return {"board": {**msgspec.structs.asdict(board), "headline": board.result.headline, **said}}


def _json(data: object, status: int = 200) -> web.Response:
    return web.Response(
        body=msgspec.json.encode(data), status=status, content_type="application/json", headers=_HEADERS
    )


def _file(name: str, kind: str) -> Callable[[web.Request], Awaitable[web.Response]]:
    async def send(request: web.Request) -> web.Response:
        return web.Response(body=(_FOLDER / name).read_bytes(), content_type=kind, charset="utf-8", headers=_HEADERS)

    return send
