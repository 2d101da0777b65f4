"""Claim kinds `proof` (these Lean sources get this verdict) and `statement` (what was registered, and its fate)."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from harness.audit.case import Attested, Case, Examiner, Options
from harness.claims import Claim, recomputed
from harness.proofs import registered
from harness.proofs.judge import Named
from harness.proofs.limits import Limits
from harness.proofs.receipts import BuildReceipt, Proof, ProofReceipt, StatementReceipt
from harness.proofs.recheck import Rebuild
from harness.text import counted
from ledger.packs import Shelf
from ledger.receipts import Entry, Repair

_MICROSECONDS_A_MODULE = 500_000


@dataclass
class _Statement:
    entry: Entry[StatementReceipt]
    shelf: Shelf
    attempts: list[Claim] = field(default_factory=list)


class Proofs(Examiner):
    tables = {"builds": BuildReceipt, "proofs": ProofReceipt, "statements": StatementReceipt}
    recorded_claims = (
        "SELECT receipt, 'proof', theorem, statement::VARCHAR || ' is ' || code FROM proofs",
        "SELECT receipt, 'statement', name, statement::VARCHAR || ' is to be proved' FROM statements",
    )
    also_reads = (Repair,)

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self.by_position: dict[int, Claim] = {}
        """Rest a claim that cites a proof's receipt on this one. A refusal holds too, so look at its `code`."""
        self._waiting: list[tuple[Entry[BuildReceipt], Shelf]] = []
        self._statements: list[_Statement] = []
        self._by_id: dict[str | None, _Statement] = {}
        self._strays: list[int] = []
        self._cut_short = self._refusals = 0

    def read(self, entry: Entry[Any], shelf: Shelf) -> None:
        if isinstance(entry.receipt, StatementReceipt):
            self._statements.append(_Statement(entry, shelf))
            self._by_id.setdefault(entry.id, self._statements[-1])
            return
        if self._waiting and self._waiting[-1][0].position != entry.position - 1:
            self._strays.append(self._waiting[0][0].position)
            self._waiting = []
        if isinstance(entry.receipt, BuildReceipt):
            self._waiting.append((entry, shelf))
            return
        builds, self._waiting = tuple((build.receipt, shelf) for build, shelf in self._waiting), []
        if isinstance(entry.receipt, Repair):
            self._cut_short += len(builds)
        else:
            self._refusals += entry.receipt.code != "ok"
            statement = self._by_id.get(entry.receipt.registration)
            claim = self.by_position[entry.position] = _claim(entry, builds, statement, self.case)
            if statement:
                statement.attempts.append(claim)

    def claims(self) -> Iterable[Claim]:
        yield from self.by_position.values()
        firsts: dict[str, int] = {}
        for statement in self._statements:
            position, _, fixed = statement.entry
            yield _statement_claim(statement, firsts.setdefault(fixed.name.lower(), position))
        for position in [*self._strays, *(build.position for build, _ in self._waiting[:1])]:
            finding = recomputed(lambda: Proof.SOURCES.fail("No proof follows it, and no crash explains that."))
            said = f"The Lean build at receipt {position} belongs to a proof."
            yield Claim("proof", f"build:{position}", said, position, finding=finding, general=True)

    def owners(self, entry: Entry[Any]) -> Iterable[str]:
        """A proof follows its builds, and is compared with its registered statement."""
        if statement := self._by_id.get(entry.id):
            return [attempt.id for attempt in statement.attempts]
        ends = range(entry.position, self.case.evidence.size if isinstance(entry.receipt, BuildReceipt) else 0)
        return next(([self.by_position[end].id] for end in ends if end in self.by_position), ())

    def attested(self) -> Iterable[Attested]:
        if self._cut_short:
            yield Attested("Lean builds whose verdict a crash cut off", self._cut_short)
        if self._refusals:
            yield Attested("the wording of each refusal of a proof", self._refusals)


def auditors_limits(options: Options) -> Limits:
    return Limits(seconds=max(1, int(options.seconds)), memory_megabytes=max(1, options.memory_bytes >> 20))


def _statement_claim(statement: _Statement, first_of_its_name: int) -> Claim:
    (position, _, fixed), attempts = statement.entry, statement.attempts
    proved = any(attempt.details["code"] == "ok" for attempt in attempts)
    claim = Claim(
        "statement",
        f"statement:{fixed.name}@{position}",
        f"{fixed.name} registers {fixed.statement}, which is {'proved' if proved else 'NOT proved'} "
        f"after {counted(len(attempts), 'attempt')}.{fixed.statement.caveat * proved}",
        position,
        rests_on=tuple(attempt.id for attempt in attempts),
        names=(fixed.name, statement.entry.id),
        details={"outcome": "hit" if proved else "inconclusive", "attempts": len(attempts)},
    )
    if position == first_of_its_name:
        claim.recompute = functools.partial(registered.recheck, fixed, statement.shelf)
    else:
        claim.finding = recomputed(lambda: Proof.REGISTRATION.fail(f"Receipt {first_of_its_name} has that name."))
    return claim


def _claim(
    entry: Entry[ProofReceipt], builds: tuple[tuple[BuildReceipt, Shelf], ...], statement: _Statement | None, case: Case
) -> Claim:
    proof = entry.receipt
    spec = ", ".join([build.path for build, _ in builds if build.role != "submission"][:5])
    proved = proof.code == "ok"
    proves = "proves" if proved else f"was refused ({proof.code}) as a proof of"
    meaning = "statement" if isinstance(proof.statement, Named) else "game"
    fixed = (statement.entry.receipt, statement.shelf) if statement else None
    return Claim(
        "proof",
        f"proof:{proof.theorem}@{entry.position}",
        f"{proof.theorem} {proves} {proof.statement}, as defined in {spec}.{proof.statement.caveat * proved}",
        entry.position,
        recompute=Rebuild(proof, builds, auditors_limits(case.options), case.scratch, fixed),
        cost=len(builds) * _MICROSECONDS_A_MODULE,
        names=(proof.theorem, entry.id),
        trusts=("Lean's kernel", f"that the spec's {meaning} is the one intended"),
        details={name: getattr(proof, name) for name in ("code", "axioms", "toolchain", "limits")},
    )


EXAMINER = Proofs
