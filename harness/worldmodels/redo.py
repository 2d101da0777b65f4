"""The audit's side of each report about a model: it is made again, and must come out the same."""

import contextlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import msgspec

from harness.games.identity import Game
from harness.search.sealed import Sealed
from harness.worldmodels import evaluate, faults, mutate, simplify, transfer
from harness.worldmodels.corpus import Corpus
from harness.worldmodels.formal import Prover
from harness.worldmodels.receipts import (
    FaultsReceipt,
    Modelled,
    MutateReceipt,
    Reported,
    SimplifyReceipt,
    TestReceipt,
    TransferReceipt,
)
from harness.worldmodels.recheck import Frozen, Played, sandbox_of
from harness.worldmodels.results import Report, arena_for
from harness.worldmodels.running import Running
from harness.worldmodels.trial import Trial
from ledger.errors import BadInput, CannotCheck
from ledger.packs import Shelf


@dataclass(frozen=True)
class Redo:
    receipt: Reported
    shelf: Shelf
    check: Modelled
    models: Sequence[Frozen]
    games: Sequence[Callable[[], Game]]
    levels: Sequence[Callable[[], Sealed]]
    played: Played | None
    position: int
    frozen_at: int
    """The receipt that froze the first model."""

    def __call__(self) -> str:
        with Prover() as prover, contextlib.ExitStack() as stack:
            try:
                report = self._report(models := [stack.enter_context(each.loaded()) for each in self.models], prover)
            except BadInput as error:
                raise CannotCheck(f"The report cannot be made again. {error}") from error
        found = report.recorded() | (mutate.figures(report) if isinstance(report, mutate.MutationReport) else {})
        for name, value in found.items():
            if (said := getattr(self.receipt, name)) != value:
                problem = self._difference(value.data) if name == "report" else f"{name} = {said}, and not {value}"
                if any(model.timed_out for model in models):
                    raise CannotCheck(f"A rule ran out of time here. The receipt has {problem}.")
                self.check.fail(f"Made again, the report differs: the receipt has {problem}.")
        return "The report was made again, from the model's files, and is the same."

    def _difference(self, found: bytes) -> str:
        with contextlib.suppress(ValueError, RecursionError):
            one, other = (
                msgspec.json.decode(text, type=dict[str, object])
                for text in (self.shelf.read(self.receipt.report), found)
            )
            return next(
                (
                    f"{key} = {one.get(key)!s:.100}, and not {other[key]!s:.100}"
                    for key in other
                    if one.get(key) != other[key]
                ),
                "other text",
            )
        return "no report"

    def _corpus(self) -> Corpus:
        assert self.played
        return next(self.played.corpora([self.position]))

    def _report(self, models: list[Running], prover: Prover) -> Report:
        arenas = [
            arena_for(model, level(), game())
            for model, level, game in zip(models, self.levels, self.games, strict=False)
        ]
        trials, sandbox = [Trial(*pair, prover) for pair in zip(models, arenas, strict=False)], sandbox_of(os.getpid())
        match receipt := self.receipt:
            case TestReceipt():
                game = self.games[0]()
                return evaluate.judge_model(models[0], game, self._corpus(), self.frozen_at, receipt.moves, prover)
            case SimplifyReceipt():
                return simplify.judge_simplification(receipt.change, models[0], models[1], self._corpus().tape, prover)
            case TransferReceipt():
                return transfer.judge_transfer(Trial(models[0], arenas[0], prover, receipt.translation))
            case FaultsReceipt():
                return faults.judge_faults(trials[0], sandbox, receipt.actions, receipt.errors)
        assert isinstance(receipt, MutateReceipt)
        if len(receipt.models) != len(receipt.sealed):
            self.check.fail("It does not have one sealed level for each model.")
        return mutate.judge_mutants(trials, sandbox, receipt.campaign)
