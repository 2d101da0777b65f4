"""Writes steps as the ARC toolkit records them."""

from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from harness.games.moves import move_parts
from harness.games.verdict import Effect, Step


def toolkit_row(game: str, guid: str, step: Step, microseconds: int, reasoning: object = None) -> dict[str, Any]:
    view, point = step.view, dict(zip("xy", move_parts(step.move)[1:], strict=False))
    return {
        "timestamp": (datetime.fromtimestamp(0, UTC) + timedelta(microseconds=microseconds)).isoformat(),
        "data": {
            "game_id": game,
            "state": view.state,
            "levels_completed": view.levels,
            "win_levels": view.win_levels,
            "action_input": {"id": step.move.split()[0], "data": point, "reasoning": reasoning},
            "guid": guid,
            "full_reset": step.effect is Effect.RESTARTED,
            "available_actions": view.available,
            "frame": np.frombuffer(step.grids, np.int8).reshape(-1, 64, 64).tolist(),
        },
    }
