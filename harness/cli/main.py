"""The `proofbook` command: dispatch, and the exit status of each kind of failure."""

import io
import sys
from typing import NoReturn

import click

from harness import __version__
from harness.cli.kit import BAD_INPUT, REJECTED, UNCHECKED, say
from harness.discovery import modules_in
from ledger.errors import BadInput, CannotCheck, Failure


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(__version__, prog_name="proofbook")
def cli() -> None:
    """Register ARC-AGI-3 runs before they happen, and recompute every claim from the logs.

    Exit status: 0 done or holds; 1 rejected, refuted or refused; 2 bad input; 3 could not check.

    Example: proofbook demo
    """


for _module in modules_in("harness.cli.commands"):
    for _command in _module.COMMANDS:
        cli.add_command(_command)


def main(arguments: list[str] | None = None) -> NoReturn:
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A terminal's encoding may lack a character.
    try:
        sys.exit(cli.main(arguments, "proofbook", standalone_mode=False) or 0)
    except click.ClickException as error:
        if "--json" not in arguments:
            error.show()
            sys.exit(BAD_INPUT)
        message, status = error.format_message(), BAD_INPUT
    except click.Abort:
        message, status = "Interrupted.", UNCHECKED
    except Failure as failure:
        message = str(failure)
        status = (
            BAD_INPUT if isinstance(failure, BadInput) else UNCHECKED if isinstance(failure, CannotCheck) else REJECTED
        )
    except OSError as error:
        message, status = f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}", UNCHECKED
    if "--json" in arguments:
        import json

        click.echo(json.dumps({"error": message}))
    else:
        say(f"Error: {message}", err=True)
    sys.exit(status)
