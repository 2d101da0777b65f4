"""Games as the ledger knows them."""

from collections.abc import Iterable

from harness.games.identity import Game, GameReceipt
from ledger.writer import Ledger


def record_games(log: Ledger, games: Iterable[Game]) -> None:
    """Make each game's id mean that game. Hold the ledger's lock until the receipt that names them is appended."""
    known = {entry.receipt.game: entry.receipt.identity for entry in log.entries(GameReceipt)}
    log.extend([GameReceipt.of(game) for game in games if known.get(game.identity.id) != game.identity])
