"""Decides a run's outcome from its summary. No I/O."""

from dataclasses import asdict, dataclass, fields
from fractions import Fraction

from harness.expr import exact, tree
from harness.runs.receipts import Outcome


@dataclass(frozen=True)
class Summary:
    """The variables of a target and a falsifier."""

    levels_completed: int
    actions: int
    resets: int
    score: Fraction
    games_won: int
    usd: Fraction


VARIABLES = tuple(field.name for field in fields(Summary))


def parse_condition(text: str) -> tree.Node:
    return tree.parse_condition(text, VARIABLES)


def judge(target: str, falsifier: str, summary: Summary) -> Outcome:
    values = {name: Fraction(value) for name, value in asdict(summary).items()}
    return decide(parse_condition(target), parse_condition(falsifier), values)


def decide(target: tree.Node, falsifier: tree.Node, values: dict[str, Fraction]) -> Outcome:
    try:
        if exact.evaluate(falsifier, values):
            return "falsified"
        return "hit" if exact.evaluate(target, values) else "inconclusive"
    except exact.Undefined:
        return "inconclusive"
