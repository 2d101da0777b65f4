"""Words that the page and the Markdown summary share."""

import os
import shlex
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from harness.audit.case import Options

ANCHORS = {
    "self-signed": "Only the operator's key vouches for this history. A dropped run or a rewrite would not show.",
    "timestamped": "A timestamp shows that this history existed by then. Another history could exist beside it.",
    "witnessed": "A witness that the auditor trusts has cosigned this history, and cosigns no other.",
}


class Command(NamedTuple):
    """The audit that a report shows, as typed into a shell in the folder where the report was made."""

    line: str
    evidence: str


def audit_command(evidence: Path, options: Options) -> Command:
    files = [("--games", options.games), ("--trust", options.trust), ("--repo", options.repo)]
    words = ["proofbook", "audit", _name(evidence)]
    for flag, path in (*files, *(("--since", since) for since in options.since)):
        words += [flag, _name(path)] if path else []
    words += ["--accept-games"] * options.accept_games + ["--thorough"] * options.thorough
    words += ["--require", options.require] if options.require else []
    words += [word for name, outcome in options.expect.items() for word in ("--expect", f"{name}={outcome}")]
    return Command(shlex.join(words), shlex.quote(_name(evidence)))


def _name(path: Path) -> str:
    """An absolute path outside that folder would say nothing to another reader, so only its last part is kept."""
    name = os.path.relpath(path)
    if path.is_absolute() and Path(name).parts[:1] == ("..",):
        name = path.resolve().name
    return f"./{name}" if name.startswith("-") else name


def when(microseconds: int) -> str:
    return f"{datetime.fromtimestamp(0, UTC) + timedelta(microseconds=microseconds):%Y-%m-%d %H:%M:%S} UTC"


def tally(words: Iterable[str]) -> str:
    return ", ".join(f"{number:,} {word}" for word, number in Counter(words).most_common())


def figure(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:,.2f}" if abs(value) >= 1 or not value else f"{value:.3g}"
        case list() | tuple():
            return ", ".join(map(figure, value)) or "none"
    return str(value)
