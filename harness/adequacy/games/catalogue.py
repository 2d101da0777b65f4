"""The names of the built-in games and instruments. A name keeps its rules for ever, since receipts cite it."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass

from harness.adequacy.games.army import Army
from harness.adequacy.games.base import Game
from harness.adequacy.games.beacon import Beacon, FlippedBeacon
from harness.adequacy.games.kuhn import Kuhn
from harness.adequacy.games.leduc import ForgetfulLeduc, Leduc
from harness.adequacy.games.rows import ConnectFour, MaskedTicTacToe, TicTacToe
from harness.adequacy.games.trike import Trike
from harness.text import suggestion
from ledger.errors import BadInput

SIMULATIONS, SAMPLES = 300, 8


@dataclass(frozen=True)
class Listing:
    make: Callable[..., Game]
    simulations: int = SIMULATIONS
    samples: int = SAMPLES
    parameter: range = range(0)
    """What may follow the name, after a colon."""


LISTINGS = {
    "tic-tac-toe": Listing(TicTacToe),
    "tic-tac-toe-6x6": Listing(functools.partial(TicTacToe, 6, 4)),
    "masked-tic-tac-toe": Listing(MaskedTicTacToe),
    "connect-four": Listing(ConnectFour),
    "trike": Listing(Trike),
    "army5x5a": Listing(Army, 600, parameter=range(1, 1001)),
    "army5x5a-material": Listing(functools.partial(Army, material=True), 600, parameter=range(1, 1001)),
    "kuhn": Listing(Kuhn, 200),
    "leduc": Listing(Leduc, 200, parameter=range(1, 11)),
    "leduc-forgetful": Listing(ForgetfulLeduc, 200, parameter=range(1, 11)),
    "beacon": Listing(Beacon, 100, 2, range(1, 101)),
    "beacon-flipped": Listing(FlippedBeacon, 100, 2, range(1, 101)),
}


def _plain(name: str) -> str:
    return re.sub(r"[-_ ]", "", name.lower())


_SPELLINGS = {_plain(name): name for name in LISTINGS} | {"connect4": "connect-four"}


def canonical(typed: str) -> str:
    """The name as receipts spell it, such as `beacon:4`."""
    word, colon, number = typed.partition(":")
    if not (name := _SPELLINGS.get(_plain(word))):
        raise BadInput(f"{typed!r} is neither a built-in game nor a .py file. {suggestion(word, LISTINGS)}")
    if colon and number not in map(str, allowed := LISTINGS[name].parameter):
        takes = f"a number from {allowed[0]} to {allowed[-1]}" if allowed else "nothing"
        raise BadInput(f"{name} takes {takes} after a colon, not {number!r}.")
    return name + colon + number


def listing(name: str) -> Listing:
    return LISTINGS[canonical(name).partition(":")[0]]


@functools.cache
def built_in(name: str) -> Game:
    return listing(name).make(*map(int, name.split(":")[1:]))
