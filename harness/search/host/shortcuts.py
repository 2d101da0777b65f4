"""What the fast method changes in its own process: a few engine functions, and the game's calls of three builtins."""

import ast
import functools
import operator
from types import SimpleNamespace
from typing import Any

import arcengine.camera
import numpy as np
from arcengine import BlockingMode, Level, Sprite

from harness.search.host import clicks
from harness.search.host.budget import symbolic_max
from harness.search.host.objects import Symbol
from harness.search.host.reading import Facts

_engine_collides, _engine_render = Sprite.collides_with, Sprite.render
_LAYER = operator.attrgetter("_layer")
_EXACT = BlockingMode.PIXEL_PERFECT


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
    """The engine's search, without the cache that it keeps on the level."""
    order = sorted(level._sprites, key=_LAYER, reverse=True)
    if type(x) is type(y) is int:
        for sprite in order:
            across, down = x - sprite._x, y - sprite._y
            if not type(across) is type(down) is int:
                break
            if across >= 0 <= down and across < _width(sprite) and down < _height(sprite):
                counts = (ignore_collidable or sprite.is_collidable) and (tag is None or tag in sprite._tags)
                if counts and (sprite._blocking is not _EXACT or _rows(sprite)[down] >> across & 1):
                    return sprite
        else:
            return None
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
    """The engine draws both sprites before it asks whether their boxes meet.

    The mover's own size is asked first, so that a move reads as little of the others as it can.
    """
    try:
        across, down = other._x - self._x, other._y - self._y
    except AttributeError:  # The engine lets a sprite that cannot collide be asked about anything, such as None.
        return _engine_collides(self, other, ignoreMode)
    if not type(across) is type(down) is int:
        return _engine_collides(self, other, ignoreMode)
    if (across > 0 and across >= _width(self)) or (down > 0 and down >= _height(self)):
        return False
    if (across <= 0 and -across >= _width(other)) or (down <= 0 and -down >= _height(other)) or self is other:
        return False
    modes = self._blocking, other._blocking
    if not ignoreMode and not (self.is_collidable and other.is_collidable and BlockingMode.NOT_BLOCKED not in modes):
        return False
    if _EXACT not in modes:
        return _engine_collides(self, other, ignoreMode)
    shift, other_shift = max(0, -across), max(0, across)
    for row, other_row in zip(_rows(self)[max(0, down) :], _rows(other)[max(0, -down) :], strict=False):
        if row << shift & other_row << other_shift:
            return True
    return False


def _rows(sprite: Sprite) -> tuple[int, ...]:
    """Its picture, with a bit for each pixel that is not transparent."""
    pixels = sprite.pixels
    pose = sprite.rotation, sprite._mirror_ud, sprite._mirror_lr, sprite._scale
    return _rows_of(pixels.tobytes(), pixels.shape, pixels.dtype, *pose)


@functools.lru_cache(maxsize=1 << 12, typed=True)
def _rows_of(data: bytes, shape: Any, dtype: Any, rotation: int, ud: bool, lr: bool, scale: int) -> tuple[int, ...]:
    pixels = np.frombuffer(data, dtype).reshape(shape)
    sprite: Any = SimpleNamespace(pixels=pixels, rotation=rotation, _mirror_ud=ud, _mirror_lr=lr, _scale=scale)
    packed = np.packbits(_engine_render(sprite) != -1, axis=1, bitorder="little")
    return tuple(int.from_bytes(row.tobytes(), "little") for row in packed)
