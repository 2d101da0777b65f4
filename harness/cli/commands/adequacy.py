from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from harness.cli.kit import PATH, STATUS_OF, Output, command, progress

if TYPE_CHECKING:
    from pathlib import Path

    from harness.runs.workspace import Workspace

F = TypeVar("F", bound=Callable[..., Any])

_SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)
_TEST_OPTIONS = (
    click.option("--margin", metavar="COST", help="The most play cost that is adequate.  [default: 0.05]"),
    click.option("--confidence", metavar="P", help="Of every interval and bound.  [default: 0.95]"),
    click.option("--simulations", type=int, help="The search budget for a move.  [default: by game]"),
    click.option("--samples", type=int, help="Inferred states searched for a move.  [default: by game]"),
    click.option("--seed", type=int, help="[default: 0]"),
    click.option("--random-games", type=int, help="0 skips a stage.  [default: 300]"),
    click.option("--planner-games", type=int, help="[default: 20]"),
    click.option("--deep-states", type=int, help="[default: 10000]"),
    click.option("--survival-games", type=int, help="[default: 20]"),
    click.option("--rarity-games", type=int, help="[default: 1000 with --measure, else 0]"),
    click.option("--seeds", type=int, help="Of the arena.  [default: 10]"),
    click.option("--games-per-seed", type=int, help="[default: as the margin needs]"),
    click.option("--arms", metavar="paired|independent", help="Whether the arms share streams.  [default: paired]"),
    click.option("--measure", is_flag=True, help="Go on after a rejection, to measure rarity, play cost and danger."),
)


def _test_options(function: F) -> F:
    for option in reversed(_TEST_OPTIONS):
        function = option(function)
    return function


@command("adequacy", cluster=True)
@click.argument("game")
@click.argument("model", metavar="MODEL.py")
@_test_options
@click.option("--estimate", is_flag=True, help="Say how long the arena would take, and record nothing.")
def adequacy(workspace: Workspace, game: str, model: str, estimate: bool, **settings: Any) -> Output:
    """Test whether a world model of a two-player game is good enough to plan with.

    GAME is a .py file, or one of tic-tac-toe, tic-tac-toe-6x6, masked-tic-tac-toe, connect-four, trike, army5x5a,
    army5x5a-material, kuhn, leduc and beacon. The test is registered first. The same command resumes it.

    Example: proofbook adequacy army5x5a-material fixtures/adequacy/army_blind.py
    """
    from harness.adequacy import book

    if estimate:
        forecast = book.Forecast(book.arena_seconds(book.prepare(game, model, **settings)))
        return Output(forecast, [str(forecast)])
    result = book.assess(workspace, game, model, progress=progress, **settings)
    return Output(result, [str(result)], STATUS_OF[result.verdict])


@command("adequacy-size", workspace=False)
@click.argument("game", required=False)
@click.option("--rarity", type=_SHARE, help="The chance that one game shows the flaw.")
@click.option("--confidence", type=_SHARE, default=0.95, show_default=True)
def size(game: str | None, rarity: float | None, confidence: float, ledger: Path) -> Output:
    """Say how many random games a gate needs.

    Give a rarity, to meet a flaw that rare; or a small GAME, to see each of its information sets.

    Example: proofbook adequacy-size --rarity 0.0264
    """
    from harness.adequacy import statistics
    from harness.adequacy.coverage import coverage
    from harness.adequacy.settings import read_code

    if not confidence > 0:  # NaN is within every range of click's.
        raise click.UsageError("--confidence is not a number.")
    if game and rarity is None:
        found = coverage(read_code(game), confidence)
        sets = f"all {found.information_sets:,} information sets (least reach {found.least_reach:.3g})"
        return Output(found, [f"{found.games:,} games see {sets} with confidence {confidence}."])
    if game or not (rarity and rarity >= 1e-300):
        raise click.UsageError("Give either GAME, or a --rarity of 1e-300 or more.")
    games = statistics.games_needed(rarity, confidence)
    return Output({"games": games}, [f"{games:,} games meet the flaw with confidence {confidence}."])


@command("adequacy-paper")
@click.option("--report", type=PATH, metavar="DIR", help="Write the tables and the plot to DIR.")
@click.option("--detection", is_flag=True, help="Instead, count the rejections of each gate over 100 seeds.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Of the headline and its tables.")
@click.option("--shrink", type=click.IntRange(1, 100), default=1, help="Divide the games or seeds by this.")
def paper(workspace: Workspace, report: Path | None, detection: bool, seed: int, shrink: int) -> Output:
    """Reproduce the play-adequacy paper: its headline, its rarity table and Beacon.

    Each experiment is a registered test. The same command resumes them.

    Example: proofbook adequacy-paper --report reports
    """
    from harness.adequacy import paper, paper_report

    data: object
    if detection:
        rows = paper.detection(workspace, 100 // shrink, progress)
        data, files = {"results": rows}, {"adequacy-detection.md": paper_report.detection_markdown(rows)}
    else:
        data = found = paper.reproduce(workspace, seed=seed, shrink=shrink, progress=progress)
        files = {"adequacy.md": paper_report.markdown(found), paper_report.PLOT: paper_report.plot(found)}
    if report:
        report.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (report / name).write_text(text, encoding="utf-8")
    return Output(data, [next(iter(files.values()))])


@command("synthesize")
@click.argument("game")
@click.argument("rules", type=PATH)
@click.option("--llm", required=True, metavar="NAME", help="The LLM that writes the model.")
@click.option("--usd", required=True, metavar="DOLLARS", help="The spend cap.")
@click.option("--prices", type=PATH, metavar="FILE", help="A price list in place of the one that ships.")
@click.option("--out", type=PATH, metavar="MODEL.py", help="Write the model here. It is foreign code.")
@click.option("--repairs", type=int, help="The most rounds after the first.  [default: 5]")
@click.option("--shown-games", type=int, help="Random games for examples and repairs.  [default: 40]")
@click.option("--own-play-games", type=int, help="Each round, add games of the model's own planner.  [default: 0]")
@click.option("--baseline-games", type=int, help="Games against the LLM as a player.  [default: 0]")
@click.option("--max-tokens", type=int, help="For each reply.  [default: 8000]")
@_test_options
def synthesize(workspace: Workspace, game: str, rules: Path, out: Path | None, **settings: Any) -> Output:
    """Have an LLM write a world model from a game's rules, and test it.

    The test is that of `adequacy`, on games that the LLM was not shown. The same command resumes it.

    Example: proofbook synthesize tic-tac-toe fixtures/adequacy/tic_tac_toe.md --llm claude-haiku-4-5 --usd 1
    """
    from harness.adequacy.synthesis.book import synthesize

    if out and (out.exists() or not out.absolute().parent.is_dir()):
        raise click.UsageError(f"--out must name a new file in a folder that exists, which {out} does not.")
    made = synthesize(workspace, game, rules, progress=progress, **settings)
    if out:
        out.write_text(made.code, encoding="utf-8")
    return Output(made, [str(made)], STATUS_OF[made.verdict])


COMMANDS = (adequacy, size, paper, synthesize)
