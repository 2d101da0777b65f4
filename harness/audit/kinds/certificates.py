"""Claim kind `certificate`: Lean's kernel proves a seal's answer on the seal's own graph."""

import functools
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from harness.audit.case import Attested, Case, Examiner
from harness.audit.kinds.proofs import auditors_limits
from harness.audit.kinds.seals import SealReference, Seals
from harness.claims import Claim, recomputed
from harness.proofs.limits import Limits
from harness.proofs.receipts import CERTIFICATE_TRUSTS, CertificateReceipt, Proof
from ledger.packs import Shelf
from ledger.receipts import Entry

_MICROSECONDS_TO_START, _MICROSECONDS_A_STATE = 500_000, 5


class Certificates(Examiner):
    tables = {"certificates": CertificateReceipt}
    recorded_claims = ("SELECT receipt, 'certificate', sealed, 'the kernel accepts its answer' FROM certificates",)

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self._claims: list[Claim] = []

    def read(self, entry: Entry[Any], shelf: Shelf) -> None:
        receipt: CertificateReceipt = entry.receipt
        claim = Claim(
            "certificate",
            f"certificate:{receipt.sealed}@{entry.position}",
            f"Lean's kernel proves the answer of {receipt.sealed} on its graph.",
            entry.position,
            names=(receipt.sealed, entry.id),
            trusts=CERTIFICATE_TRUSTS,
            details={"id": receipt.sealed, "axioms": receipt.axioms, "toolchain": receipt.toolchain},
        )
        if seal := self.case.find(Seals).by_id.get(receipt.sealed):
            claim.rests_on = (seal.claim_id,)
            claim.recompute = functools.partial(_check, receipt, seal, auditors_limits(self.options), self.case.scratch)
            claim.cost = _MICROSECONDS_TO_START + min(seal.origin.seal.states, 10**8) * _MICROSECONDS_A_STATE
        else:
            claim.finding = recomputed(lambda: Proof.CERTIFICATE.fail(f"No earlier receipt seals {receipt.sealed}."))
        self._claims.append(claim)

    def claims(self) -> Iterable[Claim]:
        return self._claims

    def attested(self) -> Iterable[Attested]:
        if self._claims:
            yield Attested("which Lean first checked each certificate", len(self._claims))


def _check(receipt: CertificateReceipt, seal: SealReference, limits: Limits, scratch: Path) -> str:
    from harness.proofs.sealed import recheck  # It needs numpy, which most audits do not.

    return recheck(receipt, seal.load(), limits, scratch)


EXAMINER = Certificates
