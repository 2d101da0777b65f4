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
from harness.worldmodels.inside.book import Answer, Book, Screen
from harness.worldmodels.inside.screens import Screens
from harness.worldmodels.inside.values import spelled

T = TypeVar("T")

_SETTINGS = ("GAME", "LAYOUTS", "MECHANICS", "CASES")


class Loaded:
    def __init__(self, files: dict[str, str], watch: loading.Watch) -> None:
        self.model, self.watch = loading.load(files), watch
        self.book = Book(self.model, watch)
        self.screens = Screens(self.model, watch)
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
            channel.send([loading.explain(error), False])
        else:
            channel.send(["", bool(loaded.book.timed_out or loaded.screens.hung)], body)


def describe(loaded: Loaded) -> dict[str, object]:
    rules = [
        {"name": rule.name, "claim": rule.claim, "evidence": rule.evidence, "effects": rule.effects}
        | {"predicts": bool(rule.predict), "digest": loading.fingerprint(rule)}
        for rule in loaded.book.rules
    ]
    settings = {name.lower(): getattr(loaded.model, name) for name in _SETTINGS if hasattr(loaded.model, name)}
    return settings | {"rules": rules, "missing": loaded.book.missing}


def advance(loaded: Loaded, sights: list[Any], moves: list[Any]) -> tuple[list[int], list[Answer]]:
    """See some screens, and then say what is expected of some moves."""
    screens = loaded.screens
    screens.take(loaded.payload)
    memories = [screens.see(*sight) for sight in sights]
    return memories, [loaded.book.forecast(screens[start], move) for start, move in moves]


def read(loaded: Loaded, screens: list[int]) -> list[Answer | None]:
    def reading(screen: Screen) -> Answer:
        return {"world": spelled(screen.world), "budget": screen.budget}

    return [loaded.book.guarded("<parse>", reading, loaded.screens[screen]) for screen in screens]


def rejoin(loaded: Loaded, screens: list[int]) -> list[Answer | None]:
    def joined(screen: Screen) -> Answer:
        return {"world": spelled(loaded.model.join(*loaded.model.split(screen.world)))}

    return [loaded.book.guarded("<join>", joined, loaded.screens[screen]) for screen in screens]


def check(loaded: Loaded, transitions: list[Any]) -> list[str]:
    book, played = loaded.book, (loaded.screens.transition(*each) for each in transitions)
    return ["".join([book.verdict(rule, t) for rule in book.rules]) for t in played]


def anywhere(loaded: Loaded, number: int, transitions: list[Any]) -> list[tuple[str, Answer | None]]:
    """One rule's word and prediction, with its scope taken away."""
    book, screens, rule = loaded.book, loaded.screens, replace(loaded.book.rules[number], scope=None)
    return [
        (
            book.verdict(rule, screens.transition(start, move, effect, end)),
            book.guarded(rule.name, book.prediction, rule, screens[start], move),
        )
        for start, move, effect, end in transitions
    ]


def explanation(loaded: Loaded, number: int, transition: list[Any]) -> Answer:
    """The checker's error, or the frame that was expected."""
    book, t = loaded.book, loaded.screens.transition(*transition)
    rule = book.rules[number] if number < len(book.rules) else None
    if rule and "error" in (said := book.guarded(rule.name, book.check, rule, t) or {}):
        return said
    drawn = book.guarded("<draw>", book.picture, rule, t) if t.effect == "played" else None
    return {"cells": (drawn or {}).get("cells", [])}
