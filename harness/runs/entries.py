"""How a search or a seal enters its level."""

from pathlib import Path

import msgspec

from harness.games.banks import route_of
from harness.games.identity import Game
from harness.games.moves import parse_moves
from harness.games.sealed import Setting
from harness.runs.history import MIN_PREFIX, History, by_prefix
from harness.text import decode, read_limited
from ledger.errors import BadInput
from ledger.reader import Reader
from ledger.receipts import BLOB_PREFIX

_MOST_ROUTE_BYTES = 8 << 20


def from_bank(log: Reader, game: Game, name: str, level: int | None = None) -> Setting:
    history = History(log)
    if not (bank := by_prefix(name.strip().removeprefix(BLOB_PREFIX), history.banks)):
        raise BadInput(f"Give {MIN_PREFIX} or more digits of a banked state's id; `proofbook show RUN` lists them.")
    chain = history.bank_chain(bank)
    last = chain[-1]
    if last.game != game.identity or last.state == "WIN" or level not in (None, last.levels + 1):
        place = "the end" if last.state == "WIN" else f"level {last.levels + 1}"
        raise BadInput(f"The banked state {bank:.12} is at {place} of {last.game.id}.")
    return Setting(level=last.levels + 1, seed=last.seed, route=tuple(route_of(chain)))


def from_file(path: Path, level: int) -> Setting:
    moves = parse_moves(decode(read_limited(path, _MOST_ROUTE_BYTES), path), path)
    try:
        return msgspec.convert({"level": level, "route": moves}, Setting)
    except msgspec.ValidationError as error:
        raise BadInput(f"{path}: {error}.") from error
