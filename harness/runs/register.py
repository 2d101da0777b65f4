"""Freezes a registration, and withdraws one."""

import importlib.metadata
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from harness.expr.tree import variables
from harness.games.banks import BankedState
from harness.games.catalogue import catalogue
from harness.games.host.client import shared_host
from harness.games.identity import Game
from harness.games.player import Player
from harness.games.recorded import record_games
from harness.llm.prices import MAX_PRICES_BYTES, Prices
from harness.llm.secrecy import Redactor
from harness.runs import hosted
from harness.runs import manifest as manifests
from harness.runs.agent import Agent, Materials
from harness.runs.frozen import (
    Frozen,
    layout_of,
    prices_path,
    registered_models,
    rehearsal_of,
    start_prefix,
    stated_terms,
    uses_models,
)
from harness.runs.history import MIN_PREFIX, History, by_prefix, refusing
from harness.runs.manifest import Manifest
from harness.runs.outcome import parse_condition
from harness.runs.receipts import Registration, Tools, Withdrawal, salted
from harness.runs.registry import Registered, rehearsal_name
from harness.runs.replay import enter
from harness.runs.terms import MAX_FILE_BYTES, Plan, parse_plan
from harness.runs.workspace import Workspace
from harness.text import read_limited
from ledger.anchors.outposts import anchor
from ledger.errors import BadInput, CannotCheck, Failure, Refused
from ledger.packs import MAX_BLOB_BYTES
from ledger.receipts import BLOB_PREFIX, Blob
from ledger.writer import Ledger


@dataclass(frozen=True)
class Registering:
    name: str
    id: str
    receipt: int
    commit: str
    games: tuple[str, ...]
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        return "\n".join([f"Registered {self.name} as {self.id:.16}, at commit {self.commit:.12}.", *self.notes])


@dataclass(frozen=True)
class Proposal:
    """A registration that is about to be recorded."""

    plan: Plan
    games: Sequence[Game]
    origin: Sequence[BankedState]
    """The banked state that it starts from, after its ancestors."""
    history: History


Guard = Callable[[Proposal], Iterable[str]]
"""Raises `Refused` or `BadInput`, or gives notes for the operator."""


def host_tools() -> Tools:
    return msgspec.convert(shared_host().versions, Tools)


def register(
    workspace: Workspace,
    file: Path,
    agents: Mapping[str, type[Agent]],
    guards: Sequence[Guard] = (),
    arm: tuple[str, Sequence[str]] | None = None,
) -> Registering:
    source = read_limited(file, MAX_FILE_BYTES)
    plan = parse_plan(source, file, agents, arm)
    games = _find_games(plan, workspace)
    root, manifest = _manifest(workspace, file, games)
    _check_frozen(manifest, manifest.registration, Blob(source))
    layout = layout_of(plan, manifest)
    artifacts = {path: Blob(read_limited(root / path, MAX_BLOB_BYTES)) for path in plan.agent.artifacts(layout)}
    for path, blob in artifacts.items():
        _check_frozen(manifest, path, blob)
    prices = _find_prices(plan, root, manifest)
    models = registered_models(plan, prices) if prices else ()
    stored = {manifest.registration: source, "The price list": prices.source if prices else b""}
    refuse_secrets(stored | {path: blob.data for path, blob in artifacts.items()})
    plan.agent.preflight(Materials(layout, lambda path: artifacts[path].data, root, workspace))
    with workspace.writer() as log:
        history = History(log)
        start = _find_start(plan, history)
        proposal = Proposal(plan, games, history.bank_chain(start), history)
        preflight_games(games, proposal.origin)
        asked_at, notes = log.size, [note for guard in guards for note in _ask(guard, proposal)]
        notes += _lost_fixtures(history, manifest)
        receipt = Registration(
            **stated_terms(plan),  # type: ignore[arg-type]
            games=tuple(game.identity.id for game in games),
            start=start,
            commit=manifest.commit,
            tools=manifest.tools,
            source=salted(source),
            manifest=salted(_encode(manifest)),
            artifacts=dict(artifacts),
            models=models,
            prices=Blob(prices.source) if prices else None,
        )
        workspace.remember_repository(manifest.commit, root)
        with log.locked(), refusing():
            history.catch_up()
            history.check_name(receipt.name)
            if receipt.budget_nanousd and log.size != asked_at:  # Its level may have been retired meanwhile.
                for guard in guards:
                    _ask(guard, proposal)
            record_games(log, games)
            history.catch_up()
            history.admit_registration(receipt)
            entry = log.append(receipt)
        notes += anchor_if_possible(log)
    return Registering(receipt.name, entry.id, entry.position, receipt.commit, receipt.games, tuple(notes))


def register_rehearsal(
    workspace: Workspace, log: Ledger, history: History, original: Registered, frozen: Frozen
) -> str:
    """Register the same file and commit for a bundled game, under a name of its own. Returns that name."""
    terms, shelf = original.receipt, log.shelf(original.entry.position)
    unused = [identity for identity in catalogue().bundled if identity.id not in terms.games]
    game = workspace.library().exactly((unused or catalogue().bundled)[0])
    manifest = msgspec.structs.replace(frozen.manifest, games=(game.identity,))
    with log.locked(), refusing():
        record_games(log, [game])
        history.catch_up()
        name = next(n for n in (rehearsal_name(terms.name, n) for n in itertools.count(1)) if not history.lookup(n))
        plan = rehearsal_of(frozen.plan, name)
        paths = list(plan.agent.artifacts(layout_of(plan, manifest)))
        if missing := set(paths) - terms.artifacts.keys():
            raise Refused(f"The agent of {terms.name} cannot be rehearsed: it would need {min(missing)}.")
        metered = terms.prices if uses_models(plan) else None
        receipt = msgspec.structs.replace(
            terms,
            **stated_terms(plan),
            games=(game.identity.id,),
            start=None,
            source=Blob(shelf.read(terms.source)),
            manifest=salted(_encode(manifest)),
            artifacts={path: Blob(frozen.read_artifact(path)) for path in paths},
            models=terms.models if metered else (),
            prices=Blob(shelf.read(metered)) if metered else None,
            rehearses=original.entry.id,
        )
        history.admit_registration(receipt)
        if receipt.budget_nanousd:
            original.check_reviewed()
        log.append(receipt)
        history.catch_up()
    return name


def anchor_if_possible(log: Ledger) -> list[str]:
    """For what is recorded already. A launch and an export insist on their anchors."""
    try:
        anchor(log)
    except Failure as failure:
        return [f"It is recorded, but not anchored yet. {failure}"]
    return []


def withdraw(workspace: Workspace, name: str, reason: str) -> int:
    """Allow no more runs. The registration and its runs stay on the record. Returns the receipt's position."""
    with workspace.writer(create=False) as log:
        with log.locked(), refusing():
            history = History(log)
            text = salted(Redactor()(reason.encode(errors="replace")))
            receipt = Withdrawal(registration=history.registration(name).entry.id, reason=text)
            history.admit_withdrawal(receipt)
            position = log.append(receipt).position
        anchor_if_possible(log)
    return position


def preflight_games(games: Sequence[Game], chain: Sequence[BankedState]) -> None:
    """Load each game, and replay the banked start. Nothing is recorded or counted."""
    if chain and chain[-1].game not in [game.identity for game in games]:
        raise BadInput(f"start is a state of {chain[-1].game.id}, and this exact game is not among the games.")
    if chain and chain[-1].state == "WIN":
        raise BadInput(f"start is the end of {chain[-1].game.id}: no level is left to gain.")
    for game in [game for game in games if game.source]:
        route = chain if chain and chain[-1].game == game.identity else ()
        with Player(game, route[-1].seed if route else 0) as player:
            enter(player, route)


def _ask(guard: Guard, proposal: Proposal) -> list[str]:
    try:
        return list(guard(proposal))
    except CannotCheck:
        if all(game.source for game in proposal.games):
            raise
        return ["A check that needs the games was left out, since only the hosted service has one of them."]


def _find_games(plan: Plan, workspace: Workspace) -> list[Game]:
    library = workspace.library()
    unknown = [name for name in plan.terms.games if not (library.copies_of(name) or catalogue().named(name))]
    remote = hosted.sourceless_games(unknown) if plan.terms.hosted and unknown else {}
    games = [remote.get(name) or library.find(name) for name in plan.terms.games]
    ids = [game.identity.id for game in games]
    if repeated := [name for name in ids if ids.count(name) > 1]:
        raise BadInput(f"games names {repeated[0]} more than once.")
    used = variables(parse_condition(plan.terms.target)) | variables(parse_condition(plan.terms.falsifier))
    if "score" in used and (unscored := [game for game in games if not game.identity.baselines]):
        raise BadInput(f"A condition uses score, but {unscored[0].identity.id} has no baseline_actions to score by.")
    return games


def _find_prices(plan: Plan, root: Path, manifest: Manifest) -> Prices | None:
    if not uses_models(plan):
        return None
    if not (path := prices_path(plan, manifest)):
        return Prices.shipped()
    source = read_limited(root / path, MAX_PRICES_BYTES)
    _check_frozen(manifest, path, Blob(source))
    return Prices.parse(source, path)


def refuse_secrets(stored: Mapping[str, bytes]) -> None:
    """These are hashed as git has them, so they cannot be redacted."""
    redact = Redactor()
    for name, data in stored.items():
        if redact(data) != data:
            raise Refused(
                f"{name} holds a key, or the value of a secret in the environment, and a ledger cannot be cleaned "
                "later. Take it out. A run gets its keys from the environment."
            )


def _lost_fixtures(history: History, manifest: Manifest) -> list[str]:
    return [
        f"{resolution.fixture} keeps finding {number} on {registered.receipt.name} from coming back, and is not here."
        for registered in history.registrations.values()
        for number, resolution in registered.reviews.resolutions.items()
        if resolution.fixture and resolution.fixture not in manifest.files
    ]


def _find_start(plan: Plan, history: History) -> str | None:
    if (prefix := start_prefix(plan)) is None:
        return None
    if not (start := by_prefix(prefix, history.banks)):
        raise BadInput(
            f'start is {plan.terms.start!r}. Give "fresh", or {MIN_PREFIX} or more digits of the id of a state that is '
            "banked in this ledger; `proofbook show RUN` lists them."
        )
    return start


def _manifest(workspace: Workspace, file: Path, games: Sequence[Game]) -> tuple[Path, Manifest]:
    with manifests.repository(file.resolve().parent) as repo:
        root = Path(repo.working_dir).resolve()
        ledger = manifests.folder_within(root, workspace.ledger)
        commit, files = manifests.clean_files(repo, ledger, [manifests.folder_within(root, workspace.games)])
    packages = dict(sorted((found.name, found.version) for found in importlib.metadata.distributions() if found.name))
    path, identities = file.resolve().relative_to(root).as_posix(), tuple(game.identity for game in games)
    return root, Manifest(commit, path, files, ledger, identities, host_tools(), packages)


def _check_frozen(manifest: Manifest, path: str, content: Blob) -> None:
    if manifest.files.get(path) != content.removeprefix(BLOB_PREFIX):
        raise Refused(f"{path} is not a plain file of commit {manifest.commit:.12}. Is it ignored, or a link?")


def _encode(manifest: Manifest) -> bytes:
    try:
        return msgspec.json.encode(manifest)
    except UnicodeEncodeError as error:
        raise BadInput(f"The file name {error.object!a} is not UTF-8. Rename it.") from error
