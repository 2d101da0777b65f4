"""Tables that are folders: a command, a claim kind, a forgery or a benchmark is added by adding a file."""

import os
from importlib import import_module
from types import ModuleType


def modules_in(package: str) -> list[ModuleType]:
    names = sorted(os.listdir(import_module(package).__path__[0]))  # noqa: PTH208 - pathlib is slow to import
    return [import_module(f"{package}.{name[:-3]}") for name in names if name.endswith(".py") and name[0].isalpha()]
