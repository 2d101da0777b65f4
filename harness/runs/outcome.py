"""Decides a run's outcome from its summary. No I/O."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, fields
from fractions import Fraction
from typing import TypeGuard

from harness.expr import exact, tree
from harness.runs.receipts import Outcome
from ledger.errors import BadInput


@dataclass(frozen=True)
class Summary:
    """The variables of a target and a falsifier."""

    levels_completed: int
    actions: int
    resets: int
    score: Fraction
    games_won: int
    usd: Fraction


MAX_EXPONENT = 16
VARIABLES = tuple(field.name for field in fields(Summary))


def parse_condition(text: str, names: Collection[str] = VARIABLES) -> tree.Node:
    """Powers are kept small, so that no condition can make an audit slow."""
    for part in tree.parts(node := tree.parse_condition(text, names)):
        if _is_power(part) and (part.operands[1] not in range(MAX_EXPONENT + 1) or _has_power(part.operands[0])):
            raise BadInput(f"A power here has a plain exponent from 0 to {MAX_EXPONENT}, and no power in its base.")
    return node


def _is_power(node: tree.Node) -> TypeGuard[tree.Apply]:
    return isinstance(node, tree.Apply) and node.operator == "**"


def _has_power(node: tree.Node) -> bool:
    return any(map(_is_power, tree.parts(node)))


def judge(target: str, falsifier: str, summary: Summary) -> Outcome:
    values = {name: Fraction(value) for name, value in asdict(summary).items()}
    return decide(parse_condition(target), parse_condition(falsifier), values)


def decide(target: tree.Node, falsifier: tree.Node, values: dict[str, Fraction]) -> Outcome:
    if falsified := _truth(falsifier, values):
        return "falsified"
    return "hit" if falsified is not None and _truth(target, values) else "inconclusive"


def _truth(node: tree.Node, values: dict[str, Fraction]) -> bool | None:
    """None if a division by zero decides it. The order of operands never matters."""
    match node:
        case tree.Apply("not", (operand,)):
            return None if (truth := _truth(operand, values)) is None else not truth
        case tree.Apply("and" | "or" as operator, operands):
            truths, deciding = {_truth(operand, values) for operand in operands}, operator == "or"
            return deciding if deciding in truths else None if None in truths else not deciding
    try:
        return bool(exact.evaluate(node, values))
    except exact.Undefined:
        return None
