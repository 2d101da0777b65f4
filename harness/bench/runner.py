"""Runs benchmarks by name, and writes their figures."""

import platform
import tempfile
from collections.abc import Sequence
from pathlib import Path

from harness.bench.measure import Bench, Result, Suite
from harness.discovery import modules_in
from harness.executor import cores
from harness.games.library import Library
from harness.markdown import table
from harness.progress import Progress, silent
from harness.text import suggestion
from ledger.errors import BadInput

HEADER = ("benchmark", "ours", "baseline", "unit", "ratio", "target", "met")


def suites() -> dict[str, Suite]:
    return {name: suite for module in modules_in("harness.bench.suites") for name, suite in module.SUITES.items()}


def bench(
    names: Sequence[str] = (),
    *,
    games: Path | None = None,
    traces: Path | None = None,
    report: Path | None = None,
    progress: Progress = silent,
) -> list[Result]:
    known, results = suites(), []
    for name in names:
        if name not in known:
            raise BadInput(f"There is no benchmark {name!r}. {suggestion(name, known)}")
    if report:
        report.mkdir(parents=True, exist_ok=True)
    for name in names or known:
        with tempfile.TemporaryDirectory(prefix="proofbook-bench-") as scratch:
            found = list(known[name](Bench(Library(games), traces, Path(scratch), progress)))
        if report:
            (report / f"bench-{name}.md").write_text(_markdown(name, known[name], found), encoding="utf-8")
        results += found
    return results


def row(result: Result) -> tuple[str, ...]:
    met = {True: "yes", False: "NO", None: ""}[result.met]
    ours, baseline, ratio = map(_figure, (result.ours, result.baseline, result.ratio))
    return result.name, ours, baseline, result.unit, ratio, result.target or "", met


def _figure(number: float | None) -> str:
    return "" if number is None else f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def _markdown(name: str, suite: Suite, results: list[Result]) -> str:
    machine = f"{platform.system()} {platform.machine()}, {cores()} cores, Python {platform.python_version()}"
    notes = [f"\n{note}" for note in dict.fromkeys(result.note for result in results) if note]
    method = " ".join((suite.__doc__ or "").split())
    return "\n".join(
        [
            f"# bench {name}\n",
            f"{method}\n",
            f"Written by `proofbook bench {name} --report` on {machine}.\n",
            table(HEADER, map(row, results)),
            *notes,
            "",
        ]
    )
