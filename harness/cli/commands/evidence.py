from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from harness.cli.kit import PATH, STATUS_OF, Output, command, progress, table

if TYPE_CHECKING:
    from collections.abc import Callable
    from pathlib import Path

    from harness.runs.workspace import Workspace

_LEVELS = ("self-signed", "timestamped", "witnessed")
_OUTCOMES = ("hit", "falsified", "inconclusive", "retired")


@command("export")
@click.argument("file", metavar="FILE.zip", type=PATH)
@click.option("--only", metavar="NAME", multiple=True, help="Withhold the files and frames of other registrations.")
@click.option("--with-games", is_flag=True, help="Include the sources of private games.")
@click.option("--receipt", type=int, metavar="N", help="Write just this receipt, as a tlog-proof.")
def export(workspace: Workspace, file: Path, only: tuple[str, ...], with_games: bool, receipt: int | None) -> Output:
    """Write the evidence as one file for an auditor.

    A bundle always holds the whole log, so no run can be left out of it.

    Example: proofbook export evidence.zip
    """
    from harness.audit.export import export, export_receipt

    if receipt is not None:
        export_receipt(workspace, file, receipt)
        return Output({"path": file, "receipt": receipt}, [f"Wrote the proof of receipt {receipt} to {file}."])
    made = export(workspace, file, only=only, with_games=with_games, progress=progress)
    lines = [f"Wrote {file}: {made.receipts:,} receipts in {made.size:,} bytes."]
    lines += [f"Includes {what}." for what in made.includes] + [f"Withholds {what}." for what in made.withholds]
    return Output(made, lines)


def _expectations(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    expected = {name: outcome.lower() for name, _, outcome in (value.partition("=") for value in values)}
    if len(expected) != len(values) or not set(expected.values()) <= set(_OUTCOMES):
        raise click.BadParameter(f"write NAME=OUTCOME once for each name, with one of: {', '.join(_OUTCOMES)}.")
    return expected


_AUDITORS_OPTIONS = (
    click.option(
        "--expect", metavar="NAME=hit", multiple=True, callback=_expectations, help="Reject any other outcome."
    ),
    click.option(
        "--games", type=PATH, metavar="DIR", envvar="PROOFBOOK_GAMES", help="Your own copies of private games."
    ),
    click.option("--accept-games", is_flag=True, help="Run the operator's own games, in the sandbox."),
    click.option("--trust", type=PATH, metavar="FILE", help="The log's key, and the witnesses that you trust."),
    click.option(
        "--since", type=PATH, metavar="CHECKPOINT", multiple=True, help="A checkpoint that the log must extend."
    ),
    click.option("--require", type=click.Choice(_LEVELS, case_sensitive=False), help="Reject a weaker anchor."),
    click.option("--repo", type=PATH, metavar="DIR", help="Check each manifest against this git repository."),
    click.option("--thorough", is_flag=True, help="Check everything where a sample is the default."),
    click.option(
        "--seconds", type=click.FloatRange(0, 1e6, min_open=True), default=3600, help="The limit for each claim."
    ),
)


def _as_auditor(function: Callable[..., Output]) -> Callable[..., Output]:
    for option in reversed(_AUDITORS_OPTIONS):
        function = option(function)
    return function


@command("audit", workspace=False, cluster=True)
@click.argument("evidence", metavar="[FILE.zip]", type=PATH, required=False)
@click.option("--only", metavar="ID", multiple=True, help="Check this name or id, and what it rests on.")
@_as_auditor
@click.option("--keep", type=PATH, metavar="CHECKPOINT", help="If it holds, save the checkpoint for a later --since.")
@click.option("--attest", type=PATH, metavar="FILE", help="Write the verdict as a signed in-toto statement.")
@click.option("--verbose", "-v", is_flag=True, help="List every claim, with what was checked.")
def audit(
    evidence: Path | None, ledger: Path, keep: Path | None, attest: Path | None, verbose: bool, **options: Any
) -> Output:
    """Recompute every claim in a bundle or a ledger.

    It verifies the log, replays every action on the engine, and recomputes every outcome and score. It needs no key.

    Example: proofbook audit evidence.zip --expect first-level=hit
    """
    from harness.audit.auditor import audit
    from harness.audit.case import Options
    from harness.cli.describe import describe_audit
    from harness.executor import available

    if keep or attest:
        from harness.audit import attestation

        attestation.check_outputs(keep, attest)
    executor = available(memory_bytes=Options.memory_bytes, repeatable=True)
    report = audit(evidence or ledger, Options(**options), executor=executor, progress=progress)
    if keep or attest:
        attestation.save(report, keep, attest)
    return Output(report, describe_audit(report, verbose), STATUS_OF[report.verdict])


@command("report", workspace=False, cluster=True)
@click.argument("files", metavar="[FILE.zip] [FILE.html] [FILE.md]", type=PATH, nargs=-1)
@click.option("--markdown", is_flag=True, help="Print the summary for a pull request.")
@click.option("--live", is_flag=True, help="Serve the report on 127.0.0.1, and follow the ledger as it grows.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="For --live. By default, any that is free.")
@_as_auditor
def report(files: tuple[Path, ...], markdown: bool, live: bool, port: int, ledger: Path, **options: Any) -> Output:
    """Audit the evidence, and write a report to read.

    It is one HTML file with a replay viewer, report.html by default. A name that ends in .md gets a short summary.
    Name a bundle to report on that, in place of the ledger. The exit status is the audit's.

    Example: proofbook report report.html summary.md
    """
    from harness.audit.case import Options
    from harness.report.reporting import report

    bundles = [file for file in files if file.suffix.lower() == ".zip"]
    if bundles[1:]:
        raise click.UsageError("A report is of one bundle.")
    evidence, outputs = bundles[0] if bundles else ledger, [file for file in files if file not in bundles]
    if live:
        if outputs or markdown:
            raise click.UsageError("--live writes no file, and prints no summary.")
        from harness.report.live import live as serving

        serve = serving(evidence, port=port, options=Options(**options), progress=progress)
        served = click.get_current_context().with_resource(serve)
        return Output({"url": served.url}, [f"Open {served.url}", "Ctrl-C stops it."], then=served.follow)
    names = outputs if outputs or markdown else ["report.html"]
    made = report(evidence, *names, options=Options(**options), progress=progress)
    lines = [f"{made.headline} Anchor: {made.anchor}.", *(f"Wrote {path}" for path in made.paths)]
    if not made.complete:
        lines.append("It has the frames of the newest receipts only. `proofbook report --live` serves them all.")
    return Output(made, [made.markdown.rstrip()] if markdown else lines, STATUS_OF[made.verdict])


@command("query")
@click.argument("sql")
@click.option("--output", "-o", type=PATH, metavar="FILE", help="Write the rows to FILE.csv or FILE.parquet.")
def query(workspace: Workspace, sql: str, output: Path | None) -> Output:
    """Read the ledger with SQL, through DuckDB.

    One SELECT, which can reach no file and no network. `SHOW TABLES` lists what there is.

    Example: proofbook query "SELECT name, outcome, score FROM runs"
    """
    from harness.audit.query import query, save_query

    if output:
        save_query(workspace, sql, output)
        return Output({"path": output}, [f"Wrote {output}"])
    found = query(workspace, sql)
    return Output(lambda: {"rows": found.objects()}, table(found.columns, found.rows))


COMMANDS = (export, audit, report, query)
