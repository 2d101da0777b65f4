"""Writes a bundle: the whole log, with the blobs that the operator is willing to hand over."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from harness.adequacy.receipts import OwnGame
from harness.audit.auditor import is_named, listed
from harness.audit.case import examiner_kinds
from harness.games.catalogue import catalogue
from harness.games.identity import GameReceipt
from harness.llm.receipts import Account
from harness.progress import Progress, silent
from harness.runs.history import History
from harness.runs.registry import Registered
from harness.runs.workspace import Workspace
from ledger import bundle, files
from ledger.anchors.outposts import anchor
from ledger.anchors.receipt import Anchor
from ledger.errors import BadInput
from ledger.portable import tlog_proof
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


class _Owner(msgspec.Struct):
    run: str = ""
    account: str = ""
    registration: str = ""
    plan: str = ""
    rule: str = ""


@dataclass
class _Scope:
    """What `--only` names, with all that it rests on."""

    names: set[str]
    ids: set[str]
    """Of the registrations, their runs and their LLM accounts."""
    positions: set[int]


def export(
    workspace: Workspace, path: Path, *, only: Sequence[str] = (), with_games: bool = False, progress: Progress = silent
) -> Export:
    if path.is_dir() or not path.absolute().parent.is_dir() or path.suffix.lower() != ".zip":
        raise BadInput(f"Cannot write a bundle to {path}. Name a .zip file in a folder that exists.")
    with workspace.writer(create=False) as log:
        with log.locked():  # Or a run that is going would add receipts between the anchor and the bundle's end.
            anchor(log)
        history = History(log)
        scope = _scope(history, only) if only else None
        if scope:
            scope.positions |= {entry.position for entry in log.entries(Anchor)}
        secret = _secret_positions(log, with_games)

        def keep(position: int, line: bytes) -> bool:
            progress("receipts", position + 1, log.size)
            if position in secret:
                return False
            if not scope or position in scope.positions:
                return True
            return not scope.ids.isdisjoint(msgspec.structs.astuple(msgspec.json.decode(line, type=_Owner)))

        with files.replacing(path.absolute()) as draft:
            written = bundle.write(log, log.signer, draft, keep)
            verify(draft)
        includes: list[str] = []
        withholds: list[str] = []
        for registered in history.registrations.values():
            name = registered.receipt.name
            (includes if not scope or name in scope.names else withholds).append(f"the files and frames of {name}")
        for position, _, game in log.entries(GameReceipt):
            kept = position not in secret and (not scope or position in scope.positions)
            private = "" if game.identity in catalogue() else "private "
            (includes if kept else withholds).append(f"the source of the {private}game {game.game}")
    return Export(path, written.size, written.receipts, written.blobs, written.withheld, includes, withholds)


def export_receipt(workspace: Workspace, path: Path, position: int) -> None:
    """Write one receipt with the proof that the signed log holds it. It shows a record, not a truth."""
    if path.suffix != ".tlog-proof":
        raise BadInput(f"The name of a receipt's proof ends in .tlog-proof, which {path} does not.")
    with workspace.reader() as log:
        path.write_bytes(tlog_proof(log, position))


def _secret_positions(log: Ledger, with_games: bool) -> set[int]:
    return {
        entry.position
        for examiner in examiner_kinds()
        if examiner.may_be_secret
        for entry in log.entries(*examiner.may_be_secret)
        if examiner.secret(entry.receipt) and not (with_games and isinstance(entry.receipt, GameReceipt | OwnGame))
    }


def _scope(history: History, names: Sequence[str]) -> _Scope:
    scope = _Scope(set(), set(), set())
    waiting: list[Registered] = []
    for claim in listed(history.log.folder, names):
        if claim.receipt is not None and claim.receipt < history.log.size:
            scope.positions.add(claim.receipt)
            if any(is_named(claim, name) for name in names):
                scope.ids |= {history.log.entry(claim.receipt).id, *claim.names}
            if claim.kind == "registration":
                waiting.append(history.registrations[claim.details["id"]])
    for name in names:
        if campaign := history.campaigns.get(name.lower()):
            scope.ids.add(campaign.receipt.account)
            waiting += (members := [history.registration(member) for member in campaign.receipt.members])
            waiting += [other for other in history.registrations.values() if any(other.rehearses is m for m in members)]
    while waiting:
        registered = waiting.pop()
        scope.names.add(registered.receipt.name)
        scope.ids |= {registered.entry.id, *(run.id for run in registered.runs)}
        entries = (registered.entry, registered.withdrawal, *registered.games.values())
        scope.positions |= {entry.position for entry in entries if entry}
        if registered.receipt.start:
            waiting.append(history.runs[history.banks[registered.receipt.start].receipt.run].registered)
    for entry in history.log.entries(Account):
        if entry.receipt.owner in scope.ids or entry.id in scope.ids:
            scope.ids.add(entry.id)
            scope.positions.add(entry.position)
    return scope
