"""Checkpoints kept as commits on a git remote that refuses rewrites. Each log has a branch of its own."""

import contextlib
import tempfile
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

import git

from ledger.errors import CannotCheck, Refused, Rejected
from ledger.note import Checkpoint, Note
from ledger.writer import Ledger

_ATTEMPTS, _SECONDS = 4, 120
_ENVIRONMENT = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
    **{f"GIT_{role}_NAME": "proofbook" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "proofbook@localhost" for role in ("AUTHOR", "COMMITTER")},
}


def branch_of(origin: str) -> str:
    return f"refs/heads/proofbook/{sha256(origin.encode()).hexdigest()[:16]}"


def push(log: Ledger, url: str) -> tuple[Checkpoint, bytes]:
    """Return the log's head, and the id of the commit that now holds it."""
    branch = branch_of(log.signer.key.name)
    with _scratch(url) as repo:
        for _ in range(_ATTEMPTS):
            parents = [tip] if (tip := _fetch(repo, url, branch)) else []
            with log.locked():
                head, note = log.checkpoint, log.note
                try:
                    for parent in parents:
                        log.check_extends(_checkpoint_in(repo, parent))
                except Rejected as rejection:
                    raise Refused(f"{url} keeps another history of this log. {rejection}") from rejection
            Path(repo.working_dir, "checkpoint").write_bytes(note)
            blob = repo.git.hash_object("-w", "--no-filters", "checkpoint")
            repo.git.update_index("--add", "--cacheinfo", f"100644,{blob},checkpoint")
            commit = repo.git.commit_tree(repo.git.write_tree(), "--no-gpg-sign", m=f"Size {head.size}", p=parents)
            settings = {"with_exceptions": False, "with_extended_output": True, "kill_after_timeout": _SECONDS}
            failed, _, complaint = repo.git.push("--no-verify", "--", url, f"{commit}:{branch}", **settings)
            if not failed:
                return head, commit.encode()
    raise CannotCheck(f"Cannot push to {url}: {complaint}")


def kept(url: str, origin: str) -> dict[bytes, Checkpoint]:
    """Every checkpoint on the log's branch, by the id of its commit."""
    with _scratch(url) as repo:
        tip = _fetch(repo, url, branch_of(origin))
        return {
            commit.encode(): _checkpoint_in(repo, commit) for commit in (repo.git.rev_list(tip).split() if tip else ())
        }


@contextlib.contextmanager
def _scratch(url: str) -> Iterator[git.Repo]:
    with tempfile.TemporaryDirectory(prefix="proofbook-") as folder, git.Repo.init(folder) as repo:
        repo.git.update_environment(**_ENVIRONMENT)
        try:
            yield repo
        except git.GitCommandError as error:
            raise CannotCheck(f"git cannot reach {url}:{error.stderr}") from error


def _fetch(repo: git.Repo, url: str, branch: str) -> str | None:
    if not repo.git.ls_remote("--", url, branch, kill_after_timeout=_SECONDS):
        return None
    repo.git.fetch("--no-tags", "--", url, branch, kill_after_timeout=_SECONDS)
    return str(repo.git.rev_parse("FETCH_HEAD"))


def _checkpoint_in(repo: git.Repo, commit: str) -> Checkpoint:
    try:
        return Checkpoint.parse(Note.parse((repo.commit(commit).tree / "checkpoint").data_stream.read()).text)
    except (KeyError, Rejected) as error:
        raise CannotCheck(f"Commit {commit} of the remote's branch holds no checkpoint.") from error
