"""Claim kind `search`."""

import functools
from collections.abc import Iterable
from typing import Any

from harness.audit.case import Case, Examiner
from harness.audit.kinds.games import Reference
from harness.audit.searching import base_of, priced, under_engine
from harness.claims import Claim, Finding, Worded
from harness.search.answers import Answer, Found, Search, read_answer, search_statement
from ledger.errors import Failure
from ledger.packs import Shelf
from ledger.receipts import Entry


class Searches(Examiner):
    tables = {"searches": Search}
    recorded_claims = ("SELECT receipt, 'search', game, states || ' states were searched' FROM searches",)

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self._claims: list[Claim] = []

    def read(self, entry: Entry[Any], shelf: Shelf) -> None:
        position, _, receipt = entry
        claim = Claim("search", search_claim_id(position), f"A level of {receipt.game} was searched.", position)
        self._claims.append(claim)
        try:
            game = base_of(self.case, receipt.game)
        except Failure as failure:
            claim.finding = Finding.of(failure)
            return
        claim.rests_on, claim.details = (game.claim_id,), {"states": receipt.states}
        claim.recompute = functools.partial(_judge, game, receipt, shelf, self.options.thorough)
        priced(claim, receipt.states, self.options.thorough)

    def claims(self) -> Iterable[Claim]:
        return self._claims


def search_claim_id(position: int) -> str:
    return f"search:{position}"


def _judge(game: Reference, receipt: Search, shelf: Shelf, thorough: bool) -> Worded:
    answer = read_answer(shelf.read(receipt.answer))
    check = functools.partial(_check, game, receipt, answer, shelf, thorough)
    statement = search_statement(receipt.game, answer, receipt.states)
    return Worded(statement, check, {"min_actions": answer.least}, answer.trusts)


def _check(game: Reference, receipt: Search, answer: Answer, shelf: Shelf, thorough: bool) -> str:
    from harness.search.check import check_answer
    from harness.search.storing import read_graphs

    setting = answer.parts[0].setting
    plain = (answer.costs, len(answer.parts), setting.cap, setting.cap_path, answer.counter, answer.every_arrival)
    if plain != ("actions", 1, None, "", "", False):
        Found.SCOPE.fail("A search has one graph, which counts actions under the game's own budget.")
    graphs, loaded = read_graphs(answer, receipt.graphs, shelf.read), game.load()
    with under_engine(receipt.engine):
        return check_answer(loaded, answer, graphs, receipt.states, thorough=thorough)


EXAMINER = Searches
