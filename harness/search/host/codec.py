"""Values as bytes that are the same in every process, and back.

An *anchor* is an object that keeps its identity through the search, and is written as its number. Anything else that is
mutable is written in place where it is first met, and as a link after that. So sharing is kept exactly.

    plain value        itself                    tuple              a tuple of codes
    anchor             [number]                  list of anchors    ["A", numbers]
    other mutable      ["O", type, codes]        link               ["@", slot, serial]
    other immutable    ["I", maker, codes]       library constant   ["G", module, name]
"""

import marshal
import sys
import types
from itertools import chain, repeat
from typing import Any

from harness.search.host import objects
from harness.search.host.objects import FUNCTION, LIST, PLAIN, SET, Symbol, kind_of
from harness.search.terms import Doubt

Slot = tuple[int, str]
"""An anchor's number, and one of its attributes, or "" for its whole content."""


def dumps(code: Any) -> bytes:
    return marshal.dumps(code, 2)  # Later versions write what happens to be shared or interned.


def _stand_for_themselves(items: Any) -> bool:
    """Plain values, or tuples of them such as the cells of a grid."""
    kinds = set(map(type, items))
    return kinds <= PLAIN or (kinds == {tuple} and PLAIN.issuperset(map(type, chain.from_iterable(items))))


class Encoder:
    """For one group of slots, which must be taken in order."""

    def __init__(self, numbers: dict[int, int]) -> None:
        self._numbers = numbers
        self.seen: dict[int, tuple[Slot, int, Any]] = {}
        self.linked: set[Slot] = set()

    def slot(self, slot: Slot, value: Any) -> bytes:
        """A whole content is given as the anchor itself."""
        self._slot, self._first = slot, len(self.seen)
        return dumps(self._value(value) if slot[1] else self._content(value, kind_of(type(value))))  # type: ignore[arg-type]

    def _values(self, items: Any) -> list[Any]:
        if _stand_for_themselves(items):
            return items  # type: ignore[no-any-return]
        numbers = self._numbers
        return [v if type(v) in PLAIN else [numbers[id(v)]] if id(v) in numbers else self._value(v) for v in items]

    def _content(self, thing: Any, kind: Any) -> list[Any]:
        return self._unordered(kind.read(thing)) if kind is SET else self._values(kind.read(thing))

    def _unordered(self, items: list[Any]) -> list[Any]:
        before = len(self.seen)
        codes = self._values(items)
        by_bytes = dict(zip(map(marshal.dumps, codes, repeat(2)), codes, strict=True))
        if len(by_bytes) < len(items) or (len(items) > 1 and len(self.seen) > before):
            raise Doubt("it keeps new objects in a set, whose order depends on their addresses")
        return list(map(by_bytes.__getitem__, sorted(by_bytes)))

    def _value(self, value: Any) -> Any:
        cls: type = type(value)
        if cls in PLAIN:
            return value
        if cls is tuple:
            return tuple(self._values(value))
        if (number := self._numbers.get(id(value))) is not None:
            return [number]
        if met := self.seen.get(id(value)):
            if met[0] != self._slot:
                self.linked |= {met[0], self._slot}
            return ["@", met[0], met[1]]
        kind = kind_of(cls)
        if kind is None or objects.is_view(value) or (kind is FUNCTION and _library_name(value)):
            return self._immutable(value)
        self.seen[id(value)] = self._slot, len(self.seen) - self._first, value
        if kind is LIST and None not in (numbers := list(map(self._numbers.get, map(id, value)))):
            return ["A", numbers]
        return ["O", self._value(set if kind is SET else cls), self._content(value, kind)]

    def _immutable(self, value: Any) -> Any:
        if issubclass(type(value), Symbol):
            return self._value(value.stored())
        if parts := objects.parts_of(value):
            maker, items = parts
            return ["I", self._value(maker), self._unordered(items) if maker is frozenset else self._values(items)]
        if name := _library_name(value):
            return ["G", *name]
        raise Doubt(f"its state holds a {type(value).__qualname__}, which cannot be copied")


def _library_name(value: Any) -> tuple[str, str] | None:
    if not isinstance(value, type | types.FunctionType | types.BuiltinFunctionType) or value.__module__ == "game":
        return None
    module, name = value.__module__, value.__name__
    return (module, name) if getattr(sys.modules.get(module), name, None) is value else None


class Decoder:
    """For one group of slots, which must be taken in order."""

    def __init__(self, anchor: Any, namespace: dict[str, Any]) -> None:
        self._anchor, self._namespace = anchor, namespace
        self.made: dict[Slot, list[Any]] = {}

    def slot(self, slot: Slot, data: bytes) -> Any:
        self._made = self.made[slot] = []
        code = marshal.loads(data)
        return self._value(code) if slot[1] else self._values(code)

    def _values(self, codes: Any) -> list[Any]:
        if len(codes) > 4 and _stand_for_themselves(codes):
            return list(codes)
        return [code if type(code) in PLAIN else self._value(code) for code in codes]

    def _value(self, code: Any) -> Any:
        if type(code) is not list:
            return tuple(self._values(code)) if type(code) is tuple else code
        if len(code) == 1:
            return self._anchor(code[0])
        if code[0] == "A":
            self._made.append(anchors := list(map(self._anchor, code[1])))
            return anchors
        tag, first, second = code
        if tag == "@":
            if (target := self.made[first][second]) is None:
                raise Doubt("its state holds a new function that refers to itself")
            return target
        if tag == "G":
            return getattr(sys.modules[first], second)
        if tag == "I":
            return objects.from_parts(self._value(first), self._values(second))
        cls = self._value(first)
        kind: Any = kind_of(cls)
        if kind is FUNCTION:
            return self._function(second)
        self._made.append(thing := kind.make(cls, second[: kind.header]))
        kind.write(thing, self._values(second))
        return thing

    def _function(self, codes: list[Any]) -> Any:
        serial = len(self._made)
        self._made.append(None)
        code, defaults, keyword_defaults, attributes, cells = self._values(codes)
        function = self._made[serial] = types.FunctionType(code, self._namespace, None, defaults, cells)
        function.__kwdefaults__, function.__dict__ = keyword_defaults, attributes
        return function
