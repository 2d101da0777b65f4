"""Sets up a folder in which runs can be registered."""

import os
from dataclasses import dataclass
from pathlib import Path

from harness.data import data_folder
from harness.runs.manifest import folder_within, repository
from ledger.errors import BadInput

EXAMPLE = "first-level.toml"
_OUTPUTS = ("/report.html", "/summary.md", "/gate.xml", "/log.key")
_IGNORED = ("/environment_files/", *_OUTPUTS, ".env", "*.zip", "__pycache__/", ".venv/")
_FALLBACK_AUTHOR = {"NAME": "proofbook", "EMAIL": "proofbook@localhost"}


@dataclass(frozen=True)
class Project:
    folder: Path
    registration: Path
    created: list[str]


def init(folder: Path, ledger: Path = Path("evidence")) -> Project:
    """Add git, a .gitignore and an example registration, and commit what was added. Nothing is overwritten."""
    if folder.is_file():
        raise BadInput(f"{folder} is a file. Name a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with repository(folder):
            pass
    except BadInput:
        start_repository(folder)
    created = []
    for name in (EXAMPLE, "moves/tank.txt"):
        if not (path := folder / "registrations" / name).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes((data_folder("registrations") / name).read_bytes())
            created.append(f"registrations/{name}")
    ignore, inside = folder / ".gitignore", folder_within(folder.resolve(), folder / ledger)
    present = ignore.read_bytes() if ignore.exists() else b""
    wanted = [*([f"/{inside}"] if inside else []), *_IGNORED]
    if missing := [line for line in map(os.fsencode, wanted) if line not in present.splitlines()]:
        ignore.write_bytes(present + b"\n" * (present[-1:] not in b"\n") + b"\n".join(missing) + b"\n")
        created.append(".gitignore")
    if created:
        commit(folder, "Set up proofbook", *created)
    return Project(folder, folder / "registrations" / EXAMPLE, created)


def start_repository(folder: Path) -> None:
    from git import Repo

    Repo.init(folder).close()


def commit(folder: Path, message: str, *paths: str, plain: bool = False) -> None:
    """Commit these paths of `folder`, and nothing else. `plain` leaves out the user's git settings, such as signing."""
    with repository(folder) as repo:
        if plain:
            repo.git.update_environment(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_SYSTEM=os.devnull)
        named = not plain and repo.git.var("GIT_COMMITTER_IDENT", with_exceptions=False)
        author = {
            f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in _FALLBACK_AUTHOR.items()
        }
        files = [str((folder / path).resolve()) for path in paths]
        repo.git.add("--", *files)
        repo.git.commit("--quiet", "--message", message, "--", *files, env={} if named else author)
