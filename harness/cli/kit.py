"""What every command shares: its options, its two forms of output, and its progress bar."""

from __future__ import annotations

import contextlib
import functools
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from harness.progress import NOTE

if TYPE_CHECKING:
    from pathlib import Path

DONE, REJECTED, BAD_INPUT, UNCHECKED = range(4)
STATUS_OF = {"holds": DONE, "rejected": REJECTED, "unchecked": UNCHECKED}


class Output:
    """A command's result: an object for --json (or a function that gives it), lines for people, an exit status."""

    def __init__(
        self, data: object, lines: Iterable[str], status: int = DONE, then: Callable[[], object] | None = None
    ) -> None:
        """A server's `then` runs after the output, until it is interrupted."""
        self.data, self.lines, self.status, self.then = data, lines, status, then


class _PathType(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        from pathlib import Path

        return Path(value).expanduser()


PATH = _PathType()
_JSON = click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON object.")
_LEDGER = click.Option(
    ["--ledger"], type=PATH, metavar="DIR", default="evidence", envvar="PROOFBOOK_LEDGER", show_envvar=True,
    show_default=True, help="The ledger's folder.",
)  # fmt: skip
_GAMES = click.Option(
    ["--games"], type=PATH, metavar="DIR", default="environment_files", envvar="PROOFBOOK_GAMES", show_envvar=True,
    show_default=True, help="Games, laid out as the ARC toolkit does.",
)  # fmt: skip
_CLUSTER = click.Option(["--cluster"], metavar="ADDRESS", help="Do the work on this Ray cluster (see docs/scale.md).")


def command(
    name: str,
    *,
    games: bool = False,
    workspace: bool = True,
    cluster: bool = False,
    cls: type[click.Command] = click.Command,
    **settings: Any,
) -> Callable[[Callable[..., Output | None]], click.Command]:
    """Make a command with --json and --ledger, and perhaps --games and --cluster.

    The function's first argument is a `Workspace` made from those; with `workspace=False` it takes them by name.
    """

    def decorate(function: Callable[..., Output | None]) -> click.Command:
        @functools.wraps(function)
        def callback(as_json: bool, **values: Any) -> int:
            import signal

            signal.signal(signal.SIGTERM, signal.default_int_handler)
            if cluster and (address := values.pop("cluster")) is not None:
                from harness.cluster import connect

                click.get_current_context().with_resource(connect(address, values["ledger"] if workspace else None))
            try:
                output = function(_workspace(values), **values) if workspace else function(**values)
            finally:
                progress.close()
            return _emit(output, as_json) if output else DONE

        made = click.command(name, cls=cls, **settings)(callback)
        made.params += [_LEDGER, *[_GAMES] * games, *[_CLUSTER] * cluster, _JSON]
        return made

    return decorate


def group(name: str, *members: click.Command, **settings: Any) -> Callable[[Callable[..., Output]], click.Command]:
    """A command that has subcommands too. Options given before a subcommand's name are its defaults."""

    def decorate(function: Callable[..., Output]) -> click.Command:
        @functools.wraps(function)
        def alone(*arguments: Any, **values: Any) -> Output | None:
            context = click.get_current_context()
            if not context.invoked_subcommand:
                return function(*arguments, **values)
            context.default_map = {context.invoked_subcommand: context.params}
            return None

        commands = {member.name: member for member in members}
        return command(name, cls=click.Group, invoke_without_command=True, commands=commands, **settings)(alone)

    return decorate


def _workspace(values: dict[str, Path]) -> object:
    from harness.runs.workspace import Workspace

    return Workspace(values.pop("ledger"), values.pop("games", None))


def _emit(output: Output, as_json: bool) -> int:
    if as_json:
        import msgspec

        click.echo(msgspec.json.encode(output.data() if callable(output.data) else output.data, enc_hook=str))
    else:
        for line in output.lines:
            say(line)
    if output.then:
        with contextlib.suppress(KeyboardInterrupt):
            output.then()
    return output.status


def say(text: str, *, err: bool = False) -> None:
    """Text from games, agents and bundles must not steer the terminal."""
    unsafe = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
    click.echo(re.sub(unsafe, lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n")), err=err)


def one_line(value: object) -> str:
    """Nor may it start a line of its own, where it could pass for ours."""
    return str(value).replace("\n", "\\n")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    cells = [list(header), *([one_line("" if cell is None else cell) for cell in row] for row in rows)]
    widths = [min(80, max(map(len, column))) for column in zip(*cells, strict=True)]
    yield from ("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


class _Bar:
    """A `Progress` that appears on stderr once work has taken a second. A log file gets a line every ten."""

    def __init__(self) -> None:
        self._bar: Any = None
        self._what, self._due = "", 0.0

    def __call__(self, what: str, done: int, total: int | None) -> None:
        if what.startswith(NOTE):
            self.close()
            say(what.removeprefix(NOTE), err=True)
            return
        if what != self._what:
            self.close()
            self._what, self._due = what, time.monotonic() + 1
        if self._bar is not None:
            self._bar.update(done - self._bar.n)
        elif time.monotonic() > self._due:
            self._show(done, total)

    def _show(self, done: int, total: int | None) -> None:
        if not sys.stderr.isatty():
            say(f"{self._what}: {done:,}{f' of {total:,}' if total else ''}", err=True)
            self._due = time.monotonic() + 10
            return
        from tqdm import tqdm

        tqdm.monitor_interval = 0  # No thread, since workers are forked.
        self._bar = tqdm(desc=self._what, total=total, initial=done, unit="", leave=False, mininterval=0.2, miniters=1)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar, self._what = None, ""


progress = _Bar()
