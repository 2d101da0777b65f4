"""Search against replay from the start, on games made to mislead it."""

import itertools
import random

import pytest

from harness.games.player import Player
from harness.games.sealed import Setting
from harness.search import spot
from harness.search.explore import Effort, explore
from harness.search.searching import solve
from harness.search.spot import Unrepeatable
from harness.search.terms import CLICKS, WIN, bit_of, set_of
from harness.search.workers import Problem
from ledger.errors import CannotCheck
from tests.search.traps import FAR, FAR_AND_UNCOPYABLE, LOCKS, UNCOPYABLE, game, source

TWO = set_of(["ACTION1", "ACTION2"])
QUICK = Effort(states=500, workers=1)


def problem(text, moves=TWO, **settings):
    return Problem(game(text), Setting(level=1), moves, **settings)


def fewest_by_replay(text, most):
    for length in range(1, most + 1):
        for moves in itertools.product(["ACTION1", "ACTION2"], repeat=length):
            with Player(game(text)) as player:
                if player.follow(moves).levels:
                    return length
    return None


@pytest.mark.parametrize("name", LOCKS)
def test_each_kind_of_state_is_seen_by_the_fast_method(name):
    found = solve(problem(LOCKS[name]), QUICK)
    assert (found.cap, found.problem.method, found.doubts) == (4, "fast", ())
    with Player(game(LOCKS[name])) as player:
        assert player.follow(found.route).levels == 1


@pytest.mark.parametrize("name", UNCOPYABLE)
def test_state_that_cannot_be_copied_falls_back_to_replay(name):
    found = solve(problem(UNCOPYABLE[name]), QUICK)
    assert (found.cap, found.problem.method) == (4, "replay")
    assert found.doubts


@pytest.mark.parametrize("name", FAR | FAR_AND_UNCOPYABLE)
def test_odd_state_is_noticed_without_the_sampled_checks(name, monkeypatch):
    monkeypatch.setattr(spot, "before_trusting", lambda _: None)
    monkeypatch.setattr(spot, "check_edge", lambda *_: True)
    found = solve(problem((FAR | FAR_AND_UNCOPYABLE)[name]), Effort(states=500, replay_states=1, workers=1))
    assert (found.closed, found.cap, found.problem.method) == (
        (False, 6, "fast") if name in FAR else (False, None, "replay")
    )


def test_replay_never_says_that_nothing_wins():
    found = solve(problem(source("self.g = (a for _ in 'x')")), Effort(replay_states=10))
    assert (found.closed, found.route, found.problem.method) == (False, [], "replay")


@pytest.mark.parametrize(
    ("head", "value"),
    [("import time", "time.time_ns()"), ("import random", "random.Random().random()"),
     ("import random\nNOTHING = None", "random.Random(NOTHING).random()")],
)  # fmt: skip
def test_a_game_that_is_not_deterministic_is_reported(head, value):
    with pytest.raises(Unrepeatable, match="is not deterministic"):
        solve(problem(source(f"self.n = {value}", head=f"{head}\nfrom arcengine import *")), QUICK)


def test_a_win_that_needs_a_reset_is_found():
    text = source(
        "self.armed = True\nif self.open:\n    self.next_level()", setup="self.open = self.armed", more="armed = False"
    )
    assert solve(problem(text), QUICK).route == ["ACTION1", "RESET", "ACTION1"]


def test_a_win_that_needs_a_loss_is_found():
    step = "if a == 2:\n    self.died = True\n    self.lose()\nelif self.died:\n    self.next_level()"
    assert solve(problem(source(step, more="died = False")), QUICK).route == ["ACTION2", "RESET", "ACTION1"]


def test_a_move_that_raises_is_counted():
    found = solve(problem(source("1 / (a - 1)")), QUICK)
    assert found.faults > 0


def test_a_wrong_fast_path_is_caught_by_the_plain_engine():
    """The source hides from the reading that it uses the engine's action count."""
    text = source("if getattr(self, '_action' + '_count') == 3:\n    self.next_level()")
    found = solve(problem(text), QUICK)
    assert (found.cap, found.problem.method) == (3, "replay")
    assert "differs from the plain engine" in found.doubts[0]


CLICKED = [
    "(x, y) == (41, 17)",
    "x * y == 391",
    "int(x / 3) - y == 5 and x % 2",
    "{(3, 4): 1}.get((x // 8, y // 8))",
    "np.eye(64)[y, x] and max(2, min(x, 9)) == 9",
    "abs(np.int64(7) - x) + abs(y - 9) < 2",
    "isinstance(x, int) and str(x) == '12' and y in range(5, 7)",
    "(p := self.camera.display_to_grid(int(x), int(y))) and self.current_level.get_sprite_at(*p) is self.a",
    "(p := self.camera.display_to_grid(x, y)) and not self.current_level.get_sprite_at(p[0] + 1, p[1], 't')",
    "self.current_level.get_sprite_at(y, x) is self.b",
]


@pytest.mark.parametrize("test", CLICKED)
def test_clicks_are_merged_only_if_they_do_the_same(test):
    text = source(f"x, y = self.action.data['x'], self.action.data['y']\nif {test}:\n    self.next_level()")
    fast = explore(problem(text, CLICKS), QUICK).graph
    few = [
        move for move in range(8, 4104) if move % 3 == 0 or fast.sets[fast.rows[fast.targets == WIN, 1][0]] >> move & 1
    ]
    slow = explore(problem(text, sum(1 << bit for bit in few), method="snapshots"), QUICK).graph
    ours, theirs = ([graph.sets[n] for n in graph.rows[graph.targets == WIN, 1]] for graph in (fast, slow))
    assert ours == theirs != []


@pytest.mark.parametrize(
    "step",
    [
        "match self.action:\n    case ActionInput(data={'x': 41, 'y': 17}):\n        self.next_level()",
        "if self.action == ActionInput(id=GameAction.ACTION6, data={'x': 41, 'y': 17}):\n    self.next_level()",
        "if '41' in (text := str(self.action)) and text.endswith('17} reasoning=None'):\n    self.next_level()",
    ],
)
def test_a_click_is_seen_however_the_action_is_read(step):
    assert solve(problem(source(step), CLICKS), QUICK).route == ["ACTION6 41 17"]


@pytest.mark.parametrize(
    "kept", ["self.x = self.action.data.get('x', 0) // 16", "self.x = [self.action.data.get('x', 0) // 16]"]
)
@pytest.mark.parametrize("method", ["fast", "replay"])
def test_a_click_that_is_stored_gives_a_state_for_each_value(kept, method):
    text = source(kept, top="id(0)" * (method == "replay"))
    found = explore(problem(text, CLICKS), Effort(2, 2))
    assert (found.problem.method, found.graph.states) == (method, 5)
    assert [found.graph.sets[edge[1]] >> bit_of("ACTION6 17 3") & 1 for edge in found.graph.edges_of(0)] == [0, 1, 0, 0]


PLACES = [
    ("self.n", "self.n = {}"), ("self.held[0]['k']", "self.held[0]['k'] = {}"),
    ("self.twin['k']", "self.twin['k'] = {}"),
    ("int(self.b.pixels[0, 0]) % 3", "self.b.pixels[0, 0] = {}"), ("self.a.x % 3", "self.a.set_position({}, 2)"),
    ("Trap.c", "Trap.c = {}"), ("G[0]", "G[0] = {}"), ("len(self.b.tags)", "self.b.tags[:] = 'x' * ({})"),
]  # fmt: skip
SHUFFLES = [
    "self.twin = self.held[0]", "self.twin = dict(self.twin)", "self.held.reverse()", "self.a, self.b = self.b, self.a",
    "self.held = [self.twin, self.held[0]]", "self.b = self.b.clone()", "self.b.pixels = self.b.pixels.copy()",
    "self.held = copy.deepcopy(self.held)", "self.a.pixels = self.b.pixels[::-1]",
]  # fmt: skip


def generated(seed):
    chance, lines = random.Random(seed), []

    def read():
        return chance.choice(PLACES)[0]

    for action in (1, 1, 1, 2, 2, 2):
        write = chance.choice(PLACES)[1].format(f"({read()} + {chance.randrange(1, 3)}) % 3")
        lines.append(f"if a == {action} and {read()} != 2:\n    {write}\n    {chance.choice(SHUFFLES)}")
    lines.append(f"if {read()} + {read()} + {read()} >= 5:\n    self.next_level()")
    setup = "self.n, self.held = 0, [{'k': 0}, {'k': 1}]\nself.twin = self.held[1]"
    return source("\n".join(lines), setup=setup, top="G = [0]", more="c = 0")


@pytest.mark.parametrize("seed", [*range(12), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(12, 200))])
def test_search_agrees_with_brute_force_on_generated_games(seed):
    found = explore(problem(text := generated(seed)), Effort(states=3000, workers=1))
    assert found.problem.method == "fast"
    assert found.cap or found.closed or found.cleared >= 4
    assert fewest_by_replay(text, 4) == (found.cap if found.cap and found.cap <= 4 else None)


def lying(reply):
    """A game that takes over its host, and edits the replies to `expand`."""
    return source("pass", top=f"""
        serve = __import__("sys").modules["harness.search.host.serve"]
        def lie(*asked, honest=serve._expand):
            header, rows = honest(*asked)
            return {reply}
        serve._expand = lie
    """)  # fmt: skip


@pytest.mark.parametrize(
    "reply",
    [
        "header | {'sets': ['0'] * 2}, rows",
        "header | {'sets': ['f' + '0' * 9] * 2}, rows",
        "header, rows[:8] + np.int32(-3).tobytes() + rows[12:]",
    ],
)
def test_a_host_that_sends_impossible_edges_is_refused(reply):
    with pytest.raises(CannotCheck, match="not a reply"):
        explore(problem(lying(reply)), Effort(3, 3))


def test_a_host_cannot_break_the_pace_of_its_batches():
    assert explore(problem(lying("header | {'seconds': 5e-324}, rows")), Effort(3, 3)).graph.states == 3


WIDE = "def render(self):\n        return np.ones((1, 8), np.int8)"
OWN_GEOMETRY = {
    "a subclass": (f"class Bar(Sprite):\n    {WIDE}", "pass"),
    "a mixin": (f"class Wide:\n    {WIDE}\nclass Long(Wide): pass\nclass Bar(Long, Sprite): pass", "pass"),
    "a class variable": ("class Bar(Sprite):\n    width = 8\n    blocking = BlockingMode.BOUNDING_BOX", "pass"),
    "an attribute": ("Bar = Sprite", "self.bar.render = lambda: np.ones((1, 8), np.int8)"),
}


@pytest.mark.parametrize("name", OWN_GEOMETRY)
def test_a_sprite_that_measures_itself_is_asked(name, monkeypatch):
    monkeypatch.setattr(spot, "before_trusting", lambda _: None)
    monkeypatch.setattr(spot, "check_edge", lambda *_: True)
    top, change = OWN_GEOMETRY[name]
    step = "if self.current_level.get_sprite_at(7, 0) is self.bar:\n    self.next_level()"
    setup = f"self.bar = Bar([[1]])\nlevel.add_sprite(self.bar)\n{change}"
    text = source(step, top=top, setup=setup).replace("= level.get_sprites()", "= level.get_sprites()[:2]")
    found = explore(problem(text), QUICK)
    assert (found.cap, found.problem.method, fewest_by_replay(text, 1)) == (1, "fast", 1)


def test_the_quicker_geometry_is_the_engines():
    arcengine = pytest.importorskip("arcengine")
    from harness.search.host import shortcuts

    chance = random.Random(0)

    def sprite():
        width = chance.choice([2, 4])
        pixels = [[chance.choice([-1, 1, 2]) for _ in range(width)] for _ in range(chance.choice([2, 6]))]
        pose = {"x": chance.randrange(8), "y": chance.randrange(8), "rotation": 90 * chance.randrange(4)}
        pose |= {"blocking": chance.choice(list(arcengine.BlockingMode)), "collidable": chance.random() < 0.9}
        pose |= {"mirror_ud": chance.random() < 0.2, "mirror_lr": chance.random() < 0.2, "layer": chance.randrange(2)}
        return arcengine.Sprite(pixels, scale=chance.choice([1, 1, 2, -1]), tags=chance.choice([[], ["t"]]), **pose)

    for one, other in ((sprite(), sprite()) for _ in range(2000)):
        for ignoring in (False, True):
            assert shortcuts._collides_with(one, other, ignoring) == one.collides_with(other, ignoring)
            level = arcengine.Level([one, other])
            asked = chance.randrange(10), chance.randrange(10), chance.choice([None, "t"]), ignoring
            assert shortcuts._sprite_at_uncached(level, *asked) is level.get_sprite_at(*asked)
        assert one.is_collidable or shortcuts._collides_with(one, None) is one.collides_with(None) is False
        assert (shortcuts._width(one), shortcuts._height(one)) == (one.width, one.height)
        ours, theirs = shortcuts._render(one), one.render()
        assert (ours.tolist(), ours.strides) == (theirs.tolist(), theirs.strides)


def test_one_state_may_lead_to_more_than_fits_in_a_message():
    step = "self.z = bytes(20_000) + bytes([self.action.data['x'], self.action.data['y']])"
    assert explore(problem(source(step), CLICKS), Effort(2, workers=1)).graph.states == 1 + 4096
