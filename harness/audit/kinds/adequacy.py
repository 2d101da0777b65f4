"""Claim kinds `adequacy-plan`, `adequacy-part` and `adequacy`."""

import functools
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import msgspec

from harness.adequacy.receipts import Conclusion, OwnGame, Part, Plan
from harness.adequacy.schedule import Registered, Schedule
from harness.audit.case import Case, Examiner
from harness.claims import Claim, at_receipt, holds
from harness.text import counted
from ledger.errors import Failure
from ledger.packs import Shelf
from ledger.receipts import BLOB_PREFIX, Entry

if TYPE_CHECKING:
    from harness.adequacy.recheck import Exhibit

_MICROSECONDS_A_SIMULATED_GAME, _INTERPRETED_SLOWER = 30, 20


class Adequacy(Examiner):
    tables = {
        "adequacy_games": OwnGame,
        "adequacy_plans": Plan,
        "adequacy_parts": Part,
        "adequacy_ends": Conclusion,
    }
    views = (
        """
        CREATE VIEW adequacy_tests AS
        SELECT p.name, named.id, p.game, p.model, e.verdict, coalesce(e.outcome, 'interrupted') AS outcome, e.play_cost,
          coalesce(e.receipt, p.receipt) AS receipt
        FROM adequacy_plans p
        JOIN (SELECT receipt, id FROM receipts WHERE kind = 'adequacy_plan/1') named USING (receipt)
        LEFT JOIN adequacy_ends e ON e.plan = named.id
        """,
    )
    recorded_claims = (
        "SELECT receipt, 'adequacy', name, 'the verdict is ' || coalesce(verdict, 'not in yet') FROM adequacy_tests",
    )
    may_be_secret = (OwnGame,)

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self.schedule = Schedule()
        self._shelves: dict[int, Shelf] = {}
        self._faults: dict[str, Claim] = {}

    def read(self, entry: Entry[Any], shelf: Shelf) -> None:
        if (subject := getattr(entry.receipt, "plan", entry.id)) in self._faults:
            return
        try:
            self.schedule.admit(entry.receipt)
        except Failure as failure:
            self._faults[subject] = Claim(
                "adequacy",
                f"adequacy:fault@{entry.position}",
                "The adequacy test keeps to its registration.",
                entry.position,
                finding=at_receipt(entry.position, failure),
                general=True,
            )
            return
        self.schedule.add(entry)
        self._shelves[entry.position] = shelf

    def claims(self) -> Iterable[Claim]:
        yield from self._faults.values()
        attempts = Counter((test.plan.game, test.plan.model) for test in self.schedule.tests.values())
        for test in self.schedule.tests.values():
            yield from self._claims_of(test, attempts[test.plan.game, test.plan.model] - 1)

    def exhibit(self, test: Registered) -> "Exhibit":
        from harness.adequacy.recheck import Exhibit  # It brings numpy and scipy, which most audits do without.

        shelf, game_shelf = self._shelves[test.entry.position], test.own_game and self._shelves[test.own_game.position]
        return Exhibit(test.plan, shelf, game_shelf, self.options.games, self.options.accept_games)

    def _claims_of(self, test: Registered, other_attempts: int) -> Iterable[Claim]:
        from harness.adequacy import recheck

        plan, terms, shelves, exhibit = test.plan, test.plan.terms, self._shelves, self.exhibit(test)
        scope = (
            f"{plan.model:.23} on {plan.game:.23}, at {terms.simulations} simulations "
            f"with a margin of {terms.margin} and confidence {terms.confidence}"
        )
        under = [
            Claim(
                "adequacy-plan",
                f"adequacy-plan:{plan.name}",
                f"{plan.name} is registered: {scope}.",
                test.entry.position,
                recompute=functools.partial(recheck.check_plan, exhibit),
                trusts=("the operator's own game",) if test.own_game and self.options.accept_games else (),
            )
        ]
        slower = _INTERPRETED_SLOWER if test.own_game or plan.model.startswith(BLOB_PREFIX) else 1
        under += [
            Claim(
                "adequacy-part",
                f"adequacy-part:{plan.name}@{position}",
                f"In {plan.name}, the record of the {part.job} is true.",
                position,
                rests_on=(under[0].id,),
                recompute=functools.partial(recheck.check_part, exhibit, part, shelves[position]),
                cost=(part.job.games or 100) * terms.simulations * _MICROSECONDS_A_SIMULATED_GAME * slower,
                supporting=True,
            )
            for position, _, part in test.parts
        ]
        yield from under
        fault = self._faults.get(test.entry.id)
        claim = Claim(
            "adequacy",
            claim_id(test),
            f"{plan.name} has no verdict yet.",
            (test.end or test.entry).position,
            rests_on=tuple(claim.id for claim in (*under, fault) if claim),
            finding=holds("It has no end in this log, so it counts as an attempt and not as a pass."),
            names=(plan.name, test.entry.id),
            details={"name": plan.name, "terms": msgspec.to_builtins(terms), "other_attempts": other_attempts},
        )
        if test.end:
            end, parts = test.end.receipt, [(part, shelves[position]) for position, _, part in test.parts]
            claim.statement = (
                f"The verdict of {plan.name} is {end.verdict}: {scope}; {counted(other_attempts, 'other attempt')}."
            )
            claim.recompute = functools.partial(recheck.check_end, plan, parts, end)
            claim.details |= {"verdict": end.verdict, "outcome": end.outcome, "play_cost": end.play_cost}
        yield claim

    def owners(self, entry: Entry[Any]) -> Iterable[str]:
        tests = self.schedule.tests.values()
        return [f"adequacy-plan:{t.plan.name}" for t in tests if t.own_game and t.own_game.position == entry.position]

    @classmethod
    def secret(cls, receipt: OwnGame) -> bool:
        return True


def claim_id(test: Registered) -> str:
    return f"adequacy:{test.plan.name}"


EXAMINER = Adequacy
