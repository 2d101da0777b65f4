"""The dialects that are whole JSON documents: benchmark, sage and awm. Each reader raises ValueError."""

import json
import re
from pathlib import Path
from typing import Annotated, Any, get_args

import msgspec
from msgspec import Meta, Struct

from harness.games.moves import RESET
from harness.games.verdict import GRID_BYTES, State
from harness.recordings.lines import loads
from harness.recordings.model import MAX_TEXT, Recording, Row, digest, named_game, spell, state_of
from harness.text import decode, read_limited

BENCHMARK_META = "run_meta.json"

_SAGE_ACTIONS = {"A0": 0, "UP": 1, "DOWN": 2, "LEFT": 3, "RIGHT": 4, "SELECT": 5, "SEL": 5, "CLICK": 6, "UNDO": 7}
_SAGE_NOT_SENT = "CLICK_OOB_SKIPPED"


class _Action(Struct):
    action: int | str
    x: int | None = None
    y: int | None = None


class _BenchmarkRun(Struct):
    game_id: str = ""
    total_steps: int = 0
    outcome: str | None = None


class _BenchmarkStep(Struct):
    step: int
    parsed_action: str | _Action


class _SageRun(Struct):
    steps: list[_Action]
    game_id: str | None = None
    game: str | None = None
    result: str | None = None
    levels_completed: int | None = None


class _AwmGrid(Struct):
    x: Annotated[str, Meta(pattern=r"\A[0-9a-fA-F]{4096}\Z")]

    def cells(self) -> bytearray:
        return bytearray.fromhex("0" + "0".join(self.x))


class _AwmStep(Struct):
    a: str
    n: _AwmGrid | list[Annotated[int, Meta(ge=0, lt=16 * GRID_BYTES)]]
    levels: int = msgspec.field(name="L")


class _AwmReplay(Struct):
    f0: _AwmGrid
    steps: list[_AwmStep]
    g: str | None = None


def read_text(path: Path) -> str:
    return decode(read_limited(path, MAX_TEXT), path)


def step_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("step_*.json"))


def read_benchmark(meta: Path, game: str | None) -> list[Recording]:
    run = msgspec.convert(loads(read_text(meta)), _BenchmarkRun, strict=False)
    steps = sorted(map(_benchmark_step, step_files(meta.parent)), key=lambda row: row.at)
    if [row.at for row in steps] != list(range(1, max(len(steps), run.total_steps) + 1)):
        raise ValueError(f"the steps beside it are not 1 to {max(len(steps), run.total_steps)}, each once")
    if not steps:
        return []
    ending = Row(len(steps), state="WIN") if (run.outcome or "").upper() == "WIN" else None
    return [Recording(dialect="benchmark", game=named_game(run.game_id, game), rows=tuple(steps), ending=ending)]


def _benchmark_step(path: Path) -> Row:
    try:
        step = msgspec.convert(loads(read_text(path)), _BenchmarkStep, strict=False)
        action = _Action(step.parsed_action) if isinstance(step.parsed_action, str) else step.parsed_action
        return Row(step.step, spell(action.action, action.x, action.y))
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from error


def read_sage(document: Any, game: str | None) -> list[Recording]:
    steps = document.get("steps") if isinstance(document, dict) else None
    if not (isinstance(steps, list) and any(isinstance(step, dict) and "action" in step for step in steps)):
        return []
    run = msgspec.convert(document, _SageRun, strict=False)
    rows = tuple(
        Row(at, spell(_SAGE_ACTIONS.get(name, name), step.x, step.y))
        for at, step in enumerate(run.steps, 1)
        if (name := str(step.action).strip().upper()) != _SAGE_NOT_SENT
    )
    state = state_of(run.result) if (run.result or "").strip().upper() in get_args(State) else None
    # The engine's reply to a move after the end has a false 0, which such a run takes for its result.
    levels = None if (state, run.levels_completed) == ("GAME_OVER", 0) else run.levels_completed
    ending = Row(len(run.steps), None, state, levels)
    return [Recording(dialect="sage", game=named_game(run.game_id, run.game, game), rows=rows, ending=ending)]


def read_awm(path: Path, game: str | None) -> list[Recording]:
    """The file is JavaScript, and is never run: the object that it assigns is JSON."""
    text = read_text(path)
    if not ((start := re.search(r'=\s*(?=\{\s*")', text)) and '"f0"' in text):
        return []
    replay = msgspec.convert(json.JSONDecoder().raw_decode(text, start.end())[0], _AwmReplay)
    grid = replay.f0.cells()
    opening, rows = Row(0, RESET, frame=digest(bytes(grid))), []
    for at, step in enumerate(replay.steps, 1):
        if isinstance(step.n, _AwmGrid):
            grid = step.n.cells()
        else:
            for change in step.n:
                grid[change // 16] = change % 16
        name, _, point = step.a.partition(":")
        x, y = map(int, point.split(",")) if point else (None, None)
        rows.append(Row(at, spell(name, x, y), levels=step.levels, frame=digest(bytes(grid))))
    return [Recording(dialect="awm", game=named_game(replay.g, game), opening=opening, rows=tuple(rows))]
