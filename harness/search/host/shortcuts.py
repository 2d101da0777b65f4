"""What the fast method changes in its own process: a few engine functions, and the game's calls of three builtins."""

import ast
import operator
from typing import Any

import arcengine.camera
from arcengine import Level, Sprite

from harness.search.host import clicks
from harness.search.host.budget import symbolic_max
from harness.search.host.objects import Symbol
from harness.search.host.reading import Facts

_engine_collides = Sprite.collides_with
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
        patches = {"width": property(_width), "height": property(_height), "collides_with": _collides_with}
        for name, patch in patches.items():
            setattr(Sprite, name, patch)
        finder = _sprite_at_uncached if "_need_sort" in facts.unread else clicks.sprite_at
        for name, method in {"sprite_at": finder, "sprites_by_tag": _by_tag, "sprites_by_name": _by_name}.items():
            setattr(Level, f"get_{name}", method)


def _sprite_at_uncached(level: Level, *arguments: Any, **settings: Any) -> Sprite | None:
    level._sorted_sprites, level._need_sort = sorted(level._sprites, key=_LAYER, reverse=True), False
    try:
        return clicks.sprite_at(level, *arguments, **settings)
    finally:
        level._need_sort = True
        del level._sorted_sprites


def _by_tag(self: Level, tag: str) -> list[Sprite]:
    return [sprite for sprite in self._sprites if tag in sprite._tags]


def _by_name(self: Level, name: str) -> list[Sprite]:
    return [sprite for sprite in self._sprites if sprite._name == name]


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
    if self._scale > 0 and other._scale > 0:
        across, down = other._x - self._x, other._y - self._y
        if across >= _width(self) if across > 0 else -across >= _width(other):
            return False
        if down >= _height(self) if down > 0 else -down >= _height(other):
            return False
    return _engine_collides(self, other, ignoreMode)
