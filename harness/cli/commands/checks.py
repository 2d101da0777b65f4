from __future__ import annotations

from typing import TYPE_CHECKING

import click

from harness.cli.kit import DONE, PATH, REJECTED, UNCHECKED, Output, command, progress, table

if TYPE_CHECKING:
    from pathlib import Path


@command("gate", workspace=False)
@click.option("--only", metavar="NAME", multiple=True, help="Just this forgery, or those of this fixture.")
@click.option("--all", "everything", is_flag=True, help="Add the slow fixtures, such as those that need Lean.")
@click.option("--sweep", is_flag=True, help="Also change every field, and drop, repeat and swap every receipt.")
@click.option("--fixtures", "own", type=PATH, metavar="DIR", help="Add your own evidence (see docs/gate.md).")
@click.option("--junit", type=PATH, metavar="FILE.xml", help="Write the results as JUnit XML.")
@click.option("--report", type=PATH, metavar="FILE.md", help="Write the results as a Markdown table.")
@click.option("--ci-snippet", is_flag=True, help="Print a GitHub Actions job, and run nothing.")
def gate(
    only: tuple[str, ...],
    everything: bool,
    sweep: bool,
    own: Path | None,
    junit: Path | None,
    report: Path | None,
    ci_snippet: bool,
    ledger: Path,
) -> Output:
    """Test the audit against a forger who holds the key.

    It passes only if each forgery is rejected for the expected reason, and each honest fixture is accepted.

    Example: proofbook gate --junit gate.xml
    """
    from harness.gate import reports
    from harness.gate.runner import gate

    if ci_snippet:
        return Output({"snippet": reports.ci_snippet()}, [reports.ci_snippet()])
    result = gate(only=only, slow=everything, sweep=sweep, own=own, progress=progress)
    for path, render in ((junit, reports.junit), (report, reports.markdown)):
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(render(result), encoding="utf-8")
    failed = [case for case in result.cases if not case.passed]
    status = DONE if not failed else UNCHECKED if all(case.found == "not run" for case in failed) else REJECTED
    return Output(result, reports.terminal(result), status)


@command("bench", workspace=False)
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option(
    "--games", type=PATH, metavar="DIR", envvar="PROOFBOOK_GAMES", default="environment_files", help="Real games."
)
@click.option("--traces", type=PATH, metavar="DIR", help="JSON files with `game_id` and `actions`, to play on them.")
@click.option("--report", type=PATH, metavar="DIR", help="Write each benchmark's figures to DIR/bench-NAME.md.")
def bench(names: tuple[str, ...], games: Path, traces: Path | None, report: Path | None, ledger: Path) -> Output:
    """Measure proofbook beside its peers and its physical limits.

    Example: proofbook bench record verify replay
    """
    from harness.bench.runner import HEADER, bench, row

    results = bench(names, games=games, traces=traces, report=report, progress=progress)
    notes = dict.fromkeys(result.note for result in results if result.note)
    return Output({"results": results}, [*table(HEADER, map(row, results)), *notes])


COMMANDS = (gate, bench)
