"""One move that stands for many clicks.

The game gets coordinates that behave as the numbers of one click, and remember what it asks of them. Afterwards,
`Pointer.alike` is every click that would have given the same answers, and so the same result.
"""

import contextlib
import math
import operator
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from arcengine import BlockingMode, Level, Sprite

from harness.search.host.objects import Symbol
from harness.search.terms import FIRST_CLICK

_MOST_REMEMBERED, _MOST_DERIVED = 1 << 14, 1 << 10
_COLUMN = sum(1 << 64 * row for row in range(64))
_LINES = (
    [_COLUMN << x + FIRST_CLICK for x in range(64)],
    [(1 << 64) - 1 << 64 * y + FIRST_CLICK for y in range(64)],
)


class Pointer:
    at = (0, 0)
    alike = 0


class Coordinate(Symbol):
    """A number that depends on the click's x alone, or on its y alone."""

    __slots__ = ("_axis", "_derived", "_groups", "_values")

    def __init__(self, axis: int, values: list[Any]) -> None:
        self._axis, self._values = axis, values
        self._derived: dict[object, Coordinate] = {}
        groups: dict[str, int] = {}
        for value, line in zip(values, _LINES[axis], strict=True):
            groups[repr(value)] = groups.get(repr(value), 0) | line
        self._groups = [groups[repr(value)] for value in values]

    def stored(self) -> Any:
        """Its value. From here on, only clicks that give that value are alike."""
        position = Pointer.at[self._axis]
        Pointer.alike &= self._groups[position]
        return self._values[position]

    def apply(self, operation: Callable[..., Any], other: Any = None, reflected: bool = False) -> Any:
        if type(other) is Coordinate:
            other = other.stored()
        operands = (
            (lambda v: (v,)) if other is None else (lambda v: (other, v)) if reflected else (lambda v: (v, other))
        )
        if other is not None and type(other) not in (int, float):
            return operation(*operands(self.stored()))
        key = operation, repr(other), reflected
        if (derived := self._derived.get(key)) is None:
            try:
                values = [operation(*operands(value)) for value in self._values]
            except (ArithmeticError, ValueError, TypeError):
                return operation(*operands(self.stored()))
            if len(self._derived) > _MOST_DERIVED:
                self.stored()  # This covers those that are about to be forgotten.
                self._derived.clear()
            derived = self._derived[key] = Coordinate(self._axis, values)
        return derived

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._values[0]) if len(set(map(type, self._values))) == 1 else type(self.stored())

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stored(), name)

    def __array_ufunc__(self, function: Any, method: str, *inputs: Any, **settings: Any) -> Any:
        return getattr(function, method)(*map(_known, inputs), **settings)


def _known(value: Any) -> Any:
    return value.stored() if type(value) is Coordinate else value


def _arithmetic(operation: Callable[..., Any], reflected: bool) -> Callable[..., Any]:
    return lambda self, other: NotImplemented if other is None else self.apply(operation, other, reflected)


def _comparison(operation: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, other: NotImplemented if other is None else _known(self.apply(operation, other))


def _unary(operation: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, *more: operation(self.stored(), *more) if more else self.apply(operation)


def _concrete(operation: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, *more, **settings: operation(self.stored(), *more, **settings)


for _name in ("add", "sub", "mul", "floordiv", "truediv", "mod", "and", "or", "xor", "rshift"):
    setattr(Coordinate, f"__{_name}__", _arithmetic(getattr(operator, f"__{_name}__"), False))
    setattr(Coordinate, f"__r{_name}__", _arithmetic(getattr(operator, f"__{_name}__"), True))
for _name in ("lt", "le", "gt", "ge", "eq", "ne"):
    setattr(Coordinate, f"__{_name}__", _comparison(getattr(operator, _name)))
for _name, _operation in {"neg": operator.neg, "abs": abs, "round": round, "floor": math.floor}.items():
    setattr(Coordinate, f"__{_name}__", _unary(_operation))  # type: ignore[arg-type]
_NEED_A_VALUE: dict[str, Callable[..., Any]] = {
    "index": operator.index, "int": int, "float": float, "hash": hash, "str": str, "repr": repr, "format": format,
    "pos": operator.pos, "invert": operator.invert, "ceil": math.ceil, "trunc": math.trunc, "array": np.array,
    "pow": pow, "lshift": operator.lshift, "divmod": divmod, "rpow": lambda a, b: b**a, "rlshift": lambda a, b: b << a,
    "rdivmod": lambda a, b: divmod(b, a),
}  # fmt: skip
for _name, _function in _NEED_A_VALUE.items():
    setattr(Coordinate, f"__{_name}__", _concrete(_function))
Coordinate.__bool__ = lambda self: _known(self.apply(bool))  # type: ignore[attr-defined]


@contextlib.contextmanager
def noticing_what_is_kept() -> Iterator[dict[str, Coordinate]]:
    """For a move that no snapshot follows. A coordinate that anything still holds afterwards counts as read."""
    point = {"x": Coordinate(0, list(range(64))), "y": Coordinate(1, list(range(64)))}
    yield point
    unused = {"": Coordinate(0, list(range(64)))}
    family = [*unused.values(), *point.values()]
    for coordinate in family:
        family += coordinate._derived.values()
    del coordinate
    counts = list(map(sys.getrefcount, family))
    for coordinate, count in zip(family, counts, strict=True):
        if count > counts[0]:
            coordinate.stored()


X, Y = Coordinate(0, list(range(64))), Coordinate(1, list(range(64)))
_covers: dict[object, tuple[int, Coordinate, Coordinate]] = {}
_engine_sprite_at = Level.get_sprite_at


def sprite_at(level: Level, x: Any, y: Any, tag: Any = None, ignore_collidable: Any = False) -> Sprite | None:
    """`Level.get_sprite_at`, after which all clicks that find the same sprite are still alike."""
    if not (type(x) is type(y) is Coordinate and (x._axis, y._axis) == (0, 1) and x.__class__ is y.__class__ is int):
        return _engine_sprite_at(level, _known(x), _known(y), tag, ignore_collidable)
    found = _engine_sprite_at(level, x._values[Pointer.at[0]], y._values[Pointer.at[1]], tag, ignore_collidable)
    for sprite in level._sorted_sprites or ():
        if sprite is found:
            Pointer.alike &= _cover(sprite, x, y)
            break
        if (ignore_collidable or sprite.is_collidable) and (tag is None or tag in sprite._tags):
            Pointer.alike &= ~_cover(sprite, x, y)
    return found


def _cover(sprite: Sprite, x: Coordinate, y: Coordinate) -> int:
    pose = sprite._x, sprite._y, sprite.rotation, sprite._mirror_ud, sprite._mirror_lr, sprite._scale
    exact = sprite._blocking is BlockingMode.PIXEL_PERFECT
    key = id(x), id(y), *map(_known, pose), exact, sprite.pixels.shape, sprite.pixels.tobytes()
    if (known := _covers.get(key)) is None:
        solid = np.pad((sprite.render() != -1) | (not exact), 1)
        rows = np.clip(np.array(y._values) - sprite._y + 1, 0, solid.shape[0] - 1)
        columns = np.clip(np.array(x._values) - sprite._x + 1, 0, solid.shape[1] - 1)
        cover = int.from_bytes(np.packbits(solid[np.ix_(rows, columns)], bitorder="little").tobytes(), "little")
        if len(_covers) > _MOST_REMEMBERED:
            _covers.clear()
        known = _covers[key] = cover << FIRST_CLICK, x, y  # Holding x and y keeps their ids from being used again.
    return known[0]
