"""Imports a model from its files, and keeps its calls from running for ever."""

import importlib.abc
import importlib.util
import inspect
import linecache
import signal
import sys
import traceback
from collections.abc import Callable, Mapping
from hashlib import sha256
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from harness.worldmodels.kit import Rule

_TICKS = 10


class TimedOut(BaseException):
    """No `except Exception` in a model stops it."""


class Watch:
    """Interrupts a call that takes too long. Add one to `calls` before each, which is far cheaper than a timer each."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self.calls, self._seen, self._ticks = seconds, 0, 0, 0
        signal.signal(signal.SIGALRM, self._tick)

    def __enter__(self) -> None:
        self.calls += 1
        signal.setitimer(signal.ITIMER_REAL, self.seconds / _TICKS, self.seconds / _TICKS)

    def __exit__(self, *_: object) -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)

    def _tick(self, *_: object) -> None:
        self._ticks, self._seen = self._ticks + 1 if self._seen == self.calls else 0, self.calls
        if self._ticks >= _TICKS:
            self._ticks = 0
            raise TimedOut(f"no answer within {self.seconds:g} seconds")


class _Files(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self, files: Mapping[str, str]) -> None:
        self._files = files

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        return importlib.util.spec_from_loader(name, self) if f"{name}.py" in self._files else None

    def exec_module(self, module: ModuleType) -> None:
        path = module.__file__ = f"{module.__name__}.py"
        text = self._files[path]
        linecache.cache[path] = len(text), None, text.splitlines(keepends=True), path
        exec(compile(text, path, "exec", dont_inherit=True), module.__dict__)


def load(files: Mapping[str, str]) -> ModuleType:
    sys.meta_path.append(_Files(files))
    return importlib.import_module("model")


def explain(error: BaseException) -> str:
    """The error, and the last line of the model that it passed through."""
    own = [frame for frame in traceback.extract_tb(error.__traceback__) if "/" not in frame.filename]
    own = [frame for frame in own if frame.filename.endswith(".py")]
    place = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error!s:.300}{place}"


def fingerprint(rule: Rule) -> str:
    """Changes with the rule's own text, and not with that of the functions which it calls."""
    parts: list[Callable[..., Any] | None] = [rule.check, rule.scope, rule.predict]
    texts = [inspect.getsource(part) if inspect.isfunction(part) else "" for part in parts]
    return sha256(repr((rule.claim, rule.evidence, rule.effects, texts)).encode()).hexdigest()[:16]
