"""Builds each fixture, tries each forgery on it, and says what the audit made of them."""

import functools
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.claims import Verdict
from harness.discovery import modules_in
from harness.executor import LocalProcesses, Lost, Task
from harness.games.host.client import shared_host
from harness.gate import cases, own_fixtures
from harness.gate import sweep as sweeping
from harness.gate.cases import NOT_RUN, Case
from harness.gate.fixture import Fixture, Stage
from harness.progress import Progress, silent
from harness.text import suggestion
from ledger.errors import BadInput, CannotCheck


@dataclass(frozen=True)
class GateResult:
    forgeries: int
    rejected: int
    """Forgeries that the audit rejected for the expected reason."""
    honest: int
    accepted: int
    doubtful: int
    """Evidence that nobody can judge, for which the audit must say `unchecked`."""
    unchecked: int
    swept: int
    sweep_caught: int
    cases: list[Case]


def fixtures() -> list[Fixture]:
    found = [value for module in modules_in("harness.gate.forgeries") for value in vars(module).values()]
    by_name = {value.name: value for value in found if isinstance(value, Fixture)}
    return sorted(by_name.values(), key=lambda fixture: (fixture.name != "plays", fixture.slow, fixture.name))


def unseen_changes() -> set[str]:
    return {label for fixture in fixtures() for label in fixture.unseen}


def gate(
    *,
    only: Sequence[str] = (),
    slow: bool = False,
    sweep: bool = False,
    own: Path | None = None,
    progress: Progress = silent,
) -> GateResult:
    known = [name for fixture in fixtures() for name in (fixture.name, *(f.name for f in fixture.forgeries))]
    for name in only:
        if name not in known:
            raise BadInput(f"There is no forgery or fixture {name!r}. {suggestion(name, known)}")
    trials = own_fixtures.trials(own) if own else []
    shared_host()
    with tempfile.TemporaryDirectory(prefix="proofbook-gate-") as scratch:
        covered: set[object] = set()
        for fixture in fixtures():
            if only or slow or not fixture.slow:
                trials += _trials(fixture, Path(scratch), only, covered if sweep else None, progress)
        done: dict[int, Case] = {}
        for index, case in LocalProcesses().run([Task(trial, 3600) for _, trial in trials]):
            done[index] = trials[index][0].ended("crashed", case.reason) if isinstance(case, Lost) else case
            progress("cases", len(done), len(trials))
    return _result([done[index] for index in sorted(done)])


def _trials(
    fixture: Fixture, scratch: Path, only: Sequence[str], covered: set[object] | None, progress: Progress
) -> list[tuple[Case, Callable[[], Case]]]:
    forgeries = [f for f in fixture.forgeries if not only or fixture.name in only or f.name in only]
    if not forgeries:
        return []
    progress(f"building {fixture.name}", 0, None)
    stage, honest = Stage(scratch / fixture.name), Case(fixture.name, fixture.name, "honest", Verdict.HOLDS)
    try:
        fixture.build(stage)
    except CannotCheck as failure:
        planned = [honest, *(cases.planned(fixture.name, forgery) for forgery in forgeries)]
        return [(case, functools.partial(case.ended, NOT_RUN, str(failure))) for case in planned]
    anchors = sorted({forgery.anchor for forgery in forgeries})
    trials: list[tuple[Case, Callable[[], Case]]] = [
        (honest, functools.partial(cases.try_honest, honest, stage, anchors))
    ]
    for forgery in forgeries:
        case = cases.planned(fixture.name, forgery)
        trials.append((case, functools.partial(cases.try_forgery, case, stage, forgery)))
    return trials if covered is None else trials + sweeping.trials(fixture, stage, unseen_changes(), covered)


def _result(found: list[Case]) -> GateResult:
    counts = []
    for role in ("forgery", "honest", "doubtful", "sweep"):
        group = [case for case in found if case.role == role]
        counts += [len(group), sum(case.passed for case in group)]
    return GateResult(*counts, cases=found)  # type: ignore[arg-type, misc]
