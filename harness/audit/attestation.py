"""An audit's verdict as an in-toto statement, signed by the auditor in a DSSE envelope."""

from pathlib import Path

import msgspec

from harness import __version__
from harness.audit.auditor import Report
from ledger import keys
from ledger.errors import Refused
from ledger.portable import in_toto_envelope

PREDICATE_TYPE = "urn:proofbook:audit:1"


def attest(report: Report, key_folder: Path | None = None) -> bytes:
    """The subject is the log's Merkle root, which is the same in the ledger and in every bundle of it."""
    if not report.origin or not report.root:
        raise Refused(f"The log does not verify, so there is nothing to attest to. {report.claims[0].reason}")
    folder = key_folder or keys.default_folder()
    signer = keys.kept(folder / "auditor.vkey", folder, "proofbook/auditor")
    predicate = {"auditor": f"proofbook {__version__}", **msgspec.to_builtins(report)}
    return in_toto_envelope(signer, {f"{report.origin}@{report.receipts}": report.root}, PREDICATE_TYPE, predicate)
