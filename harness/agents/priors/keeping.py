"""`priors`, `priors add` and `priors check`."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, structs

from harness.agents.priors.admission import first_witness
from harness.agents.priors.mechanics import contradicts, sentence
from harness.agents.priors.registry import Known, Priors, Status
from harness.agents.receipts import Conduct, Level, Mechanic, Prior, Row, Tier, Trial
from harness.agents.records import LedgerRecords, Records
from harness.data import data_folder
from harness.games.identity import short_id
from harness.games.library import Library
from harness.games.moves import parse_move
from harness.runs.receipts import Name, salted
from harness.runs.register import refuse_secrets
from harness.runs.registry import Run
from harness.runs.terms import MAX_FILE_BYTES, convert, parse_table
from harness.runs.workspace import Workspace
from harness.text import decode, read_limited, suggestion
from ledger.errors import BadInput, Refused, Rejected
from ledger.receipts import Count

STARTER = data_folder("fixtures") / "priors" / "starter.toml"
_MOST_ROWS = 1000


class Typed(Struct, frozen=True, kw_only=True):
    """A `[[row]]` of a file. It has no tier: only the machine gives one."""

    name: Name
    text: str
    author: Literal["operator", "model"] = "operator"
    game: str = ""
    level: Level | None = None
    mechanic: Mechanic | None = None
    run: str = ""
    move: Count | None = None
    experiment: Annotated[tuple[str, ...], Meta(max_length=500)] = ()
    narration: str = ""
    """A path from the file's folder."""


@dataclass(frozen=True)
class Listed:
    name: str
    tier: Tier
    status: Status
    date: str
    author: str
    game: str | None
    level: int | None
    says: str
    evidence: str
    receipt: int
    fault: str | None = None
    """Why its own sources do not bear it out."""


def listing(workspace: Workspace) -> list[Listed]:
    with workspace.reader() as log:
        priors = Priors(LedgerRecords(log, library := workspace.library()))
        return [_listed(priors, known, library) for known in priors.rows.values()]


def _listed(priors: Priors, known: Known, library: Library, fault: str | None = None) -> Listed:
    row, receipt, status = known.row, known.entry.receipt, priors.status(known)
    if known.identity and library.copies_of(short_id(known.identity.id)) and not library.holding(known.identity):
        status = "stale"
    evidence = f"move {row.move} of run {row.run}" + ", and an experiment" * bool(row.experiment) if row.run else "none"
    says = f"{sentence(row.mechanic)} " if row.mechanic else ""
    author = receipt.author if isinstance(receipt, Prior) else "model"
    said = says + priors.text(known)
    return Listed(
        row.name,
        receipt.tier,
        status,
        known.date,
        author,
        row.game,
        row.level,
        said,
        evidence,
        known.entry.position,
        fault,
    )


def add(workspace: Workspace, file: Path) -> list[Listed]:
    """Add all of the file's rows that are new, or none if any is refused."""
    rows = _read(file)
    with workspace.writer() as log, contextlib.ExitStack() as stack:
        records = LedgerRecords(log, workspace.library())
        stack.enter_context(log.locked())
        records.catch_up()
        priors, receipts, refusals = Priors(records), [], []
        for typed in rows:
            path = file.parent / typed.narration
            narration = decode(read_limited(path, MAX_FILE_BYTES), path) if typed.narration else None
            refuse_secrets({typed.name: f"{typed.text}\n{narration}".encode()})
            row, known = resolve(records, typed), priors.rows.get(typed.name)
            if known and (known.row, priors.text(known)) == (row, typed.text):
                continue
            try:
                tier = priors.stamp(row, typed.text, narration)
            except Rejected as refusal:
                refusals.append(f"{typed.name}: {refusal}")
                continue
            source = None if narration is None else salted(narration.encode())
            receipts.append(
                Prior(row=row, tier=tier, text=salted(typed.text.encode()), author=typed.author, narration=source)
            )
        if refusals:
            raise Refused("\n".join(["No row was added.", *refusals]))
        log.extend(receipts)
    names = {typed.name for typed in rows}
    return [row for row in listing(workspace) if row.name in names]


def _read(file: Path) -> list[Typed]:
    table = parse_table(read_limited(file, MAX_FILE_BYTES), file)
    rows = table.get("row")
    if table.keys() != {"row"} or not isinstance(rows, list) or len(rows) > _MOST_ROWS:
        raise BadInput(f"{file} must hold 1 to {_MOST_ROWS} [[row]] tables, and nothing else.")
    typed = [_typed(row, f"{file}: row {number}") for number, row in enumerate(rows, 1)]
    if len({row.name for row in typed}) < len(typed):
        raise BadInput(f"{file} gives two rows one name.")
    return typed


def _typed(row: Any, where: str) -> Typed:
    try:
        if not isinstance(row, dict) or "tier" in row:
            raise BadInput("A row is a table, and has no tier: that is stamped from its evidence.")
        return convert(row, Typed)
    except BadInput as error:
        raise BadInput(f"{where}: {error}") from error


def game_of(run: Run, name: str) -> str:
    games = run.registered.receipt.games
    found = [game for game in games if not name or name.lower() in (game.lower(), short_id(game).lower())]
    if len(found) != 1:
        raise BadInput(f"Name one game of run {run.id}. {suggestion(name, games)}")
    return found[0]


def resolve(records: Records, typed: Typed) -> Row:
    """Fill in what the machine can: the full ids, the witness, and a note's level."""
    experiment = tuple(map(parse_move, typed.experiment))
    row = Row(
        name=typed.name, game=typed.game or None, level=typed.level, mechanic=typed.mechanic, experiment=experiment
    )
    if not typed.run:
        return row
    run = records.latest_run(typed.run)
    played, _ = records.played(run, game := game_of(run, typed.game))
    move = first_witness(row, played) if typed.move is None else typed.move
    if not row.mechanic and not row.level and move <= len(played.transitions):
        row = structs.replace(row, level=played.view(move).levels + 1)
    return structs.replace(row, game=game, run=run.id, move=move)


def check_prior(records: Records, position: int, prior: Prior) -> str:
    narration = records.text(position, prior.narration) if prior.narration else None
    if (
        tier := Priors(records, position).stamp(prior.row, records.text(position, prior.text), narration)
    ) != prior.tier:
        Conduct.TIER.fail(f"It is stamped {prior.tier}; its evidence gives {tier}.")
    return "It was admitted and stamped again from its evidence."


def check(workspace: Workspace) -> list[Listed]:
    """Hold each row against its own sources, and against every recorded move of its game. A conflict is recorded."""
    with workspace.writer(create=False) as log:
        library = workspace.library()
        records, faults = LedgerRecords(log, library), {}
        rows = list(Priors(records).rows.values())
        for known in rows:
            try:
                if isinstance(receipt := known.entry.receipt, Prior):
                    check_prior(records, known.entry.position, receipt)
            except Rejected as rejection:
                faults[known.row.name] = str(rejection)
        for trial in _conflicts(records, [known for known in rows if known.trial is None and known.row.mechanic]):
            with log.locked(), contextlib.suppress(Rejected):  # Another writer has put it on trial meanwhile.
                records.catch_up()
                Priors(records).check_trial(trial)
                log.append(trial)
        records.catch_up()
        priors = Priors(records)
        return [_listed(priors, known, library, faults.get(name)) for name, known in priors.rows.items()]


def _conflicts(records: Records, rows: Sequence[Known]) -> list[Trial]:
    found: dict[str, Trial] = {}
    for run in records.registry.runs.values():
        for game, identity in run.registered.identities.items():
            for row in [known.row for known in rows if known.identity == identity and known.row.name not in found]:
                moves = enumerate(records.played(run, game)[0].transitions, 1)
                if move := next((number for number, transition in moves if contradicts(row, transition)), 0):
                    found[row.name] = Trial(row=row.name, witness=run.id, move=move)
    return list(found.values())
