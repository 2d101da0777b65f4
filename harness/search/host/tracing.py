"""Notes which attributes of the game's own objects are read, and which are overwritten unread."""

import contextlib
import inspect
from collections.abc import Iterator
from typing import Any, NamedTuple

from harness.search.host.codec import Slot
from harness.search.host.heap import Heap
from harness.search.host.objects import INSTANCE, kind_of, members_of, slots_of

_EVERYTHING = "*"
_HOOKS = "__getattribute__", "__setattr__", "__delattr__"


class Trace(NamedTuple):
    read: set[Slot]
    written: set[Slot]

    def saw(self, slot: Slot) -> bool:
        return slot in self.read or (slot[0], _EVERYTHING) in self.read


class Tracer:
    def __init__(self, heap: Heap, words: frozenset[str]) -> None:
        self._numbers = {
            id(thing): number
            for number, thing in enumerate(heap.anchors)
            if id(thing) in heap.near and members_of(thing) is None and _has_plain_attributes(type(thing))
        }
        self.followed = frozenset(self._numbers.values())
        """The anchors that it can speak for. Anything else may have been read or written."""
        self._kinds = {kind: _setters_of(kind) for kind in {type(heap.anchors[number]) for number in self.followed}}
        # To test for a protocol, Python asks for `__class__`, and then looks at the attributes past every hook.
        self._harmless = "" if "runtime_checkable" in words else "__class__"

    @contextlib.contextmanager
    def tracing(self, trace: Trace) -> Iterator[None]:
        """Take no snapshot meanwhile: it would hold the hooks."""
        numbers, setters, harmless, (read, written) = self._numbers, self._kinds, self._harmless, trace

        def get(thing: Any, name: str) -> Any:
            if id(thing) in numbers and (slot := (numbers[id(thing)], name)) not in written:
                read.add((slot[0], _EVERYTHING) if name[:2] == "__" and name != harmless else slot)
            return object.__getattribute__(thing, name)

        def put(thing: Any, name: str, value: Any) -> None:
            object.__setattr__(thing, name, value)
            if id(thing) in numbers and name not in setters[type(thing)]:
                written.add((numbers[id(thing)], name))

        def drop(thing: Any, name: str) -> None:
            if id(thing) in numbers:
                read.add((numbers[id(thing)], name))
            object.__delattr__(thing, name)

        for kind in self._kinds:
            for name, hook in zip(_HOOKS, (get, put, drop), strict=True):
                setattr(kind, name, hook)
        try:
            yield
        finally:
            for kind in self._kinds:
                for name in _HOOKS:
                    delattr(kind, name)


def _setters_of(kind: type) -> set[str]:
    """The names that a descriptor stores. Asking the class for them would run the game's code."""
    members = {name: value for base in reversed(kind.__mro__) for name, value in vars(base).items()}
    return {name for name, value in members.items() if inspect.isdatadescriptor(value)}


def _has_plain_attributes(kind: Any) -> bool:
    own_hooks = (getattr(kind, name) is not getattr(object, name) for name in _HOOKS)
    return kind_of(kind) is INSTANCE and not slots_of(kind) and not any(own_hooks)
