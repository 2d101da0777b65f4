"""A plain hash of a game's state, which shares no code with snapshots and is what they are checked against."""

import collections
import enum
import hashlib
import random
import re
import types
from typing import Any

import numpy as np
from arcengine import Level

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def digest(game: Any, others: list[Any], left_out: frozenset[str], *, later_levels: bool = False) -> str:
    """`others` is what else play can reach. Levels that are not being played are left out, unless still to come."""
    lines: list[str] = []
    seen: dict[int, tuple[int, Any]] = {}
    level = game.current_level
    wanted = [level, *game._levels[game.level_index :], *game._clean_levels] if later_levels else [level]

    def visit(value: Any) -> None:
        kind = type(value)
        if isinstance(value, str) and len(value) == 36 and _UUID.fullmatch(value):
            lines.append("a random name")
        elif value is None or isinstance(value, int | float | str | bytes | range | enum.Enum | np.generic):
            lines.append(repr(value))
        elif isinstance(value, tuple):
            each(kind.__name__, value)
        elif id(value) in seen:
            lines.append(f"@{seen[id(value)][0]}")
        elif issubclass(kind, Level) and not any(value is other for other in wanted):
            lines.append("another level")
        elif isinstance(value, types.MethodType):
            each(value.__name__, [value.__self__])
        else:
            if not isinstance(value, frozenset) and not (kind is np.ndarray and value.base is not None):
                seen[id(value)] = len(seen), value
            inside(value)

    def each(label: str, values: Any) -> None:
        lines.append(f"{label}(")
        for value in values:
            visit(value)
        lines.append(")")

    def inside(value: Any) -> None:
        if isinstance(value, np.ndarray):
            lines.append(f"{value.shape}{value.dtype}{'' if value.dtype.hasobject else value.tobytes().hex()}")
        elif isinstance(value, list | collections.deque):
            each("list", value)
        elif isinstance(value, dict):
            each("dict", value.items())
        elif isinstance(value, set | frozenset):
            lines.append(str(sorted(repr(item) if _printable(item) else "?" for item in value)))
        elif isinstance(value, random.Random):
            lines.append(str(value.getstate()))
        elif isinstance(value, np.random.Generator | np.random.RandomState):
            visit(value.get_state() if isinstance(value, np.random.RandomState) else value.bit_generator.state)
        elif isinstance(value, types.CellType):
            each("cell", [value.cell_contents] if value != types.CellType() else [])
        elif isinstance(value, types.FunctionType):
            ours = value.__module__ == "game"
            each("function", [value.__defaults__, value.__closure__, *vars(value).items()] if ours else [])
        elif isinstance(value, type):
            ours = value.__module__ == "game" and not issubclass(value, enum.Enum)
            each(value.__name__, _fields(value, frozenset({"_abc_impl"})) if ours else [])
        elif type(value).__module__.partition(".")[0] in ("game", "arcengine"):
            each("object", [type(value), *_fields(value, left_out if value is game or value is level else frozenset())])
        else:
            lines.append(type(value).__name__)

    each("game", [game, *others])
    return hashlib.sha256("\n".join(lines).encode(errors="replace")).hexdigest()


def _fields(value: Any, left_out: frozenset[str]) -> list[Any]:
    fields = dict(getattr(value, "__dict__", {}))
    if not isinstance(value, type):
        slots = (name for base in type(value).__mro__ for name in vars(base).get("__slots__", ()))
        fields |= {name: getattr(value, name, None) for name in slots}
    return [(name, fields[name]) for name in sorted(fields) if name not in left_out and not name.startswith("__")]


def _printable(value: Any) -> bool:
    return all(map(_printable, value)) if isinstance(value, tuple) else isinstance(value, int | str | np.generic)
