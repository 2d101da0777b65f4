"""What RESET leaves behind, as a snapshot that can equal one from before it.

RESET makes the level anew, so each new object takes over the number of the dead one that stood in its place. That is
slow, and most states give the same answer. So it also notes which slots the RESET overwrote or dropped unread: the
answer holds for every state that differs only in those.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from harness.search.host.census import Census
from harness.search.host.codec import Encoder, Slot, dumps
from harness.search.host.heap import ABSENT, LINKED, Changes, Heap, encode_all, linked_in
from harness.search.host.objects import INSTANCE, Absent, kind_of, members_of, slots_of
from harness.search.terms import Doubt

_EVERYTHING = "*"


class _Rule(dict[Slot, bool]):
    """Says of each slot whether it can matter."""

    def __init__(self, read: frozenset[Slot], written: frozenset[Slot], dead: frozenset[int]) -> None:
        self.read, self.written, self.dead = read, written, dead
        self.answers: dict[frozenset[tuple[Slot, bytes]], Any] = {}

    def __missing__(self, slot: Slot) -> bool:
        read = slot in self.read or (slot[0], _EVERYTHING) in self.read
        self[slot] = slot != LINKED and (read or not (slot in self.written or (slot[0] in self.dead and slot[1])))
        return self[slot]

    def question(self, changes: Changes) -> frozenset[tuple[Slot, bytes]]:
        items = [item for item in changes.items() if self[item[0]]]
        if any(self[slot] for slot in linked_in(changes)):
            items += [(slot, changes.get(slot, b"")) for slot in (LINKED, *linked_in(changes))]
        return frozenset(items)


class Restarts:
    def __init__(self, heap: Heap, globals_used: frozenset[str], unrecorded: set[Slot]) -> None:
        """Snapshots leave out the slots in `unrecorded`, so RESET must not read them."""
        self._heap, self._globals_used, self._unrecorded = heap, globals_used, unrecorded
        self._rules: dict[object, _Rule] = {}
        near = [thing for thing in heap.anchors if id(thing) in heap.near and members_of(thing) is None]
        self._by_path = {heap.census.paths[id(thing)]: thing for thing in near}
        kinds: set[type] = {type(thing) for thing in near}
        self._traced = {kind for kind in kinds if kind_of(kind) is INSTANCE and not slots_of(kind)}

    def known(self, changes: Changes) -> Any:
        for rule in self._rules.values():
            if answer := rule.answers.get(rule.question(changes)):
                return answer
        return None

    def find(self, reset: Callable[[], None], tidy: Callable[[], Callable[[Changes], Any]]) -> Any:
        """RESET the heap's state. `tidy` readies the heap for capture, and says how to word the answer."""
        read: set[Slot] = set()
        written: set[Slot] = set()
        with self._tracing(read, written):
            reset()
        if read & self._unrecorded:
            raise Doubt("its RESET looks at the move before it")
        word = tidy()
        changes, dead = self._rebased()
        key = frozenset(read), frozenset(written), dead
        rule = self._rules.setdefault(key, _Rule(*key))
        answer = rule.answers[rule.question(self._heap.changes)] = word(changes)
        return answer

    @contextlib.contextmanager
    def _tracing(self, read: set[Slot], written: set[Slot]) -> Iterator[None]:
        numbers, near = self._heap.numbers, self._heap.near

        def get(thing: Any, name: str) -> Any:
            if id(thing) in near and (slot := (numbers[id(thing)], name)) not in written:
                read.add((slot[0], _EVERYTHING) if name.startswith("__") and name != "__class__" else slot)
            return object.__getattribute__(thing, name)

        def put(thing: Any, name: str, value: Any) -> None:
            object.__setattr__(thing, name, value)
            if id(thing) in near and not hasattr(getattr(type(thing), name, None), "__set__"):
                written.add((numbers[id(thing)], name))

        hooks: list[tuple[type, str, Any]] = [(kind, "__getattribute__", get) for kind in self._traced]
        hooks += [(kind, "__setattr__", put) for kind in self._traced if kind.__setattr__ is object.__setattr__]  # type: ignore[comparison-overlap]
        for hook in hooks:
            setattr(*hook)
        try:
            yield
        finally:
            for kind, name, _ in hooks:
                delattr(kind, name)

    def _rebased(self) -> tuple[Changes, frozenset[int]]:
        heap = self._heap
        far = [thing for thing in heap.awake.values() if id(thing) not in heap.near]
        census = Census(self._globals_used)
        census.walk(heap.roots, lambda thing: id(thing) in heap.numbers and id(thing) not in heap.near)
        paths = dict(census.paths)
        census.walk([*heap.pinned, *far], lambda t: id(t) in heap.numbers and heap.numbers[id(t)] not in heap.awake)
        alive = {heap.numbers[key]: thing for key, thing in census.found.items() if key in heap.numbers}
        dead = frozenset(heap.awake.keys() - alive.keys())
        numbers = dict(heap.numbers)
        for key, path in paths.items():
            thing, old = census.found[key], self._by_path.get(path)
            if key not in numbers and _same_build(thing, old) and heap.numbers[id(old)] in dead:
                numbers[key] = heap.numbers[id(old)]
                alive[numbers[key]] = thing
        values: dict[Slot, Any] = {slot: Absent for slot in heap.base if slot[0] in alive}
        for number, thing in alive.items():
            values |= heap.slots_of(number, thing)
        encoder = Encoder(numbers)
        changes = {
            slot: data for slot, data in encode_all(encoder, values).items() if data != heap.base.get(slot, ABSENT)
        }
        if encoder.linked:
            changes[LINKED] = dumps(sorted(encoder.linked))
        return changes, frozenset(number for number in dead if type(heap.anchors[number]) in self._traced)


def _same_build(new: Any, old: Any) -> bool:
    if type(new) is not type(old):
        return False
    kind: Any = kind_of(type(new))  # type: ignore[arg-type]
    return bool(kind.read(new)[: kind.header] == kind.read(old)[: kind.header])
