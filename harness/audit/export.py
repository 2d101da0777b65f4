"""Writes a bundle: the whole log, with the blobs that the operator is willing to hand over."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.adequacy.receipts import OwnGame
from harness.audit.auditor import stated
from harness.audit.case import examiner_kinds
from harness.audit.reading import Reading
from harness.claims import LOG, Claim
from harness.games.catalogue import catalogue
from harness.games.identity import GameReceipt
from harness.progress import Progress, silent
from harness.runs.receipts import Registration
from harness.runs.workspace import Workspace
from ledger import bundle, files
from ledger.anchors.outposts import anchor
from ledger.errors import BadInput
from ledger.portable import tlog_proof
from ledger.receipts import BLOB_PREFIX
from ledger.verifier import verify
from ledger.writer import Ledger


@dataclass(frozen=True)
class Export:
    path: Path
    size: int
    receipts: int
    blobs: int
    withheld_blobs: int
    includes: list[str]
    withholds: list[str]


def export(
    workspace: Workspace, path: Path, *, only: Sequence[str] = (), with_games: bool = False, progress: Progress = silent
) -> Export:
    if path.is_dir() or not path.absolute().parent.is_dir() or path.suffix.lower() != ".zip":
        raise BadInput(f"Cannot write a bundle to {path}. Name a .zip file in a folder that exists.")
    with workspace.writer(create=False) as log, contextlib.ExitStack() as stack:
        with log.locked():  # Or a run that is going would add receipts between the anchor and the bundle's end.
            anchor(log)
        wanted = _needed_by(*stack.enter_context(stated(log, only))) if only else lambda position, line: True
        secret = _secret_positions(log, with_games)

        def kept(position: int, line: bytes) -> bool:
            return position not in secret and wanted(position, line)

        def keep(position: int, line: bytes) -> bool:
            progress("receipts", position + 1, log.size)
            return kept(position, line)

        with files.replacing(path.absolute()) as draft:
            written = bundle.write(log, log.signer, draft, keep)
            verify(draft)
        includes: list[str] = []
        withholds: list[str] = []
        for position, line, receipt in log.entries(Registration):
            (includes if kept(position, line) else withholds).append(f"the files and frames of {receipt.name}")
        for position, line, game in log.entries(GameReceipt):
            private = "" if game.identity in catalogue() else "private "
            (includes if kept(position, line) else withholds).append(f"the source of the {private}game {game.game}")
    return Export(path, written.size, written.receipts, written.blobs, written.withheld, includes, withholds)


def export_receipt(workspace: Workspace, path: Path, position: int) -> None:
    """Write one receipt with the proof that the signed log holds it. It shows a record, not a truth."""
    if path.suffix != ".tlog-proof":
        raise BadInput(f"The name of a receipt's proof ends in .tlog-proof, which {path} does not.")
    with workspace.reader() as log:
        path.write_bytes(tlog_proof(log, position))


def _secret_positions(log: Ledger, with_games: bool) -> set[int]:
    private = {
        entry.position
        for examiner in examiner_kinds()
        if examiner.may_be_secret
        for entry in log.entries(*examiner.may_be_secret)
        if examiner.secret(entry.receipt) and not (with_games and isinstance(entry.receipt, GameReceipt | OwnGame))
    }
    return private | {position for examiner in examiner_kinds() for position in examiner.embargoed(log)}


def _needed_by(claims: list[Claim], reading: Reading) -> bundle.Keep:
    positions, ids = {claim.receipt for claim in claims}, {LOG, *(claim.id for claim in claims)}
    marker = BLOB_PREFIX.encode()
    return lambda position, line: (
        position in positions or (marker in line and not ids.isdisjoint(reading.owners(position, line)))
    )
