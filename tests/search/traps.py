"""Small games, each with its state in a place that a careless snapshot misses."""

from textwrap import dedent, indent

from harness.games.identity import Game, Identity

HEAD = """\
import collections, copy, dataclasses, enum, functools, itertools
import numpy as np
from arcengine import *
"""


def source(step, *, setup="pass", top="", more="", head=HEAD, levels=1, shown="[]"):
    """`step` sees `a`, the action's number, and wins with `self.next_level()`."""

    def body(text, depth):
        return indent(dedent(text).strip(), " " * depth)

    return f"""{head}
{body(top, 0)}
class Trap(ARCBaseGame):
    def __init__(self):
        sprites = [Sprite([[1, 2], [3, -1]], name="a", x=2, y=2, tags=["t"]), Sprite([[4]], name="b", x=5, y=1)]
        levels = [Level(sprites, grid_size=(8, 8), data={{"cap": 9}}) for _ in range({levels})]
        super().__init__("trap", levels, Camera(interfaces={shown}), available_actions=[1, 2])

    def on_set_level(self, level):
        self.a, self.b = level.get_sprites()
{body(setup, 8)}

    def step(self):
        self.complete_action()
        a = self.action.id.value
        if a == 0:
            return
{body(step, 8)}

{body(more, 4)}
"""


def game(text):
    return Game(Identity("trap-v1", "Trap", "0" * 64, ()), text.encode())


def lock(read, write, **parts):
    """A combination lock whose place is held in `read`: ACTION1, 2, 2, 1 opens it, and a wrong move starts again."""
    step = f"n = {read}\nn = n + 1 if a == (1, 2, 2, 1)[n] else 0\nif n == 4:\n    return self.next_level()\n{write}"
    return source(step, **parts)


_SLOTS = "class Box:\n    __slots__ = ('n', 'spare')"
_CLOSURE = """
def counter():
    n = 0
    def put(value):
        nonlocal n
        n = value
    return (lambda: n), put
"""
_DRAWN = """
class Display(RenderableUserDisplay):
    wanted = seen = 0
    def render_interface(self, frame):
        self.seen = self.wanted
        return frame
DISPLAY = Display()
"""
_SNEAKY = """
def note(into, what):
    into[0] = what
class Display(RenderableUserDisplay):
    def render_interface(self, frame):
        note(frame[0], 1)
        note(SEEN, WANTED[0])
        return frame
SEEN, WANTED = [0], [0]
"""

LOCKS = {
    "attribute": lock("self.n", "self.n = n", setup="self.n = 0"),
    "new attribute": lock("getattr(self, 'n', 0)", "self.n = n"),
    "deleted attribute": lock(
        "[hasattr(self, k) for k in 'pqrs'].index(True)",
        "[delattr(self, k) for k in 'pqrs' if hasattr(self, k)]\nsetattr(self, 'pqrs'[n], None)",
        setup="self.p = None",
    ),
    "slot": lock("self.box.n", "self.box.n = n", top=_SLOTS, setup="self.box = Box(); self.box.n = 0"),
    "pixel": lock("int(self.b.pixels[0, 0]) - 4", "self.b.pixels[0, 0] = n + 4"),
    "view of pixels": lock("int(self.a.pixels[1, 0]) - 3", "self.v[0] = n + 3", setup="self.v = self.a.pixels[1]"),
    "tag": lock("len(self.a.tags) - 1", "self.a.tags[1:] = 'x' * n"),
    "dict key": lock("int(*self.d)", "self.d.clear(); self.d[str(n)] = 1", setup="self.d = {'0': 1}"),
    "dict order": lock(
        "next(iter(self.d))",
        "self.d.move_to_end(n, False)",
        setup="self.d = collections.OrderedDict.fromkeys(range(4))",
    ),
    "equal values": lock(
        "['0', 'False', '0.0', '-0.0'].index(repr(self.n[0]))",
        "self.n[0] = [0, False, 0.0, -0.0][n]",
        setup="self.n = [0]",
    ),
    "list boundary": lock(
        "len(self.p)", "self.p[:], self.q[:] = [7] * n, [7] * (4 - n)", setup="self.p, self.q = [], [7] * 4"
    ),
    "aliasing": lock(
        "[x is self.p for x in self.q].index(True)",
        "self.q = [[], [], [], []]; self.p = self.q[n]",
        setup="self.q = [[], [], [], []]; self.p = self.q[0]",
    ),
    "later aliasing": lock("self.q[0]", "self.q = self.p; self.p[0] = n", setup="self.p, self.q = [0], [0]"),
    "set": lock("max(self.s)", "self.s = set(range(n + 1))", setup="self.s = {0}"),
    "deque": lock("self.q[0]", "self.q.append(n)", setup="self.q = collections.deque([0], 1)"),
    "closure": lock("self.get()", "self.put(n)", top=_CLOSURE, setup="self.get, self.put = counter()"),
    "new closure": lock("self.get()", "self.get, put = counter(); put(n)", top=_CLOSURE, setup="self.get = lambda: 0"),
    "default argument": lock("box()[0]", "box()[0] = n", top="def box(held=[0]):\n    return held"),
    "function attribute": lock("f.n", "f.n = n", top="def f(): pass\nf.n = 0"),
    "class variable": lock("Trap.n", "Trap.n = n", more="n = 0"),
    "module variable": lock("N", "put(n)", top="N = 0\ndef put(n):\n    global N\n    N = n"),
    "enum member": lock("E.A.n", "E.A.n = n", top="class E(enum.Enum):\n    A = 1\nE.A.n = 0"),
    "dataclass": lock(
        "self.d.n", "self.d = D(n)", top="@dataclasses.dataclass\nclass D:\n    n: int", setup="self.d = D(0)"
    ),
    "engine's default list": lock("len(Sprite([[1]]).tags)", "Sprite([[1]]).tags[:] = 'x' * n"),
    "another level": lock(
        "self._levels[1].get_sprites()[1].x - 5", "self._levels[1].get_sprites()[1]._x = n + 5", levels=2
    ),
    "new sprites": lock(
        "len(self.current_level.get_sprites()) - 2",
        "del self.current_level._sprites[2:]\n[self.current_level.add_sprite(Sprite([[1]])) for _ in range(n)]",
    ),
    "drawing": lock("DISPLAY.seen", "DISPLAY.wanted = n", top=_DRAWN, shown="[DISPLAY]"),
    "drawing by a helper": lock("SEEN[0]", "WANTED[0] = n", top=_SNEAKY, shown="[Display()]"),
    "action count": source("if self._action_count == 4 and a == 1:\n    self.next_level()"),
    "global generator": lock(
        "DRAWS.index(random.random())",
        "random.seed(n)",
        head="import random\n" + HEAD,
        top="DRAWS = [random.Random(n).random() for n in range(4)]",
        setup="random.seed(0)",
    ),
    "numpy generator": lock(
        "DRAWS.index(self.g.random())",
        "self.g.bit_generator.state = np.random.default_rng(n).bit_generator.state",
        top="DRAWS = [np.random.default_rng(n).random() for n in range(4)]",
        setup="self.g = np.random.default_rng(0)",
    ),
}


def far(read, write, *, more="", **parts):
    """Three moves lead to a room where ACTION1 counts in `read`. The fourth count wins, after 6 moves in all."""
    step = f"""
        self.p += self.p < 3 and a == (2, 2, 1)[self.p]
        if self.p == 3 and a == 1:
            if (n := {read} + 1) == 4:
                return self.next_level()
            {write}
    """
    return source(step, more=f"p = 0\n{more}", **parts)


FAR = {
    "private module variable": far("__G[0]", "__G[0] = n", top="_Trap__G = [0]"),
    "metaclass": far("B.n", "type(B).n = n", top="class M(type):\n    n = 0\nclass B(metaclass=M): pass"),
}
FAR_AND_UNCOPYABLE = {
    "library by another name": far("getattr(M, 'n', 0)", "M.n = n", top="M = np"),
    "the engine's enum": far("getattr(self.action.id, 'n', 0)", "self.action.id.n = n"),
    "the engine's method": far("getattr(Sprite.clone, 'n', 0)", "setattr(Sprite.clone, 'n', n)"),
    "ordered dict": far("self.o.n", "self.o.n = n", setup="self.o = collections.OrderedDict(); self.o.n = 0"),
    "counter": far("getattr(self.o, 'n', 0)", "self.o.n = n", setup="self.o = collections.Counter()"),
    "generator": far("self.o.n", "self.o.n = n", top="import random", setup="self.o = random.Random(1); self.o.n = 0"),
    "an array's shape": far("self.z.ndim - 1", "self.z.resize([1] * n + [2])", setup="self.z = np.zeros(2)"),
    "spawned": far(
        "self.g.bit_generator.seed_seq.n_children_spawned", "self.g.spawn(1)", setup="self.g = np.random.default_rng(1)"
    ),
}

UNCOPYABLE = {
    "generator": lock("next(self.g)", "self.g = (n for _ in 'x')", setup="self.g = (0 for _ in 'x')"),
    "addresses": lock("self.d[id(self.a)]", "self.d = {id(self.a): n}", setup="self.d = {id(self.a): 0}"),
    "library variable": lock("np.held", "np.held = n", setup="np.held = 0"),
    "cache": lock(
        "f.cache_info().currsize", "f.cache_clear(); [f(i) for i in range(n)]", top="@functools.cache\ndef f(n): pass"
    ),
    "order of a set": lock(
        "next(iter(self.s)) // 8",
        "self.s = set(); [self.s.add(8 * (k % 4)) for k in range(n, n + 4)]",
        setup="self.s = set(); [self.s.add(8 * k) for k in range(4)]",
    ),
}
