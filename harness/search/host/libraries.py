"""Notices a game that keeps state on a library's own objects, which snapshots leave out and no move takes back."""

import enum
import sys
import types
from collections.abc import Iterable
from operator import is_not
from typing import Any

from harness.search.host.census import attributes_of
from harness.search.host.objects import Absent
from harness.search.terms import Doubt


class Libraries:
    def __init__(self, anchors: Iterable[Any], words: frozenset[str]) -> None:
        named = (module for name, module in sys.modules.items() if words.issuperset(name.split(".")))
        kinds = types.ModuleType, types.FunctionType, enum.Enum
        unwatched = [thing for thing in (*anchors, *named) if isinstance(thing, kinds) and attributes_of(thing) is None]
        self._before = [(vars(thing), vars(thing).copy()) for thing in unwatched]

    def check(self) -> None:
        for now, before in self._before:
            if len(now) == len(before) and not any(map(is_not, now.values(), before.values())):
                continue
            for name, value in now.items():
                if value is not before.get(name, Absent) and not _pythons_own(name, value):
                    raise Doubt(f"it keeps {name:.40} on an object of a library")


def _pythons_own(name: str, value: Any) -> bool:
    """A cache, or a module that is imported on first use."""
    return name.startswith("__") or type(value) is types.ModuleType
