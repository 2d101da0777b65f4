"""What an agent's program may see: a copy of its files, its interpreter, and nothing that holds an answer or a key."""

import ast
import hashlib
import os
import posixpath
import re
import shutil
import subprocess
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import harness
from harness import interpreter, sandbox, toolchain
from harness.data import data_folder
from harness.games.catalogue import catalogue
from harness.games.library import BUNDLED
from harness.runs.agent import Layout
from harness.runs.workspace import Workspace
from ledger import files, keys
from ledger.errors import BadInput, Refused

INSIDE = Path("/agent")
_SCRATCH_BYTES = 1 << 30
_NETWORK_FILES = (
    "/etc/resolv.conf",
    "/etc/hosts",
    "/etc/nsswitch.conf",
    "/etc/ssl",
    "/etc/pki",
    "/etc/ca-certificates",
)
_PROBE = "import sys; print(ascii([sys.executable, sys.prefix, sys.base_prefix, sys.path]))"
_PYTHON = re.compile(r"(python|pypy)[0-9.]*t?")


@dataclass(frozen=True)
class Program:
    path: str
    needs: tuple[Path, ...] = ()


def find_program(name: str, folders: Sequence[Path], copied: Collection[str]) -> Program:
    """`folders` are where a relative path is looked for, the agent's own first."""
    if "/" in name and posixpath.normpath(name) in copied:
        return Program(name)
    places = [str(folder / Path(name).expanduser()) for folder in folders] if "/" in name else [name]
    if not (found := next(filter(None, map(shutil.which, places)), None)):
        raise BadInput(f"agent.command: there is no program {name!r} that can be run.")
    path = Path(os.path.abspath(found))  # noqa: PTH100 - a virtual environment is known by its unresolved path
    if _PYTHON.fullmatch(path.name):
        return _python(path, folders[0])
    if (path.parents[1] / "pyvenv.cfg").exists():
        return Program(str(path), _python(path.with_name("python"), folders[0]).needs)
    prefix = path.parents[1]
    packaged = (prefix / "conda-meta").is_dir() or (prefix / "include" / "node").is_dir()
    return Program(str(path), (prefix if packaged else path,))


def _python(path: Path, folder: Path) -> Program:
    """Asked, since it may be a version manager's shim."""
    try:
        said = subprocess.run([path, "-E", "-c", _PROBE], cwd=folder, capture_output=True, timeout=60, check=True)
        executable, prefix, base, searched = ast.literal_eval(said.stdout.splitlines()[-1].decode())
    except (OSError, subprocess.SubprocessError, ValueError, SyntaxError, IndexError) as error:
        raise BadInput(f"agent.command: {path} does not start as a Python interpreter.") from error
    packages = [Path(entry) for entry in searched if entry.endswith(("site-packages", "dist-packages"))]
    links = [Path(executable)]
    while links[-1].is_symlink():
        links.append(Path(os.path.normpath(links[-1].parent / links[-1].readlink())))
    aliases = [link.parents[1] for link in links if link.parents[1].resolve() == Path(base).resolve()]
    folders = [Path(prefix), Path(base), Path(base).resolve(), *aliases, *packages]
    loose = [link for link in links if not any(map(link.is_relative_to, (*folders, *map(Path, sandbox.SYSTEM))))]
    if prefix == base:
        executable, loose = str(links[-1]), []
    return Program(executable, tuple(dict.fromkeys([*folders, *loose])))


def own_files(layout: Layout, folder: str, root: Path, workspace: Workspace, *, opaque: bool) -> dict[str, str]:
    """The manifest's files that the agent gets: by their paths in its folder, their paths in the repository."""
    sources = {identity.sha256 for identity in (*catalogue().public, *catalogue().bundled)}
    games = [copy.folder.resolve() for copy in workspace.library().copies]
    barred = [root / posixpath.dirname(path) for path in layout.files if posixpath.basename(path) == files.PACK]
    barred += [*games, *(place for place in _private(workspace) if not root.is_relative_to(place))]
    sources |= {layout.files[path] for path in layout.files if path.endswith(".py") and (root / path).parent in games}
    chosen = {}
    for path, digest in layout.files.items():
        name, parts = posixpath.relpath(path, folder or "."), path.split("/")
        secret = parts[-1] in (".env", ".envrc") or (parts[-1].startswith(".env.") and parts[-1] != ".env.example")
        answers = digest in sources or "environment_files" in parts or any(map((root / path).is_relative_to, barred))
        if not (name.startswith("../") or secret or answers or (opaque and path == layout.registration)):
            chosen[name] = path
    return chosen


def copy_files(chosen: Mapping[str, str], layout: Layout, root: Path, folder: Path) -> None:
    """A folder that is there already is a resumed run's, and is left as the agent left it."""
    if folder.exists():
        return
    draft = folder.with_suffix(".draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    for name, path in chosen.items():
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(root / path, draft / name, follow_symlinks=False)
        if not (draft / name).is_symlink() and _digest(draft / name) != layout.files[path]:
            raise Refused(f"{path} was changed during the launch.")
    draft.rename(folder)


def clear_copies(chosen: Mapping[str, str], layout: Layout, folder: Path) -> None:
    """Leave only what the agent wrote. No link is followed."""
    for place, _, names in os.walk(folder, topdown=False):
        for path in (Path(place, name) for name in names):
            original = chosen.get(path.relative_to(folder).as_posix())
            if original and not path.is_symlink() and path.is_file() and _digest(path) == layout.files[original]:
                path.unlink()
        if not any(Path(place).iterdir()):
            Path(place).rmdir()


def policy(
    visible: Sequence[Path], folder: Path | None, root: Path, workspace: Workspace, *, network: bool
) -> sandbox.Policy:
    own_python = [interpreter.PYTHON, *interpreter.libraries()]
    private = _private(workspace)
    for path in visible:
        if Path.home().resolve().is_relative_to(path.resolve()) or any(map(path.resolve().is_relative_to, private)):
            raise Refused(f"The agent may not see {path}: it would show your home, the games, the ledger or a key.")
    system = list(map(Path, sandbox.SYSTEM))
    read = [path for path in dict.fromkeys([*visible, *own_python]) if not any(map(path.is_relative_to, system))]
    # What lies within a folder that is hidden for being the repository is shown again.
    read += [path for path in visible if path.is_relative_to(root) and path not in read]
    read += map(Path, _NETWORK_FILES if network else ())
    installed = [found.parents[1].resolve() for path in visible for found in path.glob("harness/games/bundled")]
    hidden = list(_aliases([*system, *read], [*private, root, *installed]))
    return sandbox.Policy(
        read,
        hide=hidden,
        write_at={INSIDE: folder} if folder else {},
        folder=INSIDE if folder else Path("/tmp"),
        scratch_bytes=_SCRATCH_BYTES,
        shared_memory=True,
        network=network,
    )


def _private(workspace: Workspace) -> list[Path]:
    named = os.environ.get("PROOFBOOK_GAMES")
    places = [workspace.ledger, workspace.games, workspace.keys, keys.default_folder().parent, named and Path(named)]
    places += [BUNDLED, Path(harness.__path__[0]), data_folder("registrations") / "moves", data_folder("fixtures")]
    return [place.resolve() for place in (*places, toolchain.cache_folder() / "packages") if place and place.is_dir()]


def _aliases(mounts: Sequence[Path], secrets: Sequence[Path]) -> Iterator[Path]:
    """Where each secret would show within the sandbox."""
    for mount in mounts:
        real = mount.resolve()
        yield from (mount / secret.relative_to(real) for secret in secrets if secret.is_relative_to(real))


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
