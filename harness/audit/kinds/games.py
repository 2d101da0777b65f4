"""Claim kind `game`: this game is one that the auditor, not the operator, vouches for."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.audit.case import Audit, Case, Examiner
from harness.claims import NOT_CHECKED, Claim, recomputed
from harness.games.catalogue import catalogue
from harness.games.identity import MAX_SOURCE_BYTES, Game, GameReceipt, Identity
from harness.games.library import Library
from harness.games.sealed import Recipe, Reveal, Seal, Sealing, read_recipe, rebuild
from ledger.errors import CannotCheck
from ledger.packs import Shelf
from ledger.receipts import BLOB_PREFIX, Entry


@dataclass(frozen=True)
class Reference:
    """How a worker gets a recorded game. Rest each claim that uses it on `claim_id`."""

    claim_id: str
    identity: Identity
    shelf: Shelf
    own_copy: Path | None
    accept: bool
    origin: "Origin | None" = None
    """Set if an earlier receipt seals a game with this id."""

    @property
    def catalogued(self) -> bool:
        return self.identity in catalogue()

    @property
    def foreign(self) -> bool:
        return self.origin.base.foreign if self.origin else not self.own_copy and not self.catalogued

    def standing(self) -> str:
        """Say why this game counts, or raise."""
        identity, official = self.identity, catalogue().named(self.identity.id)
        if self.origin:
            self.load()
            return f"Its recipe makes it from {self.origin.base.identity.id}."
        if identity == official:
            return "Its source and baselines are the catalogue's."
        if official and official.id == identity.id.lower():
            Audit.OFFICIAL_GAME.fail(f"It goes by an official id, but its {identity.difference(official)}.")
        if self.own_copy:
            return f"Its source and baselines are those of {self.own_copy}."
        if official:
            raise CannotCheck(
                f"Its name is reserved for {official.id}. If you trust this version, give it with --games."
            )
        if not self.accept:
            raise CannotCheck(
                "This source with these baselines is neither in the catalogue nor in a folder named with --games. "
                "--accept-games runs the operator's copy in the sandbox."
            )
        return "Accepted as the operator's own game (--accept-games): nothing shows that it is a fair one."

    def load(self) -> Game:
        if self.origin:
            if self.identity != self.origin.seal.identity:
                Sealing.RECIPE.fail(f"It is not the game that was sealed as {self.identity.id}.")
            return self.origin.load()
        self.standing()
        try:
            source = self.shelf.read(BLOB_PREFIX + self.identity.sha256)
        except CannotCheck as withheld:
            if self.own_copy and (copy := Library(self.own_copy.parent).holding(self.identity)):
                return copy
            raise CannotCheck(
                f"The bundle withholds the source of {self.identity.id}. Give it with --games."
            ) from withheld
        if len(source) > MAX_SOURCE_BYTES:
            raise CannotCheck(f"The source of {self.identity.id} is larger than {MAX_SOURCE_BYTES} bytes.")
        return Game(self.identity, source, foreign=self.foreign)


@dataclass
class Origin:
    """Where a sealed game comes from."""

    seal: Seal
    base: Reference
    shelf: Shelf
    """Of the seal, or of its reveal once there is one."""

    def recipe(self) -> Recipe:
        return read_recipe(self.seal, self.shelf.read(self.seal.recipe))

    def load(self) -> Game:
        return rebuild(self.seal, self.recipe(), self.base.load())


class Games(Examiner):
    tables = {"games": GameReceipt}
    also_reads = (Seal, Reveal)
    may_be_secret = (GameReceipt,)

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self._library = Library(self.options.games)
        self.by_position: dict[int, Reference] = {}
        self.latest: dict[str, Reference] = {}
        """What each id means at the receipt that is being read."""
        self.origins: dict[str, Origin] = {}

    def read(self, entry: Entry[Any], shelf: Shelf) -> None:
        receipt = entry.receipt
        if isinstance(receipt, GameReceipt):
            self._read_game(entry, shelf)
        elif isinstance(receipt, Seal) and receipt.game in self.latest:
            self.origins.setdefault(receipt.sealed, Origin(receipt, self.latest[receipt.game], shelf))
        elif (origin := self.origins.get(receipt.sealed)) and receipt.blobs == origin.seal.blobs:
            origin.shelf = shelf

    def _read_game(self, entry: Entry[GameReceipt], shelf: Shelf) -> None:
        identity = entry.receipt.identity
        copy = self._library.holding(identity)
        name = f"game:{identity.id}@{entry.position}"
        path, origin = copy.path if copy else None, self.origins.get(identity.id)
        reference = Reference(name, identity, shelf, path, self.options.accept_games, origin)
        self.by_position[entry.position] = self.latest[identity.id] = reference

    def claims(self) -> Iterable[Claim]:
        for position, reference in self.by_position.items():
            identity = reference.identity
            yield Claim(
                "game",
                reference.claim_id,
                f"{identity.id} (source {identity.sha256:.12}) is a game that the auditor knows.",
                position,
                rests_on=(reference.origin.base.claim_id,) if reference.origin else (),
                finding=NOT_CHECKED if reference.origin else recomputed(reference.standing),
                recompute=reference.standing if reference.origin else None,  # It decodes a recipe.
                names=(identity.id,),
                trusts=("the operator's own game",) if reference.foreign and reference.accept else (),
                supporting=True,
            )

    @classmethod
    def secret(cls, receipt: GameReceipt) -> bool:
        return receipt.identity not in catalogue()


EXAMINER = Games
