"""Claim kinds `model_test`, `model_simplify`, `model_transfer`, `model_faults` and `mutate`."""

import functools
from collections.abc import Iterable
from typing import Any

from harness.audit.case import Case, Examiner
from harness.audit.kinds.games import Games, Reference
from harness.audit.kinds.models import TRUSTS, Models
from harness.audit.kinds.seals import Seals
from harness.claims import Claim, recomputed
from harness.worldmodels.receipts import (
    FaultsReceipt,
    Modelled,
    MutateReceipt,
    SimplifyReceipt,
    TestReceipt,
    TransferReceipt,
)
from ledger.packs import Shelf
from ledger.receipts import Entry, Receipt

_KINDS: dict[str, tuple[type[Receipt], Modelled]] = {
    "model_tests": (TestReceipt, Modelled.TEST),
    "model_simplifications": (SimplifyReceipt, Modelled.SIMPLIFY),
    "model_transfers": (TransferReceipt, Modelled.TRANSFER),
    "model_faults": (FaultsReceipt, Modelled.FAULTS),
    "mutations": (MutateReceipt, Modelled.MUTATE),
}
_LEAN = (
    "Lean's kernel",
    "that the model's Lean does not bend the code that states its openings or runs it beside Python",
)
_MICROSECONDS_A_REPORT, _MICROSECONDS_A_MUTANT = 5_000_000, 1_000_000


def _statement(receipt: Any) -> str:
    match receipt:
        case MutateReceipt():
            without = f", without the checks {', '.join(receipt.campaign.without)}" * bool(receipt.campaign.without)
            return (
                f"Of {receipt.injected} errors injected on {', '.join(receipt.sealed)} with seeds "
                f"{list(receipt.campaign.seeds)}{without}, {receipt.caught} were caught, "
                f"with {receipt.false_alarms} false alarms."
            )
        case TestReceipt():
            what = f"test on {receipt.game}, with {receipt.moves} random moves for each of ten seeds,"
        case SimplifyReceipt():
            what = f"{receipt.change} from {receipt.old:.12}, on the earlier transitions of {receipt.game},"
        case TransferReceipt():
            what = (
                f"transfer to {receipt.sealed} (scale {receipt.translation.scale}, offset {receipt.translation.offset})"
            )
        case _:
            what = f"search for faults within the cap of {receipt.sealed}"
    return f"For the model {receipt.model:.12}, the {what} has the result: {receipt.verdict}."


class ModelReports(Examiner):
    tables = {table: kind for table, (kind, _) in _KINDS.items()}
    recorded_claims = tuple(
        f"SELECT receipt, '{kind.kind().partition('/')[0]}', report, verdict FROM {table}"
        for table, kind in tables.items()
    )

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self._read: list[tuple[Entry[Any], Shelf, Reference | None]] = []

    def read(self, entry: Entry[Any], shelf: Shelf) -> None:
        self._read.append((entry, shelf, self.case.find(Games).latest.get(getattr(entry.receipt, "game", ""))))

    def claims(self) -> Iterable[Claim]:
        return [self._claim(*each) for each in self._read]

    def _claim(self, entry: Entry[Any], shelf: Shelf, game: Reference | None) -> Claim:
        (position, _, receipt), models = entry, self.case.find(Models)
        kind, check = receipt.kind().partition("/")[0], dict(_KINDS.values())[type(receipt)]
        claim = Claim(kind, f"{kind}:{position}", _statement(receipt), position, trusts=(*TRUSTS, *_LEAN))
        claim.details, claim.uses_engine = {"result": receipt.verdict}, True
        claim.cost = _MICROSECONDS_A_REPORT + _MICROSECONDS_A_MUTANT * getattr(receipt, "injected", 0)
        ids = getattr(receipt, "models", None) or [
            name for name in (getattr(receipt, "old", ""), receipt.model) if name
        ]
        frozen = [found for name in ids if (found := models.frozen(claim, name, position))]
        named = getattr(receipt, "sealed", ())
        named = [named] if isinstance(named, str) else named
        seals = [seal for name in named if (seal := self.case.find(Seals).by_id.get(name)) and seal.position < position]
        if len(seals) < len(named) or not (seals or game):
            claim.finding = recomputed(lambda: check.fail("No earlier receipt gives its game or its sealed level."))
        elif len(frozen) == len(ids):
            games = [game] if game else [seal.base for seal in seals]
            claim.rests_on += tuple(each.claim_id for each in (*games, *seals))  # type: ignore[attr-defined]
            history = models.played(claim, receipt.game, position) if game else None, position, frozen[0][0]
            loaders = [each.load for each in games], [seal.load for seal in seals]
            claim.recompute = functools.partial(
                _redo, receipt, shelf, check, [f for _, f in frozen], *loaders, *history
            )
        return claim


def _redo(*arguments: Any) -> str:
    from harness.worldmodels.redo import Redo

    return Redo(*arguments)()


EXAMINER = ModelReports
