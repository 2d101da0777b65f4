"""The audit's checks of an adequacy test. Each runs in a worker, says what it checked, or raises."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from harness.adequacy import arena
from harness.adequacy.games import catalogue
from harness.adequacy.jobs import Code, Trial
from harness.adequacy.receipts import Adequate, Conclusion, Part, Plan, Record, Terms
from harness.adequacy.schedule import OWN_PREFIX
from harness.adequacy.settings import is_file, parse_file, read_code, share
from harness.adequacy.verdict import conclusion, judge, parse_record
from harness.runs.receipts import unsalted
from harness.runs.terms import MAX_FILE_BYTES
from ledger.errors import BadInput, CannotCheck
from ledger.packs import Shelf
from ledger.receipts import BLOB_PREFIX


@dataclass(frozen=True)
class Exhibit:
    """A plan, with what the auditor brings to it."""

    plan: Plan
    shelf: Shelf
    game_shelf: Shelf | None
    games: Path | None
    accept_games: bool

    def game(self) -> tuple[Code, str]:
        """Return the reference and why it counts. The operator does not choose it."""
        if not self.game_shelf:
            return _built_in(self.plan.game), "Its game is built in."
        for path in sorted(self.games.rglob("*.py")) if self.games else ():
            try:
                if (code := read_code(path.absolute())).as_reference == self.plan.game:
                    return code, f"Its game is {path}."
            except BadInput:
                continue
        if not self.accept_games:
            raise CannotCheck(
                "Its game is neither built in nor in a folder named with --games. "
                "--accept-games runs the operator's copy in the sandbox."
            )
        code = _stored(self.game_shelf, BLOB_PREFIX + self.plan.game.removeprefix(OWN_PREFIX))
        return code, "Its game is the operator's own (--accept-games): nothing shows that it is the true one."

    def trial(self) -> Trial:
        name = self.plan.model
        model = _stored(self.shelf, name) if name.startswith(BLOB_PREFIX) else _built_in(name)
        return Trial(self.game()[0], model, self.plan.terms)


def _built_in(name: str) -> Code:
    try:
        if catalogue.canonical(name) == name:
            return Code(name)
    except BadInput:
        pass
    raise CannotCheck(f"This proofbook has no built-in game {name}.")


def _stored(shelf: Shelf, name: str) -> Code:
    if len(data := shelf.read(name)) > MAX_FILE_BYTES:
        raise CannotCheck(f"The file {name:.17} is larger than {MAX_FILE_BYTES} bytes.")
    try:
        return Code(name, data.decode())
    except UnicodeDecodeError as error:
        raise CannotCheck(f"The file {name:.17} is not text.") from error


def check_plan(exhibit: Exhibit) -> str:
    plan = exhibit.plan
    if plan.source:
        try:
            stated = _stated(unsalted(exhibit.shelf.read(plan.source)))
        except BadInput as error:
            Adequate.TERMS.fail(f"Its file is no valid registration. {error}")
        recorded = msgspec.structs.asdict(plan) | msgspec.structs.asdict(plan.terms)
        for key in ("game", "model"):
            recorded[key] = "a file" if recorded[key].startswith((OWN_PREFIX, BLOB_PREFIX)) else recorded[key]
        for key, value in stated.items():
            if recorded[key] != value:
                Adequate.TERMS.fail(f"The receipt has {key} = {recorded[key]!r}; its file has {value!r}.")
    return exhibit.game()[1]


def _stated(source: bytes) -> dict[str, object]:
    """Only what the file says, since a later release may have other defaults."""
    file, keys = parse_file(source, "It")
    values = msgspec.structs.asdict(file)
    values |= {key: share(key, values[key]) for key in ("margin", "confidence")}
    values |= {key: " ".join(values[key].split()) for key in ("target", "falsifier")}
    values |= {key: "a file" if is_file(values[key]) else catalogue.canonical(values[key]) for key in ("game", "model")}
    return {key: values[key] for key in (*Plan.__struct_fields__, *Terms.__struct_fields__) if key in keys}


def check_part(exhibit: Exhibit, part: Part, shelf: Shelf) -> str:
    trial, job = exhibit.trial(), part.job
    recorded = parse_record(job, shelf.read(part.record))  # 1. No game is missing,
    with trial.opened(fast=False) as (referee, _):
        for games in (recorded.model, recorded.fair):
            for number, played in enumerate(games, job.first):
                arena.check_played(referee, played, number)  # 2. each is legal and ended as it says,
    trial.check_compiled(job)
    found = trial.do(job)  # 3. and this model, with this budget and these streams, gives just that.
    if (found, found.failed) != (recorded, part.failed):
        Adequate.RERUN.fail(f"Done again from its seed, the {job} comes out differently: {_gap(recorded, found)}.")
    return "It was done again from its seed, with the same result."


def _gap(recorded: Record, found: Record) -> str:
    for arm in ("model", "fair"):
        if differing := sum(a != b for a, b in zip(getattr(recorded, arm), getattr(found, arm), strict=False)):
            return f"{differing} of the {len(found.model)} games in the {arm} arm are not those recorded"
    if found.failure and not recorded.failure:
        return found.failure.problem
    return f"it gives {msgspec.json.encode(found).decode():.300}"


def check_end(plan: Plan, parts: Sequence[tuple[Part, Shelf]], end: Conclusion) -> str:
    judgement = judge(
        plan.terms, [(part.job, parse_record(part.job, shelf.read(part.record))) for part, shelf in parts]
    )
    due = conclusion(end.plan, plan, judgement)
    for key in ("verdict", "outcome", "play_cost"):
        if getattr(end, key) != getattr(due, key):
            Adequate.VERDICT.fail(f"It gives the {key} as {getattr(end, key)}; its records give {getattr(due, key)}.")
    return judgement.reason
