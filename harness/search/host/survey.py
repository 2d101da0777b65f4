"""Watches a few moves, to suggest which numbers are a game's counter and cap."""

import contextlib
from typing import Any

from harness.games.arena_v1 import Arena, perform
from harness.search.host.stage import Stage

_TRIALS = ("ACTION1", "ACTION2", "ACTION3", "ACTION4", "ACTION5", "ACTION6 32 32") * 2


def survey(stage: Stage, arena: Arena) -> dict[str, Any]:
    """It plays on `arena` itself, which is of no use afterwards."""
    seen = [_numbers(arena.game)]
    for move in _TRIALS:
        with contextlib.suppress(Exception):
            if perform(arena, move).state.value != "NOT_FINISHED":
                break
            seen.append(_numbers(arena.game))
    counters, caps = [], []
    for path, first in seen[0].items():
        series = [numbers.get(path, first) for numbers in seen]
        if len(set(series)) > 2 and series in (sorted(series), sorted(series, reverse=True)):
            counters.append(path)
        elif len(set(series)) == 1 and first > 2:
            caps.append(path)
    data = {value for path, value in seen[0].items() if path.startswith("data.")}
    caps.sort(key=lambda path: (not path.startswith("data."), seen[0][path] not in data))
    return {"numbers": seen[0], "counters": counters, "caps": caps}


def _numbers(game: Any) -> dict[str, int]:
    found = {f"data.{key}": value for key, value in game.current_level._data.items() if isinstance(key, str)}
    holders = [("", game)]
    for prefix, holder in holders:
        for name, value in getattr(holder, "__dict__", {}).items():
            found[prefix + name] = value
            if type(value).__module__ == "game" and value is not game and prefix.count(".") < 3:
                holders.append((f"{prefix}{name}.", value))
    engine = ("_current_level_index", "_action_count", "_score", "_win_score", "_seed")
    return {path: value for path, value in found.items() if type(value) is int and path not in engine}
