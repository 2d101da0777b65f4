from __future__ import annotations

from typing import TYPE_CHECKING

import click

from harness.cli.kit import DONE, PATH, REJECTED, Output, command, one_line, progress

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from pathlib import Path

    from harness.demo import Demo


@command("demo", workspace=False)
@click.argument("folder", metavar="[DIR]", type=PATH, default="proofbook-demo")
@click.option("--full", is_flag=True, help="Also seal, certify, transfer, mutate and gate. It fetches Lean (776 MB).")
def demo(folder: Path, full: bool, ledger: Path) -> Output:
    """Register, run, catch a forgery, audit and report.

    It plays the bundled games, and leaves the ledger in DIR/evidence and the report in DIR/report.html.

    Example: proofbook demo
    """
    from harness.demo import demo

    made = demo(folder, progress, full=full)
    return Output(made, _describe(made), DONE if made.passed else REJECTED)


def _describe(demo: Demo) -> Iterator[str]:
    from harness.cli.describe import describe_audit, describe_run

    registration, forgery = demo.registration, demo.forgery
    steps: list[tuple[str, Iterable[str]]] = [
        (f"Registered {registration.name} at commit {registration.commit:.12}, before any play.", []),
        ("Played it on the real engine.", describe_run(demo.run)),
        (
            "Cut a move from a copy, made the score match, and redid each hash and signature with the real key.",
            [f"{forgery.found}: {one_line(forgery.reason)}"],
        ),
        *((step.title, step.said.splitlines()) for step in demo.steps),
        (f"Exported {demo.bundle}, and audited it as a stranger would.", describe_audit(demo.audit, verbose=False)),
    ]
    for number, (title, lines) in enumerate(steps, 1):
        yield f"{number}. {title}"
        yield from (f"   {line.lstrip(chr(10))}" for line in lines)
        yield ""
    yield f"The ledger is in {demo.ledger}. Try: proofbook status --ledger {demo.ledger}"
    yield f"Open the report: {demo.report.absolute()}"


COMMANDS = (demo,)
