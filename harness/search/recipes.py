"""The budgets of public games. Their names are obfuscated, so each recipe is tied to its source's hash."""

from collections.abc import Mapping
from typing import NamedTuple

from harness.games.identity import Identity
from harness.games.moves import Move
from ledger.errors import BadInput


class Budget(NamedTuple):
    counter: str
    cap: str
    gauge: str = ""
    """A method that only paints the counter on a sprite which no rule reads. The search leaves it out."""
    moves: tuple[Move, ...] = ()
    animations: Mapping[str, tuple[str, ...]] = {}
    """Dicts that keep the last animation's numbers, each with the keys to keep; the first says if it is running.

    The search drops the other keys between moves. If the game did read one, it would raise, and nothing be claimed.
    """


_SC25_PANEL = tuple(f"ACTION6 {x} {y}" for y in (50, 55, 60) for x in (25, 30, 35))
_SC25_ANIMATIONS = {
    "agzbtzaakna": ("acyylh",),
    "jwlqyoqyagv": ("acyylh",),
    "wmnlnlscbpq": ("acyylh",),
    "obrrczymkxn": ("acyylh", "max_frames"),
}
_BUDGETS = {
    "871a507cf340d1e4a3271205a71bb5433f20c2b0e427f7ce40da47060cdd4392": Budget(
        "rrinmfkkstu",
        "data.slfh",
        "cpllfxzbpj",
        ("ACTION1", "ACTION2", "ACTION3", "ACTION4", *_SC25_PANEL),
        _SC25_ANIMATIONS,
    ),
    "2ddd735be02a102b007d58785a48c5b4e3c6815a3937ede3cefee6d9cfd6b77e": Budget("spent", "data.cap"),
}


def budget_of(game: Identity) -> Budget | None:
    return _BUDGETS.get(game.sha256)


def known_budget(game: Identity) -> Budget:
    if not (budget := budget_of(game)):
        raise BadInput(f"There is no recipe for {game.id}. --suggest looks for its counter and cap.")
    return budget


def helps_for(game: Identity, counter: str) -> Budget:
    """The recipe, if it is about this counter, or else one that changes nothing."""
    budget = budget_of(game)
    return budget if budget and budget.counter == counter else Budget(counter, "")
