"""Decides whether what a model expected is what happened. It does no I/O, and runs none of the model's code."""

import math
import sys
from collections.abc import Iterator
from hashlib import sha256
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta, Struct

from harness.worldmodels.kit import Price

STEPPED = ("played", "solved", "lost")
"""The effects that a whole model must foresee."""
FORESEEN = "P"
"""A TRUE that a prediction bears out. Any other is the checker's own word."""

Departure = tuple[str, str, str]
"""Name, expected, found."""


class Said(Struct, gc=False):
    """What a model reads on a screen, or expects of a move."""

    error: str = ""
    world: dict[str, str] = {}
    """Each field as JSON."""
    frame: Annotated[str, Meta(max_length=64)] = ""
    """The SHA-256 of the cells."""
    budget: tuple[int, int] | None = None
    price: Price | None = None
    """Of a whole model's move. None if the move loses."""
    won: bool = False

    def __post_init__(self) -> None:  # Most fields are the same in many worlds.
        self.world = {sys.intern(name): sys.intern(text) for name, text in self.world.items()}


class Forecast(Struct, gc=False):
    rules: dict[int, Said] = {}
    step: Said | None = None

    @property
    def has_worlds(self) -> bool:
        return bool(self.step) or any(said.world for said in self.rules.values())


class Happened(NamedTuple):
    effect: str
    frame: bytes
    reading: Said


def _same(one: str, other: str) -> bool:
    """As values, so that 1 is true."""
    try:
        return one == other or bool(msgspec.json.decode(one) == msgspec.json.decode(other))
    except (ValueError, RecursionError):
        return False


def departures(expected: Said, found: Said, *, whole: bool) -> Iterator[Departure]:
    for name in (expected.world | found.world) if whole else expected.world:
        if not _same(wanted := expected.world.get(name, "nothing"), seen := found.world.get(name, "nothing")):
            yield name, wanted, seen


def outcome(step: Said) -> tuple[str, int]:
    """The effect that a whole model expects, and the counter after it."""
    used, cap = step.budget or (0, math.inf)
    if step.price is None or (paid := step.price.pay(used, cap)) is None:
        return "lost", used
    return "solved" if step.won else "played", paid


def of_rule(expected: Said, happened: Happened) -> str | list[Departure]:
    """An error, or how the transition departs from a predictor."""
    if expected.frame:
        return [] if expected.frame == sha256(happened.frame).hexdigest() else [("frame", "as predicted", "another")]
    return expected.error or happened.reading.error or list(departures(expected, happened.reading, whole=False))


def of_step(step: Said | None, happened: Happened) -> str | list[Departure]:
    """The same for the whole model."""
    if not step or step.error:
        return step.error if step else "The model gave no forecast."
    (effect, used), reading = outcome(step), happened.reading
    if effect != happened.effect:
        return [("effect", effect, happened.effect)]
    if effect != "played":
        return []
    spent = [("used", str(used), str(reading.budget[0]))] if reading.budget and reading.budget[0] != used else []
    return reading.error or [*departures(step, reading, whole=True), *spent]


def _verdict(found: str | list[Departure]) -> str:
    return "E" if isinstance(found, str) else "F" if found else FORESEEN


def rule_verdict(word: str, expected: Said | None, happened: Happened) -> str:
    """A prediction that fails is FALSE, whatever the checker says once it has seen the outcome."""
    if not expected or happened.effect == "solved" or not (expected.error or expected.frame or expected.world):
        return word
    verdict = _verdict(of_rule(expected, happened))
    return word if verdict == FORESEEN and word != "T" else verdict


def step_verdict(step: Said | None, happened: Happened) -> str:
    return _verdict(of_step(step, happened)) if happened.effect in STEPPED else "N"
