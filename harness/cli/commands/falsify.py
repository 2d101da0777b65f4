from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import click

from harness.cli.kit import DONE, PATH, REJECTED, UNCHECKED, Output, command, one_line, progress, say

if TYPE_CHECKING:
    from collections.abc import Iterator

    from harness.refute.blackboard import Blackboard
    from harness.refute.views import Board, Result
    from harness.runs.workspace import Workspace
    from ledger.writer import Ledger

_SOURCES = ("claim", "example", "picture", "board", "examples", "boards", "chat", "web")
_MOVES = ("challenge", "autopsy", "patch", "cite", "export")


@command("falsify")
@click.argument("claim", metavar="[TEXT | FILE.jsonl]", required=False)
@click.option("--example", metavar="NAME", help="Check a claim of the gallery.")
@click.option("--examples", is_flag=True, help="List the gallery.")
@click.option(
    "--picture", type=PATH, metavar="FILE", help="Transcribe a picture of a claim, and check it if you agree."
)
@click.option("--board", metavar="ID", help="Show an earlier claim's board, or act on it. `last` is the latest.")
@click.option("--boards", is_flag=True, help="List the boards.")
@click.option("--challenge", type=(int, str), metavar="K OBJECTION", help="Object to step K.")
@click.option("--autopsy", is_flag=True, help="Tie the counterexample to a step and a missing assumption.")
@click.option("--patch", metavar="ASSUMPTION", help="Check the claim again with this assumption, as a new claim.")
@click.option("--cite", is_flag=True, help="Add sources that an LLM recalls. They are not checked.")
@click.option("--export", type=PATH, metavar="FILE", help="Write the board as .md, .html or .txt.")
@click.option("--chat", is_flag=True, help="Talk to the blackboard in the terminal.")
@click.option("--web", is_flag=True, help="Serve the blackboard as a page on 127.0.0.1.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="For --web. Default: a free one.")
@click.option(
    "--work", type=click.IntRange(1, 100_000), default=100, metavar="N", show_default=True, help="Work limit."
)
@click.option(
    "--seconds", type=click.IntRange(1, 10**6), default=60, metavar="N", show_default=True, help="For each claim."
)
@click.option("--splits", type=click.IntRange(2, 256), metavar="N", help="Cut a finite domain into at most N cases.")
@click.option("--workers", type=click.IntRange(1, 1024), metavar="N", help="Default: one for each core.")
@click.option(
    "--lean/--no-lean", default=None, help="Lean checks linear integer claims if it is installed. --lean fetches it."
)
@click.option("--usd", default="0", metavar="DOLLARS", show_default=True, help="The most that LLM calls may cost.")
@click.option("--model", "models", metavar="NAME", multiple=True, help="An LLM to use. Repeat it for a chain.")
@click.option("--prices", type=PATH, metavar="FILE", help="A price list, which also names each model's provider.")
def falsify(workspace: Workspace, /, **given: Any) -> Output:
    """Look for a counterexample to a mathematical claim.

    Solvers propose, and exact arithmetic decides. It exits 1 if a claim is refuted, else 3 if one is unknown.

    Example: proofbook falsify "for all integers n >= 0, n^2 + n + 41 is prime" --autopsy
    """
    from pathlib import Path

    from harness.refute import chat, export
    from harness.refute.gallery import EXAMPLES
    from harness.refute.inputs import read_claims

    sources, moves = ([name for name in names if given[name] not in (None, False)] for names in (_SOURCES, _MOVES))
    text = given["claim"] or ""
    file = (
        Path(text).expanduser()
        if text.lower().endswith((".jsonl", ".json", ".ndjson", ".txt")) or text == "/dev/stdin"
        else None
    )
    if len(sources) != 1:
        raise click.UsageError(f"Give a claim, or one of: {', '.join(f'--{name}' for name in _SOURCES[1:])}.")
    if moves and (file or sources[0] not in _SOURCES[:4]):
        raise click.UsageError(f"--{moves[0]} acts on one claim. Give it as text, or with --board ID.")
    if given["examples"]:
        return Output({"examples": EXAMPLES}, chat.gallery())
    if given["export"]:
        export.check_name(given["export"])
    claims, text = read_claims(file) if file else [], chat.example(given["example"]) if given["example"] else text
    log = workspace.writer(create=sources[0] not in ("board", "boards"))
    blackboard = _blackboard(click.get_current_context().with_resource(log), given)
    match sources[0]:
        case "chat":
            return Output({"chat": True}, chat.HELP.splitlines(), then=lambda: _converse(blackboard))
        case "web":
            from harness.refute.web import Page

            page = Page(blackboard, given["port"])
            return Output({"url": page.url}, [f"The blackboard is at {page.url}", "Ctrl-C stops it."], then=page.serve)
        case "boards":
            return Output({"results": blackboard.records.latest(200)}, chat.listing(blackboard))
        case "board":
            return _argue(blackboard, blackboard.records.board(given["board"]), given)
        case "picture":
            from harness.refute.adviser import MAX_PICTURE_BYTES
            from harness.text import read_limited

            text = blackboard.adviser.transcribe(read_limited(given["picture"], MAX_PICTURE_BYTES))
            if not _confirm(text):
                said = "Nothing was checked. If the transcription is right, give it as the claim."
                return Output({"transcription": text, "results": []}, [said], UNCHECKED)
    results = blackboard.check_all(claims) if file else [blackboard.check(text)]
    if not file and results[0].board:
        return _argue(blackboard, blackboard.records.board(results[0].board), given, results[0])
    return Output(_data(blackboard, results), _describe(results), _status(results))


def _blackboard(log: Ledger, given: dict[str, Any]) -> Blackboard:
    from decimal import Decimal, InvalidOperation

    from harness.executor import LocalProcesses, cores
    from harness.llm.prices import MAX_PRICES_BYTES, Prices
    from harness.refute.adviser import Chain
    from harness.refute.blackboard import Blackboard
    from harness.refute.cases import Effort
    from harness.runs.terms import nanousd
    from harness.text import read_limited

    try:
        cap = nanousd(Decimal(given["usd"].removeprefix("$")), "--usd")
    except InvalidOperation as error:
        raise click.UsageError("--usd takes dollars, such as 0.25.") from error
    prices = given["prices"] and Prices.parse(read_limited(given["prices"], MAX_PRICES_BYTES), given["prices"])
    effort = Effort(given["work"], given["seconds"], given["splits"] or 0, LocalProcesses(given["workers"] or cores()))
    return Blackboard(log, effort, Chain.usual(given["models"], cap, prices), lean=given["lean"], progress=progress)


def _argue(blackboard: Blackboard, board: Board, given: dict[str, Any], result: Result | None = None) -> Output:
    from msgspec.structs import replace

    from harness.refute import export

    if given["challenge"]:
        blackboard.challenge(board.id, *given["challenge"])
    if given["autopsy"] and (given["board"] or board.result.counterexample):
        blackboard.autopsy(board.id)
    if given["cite"]:
        blackboard.cite(board.id)
    patched = [] if given["patch"] is None else [blackboard.patch(board.id, given["patch"])]
    board = blackboard.records.board(board.id)
    boards = [replace(board, result=result or board.result), *patched]
    if given["export"]:
        export.write(boards[-1], given["export"])
    results, lines = [each.result for each in boards], [line for each in boards for line in export.lines(each)]
    return Output(_data(blackboard, results) | {"boards": boards}, lines, _status(results))


def _data(blackboard: Blackboard, results: list[Result]) -> dict[str, Any]:
    return {"results": results, "usd": blackboard.adviser.nanousd / 1e9}


def _status(results: list[Result]) -> int:
    verdicts = {result.verdict for result in results}
    return REJECTED if "refuted" in verdicts else UNCHECKED if "unknown" in verdicts else DONE


def _describe(results: list[Result]) -> Iterator[str]:
    from collections import Counter

    for result in results:
        yield one_line(
            f"{result.id}: {result.headline}".removeprefix(": ") + f" (board {result.board})" * bool(result.board)
        )
        yield from (f"  {one_line(line)}" for line in result.lines())
    if results[1:]:
        counts = ", ".join(f"{count} {verdict}" for verdict, count in Counter(each.verdict for each in results).items())
        yield f"{counts}. Lean's kernel has checked {sum(result.kernel_checked for result in results)} of them."


def _confirm(transcription: str) -> bool:
    say(f"The picture reads: {transcription}\nIs that the claim? [y/N] ", err=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _converse(blackboard: Blackboard) -> None:
    from harness.refute.chat import Conversation
    from ledger.errors import Failure

    conversation = Conversation(blackboard, _confirm)
    while True:
        try:
            line = input("> " if sys.stdin.isatty() else "").strip()
            if line.lower() in ("/quit", "/exit"):
                return
            for said in conversation.answer(line) if line else ():
                say(one_line(said))
        except EOFError:
            return
        except (Failure, OSError, UnicodeDecodeError) as failure:
            say(f"Error: {failure}")
        finally:
            progress.close()


COMMANDS = (falsify,)
