"""Claim kinds `model`, `model_check` and `model_gate`."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.agents import agent_kinds
from harness.audit.case import Case, Examiner
from harness.audit.kinds.games import Games, Reference
from harness.audit.kinds.runs import Runs
from harness.audit.plays import Registered, Spool
from harness.claims import Claim, recomputed
from harness.runs.frozen import thaw
from harness.runs.receipts import Bank, Import, Opening, Registration, Start
from harness.runs.registry import Run
from harness.text import counted
from harness.worldmodels.receipts import CheckReceipt, Modelled, ModelReceipt
from ledger.errors import BadInput
from ledger.packs import Shelf
from ledger.receipts import Entry
from ledger.tree import BLOCK

if TYPE_CHECKING:
    from harness.worldmodels.recheck import Frozen, Played

TRUSTS = (
    "that the model's rules mean what their claims say",
    "each checker's own TRUE or NA, where no prediction bears it out",
    "that the model's parser tells what a frame shows",
)
_MICROSECONDS_A_MODEL, _MICROSECONDS_A_TRANSITION = 500_000, 500


class Models(Examiner):
    tables = {"models": ModelReceipt, "model_checks": CheckReceipt}
    recorded_claims = ("SELECT receipt, 'model_check', model, game || ' ' || verdict FROM model_checks",)
    also_reads = (Registration, Start, Opening, Bank, Import)

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self._frozen: dict[str, tuple[int, Frozen]] = {}
        self._latest: dict[tuple[str, str], Frozen] = {}
        self._checks: dict[tuple[str, str], list[Entry[CheckReceipt]]] = defaultdict(list)
        self._plays: list[Entry[Any]] = []
        self._imported: dict[int, Reference] = {}
        self._revisions: list[Claim] = []
        self._revised: dict[str | None, list[str]] = defaultdict(list)

    def read(self, entry: Entry[Any], shelf: Shelf) -> None:
        if isinstance(entry.receipt, ModelReceipt):
            self._revise(entry, shelf)
        elif isinstance(entry.receipt, CheckReceipt):
            self._checks[entry.receipt.model, entry.receipt.game].append(entry)
        elif not isinstance(entry.receipt, Import):
            self._plays.append(entry)
        elif reference := self.case.find(Games).latest.get(entry.receipt.game):  # If not, its own claim is rejected.
            self._plays.append(entry)
            self._imported[entry.position] = reference

    def _revise(self, entry: Entry[ModelReceipt], shelf: Shelf) -> None:
        from harness.worldmodels import recheck

        position, _, receipt = entry
        frozen, line = recheck.Frozen(receipt, shelf), (receipt.name, receipt.game)
        changes = f"{len(receipt.added)} added, {len(receipt.revised)} revised, {len(receipt.withdrawn)} withdrawn"
        statement = f"The model {receipt.name} of {receipt.game} is frozen as {receipt.model:.12}: rules {changes}."
        claim = Claim("model", f"model:{position}", statement, position, cost=_MICROSECONDS_A_MODEL, supporting=True)
        claim.recompute = functools.partial(recheck.check_revision, frozen, self._latest.get(line))
        claim.names = (receipt.name, receipt.model)
        self._revisions.append(claim)
        self._revised[receipt.previous].append(claim.id)
        self._latest[line] = frozen
        self._frozen.setdefault(receipt.model, (position, frozen))

    def frozen(self, claim: Claim, model: str, before: int) -> tuple[int, Frozen] | None:
        """Rest the claim on the receipt that froze the model, or reject it if none did."""
        position, frozen = self._frozen.get(model, (before, None))
        if not frozen or position >= before:
            claim.finding = recomputed(
                lambda: Modelled.FILES.fail(f"No earlier receipt freezes the model {model:.12}.")
            )
            return None
        claim.rests_on += (f"model:{position}",)
        claim.names += (frozen.receipt.name, model)
        return position, frozen

    def played(self, claim: Claim, game: str, before: int) -> Played:
        """Rest the claim on the game's plays."""
        from harness.worldmodels.recheck import Played

        entries = [e for e in self._plays if e.position < before and getattr(e.receipt, "game", game) == game]
        openings = [entry for entry in entries if isinstance(entry.receipt, Opening)]
        claim.rests_on += tuple(f"play:{entry.receipt.run}/{game}" for entry in openings)
        shelves = {block: self.case.evidence.shelf(block * BLOCK) for block in range(before // BLOCK + 1)}
        sources = {e.position: self._imported[e.position].load for e in entries if e.position in self._imported}
        claim.rests_on += tuple(f"import:{position}" for position in sources)
        claim.uses_engine |= bool(sources)
        spools = [Spool(self.case.scratch).path(entry.position) for entry in openings]
        return Played(game, entries, spools, shelves, sources)

    def claims(self) -> Iterable[Claim]:
        yield from self._revisions
        yield from map(self._check_claim, self._checks.values())
        admitting: dict[tuple[str, str], list[Entry[CheckReceipt]]] = defaultdict(list)
        for entry in (entry for checks in self._checks.values() for entry in checks if entry.receipt.admits):
            admitting[entry.receipt.admits or "", entry.receipt.game].append(entry)
        runs = self.case.find(Runs).registry.runs
        for opening in (entry for entry in self._plays if isinstance(entry.receipt, Opening)):
            if (run := runs.get(opening.receipt.run)) and run.registered.receipt.gate:
                yield self._gate_claim(run, opening, admitting.pop((run.id, opening.receipt.game), []))
        for (name, game), (first, *_) in admitting.items():
            finding = recomputed(lambda: Modelled.GATE.fail("No gated run of that name has opened the game."))
            statement = f"Receipt {first.position} decides an action of run {name} in {game}."
            yield Claim("model_gate", f"model_gate:{first.position}", statement, first.position, finding=finding)

    def owners(self, entry: Entry[Any]) -> Iterable[str]:
        """A revision is compared with the model before it."""
        if isinstance(entry.receipt, CheckReceipt):
            return (_check_id(entry.receipt),)
        return self._revised.get(entry.receipt.model, ()) if isinstance(entry.receipt, ModelReceipt) else ()

    def _check_claim(self, checks: list[Entry[CheckReceipt]]) -> Claim:
        from harness.worldmodels import recheck

        position, _, last = checks[-1]
        statement = (
            f"On the {counted(last.transitions, 'distinct transition')} of {last.game} before receipt {position}, "
            f"the model {last.model:.12} has {last.false} FALSE and {last.errors} ERR verdicts."
        )
        claim = Claim("model_check", _check_id(last), statement, position, trusts=TRUSTS)
        claim.cost, claim.details = last.transitions * _MICROSECONDS_A_TRANSITION, {"result": last.verdict}
        if found := self.frozen(claim, last.model, checks[0].position):
            played = self.played(claim, last.game, position)
            claim.recompute = functools.partial(recheck.check_checks, found[1], played, checks)
        return claim

    def _gate_claim(self, run: Run, opening: Entry[Opening], checks: list[Entry[CheckReceipt]]) -> Claim:
        game, entry = opening.receipt.game, run.registered.entry
        terms = Registered(
            entry.receipt, tuple(run.registered.identities.values()), self.case.evidence.shelf(entry.position)
        )
        models = [self._frozen[model][1] for model in {c.receipt.model for c in checks} if model in self._frozen]
        spool = Spool(self.case.scratch).path(opening.position)
        return Claim(
            "model_gate",
            f"model_gate:{run.id}/{game}",
            f"In run {run.id}, no action in {game} was made while a rule of its model was FALSE or ERR.",
            opening.position,
            trusts=TRUSTS,
            rests_on=(f"play:{run.id}/{game}", *sorted({_check_id(check.receipt) for check in checks})),
            recompute=functools.partial(_check_gate, terms, models, opening, spool, checks),
            names=(entry.receipt.name, run.id),
        )


def _check_id(receipt: CheckReceipt) -> str:
    return f"model_check:{receipt.game}/{receipt.model}"


def _check_gate(
    terms: Registered, models: list[Frozen], opening: Entry[Opening], spool: Path, checks: list[Entry[CheckReceipt]]
) -> str:
    from harness.worldmodels.gate import is_registered, registered_folder
    from harness.worldmodels.recheck import check_gated

    frozen = thaw(terms.receipt, terms.games, terms.shelf, agent_kinds())
    if (gate := frozen.plan.terms.gate) and gate.model:
        try:
            folder, hashes = registered_folder(gate.model, frozen.materials().layout, opening.receipt.game)
        except BadInput as error:
            Modelled.GATE.fail(str(error))
        if not all(is_registered(model.model(), hashes) for model in models):
            Modelled.GATE.fail(f"Its actions were admitted by another model than the registered {folder}.")
    return check_gated(opening.position, spool, checks)


EXAMINER = Models
