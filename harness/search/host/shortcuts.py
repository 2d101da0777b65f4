"""What the fast method changes in its own process: a few engine functions, and the game's calls of three builtins."""

import ast
import operator
from types import SimpleNamespace
from typing import Any

import arcengine.camera
from arcengine import Level, Sprite

from harness.search.host import clicks
from harness.search.host.budget import symbolic_max
from harness.search.host.objects import Symbol
from harness.search.host.reading import Facts

_engine_collides, _engine_render = Sprite.collides_with, Sprite.render
_LAYER = operator.attrgetter("_layer")


def symbolic_int(*values: Any, **settings: Any) -> Any:
    if len(values) == 1 and issubclass(type(values[0]), Symbol):
        return values[0].apply(int) if type(values[0]) is clicks.Coordinate else values[0]
    return int(*values, **settings)


def symbolic_type(*values: Any) -> Any:
    return values[0].__class__ if len(values) == 1 and issubclass(type(values[0]), Symbol) else type(*values)


HOOKS = {"__type_hook__": symbolic_type, "__int_hook__": symbolic_int, "__max_hook__": symbolic_max}


def let_symbols_through(nodes: list[ast.AST], facts: Facts, builtins: set[str]) -> None:
    """Python's own `int`, `max` and `type` would insist on a value, or give the symbol away."""
    for node in nodes:
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in builtins - facts.rebinds:
            node.func.id = f"__{node.func.id}_hook__"


def speed_up_engine(facts: Facts) -> None:
    vars(arcengine.camera)["int"] = symbolic_int
    if not facts.own_geometry:
        patches = {
            "width": property(_width),
            "height": property(_height),
            "collides_with": _collides_with,
            "render": _render,
        }
        for name, patch in patches.items():
            setattr(Sprite, name, patch)
        finder = _sprite_at_uncached if "_need_sort" in facts.unread else clicks.sprite_at
        for name, method in {"sprite_at": finder, "sprites_by_tag": _by_tag, "sprites_by_name": _by_name}.items():
            setattr(Level, f"get_{name}", method)


def _sprite_at_uncached(level: Level, x: Any, y: Any, tag: Any = None, ignore_collidable: Any = False) -> Sprite | None:
    """The engine's search, on a stand-in that holds the cache. Sprites that begin past a plain point are left out."""
    sprites = level._sprites
    if type(x) is type(y) is int:
        sprites = [sprite for sprite in sprites if sprite._x <= x and sprite._y <= y]
    order = sorted(sprites, key=_LAYER, reverse=True)
    stand_in: Any = SimpleNamespace(_sprites=order, _sorted_sprites=order, _need_sort=False)
    return clicks.sprite_at(stand_in, x, y, tag, ignore_collidable)


def _by_tag(self: Level, tag: str) -> list[Sprite]:
    return [sprite for sprite in self._sprites if tag in sprite._tags]


def _by_name(self: Level, name: str) -> list[Sprite]:
    return [sprite for sprite in self._sprites if sprite._name == name]


def _render(self: Sprite) -> Any:
    """The same view as `np.rot90` gives, without its checks."""
    if self._scale != 1 or self._mirror_ud or self._mirror_lr or self.rotation not in (0, 90, 180, 270):
        return _engine_render(self)
    pixels, rotation = self.pixels.copy(), self.rotation
    if rotation == 0:
        return pixels
    return pixels.T[:, ::-1] if rotation == 90 else pixels[::-1, ::-1] if rotation == 180 else pixels[:, ::-1].T


def _width(sprite: Sprite) -> int:
    if sprite._scale < 1 or sprite.rotation % 90:
        return int(sprite.render().shape[1])
    return int(sprite.pixels.shape[0 if sprite.rotation % 180 else 1] * sprite._scale)


def _height(sprite: Sprite) -> int:
    if sprite._scale < 1 or sprite.rotation % 90:
        return int(sprite.render().shape[0])
    return int(sprite.pixels.shape[1 if sprite.rotation % 180 else 0] * sprite._scale)


def _collides_with(self: Sprite, other: Sprite, ignoreMode: bool = False) -> bool:
    """The engine draws both sprites before it asks whether their boxes meet."""
    across, down = other._x - self._x, other._y - self._y
    left, upper = self if across > 0 else other, self if down > 0 else other
    if left._scale > 0 and upper._scale > 0 and not (left.rotation % 90 or upper.rotation % 90):
        if abs(across) >= left.pixels.shape[0 if left.rotation % 180 else 1] * left._scale:
            return False
        if abs(down) >= upper.pixels.shape[1 if upper.rotation % 180 else 0] * upper._scale:
            return False
    return _engine_collides(self, other, ignoreMode)
