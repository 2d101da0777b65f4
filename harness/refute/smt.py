"""Writes expressions as SMT-LIB, with the language's own division, remainder and gaps. No I/O.

What a solver has no theory of (primes, factorials, loops) becomes an unknown function with a few true facts about it.
So `unsat` still means that there is no point, and a model is only a proposal.
"""

import functools
from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from harness.expr.spelling import number_text
from harness.expr.tree import COMPARISONS, LOOPS, Apply, Node, is_condition, variables
from harness.refute.goals import Domain, constant, in_loop, is_natural

MAX_PRODUCT, MAX_UNROLLED, MAX_TERMS = 64, 32, 50_000
_SMALL_PRIMES = (2, 3, 5, 7)


class Inexpressible(Exception):
    pass


class Term(NamedTuple):
    text: str
    sort: str
    defined: str = "true"
    value: Fraction | None = None
    natural: bool = False

    @property
    def real(self) -> str:
        if self.value is not None:
            return _numeral(self.value, "Real")
        return self.text if self.sort == "Real" else f"(to_real {self.text})"

    def as_sort(self, sort: str) -> str:
        return self.real if sort == "Real" else self.text


Scope = Mapping[str, Term]


def _numeral(value: Fraction, sort: str) -> str:
    top = number_text(abs(value.numerator))
    text = top if sort == "Int" else f"(/ {top}.0 {number_text(value.denominator)}.0)"
    return f"(- {text})" if value < 0 else text


def number(value: int | Fraction) -> Term:
    sort = "Int" if value.denominator == 1 else "Real"
    return Term(_numeral(Fraction(value), sort), sort, value=Fraction(value))


def every(*texts: str) -> str:
    needed = [text for text in texts if text != "true"]
    return f"(and {' '.join(needed)})" if needed[1:] else needed[0] if needed else "true"


def _common(*terms: Term) -> tuple[str, list[str]]:
    sort = "Real" if any(term.sort == "Real" for term in terms) else terms[0].sort
    return sort, [term.as_sort(sort) for term in terms]


def compare(sign: str, left: Term, right: Term) -> str:
    return f"({ {'==': '=', '!=': 'distinct'}.get(sign, sign) } {' '.join(_common(left, right)[1])})"


class Script:
    def __init__(self, domain: Domain) -> None:
        self.domain = domain
        self.lines: list[str] = []
        self.facts: list[str] = []
        """True of the real functions at every point."""
        self.helpers: list[Term] = []
        self.loose = self.nonlinear = self.integers = False
        self._functions: dict[object, str] = {}
        self._made: dict[tuple[str, tuple[Term, ...]], Term] = {}
        self._terms = 0

    def take_facts(self) -> list[str]:
        """What is written after this has helpers and facts of its own."""
        facts, self.facts, self.helpers, self._made = self.facts, [], [], {}
        return facts

    def declare(self, sort: str) -> Term:
        self.integers |= sort == "Int"
        self.lines.append(f"(declare-const v{len(self.lines)} {sort})")
        return Term(f"v{len(self.lines) - 1}", sort)

    def scope(self, domain: Domain) -> dict[str, Term]:
        return {name: self.declare("Int" if span.integer else "Real") for name, span in domain.items()}

    def meets(self, domain: Domain, conditions: tuple[Node, ...], scope: Scope) -> str:
        ends = [(name, sign, end) for name, s in domain.items() for sign, end in ((">=", s.low), ("<=", s.high))]
        bounds = [compare(sign, scope[name], number(end)) for name, sign, end in ends if end is not None]
        terms = [self.term(condition, scope) for condition in conditions]
        return every(*bounds, *(every(term.defined, term.text) for term in terms))

    def _named(self, text: str, sort: str) -> str:
        """For a text that is used twice, which would otherwise double at each level."""
        if len(text) < 16:
            return text
        self.lines.append(f"(define-fun t{len(self.lines)} () {sort} {text})")
        return f"t{len(self.lines) - 1}"

    def _shared(self, term: Term) -> Term:
        return term._replace(text=self._named(term.text, term.sort))

    def _helper(self, sort: str) -> str:
        self.helpers.append(self.declare(sort))
        return self.helpers[-1].text

    def _unknown(self, key: object, sort: str, *arguments: Term) -> str:
        self.loose = True
        sorts = " ".join(argument.sort for argument in arguments)
        if (key := (key, sort, sorts)) not in self._functions:
            self._functions[key] = f"f{len(self.lines)}"
            self.lines.append(f"(declare-fun {self._functions[key]} ({sorts}) {sort})")
        return f"({self._functions[key]} {' '.join(argument.text for argument in arguments)})"

    def term(self, node: Node, scope: Scope) -> Term:
        self._terms += 1
        if self._terms > MAX_TERMS:
            raise Inexpressible("It is too large for the solver.")
        if isinstance(node, str):
            return scope[node]
        if isinstance(node, bool):
            return Term(str(node).lower(), "Bool")
        if not isinstance(node, Apply):
            return number(node)
        if node.operator in LOOPS:
            return self._loop(node, scope)
        operands = tuple(self.term(operand, scope) for operand in node.operands)
        if node.operator == "**":
            operands = (operands[0], operands[1]._replace(natural=is_natural(node.operands[1], self.domain)))
        known = tuple(operand.value for operand in operands if operand.value is not None)
        if len(known) == len(operands) and (value := constant(Apply(node.operator, known))) is not None:
            return number(value)
        if (key := (node.operator, operands)) not in self._made:
            self._made[key] = self._operation(*key)
        return self._made[key]

    def _operation(self, name: str, operands: tuple[Term, ...]) -> Term:
        first = operands[0]
        if name == "holds":
            return Term(every(first.defined, first.text), "Bool")
        if name in ("and", "or"):
            return self._short_circuit(name, operands)
        if name == "if":
            test, (_, then, other) = self._shared(first).text, operands
            sort, texts = _common(then, other)
            chosen = (
                "true" if then.defined == other.defined == "true" else f"(ite {test} {then.defined} {other.defined})"
            )
            return Term(f"(ite {test} {' '.join(texts)})", sort, every(first.defined, chosen))
        made = self._strict(name, operands)
        return made._replace(defined=every(*(operand.defined for operand in operands), made.defined))

    def _short_circuit(self, name: str, operands: tuple[Term, ...]) -> Term:
        if all(operand.defined == "true" for operand in operands):
            return Term(f"({name} {' '.join(operand.text for operand in operands)})", "Bool")
        shared, defined = [self._shared(operand) for operand in operands], "true"
        for operand in reversed(shared):
            defined = every(operand.defined, f"({'=>' if name == 'and' else 'or'} {operand.text} {defined})")
        return Term(f"({name} {' '.join(operand.text for operand in shared)})", "Bool", self._named(defined, "Bool"))

    def _strict(self, name: str, operands: tuple[Term, ...]) -> Term:
        """An operation that evaluates all of its operands."""
        if name in COMPARISONS:
            return Term(compare(name, *operands), "Bool")
        if name in ("+", "-", "*", "neg", "pos", "not", "iff"):
            sort, texts = _common(*operands)
            self.nonlinear |= name == "*" and all(operand.value is None for operand in operands)
            return Term(f"({ {'neg': '-', 'pos': '+', 'iff': '='}.get(name, name) } {' '.join(texts)})", sort)
        shared = [self._shared(operand) for operand in operands]
        first = shared[0]
        match name:
            case "/" | "//" | "%":
                return self._division(name, *shared)
            case "**":
                return self._power(*shared)
            case "root":
                return self._root(*shared)
            case "abs":
                return Term(f"(ite {compare('<', first, number(0))} (- {first.text}) {first.text})", first.sort)
            case "min" | "max":
                return functools.reduce(functools.partial(self._extreme, "<=" if name == "min" else ">="), shared)
            case "floor" | "ceil":
                self.integers = True
                return Term(f"(to_int {first.real})" if name == "floor" else f"(- (to_int (- {first.real})))", "Int")
            case "root_of":
                raise Inexpressible("The solver is not given root_of.")
        return self._of_integers(name, [self._whole(operand) for operand in shared])

    def _extreme(self, sign: str, left: Term, right: Term) -> Term:
        sort, texts = _common(left, right)
        return self._shared(Term(f"(ite {compare(sign, left, right)} {' '.join(texts)})", sort))

    def _whole(self, term: Term) -> Term:
        self.integers = True
        if term.sort == "Int":
            return term._replace(defined="true")
        return Term(f"(to_int {term.text})", "Int", f"(is_int {term.text})")

    def _division(self, name: str, top: Term, bottom: Term) -> Term:
        defined = "true" if bottom.value else compare("!=", bottom, number(0))
        self.nonlinear |= bottom.value is None
        self.integers |= name != "/"
        quotient, a, b = f"(/ {top.real} {bottom.real})", top.text, bottom.text
        if name == "/":
            return Term(quotient, "Real", defined)
        if top.sort == bottom.sort == "Int":
            # SMT-LIB rounds so that the remainder is never negative. Ours has the sign of the divisor.
            if (bottom.value or 0) > 0:
                return Term(f"({'div' if name == '//' else 'mod'} {a} {b})", "Int")
            floor = f"(ite (> {b} 0) (div {a} {b}) (div (- {a}) (- {b})))"
            rest = f"(ite (> {b} 0) (mod {a} {b}) (- (mod (- {a}) (- {b}))))"
            self.facts.append(f"(=> {defined} (= {a} (+ (* {b} {floor}) {rest})))")
            return Term(floor if name == "//" else rest, "Int", defined)
        if name == "//":
            return Term(f"(to_int {quotient})", "Int", defined)
        return Term(f"(- {top.real} (* {bottom.real} (to_real (to_int {quotient}))))", "Real", defined)

    def _power(self, base: Term, exponent: Term) -> Term:
        if exponent.sort != "Int":
            raise Inexpressible("An exponent may not be whole.")
        zero, one, e = number(0).as_sort(base.sort), number(1).as_sort(base.sort), exponent.text
        self.nonlinear |= base.value is None
        nonzero = f"(distinct {base.text} {zero})"
        if exponent.value is not None and abs(exponent.value) <= MAX_PRODUCT:
            product = Term(f"(* {one} {' '.join([base.text] * abs(int(exponent.value)))})", base.sort)
            return product if exponent.value >= 0 else Term(f"(/ 1.0 {product.real})", "Real", nonzero)
        size = f"(ite (< {e} 0) (- {e}) {e})"
        power, lower = (self._unknown("**", base.sort, base, Term(n, "Int")) for n in (size, f"(- {size} 1)"))
        self.facts += [
            f"(= {power} (ite (= {e} 0) {one} (* {base.text} {lower})))",
            f"(=> (> {base.text} {zero}) (> {power} {zero}))",
            f"(=> (>= {base.text} {one}) (>= {power} {one}))",
        ]
        if exponent.natural:
            return Term(power, base.sort)
        real = Term(power, base.sort).real
        return Term(f"(ite (< {e} 0) (/ 1.0 {real}) {real})", "Real", f"(or (>= {e} 0) {nonzero})")

    def _root(self, radicand: Term, degree: Term) -> Term:
        if degree.value not in range(1, MAX_PRODUCT + 1):
            raise Inexpressible("The degree of a root is not a small constant.")
        self.nonlinear, count, root = True, int(degree.value or 0), self._helper("Real")
        solves = f"(= (* 1.0 {' '.join([root] * count)}) {radicand.real})"
        defined = "true" if count % 2 else f"(>= {radicand.real} 0.0)"
        self.facts.append(solves if count % 2 else f"(=> {defined} (and (>= {root} 0.0) {solves}))")
        return Term(root, "Real", defined)

    def _of_integers(self, name: str, operands: list[Term]) -> Term:
        whole, n = every(*(operand.defined for operand in operands)), operands[0].text
        value = self._unknown(name, "Bool" if name == "is_prime" else "Int", *operands)
        if name == "is_prime":
            sieved = every(f"(> {n} 1)", *(f"(or (= {n} {p}) (distinct (mod {n} {p}) 0))" for p in _SMALL_PRIMES))
            self.facts += [f"(=> {value} {sieved})", f"(=> (and (< {n} 121) {sieved}) {value})"]
            return Term(every(whole, value), "Bool")
        self.nonlinear = True
        self.facts.append(f"(>= {value} {int(name == 'factorial')})")
        if name == "factorial":
            lower = self._unknown(name, "Int", Term(f"(- {n} 1)", "Int"))
            self.facts.append(f"(=> (>= {n} 0) (= {value} (ite (= {n} 0) 1 (* {n} {lower}))))")
        elif name in ("gcd", "lcm"):
            for operand in operands:
                small, large = (value, operand.text) if name == "gcd" else (operand.text, value)
                self.facts.append(f"(= {large} (* {small} {self._helper('Int')}))")
        if name in ("factorial", "binomial"):
            whole = every(whole, *(f"(>= {operand.text} 0)" for operand in operands))
        return Term(value, "Int", whole)

    def _loop(self, loop: Apply, scope: Scope) -> Term:
        index, body = str(loop.operands[0]), loop.operands[3]
        limits = [self._shared(self.term(limit, scope)) for limit in loop.operands[1:3]]
        start, stop = map(self._whole, limits)
        name = {"sum": "+", "prod": "*", "all": "and", "any": "or"}[loop.operator]
        empty = Term(str(name == "and").lower(), "Bool") if is_condition(loop) else number(int(name == "*"))
        outside, inside = self.domain, in_loop(loop, self.domain)

        def body_at(value: Term) -> Term:
            self.domain = inside
            term = self.term(body, {**scope, index: value})
            self.domain = outside
            return term

        if start.value is not None and stop.value is not None and stop.value - start.value <= MAX_UNROLLED:
            steps = [body_at(number(k)) for k in range(int(start.value), int(stop.value))]
            return functools.reduce(lambda so_far, step: self._operation(name, (so_far, step)), steps, empty)
        last = Term(f"(- {stop.text} 1)", "Int")
        step = body_at(last)
        free = [scope[other] for other in sorted(variables(body) - {index})]

        def up_to(end: Term) -> Term:
            key, arguments = (loop.operator, index, body, *inside.items()), (start, end, *free)
            defined = "true" if step.defined == "true" else self._unknown((key, "defined"), "Bool", *arguments)
            return Term(self._unknown(key, step.sort, *arguments), step.sort, defined)

        result, unfolded = up_to(stop), self._operation(name, (up_to(last), step))
        none = f"(<= {stop.text} {start.text})"
        self.facts += [
            f"(= {result.defined} (or {none} {unfolded.defined}))",
            f"(=> {result.defined} (= {result.text} (ite {none} {empty.as_sort(step.sort)} {unfolded.text})))",
        ]
        return result._replace(defined=every(*(term.defined for term in (*limits, start, stop)), result.defined))
