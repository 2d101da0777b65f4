"""The agent that is any program, which talks to the harness as it would to the ARC service and to a model's API."""

import contextlib
import os
import posixpath
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from harness import sandbox
from harness.llm.secrecy import looks_secret
from harness.runs.agent import Layout, Materials, OutOfTime, Table
from harness.runs.session import Session
from harness.serving import jail
from harness.serving.footprint import Footprint
from harness.serving.process import Printed, supervised, supervisor_command
from harness.serving.settings import Served
from harness.text import suggestion
from ledger.errors import BadInput, CannotCheck, Refused

_NEVER_PASSED = ("ARC_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY")
_SCRIPTS = (".py", ".sh", ".js", ".mjs")
_SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
_Mebibytes = Annotated[int, Meta(ge=1, le=10**9)]


@dataclass(frozen=True)
class _Prepared:
    root: Path
    files: dict[str, str]
    program: jail.Program
    visible: list[Path]


class Command(Served, frozen=True, kw_only=True):
    command: Annotated[tuple[str, ...], Meta(min_length=1)]
    folder: str = "."
    """What is copied and run in, from the registration's folder."""
    files: tuple[str, ...] | None = None
    """If given, it gets only these files and folders of `folder`, and the files that `command` names."""
    env: dict[str, str] = {}
    pass_env: tuple[str, ...] = ()
    read: tuple[str, ...] = ()
    network: bool = False
    sandbox: bool = True
    memory_mib: _Mebibytes = 16_384
    disk_mib: _Mebibytes = 16_384

    @property
    def unconfined(self) -> bool:
        return self.network or not self.sandbox

    def named_files(self, layout: Layout) -> dict[str, str]:
        """By their paths in its folder, their paths in the repository."""
        below = {posixpath.relpath(path, self._folder(layout)): path for path in layout.files}
        below = {name: path for name, path in below.items() if not name.startswith("../")}
        named = {name: below[name] for name in map(posixpath.normpath, self.command) if name in below}
        for entry in map(posixpath.normpath, self.files or ()):
            found = {name: path for name, path in below.items() if entry == "." or f"{name}/".startswith(f"{entry}/")}
            if not found:
                raise BadInput(
                    f"agent.files: git has no {entry[:80]} in the agent's folder. {suggestion(entry, below)}"
                )
            named |= found
        return named

    def read_paths(self, root: Path, layout: Layout) -> list[Path]:
        return [Path(os.path.normpath(root / layout.folder / Path(path).expanduser())) for path in self.read]

    def _folder(self, layout: Layout) -> str:
        return posixpath.normpath(posixpath.join(layout.folder, self.folder))

    def preflight(self, materials: Materials) -> None:
        prepared = self._prepare(materials)
        if self.sandbox:  # Its mounts are tried too, so that a run is not used up on them.
            with supervised(self._line(prepared, materials, None), prepared.root):
                pass

    def play(self, table: Table, materials: Materials, *, again: bool = False) -> None:
        """With `again`, its folder is left whole for another launch."""
        from harness.serving.server import Server

        assert isinstance(table, Session)
        assert materials.workspace
        prepared, layout = self._prepare(materials), materials.layout
        folder = materials.workspace.local("work", table.state.id).resolve()
        jail.copy_files(prepared.files, layout, prepared.root, folder)
        deadline = time.monotonic() + self.seconds
        with supervised(self._line(prepared, materials, folder), folder) as child:
            server = Server(table, child.listener, opaque=self.opaque, stands_for=layout.stands_for)
            printed = Printed(table.record, server.redact)
            footprint = Footprint(child.pid, folder, memory_mib=self.memory_mib, disk_mib=self.disk_mib)
            with server.running():
                child.start(
                    [prepared.program.path, *self.command[1:]], self._environment(prepared) | server.environment
                )
                status = child.follow(
                    printed,
                    lambda: server.spent() or time.monotonic() > deadline or (self.sandbox and footprint.exceeded()),
                )
        table.check_whole()
        with contextlib.suppress(OSError):
            jail.clear_copies({} if again else prepared.files, layout, folder)
        if footprint.excess:
            raise ChildProcessError(f"{self.command[0]} was stopped: {footprint.excess}.")
        if status is None and time.monotonic() > deadline:
            raise OutOfTime
        if status and not (server.desk.finished and server.desk.refusals):
            last = printed.tail.decode(errors="replace").strip().rpartition("\n")[2]
            raise ChildProcessError(f"{self.command[0]} exited with status {status}. {last}")

    def _prepare(self, materials: Materials) -> _Prepared:
        assert materials.repository
        assert materials.workspace
        root, layout = materials.repository.resolve(), materials.layout
        folder = self._folder(layout)
        if folder.startswith(("..", "/")) or not (root / folder).is_dir():
            raise BadInput(f"agent.folder: {self.folder!r} is no folder of the repository.")
        words = (*self.command, *self.read, *self.env, *self.env.values())
        if any("\0" in word for word in words) or any("=" in name for name in self.env):
            raise BadInput("A command, a path or a variable of the agent holds a character that none can have.")
        if barred := [name for name in self.pass_env if name in _NEVER_PASSED]:
            raise BadInput(f"agent.pass_env: {barred[0]} is never given to an agent. It gets a token in its place.")
        files = jail.own_files(layout, folder, root, materials.workspace, opaque=self.opaque)
        if self.files is not None:
            allowed, files = files, self.named_files(layout)
            if held_back := sorted(files.keys() - allowed.keys()):
                raise Refused(f"The agent may not have {held_back[0]}: it holds a game, an answer or a secret.")
        script = next(iter(self.command[1:]), "")
        named = script.endswith(_SCRIPTS) and not script.startswith(("-", "/"))
        if named and posixpath.normpath(script) not in files:
            raise BadInput(
                f"agent.command: {script} is not among the agent's files in git. {suggestion(script, files)}"
            )
        program = jail.find_program(self.command[0], [root / folder, root], files)
        read = self.read_paths(root, layout)
        if absent := [path for path in read if not path.exists()]:
            raise BadInput(f"agent.read: there is no {absent[0]}.")
        return _Prepared(root, files, program, [*program.needs, *read])

    def _line(self, prepared: _Prepared, materials: Materials, folder: Path | None) -> list[str]:
        if not self.sandbox:
            return supervisor_command()
        if not (found := sandbox.find()):
            raise CannotCheck(
                "An agent's command runs in a sandbox, and bubblewrap does not work here. Use Linux with unprivileged "
                "user namespaces, or register it with agent.sandbox = false, which the audit shows."
            )
        assert materials.workspace
        policy = jail.policy(prepared.visible, folder, prepared.root, materials.workspace, network=self.network)
        return found.wrap(supervisor_command(), policy)

    def _environment(self, prepared: _Prepared) -> dict[str, str]:
        inherited = {name: value for name, value in os.environ.items() if not looks_secret(name)}
        user_packages = [
            str(path) for path in prepared.program.needs if path.is_relative_to(Path.home() / ".local/lib")
        ]
        if self.sandbox:
            inherited = {"HOME": "/tmp", "USER": "agent", "LANG": "C.UTF-8", "PATH": _SYSTEM_PATH}
            inherited |= {"PYTHONUSERBASE": str(Path.home() / ".local")} if user_packages else {}
        path = f"{Path(prepared.program.path).parent}{os.pathsep}{inherited.get('PATH', _SYSTEM_PATH)}"
        passed = {name: os.environ[name] for name in self.pass_env if name in os.environ}
        return inherited | {"PATH": path, "PYTHONUNBUFFERED": "1"} | passed | self.env


KIND = "command", Command
