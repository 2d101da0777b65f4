"""Refuses a paid run on a level that a stop rule has retired."""

from harness.runs.history import refusing
from harness.runs.register import Proposal
from harness.search.stops import Paid, read_stops


def refuse_retired(proposal: Proposal) -> list[str]:
    terms, games = proposal.plan.terms, [game.identity for game in proposal.games]
    if terms.budget.nanousd:
        with refusing():
            start = proposal.origin[-1] if proposal.origin else None
            read_stops(proposal.history.log).admit_paid(Paid(games, terms.target, start))
    return []


GUARD = refuse_retired
