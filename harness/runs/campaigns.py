"""A campaign's file, and what its members' runs add up to. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Literal

from msgspec import Meta, Struct

from harness.expr import tree
from harness.games.scoring import fraction_of
from harness.llm.receipts import NANOUSD, dollars
from harness.runs.outcome import decide, parse_condition
from harness.runs.receipts import End, Name
from harness.runs.registry import Registered
from harness.runs.terms import nanousd, parse_terms
from harness.text import counted

VARIABLES = ("runs", "hits", "falsified", "levels_completed", "actions", "games_won", "score", "usd")


class SharedBudget(Struct, frozen=True):
    usd: Decimal


class CampaignTerms(Struct, frozen=True, kw_only=True):
    kind: Literal["campaign"]
    name: Name
    registrations: Annotated[tuple[Name, ...], Meta(min_length=1, max_length=256)]
    parallel: Annotated[int, Meta(ge=1, le=256)] = 4
    target: str = "hits == runs"
    falsifier: str = "hits == 0"
    hypothesis: str = ""
    on_miss: str = ""
    budget: SharedBudget

    @property
    def cap_nanousd(self) -> int:
        return nanousd(self.budget.usd, "budget.usd")

    @property
    def conditions(self) -> tuple[tree.Node, tree.Node]:
        return parse_condition(self.target, VARIABLES), parse_condition(self.falsifier, VARIABLES)


def parse_campaign(source: bytes, name: object) -> CampaignTerms:
    return parse_terms(source, name, CampaignTerms, lambda terms: (terms.cap_nanousd, terms.conditions))


@dataclass(frozen=True)
class CampaignView:
    name: str
    outcome: str
    """`interrupted` until every run that its members allow has ended."""
    runs: int
    ended: int
    hits: int
    levels_completed: int
    actions: int
    score: float
    usd: float
    cap_usd: float
    problems: tuple[str, ...] = ()

    def __str__(self) -> str:
        spent, cap = (dollars(round(usd * NANOUSD)) for usd in (self.usd, self.cap_usd))
        summary = f"{counted(self.hits, 'hit')} in {self.ended} of {counted(self.runs, 'run')}, for {spent} of {cap}"
        return "\n".join([f"The campaign {self.name} is {self.outcome}: {summary}.", *self.problems])


def sum_up(terms: CampaignTerms, members: Sequence[Registered], spent: int) -> CampaignView:
    ends: list[End] = [run.end.receipt for member in members for run in member.runs if run.end]
    runs = sum(member.receipt.runs for member in members)
    counts = {name: sum(getattr(end, name) for end in ends) for name in ("levels_completed", "actions", "games_won")}
    counts |= {"hits": sum(e.outcome == "hit" for e in ends), "falsified": sum(e.outcome == "falsified" for e in ends)}
    score = sum((fraction_of(end.score) for end in ends), Fraction(0)) / runs
    values = {name: Fraction(count) for name, count in counts.items()}
    values |= {"runs": Fraction(runs), "score": score, "usd": Fraction(spent, NANOUSD)}
    return CampaignView(
        name=terms.name,
        outcome=decide(*terms.conditions, values) if len(ends) == runs else "interrupted",
        runs=runs,
        ended=len(ends),
        hits=counts["hits"],
        levels_completed=counts["levels_completed"],
        actions=counts["actions"],
        score=float(score),
        usd=spent / NANOUSD,
        cap_usd=terms.cap_nanousd / NANOUSD,
    )
