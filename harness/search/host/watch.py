"""Finds which of many objects have changed, with a few C calls.

The garbage collector lists what each container points at. If those addresses, the dicts' keys and the arrays' bytes
are as they were, nothing has changed. The old objects are kept alive, so no address can be used again.
"""

import ctypes
from gc import get_referents
from itertools import compress
from operator import ne
from typing import Any

import numpy as np

from harness.search.host import alarm
from harness.search.host.objects import GENERATOR, INSTANCE, kind_of
from harness.search.terms import Doubt

_WORD = ctypes.sizeof(ctypes.c_void_p)
_MARK = object()
_BREAK = (_MARK,)
_BREAK_BYTES = bytes(ctypes.c_void_p(id(_MARK)))
_ITEMS = tuple.__basicsize__
_bytes_at = ctypes.pythonapi.PyBytes_FromStringAndSize
_bytes_at.restype, _bytes_at.argtypes = ctypes.py_object, (ctypes.c_void_p, ctypes.c_ssize_t)
_MANY_ARRAYS = 16


def _addresses(items: tuple[Any, ...]) -> bytes:
    return _bytes_at(id(items) + _ITEMS, len(items) * _WORD)  # type: ignore[no-any-return]


WORKS = _addresses((_MARK, _MARK)) == 2 * _BREAK_BYTES


def expose(attributes: dict[Any, Any]) -> None:
    """From Python 3.13, an instance may keep its dict's values itself. A key that is no string moves them back."""
    if len(get_referents(attributes)) < len(attributes):
        attributes[_MARK] = None
        del attributes[_MARK]
        if len(get_referents(attributes)) < len(attributes):
            raise Doubt("this Python hides what an object's attributes point at")


class Watch:
    def __init__(self, things: list[Any], attribute_dicts: list[dict[str, Any]]) -> None:
        """The keys of `attribute_dicts` go unwatched, which is enough while no attribute is deleted."""
        traced, keyed, owners, key_owners = list(attribute_dicts), [], list(attribute_dicts), []
        self._arrays, self._generators = [], []
        for thing in things:
            kind: type = type(thing)
            if kind is np.ndarray:
                self._arrays.append(thing)
            elif kind_of(kind) is GENERATOR:
                self._generators.append(thing)
            else:
                traced.append(thing)
                owners.append(thing)
                if isinstance(thing, dict):
                    keyed.append(thing)
                    key_owners.append(thing)
                if kind.__dictoffset__ and (kind_of(kind) is INSTANCE or isinstance(thing, dict)):
                    traced.append(vars(thing))
                    keyed.append(vars(thing))
                    owners.append(thing)
                    key_owners.append(thing)
        self._owners = owners + key_owners
        self._traced, self._keyed = _with_breaks(traced), _with_breaks(keyed)
        self._views = [a.ravel("K").data for a in self._arrays] if len(self._arrays) > _MANY_ARRAYS else []
        self._held = self._referents()
        self._pointers = _addresses(self._held)
        self._segments = self._pointers.split(_BREAK_BYTES)
        self._bytes = list(map(np.ndarray.tobytes, self._arrays))
        self._joined = b"".join(self._views)
        self._states = list(map(GENERATOR.read, self._generators))

    def _referents(self) -> tuple[Any, ...]:
        return tuple(
            get_referents(*self._traced, *map(tuple, self._keyed)) if self._keyed else get_referents(*self._traced)
        )

    def changed(self) -> list[Any]:
        """It may name an object that is as it was, and one object twice."""
        changed: list[Any] = []
        if self._traced and (pointers := _addresses(self._referents())) != self._pointers:
            segments = pointers.split(_BREAK_BYTES)
            aligned = len(segments) == len(self._segments) == len(self._owners) + 1
            changed += compress(self._owners, map(ne, segments, self._segments)) if aligned else self._owners
        if self._arrays and (not self._views or b"".join(self._views) != self._joined):
            changed += compress(self._arrays, map(ne, map(np.ndarray.tobytes, self._arrays), self._bytes))
        if self._generators:
            changed += compress(self._generators, map(ne, map(GENERATOR.read, self._generators), self._states))
        return changed


ALARMS_WORK = alarm.hears_attributes(expose)


def _with_breaks(things: list[Any]) -> tuple[Any, ...]:
    spaced: list[Any] = [_BREAK] * (2 * len(things))
    spaced[::2] = things
    return tuple(spaced)
