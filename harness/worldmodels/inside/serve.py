"""The host's entry point for a model. A request names a function of this package, which gets a `Loaded` first."""

import importlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

from harness.games.host.engine import Source
from harness.games.host.wire import Channel
from harness.worldmodels.inside import loading
from harness.worldmodels.inside.atlas import Atlas
from harness.worldmodels.inside.book import Book
from harness.worldmodels.inside.reel import Reel

T = TypeVar("T")

_SETTINGS = ("GAME", "LAYOUTS", "MECHANICS", "CASES")


class Loaded:
    def __init__(self, files: dict[str, str], watch: loading.Watch) -> None:
        self.model, self.watch = loading.load(files), watch
        self.book = Book(self.model, watch)
        self.reels: dict[int, Reel] = {}
        self.atlas = Atlas(self.model, watch)
        self.payload = b""

    def watched(self, items: Iterable[T]) -> Iterator[T]:
        """The time limit begins again with each item."""
        for item in items:
            self.watch.calls += 1
            yield item


def serve(source: Source, channel: Channel) -> None:
    request, _ = channel.receive()
    watch = loading.Watch(request["seconds"])
    loaded = None
    while True:
        request, payload = channel.receive()
        module, _, name = request["call"].partition(".")
        function = getattr(importlib.import_module(f"{__package__}.{module}"), name)
        try:
            with watch:
                loaded = loaded or Loaded(json.loads(source.code), watch)
                loaded.payload = payload
                answer = function(loaded, *request["arguments"])
            body = json.dumps(answer).encode()
        except BaseException as error:
            channel.send(loading.explain(error))
        else:
            channel.send("", body)


def describe(loaded: Loaded) -> dict[str, object]:
    rules = [
        {"name": rule.name, "claim": rule.claim, "evidence": rule.evidence, "digest": loading.fingerprint(rule)}
        for rule in loaded.book.rules[: len(loaded.book.rules) - (not loaded.book.missing)]
    ]
    settings = {name.lower(): getattr(loaded.model, name) for name in _SETTINGS if hasattr(loaded.model, name)}
    return settings | {"rules": rules, "missing": loaded.book.missing}


def extend(loaded: Loaded, tape: int, nodes: list[list[Any]]) -> list[int]:
    return loaded.reels.setdefault(tape, Reel(loaded.model, loaded.watch)).extend(nodes, loaded.payload)


def judge(loaded: Loaded, tape: int, nodes: list[int]) -> tuple[list[str], bool]:
    verdicts = [loaded.book.verdicts(loaded.reels[tape].transition(node)) for node in nodes]
    return verdicts, bool(loaded.book.timed_out)


def mismatch(loaded: Loaded, tape: int, node: int, rule: int) -> dict[str, object]:
    return loaded.book.mismatch(loaded.book.rules[rule], loaded.reels[tape].transition(node))


def judge_anywhere(loaded: Loaded, tape: int, nodes: list[int], rule: int) -> str:
    """One rule's verdicts with its scope taken away."""
    unscoped = replace(loaded.book.rules[rule], scope=None)
    return "".join(loaded.book.verdict(unscoped, loaded.reels[tape].transition(node)) for node in nodes)


def readings(loaded: Loaded, tape: int, nodes: list[int]) -> list[tuple[int, str, bool]]:
    """For each transition: which world is before it (-1 if none can be read), what the whole model expects of it, and
    whether `split` and `join`, if the model has them, give that world back."""
    numbers: dict[object, int] = {}
    found = []
    for t in map(loaded.reels[tape].transition, loaded.watched(nodes)):
        try:
            world = t.before if hasattr(loaded.model, "parse") else t.frame_before.tobytes()
            expected = None if loaded.book.missing else loaded.book.dynamics.forecast(world, t.move, t.start.budget)
            whole = hasattr(loaded.model, "split") and loaded.model.join(*loaded.model.split(world)) == world
            found.append(
                (
                    numbers.setdefault(world, len(numbers)),
                    f"{expected.effect} {expected.used}" if expected else "",
                    whole,
                )
            )
        except Exception:
            found.append((-1, "", False))
    return found
