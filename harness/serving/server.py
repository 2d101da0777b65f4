"""Serves a run on a listening socket, from a thread of its own."""

import asyncio
import contextlib
import functools
import hmac
import logging
import shlex
import socket
import threading
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence

import msgspec
from aiohttp import web

from harness.llm.requests import MAX_REQUEST_BYTES
from harness.llm.secrecy import Redactor
from harness.runs.session import Session
from harness.serving.desk import Denied, Desk
from harness.serving.gateway import Gateway, error_response
from harness.serving.scorecards import Json
from harness.serving.seats import new_token, seats
from ledger.errors import Failure, Refused

MAX_ARC_BYTES = 128 << 10
PATIENCE_SECONDS, PATIENCE_REFUSALS = 60, 100
"""How long an agent may go on once nothing is left for it to gain or to spend."""

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]
_ACTIONS = {"RESET": 0, **{f"ACTION{number}": number for number in range(1, 8)}}


class Server:
    def __init__(
        self,
        session: Session,
        listener: socket.socket,
        *,
        token: str | None = None,
        opaque: bool = False,
        stands_for: Sequence[str] = (),
    ) -> None:
        self._session, self._listener = session, listener
        self.port, self.token = listener.getsockname()[1], token or new_token()
        self.url, self.redact = f"http://127.0.0.1:{self.port}", Redactor([self.token])
        named = seats(session, opaque_key=session.secret("names") if opaque else None, stands_for=stands_for)
        self.desk = Desk(session, named, self.redact, stands_for)
        self.gateway = Gateway(lambda: session.meter, self.redact)
        self._progress = (0, 0)
        self._refusals, self._stuck_since = 0, 0.0

    @property
    def environment(self) -> dict[str, str]:
        """What the ARC toolkit, its example agents and the two SDKs read."""
        return {
            "ARC_BASE_URL": self.url,
            "ARC_API_KEY": self.token,
            "OPERATION_MODE": "online",
            "SCHEME": "http",
            "HOST": "127.0.0.1",
            "PORT": str(self.port),
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": self.token,
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_BASE": f"{self.url}/v1",
            "OPENAI_API_KEY": self.token,
            "NO_PROXY": "127.0.0.1",
        }

    def exports(self) -> list[str]:
        return [f"export {name}={shlex.quote(value)}" for name, value in self.environment.items()]

    def spent(self) -> bool:
        """Whether the agent has for a while only been refused, or had nothing left to play. Ask it often."""
        self._session.check_whole()
        finished = self.desk.finished
        refusals = self.gateway.refusals + self.desk.refusals * finished
        progress = (self.desk.moves, self.gateway.calls)
        if not finished and (progress != self._progress or self.gateway.active):
            self._progress, self._refusals, self._stuck_since = progress, refusals, 0
        elif not self._stuck_since and (finished or refusals > self._refusals):
            self._stuck_since = time.monotonic()
        waited = time.monotonic() - self._stuck_since if self._stuck_since else 0
        return waited > PATIENCE_SECONDS or refusals - self._refusals > PATIENCE_REFUSALS

    @contextlib.contextmanager
    def running(self) -> Iterator["Server"]:
        loop = asyncio.new_event_loop()
        quiet = logging.Logger("proofbook.server", logging.CRITICAL)  # An agent's broken HTTP is not ours to print.
        runner = web.AppRunner(self._application(), access_log=None, logger=quiet, shutdown_timeout=0.1)
        loop.run_until_complete(runner.setup())
        loop.run_until_complete(web.SockSite(runner, self._listener).start())
        thread = threading.Thread(target=loop.run_forever, daemon=True)
        thread.start()
        try:
            yield self
        finally:
            asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.close()

    def _application(self) -> web.Application:
        @web.middleware
        async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
            if request.path == "/api/healthcheck" or self._authorised(request):
                return await handler(request)
            if request.path.startswith("/v1/"):
                return error_response(401, "authentication_error", "This is not the run's token.")
            return _json(401, {"error": "NOT_AUTHORIZED", "message": "X-API-Key is not this run's token"})

        async def healthcheck(_: web.Request) -> web.Response:
            return web.Response(text="okay")

        desk, application = self.desk, web.Application(middlewares=[guard], client_max_size=MAX_REQUEST_BYTES)
        actions, arc = "|".join(_ACTIONS), functools.partial(_arc, self._session)
        application.add_routes(
            [
                web.post(f"/api/cmd/{{name:{actions}}}", arc(lambda body, name: desk.command(_ACTIONS[name], body))),
                web.get("/api/games", arc(lambda _: desk.games())),
                web.get("/api/games/{name}", arc(lambda _, name: desk.game(name))),
                web.post("/api/scorecard/open", arc(desk.open_card)),
                web.post("/api/scorecard/close", arc(desk.close_card)),
                web.get("/api/scorecard/{name}", arc(lambda _, name: desk.read_card(name))),
                web.get("/api/scorecard/{name}/{game}", arc(lambda _, name, game: desk.read_card(name, game))),
                web.get("/api/healthcheck", healthcheck),
                *self.gateway.routes(),
            ]
        )
        return application

    def _authorised(self, request: web.Request) -> bool:
        offered = request.headers.get("X-API-Key") or request.headers.get("Authorization", "").removeprefix("Bearer ")
        return hmac.compare_digest(offered.encode(errors="replace"), self.token.encode())


def _arc(session: Session, answer: Callable[..., object]) -> Handler:
    """It runs in the loop's thread: a run makes one move at a time anyway, and a hop to another costs time."""

    async def handle(request: web.Request) -> web.Response:
        try:
            return _json(200, answer(await _body(request) if request.method == "POST" else {}, **request.match_info))
        except Denied as denial:
            return _json(denial.status, denial.body)
        except Failure as failure:
            if isinstance(failure, Refused) and failure is not session.broken:  # A gate in front of the game.
                return _json(400, {"error": "ACTION_REFUSED_ERROR", "message": str(failure)})
            # The text of any other may name the game, or hold the game's own words.
            return _json(500, {"error": "SERVER_ERROR", "message": "the run is interrupted"})

    return handle


async def _body(request: web.Request) -> Json:
    data = b""
    while len(data) <= MAX_ARC_BYTES and (chunk := await request.content.readany()):
        data += chunk
    try:
        if len(data) > MAX_ARC_BYTES:
            raise ValueError(f"it exceeds {MAX_ARC_BYTES} bytes")
        return msgspec.json.decode(data or b"{}", type=Json)
    except (ValueError, RecursionError) as error:
        raise Denied(400, "VALIDATION_ERROR", f"request body must be a JSON object: {error}") from error


def _json(status: int, value: object) -> web.Response:
    body = value if isinstance(value, bytes) else msgspec.json.encode(value)
    return web.Response(status=status, body=body, content_type="application/json")
