"""Lists everything that a game can reach, in an order that is the same in every process."""

import enum
import gc
import types
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from harness.search.host import objects
from harness.search.host.objects import INSTANCE, NAME, PLAIN, SET, kind_of, members_of, parts_of
from harness.search.terms import Doubt

_BOOKKEEPING = {
    "_abc_impl", "_member_map_", "_member_names_", "_value2member_map_", "_unhashable_values_", "_hashable_values_",
    "_unhashable_values_map_", "_new_member_", "_field_defaults", "_generate_next_value_", "_value_repr_",
    "__annotate__", "__annotate_func__",
}  # fmt: skip


def attributes_of(thing: Any) -> dict[str, Any] | None:
    """The dict that holds an object's attributes, if they are all of its content."""
    if isinstance(thing, type):
        plain = objects.is_ours(thing) and type(thing).__module__ in ("builtins", "abc", "enum", "game")
        plain = plain and not (issubclass(thing, enum.Enum) and thing.__module__ != "game")
        return gc.get_referents(vars(thing))[0] if plain else None
    if isinstance(thing, types.ModuleType):
        return vars(thing) if thing.__name__ == "game" else None
    if isinstance(thing, types.FunctionType | enum.Enum):
        return vars(thing) if thing.__module__ == "game" else None
    kind: type = type(thing)
    return vars(thing) if kind_of(kind) is INSTANCE and not objects.slots_of(kind) and kind.__dictoffset__ else None


class Census:
    def __init__(self, globals_used: frozenset[str]) -> None:
        self._globals_used = globals_used
        self.found: dict[int, Any] = {}
        """By id, in the order found."""
        self.paths: dict[int, object] = {}
        self.shared: set[int] = set()
        """Those that cannot be replaced by a copy: they have several holders, or one that is never rewritten."""

    def fields(self, thing: Any, attributes: dict[str, Any]) -> Iterator[tuple[str, Any]]:
        """Those of its attributes that play can reach."""
        if isinstance(thing, types.ModuleType):
            return (pair for pair in attributes.items() if pair[0] in self._globals_used)
        if isinstance(thing, type):
            return (
                (name, value)
                for name, value in attributes.items()
                if name not in _BOOKKEEPING and (not name.startswith("__") or isinstance(value, types.FunctionType))
            )
        return iter(attributes.items())

    def walk(self, roots: Iterable[Any], stop: Callable[[Any], bool] = lambda _: False) -> list[Any]:
        """Return every object met, including those found before and those at which it stopped."""
        met = []
        waiting: deque[tuple[Any, object, bool]] = deque((root, n, True) for n, root in enumerate(roots))
        while waiting:
            thing, path, fixed = waiting.popleft()
            if parts := parts_of(thing):
                inner = [] if parts[0] is frozenset else parts[1]
                waiting += _children(enumerate([parts[0], *inner]), path, fixed)
                continue
            met.append(thing)
            if fixed or id(thing) in self.found:
                self.shared.add(id(thing))
            if id(thing) not in self.found and not stop(thing):
                self.found[id(thing)], self.paths[id(thing)] = thing, path
                waiting += self._inside(thing, path)
        return met

    def _inside(self, thing: Any, path: object) -> list[tuple[Any, object, bool]]:
        members, attributes, kind = members_of(thing), attributes_of(thing), kind_of(type(thing))  # type: ignore[arg-type]
        if members is None and (kind is None or objects.is_view(thing)):
            raise Doubt(f"its state holds a {type(thing).__qualname__}, which cannot be copied")
        if members is not None or kind is INSTANCE or kind is NAME:
            self.shared.add(id(thing))
        inside = _children(enumerate([type(thing)] if members is None else members, -99), path, True)
        if attributes is not None:
            inside += _children(self.fields(thing, attributes), path, False)
        elif members is None and kind and kind is not SET:  # A set has no order, so its items are found elsewhere.
            inside += _children(enumerate(kind.read(thing)), path, False)
        return inside


def _children(items: Iterable[tuple[Any, Any]], path: object, fixed: bool) -> list[tuple[Any, object, bool]]:
    return [(item, (path, step), fixed) for step, item in items if type(item) not in PLAIN]
