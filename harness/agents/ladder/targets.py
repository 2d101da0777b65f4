"""What the rest of the ledger shows about whether a run's target can be met."""

from decimal import Decimal
from fractions import Fraction

from harness.agents.records import Records
from harness.expr.tree import variables
from harness.games.identity import GameReceipt
from harness.games.sealed import Seal, Setting
from harness.llm.receipts import NANOUSD
from harness.runs.outcome import Summary, judge, parse_condition
from harness.runs.receipts import End, Registration
from harness.runs.registry import Run
from harness.search.answers import Answer, Search, read_answer
from harness.search.terms import EVERY_MOVE


def out_of_reach(records: Records, run: Run, before: int | None) -> list[int]:
    """The receipts which show that no level can be gained, if the target needs one."""
    terms, nothing = run.registered.receipt, Summary(0, 0, 0, Fraction(0), 0, Fraction(0))
    if not _used(terms) <= {"levels_completed", "games_won", "score"} or _hits(terms, nothing):
        return []
    seals, cited = {e.receipt.sealed: e.position for e in records.entries(Seal, before)}, []
    for game in terms.games:
        proofs = [
            position
            for position, answer in _searches(records, run, game, before)
            if answer.resets and answer.action_set == EVERY_MOVE and answer.cleared is None
        ]
        if game not in seals and not proofs:
            return []
        cited.append(proofs[0] if proofs else seals[game])
    return cited


def within_reach(records: Records, run: Run, before: int | None) -> list[int]:
    """The receipt of a run or a search whose play would have been a hit here."""
    terms = run.registered.receipt
    for position, _, end in records.entries(End, before):
        other = records.registry.runs.get(end.run)
        if other and _comparable(run, other, end) and _hits(terms, _summary(end)):
            return [position]
    if len(terms.games) == 1 and _used(terms) <= {"levels_completed", "actions", "resets"}:
        for position, answer in _searches(records, run, terms.games[0], before):
            found = Summary(1, len(answer.route), answer.route.count("RESET"), Fraction(0), 0, Fraction(0))
            if 0 < found.actions <= terms.budget_actions and _hits(terms, found):
                return [position]
    return []


def _comparable(run: Run, other: Run, end: End) -> bool:
    ours, theirs = run.registered.receipt, other.registered.receipt
    if (run.registered.identities, ours.start) != (other.registered.identities, theirs.start):
        return False
    affordable = min(theirs.budget_actions, end.actions) <= ours.budget_actions
    return affordable and theirs.mode in (ours.mode, "competition")


def _searches(records: Records, run: Run, game: str, before: int | None) -> list[tuple[int, Answer]]:
    """Of this very game's first level, as a fresh run finds it."""
    found = []
    for position, _, search in [] if run.registered.receipt.start else records.entries(Search, before):
        known = [e.receipt.identity for e in records.entries(GameReceipt, position) if e.receipt.game == search.game]
        if known[-1:] == [run.registered.identities[game]]:
            answer = read_answer(records.shelf(position).read(search.answer))
            found += [(position, answer)] if answer.parts[0].setting == Setting(level=1) else []
    return found


def _summary(end: End) -> Summary:
    score = Fraction(*(int(Decimal(part)) for part in end.score.split("/")))
    return Summary(end.levels_completed, end.actions, end.resets, score, end.games_won, Fraction(end.nanousd, NANOUSD))


def _used(terms: Registration) -> set[str]:
    return {*variables(parse_condition(terms.target)), *variables(parse_condition(terms.falsifier))}


def _hits(terms: Registration, summary: Summary) -> bool:
    return judge(terms.target, terms.falsifier, summary) == "hit"
