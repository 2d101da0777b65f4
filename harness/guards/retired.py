"""Refuses a paid run on a level that a stop rule has retired."""

from harness.runs.history import refusing
from harness.runs.register import Proposal
from harness.search.stops import read_stops


def refuse_retired(proposal: Proposal) -> list[str]:
    terms, origin = proposal.plan.terms, proposal.origin
    if terms.budget.nanousd:
        with refusing():
            games = [game.identity for game in proposal.games]
            read_stops(proposal.history.log).admit_paid(games, terms.target, lambda: origin[-1] if origin else None)
    return []


GUARD = refuse_retired
