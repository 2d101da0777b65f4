"""A model's values as plain data, which is all that leaves its process."""

import dataclasses
import json
from typing import Any

import numpy as np

_ATOMS = {int, bool, str, type(None)}


def fields(world: Any) -> dict[str, Any] | None:
    if dataclasses.is_dataclass(world):
        return {field.name: getattr(world, field.name) for field in dataclasses.fields(world)}
    return world._asdict() if hasattr(world, "_asdict") else world if isinstance(world, dict) else None


def plain(value: object) -> object:
    """A world that Lean can have too. A record is an object with one key, its type's name."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, int | np.integer):
        return int(value)
    if not isinstance(value, dict) and (named := fields(value)) is not None:
        return {type(value).__name__: [plain(field) for field in named.values()]}
    if isinstance(value, tuple | frozenset):
        return [plain(item) for item in (value if isinstance(value, tuple) else sorted(value))]
    raise TypeError(f"a world holds whole numbers, bools, tuples and records, and not {type(value).__name__}")


def _loose(value: Any) -> object:
    """What JSON has no form for. A book that is not a whole model may use such values."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(map(_ordered, value), key=_text)
    if isinstance(value, bytes | bytearray | range):
        return list(value)
    named = fields(value) or {name: part for name, part in vars(value).items() if not name.startswith("__")}
    return [_ordered(part) for part in named.values()]


def _ordered(value: Any) -> Any:
    """Dicts become sorted pairs, since their keys may be anything."""
    if isinstance(value, dict):
        return sorted(map(_ordered, value.items()), key=_text)
    if isinstance(value, tuple | list) and not _ATOMS.issuperset(map(type, value)):
        return [_ordered(item) for item in value]
    return value


_text = json.JSONEncoder(default=_loose, allow_nan=False).encode


def spelled(world: Any) -> dict[str, str]:
    """Each field as JSON. A world that has no fields is one, called `world`."""
    named = fields(world)
    return {str(name): _text(_ordered(part)) for name, part in ({"world": world} if named is None else named).items()}
