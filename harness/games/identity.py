"""What makes a game this game: its source, the class that is played, and its baselines."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from ledger.receipts import BLOB_PREFIX, Blob, BlobName, Count, Digest, Receipt

MAX_SOURCE_BYTES = 16 << 20

GameId = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9][A-Za-z0-9_.-]{0,63}\Z")]
ClassName = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_-]{1,64}\Z")]
Baselines = Annotated[tuple[Count, ...], Meta(max_length=254)]


def short_id(game_id: str) -> str:
    return game_id.partition("-")[0]


def means(typed: str, game_id: str) -> bool:
    """A game goes by its full or its short id, in any letter case."""
    return typed.lower() in (game_id.lower(), short_id(game_id).lower())


class Identity(Struct, frozen=True, forbid_unknown_fields=True):
    id: GameId
    class_name: ClassName
    sha256: Digest
    baselines: Baselines

    def difference(self, expected: "Identity") -> str:
        """Say how this game differs from `expected`."""
        fields = [name for name in self.__struct_fields__ if getattr(self, name) != getattr(expected, name)]
        return "; ".join(f"{name} is {getattr(self, name)}, not {getattr(expected, name)}" for name in fields)


@dataclass(frozen=True)
class Game:
    identity: Identity
    source: bytes
    foreign: bool = False
    """It came from a bundle, so it never runs outside a sandbox of its own."""
    path: Path | None = None


class GameReceipt(Receipt, tag="game/1", kw_only=True):
    """From here on, `game` means this game."""

    game: GameId
    class_name: ClassName
    baselines: Baselines
    source: BlobName

    @classmethod
    def of(cls, game: Game) -> "GameReceipt":
        identity = game.identity
        return cls(
            game=identity.id, class_name=identity.class_name, baselines=identity.baselines, source=Blob(game.source)
        )

    @property
    def identity(self) -> Identity:
        return Identity(self.game, self.class_name, self.source.removeprefix(BLOB_PREFIX), self.baselines)
