from __future__ import annotations

from typing import TYPE_CHECKING

import click

from harness.cli.kit import DONE, PATH, REJECTED, Output, command, group, one_line, table

if TYPE_CHECKING:
    from collections.abc import Sequence
    from pathlib import Path

    from harness.agents.priors.keeping import Listed
    from harness.runs.workspace import Workspace


@command("rerun", games=True)
@click.argument("name", metavar="RUN")
def rerun(workspace: Workspace, name: str) -> Output:
    """Re-execute a claude agent's run from its recorded replies, with no key.

    It also shows, for each level, which rows the agent was given and which it added.

    Example: proofbook rerun public-games
    """
    from harness.agents.mind.rerun import rerun_named

    found = rerun_named(workspace, name)
    rows = [(at.game, at.level, ", ".join(at.given) or "-", ", ".join(at.discovered) or "-") for at in found.levels]
    return Output(found, [str(found), *table(("game", "level", "given", "discovered"), rows)])


@command("why", games=True)
@click.argument("name", metavar="[RUN]", required=False)
def why(workspace: Workspace, name: str | None) -> Output:
    """Find and record the cause of each miss of a run, a sealed study or the whole ledger.

    Example: proofbook why first-level
    """
    from harness.agents.ladder.why import why as diagnose

    misses = diagnose(workspace, name)
    return Output({"misses": misses}, [str(miss) for miss in misses] or ["No run has missed."])


@command("tables", games=True)
@click.argument("name", metavar="STUDY")
def tables(workspace: Workspace, name: str) -> Output:
    """Show a sealed study's tables. `audit` recomputes them.

    Example: proofbook tables sealed-study
    """
    from harness.agents.exam.report import view

    found = view(workspace, name)
    return Output(found, [str(found)])


def _rows(rows: Sequence[Listed]) -> Output:
    cells = [(r.name, r.tier, r.status, r.date, r.author, r.game or "any", r.level, r.says[:80]) for r in rows]
    lines = [*table(("name", "tier", "status", "date", "author", "game", "level", "says"), cells)]
    faults = [f"{row.name}: {one_line(row.fault)}" for row in rows if row.fault]
    return Output({"rows": rows}, [*lines, *faults] if rows else ["There are no rows."], REJECTED if faults else DONE)


@command("add", games=True)
@click.argument("file", type=PATH, required=False)
@click.option("--starter", is_flag=True, help="Add the general patterns that ship: model-written hypotheses.")
def add(workspace: Workspace, file: Path | None, starter: bool) -> Output:
    """Add a file's rows, each with the tier that its evidence earns. If one is refused, none is added.

    Example: proofbook priors add rows.toml
    """
    from harness.agents.priors import keeping

    if bool(file) == starter:
        raise click.UsageError("Give either a FILE or --starter.")
    return _rows(keeping.add(workspace, file or keeping.STARTER))


@command("mine", games=True)
@click.argument("narration", type=PATH)
@click.option("--run", metavar="RUN", required=True, help="The play that is narrated: a run, or its registration.")
@click.option("--game", default="", help="Which of its games, if it has several.")
def mine(workspace: Workspace, narration: Path, run: str, game: str) -> Output:
    """Propose rows from a narration and its play. It prints them as a file for `priors add`, and records nothing.

    Example: proofbook priors mine notes.txt --run first-level > rows.toml
    """
    from harness.agents.priors.mining import mine as propose

    found = propose(workspace, narration, run, game)
    return Output(found, [*(f"# Refused. {one_line(reason)}" for reason in found.refused), found.toml()])


@command("check", games=True)
def check(workspace: Workspace) -> Output:
    """Hold every row against its sources and against all recorded play. A row that is contradicted goes on trial.

    Example: proofbook priors check
    """
    from harness.agents.priors import keeping

    return _rows(keeping.check(workspace))


@group("priors", add, mine, check, games=True)
def priors(workspace: Workspace) -> Output:
    """List what agents may be told beforehand, with each row's tier and standing.

    Example: proofbook priors
    """
    from harness.agents.priors import keeping

    return _rows(keeping.listing(workspace))


COMMANDS = (rerun, why, tables, priors)
