"""Banked states: a route to the start of a level, named by the hash of its content."""

from collections.abc import Iterable
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from harness.games.identity import Identity
from harness.games.moves import MOVE_PATTERN, Move
from harness.games.verdict import Levels, State
from ledger.errors import CannotCheck
from ledger.receipts import Blob, BlobName, Count

RecordedMove = Annotated[str, Meta(pattern=MOVE_PATTERN)]


class BankedState(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """Hidden state can outlive a full reset, so the route has every move that the engine acted on since it loaded."""

    format: int
    game: Identity
    seed: Count
    parent: BlobName | None = None
    """The banked state whose route comes before `moves`. Without one, `moves` follow the opening RESET."""
    moves: tuple[RecordedMove, ...]
    state: State
    levels: Levels
    frame: str
    """The SHA-256 of the last grid."""

    def blob(self) -> Blob:
        return Blob(msgspec.json.encode(self))

    @staticmethod
    def parse(data: bytes) -> "BankedState":
        try:
            return msgspec.json.decode(data, type=BankedState)
        except (ValueError, RecursionError) as error:
            raise CannotCheck(f"Cannot read a banked state: {error}.") from error


def route_of(chain: Iterable[BankedState]) -> list[Move]:
    """`chain` is a banked state after its ancestors."""
    return [move for bank in chain for move in bank.moves]
