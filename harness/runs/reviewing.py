"""Runs review lanes, and records approvals, findings and what became of them."""

import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from harness.llm.secrecy import Redactor, looks_secret, salted, unsalted
from harness.progress import Progress, silent
from harness.runs import manifest as manifests
from harness.runs.agent import Agent
from harness.runs.history import History, refusing
from harness.runs.lanes import STATEMENT_PREFIX
from harness.runs.launch import frozen_tree
from harness.runs.receipts import Objection, Resolution, Review
from harness.runs.registry import Registered
from harness.runs.terms import ReviewLane
from harness.runs.workspace import Workspace
from harness.text import read_limited
from ledger import keys
from ledger.errors import BadInput, CannotCheck
from ledger.note import Signer
from ledger.packs import MAX_BLOB_BYTES
from ledger.receipts import Blob

_KEPT_OUTPUT_BYTES = 1 << 20


@dataclass(frozen=True)
class LaneView:
    lane: str
    passed: bool
    open_findings: list[int]
    statement: str | None
    """What the lane's reviewer signs. A lane with a command has none."""


@dataclass(frozen=True)
class FindingView:
    number: int
    lane: str
    text: str
    status: str
    fixture: str | None


@dataclass(frozen=True)
class ReviewView:
    name: str
    passed: bool
    lanes: list[LaneView]
    findings: list[FindingView]
    output: str = ""
    """Of the commands that have just failed."""


def run_lanes(
    workspace: Workspace, name: str, agents: Mapping[str, type[Agent]], progress: Progress = silent
) -> ReviewView:
    """Run each lane's command that has not passed and has no open finding, on the registered tree."""
    with workspace.reader() as log:
        history = History(log)
        registered = history.registration(name)
        frozen, root = frozen_tree(workspace, history, registered, agents)
        view = _view(history, registered)
    due = {lane.lane for lane in view.lanes if not lane.passed and not lane.open_findings and not lane.statement}
    failed = ""
    for done, lane in enumerate(lane for lane in frozen.plan.terms.review if lane.name in due):
        progress("lanes", done, len(due))
        passed, output = _run(lane, root / Path(frozen.manifest.registration).parent)
        manifests.check_tree(frozen.manifest, root)
        review = Review(registration=registered.entry.id, lane=lane.name, passed=passed, output=_text(output))
        view = _record(workspace, name, lambda _, review=review: review)  # type: ignore[misc]
        failed += "" if passed else Redactor()(output)[-2000:].decode(errors="replace")
    return ReviewView(view.name, view.passed, view.lanes, view.findings, failed)


def reviewer(workspace: Workspace, name: str = "reviewer") -> Signer:
    """This user's key for approvals, made on first use."""
    folder = workspace.keys or keys.default_folder()
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    return keys.kept(folder / "reviewer.pub", folder, name)


def sign(workspace: Workspace, statement: str) -> str:
    if not (statement := statement.strip()).startswith(STATEMENT_PREFIX) or not statement.isascii():
        raise BadInput(f"A statement begins with {STATEMENT_PREFIX}. `proofbook review run NAME` prints it.")
    return reviewer(workspace).private.sign(statement.encode()).hex()


def approve(workspace: Workspace, name: str, lane: str, signature: str | None = None) -> ReviewView:
    """Without a signature, this user's own reviewer key signs."""
    if signature is not None and not re.fullmatch(r"[0-9a-f]{128}", signature := signature.strip().lower()):
        raise BadInput("A signature is the 128 hexadecimal digits that `proofbook review sign` prints.")

    def approval(registered: Registered) -> Review:
        signed = signature or sign(workspace, registered.reviews.statement(lane))
        return Review(registration=registered.entry.id, lane=lane, passed=True, signature=signed)

    return _record(workspace, name, approval)


def report_finding(workspace: Workspace, name: str, lane: str, text: str) -> ReviewView:
    def finding(registered: Registered) -> Objection:
        number = len(registered.reviews.findings) + 1
        return Objection(registration=registered.entry.id, lane=lane, number=number, text=_words(text))

    return _record(workspace, name, finding)


def resolve(workspace: Workspace, name: str, number: int, reason: str, fixture: Path | None = None) -> ReviewView:
    """Accept a finding, with the file in git that keeps it from coming back; or, without one, rebut it."""
    path = digest = None
    if fixture:
        digest = sha256(read_limited(fixture, MAX_BLOB_BYTES)).hexdigest()
        with manifests.repository(fixture.resolve().parent) as repo:
            path = fixture.resolve().relative_to(Path(repo.working_dir).resolve()).as_posix()
            if path not in repo.git.ls_files("-z").split("\0"):
                raise BadInput(f"git does not track {path}, so it would keep nothing from coming back.")
    return _record(
        workspace,
        name,
        lambda registered: Resolution(
            registration=registered.entry.id,
            number=number,
            accepted=bool(fixture),
            reason=_words(reason),
            fixture=path,
            fixture_sha256=digest,
        ),
    )


def _record(
    workspace: Workspace, name: str, make: Callable[[Registered], Review | Objection | Resolution]
) -> ReviewView:
    with workspace.writer(create=False) as log, log.locked(), refusing():
        history = History(log)
        registered = history.registration(name)
        history.admit_review(receipt := make(registered))
        log.append(receipt)
        history.catch_up()
        return _view(history, registered)


def _view(history: History, registered: Registered) -> ReviewView:
    reviews, findings = registered.reviews, []
    for position, _, finding in reviews.findings:
        text = unsalted(history.log.blob(position, finding.text)).decode(errors="replace")
        outcome = reviews.resolutions.get(finding.number)
        status = "open" if not outcome else "accepted" if outcome.accepted else "rebutted"
        findings.append(FindingView(finding.number, finding.lane, text, status, outcome.fixture if outcome else None))
    lanes = [
        LaneView(name, name in reviews.passed, reviews.open_findings(name), lane.key and reviews.statement(name))
        for name, lane in reviews.lanes.items()
    ]
    return ReviewView(registered.receipt.name, all(lane.passed for lane in lanes), lanes, findings)


def _run(lane: ReviewLane, folder: Path) -> tuple[bool, bytes]:
    """It gets no key, so a review cannot spend."""
    environment = {name: value for name, value in os.environ.items() if not looks_secret(name)}
    with tempfile.TemporaryFile() as output:
        try:
            process = subprocess.Popen(
                lane.command,
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                process_group=0,
            )
        except (OSError, ValueError) as error:
            raise CannotCheck(f"Cannot start the review {lane.name}: {error}.") from error
        try:
            ending = f"exit status {process.wait(lane.seconds)}"
        except subprocess.TimeoutExpired:
            ending = f"stopped after {lane.seconds} seconds"
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
        if (cut := output.tell() - _KEPT_OUTPUT_BYTES) > 0:
            output.seek(cut)
            output.readline()
        else:
            output.seek(0)
        return process.wait() == 0, output.read() + f"\n[{lane.name}: {ending}]\n".encode()


def _text(data: bytes) -> Blob:
    return salted(Redactor()(data))


def _words(text: str) -> Blob:
    if not text.strip():
        raise BadInput("The text is empty.")
    return _text(text.encode(errors="replace"))
