"""`mutate`: inject six classes of error into models, and see which check of a transfer catches each."""

import contextlib
import functools
import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from harness.executor import Executor, Lost, Task, available
from harness.progress import Progress, silent
from harness.runs.workspace import Workspace
from harness.search.sealing import seal
from harness.worldmodels import reasoning
from harness.worldmodels.arena import Arena
from harness.worldmodels.folder import Model
from harness.worldmodels.formal import MOST_ROWS, Prover
from harness.worldmodels.operators import Edit, Operators, about_another, proven
from harness.worldmodels.receipts import Campaign, MutateReceipt, Stage
from harness.worldmodels.results import Report, arena_for, concluded, desk
from harness.worldmodels.running import ModelFailed, Sandboxed
from harness.worldmodels.trial import Trial
from ledger.errors import BadInput, CannotCheck, Failure

CLASSES = (
    "invalid certificate",
    "Python-Lean mismatch",
    "reversed bound",
    "vacuous statement",
    "wrong rule",
    "wrong goal or version",
)
BUNDLED = (("tank", 2, "spent", "cap"), ("ring", 1, "", ""), ("glow", 1, "", ""))

PIPELINE: dict[Stage, Callable[[Trial], object]] = {
    "engine": lambda trial: trial.disagreement,
    "bound": lambda trial: not trial.bound_correct,
    "cover": lambda trial: not trial.sufficient_cover,
    "certificate": lambda trial: trial.certificate[0],
    "transfer": lambda trial: not trial.carries_over,
    "beyond": lambda trial: trial.disagreement_beyond,
    "python-lean": lambda trial: trial.lean_differs,
    "proof": lambda trial: trial.proof and trial.proof.code != "ok",
    "kernel": lambda trial: not trial.transfers,
}
"""What `model transfer` finds, the cheapest first. Each is given a model's files, and nothing of how they were made."""
_NEEDS_LEAN = {1, 2, 3}
_TRIES, _BATCH, _MOST_COMPARED = 200, 10, 2_000_000


class Mutant(Struct, omit_defaults=True):
    model: str
    kind: str
    what: str
    caught_by: Stage | None = None
    python_only: bool | None = None
    lean_only: bool | None = None


class MutationReport(Report, kw_only=True):
    injected: int
    caught: int
    distinct: int
    false_alarms: int
    mutants: list[Mutant]
    controls: list[Mutant]
    equivalent: list[Mutant]
    """Set aside: each action has the model's outcome and price, in every world that any cap reaches."""

    def table(self) -> Iterator[str]:
        yield "| Injected error | Injected | Caught | By which check | Python only | Lean only |"
        yield "|---|---|---|---|---|---|"
        for kind in (*CLASSES, "all"):
            rows = [mutant for mutant in self.mutants if kind in (mutant.kind, "all")]
            checks = Counter(mutant.caught_by for mutant in rows if mutant.caught_by)
            by = ", ".join(f"{check} {checks[check]}" for check in PIPELINE if check in checks)
            python, lean = ([getattr(mutant, name) for mutant in rows] for name in ("python_only", "lean_only"))
            others = " | ".join("not run" if None in column else str(sum(column)) for column in (python, lean))
            yield f"| {kind} | {len(rows)} | {checks.total()} | {by} | {others} |"

    def lines(self) -> Iterator[str]:
        yield from self.table()
        yield ""
        yield (
            f"{self.caught} of {self.injected} caught ({self.distinct} distinct); "
            f"{self.false_alarms} false alarms on {len(self.controls)} controls."
        )
        yield from (f"Survived: {m.model}, {m.kind}: {m.what}" for m in self.mutants if not m.caught_by)
        yield from (f"False alarm ({m.caught_by}): {m.model}: {m.what}" for m in self.controls if m.caught_by)
        yield from (f"Equivalent on this level, and set aside: {m.model}: {m.what}" for m in self.equivalent)


class Subject:
    """A model and a sealed level, from which mutants are made."""

    def __init__(self, trial: Trial, sandbox: Sandboxed) -> None:
        self.trial, self._sandbox, self.operators = trial, sandbox, Operators(trial)
        self.model, self.has_lean = self.operators.model, bool(trial.model.lean("Model"))
        self.equivalent: dict[str, Mutant] = {}
        self._proof = proven(trial)

    @contextlib.contextmanager
    def trying(self, model: Model) -> Iterator[Trial]:
        with self._sandbox.load(model) as running:
            yield Trial(running, self.trial.arena, self.trial.prover)

    def differing(self, edit: Edit, then: Callable[[Trial], dict[str, str]] | None = None) -> dict[str, str] | None:
        """None if the edit is equivalent, or cannot be imported. If no table proves it, it keeps the old proof."""
        files = None
        with contextlib.suppress(ModelFailed), self.trying(edit.of(self.model)) as changed:
            files = edit.python | edit.lean | self._proof
            pair = ((trial.whole, trial.opening_worlds) for trial in (self.trial, changed))
            if reasoning.equivalent(next(pair), next(pair), _MOST_COMPARED):
                self.equivalent[edit.what] = Mutant(self.model.name, "equivalent", edit.what)
                return None
            if then and (solution := reasoning.solve(changed.whole, changed.openings, MOST_ROWS)) and solution.least:
                return then(changed)
        return files

    def inject(self, kind: int, chance: random.Random) -> tuple[str, dict[str, str] | None]:
        """What was done, and the files that it changes or adds."""
        make = self.operators
        if kind == 0:
            what, solution = make.certificate(chance)
            return what, proven(self.trial, solution)
        if kind in (2, 3):
            what, statement = (make.reversed_bound if kind == 2 else make.vacuous)(chance)
            return what, proven(self.trial, restated=statement)
        edit = make.goal(chance) if kind == 5 and chance.random() < 0.7 else make.rule(chance)
        if kind == 1:
            return f"in Lean alone, {edit.what}", self.differing(edit) and edit.lean | self._proof
        if (
            kind == 5
            and self.has_lean
            and (("goal" not in edit.what and "wins" not in edit.what) or chance.random() < 0.3)
        ):
            return f"its proof is of a version in which {edit.what}", self.differing(edit, about_another)
        return edit.what, self.differing(edit, lambda changed: edit.python | edit.lean | proven(changed))

    def controls(self) -> Iterator[tuple[str, Model]]:
        yield "unchanged", self.trial.model
        for edit in self.operators.rewrites(random.Random(0)):
            yield edit.what, edit.of(self.model).changed(self._proof)


def _examine(trial: Trial, row: Mutant, campaign: Campaign) -> Mutant:
    def fails(check: Callable[[Trial], object]) -> bool:
        try:
            return bool(check(trial))
        except ModelFailed:  # The model's own code raised, on which `model transfer` refuses it.
            return True

    row.caught_by = next(
        (name for name, check in PIPELINE.items() if name not in campaign.without and fails(check)), None
    )
    row.python_only = fails(PIPELINE["certificate"])
    if campaign.baselines and trial.model.lean("Model"):
        row.lean_only = fails(_lean_only)
    return row


def _lean_only(trial: Trial) -> object:
    """Whatever the theorem says, so long as the kernel accepts it."""
    return (trial.proof and trial.proof.code not in ("ok", "statement")) or trial.lean_differs


def _mutants(subjects: Sequence[Subject], campaign: Campaign) -> Iterator[tuple[Subject, Model, Mutant]]:
    for seed in campaign.seeds:
        chance, made = random.Random(seed), set()
        for kind, count in enumerate(campaign.counts):
            able = [subject for subject in subjects if subject.has_lean or kind not in _NEEDS_LEAN]
            if count and not able:
                raise BadInput(f"The class {CLASSES[kind]!r} needs a Model.lean. Add one, or give that count as 0.")
            for number in range(count):
                for attempt in range(_TRIES):
                    subject = able[(number + attempt // 10) % len(able)]
                    what, files = subject.inject(kind, chance)
                    if files and (key := (subject, subject.model.changed(files).id)) not in made:
                        break
                else:
                    raise BadInput(f"These models have no room for {count} errors of the class {CLASSES[kind]!r}.")
                made.add(key)
                yield subject, subject.model.changed(files), Mutant(subject.model.name, CLASSES[kind], what)


Case = tuple[Model, Mutant]


def _examine_all(arena: Arena, cases: Sequence[Case], campaign: Campaign) -> list[Mutant] | Failure:
    rows = []
    try:
        with Sandboxed() as sandbox, Prover() as prover:
            for model, row in cases:
                with sandbox.load(model) as running:
                    rows.append(_examine(Trial(running, arena, prover), row, campaign))
    except Failure as failure:
        return failure
    return rows


def _examined(
    cases: dict[tuple[Subject, str], Case], campaign: Campaign, executor: Executor | None, progress: Progress
) -> dict[tuple[Subject, str], Mutant]:
    """In batches of one subject, which share the builds of its Lean."""
    batches, work = [], []
    for subject in dict.fromkeys(subject for subject, _ in cases):
        keys, arena = [key for key in cases if key[0] is subject], subject.trial.arena.prepared()
        for first in range(0, len(keys), _BATCH):
            batches.append(batch := keys[first : first + _BATCH])
            work.append(functools.partial(_examine_all, arena, [cases[key] for key in batch], campaign))
    examined: dict[tuple[Subject, str], Mutant] = {}
    for index, rows in executor.run(list(map(Task, work))) if executor else enumerate(each() for each in work):
        if isinstance(rows, Lost | Failure):
            raise CannotCheck(f"A batch of mutants was not examined. {rows.reason}") if isinstance(rows, Lost) else rows
        examined.update(zip(batches[index], rows, strict=True))
        progress("models examined", len(examined), len(cases))
    return examined


def judge_mutants(
    trials: Sequence[Trial],
    sandbox: Sandboxed,
    campaign: Campaign,
    executor: Executor | None = None,
    progress: Progress = silent,
) -> MutationReport:
    """With no executor, it all happens in this process."""
    subjects = [Subject(trial, sandbox) for trial in trials]
    made = [(s, model, Mutant(model.name, "control", what)) for s in subjects for what, model in s.controls()]
    harmless = len(made)
    for mutant in _mutants(subjects, campaign):
        made.append(mutant)
        progress("mutants made", len(made) - harmless, sum(campaign.counts) * len(campaign.seeds))
    cases = {(subject, model.id): (model, row) for subject, model, row in made}
    examined = _examined(cases, campaign, executor, progress)
    rows = [replace(examined[subject, model.id], kind=row.kind, what=row.what) for subject, model, row in made]
    controls, mutants = rows[:harmless], rows[harmless:]
    caught, alarms = (sum(bool(row.caught_by) for row in rows) for rows in (mutants, controls))
    findings = {
        "A mutant survived.": caught == len(mutants),
        "A control raised an alarm.": not alarms,
        "Nothing was injected.": bool(mutants) or None,
    }
    return MutationReport(
        **concluded(findings),
        injected=len(mutants),
        caught=caught,
        distinct=len({(subject, model.id) for subject, model, _ in made[harmless:]}),
        false_alarms=alarms,
        mutants=mutants,
        controls=controls,
        equivalent=[row for subject in subjects for row in subject.equivalent.values()],
    )


def figures(report: MutationReport) -> dict[str, Any]:
    return {"injected": report.injected, "caught": report.caught, "false_alarms": report.false_alarms}


def mutate(
    workspace: Workspace,
    subjects: Sequence[tuple[Model, str]] = (),
    campaign: Campaign = Campaign(),
    progress: Progress = silent,
) -> MutationReport:
    """Each subject is a model and a sealed level's id. With none, a level of each bundled game is sealed."""
    try:
        campaign = msgspec.convert(msgspec.to_builtins(campaign), Campaign)
    except msgspec.ValidationError as error:
        raise BadInput(f"Give six counts from 0 to 10,000, and up to 100 seeds: {error}.") from error
    with desk(workspace, create=not subjects) as at:
        subjects = subjects or [
            (Model.shipped(name), seal(at.log, workspace.library().find(name), level, counter=counter, cap=cap).id)
            for name, level, counter, cap in BUNDLED
        ]
        loaded = [(at.frozen(model), at.sealed(name)) for model, name in subjects]
        trials = [Trial(running, arena_for(running, *level), at.prover) for running, level in loaded]
        report = judge_mutants(trials, at.sandbox, campaign, available(repeatable=True), progress)
        models, sealed = zip(*((trial.model.id, trial.arena.sealed.id) for trial in trials), strict=True)
        at.log.append(
            MutateReceipt(models=models, sealed=sealed, campaign=campaign, **figures(report), **report.recorded())
        )
    return report
