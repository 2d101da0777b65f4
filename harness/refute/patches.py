"""What makes a patch a repair and not an evasion."""

import math
from fractions import Fraction

from harness.expr.exact import Incomputable
from harness.expr.tree import COMPARISONS, Apply, Node, is_condition, parts, variables
from harness.refute import search
from harness.refute.cases import Effort
from harness.refute.evidence import Empty, Found
from harness.refute.formal import Formal, Problem, show_point
from harness.refute.goals import Domain, Point, negation
from harness.refute.polynomials import denominator, difference, normal_form
from ledger.errors import BadInput, CannotCheck


def plain_objection(formal: Formal, counterexample: Point, assumption: str) -> str | None:
    """The two rules that need no search."""
    try:
        patched = Problem.of(formal.assuming(assumption))
        if not patched.unmet(counterexample):
            return f"It does not exclude the counterexample {show_point(counterexample)}."
    except (BadInput, Incomputable) as error:
        return str(error)
    domain = {**patched.domain, **patched.some}
    if _tests(patched.assumptions[-1], domain) & _tests(patched.claim, domain):
        return "It restates the claim, or a part of it."
    return None


def objection(formal: Formal, counterexample: Point, assumption: str, effort: Effort) -> str | None:
    """Say why this assumption is no patch, or None if it is one."""
    if plain := plain_objection(formal, counterexample, assumption):
        return plain
    premises = Problem.of(formal.assuming(assumption)).premises
    met = effort.apart(lambda: search.find(premises, effort, any_point=True), 1)
    if isinstance(met, Empty) and not met.bounds:
        return "With it, no point meets the assumptions."
    if not isinstance(met, Found):
        raise CannotCheck("No point was found that meets the assumptions together with this patch.")
    return None


def _tests(condition: Node, domain: Domain) -> set[object]:
    """Its comparisons and other simple conditions, in a form that is the same for one and for its negation."""
    found: set[object] = set()
    for part in parts(condition):
        if (
            not isinstance(part, Apply)
            or not is_condition(part)
            or part.operator in ("and", "or", "not", "iff", "holds")
        ):
            continue
        if variables(part) and variables(part) <= domain.keys():
            forms = frozenset(normal_form(each, domain) for each in (part, negation(part)))
            found.add(_integer_cut(part, domain) or forms)
    return found


def _integer_cut(test: Apply, domain: Domain) -> object:
    """Over the integers, n > 0 and n >= 1 cut at the same place."""
    if test.operator not in COMPARISONS[2:] or not all(domain[name].integer for name in variables(test)):
        return None
    polynomial = difference(test) or {}
    end = -polynomial.pop((), Fraction(0))
    if not polynomial:
        return None
    scale = Fraction(denominator(polynomial), math.gcd(*(c.numerator for c in polynomial.values())))
    scale *= 1 if polynomial[max(polynomial)] > 0 else -1
    end_is_above = (test.operator in (">=", "<")) == (scale > 0)
    cut = math.ceil(end * scale) if end_is_above else math.floor(end * scale) + 1
    return frozenset((monomial, c * scale) for monomial, c in polynomial.items()), cut
