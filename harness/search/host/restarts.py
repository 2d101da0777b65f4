"""What RESET leaves behind, as a snapshot that can equal one from before it.

RESET makes the level anew, so each new object takes over the number of the dead one that stood in its place. That is
slow, and most states give the same answer. So it also notes which slots the RESET overwrote or dropped unread: the
answer holds for every state that differs only in those.
"""

from collections.abc import Callable
from typing import Any

from harness.search.host.census import Census
from harness.search.host.codec import Encoder, Slot, dumps
from harness.search.host.heap import ABSENT, LINKED, Changes, Heap, encode_all, linked_in
from harness.search.host.objects import Absent, kind_of, members_of
from harness.search.host.tracing import Trace, Tracer
from harness.search.terms import Doubt


class _Rule(dict[Slot, bool]):
    """Says of each slot whether it can matter."""

    def __init__(self, trace: Trace, dead: frozenset[int]) -> None:
        self.trace, self.dead = trace, dead
        self.answers: dict[frozenset[tuple[Slot, bytes]], Any] = {}

    def __missing__(self, slot: Slot) -> bool:
        gone = slot in self.trace.written or (slot[0] in self.dead and slot[1])
        self[slot] = slot != LINKED and (self.trace.saw(slot) or not gone)
        return self[slot]

    def question(self, changes: Changes) -> frozenset[tuple[Slot, bytes]]:
        items = [item for item in changes.items() if self[item[0]]]
        if any(self[slot] for slot in linked_in(changes)):
            items += [(slot, changes.get(slot, b"")) for slot in (LINKED, *linked_in(changes))]
        return frozenset(items)


class Restarts:
    def __init__(self, heap: Heap, tracer: Tracer, globals_used: frozenset[str], unrecorded: set[Slot]) -> None:
        """Snapshots leave out the slots in `unrecorded`, so RESET must not read them."""
        self._heap, self._tracer, self._globals_used, self._unrecorded = heap, tracer, globals_used, unrecorded
        self._rules: dict[object, _Rule] = {}
        near = [thing for thing in heap.anchors if id(thing) in heap.near and members_of(thing) is None]
        self._by_path = {heap.census.paths[id(thing)]: thing for thing in near}

    def known(self, changes: Changes) -> Any:
        for rule in self._rules.values():
            if answer := rule.answers.get(rule.question(changes)):
                return answer
        return None

    def find(self, reset: Callable[[], None], tidy: Callable[[], Callable[[Changes], Any]]) -> Any:
        """RESET the heap's state. `tidy` readies the heap for capture, and says how to word the answer."""
        with self._tracer.tracing(trace := Trace(set(), set())):
            reset()
        if trace.read & self._unrecorded:
            raise Doubt("its RESET looks at the move before it")
        word = tidy()
        changes, dead = self._rebased()
        rule = self._rules.setdefault((*map(frozenset, trace), dead), _Rule(trace, dead))
        answer = rule.answers[rule.question(self._heap.changes)] = word(changes)
        return answer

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
        return changes, dead & self._tracer.followed


def _same_build(new: Any, old: Any) -> bool:
    if type(new) is not type(old):
        return False
    kind: Any = kind_of(type(new))  # type: ignore[arg-type]
    return bool(kind.read(new)[: kind.header] == kind.read(old)[: kind.header])
