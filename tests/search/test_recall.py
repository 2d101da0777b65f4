"""A recalled move is the move that the game would make."""

import random

import msgspec
import pytest

from harness.executor import LocalProcesses, Task
from harness.games.library import Library
from harness.games.sealed import Setting
from harness.search.searching import action_set
from harness.search.terms import CLICKS, Doubt, set_of
from harness.search.workers import Problem
from tests.search.test_soundness import generated
from tests.search.traps import LOCKS, game, source

pytest.importorskip("arcengine")
FOUR = set_of(f"ACTION{n}" for n in (1, 2, 3, 4))
MOST_EDGES = 3000
"""Some public games tell thousands of clicks apart in each state."""


def edges(problem, *, recalling, check_every=10**9, states=300):
    """The first states' edges and the count of recalled moves, or a doubt. It forks, since it patches the engine."""

    def work():
        from harness.games.host.engine import Source
        from harness.search.host import recall
        from harness.search.host.machine import Machine
        from harness.search.host.stage import Stage

        recall.Recall.pays, recall.CHECK_EVERY = lambda _: recalling, check_every
        request = msgspec.json.decode(msgspec.json.encode(problem.request()))
        machine = Machine(Stage(Source(problem.game.source, problem.game.identity.class_name, 0), request))
        found, seen = [], [machine.opening]
        try:
            for snapshot in seen:
                found.append(list(machine.expand(snapshot)))
                seen += dict.fromkeys(end for _, _, end, _ in found[-1] if isinstance(end, bytes) and end not in seen)
                if len(found) == states or sum(map(len, found)) > MOST_EDGES:
                    break
        except Doubt as doubt:
            return str(doubt)
        return found, machine._recall._hits

    return dict(LocalProcesses(1).run([Task(work)]))[0]


def recalled(text, moves=FOUR, **settings):
    problem = Problem(game(text), settings.pop("setting", Setting(level=1)), moves, **settings)
    (plain, _), (ours, hits) = (edges(problem, recalling=recalling) for recalling in (False, True))
    assert ours == plain
    return hits


def two_parts(third, setup="", **parts):
    """ACTION1 counts in `self.n`, and ACTION2 moves a sprite. ACTION3 may look at either."""
    step = "if a == 1:\n    self.n = (self.n + 1) % 3\nelif a == 2:\n    self.a.set_position((self.a.x + 1) % 3, 2)\n"
    body = third.replace("\n", "\n    ")
    return source(f"{step}elif a == 3:\n    {body}", setup=f"self.n = self.m = 0\n{setup}", **parts)


DESCRIPTOR = """
class Kept:
    values = {}
    def __get__(self, thing, kind):
        return self.values[thing]
    def __set__(self, thing, value):
        self.values[thing] = value
"""
FAMILY = """
class Parent:
    seen = 0
    def look(self, sprite):
        self.seen, before = sprite.x, self.seen
        return before
class Child(Parent):
    def look(self, sprite):
        return super().look(sprite) + 1
"""
HIDDEN_READS = {
    "a copy": two_parts("self.m = copy.copy(self.a).x"),
    "a deep copy": two_parts("self.m = copy.deepcopy([self.a])[0].x"),
    "a clone": two_parts("self.m = self.a.clone().x"),
    "attrgetter": two_parts("self.m = operator.attrgetter('a._x')(self)", top="import operator"),
    "a format": two_parts("self.m = '{0.n}'.format(self)"),
    "a pattern": two_parts("match self:\n    case Trap(n=1):\n        self.m = 1 - self.m"),
    "hasattr": two_parts("if hasattr(self, 'k'):\n    self.m = 1\nif self.n == 1:\n    self.k = 1"),
    "del": two_parts("try:\n    del self.k\nexcept AttributeError:\n    self.k = self.m = 1"),
    "a write of the same value": two_parts("self.n = 0"),
    "a write through a property": two_parts("self.p = 0", more="p = property(None, lambda s, v: setattr(s, 'n', v))"),
    "a write by the engine": two_parts("self.a.set_position(2, 2)"),
    "a collision": two_parts("self.m = self.b.collides_with(self.a)", "self.b.set_position(1, 2)"),
    "a point": two_parts("self.m = self.current_level.get_sprite_at(0, 2) is None"),
    "an alias": two_parts("self.u.append(0) if not self.u else self.u.pop()\nself.v = self.u", "self.u = self.v = []"),
    "a dataclass": two_parts(
        "self.m = self.d == D(1)\nself.d.v = 1 - self.d.v", "self.d = D(0)",
        top="@dataclasses.dataclass\nclass D:\n    v: int"
    ),
    "the engine's action": two_parts("self.d.data = {'k': self.m}\nself.m = 1 - self.m", "self.d = ActionInput()"),
    "a protocol": two_parts(
        "self.m = isinstance(self, Keyed)\nif self.n == 2:\n    self.key = 1",
        top="import typing\n@typing.runtime_checkable\nclass Keyed(typing.Protocol):\n    key: int"
    ),
    "a descriptor": two_parts("self.kept = 1 - self.kept", "self.kept = 0", top=DESCRIPTOR, more="kept = Kept()"),
    "a subclass": two_parts("self.m = self.c.look(self.a)", "self.c = Child()", top=FAMILY),
}  # fmt: skip


@pytest.mark.parametrize("name", HIDDEN_READS)
def test_no_read_or_write_escapes(name):
    assert recalled(HIDDEN_READS[name]) > 0


def test_each_kind_of_state_is_recalled_rightly():
    assert sum(map(recalled, LOCKS.values())) > 0


PLACES = ["self.n", "self.m", "self.box.v", "self.other.v", "self.held[0]", "self.twin[0]", "self.a._x", "Trap.c"]
SHUFFLES = ["self.twin = self.held", "self.twin = list(self.twin)", "self.box, self.other = self.other, self.box",
            "self.box = copy.copy(self.other)", "self.other = self.box", "self.lose()", *["pass"] * 6]  # fmt: skip


def in_parts(seed):
    chance, lines = random.Random(seed), []
    for action in (1, 1, 2, 2, 3, 3, 4, 4):
        place = chance.choice(PLACES)
        value = chance.choice(["0", "1", f"({place} + 1) % 3", f"{chance.choice(PLACES)} % 3"])
        test = chance.choice(["True", f"{chance.choice(PLACES)} != 1"])
        lines.append(f"if a == {action} and {test}:\n    {place} = {value}\n    {chance.choice(SHUFFLES)}")
    setup = "self.n = self.m = 0\nself.box, self.other, self.held, self.twin = Box(), Box(), [0], [1]"
    return source("\n".join(lines), setup=setup, top="class Box:\n    v = 0", more="c = 0")


@pytest.mark.parametrize("first", [0, *(pytest.param(first, marks=pytest.mark.slow) for first in range(12, 600, 12))])
def test_generated_games_give_the_same_graph(first):
    texts = [make(seed) for seed in range(first, first + 12) for make in (in_parts, generated)]
    assert sum(recalled(text, resets=True) for text in texts) > 100


FAST_GAMES = [
    "ar25", "cd82", "cn04", "dc22", "ft09", "g50t", "ka59", "lp85", "ls20", "m0r0", "r11l", "re86", "s5i5", "sb26",
    "sc25", "sk48", "sp80", "su15", "tn36", "tr87", "tu93", "vc33", "wa30",
]  # fmt: skip


@pytest.mark.slow
@pytest.mark.parametrize("name", FAST_GAMES)
def test_public_games_give_the_same_graph(name, real_games):
    public, setting = Library(real_games).find(name), Setting(level=1)
    problem = Problem(public, setting, action_set(public, setting, "advertised"))
    (plain, _), (ours, _) = (edges(problem, recalling=recalling, states=60) for recalling in (False, True))
    assert ours == plain


def test_clicks_keep_their_classes():
    step = "if a == 1:\n    self.n = (self.n + 1) % 4\nelif a == 6 and self.action.data['x'] // 16 == self.m:\n"
    assert recalled(source(f"{step}    self.m = (self.m + 1) % 4", setup="self.n = self.m = 0"), FOUR | CLICKS) > 0


def test_a_budget_keeps_its_prices():
    text = two_parts(
        "self.spent += 1 + self.n\nif self.spent > self.cap:\n    self.lose()", "self.spent, self.cap = 0, 9"
    )
    assert recalled(text, setting=Setting(level=1, cap_path="cap"), costs="counter", counter="spent", resets=True) > 0


@pytest.mark.parametrize(
    ("third", "reason"),
    [("self.m = RAW['get'](self, 'n')", "not seen to read"), ("RAW['set'](self, 'n', 2)", "not seen to touch")],
)
def test_a_game_that_slips_past_the_trace_is_doubted(third, reason):
    top = "RAW = {'get': getattr(object, '__get' + 'attribute__'), 'set': getattr(object, '__set' + 'attr__')}"
    assert reason in edges(
        Problem(game(two_parts(third, top=top)), Setting(level=1), FOUR), recalling=True, check_every=1
    )
