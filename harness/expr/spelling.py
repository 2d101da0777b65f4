"""Writes a tree as text that parses to the same values."""

from decimal import Decimal
from fractions import Fraction

from harness.expr.tree import COMPARISONS, LOOPS, Apply, Node

_BINDING = {
    "if": 0, "or": 1, "and": 2, "not": 3, **dict.fromkeys(COMPARISONS, 4), "+": 5, "-": 5, "*": 6, "/": 6, "//": 6,
    "%": 6, "neg": 7, "pos": 7, "**": 8,
}  # fmt: skip
_ATOM = 9


def number_text(number: int | Fraction) -> str:
    # Through Decimal, because Python refuses to print an integer of more than 4,300 digits.
    top = str(Decimal(number.numerator))
    return top if number.denominator == 1 else f"{top}/{Decimal(number.denominator)}"


def spell(node: Node, binding: int = 0) -> str:
    """With brackets, if the node binds less tightly than `binding`."""
    if isinstance(node, Apply):
        own = _BINDING.get(node.operator, _ATOM)
        text = _spell_operation(node, own)
    elif isinstance(node, Fraction):
        text, own = number_text(node), _BINDING["/"] if node.denominator > 1 else _BINDING["neg"] if node < 0 else _ATOM
    else:
        text, own = str(node), _ATOM
    return f"({text})" if own < binding else text


def _spell_operation(node: Apply, own: int) -> str:
    match node:
        case Apply("if", (test, then, other)):
            return f"{spell(then, 1)} if {spell(test, 1)} else {spell(other)}"
        case Apply(name, (index, start, stop, body)) if name in LOOPS:
            return f"{name}({spell(body)} for {index} in range({spell(start)}, {spell(stop)}))"
        case Apply("not" | "neg" | "pos" as name, (operand,)):
            return {"not": "not ", "neg": "-", "pos": "+"}[name] + spell(operand, own)
        case Apply("root", (radicand, degree)) if degree == 2:
            return f"sqrt({spell(radicand)})"
        case Apply("**", (base, exponent)):
            return f"{spell(base, _ATOM)}**{spell(exponent, own)}"
        case Apply(name, (first, *rest)) if name in _BINDING:
            return f" {name} ".join([spell(first, own), *(spell(operand, own + 1) for operand in rest)])
    return f"{node.operator}({', '.join(map(spell, node.operands))})"
