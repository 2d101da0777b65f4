"""A linear claim over the integers, as a Lean theorem. The text of its statement is part of `kernel_check/1`."""

from fractions import Fraction

from harness.expr.spelling import number_text
from harness.expr.tree import COMPARISONS, Apply, Node, apply, parse_number
from harness.refute.evidence import Decision
from harness.refute.formal import Formal, Problem
from harness.refute.goals import Domain, constant
from harness.refute.polynomials import degree, denominator, difference

SPEC, PROOF, STATEMENT, THEOREM = "Spec.lean", "Verdict.lean", "Claim", "verdict"
_SIGNS = {"==": "=", "!=": "≠", "<=": "≤", ">=": "≥", "and": "∧", "or": "\N{LOGICAL OR}", "iff": "↔", "//": "/"}
_SOLVE = "first | omega | grind"


class _NotLinear(Exception):
    pass


def sources(formal: Formal, decision: Decision) -> tuple[bytes, bytes] | None:
    """The statement that the verdict amounts to, and a proof to try. None if the claim is of another kind."""
    problem = Problem.of(formal)
    domain = problem.some or problem.domain
    linear = domain and all(span.integer for span in domain.values())
    if not linear or (problem.some and (problem.domain or problem.assumptions)):
        return None
    try:
        parts = [_lean(premise) for premise in (*_bounds(domain), *problem.assumptions)]
        if decision.verdict != "vacuous":
            parts.append("¬" * (not problem.some) + _lean(problem.claim))
        point = (decision.example if problem.some else decision.counterexample) or {}
        values = ", ".join(_lean(parse_number(point[name])) for name in domain if name in point)
    except _NotLinear:
        return None
    # Each verdict says that a point exists or that none does. The ruling shows apart that the premises can hold.
    names = list(map(_name, domain))
    exists = f"∃ {' '.join(names)} : Int, {' ∧ '.join(parts)}"
    if point:
        statement, proof = exists, f"refine ⟨{values}, ?_⟩\n  {_SOLVE}"
    else:
        statement, proof = f"¬{exists}", f"intro ⟨{', '.join(names)}, here⟩\n  {_SOLVE}"
    return (
        f"def {STATEMENT} : Prop := {statement}\n".encode(),
        f"import Spec\ntheorem {THEOREM} : {STATEMENT} := by\n  {proof}\n".encode(),
    )


def _bounds(domain: Domain) -> list[Node]:
    ends = [(sign, name, end) for name, span in domain.items() for sign, end in ((">=", span.low), ("<=", span.high))]
    return [apply(sign, name, Fraction(end)) for sign, name, end in ends if end is not None]


def _name(variable: str) -> str:
    """With a prefix, no name is a word of Lean's."""
    return f"v_{variable}"


def _lean(node: Node) -> str:
    if isinstance(node, str):
        return _name(node)
    if (value := constant(node)) is not None and value.denominator == 1:
        return f"({number_text(value)} : Int)"
    match node:
        case Apply(sign, _) if sign in COMPARISONS and (terms := difference(node)) and denominator(terms) > 1:
            if degree(terms) <= 1:
                scaled = [[_lean(c * denominator(terms)), *map(_name, monomial)] for monomial, c in terms.items()]
                return f"({' + '.join(map(' * '.join, scaled))} {_SIGNS.get(sign, sign)} 0)"
        case Apply("*", (left, right)) if constant(left) is None and constant(right) is None:
            pass
        case Apply("//" | "%", (_, divisor)) if (constant(divisor) or 0) <= 0:
            pass  # For a positive divisor, Lean's division and ours agree.
        case Apply(sign, operands) if sign in ("+", "-", "*", "//", "%", "and", "or", "iff", *COMPARISONS):
            return f"({f' {_SIGNS.get(sign, sign)} '.join(map(_lean, operands))})"
        case Apply("not" | "neg" | "pos" as name, (operand,)):
            return f"({ {'not': '¬', 'neg': '-', 'pos': ''}[name] }{_lean(operand)})"
        case Apply("abs", (operand,)):
            return f"(Int.natAbs {_lean(operand)} : Int)"
        case Apply("min" | "max" as name, (first, *rest)):
            return f"({name} {_lean(first)} {_lean(Apply(name, tuple(rest)) if rest[1:] else rest[0])})"
        case Apply("if", operands):
            return "(if {} then {} else {})".format(*map(_lean, operands))
    raise _NotLinear
