"""Claim kind `proof`: these Lean sources get this verdict."""

from collections.abc import Iterable
from typing import Any

from harness.audit.case import Attested, Case, Examiner, Options
from harness.claims import Claim, recomputed
from harness.proofs.judge import Named
from harness.proofs.limits import Limits
from harness.proofs.receipts import BuildReceipt, Proof, ProofReceipt
from harness.proofs.recheck import Rebuild
from ledger.packs import Shelf
from ledger.receipts import Entry, Repair

_MICROSECONDS_A_MODULE = 500_000


class Proofs(Examiner):
    tables = {"builds": BuildReceipt, "proofs": ProofReceipt}
    recorded_claims = ("SELECT receipt, 'proof', theorem, statement::VARCHAR || ' is ' || code FROM proofs",)
    also_reads = (Repair,)

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self.by_position: dict[int, Claim] = {}
        """Rest a claim that cites a proof's receipt on this one. A refusal holds too, so look at its `code`."""
        self._waiting: list[tuple[Entry[BuildReceipt], Shelf]] = []
        self._strays: list[int] = []
        self._cut_short = self._refusals = 0

    def read(self, entry: Entry[Any], shelf: Shelf) -> None:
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
            self.by_position[entry.position] = _claim(entry, builds, self.case)

    def claims(self) -> Iterable[Claim]:
        yield from self.by_position.values()
        for position in [*self._strays, *(build.position for build, _ in self._waiting[:1])]:
            finding = recomputed(lambda: Proof.SOURCES.fail("No proof follows it, and no crash explains that."))
            statement = f"The Lean build at receipt {position} belongs to a proof."
            yield Claim("proof", f"build:{position}", statement, position, finding=finding, general=True)

    def owners(self, entry: Entry[Any]) -> Iterable[str]:
        """A proof follows its builds."""
        ends = range(entry.position, self.case.evidence.size if isinstance(entry.receipt, BuildReceipt) else 0)
        return next(([self.by_position[end].id] for end in ends if end in self.by_position), ())

    def attested(self) -> Iterable[Attested]:
        if self._cut_short:
            yield Attested("Lean builds whose verdict a crash cut off", self._cut_short)
        if self._refusals:
            yield Attested("the wording of each refusal of a proof", self._refusals)


def auditors_limits(options: Options) -> Limits:
    return Limits(seconds=max(1, int(options.seconds)), memory_megabytes=max(1, options.memory_bytes >> 20))


def _claim(entry: Entry[ProofReceipt], builds: tuple[tuple[BuildReceipt, Shelf], ...], case: Case) -> Claim:
    proof = entry.receipt
    spec = ", ".join([build.path for build, _ in builds if build.role != "submission"][:5])
    proves = "proves" if proof.code == "ok" else f"was refused ({proof.code}) as a proof of"
    meaning = "statement" if isinstance(proof.statement, Named) else "game"
    return Claim(
        "proof",
        f"proof:{proof.theorem}@{entry.position}",
        f"{proof.theorem} {proves} {proof.statement}, as defined in {spec}.",
        entry.position,
        recompute=Rebuild(proof, builds, auditors_limits(case.options), case.scratch),
        cost=len(builds) * _MICROSECONDS_A_MODULE,
        names=(proof.theorem, entry.id),
        trusts=("Lean's kernel", f"that the spec's {meaning} is the one intended"),
        details={"code": proof.code, "axioms": proof.axioms, "toolchain": proof.toolchain, "limits": proof.limits},
    )


EXAMINER = Proofs
