"""Recordings of the bundled games, written as each dialect's own tool writes them."""

import copy
import json

from harness.games.library import Library
from harness.games.moves import move_parts
from harness.games.player import Player
from harness.imports.importer import import_recordings
from harness.recordings.toolkit import opening_step, toolkit_row
from tests.support import route

TANK, GLOW = route("tank")[:9], route("glow")[:3]


def toolkit(name, moves, mode="practice", guid="guid-1", library=None):
    game = (library or Library()).copies_of(name)[0].load()
    with Player(game) as player:
        steps = [opening_step(player.view), *player.play(moves, mode, all_grids=True)]
    return json.loads(json.dumps([toolkit_row(game.identity.id, guid, step, 0) for step in steps]))


def save(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def only_play(book, path, **options):
    (play,) = import_recordings(book.workspace, [path], **options).plays
    return play


def without_moves(rows):
    lost = []
    for row in copy.deepcopy(rows[1:]):
        row["data"] |= {"action_input": {"id": 0, "data": {}, "reasoning": None}, "full_reset": False}
        lost += [{"data": {"tokens": 5, "assistant": "ACTION2"}}, row]
    return lost


def _action(data):
    return move_parts(data["action_input"]["id"])[0], data["action_input"]["data"]


def _legacy(folder, game, rows):
    old = []
    for data in (dict(row["data"]) for row in rows):
        number, point = _action(data)
        data |= {"score": data.pop("levels_completed"), "win_score": data.pop("win_levels"), "full_reset": False}
        old.append({"data": data | {"action_input": {"id": number, "data": point | {"game_id": game}}}})
    card = {game: {"scores": [data["score"]], "states": [data["state"]]}}
    return save(folder / f"{game}.guid.jsonl", [*old, {"data": {"won": 0, "played": 1, "cards": card}}])


def _actions(folder, game, rows):
    inputs = [{"id": n, "data": point | {"game_id": game}} for n, point in (_action(row["data"]) for row in rows[1:])]
    return save(folder / "moves.jsonl", [*({"data": {"action_input": i}} for i in inputs), {"data": {"test": {}}}])


def _benchmark(folder, game, rows):
    save(folder / "run" / "run_meta.json", [{"game_id": game, "total_steps": len(rows) - 1, "outcome": None}])
    for step, row in enumerate(rows[1:], 1):
        name, point = row["data"]["action_input"]["id"], row["data"]["action_input"]["data"]
        parsed = {"action": name, "game_id": "", **point} if point else name
        save(folder / "run" / f"step_{step:03}.json", [{"step": step, "parsed_action": parsed}])
    return folder / "run"


def _duck(folder, game, rows):
    events = []
    for data in (row["data"] for row in rows):
        name, point = data["action_input"]["id"], data["action_input"]["data"]
        seen = {"board": data["frame"][-1], "score": data["levels_completed"], "state": data["state"]}
        display = f"MOUSE(row={point['y']}, col={point['x']})" if point else name
        kind = {"type": "action", "action_name": name} if events else {"type": "initial"}
        events += [seen | kind | {"action_display": display}, seen | {"type": "analysis"}]
    return save(folder / f"{game}_p0_events.jsonl", events)


def _sage(folder, game, rows):
    names = ["RESET", "UP", "DOWN", "LEFT", "RIGHT", "SELECT", "CLICK", "UNDO"]
    steps = [{"action": names[n], **point} for n, point in (_action(row["data"]) for row in rows[1:])]
    last = rows[-1]["data"]
    run = {"game_id": game, "steps": steps, "result": last["state"], "levels_completed": last["levels_completed"]}
    return save(folder / "run.json", [run])


def _awm(folder, game, rows):
    grids = [[cell for line in row["data"]["frame"][-1] for cell in line] for row in rows]
    whole = [{"w": 64, "h": 64, "x": "".join(f"{cell:x}" for cell in grid)} for grid in grids]
    steps = []
    for n, data in enumerate((row["data"] for row in rows[1:]), 1):
        name, point = data["action_input"]["id"], data["action_input"]["data"]
        changes = [16 * at + new for at, (old, new) in enumerate(zip(*grids[n - 1 : n + 1], strict=True)) if old != new]
        move = f"{name}:{point['x']},{point['y']}" if point else name
        steps.append({"a": move, "L": data["levels_completed"], "n": whole[n] if n == 2 else changes})
    replay = json.dumps({"g": game[:4], "f0": whole[0], "steps": steps}, separators=(",", ":"))
    path = folder / f"replay-{game[:4]}.js"
    path.write_text(f'window.AWM_REPLAY=window.AWM_REPLAY||{{}};window.AWM_REPLAY["{game[:4]}"]={replay};')
    return path


WRITERS = {
    "legacy": _legacy,
    "agents": lambda folder, game, rows: save(folder / f"{game}.a.guid.recording.jsonl", without_moves(rows)),
    "toolkit": lambda folder, game, rows: save(folder / f"{game}-guid.jsonl", rows),
    "actions": _actions,
    "benchmark": _benchmark,
    "duck": _duck,
    "sage": _sage,
    "awm": _awm,
}
