from __future__ import annotations

from typing import TYPE_CHECKING

import click

from harness.cli.kit import DONE, UNCHECKED, Output, command, one_line

if TYPE_CHECKING:
    from pathlib import Path

    from harness.runs.workspace import Workspace


@command("doctor", games=True)
@click.option("--install", is_flag=True, help="Fetch and build the sandbox, the engine and Lean, for use offline.")
def doctor(workspace: Workspace, install: bool) -> Output:
    """Say what is installed, and what each missing part would enable.

    With --install, it exits 3 if a tool could not be made to work.

    Example: proofbook doctor --install
    """
    from harness.doctor import doctor

    parts, lines = doctor(workspace, install=install), []
    for part in parts:
        lines.append(f"{'ok' if part.present else 'missing':<8} {part.name:<14} {one_line(part.detail)}")
        lines += [] if part.present else [f"{'':<23} Enables: {part.enables}", f"{'':<23} {part.advice}"]
    failed = install and any(part.installable and not part.present for part in parts)
    return Output({"parts": parts}, lines, UNCHECKED if failed else DONE)


@command("completion", workspace=False)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
def completion(shell: str, ledger: Path) -> Output:
    """Print the script that completes commands, options and registrations in a shell.

    Example: eval "$(proofbook completion bash)"
    """
    from click.shell_completion import BashComplete, FishComplete, ZshComplete

    kind = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}[shell]
    script = kind(click.get_current_context().find_root().command, {}, "proofbook", "_PROOFBOOK_COMPLETE").source()
    return Output({"script": script}, [script])


COMMANDS = (doctor, completion)
