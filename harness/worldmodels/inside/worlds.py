"""What a whole model and its certificate say of numbered worlds. The harness does the searching and the checking."""

import importlib

from harness.worldmodels.inside.atlas import Outcome
from harness.worldmodels.inside.serve import Loaded
from harness.worldmodels.inside.values import plain
from harness.worldmodels.kit import ALWAYS, NEVER


def shown(loaded: Loaded, screens: list[int]) -> list[tuple[int, bool, tuple[int, int] | None]]:
    """The world on each screen, whether it is won, and the budget."""
    atlas, found = loaded.atlas, (loaded.screens[screen] for screen in loaded.watched(screens))
    return [(world := atlas.number(screen.world), atlas.won[world], screen.budget) for screen in found]


def actions(loaded: Loaded, pairs: list[tuple[int, str]]) -> list[int | None]:
    return [loaded.book.act(loaded.atlas.worlds[world], move) for world, move in loaded.watched(pairs)]


def actions_of(loaded: Loaded, moves: list[str], numbers: list[int]) -> list[list[int | None]]:
    return [[loaded.book.act(loaded.atlas.worlds[n], move) for move in moves] for n in loaded.watched(numbers)]


def moves(loaded: Loaded, pairs: list[tuple[int, int]]) -> list[str]:
    return [loaded.model.moves(loaded.atlas.worlds[world])[action] for world, action in loaded.watched(pairs)]


def values(loaded: Loaded, numbers: list[int]) -> list[object]:
    return [plain(loaded.atlas.worlds[number]) for number in loaded.watched(numbers)]


def outcomes(loaded: Loaded, numbers: list[int]) -> list[list[Outcome]]:
    return list(map(loaded.atlas.outcomes, numbers))


def stated_bound(loaded: Loaded) -> tuple[int | None]:
    return (importlib.import_module("certificate").BOUND,)


def stated_least(loaded: Loaded, numbers: list[int]) -> list[int | None]:
    """The least counter that the certificate allows in each world, or None where it says nothing."""
    certificate, found = importlib.import_module("certificate"), [loaded.atlas.worlds[n] for n in numbers]
    if hasattr(certificate, "invariant"):
        return [ALWAYS if certificate.invariant(world) else NEVER for world in loaded.watched(found)]
    needs = [certificate.potential(world) for world in loaded.watched(found)]
    return [
        None if need is None else ALWAYS if certificate.BOUND is None else int(certificate.BOUND - need)
        for need in needs
    ]
