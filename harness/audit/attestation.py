"""What an auditor takes away: the checkpoint to hold later evidence to, and the verdict as a signed statement."""

import re
from pathlib import Path

import msgspec

from harness import __version__
from harness.audit.auditor import Report
from ledger import keys
from ledger.errors import BadInput, Refused
from ledger.files import LOG, replacing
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


def check_outputs(keep: Path | None, statement: Path | None) -> None:
    """Before the audit: each may replace only an earlier file of its own kind, and never a ledger's checkpoint."""
    for path, beginning in ((keep, rb"[^\n]+\n[0-9]+\n\S{44}\n"), (statement, rb'\{"payload"')):
        if path and (path.is_dir() or not path.absolute().parent.is_dir() or path.with_name(LOG).exists()):
            raise BadInput(f"Cannot write {path}. Name a file in a folder that exists, and is no ledger.")
        if path and path.exists():
            with path.open("rb") as file:
                if (start := file.read(1024)) and not re.match(beginning, start):
                    raise BadInput(f"{path} holds something else, which would be lost. Name another file.")


def save(report: Report, keep: Path | None, statement: Path | None) -> None:
    if keep and report.checkpoint and report.verdict == "holds":
        with replacing(keep.absolute()) as draft:
            draft.write_bytes(report.checkpoint.encode())
    if statement and report.checkpoint:
        with replacing(statement.absolute()) as draft:
            draft.write_bytes(attest(report))
    elif statement:
        statement.unlink(missing_ok=True)  # An earlier verdict must not pass for this one.
