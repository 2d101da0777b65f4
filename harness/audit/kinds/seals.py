"""Claim kinds `seal` and `reveal`."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from harness.audit.case import Case, Examiner
from harness.audit.kinds.games import Games, Origin, Reference
from harness.audit.searching import base_of, priced, under_engine
from harness.claims import Claim, Worded, recomputed
from harness.games.identity import GameReceipt
from harness.games.sealed import Reveal, Seal, Sealing
from harness.search.answers import read_answer, seal_claim_id, seal_statement, seal_trusts
from ledger.errors import Rejected
from ledger.packs import Shelf
from ledger.reader import Reader
from ledger.receipts import Entry

if TYPE_CHECKING:
    from harness.search.sealed import Sealed


@dataclass
class SealReference:
    """How a worker gets a sealed level. Rest each claim that uses it on `claim_id`."""

    origin: Origin
    position: int
    revealed: int | None = None

    @property
    def claim_id(self) -> str:
        return seal_claim_id(self.origin.seal.sealed)

    @property
    def base(self) -> Reference:
        return self.origin.base

    @property
    def hidden(self) -> bool:
        return self.origin.seal.secret and not self.revealed

    def load(self) -> "Sealed":
        from harness.search.sealed import Sealed

        return Sealed.read(self.origin.seal, self.origin.shelf.read)


class Seals(Examiner):
    tables = {"seals": Seal, "reveals": Reveal}
    recorded_claims = ("SELECT receipt, 'seal', sealed, 'a level of ' || game || ' is sealed' FROM seals",)

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self.by_id: dict[str, SealReference] = {}
        self._settled: list[Claim] = []

    def read(self, entry: Entry[Any], shelf: Shelf) -> None:
        name = entry.receipt.sealed
        kind, admit = ("seal", self._seal) if isinstance(entry.receipt, Seal) else ("reveal", self._reveal)
        finding = recomputed(lambda: admit(entry))
        if finding.check or kind == "reveal":
            said = f"{name} is {'sealed' if kind == 'seal' else 'revealed'}."
            claim = Claim(kind, f"{kind}:{name}@{entry.position}", said, entry.position, finding=finding, names=(name,))
            claim.rests_on = (seal_claim_id(name),) if kind == "reveal" else ()
            self._settled.append(claim)

    def _seal(self, entry: Entry[Seal]) -> str:
        games, name = self.case.find(Games), entry.receipt.sealed
        base_of(self.case, entry.receipt.game)
        if name in self.by_id:
            Sealing.RECIPE.fail(f"Receipt {self.by_id[name].position} has sealed {name} already.")
        self.by_id[name] = SealReference(games.origins[name], entry.position)
        return ""

    def _reveal(self, entry: Entry[Reveal]) -> str:
        reference = self.by_id.get(entry.receipt.sealed)
        if not reference or not reference.origin.seal.secret or reference.revealed:
            Sealing.REVEAL.fail("It names no seal that is still secret.")
        if entry.receipt.blobs != reference.origin.seal.blobs:
            Sealing.REVEAL.fail(f"It is not the answer that receipt {reference.position} committed to.")
        reference.revealed = entry.position
        return f"It is the answer that receipt {reference.position} committed to."

    def claims(self) -> Iterable[Claim]:
        yield from self._settled
        for name, reference in self.by_id.items():
            seal = reference.origin.seal
            said = f"{name} is a sealed level of {seal.game}{', whose answer is still secret' * reference.hidden}."
            claim = Claim(
                "seal", reference.claim_id, said, reference.position, (reference.base.claim_id,), names=(name,)
            )
            claim.recompute, claim.words_first = functools.partial(_judge, reference, said, self.options.thorough), True
            priced(claim, seal.states, self.options.thorough)
            yield claim

    def owners(self, entry: Entry[Any]) -> Iterable[str]:
        """A sealed game is made from its recipe."""
        games = self.case.find(Games).by_position.values()
        yield from (game.claim_id for game in games if game.identity.id == entry.receipt.sealed)
        yield seal_claim_id(entry.receipt.sealed)

    @classmethod
    def embargoed(cls, log: Reader) -> Iterable[int]:
        """A secret seal's own blobs come out with its reveal. Its game's source holds its cap, so that waits too."""
        secret = [entry for entry in log.entries(Seal) if entry.receipt.secret]
        hidden = {entry.receipt.sealed for entry in secret} - {entry.receipt.sealed for entry in log.entries(Reveal)}
        yield from (entry.position for entry in secret)
        yield from (entry.position for entry in log.entries(GameReceipt) if entry.receipt.game in hidden)


def _judge(reference: SealReference, said: str, thorough: bool) -> Worded:
    origin, seal = reference.origin, reference.origin.seal
    recipe, answer = origin.recipe(), read_answer(origin.shelf.read(seal.answer).partition(b"\n")[2])
    check, trusts = functools.partial(_check, reference, thorough), seal_trusts(recipe, answer)
    if reference.hidden:
        return Worded(said, check, trusts=trusts)
    details = {"id": seal.sealed, "min_cap": answer.least, "route": answer.route, "states": seal.states}
    return Worded(f"{seal.sealed} is sealed. {seal_statement(recipe, answer)}", check, details, trusts)


def _check(reference: SealReference, thorough: bool) -> str:
    from harness.search.check import check_seal

    reference.origin.load()
    with under_engine(reference.origin.seal.engine):
        try:
            checked = check_seal(reference.base.load(), reference.load(), thorough=thorough)
        except Rejected as rejection:
            if reference.hidden:  # Most reasons name the cap, or say whether there is a route.
                raise Rejected(
                    rejection.check, "Its answer is wrong. The reason is shown once it is revealed."
                ) from None
            raise
    return (
        "Its answer was checked against the engine. How is shown once it is revealed." if reference.hidden else checked
    )


EXAMINER = Seals
