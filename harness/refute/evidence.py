"""What a search ends with, and what a verdict keeps as its evidence. The structs are stored, so they never change."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta, Struct

from harness.refute.goals import Point
from harness.refute.receipts import Verdict

DEFAULT_WORK, MAX_CASES = 100, 1024
DEFAULT_SECONDS = 60

Reason = Literal["timeout", "undecidable", "ambiguous", "unsupported"]
Method = Literal["z3", "induction", "cases", "residues", "meet-in-the-middle", "sweep"]
Box = dict[str, tuple[int, int]]
"""The least and the greatest value of each integer variable."""

REMEDIES: dict[Reason, str] = {
    "timeout": "Raise --work and --seconds, or give the variables bounds.",
    "undecidable": "No method settles every claim of this kind. Give the variables bounds, or raise --work.",
    "ambiguous": "Say what is meant, or give the claim as a formula.",
    "unsupported": "State it with the functions and within the limits of docs/expressions.md.",
}


class Case(Struct, frozen=True, forbid_unknown_fields=True):
    box: Box
    by: Literal["enumeration", "z3"]


class Proof(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """How to see again that no point meets a goal."""

    method: Method
    variable: str = ""
    """Of the induction."""
    modulus: int = 0
    cases: Annotated[tuple[Case, ...], Meta(max_length=MAX_CASES)] = ()
    flips: tuple[str, ...] = ()
    """Variables whose sign does not matter, so that the cases leave out their negative values."""
    swaps: tuple[tuple[str, str], ...] = ()
    """Pairs that can be exchanged, so that the cases leave out mirror images."""


class Decision(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    verdict: Verdict
    counterexample: Point | None = None
    example: Point | None = None
    """A point that meets the assumptions or, for a claim that something exists, the thing itself."""
    proof: Proof | None = None
    bounds: Box | None = None
    """Of the search, where they are narrower than the claim's own."""
    reason: Reason | None = None
    detail: str = ""


@dataclass(frozen=True)
class Found:
    point: Point


@dataclass(frozen=True)
class Empty:
    proof: Proof
    bounds: Box | None = None
    """If set, nothing is known outside these."""


@dataclass(frozen=True)
class Stuck:
    reason: Reason
    detail: str


Search = Found | Empty | Stuck
