"""Writes steps as the ARC toolkit records them."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import jsonlines
import msgspec
import numpy as np

from harness.games.moves import RESET, move_parts
from harness.games.verdict import Effect, Step, View
from ledger import files
from ledger.errors import BadInput


def opening_step(view: View) -> Step:
    return Step(RESET, Effect.RESTARTED, view, view.grid)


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


def write_rows(path: Path, rows: Iterable[dict[str, Any]]) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with files.replacing(path.absolute()) as draft, draft.open("wb") as file:
            jsonlines.Writer(file, dumps=msgspec.json.encode).write_all(rows)
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror}.") from error
