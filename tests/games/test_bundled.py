"""The bundled games on the real engine, against small models that see only their frames."""

import json
import random
import re
import runpy
from collections import Counter, deque
from functools import cache
from pathlib import Path

import numpy as np
import pytest

arcengine = pytest.importorskip("arcengine")

ROOT = Path(__file__).parents[2]
BUNDLED = ROOT / "harness/games/bundled"
NAMES = ("tank", "ring", "glow")
UP, DOWN, LEFT, RIGHT = FACINGS = ("ACTION1", "ACTION2", "ACTION3", "ACTION4")
WON, LOST = "won", "lost"


@cache
def game_class(name):
    return runpy.run_path(str(BUNDLED / name / "v1" / f"{name}.py"))[name.title()]


def start(name, level=1):
    game = game_class(name)()
    game.set_level(level - 1)
    return game


def parse(move):
    action, *point = move.split()
    return arcengine.GameAction[action], dict(zip("xy", map(int, point), strict=False))


def play(game, *moves):
    for action, data in map(parse, moves):
        reply = game.perform_action(arcengine.ActionInput(id=action, data=data), raw=True)
    return reply


def look(game):
    return game.camera.render(game.current_level.get_sprites())


def recorded_moves(name):
    lines = (ROOT / "registrations/moves" / f"{name}.txt").read_text().splitlines()
    return [move for line in lines if (move := line.partition("#")[0].strip())]


def explore(model):
    """Return a shortest win, or None, and every state that play can rest in."""
    seen, queue, win = {model.start}, deque([(model.start, ())]), None
    while queue:
        state, route = queue.popleft()
        for move in model.moves:
            after = model.step(state, move)
            if after == WON:
                win = win or (*route, move)
            elif after != LOST and after not in seen:
                seen.add(after)
                queue.append((after, (*route, move)))
    return win, seen


class TankModel:
    """A state is (cell, facing, pickups left, spent)."""

    moves = FACINGS

    def __init__(self, frame, facing=RIGHT, cap=None):
        rows, columns = np.nonzero(frame[:58] != 4)
        self.top, self.left, self.bottom, self.right = rows.min(), columns.min(), rows.max(), columns.max()
        self.cells = self.read_cells(frame)
        self.keys = frozenset(cell for cell, kind in self.cells.items() if kind == "key")
        self.cap = int(np.sum(frame[60] != 4)) if cap is None else cap
        self.start = self.read(frame, facing)

    def read_cells(self, frame):
        kinds = {(3, 3): "wall", (13, 5): "mud", (9, 10): "tank", (14, 5): "exit", (11, 5): "gate"}
        kinds |= {(5, 12): "fuel", (5, 11): "key", (5, 5): "floor"}
        return {
            (x, y): kinds[frame[top, left], frame[top + 1, left + 1]]
            for y, top in enumerate(range(self.top, self.bottom, 5))
            for x, left in enumerate(range(self.left, self.right, 5))
        }

    def read(self, frame, facing):
        cells = self.read_cells(frame)
        (tank,) = (cell for cell, kind in cells.items() if kind == "tank")
        pickups = frozenset(cell for cell, kind in cells.items() if kind in ("fuel", "key"))
        return tank, facing, pickups, int(np.sum(frame[60] == 3))

    def step(self, state, move):
        (x, y), facing, pickups, spent = state
        cell = x + (move == RIGHT) - (move == LEFT), y + (move == DOWN) - (move == UP)
        kind = self.cells[cell]
        spent += 1 if move == facing else 2
        if kind == "exit":
            return WON
        if kind == "wall" or (kind == "gate" and pickups & self.keys):
            cell = x, y
        elif kind == "mud":
            spent += 2
        elif cell in pickups:
            pickups -= {cell}
            spent = max(0, spent - 6) if kind == "fuel" else spent
        return LOST if spent > self.cap else (cell, move, pickups, spent)

    def survey(self):
        """Return a shortest win and the count of states with `spent` left out. Spending less never hurts."""
        least, queue, win = {self.start[:3]: 0}, deque([(self.start, ())]), None
        while queue:
            state, route = queue.popleft()
            for move in self.moves:
                after = self.step(state, move)
                if after == WON:
                    win = win or (*route, move)
                elif after != LOST and after[3] < least.get(after[:3], self.cap + 1):
                    least[after[:3]] = after[3]
                    queue.append((after, (*route, move)))
        return win, len(least)


class RingModel:
    """A state is the colour of each tile. Tracks, buttons and sockets are all read from the frame."""

    def __init__(self, frame):
        blocks = {(x, y): frame[8 * y : 8 * y + 8, 8 * x : 8 * x + 8] for y in range(8) for x in range(8)}
        self.cells = [cell for cell, block in blocks.items() if block[2, 2] in (2, 8, 11, 14)]
        self.sockets = {i: blocks[cell][0, 0] for i, cell in enumerate(self.cells) if blocks[cell][0, 0] != 5}
        self.start = self.read(frame)
        self.moves = {}
        for (x, y), block in blocks.items():
            if (x, y) not in self.cells and block[3, 3] != 5:
                track = self.track([cell for cell in self.cells if block[3, 3] in blocks[cell]])
                turn = int(block[1, 1] != 5) - int(block[1, 6] != 5)
                sources = np.roll(track, turn) if turn else track[::-1]
                self.moves[f"ACTION6 {8 * x + 4} {8 * y + 4}"] = dict(zip(track, sources, strict=True))

    def track(self, cells):
        """Order cells clockwise round their centre, or along their line."""
        offsets = np.array(cells) - np.mean(cells, axis=0)
        along = np.arctan2(offsets[:, 1], offsets[:, 0]) if offsets.any(axis=0).all() else offsets.sum(axis=1)
        return [self.cells.index(cells[i]) for i in np.argsort(along)]

    def read(self, frame, _move=None):
        return bytes(int(frame[8 * y + 2, 8 * x + 2]) for x, y in self.cells)

    def step(self, state, move):
        after = bytearray(state)
        for target, source in self.moves[move].items():
            after[target] = state[source]
        return WON if all(after[i] == colour for i, colour in self.sockets.items()) else bytes(after)


class GlowModel:
    """A state is the set of dark lamps."""

    def __init__(self, frame, pattern):
        rims = np.isin(frame, (3, 12))
        self.lamps = [
            (x, y)
            for y in range(4, 60)
            for x in range(4, 60)
            if rims[[y - 4, y + 4], x - 2 : x + 3].all() and frame[y, x] in (0, 15)
        ]
        self.start = self.read(frame)
        self.moves = {
            f"ACTION6 {x} {y}": {(x + 11 * dx, y + 11 * dy) for dx, dy in pattern} & set(self.lamps)
            for x, y in self.lamps
        }

    def read(self, frame, _move=None):
        return frozenset((x, y) for x, y in self.lamps if frame[y, x] == 15)

    def step(self, state, move):
        return state ^ self.moves[move] or WON


GLOW_PATTERNS = (
    ((0, 0), (0, -1), (0, 1), (-1, 0), (1, 0)),
    ((0, 0), (-1, -1), (1, -1), (-1, 1), (1, 1)),
    ((0, 0), (0, -1), (1, 0)),
    ((0, 0), (1, 0), (-1, -1), (-1, 1)),
)


def model_of(name, level):
    frame = look(start(name, level))
    if name == "glow":
        return GlowModel(frame, GLOW_PATTERNS[level - 1])
    return {"tank": TankModel, "ring": RingModel}[name](frame)


def documented(name, level):
    """The numbers in a level's row of the manual."""
    lines = (ROOT / "docs/bundled-games.md").read_text().splitlines()
    (row,) = (line for line in lines if line.startswith(f"| {name} {level} |"))
    return [int(number.replace(",", "")) for number in re.findall(r"\d+(?:,\d{3})*", row)[1:]]


def metadata(name):
    return json.loads((BUNDLED / name / "v1/metadata.json").read_text())


def tank_with_cap(level, cap):
    game = game_class("tank")()
    for levels in (game._levels, game._clean_levels):
        levels[level - 1]._data["cap"] = cap
    game.set_level(level - 1)
    return game


LEVELS = [(name, i + 1) for name in NAMES for i in range(len(metadata(name)["baseline_actions"]))]


@pytest.mark.parametrize("name", NAMES)
def test_recorded_moves_win_in_the_real_toolkit_in_the_fewest_actions(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPERATION_MODE", "offline")
    toolkit = pytest.importorskip("arc_agi")
    arcade = toolkit.Arcade(operation_mode=toolkit.OperationMode.OFFLINE, environments_dir=str(BUNDLED))
    game = arcade.make(f"{name}-v1")
    for move in recorded_moves(name):
        action, data = parse(move)
        reply = game.step(action, data)
    assert reply.state == arcengine.GameState.WIN
    card = arcade.get_scorecard()
    (run,) = card.environments[0].runs
    rows = [documented(name, level + 1) for level in range(reply.win_levels)]
    assert run.level_baseline_actions == [row[0] for row in rows]
    assert run.level_actions == [row[2 if name == "tank" else 1] for row in rows]
    assert all(np.less(run.level_actions, run.level_baseline_actions))
    assert card.score == 100


@pytest.mark.parametrize(("name", "level"), LEVELS)
def test_model_agrees_with_the_engine_on_random_play(name, level):
    model, rng, endings = model_of(name, level), random.Random(level), Counter()
    route = (model.survey() if name == "tank" else explore(model))[0]
    # Leaving the winning route at every point reaches the gates and goals that blind play would miss.
    for kept in range(len(route) + 1):
        game, state = start(name, level), model.start
        for move in (*route[:kept], *rng.choices(list(model.moves), k=40)):
            state, reply = model.step(state, move), play(game, move)
            assert (reply.levels_completed == 1) == (state == WON)
            assert (reply.state == arcengine.GameState.GAME_OVER) == (state == LOST)
            if state in (WON, LOST):
                endings[state] += 1
                break
            assert model.read(reply.frame[-1], move) == state
    assert set(endings) == ({WON, LOST} if name == "tank" else {WON})


@pytest.mark.parametrize(("name", "level"), [pair for pair in LEVELS if pair[0] != "tank"])
def test_click_games_have_the_documented_figures(name, level):
    route, states = explore(model_of(name, level))
    assert [len(route), len(states)] == documented(name, level)[1:]


@pytest.mark.parametrize("level", [1, 2, 3, 4, pytest.param(5, marks=pytest.mark.slow)])
def test_tank_has_the_documented_figures(level):
    _, cap, fewest, *least_caps, actions, states, configurations = documented("tank", level)
    frame = look(start("tank", level))
    assert TankModel(frame).cap == cap
    assert len(TankModel(frame).survey()[0]) == fewest
    for facing, least in zip(FACINGS, least_caps, strict=True):
        assert TankModel(frame, facing, least - 1).survey()[0] is None
        route, _ = TankModel(frame, facing, least).survey()
        for budget, levels_won in ((least, 1), (least - 1, 0)):
            game = tank_with_cap(level, budget)
            play(game, facing, "RESET", *route)
            assert game._score == levels_won
    model = TankModel(frame, RIGHT, least_caps[-1])
    route, reached = explore(model)
    assert (len(route), len(reached)) == (actions, states)
    assert len({state[:3] for state in reached}) == model.survey()[1] == configurations


def test_tank_level_5_is_large_even_when_sealed_and_without_its_counter():
    least = documented("tank", 5)[6]
    route, configurations = TankModel(look(start("tank", 5)), RIGHT, least - 1).survey()
    assert route is None
    assert configurations > 100_000


@pytest.mark.parametrize(
    ("level", "moves", "spent"),
    [
        pytest.param(1, [RIGHT], 1, id="straight on"),
        pytest.param(1, [DOWN], 2, id="turn"),
        pytest.param(1, [UP, UP], 3, id="blocked"),
        pytest.param(3, [RIGHT], 3, id="mud"),
        pytest.param(3, [UP, UP, RIGHT, RIGHT, RIGHT], 1, id="refund"),
        pytest.param(2, [DOWN, DOWN, RIGHT], 0, id="refund stops at zero"),
        pytest.param(2, [DOWN, DOWN, RIGHT, LEFT, RIGHT], 4, id="fuel is used up"),
    ],
)
def test_tank_charges(level, moves, spent):
    game = start("tank", level)
    play(game, *moves)
    assert game.spent == spent


def test_tank_wins_on_an_empty_budget_and_loses_on_any_other_move():
    for last, state, won in ((UP, "NOT_FINISHED", 1), (RIGHT, "GAME_OVER", 0)):
        game = tank_with_cap(1, 8)
        play(game, RIGHT, RIGHT, DOWN, DOWN, RIGHT, RIGHT)
        assert game.spent == game.cap
        reply = play(game, last)
        assert (reply.state.name, reply.levels_completed) == (state, won)


def test_tank_gate_blocks_until_the_last_key():
    game = start("tank", 4)
    play(game, LEFT, LEFT, LEFT, UP, UP, DOWN, DOWN, RIGHT, RIGHT, DOWN, DOWN, LEFT)
    assert len(game.current_level.get_sprites_by_tag("key")) == 1
    assert game.spent <= game.cap
    assert TankModel(look(game)).start[0] == (3, 5)


def test_tank_facing_is_unseen_and_outlasts_a_level_but_not_a_play():
    game = start("tank")
    opening = look(game)
    assert np.array_equal(play(game, UP, "RESET").frame[-1], opening)
    play(game, RIGHT)
    assert game.spent == 2
    play(game, RIGHT, DOWN, DOWN, RIGHT, RIGHT, UP, UP)
    assert (game.level_index, game.spent) == (1, 1)
    play(game, "RESET", "RESET", RIGHT)
    assert (game.level_index, game.spent) == (0, 1)


@pytest.mark.parametrize("level", [1, 2, 3, 4])
def test_ring_cannot_be_won_with_a_coloured_tile_made_plain(level):
    game = start("ring", level)
    route, _ = explore(RingModel(look(game)))
    tiles = game.current_level.get_sprites_by_tag("tile")
    next(tile for tile in tiles if tile.pixels[0, 0] != 2).color_remap(None, 2)
    model = RingModel(look(game))
    win, states = explore(model)
    assert win is None
    assert Counter(model.sockets.values()) - Counter(model.start)
    assert all(Counter(state) == Counter(model.start) for state in states)
    assert play(game, *route).levels_completed == 0


@pytest.mark.parametrize("name", NAMES)
def test_other_actions_and_stray_clicks_change_nothing(name):
    game = start(name)
    opening = look(game)
    strays = ["ACTION5", "ACTION7", "ACTION6", "ACTION6 0 0", "ACTION6 63 63", "ACTION6 -1 99"]
    for move in strays if name == "tank" else [*strays, *FACINGS]:
        assert np.array_equal(play(game, move).frame, [opening])


@pytest.mark.parametrize("name", NAMES)
def test_a_new_play_repeats_the_first(name):
    game, moves = start(name), ["RESET", *recorded_moves(name)]
    first, second = ([np.array(play(game, move).frame).tobytes() for move in moves] for _ in range(2))
    assert first == second
