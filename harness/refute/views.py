"""A result and a board as people and programs see them."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from harness.refute.boxes import show_box
from harness.refute.checker import trusts
from harness.refute.evidence import REMEDIES, Box, Decision, Proof, Reason
from harness.refute.formal import Formal, show_point
from harness.refute.goals import Point
from harness.refute.receipts import Note, Verdict
from harness.text import counted

_SOURCES = {
    "plain": "translated offline",
    "llm": "translated by an LLM: read it to see that it says what you meant",
    "patch": "a patched claim; the original stays refuted",
}


class Result(Struct, frozen=True, kw_only=True):
    id: str
    verdict: Verdict
    counterexample: dict[str, int | str] | None = None
    example: dict[str, int | str] | None = None
    bounds: Box | None = None
    reason: Reason | None = None
    detail: str = ""
    remedy: str = ""
    english: str = ""
    checked: str = ""
    """The formal claim, in one line."""
    formal: Formal | None = None
    source: str = ""
    proof: Proof | None = None
    trusts: tuple[str, ...] = ()
    kernel_checked: bool = False
    reused: bool = False
    board: str | None = None
    receipt: int | None = None

    def lines(self) -> Iterator[str]:
        if self.english:
            yield f"Claim: {self.english}"
        if self.checked:
            yield f"Checked: {self.checked}" + (f" ({_SOURCES[self.source]})" if self.source in _SOURCES else "")
        yield self.detail
        if self.remedy:
            yield f"Remedy: {self.remedy}"
        if self.kernel_checked:
            yield "Lean's kernel has checked this verdict."
        elif self.trusts:
            yield f"It rests on {self.trusts[0]}. Lean's kernel has not checked it."
        if self.reused:
            yield f"Reused from receipt {self.receipt}."

    @property
    def headline(self) -> str:
        return self.verdict + (f" ({self.reason})" if self.reason else "")


class Step(Struct, frozen=True):
    number: int
    text: str
    status: Literal["unchallenged", "challenged", "resolved"]


class Board(Struct, frozen=True):
    id: str
    result: Result
    steps: list[Step]
    notes: list[Note]
    parent: str | None
    patched: list[str]
    """The boards of the claims that patch this one."""

    @property
    def suggestion(self) -> str:
        return next((note.assumption for note in reversed(self.notes) if note.assumption), "")

    def remarks(self) -> Iterator[str]:
        for note in self.notes:
            by = f" (the words of {note.by}, unchecked)" if note.by else ""
            if note.kind == "challenge":
                ending = {True: "Conceded", False: "The step stands", None: "Open"}[note.concedes]
                yield f"Challenge to step {note.step}: {note.objection}"
                yield f"{ending}{by}: {note.answer}"
            elif note.kind == "autopsy":
                yield f"Autopsy{f' of step {note.step}' if note.step else ''}{by}: {note.answer}"
            if note.assumption:
                yield f"Missing assumption: {note.assumption}"
            yield from (f"Citation, recalled by {note.by} and unchecked: {source}" for source in note.citations)
        yield from [f"It patches board {self.parent}."] * bool(self.parent)
        yield from (f"It is patched by board {child}." for child in self.patched)


def plain_values(point: Point | None) -> dict[str, int | str] | None:
    """Integers that every JSON reader keeps exact become numbers."""
    if point is None:
        return None
    return {
        name: int(text) if text.removeprefix("-").isdigit() and len(text) < 16 else text for name, text in point.items()
    }


def result_of(formal: Formal | None, decision: Decision, name: str = "") -> Result:
    return Result(
        id=name,
        verdict=decision.verdict,
        counterexample=plain_values(decision.counterexample),
        example=plain_values(decision.example),
        bounds=decision.bounds,
        reason=decision.reason,
        detail=explain(decision),
        remedy=REMEDIES[decision.reason] if decision.reason else "",
        checked=str(formal or ""),
        formal=formal,
        proof=decision.proof,
        trusts=trusts(decision),
    )


def explain(decision: Decision) -> str:
    how = f", by {_method(decision.proof)}" if decision.proof else ""
    match decision.verdict:
        case "refuted" if decision.counterexample:
            lacking = f" Nothing makes the claim true there{how}." if how else ""
            return f"Counterexample: {show_point(decision.counterexample)}.{lacking}"
        case "refuted":
            return f"There is no such thing{how}." if how else "It is false, or undefined."
        case "proved":
            return f"It holds at every point{how}." if how else f"Example: {show_point(decision.example or {})}."
        case "holds_in_bounds":
            return f"No counterexample has {show_box(decision.bounds or {})}{how}. This is not a proof."
        case "vacuous":
            return f"No point meets the bounds and assumptions{how}, so it says nothing."
    return decision.detail


def _method(proof: Proof) -> str:
    if proof.method == "cases":
        mirrors = [
            *(f"the sign of {name}" for name in proof.flips),
            *(f"the order of {a} and {b}" for a, b in proof.swaps),
        ]
        solver = "Z3" if any(case.by == "z3" for case in proof.cases) else "trying each point"
        split = f" in {counted(len(proof.cases), 'case')}" if proof.cases[1:] else ""
        return solver + split + (f", up to {' and '.join(mirrors)}" if mirrors else "")
    return {
        "z3": "Z3",
        "induction": f"induction on {proof.variable} in Z3",
        "residues": f"residues modulo {proof.modulus}",
        "meet-in-the-middle": "meeting in the middle",
        "sweep": "finding a witness for each point",
    }[proof.method]
