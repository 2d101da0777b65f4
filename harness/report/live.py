"""The report of a ledger that is still growing, served on loopback.

New moves reach the viewer at once, marked as not yet audited. The rest of the page follows each fresh audit.
"""

import contextlib
import re
import secrets
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import msgspec

from harness.audit.case import Options
from harness.progress import Progress, silent
from harness.report import blocks, page
from harness.report.record import Record
from harness.report.reporting import fresh_audit, told
from harness.report.wording import audit_command
from harness.runs.workspace import Workspace
from ledger.errors import BadInput, Failure
from ledger.files import CHECKPOINT, LOG, PACK

_REST = 4
"""After an audit it rests this many times as long, so that it never crowds out the run that it follows."""
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]+)?", re.IGNORECASE)
"""With any port, since ssh may forward another."""
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class Live:
    """The page, and the log that its audit read. Each audit opens the evidence anew, since it may be replaced."""

    url: str

    def __init__(self, evidence: Path, options: Options, progress: Progress) -> None:
        self._evidence, self._options, self._progress = evidence, options, progress
        self._lock, self._opened = threading.Lock(), contextlib.ExitStack()
        self._record: Record | None = None
        self._stamps: object = None
        self._running: list[str] = []
        self._edition, self._page = 0, b""

    def refresh(self) -> None:
        """Audit again, if a file of the evidence has changed or a run has stopped."""
        stamps = _stamps(self._evidence)
        if stamps == self._stamps and all(map(Workspace(self._evidence).is_running, self._running)):
            return
        found = fresh_audit(self._evidence, self._options, self._progress)
        with contextlib.ExitStack() as stack:
            story = stack.enter_context(told(self._evidence, found))
            text = page.render(story, audit_command(self._evidence, self._options), {}, edition=self._edition + 1)
            running = [attempt.run.id for attempt in story.attempts if attempt.outcome == "running"]
            with self._lock:
                self._opened.close()
                self._opened, self._record, self._page = stack.pop_all(), story.record, text.encode(errors="replace")
                self._stamps, self._running, self._edition = stamps, running, self._edition + 1

    def follow(self) -> None:
        """Keep the page fresh, until interrupted."""
        while True:
            began = time.monotonic()
            self.refresh()
            time.sleep(1 + _REST * (time.monotonic() - began))

    def close(self) -> None:
        with self._lock:
            self._record = None
            self._opened.close()

    def answer(self, path: str) -> tuple[str, bytes] | None:
        if not path:
            return "text/html; charset=utf-8", self._page
        if not (asked := re.fullmatch("(head|block)/([0-9]{1,15})", path)):
            return None
        with self._lock:
            record, number = self._record, int(asked[2])
            if asked[1] == "head":
                log = _head(record, number) if record else None
                return "application/json", msgspec.json.encode({"edition": self._edition, "log": log})
            if record and number < len(record.roots):
                return "application/octet-stream", blocks.pack(record, number)
        return None


def _head(record: Record, known: int) -> object:
    """The log as it is now, unless the page has `known` receipts and that is all of them."""
    log = record.log
    log.refresh()
    if log.checkpoint.size > record.size:
        record.read_to(log.checkpoint.size)
    return page.log_data(record, log.note.decode(), str(log.key(record.size))) if record.size != known else None


def _stamps(evidence: Path) -> list[tuple[int, int, int]]:
    paths = [evidence / name for name in (LOG, PACK, CHECKPOINT)] if evidence.is_dir() else [evidence]
    return [(stat.st_ino, stat.st_size, stat.st_ctime_ns) for stat in map(Path.stat, filter(Path.exists, paths))]


def _handler(served: Live, prefix: str) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        timeout = 30

        def do_GET(self) -> None:
            host = self.headers.get("Host", "")
            if not _LOOPBACK.fullmatch(host) or self.headers.get("Origin") not in (None, f"http://{host}"):
                return self.send_error(403, explain="It answers only its own page, at 127.0.0.1 or localhost.")
            ours = secrets.compare_digest(self.path[: len(prefix)].encode(), prefix.encode())
            try:
                found = served.answer(self.path[len(prefix) :]) if ours else None
            except Failure as failure:
                return self.send_error(409, explain=str(failure))
            if not found:
                return self.send_error(404)
            self.send_response(200)
            for header in {"Content-Type": found[0], "Content-Length": str(len(found[1])), **_HEADERS}.items():
                self.send_header(*header)
            with contextlib.suppress(ConnectionError):  # The tab was closed.
                self.end_headers()
                self.wfile.write(found[1])

        def log_message(self, format: str, *arguments: object) -> None:
            pass

    return Handler


@contextlib.contextmanager
def live(
    evidence: Path | str, *, port: int = 0, options: Options = Options(), progress: Progress = silent
) -> Iterator[Live]:
    """Serve on 127.0.0.1 for the length of the block. The address has a secret in it, which keeps other users out."""
    prefix, served = f"/{secrets.token_urlsafe(16)}/", Live(Path(evidence), options, progress)
    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), _handler(served, prefix))
    except OSError as error:
        raise BadInput(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from error
    with server, contextlib.closing(served):
        served.refresh()
        served.url = f"http://127.0.0.1:{server.server_port}{prefix}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield served
        finally:
            server.shutdown()
