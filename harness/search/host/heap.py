"""Snapshots of one live game: what differs from its opening, slot by slot.

    heap.restore(snapshot);  make a move;  after = heap.capture();  heap.undo();  make another move; ...

Every reachable object is watched. Those that have never changed cost next to nothing. Other levels *sleep*: they cannot
be reached without tripping a wire, which wakes them before anything is read or written.
"""

import marshal
import types
from collections.abc import Iterable
from itertools import compress
from operator import is_not
from typing import Any

import numpy as np
from arcengine import Level

from harness.search.host import alarm, watch
from harness.search.host.census import Census, attributes_of
from harness.search.host.codec import Decoder, Encoder, Slot, dumps
from harness.search.host.objects import PLAIN, Absent, Nameless, kind_of, members_of
from harness.search.host.watch import Watch
from harness.search.terms import Doubt

Changes = dict[Slot, bytes]
LINKED: Slot = (-1, "")
"""In a snapshot, the slots that share an object which is no anchor. They are written and read together."""
ABSENT = dumps(["absent"])
_CACHES = {"__annotations__", "__slotnames__", "__warningregistry__"}
"""Python's own."""


def snapshot_of(changes: Changes) -> bytes:
    return marshal.dumps(sorted(changes.items()), 2)


def changes_of(snapshot: bytes) -> Changes:
    return dict(marshal.loads(snapshot))


def linked_in(changes: Changes) -> list[Slot]:
    return marshal.loads(changes[LINKED]) if LINKED in changes else []


class Heap:
    def __init__(self, roots: list[Any], module: types.ModuleType, level: Level, facts: Any) -> None:
        if not watch.WORKS:
            raise Doubt("this Python lays out its objects in an unknown way")
        self.roots, self._module, self._facts = roots, module, facts
        self.census = census = Census(facts.globals_used)
        met = census.walk(roots, lambda thing: isinstance(thing, Level) and thing is not level)
        self.near = set(census.found)
        sleepers = {id(thing): thing for thing in met if id(thing) not in self.near}
        self.pinned = [thing for thing in census.walk(sleepers.values()) if id(thing) in self.near]
        """Near objects that a sleeping level holds too."""
        self.anchors = [thing for key, thing in census.found.items() if key in census.shared]
        self.numbers = {id(thing): number for number, thing in enumerate(self.anchors)}
        self.base: Changes = {}
        self.changes: Changes = {}
        self.awake: dict[int, Any] = {}
        """Anchors by number."""
        self._dicts: dict[int, dict[str, Any]] = {}
        self._attributes: dict[int, tuple[int, dict[str, Any]]] = {}
        """By the id of an anchor's dict: the anchor's number, and the dict's content before the move."""
        self._contents: dict[int, tuple[Slot, list[Any]]] = {}
        """By id: the slot that an object belongs to, and its content before the move."""
        self._owned: dict[Slot, list[Any]] = {}
        self._cold: tuple[dict[int, Any], ...] = {}, {}
        """What has never changed: other things, and arrays. Dicts that have not are `_armed`."""
        self._hot: dict[int, Any] = {}
        self._armed: dict[int, Any] = {}
        self._watches: list[Watch] = []
        self._cold_watches: dict[bool, Watch] = {}
        self._noticed = self._stale = False
        self._touched: list[Any] = []
        self._dirty: dict[Slot, Any] = {}
        self._linked: list[Slot] = []
        self._asleep = {key: type(thing) for key, thing in sleepers.items()}
        self._wake([thing for thing in self.anchors if id(thing) in self.near])
        wired = {kind: self._tripwire(kind) for kind in self._asleep.values()}
        for thing in sleepers.values():
            thing.__class__ = wired[type(thing)]
        self._rewatch()

    def restore(self, target: Changes) -> None:
        """Call `undo` first if a move was made."""
        if target is self.changes:
            return
        slots = {slot for slot, _ in self.changes.items() ^ target.items()}
        linked = linked_in(target)
        if LINKED in slots or not slots.isdisjoint(linked):
            slots = (slots | {*linked, *self._linked}) - {LINKED}
        decoder = Decoder(self._anchor, vars(self._module))
        for slot in sorted(slots):
            anchor = self._anchor(slot[0])
            data = target.get(slot) or self.base.get(slot, ABSENT)
            self._write(slot, anchor, Absent if data == ABSENT else decoder.slot(slot, data))
            if slot in self._owned:
                for thing in self._owned.pop(slot):
                    self._contents.pop(id(thing), None)
                    self._hot.pop(id(thing), None)
        for slot, made in decoder.made.items():
            if made:
                self._own(slot, made, self._hot)
        self.changes, self._linked = target, linked
        self._rewatch()

    def capture(self) -> Changes:
        """The state after a move. It is `self.changes` itself if nothing was touched."""
        self._notice()
        if not (dirty := self._dirty):
            return self.changes
        changes, base, group = self.changes.copy(), self.base, {}
        for slot, value in dirty.items():
            if type(value) not in PLAIN or slot in self._linked:
                group[slot] = value
            elif (data := marshal.dumps(value, 2)) == base.get(slot):
                changes.pop(slot, None)
            else:
                changes[slot] = data
        if group:
            self._capture_group(group, changes)
        return changes

    def undo(self) -> None:
        """Take back the move, whether it was captured or not."""
        self._notice()
        for thing in self._touched:
            if held := self._contents.get(id(thing)):
                kind_of(type(thing)).write(thing, held[1])  # type: ignore[arg-type, union-attr]
        for number, name in self._dirty:
            if name:
                anchor = self.anchors[number]
                attributes = self._dicts[number]
                _assign(anchor, attributes, name, self._attributes[id(attributes)][1].get(name, Absent))
        self._touched, self._dirty, self._noticed = [], {}, False
        if self._stale:
            self._rewatch()

    def _notice(self) -> None:
        if self._noticed:
            return
        self._noticed = True
        touched = self._touched = self._watches[0].changed()
        for other in self._watches[1:]:
            for thing in other.changed():
                touched.append(thing)
                self._warm(thing)
        if alarm.WRITTEN:
            for thing in [self._armed[key] for key in alarm.WRITTEN if key in self._armed]:
                if not self._as_it_was(thing):
                    touched.append(thing)
                    self._warm(thing)
            alarm.WRITTEN.clear()
        dirty = self._dirty
        for thing in touched:
            if known := self._attributes.get(id(thing)):
                number, before = known
                if len(thing) == len(before) and not self._facts.deletes_attributes:
                    for name in compress(before, map(is_not, thing.values(), before.values())):
                        dirty[number, name] = thing[name]
                else:
                    for name in (thing.keys() | before.keys()) - _CACHES:
                        if (value := thing.get(name, Absent)) is not before.get(name, Absent):
                            dirty[number, name] = value
            elif held := self._contents.get(id(thing)):
                dirty[held[0]] = self._value_of(held[0])

    def _as_it_was(self, attributes: dict[str, Any]) -> bool:
        before = self._attributes.get(id(attributes), (0, None))[1]
        return (
            before is not None
            and list(before) == list(attributes)
            and not any(map(is_not, before.values(), attributes.values()))
        )

    def _capture_group(self, group: dict[Slot, Any], changes: Changes) -> None:
        while True:
            relink = not group.keys().isdisjoint(self._linked)
            if relink:
                group |= {slot: self._value_of(slot) for slot in self._linked}
            encoder = Encoder(self.numbers)
            codes = encode_all(encoder, group)
            owners = {self._contents[key][0] for key in encoder.seen.keys() & self._contents.keys()}
            if owners <= group.keys():
                break
            group |= {slot: self._value_of(slot) for slot in owners}
        for slot, data in codes.items():
            if data == self.base.get(slot, ABSENT):
                changes.pop(slot, None)
            else:
                changes[slot] = data
        if relink or encoder.linked:
            changes.pop(LINKED, None)
            if linked := encoder.linked.union(() if relink else self._linked):
                changes[LINKED] = dumps(sorted(linked))

    def release(self) -> None:
        """Take away the tripwires. The game may then go its own way."""
        for armed in self._armed.values():
            alarm.disarm(armed)
        for key, kind in self._asleep.items():
            object.__setattr__(self.census.found[key], "__class__", kind)

    def dicts(self) -> list[dict[Any, Any]]:
        """Every dict that is awake, those of attributes too."""
        return [
            thing
            for thing in (*self._hot.values(), *self._armed.values(), *self._cold[0].values())
            if type(thing) is dict
        ]

    def slots_of(self, number: int, thing: Any) -> dict[Slot, Any]:
        """What `thing` holds, as the slots of the anchor `number`."""
        if (attributes := attributes_of(thing)) is not None:
            return {(number, name): value for name, value in self.census.fields(thing, attributes)}
        return {(number, ""): thing} if members_of(thing) is None and _has_content(thing) else {}

    def _value_of(self, slot: Slot) -> Any:
        return self._dicts[slot[0]].get(slot[1], Absent) if slot[1] else self.anchors[slot[0]]

    def _write(self, slot: Slot, anchor: Any, value: Any) -> None:
        if slot[1]:
            watched = self._dicts[slot[0]]
            _assign(anchor, watched, slot[1], value)
            _assign(None, self._attributes[id(watched)][1], slot[1], value)
        else:
            watched = anchor
            kind_of(type(anchor)).write(anchor, value)  # type: ignore[arg-type, union-attr]
            self._contents[id(anchor)] = slot, value
        if id(watched) not in self._hot:
            self._warm(watched)

    def _own(self, slot: Slot, things: list[Any], pool: dict[int, Any]) -> None:
        self._owned[slot] = things
        for thing in things:
            kind: Any = kind_of(type(thing))  # type: ignore[arg-type]
            self._contents[id(thing)] = slot, kind.read(thing)
            if _has_content(thing):
                pool[id(thing)] = thing

    def _warm(self, thing: Any) -> None:
        self._hot[id(thing)], self._stale = thing, True
        if self._armed.pop(id(thing), None) is not None:
            alarm.disarm(thing)
        elif self._cold[array := type(thing) is np.ndarray].pop(id(thing), None) is not None:
            self._cold_watches.pop(array, None)

    def _rewatch(self) -> None:
        for array in (False, True):
            if array not in self._cold_watches:
                self._cold_watches[array] = self._watch(self._cold[array])
        self._watches, self._stale = [self._watch(self._hot), *self._cold_watches.values()], False

    def _watch(self, pool: dict[int, Any]) -> Watch:
        if self._facts.deletes_attributes:
            return Watch(list(pool.values()), [])
        others = [thing for key, thing in pool.items() if key not in self._attributes]
        return Watch(others, [thing for key, thing in pool.items() if key in self._attributes])

    def _anchor(self, number: int) -> Any:
        if (anchor := self.awake.get(number, Absent)) is Absent:
            anchor = self.anchors[number]
            if anchor is not Absent:
                self._rouse(anchor)
        return anchor

    def _rouse(self, thing: Any) -> None:
        if kind := self._asleep.pop(id(thing), None):
            object.__setattr__(thing, "__class__", kind)
        census = Census(self._facts.globals_used)
        census.walk([thing], lambda other: id(other) in self._asleep or self.numbers.get(id(other)) in self.awake)
        self._wake(found for found in census.found.values() if id(found) in self.numbers)

    def _wake(self, anchors: Iterable[Any]) -> None:
        pool: dict[int, Any] = {}
        for anchor in anchors:
            number = self.numbers[id(anchor)]
            self.awake[number] = anchor
            slots = self.slots_of(number, anchor)
            if (attributes := attributes_of(anchor)) is not None:
                watch.expose(attributes)
                self._dicts[number] = pool[id(attributes)] = attributes
                self._attributes[id(attributes)] = number, attributes.copy()
            elif slots:
                pool[id(anchor)] = anchor
                self._contents[id(anchor)] = (number, ""), kind_of(type(anchor)).read(anchor)  # type: ignore[arg-type, union-attr]
            for slot, value in slots.items():
                if type(value) in PLAIN:
                    self.base[slot] = dumps(value)
                    continue
                encoder = Encoder(self.numbers)
                self.base[slot] = encoder.slot(slot, value)
                if encoder.seen:
                    if not encoder.seen.keys() <= self.census.found.keys():
                        raise Doubt("it keeps an object in a set and nowhere else")
                    self._own(slot, [thing for _, _, thing in encoder.seen.values()], pool)
        for key, thing in pool.items():
            if type(thing) is dict and watch.ALARMS_WORK:
                alarm.arm(self._armed.setdefault(key, thing))
            else:
                self._cold[type(thing) is np.ndarray][key] = thing
        self._cold_watches, self._stale = {}, True
        self._watches.append(self._watch(pool))

    def _tripwire(self, kind: type) -> type:
        def get(level: Any, name: str) -> Any:
            if name == "__class__":
                return kind
            self._rouse(level)
            return getattr(level, name)

        def put(level: Any, name: str, value: Any) -> None:
            self._rouse(level)
            setattr(level, name, value)

        return type(kind.__name__, (kind,), {"__getattribute__": get, "__setattr__": put, "__slots__": ()})


def encode_all(encoder: Encoder, values: dict[Slot, Any]) -> Changes:
    return {slot: ABSENT if values[slot] is Absent else encoder.slot(slot, values[slot]) for slot in sorted(values)}


def _has_content(thing: Any) -> bool:
    return type(thing) not in (Nameless, types.FunctionType)


def _assign(anchor: Any, attributes: dict[str, Any], name: str, value: Any) -> None:
    if isinstance(anchor, type):  # Python caches what it finds in classes, so their dicts must not be written directly.
        type.__delattr__(anchor, name) if value is Absent else type.__setattr__(anchor, name, value)
    elif value is Absent:
        attributes.pop(name, None)
    else:
        attributes[name] = value
