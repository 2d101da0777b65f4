"""Registers a sealed study, runs its arms, and reveals its answers."""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from harness.agents import agent_kinds
from harness.agents.exam import study as judging
from harness.agents.exam import tables
from harness.agents.exam.report import StudyView, find_study, view
from harness.agents.exam.terms import SealedLevel, StudyTerms, parse_study
from harness.agents.examinee import mind_in
from harness.agents.receipts import SealedResult, SealedStudy
from harness.agents.records import LedgerRecords
from harness.games.sealed import Reveal
from harness.progress import Progress, silent
from harness.runs import launch
from harness.runs import register as registering
from harness.runs.history import History, refusing
from harness.runs.preview import Preview, preview
from harness.runs.receipts import salted
from harness.runs.terms import MAX_FILE_BYTES
from harness.runs.workspace import Workspace
from harness.search.explore import Effort
from harness.search.sealing import reveal, seal
from harness.text import counted, read_limited
from harness.worldmodels.receipts import ModelReceipt
from harness.worldmodels.revisions import stored
from harness.worldmodels.transfer import transfer
from ledger.errors import BadInput, CannotCheck, Refused
from ledger.writer import Ledger


@dataclass(frozen=True)
class StudyRegistered:
    name: str
    id: str
    runs: tuple[str, ...]
    arenas: tuple[str, ...]

    def __str__(self) -> str:
        made = f"{counted(len(self.runs), 'run')} on {counted(len(self.arenas), 'sealed level')}"
        return f"Registered {self.name} as {self.id:.16}: {made}. The answers stay secret until the last run ends."


class _Passed(Exception):
    pass


def register(workspace: Workspace, file: Path) -> StudyRegistered:
    source = read_limited(file, MAX_FILE_BYTES)
    terms = parse_study(source, file)
    _try(workspace, file, terms, {slot.arm.name: (slot.name, slot.level.game) for slot in terms.slots()}.values())
    arenas: dict[object, str] = {}
    games = {}
    with workspace.writer() as log:
        for name, arm, level in terms.slots():
            key = name if arm.gate else level
            games[name] = arenas[key] = arenas.get(key) or _seal(log, workspace, level)
    # Only now is there an answer to look for in what each arm is given.
    _try(workspace, file, terms, {(s.arm.name, s.level): (s.name, games[s.name]) for s in terms.slots()}.values())
    for name, game in games.items():
        registering.register(workspace, file, agent_kinds(), arm=(name, [game]))
    with workspace.writer() as log:
        entry = log.append(SealedStudy(name=terms.name, source=salted(source), runs=tuple(games)))
        registering.anchor_if_possible(log)
    return StudyRegistered(terms.name, entry.id, tuple(games), tuple(arenas.values()))


def _try(workspace: Workspace, file: Path, terms: StudyTerms, runs: Iterable[tuple[str, str]]) -> None:
    """Take these runs as far as a registration goes before it records, so that no study is left half made."""

    def stop(proposal: registering.Proposal) -> Iterable[str]:
        if mind := mind_in(proposal.plan.agent):
            mind.check_fit(proposal.plan.terms, proposal.games)
        with refusing():
            for slot in terms.slots():
                proposal.history.check_name(slot.name)
        raise _Passed

    for name, game in runs:
        with contextlib.suppress(_Passed):
            registering.register(workspace, file, agent_kinds(), [stop], (name, [game]))


def _seal(log: Ledger, workspace: Workspace, level: SealedLevel) -> str:
    game, effort = workspace.library().find(level.game), Effort(states=level.max_states)
    return seal(
        log, game, level.level, counter=level.counter, cap=level.cap, edits=level.edits, secret=True, effort=effort
    ).id


def _work(workspace: Workspace, name: str, resume: bool) -> list[tuple[str, bool]]:
    """The runs to launch, each with whether it is resumed."""
    with workspace.reader() as log:
        records = LedgerRecords(log, workspace.library())
        members = [records.registry.names[run.lower()] for run in find_study(records, name).receipt.runs]
        revealed = {entry.receipt.sealed for entry in records.entries(Reveal)}
    left = [m for m in members if not m.withdrawal and (not m.runs or (resume and not m.runs[0].end))]
    if spoiled := [member for member in left if member.receipt.games[0] in revealed]:
        raise Refused(f"The answer for {spoiled[0].receipt.name} has been revealed, so it can no longer be run.")
    return [(member.receipt.name, bool(member.runs)) for member in left]


def dry_run(workspace: Workspace, name: str, resume: bool = False) -> Preview:
    seen = [preview(workspace, run, agent_kinds(), resume=again) for run, again in _work(workspace, name, resume)]
    most, blockers = sum(p.max_usd for p in seen), tuple(dict.fromkeys(b for p in seen for b in p.blockers))
    return Preview(
        name=name,
        ready=not blockers,
        max_usd=most,
        max_usd_all_runs=most,
        runs_left=len(seen),
        max_actions=sum(p.max_actions for p in seen),
        models=tuple(dict.fromkeys(model for p in seen for model in p.models)),
        prices_date=min(filter(None, (p.prices_date for p in seen)), default=None),
        blockers=blockers,
        notes=tuple(dict.fromkeys(note for p in seen for note in p.notes)),
    )


def run(workspace: Workspace, name: str, resume: bool = False, progress: Progress = silent) -> StudyView:
    """No run is used up unless every arm can start."""
    if not (work := _work(workspace, name, resume)) and view(workspace, name).outcome != "interrupted":
        raise Refused(f"{name} has had all its runs. `proofbook tables {name}` shows the result.")
    with workspace.reader() as log:
        history = History(log)
        for member, _ in work:
            launch.check_model_keys(history, history.registration(member))
    if blockers := dry_run(workspace, name, resume).blockers:
        raise Refused(blockers[0])
    for done, (member, again) in enumerate(work):
        progress("runs", done, len(work))
        launch.run(workspace, member, agent_kinds(), resume=again)
    _conclude(workspace, name)
    return view(workspace, name)


def _conclude(workspace: Workspace, name: str) -> None:
    with workspace.writer(create=False) as log:
        records = LedgerRecords(log, workspace.library())
        study = find_study(records, name)
        if not (found := judging.result(records, study)):
            return
        with log.locked():
            records.catch_up()
            arenas = {records.registry.names[run.lower()].receipt.games[0] for run in study.receipt.runs}
            for arena in sorted(arenas - {entry.receipt.sealed for entry in records.entries(Reveal)}):
                reveal(log, arena)
            if all(entry.receipt.study != study.id for entry in records.entries(SealedResult)):
                log.append(found)
        registering.anchor_if_possible(log)
        frozen = {entry.receipt.model: entry for entry in log.entries(ModelReceipt)}
        models = [
            (stored(entry.receipt, log.shelf(entry.position).read), run.registered.receipt.games[0])
            for run in tables.runs_of(records, study.receipt)
            if run and (entry := frozen.get(tables.last_model(records, run) or ""))
        ]
    for model, arena in models:
        with contextlib.suppress(BadInput, CannotCheck):  # A model that is not whole has no row.
            transfer(workspace, model, arena)
