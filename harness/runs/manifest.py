"""The manifest: a commit, and the hash of every file in it. Files are hashed, since `git status` can be told to lie."""

import contextlib
import hashlib
import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from harness.games.identity import Identity
from harness.runs.checks import Rule
from harness.runs.receipts import Commit, Tools, unsalted
from ledger.errors import BadInput, CannotCheck, Refused
from ledger.files import NAMES
from ledger.receipts import Digest

if TYPE_CHECKING:
    from git import Repo

_CONVERTIBLE_BYTES = 64 << 20


class Manifest(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    commit: Commit
    registration: str
    files: dict[str, Digest]
    ledger: str
    """The ledger's folder with a closing `/`, if it is inside the repository. The ledger's own files are left out."""
    games: tuple[Identity, ...]
    tools: Tools
    packages: dict[str, str]

    @staticmethod
    def parse(blob: bytes) -> "Manifest":
        try:
            return msgspec.json.decode(unsalted(blob), type=Manifest)
        except (ValueError, RecursionError) as error:
            Rule.MANIFEST.fail(f"Its manifest is malformed: {error}.")


@contextlib.contextmanager
def repository(path: Path) -> Iterator["Repo"]:
    try:
        import git
    except ImportError as error:
        raise CannotCheck("This needs git, which is not installed.") from error
    try:
        with git.Repo(path, search_parent_directories=True) as repo:
            repo.git.update_environment(GIT_NO_REPLACE_OBJECTS="1")
            yield repo
    except (git.InvalidGitRepositoryError, git.NoSuchPathError) as error:
        raise BadInput(f"{path} is not in a git repository. `proofbook init` sets one up.") from error
    except git.GitCommandError as error:
        raise CannotCheck(f"git failed in {path}:{error.stderr}") from error


def folder_within(root: Path, folder: Path | None) -> str:
    inside = folder and folder.resolve().is_relative_to(root) and folder.resolve() != root
    return f"{folder.resolve().relative_to(root).as_posix()}/" if folder and inside else ""


def clean_files(repo: "Repo", ledger: str, untracked_ok: Collection[str]) -> tuple[str, dict[str, str]]:
    """Return the commit that is checked out and its files' hashes, if the tree is exactly that commit."""
    if not repo.head.is_valid():
        raise Refused("The repository has no commit yet. Commit the registration and its files, then register.")
    commit, root = repo.head.commit.hexsha, Path(repo.working_dir)
    objects = _objects(repo, commit)
    files = {path: _hash_file(root / path) for path in objects if not _of_ledger(path, ledger)}
    changed = [path for path, digest in files.items() if not _holds(repo, objects[path], digest)]
    listed = repo.git.ls_files("-z", "--cached", "--others", "--exclude-standard").split("\0")
    new = [path for path in listed if path and path not in objects and not _under(path, [ledger, *untracked_ok])]
    if dirty := sorted({*changed, *new} - _submodules(repo, commit)):
        raise Refused(f"A registration needs a clean tree. Commit, remove or ignore: {_some(dirty)}.")
    return commit, files


def check_tree(manifest: Manifest, root: Path) -> None:
    """Files that were added since do not count, because a run is given only those of its manifest."""
    if changed := [path for path, digest in manifest.files.items() if _hash_file(root / path) != digest]:
        raise Refused(
            f"The tree at {root} differs from the manifest: {_some(changed)}. "
            f"Restore commit {manifest.commit:.12}, or register the change under a new name."
        )


def check_commit(manifest: Manifest, folder: Path) -> None:
    with repository(folder) as repo:
        if repo.git.cat_file("-t", manifest.commit, with_exceptions=False) != "commit":
            raise CannotCheck(f"The repository at {folder} does not have commit {manifest.commit}. Fetch it.")
        objects = _objects(repo, manifest.commit)
        paths = {path for path in objects if not _of_ledger(path, manifest.ledger)} | manifest.files.keys()
        wrong = [
            p for p in sorted(paths) if p not in objects or not _holds(repo, objects[p], manifest.files.get(p, ""))
        ]
    if wrong:
        Rule.COMMIT.fail(f"Commit {manifest.commit:.12} and the manifest differ in {_some(wrong)}.")


def _tree(repo: "Repo", commit: str, kind: str) -> dict[str, str]:
    rows = [row.split("\t", 1) for row in repo.git.ls_tree("-r", "-z", "--full-tree", commit).split("\0") if row]
    return {path: about.split()[2] for about, path in rows if about.split()[1] == kind}


def _objects(repo: "Repo", commit: str) -> dict[str, str]:
    return _tree(repo, commit, "blob")


def _submodules(repo: "Repo", commit: str) -> set[str]:
    return set(_tree(repo, commit, "commit"))


def _holds(repo: "Repo", name: str, digest: str) -> bool:
    """Whether a checkout of this git object can have this SHA-256: as it is, with CRLF, or through Git LFS."""
    stream = repo.odb.stream(bytes.fromhex(name))
    start = stream.read(_CONVERTIBLE_BYTES)
    found = hashlib.sha256(start)
    if stream.size > len(start):
        for chunk in iter(lambda: stream.read(1 << 20), b""):
            found.update(chunk)
        return found.hexdigest() == digest
    return (
        found.hexdigest() == digest
        or hashlib.sha256(start.replace(b"\n", b"\r\n")).hexdigest() == digest
        or (start.startswith(b"version ") and len(start) < 1024 and f"\noid sha256:{digest}\n".encode() in start)
    )


def _hash_file(path: Path) -> str:
    """Empty for a file that cannot be read. A link is hashed as git stores it, by where it points."""
    try:
        if path.is_symlink():
            return hashlib.sha256(os.readlink(bytes(path))).hexdigest()  # noqa: PTH115 - Path would tidy it
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""


def _of_ledger(path: str, ledger: str) -> bool:
    """Only a ledger's own files are left out of a manifest, or any folder could be hidden under that name."""
    return _under(path, [ledger]) and path.removeprefix(ledger) in NAMES


def _under(path: str, folders: Collection[str]) -> bool:
    return path.startswith(tuple(filter(None, folders)))


def _some(paths: list[str]) -> str:
    return ", ".join(paths[:8]) + (f" and {len(paths) - 8} more" if paths[8:] else "")
