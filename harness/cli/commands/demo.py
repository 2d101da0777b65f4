from __future__ import annotations

from typing import TYPE_CHECKING

import click

from harness.cli.kit import DONE, PATH, REJECTED, Output, command, one_line, progress

if TYPE_CHECKING:
    from collections.abc import Iterator
    from pathlib import Path

    from harness.demo import Demo


@command("demo", workspace=False)
@click.argument("folder", metavar="[DIR]", type=PATH, default="proofbook-demo")
def demo(folder: Path, ledger: Path) -> Output:
    """Register, run, export and audit, then catch a forgery.

    It plays the bundled games, and leaves the ledger in DIR/evidence.

    Example: proofbook demo
    """
    from harness.demo import demo

    made = demo(folder, progress)
    return Output(made, _describe(made), DONE if made.passed else REJECTED)


def _describe(demo: Demo) -> Iterator[str]:
    from harness.cli.describe import describe_audit, describe_run

    yield f"1. Registered {demo.registration.name} at commit {demo.registration.commit:.12}, before any play.\n"
    yield "2. Played it on the real engine."
    yield from (f"   {line}" for line in describe_run(demo.run))
    yield f"\n3. Exported {demo.bundle}, and audited it as a stranger would."
    yield from (f"   {line.lstrip(chr(10))}" for line in describe_audit(demo.audit, verbose=False))
    yield "\n4. Cut a move from the record, made the score match, and redid each hash and signature with the real key."
    yield f"   {demo.forgery.found}: {one_line(demo.forgery.reason)}"
    yield f"\nThe ledger is in {demo.ledger}. Try: proofbook status --ledger {demo.ledger}"


COMMANDS = (demo,)
