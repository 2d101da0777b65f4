"""The formal claim, and the judge of its counterexamples. No I/O."""

import keyword
import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

import msgspec
from msgspec import Struct

from harness.expr import exact
from harness.expr.exact import Incomputable, Meter, Undefined
from harness.expr.tree import Apply, Node, apply, parse_formula, parse_number, parts, variables
from harness.refute.goals import CONSTANT_STEPS, Domain, Goal, Point, Range, at, constant, fault, inside, values_of
from ledger.errors import BadInput

MAX_VARIABLES, MAX_ASSUMPTIONS, MAX_EXPONENT = 32, 64, 10_000


class Variable(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    sort: Literal["int", "real"]
    min: str | None = None
    max: str | None = None

    def describe(self, name: str) -> str:
        noun = "integer" if self.sort == "int" else "real"
        if self.min is not None and self.max is not None:
            return f"{noun} {name} from {self.min} to {self.max}"
        bound = f" >= {self.min}" if self.min is not None else f" <= {self.max}" if self.max is not None else ""
        return f"{noun} {name}{bound}"


class Formal(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """For all `vars` that meet `assume`, there are `exists` at which `claim` is defined and true."""

    vars: dict[str, Variable] = {}
    assume: tuple[str, ...] = ()
    exists: dict[str, Variable] = {}
    claim: str

    def encode(self) -> bytes:
        return msgspec.json.encode(self)

    def assuming(self, assumption: str) -> "Formal":
        return msgspec.structs.replace(self, assume=(*self.assume, " ".join(assumption.split())))

    def __str__(self) -> str:
        every, some = (", ".join(v.describe(name) for name, v in group.items()) for group in (self.vars, self.exists))
        given = " and ".join(f"({text})" if re.search(r"\bor\b", text) else text for text in self.assume)
        opening = [every and f"for every {every}", given and f"given {given}", some and f"for some {some}"]
        return ": ".join(filter(None, [", ".join(filter(None, opening)), self.claim]))


@dataclass(frozen=True)
class Problem:
    """A formal claim, parsed."""

    domain: Domain
    assumptions: tuple[Node, ...]
    some: Domain
    claim: Node

    @staticmethod
    def of(formal: Formal) -> "Problem":
        names = [*formal.vars, *formal.exists]
        if len(names) > MAX_VARIABLES or len(formal.assume) > MAX_ASSUMPTIONS:
            raise BadInput(f"A claim may have {MAX_VARIABLES} variables and {MAX_ASSUMPTIONS} assumptions at most.")
        for name in names:
            plain = re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name) and not keyword.iskeyword(name)
            if not plain or name.lower() in ("true", "false") or names.count(name) > 1:
                raise BadInput(f"{name[:50]!r} cannot name a variable. Use a letter or a word, and each once.")
        assumptions = tuple(parse_formula(text, formal.vars) for text in formal.assume)
        problem = Problem(_domain(formal.vars), assumptions, _domain(formal.exists), parse_formula(formal.claim, names))
        meter = Meter(2 * CONSTANT_STEPS)
        for node in (*assumptions, problem.claim):
            _refuse_huge(node, meter)
        return problem

    @property
    def premises(self) -> Goal:
        return Goal.of(self.domain, self.assumptions)

    @property
    def counterexamples(self) -> Goal:
        """Only for a claim with no `exists`."""
        return Goal.of(self.domain, self.assumptions, failing=self.claim)

    def witnesses(self, point: Point) -> Goal:
        """The values of `exists` that make the claim true at this point."""
        return Goal.of(self.some, [at(self.claim, point)])

    def unmet(self, point: Point) -> str | None:
        """Say why the claim says nothing about this point, if it does not. Raises `Incomputable`."""
        try:
            values = values_of(point)
        except Incomputable:
            raise
        except (Undefined, BadInput) as error:
            return f"One of its values is no number. {error}"
        if not inside(self.domain, values):
            return "It does not give each variable a value of its sort within its bounds."
        for number, assumption in enumerate(self.assumptions, 1):
            if fault(assumption, values):
                return f"It does not meet assumption {number}."
        return None

    def breach(self, point: Point) -> str | None:
        """The judge. Say how a claim with no `exists` fails at this point, or None if it is no counterexample."""
        return None if self.unmet(point) else fault(self.claim, values_of(point))


def _domain(declared: dict[str, Variable]) -> Domain:
    def end(name: str, text: str | None) -> Fraction | None:
        if text is None:
            return None
        if (value := constant(parse_number(text))) is None or max(abs(value.numerator), value.denominator) > 10**900:
            raise BadInput(f"A bound of {name} is {text:.50}, which is not a rational number of modest size.")
        return value

    return {name: Range(v.sort == "int").within(end(name, v.min), end(name, v.max)) for name, v in declared.items()}


def _refuse_huge(node: Node, meter: Meter) -> None:
    for part in parts(node):
        if not isinstance(part, Apply) or part.operator not in ("**", "factorial", "binomial"):
            continue
        if not variables(part):
            try:
                exact.evaluate(apply("holds", apply("!=", part, Fraction(0))), {}, meter)
            except Incomputable as error:
                raise BadInput(f"A constant in the claim cannot be computed. {error}") from error
        elif part.operator == "**" and abs(constant(part.operands[1]) or Fraction(0)) > MAX_EXPONENT:
            raise BadInput(f"A variable may be raised to a power of {MAX_EXPONENT} at most.")


def show_point(point: Point) -> str:
    return ", ".join(f"{name} = {value}" for name, value in point.items()) or "no variables"
