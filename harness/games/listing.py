"""The games that are known, and which of them are at hand."""

from dataclasses import dataclass
from pathlib import Path

from harness.games.catalogue import catalogue
from harness.games.identity import Identity
from harness.games.library import Library
from ledger.errors import BadInput


@dataclass(frozen=True)
class Listed:
    id: str
    origin: str
    """`public`, `bundled`, `own` or `sealed`."""
    status: str
    """`ready`, `missing`, or `changed` for a copy that differs from the catalogue's game of that name."""
    sha256: str
    baselines: tuple[int, ...]
    path: Path | None


def list_games(library: Library) -> list[Listed]:
    """Files that cannot be read are named in `library.unreadable`."""
    found: dict[Identity, Path | None] = {}
    for copy in library.copies:
        try:
            game = copy.load()
            found.setdefault(game.identity, game.path)
        except BadInput as error:
            library.unreadable.append(str(error))
    at_hand = {identity.id for identity in found}
    missing = dict.fromkeys(identity for identity in catalogue().public if identity.id not in at_hand)
    listed = [_listed(identity, path) for identity, path in (found | missing).items()]
    for seal, recipe in library.seals.values():
        listed.append(
            Listed(seal.sealed, "sealed", "ready" if recipe.base in found else "missing", seal.source, (), None)
        )
    return sorted(listed, key=lambda game: (game.origin, game.id))


def _listed(identity: Identity, path: Path | None) -> Listed:
    official = catalogue().named(identity.id)
    origin = "own" if not official else "public" if official in catalogue().public else "bundled"
    status = "missing" if not path else "changed" if official and official != identity else "ready"
    return Listed(identity.id, origin, status, identity.sha256, identity.baselines, path)
