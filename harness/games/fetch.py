"""Downloads the public games from the ARC service, and keeps only those that match the catalogue."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from urllib.parse import urlsplit

from harness.games.catalogue import catalogue
from harness.games.identity import MAX_SOURCE_BYTES, Identity, short_id
from harness.games.library import Library
from harness.llm.upstream import is_loopback
from harness.progress import Progress, silent
from harness.text import suggestion
from ledger import http
from ledger.errors import BadInput, CannotCheck
from ledger.files import replacing

SERVICE = "https://three.arcprize.org"


@dataclass
class Fetched:
    folder: Path
    downloaded: list[str] = field(default_factory=list)
    present: list[str] = field(default_factory=list)
    mismatched: list[str] = field(default_factory=list)
    """The service sent a source with another hash than the catalogue's. It was not saved."""
    unavailable: list[str] = field(default_factory=list)


def service_url() -> str:
    url = (os.environ.get("ARC_BASE_URL", "").strip() or SERVICE).rstrip("/")
    is_loopback(url, "ARC_BASE_URL")  # It refuses what is no URL.
    if urlsplit(url).password is not None:  # The address goes into receipts and messages.
        raise BadInput("ARC_BASE_URL may hold no password. The service's key belongs in ARC_API_KEY.")
    return url


def public_games(names: Sequence[str]) -> list[Identity]:
    public = catalogue().public
    for name in names:
        if catalogue().named(name) not in public:
            raise BadInput(f"{name!r} is not a public game. {suggestion(name, (short_id(game.id) for game in public))}")
    return [game for game in public if not names or game in map(catalogue().named, names)]


def fetch(
    folder: Path, key: str, games: Sequence[Identity], service: str = SERVICE, progress: Progress = silent
) -> Fetched:
    result, library = Fetched(folder), Library(folder)
    for done, game in enumerate(games):
        progress("games", done, len(games))
        if library.holding(game):
            result.present.append(game.id)
            continue
        if not (key := key.strip()) or not (key.isascii() and key.isprintable()):
            raise BadInput("Set ARC_API_KEY to your key from the ARC Prize site.")
        url = f"{service.rstrip('/')}/api/games/{game.id}/source"
        status, source = http.request("GET", url, headers={"X-API-Key": key}, limit=MAX_SOURCE_BYTES)
        if status in (401, 403):
            raise BadInput(f"{service} refused the key in ARC_API_KEY (HTTP {status}).")
        if status in (400, 404):
            result.unavailable.append(game.id)
        elif status != 200:
            raise CannotCheck(f"{url} answered HTTP {status}. Try again later; the games fetched so far are kept.")
        elif sha256(source).hexdigest() == game.sha256:
            _save(folder, game, source)
            result.downloaded.append(game.id)
        else:
            result.mismatched.append(game.id)
    return result


def _save(folder: Path, game: Identity, source: bytes) -> None:
    name, _, version = game.id.partition("-")
    metadata = {"game_id": game.id, "title": name.upper(), "baseline_actions": game.baselines}
    (folder / name / version).mkdir(parents=True, exist_ok=True)
    for file, content in ((f"{name}.py", source), ("metadata.json", json.dumps(metadata, indent=2).encode())):
        with replacing(folder / name / version / file) as draft:
            draft.write_bytes(content)
