"""Freezes a registration, and withdraws one."""

import importlib.metadata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from harness.expr.tree import variables
from harness.games.banks import BankedState
from harness.games.host.client import shared_host
from harness.games.identity import Game
from harness.games.player import Player
from harness.games.recorded import record_games
from harness.runs import manifest as manifests
from harness.runs.agent import Agent, Materials
from harness.runs.frozen import layout_of, start_prefix, stated_terms
from harness.runs.history import MIN_PREFIX, History, by_prefix, refusing
from harness.runs.manifest import Manifest
from harness.runs.outcome import parse_condition
from harness.runs.receipts import Registration, Tools, Withdrawal, salted
from harness.runs.replay import enter
from harness.runs.terms import MAX_FILE_BYTES, Plan, parse_plan
from harness.runs.workspace import Workspace
from harness.text import read_limited
from ledger.anchors.outposts import anchor
from ledger.errors import BadInput, Failure, Refused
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
    workspace: Workspace, file: Path, agents: Mapping[str, type[Agent]], guards: Sequence[Guard] = ()
) -> Registering:
    source = read_limited(file, MAX_FILE_BYTES)
    plan = parse_plan(source, file, agents)
    games = _find_games(plan, workspace)
    root, manifest = _manifest(workspace, file, games)
    _check_frozen(manifest, manifest.registration, Blob(source))
    layout = layout_of(plan, manifest)
    artifacts = {path: Blob(read_limited(root / path, MAX_BLOB_BYTES)) for path in plan.agent.artifacts(layout)}
    for path, blob in artifacts.items():
        _check_frozen(manifest, path, blob)
    plan.agent.preflight(Materials(layout, lambda path: artifacts[path].data, root))
    with workspace.writer() as log:
        history = History(log)
        start = _find_start(plan, history)
        proposal = Proposal(plan, games, history.bank_chain(start), history)
        preflight_games(games, proposal.origin)
        notes = [note for guard in guards for note in guard(proposal)]
        receipt = Registration(
            **stated_terms(plan),  # type: ignore[arg-type]
            games=tuple(game.identity.id for game in games),
            start=start,
            commit=manifest.commit,
            tools=manifest.tools,
            source=salted(source),
            manifest=salted(_encode(manifest)),
            artifacts=dict(artifacts),
        )
        workspace.remember_repository(manifest.commit, root)
        with log.locked(), refusing():
            history.catch_up()
            history.check_name(receipt.name)
            record_games(log, games)
            history.catch_up()
            history.admit_registration(receipt)
            entry = log.append(receipt)
        notes += anchor_if_possible(log)
    return Registering(receipt.name, entry.id, entry.position, receipt.commit, receipt.games, tuple(notes))


def anchor_if_possible(log: Ledger) -> list[str]:
    """For what is recorded already. A launch and an export insist on their anchors."""
    try:
        anchor(log)
    except Failure as failure:
        return [f"It is recorded, but not anchored yet. {failure}"]
    return []


def withdraw(workspace: Workspace, name: str, reason: str) -> int:
    """Allow no more runs. The registration and its runs stay on the record. Returns the receipt's position."""
    with workspace.writer(create=False) as log, log.locked(), refusing():
        history = History(log)
        text = salted(reason.encode(errors="replace"))
        receipt = Withdrawal(registration=history.registration(name).entry.id, reason=text)
        history.admit_withdrawal(receipt)
        return log.append(receipt).position


def preflight_games(games: Sequence[Game], chain: Sequence[BankedState]) -> None:
    """Load each game, and replay the banked start. Nothing is recorded or counted."""
    if chain and chain[-1].game not in [game.identity for game in games]:
        raise BadInput(f"start is a state of {chain[-1].game.id}, and this exact game is not among the games.")
    if chain and chain[-1].state == "WIN":
        raise BadInput(f"start is the end of {chain[-1].game.id}: no level is left to gain.")
    for game in games:
        route = chain if chain and chain[-1].game == game.identity else ()
        with Player(game, route[-1].seed if route else 0) as player:
            enter(player, route)


def _find_games(plan: Plan, workspace: Workspace) -> list[Game]:
    library = workspace.library()
    games = [library.find(name) for name in plan.terms.games]
    ids = [game.identity.id for game in games]
    if repeated := [name for name in ids if ids.count(name) > 1]:
        raise BadInput(f"games names {repeated[0]} more than once.")
    used = variables(parse_condition(plan.terms.target)) | variables(parse_condition(plan.terms.falsifier))
    if "score" in used and (unscored := [game for game in games if not game.identity.baselines]):
        raise BadInput(f"A condition uses score, but {unscored[0].identity.id} has no baseline_actions to score by.")
    return games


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
