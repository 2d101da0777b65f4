"""Registers adequacy tests, runs them and records what they find.

from harness.adequacy.book import assess

print(assess(Workspace(), "army5x5a-material", "model.py", margin="0.02").verdict)
"""

import functools
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec

from harness.adequacy.assessment import Assessment, assessment
from harness.adequacy.jobs import Code, Trial
from harness.adequacy.receipts import Job, OwnGame, Part, Plan, Record
from harness.adequacy.schedule import Registered, Schedule, check_terms
from harness.adequacy.settings import FALSIFIER, TARGET, parse_file, read_code, settings_from
from harness.adequacy.verdict import conclusion, judge, parse_record
from harness.adequacy.world import Fault
from harness.executor import Executor, LocalProcesses, Lost, Task, available
from harness.progress import NOTE, Progress, silent
from harness.runs.history import refusing
from harness.runs.receipts import salted
from harness.runs.register import anchor_if_possible, refuse_secrets
from harness.runs.terms import MAX_FILE_BYTES
from harness.runs.workspace import Workspace
from harness.text import read_limited, suggestion
from ledger.anchors.outposts import anchor
from ledger.errors import BadInput, CannotCheck, Failure
from ledger.receipts import BLOB_PREFIX, Blob, Receipt
from ledger.writer import Ledger

_LONG_SECONDS = 10


@dataclass(frozen=True)
class Registering:
    name: str
    id: str
    receipt: int

    def __str__(self) -> str:
        return f"Registered {self.name} as {self.id:.16}."


@dataclass(frozen=True)
class Forecast:
    seconds: float

    def __str__(self) -> str:
        return f"The whole arena would take {about(self.seconds)}."


class Book(Schedule):
    """The adequacy tests of one ledger."""

    def __init__(self, workspace: Workspace, log: Ledger) -> None:
        super().__init__()
        self._workspace, self.log, self._read = workspace, log, 0
        self._catch_up()

    def _catch_up(self) -> None:
        for entry in self.log.entries(*self.KINDS, start=self._read):
            self.add(entry)
        self._read = self.log.size

    def named(self, name: str) -> Registered:
        if not (test := self.names.get(name.lower())):
            raise BadInput(f"No adequacy test is registered as {name!r}. {suggestion(name, self.names)}")
        return test

    def _append(self, receipt: Receipt) -> None:
        with self.log.locked(), refusing():
            self._catch_up()
            self.admit(receipt)
            self.add(self.log.append(receipt))
            self._read = self.log.size

    def register(self, plan: Plan, trial: Trial, *, or_reuse: bool = False) -> Registered:
        with self.log.locked():
            self._catch_up()
            earlier = self.names.get(plan.name.lower())
            if earlier and or_reuse and msgspec.structs.replace(earlier.plan, t=0) == plan:
                return earlier
            if trial.game.text is not None and plan.game not in self.own_games and not earlier:
                self._append(OwnGame(source=Blob(trial.game.text.encode())))
            self._append(plan)
        anchor_if_possible(self.log)
        return self.names[plan.name.lower()]

    def assess(
        self,
        trial: Trial,
        label: str,
        progress: Progress = silent,
        conditions: tuple[str, str] = (TARGET, FALSIFIER),
    ) -> Assessment:
        """The name follows from the terms, so asking again resumes the test, or shows how it ended."""
        digest = sha256(msgspec.json.encode([trial.game.name, trial.model.name, trial.terms, conditions])).hexdigest()
        name = f"{re.sub('[^a-z0-9]+', '-', label.lower()).strip('-') or 'model':.50}-{digest:.12}"
        return self.run(self.register(_plan(name, trial, *conditions), trial, or_reuse=True), progress)

    def run(
        self,
        test: Registered,
        progress: Progress = silent,
        executor: Executor | None = None,
    ) -> Assessment:
        with self._workspace.running(test.entry.id[:16]):
            self.log.refresh()
            self._catch_up()
            if test.due:
                anchor(self.log)
            trial = self.trial(test)
            while (job := test.due) and job.stage != "arena":
                self._record(test, job, trial.do(job, progress))
            jobs = list(itertools.takewhile(bool, map(test.job, itertools.count(len(test.parts)))))
            for job, record in _arena(
                trial, list(filter(None, jobs)), executor or available(repeatable=True), progress
            ):
                self._record(test, job, record)
            records = [(p.job, parse_record(p.job, self.log.blob(at, p.record))) for at, _, p in test.parts]
            if not test.end:
                self._append(conclusion(test.entry.id, test.plan, judge(test.plan.terms, records)))
                anchor_if_possible(self.log)
        return assessment(test, records, self.other_attempts(test))

    def _record(self, test: Registered, job: Job, record: Record) -> None:
        self._append(Part(plan=test.entry.id, job=job, failed=record.failed, record=Blob(msgspec.json.encode(record))))

    def trial(self, test: Registered) -> Trial:
        plan, own = test.plan, test.own_game
        game = Code.of(self.log.blob(own.position, own.receipt.source).decode()) if own else Code(plan.game)
        if plan.model.startswith(BLOB_PREFIX):
            return Trial(game, Code.of(self.log.blob(test.entry.position, plan.model).decode()), plan.terms)
        return Trial(game, Code(plan.model), plan.terms)


def _plan(name: str, trial: Trial, target: str, falsifier: str, source: bytes | None = None) -> Plan:
    check_terms(trial.terms, target, falsifier)
    return Plan(
        name=name,
        game=trial.game.as_reference,
        model=trial.model.name if trial.model.text is None else Blob(trial.model.text.encode()),
        terms=trial.terms,
        target=" ".join(target.split()),
        falsifier=" ".join(falsifier.split()),
        source=None if source is None else salted(source),
    )


def _attempt(trial: Trial, job: Job) -> Record | Failure:
    try:
        return trial.do(job)
    except Failure as failure:
        return failure


def _arena(trial: Trial, jobs: list[Job], executor: Executor, progress: Progress) -> Iterator[tuple[Job, Record]]:
    """Yield the jobs' records in the order of the jobs."""
    total, left = trial.terms.seeds * trial.terms.games_per_seed, sum(job.games for job in jobs)
    if jobs and trial.heavy:
        seconds = arena_seconds(trial, min(executor.workers, len(jobs))) * left / total
        if seconds > _LONG_SECONDS:
            progress(
                f"{NOTE}The arena has {left:,} games an arm to play, in {about(seconds)}. It can be resumed.", 0, 0
            )
    progress("arena games", total - left, total)
    waiting, following = dict[int, Record](), 0
    for index, result in executor.run([Task(functools.partial(_attempt, trial, job)) for job in jobs]):
        if isinstance(result, Lost):
            raise CannotCheck(f"The {jobs[index]} gave no result. {result.reason}")
        if isinstance(result, Failure):
            raise result
        waiting[index], left = result, left - jobs[index].games
        while following in waiting:
            yield jobs[following], waiting.pop(following)
            following += 1
        progress("arena games", total - left, total)


def arena_seconds(trial: Trial, workers: int = LocalProcesses().workers) -> float:
    return trial.terms.seeds * trial.terms.games_per_seed * trial.seconds_a_game() / workers


def about(seconds: float) -> str:
    for unit, length in (("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"about {seconds / length:,.0f} {unit}"
    return f"about {max(2, seconds):.0f} seconds"


def _preflight(trial: Trial, model_name: object) -> None:
    """A file that is no model at all is bad input. Nothing is recorded."""
    refuse_secrets({"The game": (trial.game.text or "").encode(), str(model_name): (trial.model.text or "").encode()})
    with trial.opened(fast=False) as (_, model):
        try:
            model.hides()
        except Fault as fault:
            raise BadInput(f"{model_name} {fault}. docs/adequacy.md has the contract.") from fault


def prepare(game: str | Path, model: str | Path, **settings: Any) -> Trial:
    """`game` and `model` are built-in names or .py files. The settings are the fields of `Settings`."""
    truth = read_code(game)
    trial = Trial(truth, read_code(model), settings_from(settings).terms(truth))
    _preflight(trial, model)
    return trial


def assess(
    workspace: Workspace,
    game: str | Path,
    model: str | Path,
    *,
    progress: Progress = silent,
    **settings: Any,
) -> Assessment:
    """Register a test, and run it."""
    trial = prepare(game, model, **settings)
    with workspace.writer() as log:
        return Book(workspace, log).assess(trial, Path(model).stem, progress)


def register(workspace: Workspace, file: Path) -> Registering:
    stated, _ = parse_file(source := read_limited(file, MAX_FILE_BYTES), file)
    game = read_code(stated.game, file.parent)
    trial = Trial(game, read_code(stated.model, file.parent), stated.terms(game))
    plan = _plan(stated.name, trial, stated.target, stated.falsifier, source)
    refuse_secrets({str(file): source})
    _preflight(trial, stated.model)
    with workspace.writer() as log:
        entry = Book(workspace, log).register(plan, trial).entry
    return Registering(plan.name, entry.id, entry.position)


def run(workspace: Workspace, name: str, progress: Progress = silent) -> Assessment:
    """A test has only one possible result, so running it again resumes it, or shows how it ended."""
    with workspace.writer(create=False) as log:
        book = Book(workspace, log)
        return book.run(book.named(name), progress)


def dry_run(workspace: Workspace, name: str) -> Forecast:
    with workspace.writer(create=False) as log:
        book = Book(workspace, log)
        return Forecast(arena_seconds(book.trial(book.named(name))))
