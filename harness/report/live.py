"""The report of a ledger that is still growing, served on loopback.

New moves reach the viewer at once, marked as not yet audited. The rest of the page follows each fresh audit.
"""

import contextlib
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
from ledger.reader import Reader
from ledger.verifier import open_evidence

_REST = 4
"""After an audit it rests this many times as long, so that it never crowds out the run that it follows."""


class Live:
    url: str

    def __init__(self, evidence: Path, log: Reader, options: Options, progress: Progress) -> None:
        self._evidence, self._options, self._progress = evidence, options, progress
        self._record, self._lock = Record(log), threading.Lock()
        self._audited: object = None
        self._edition, self._page = 0, b""

    def refresh(self) -> None:
        """Audit again, if the ledger has changed or a run has stopped."""
        with self._lock:
            log = self._record.log
            log.refresh()
            with contextlib.suppress(Failure):  # The audit says what is wrong.
                self._catch_up()
            unended = [name for name, run in self._record.registry.runs.items() if not run.end]
            state = log.note, log.log_size, list(filter(Workspace(log.folder).is_running, unended))
        if state != self._audited:
            with told(self._evidence, fresh_audit(self._evidence, self._options, self._progress)) as story:
                text = page.render(story, audit_command(self._evidence, self._options), {}, live=True)
                self._record.explained = story.record.explained if story.record else {}
            self._audited, self._page, self._edition = state, text.encode(errors="replace"), self._edition + 1

    def follow(self) -> None:
        """Keep the page fresh, until interrupted."""
        while True:
            began = time.monotonic()
            self.refresh()
            time.sleep(1 + _REST * (time.monotonic() - began))

    def answer(self, path: str) -> tuple[str, bytes] | None:
        if not path:
            return "text/html; charset=utf-8", self._page
        kind, _, number = path.partition("/")
        if not (number.isascii() and number.isdigit() and len(number) < 16):
            return None
        with self._lock:
            record = self._record
            if kind == "head":
                record.log.refresh()
                self._catch_up()
                log = page.log_data(record, record.log.note.decode()) if record.size != int(number) else None
                return "application/json", msgspec.json.encode({"edition": self._edition, "log": log})
            if kind == "block" and int(number) < len(record.roots):
                return "application/octet-stream", blocks.pack(record, int(number))
        return None

    def _catch_up(self) -> None:
        if (size := self._record.log.checkpoint.size) > self._record.size:
            self._record.read_to(size)


@contextlib.contextmanager
def live(
    evidence: Path | str, *, port: int = 0, options: Options = Options(), progress: Progress = silent
) -> Iterator[Live]:
    """Serve on 127.0.0.1 for the length of the block. The address has a secret in it, which keeps other users out."""
    prefix = f"/{secrets.token_urlsafe(16)}/"
    with open_evidence(evidence) as opened, Reader(opened.folder) as log:
        served = Live(Path(evidence), log, options, progress)

        class Handler(BaseHTTPRequestHandler):
            timeout = 30

            def do_GET(self) -> None:
                ours = secrets.compare_digest(self.path[: len(prefix)].encode(), prefix.encode())
                try:
                    found = served.answer(self.path[len(prefix) :]) if ours else None
                except Failure as failure:
                    return self.send_error(409, explain=str(failure))
                if not found:
                    return self.send_error(404)
                self.send_response(200)
                self.send_header("Content-Type", found[0])
                self.send_header("Content-Length", str(len(found[1])))
                self.send_header("Cache-Control", "no-store")
                self.send_header("X-Content-Type-Options", "nosniff")
                with contextlib.suppress(ConnectionError):  # The tab was closed.
                    self.end_headers()
                    self.wfile.write(found[1])

            def log_message(self, format: str, *arguments: object) -> None:
                pass

        try:
            server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
        except OSError as error:
            raise BadInput(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from error
        with server:
            served.refresh()
            served.url = f"http://127.0.0.1:{server.server_port}{prefix}"
            threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
            try:
                yield served
            finally:
                server.shutdown()
