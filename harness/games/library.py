"""Finds games in folders that are laid out as the ARC toolkit lays them out."""

import functools
import re
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import msgspec

from harness.games.catalogue import catalogue
from harness.games.identity import MAX_SOURCE_BYTES, Baselines, ClassName, Game, GameId, Identity, means, short_id
from harness.games.sealed import SEALED_ID, Recipe, Seal, read_recipe, rebuild
from harness.text import decode, read_limited, suggestion
from ledger.errors import BadInput, Refused
from ledger.files import LOG
from ledger.reader import Reader

BUNDLED = Path(__file__).with_name("bundled")


class Metadata(msgspec.Struct):
    game_id: GameId
    baseline_actions: Baselines | None = None
    class_name: ClassName | None = None

    def identity(self, source: bytes) -> Identity:
        return Identity(self.game_id, self.game_class, sha256(source).hexdigest(), self.baseline_actions or ())

    @property
    def game_class(self) -> str:
        return self.class_name or self.game_id[0].upper() + self.game_id[1:4]


@dataclass(frozen=True)
class Copy:
    folder: Path
    metadata: Metadata

    def load(self) -> Game:
        name = self.metadata.game_class
        candidates = [self.folder / f"{name.lower()}.py", self.folder / f"{name}.py"]
        path = next(filter(Path.exists, candidates), candidates[0])
        source = read_limited(path, MAX_SOURCE_BYTES)
        return Game(self.metadata.identity(source), source, path=path)


class Library:
    """The games in the user's folder, the bundled ones, and those that the ledger has sealed."""

    def __init__(self, folder: Path | None = None, ledger: Path | None = None) -> None:
        self.folder, self.ledger = folder, ledger
        self.unreadable: list[str] = []

    @functools.cached_property
    def copies(self) -> list[Copy]:
        found = []
        for root in filter(None, (self.folder, BUNDLED)):
            for path in sorted(root.rglob("metadata.json")):
                try:
                    text = decode(read_limited(path, 1 << 20), path)
                    found.append(Copy(path.parent, msgspec.json.decode(text, type=Metadata)))
                except (BadInput, msgspec.DecodeError, RecursionError) as error:
                    self.unreadable.append(f"{path}: {error}")
        return found

    def copies_of(self, name: str) -> list[Copy]:
        return [copy for copy in self.copies if means(name, copy.metadata.game_id)]

    @functools.cached_property
    def seals(self) -> dict[str, tuple[Seal, Recipe]]:
        """The ledger's sealed games, by id."""
        if not self.ledger or not (self.ledger / LOG).is_file():
            return {}
        with Reader(self.ledger) as log:
            seals = list(log.entries(Seal))
            return {seal.sealed: (seal, read_recipe(seal, log.blob(at, seal.recipe))) for at, _, seal in seals}

    def sealed(self, name: str) -> Game | None:
        if not re.match(SEALED_ID, name.lower()) or name.lower() not in self.seals:
            return None
        seal, recipe = self.seals[name.lower()]
        return rebuild(seal, recipe, self.exactly(recipe.base))

    def holding(self, identity: Identity) -> Game | None:
        if (sealed := self.sealed(identity.id)) and sealed.identity == identity:
            return sealed
        return next((game for c in self.copies_of(identity.id) if (game := c.load()).identity == identity), None)

    def find(self, name: str) -> Game:
        """The game that a user means by `name`. A reserved name gives the catalogue's game or nothing."""
        if sealed := self.sealed(name):
            return sealed
        if official := catalogue().named(name):
            if not means(name, official.id):
                raise BadInput(f"The name {short_id(official.id)} is reserved for {official.id}; {name} is not that.")
            return self.exactly(official)
        games = {game.identity: game for game in map(Copy.load, self.copies_of(name))}
        if len(games) > 1:
            found = ", ".join(f"{game.identity.id} at {game.path}" for game in games.values())
            raise BadInput(f"{name} could be any of {found}. Give a full id that only one of them has.")
        if not games:
            names = {short_id(c.metadata.game_id) for c in self.copies} | {short_id(e.id) for e in catalogue().public}
            skipped = "".join(f" Could not read {problem}." for problem in self.unreadable[:3])
            raise BadInput(f"There is no game {name!r} in {self.folder}. {suggestion(name, names)}{skipped}")
        return games.popitem()[1]

    def exactly(self, identity: Identity) -> Game:
        if found := self.holding(identity):
            return found
        if copies := self.copies_of(identity.id):
            game = copies[0].load()
            changed = game.path if game.identity.sha256 != identity.sha256 else copies[0].folder / "metadata.json"
            raise Refused(f"{changed} is not the expected {identity.id}: {game.identity.difference(identity)}.")
        advice = "Run `proofbook games fetch`, or name" if identity in catalogue().public else "Name"
        raise BadInput(f"The game {identity.id} is not in {self.folder}. {advice} its folder with --games.")
