"""CPython's dict watchers: they tell which armed dicts are written to, and cost nothing until one is."""

import ctypes
from typing import Any

_Callback = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)
_api = ctypes.pythonapi


WRITTEN: set[int] = set()
"""The ids of the armed dicts that have been written to. Whoever reads it clears it."""


def _note(event: int, address: int, key: object, value: object) -> int:
    WRITTEN.add(address)
    return 0


_callback = _Callback(_note)
_watcher = _api.PyDict_AddWatcher(_callback)


def arm(watched: dict[Any, Any]) -> None:
    _api.PyDict_Watch(_watcher, ctypes.py_object(watched))


def disarm(watched: dict[Any, Any]) -> None:
    _api.PyDict_Unwatch(_watcher, ctypes.py_object(watched))


def hears_attributes(expose: Any) -> bool:
    """The interpreter has faster ways to set an attribute, once a line has run often. Each must be heard."""

    class Box:
        value = 0

    def heard(box: Box, value: int) -> bool:
        WRITTEN.clear()
        box.value = value
        return bool(WRITTEN)

    boxes = [Box() for _ in range(50)]
    for box in boxes:
        heard(box, 0)
    expose(vars(box))
    arm(vars(box))
    every_time = all(heard(box, value) for value in range(1, 200))
    disarm(vars(box))
    WRITTEN.clear()
    return every_time
