import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.agents.body import code, perception, planning
from harness.agents.body.transitions import chained
from harness.games.library import Library
from harness.proofs.limits import Limits
from harness.search.clone import Clone
from ledger.errors import BadInput
from tests.agents.scripted import DOWN, LEVEL_ONE, RIGHT, UP


def board(*boxes):
    grid = np.zeros((64, 64), np.uint8)
    for colour, x, y, width, height in boxes:
        grid[y : y + height, x : x + width] = colour
    return grid.tobytes()


def noise(seed):
    return np.random.default_rng(seed).integers(0, 4, (16, 16), np.uint8).repeat(4, 0).repeat(4, 1)


@pytest.fixture
def tank():
    with Clone(Library().find("tank")) as clone:
        yield clone


def test_things_have_colours_shapes_and_holders():
    ground, frame, hole, dot, twin, _ = perception.things(
        board((8, 10, 10, 9, 9), (0, 11, 11, 7, 7), (9, 14, 14, 1, 1), (3, 30, 30, 9, 9), (0, 31, 31, 7, 7))
    )
    assert (ground.inside, frame.inside, hole.inside, dot.inside) == (None, 0, 1, 2)
    assert (frame.colour, frame.size, frame.shape) == (8, 32, twin.shape)
    assert (dot.shape, dot.handle) == ("dot", (14, 14))


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_things_partition_the_frame_and_its_text_loses_nothing(seed):
    grid = noise(seed)
    found = perception.things(grid.tobytes())
    assert sum(thing.size for thing in found) == 4096
    assert all(grid[thing.handle[::-1]] == thing.colour for thing in found)
    rows = []
    for span, digits in map(str.split, perception.text(grid.tobytes()).splitlines()):
        rows += [[int(digit, 16) for digit in digits]] * (int(span.split("-")[-1]) - int(span.split("-")[0]) + 1)
    assert rows == grid.tolist()


def test_motion_is_not_scrolling():
    before, after = board((9, 5, 5, 2, 2), (3, 20, 20, 30, 30)), board((9, 9, 5, 2, 2), (3, 20, 20, 30, 30))
    assert "blue (9) went from 5,5..6,6 to 9,5..10,6" in perception.difference(before, after)
    assert perception.scroll(before, after) is None
    assert perception.difference(before, before) == "nothing changed"
    assert perception.scroll(noise(1).tobytes(), np.roll(noise(1), (-8, 3), (0, 1)).tobytes()) == (3, -8)
    assert perception.scroll(noise(1).tobytes(), noise(2).tobytes()) is None


def test_zoom_is_cut_at_the_edge():
    assert perception.zoom(board((12, 63, 63, 1, 1)), 62, 63, 9, 9) == "   62 63\n63  0  c"


def test_the_picture_holds_the_frame():
    data = perception.png(noise(3).tobytes())
    raw = np.frombuffer(zlib.decompress(data[data.index(b"IDAT") + 4 : -16]), np.uint8).reshape(256, 129)
    assert (raw[::4, 1::2] >> 4 == noise(3)).all()


def test_search_meets_subgoals_in_order(tank):
    [tank_at] = {(t.x - 1, t.y - 1) for t in perception.things(tank.view.grid) if t.colour == 10 and t.width == 3}
    below = planning.Goal.parse(f"99.99/9aaa9 @ {tank_at[0]},{tank_at[1] + 5}")
    found = planning.seek(tank, [below, planning.Goal.parse("WIN")])
    assert (found.reached, found.route[0], tank.play(found.route)[-1].effect) == (2, DOWN, "solved")
    hopeless = planning.seek(tank, [planning.Goal.parse("f")], effort=200)
    assert (hopeless.reached, hopeless.exhausted) == (0, False)


def test_a_plan_must_make_progress(tank):
    assert len(planning.progress(tank, [*LEVEL_ONE, UP, UP])) == 7
    assert planning.progress(tank, LEVEL_ONE[:-1]) == []
    assert planning.progress(tank, [RIGHT], planning.Goal.parse("9")) == []
    assert len(planning.cold_solve(tank, 1000)) == 7
    assert planning.cold_solve(tank, 2) == []


@settings(max_examples=200)
@given(st.text("09af./@ ,not3win", max_size=14))
def test_a_goal_parses_or_is_refused(text):
    from harness.games.verdict import Effect, Step, View

    try:
        goal = planning.Goal.parse(text)
    except BadInput:
        return
    assert goal.met(Step("", Effect.PLAYED, View("NOT_FINISHED", 0, 1, (), board()))) in (True, False)


def test_a_hypothesis_gets_its_wrong_cells(tank):
    tried = chained(tank.view, tank.play([RIGHT]))
    [miss], claimed = code.mispredictions(
        "def predict(grid, move):\n  print('hm')\n  grid[:59] = -1\n  return grid", tried
    )
    assert (miss.cells, claimed) == ([(32, y, 12, 3) for y in (59, 60, 61)], 5 * 64)
    with pytest.raises(BadInput, match="ZeroDivisionError"):
        code.mispredictions("def predict(grid, move): 1 / 0", tried)


def test_code_sees_neither_the_games_nor_the_clock_for_long():
    source = f"import os; print(os.path.exists({str(Library().find('tank').path)!r}), open('a/b.txt').read())"
    assert code.run_python(source, {"a/b.txt": "mine"}) == "False mine\n"
    with pytest.raises(BadInput, match="did not finish within 1 s"):
        code.run_python("import time; time.sleep(60)", {}, Limits(seconds=1))
