"""Registration kind `campaign`: registrations that share one spend cap, and run side by side."""

import functools
from dataclasses import dataclass, replace
from pathlib import Path

from harness.agents import agent_kinds
from harness.executor import Lost, Task, available
from harness.games.host.client import shared_host
from harness.llm.meter import Ledgered, open_account
from harness.llm.prices import Prices
from harness.llm.receipts import NANOUSD, dollars
from harness.progress import Progress
from harness.runs import launch
from harness.runs.campaigns import CampaignTerms, CampaignView, parse_campaign, sum_up
from harness.runs.history import History, refusing
from harness.runs.preview import Preview, preview
from harness.runs.receipts import Campaign, salted, unsalted
from harness.runs.register import anchor_if_possible, refuse_secrets
from harness.runs.registry import Registered
from harness.runs.terms import MAX_FILE_BYTES
from harness.runs.workspace import Workspace
from harness.studies import Study
from harness.text import counted, read_limited
from ledger.errors import Failure, Refused


@dataclass(frozen=True)
class CampaignRegistered:
    name: str
    id: str
    registrations: tuple[str, ...]
    cap_usd: float

    def __str__(self) -> str:
        cap = dollars(round(self.cap_usd * NANOUSD))
        return (
            f"Registered {self.name} as {self.id:.16}: {counted(len(self.registrations), 'registration')} share {cap}."
        )


def register(workspace: Workspace, file: Path) -> CampaignRegistered:
    source = read_limited(file, MAX_FILE_BYTES)
    terms = parse_campaign(source, file)
    refuse_secrets({str(file): source})
    with workspace.writer(create=False) as log:
        with log.locked(), refusing():
            history = History(log)
            for name in terms.registrations:
                history.registration(name)
            receipt = Campaign(name=terms.name, members=terms.registrations, account="", source=salted(source))
            history.admit_campaign(receipt)
            receipt.account = open_account(log, f"campaign:{terms.name}", terms.cap_nanousd, (), Prices.shipped())
            entry = log.append(receipt)
        anchor_if_possible(log)
    return CampaignRegistered(terms.name, entry.id, terms.registrations, terms.cap_nanousd / NANOUSD)


def names(workspace: Workspace) -> list[str]:
    with workspace.reader() as log:
        return [entry.receipt.name for entry in log.entries(Campaign)]


def run(workspace: Workspace, name: str, resume: bool, progress: Progress) -> CampaignView:
    """Make every run that is left, and with `resume` go on with the interrupted ones too."""
    terms, members, _ = _state(workspace, name)
    work = _work(workspace, members, resume)
    if not work:
        raise Refused(f"{terms.name} has no run left to make.{'' if resume else ' Interrupted ones need --resume.'}")
    if blockers := dry_run(workspace, name, resume).blockers:
        raise Refused(blockers[0])
    shared_host()
    tasks = [Task(functools.partial(_launch, workspace, name, *item), 10**6) for item in work]
    problems = []
    for done, (index, result) in enumerate(available(terms.parallel).run(tasks), 1):
        if problem := result.reason if isinstance(result, Lost) else result:
            problems.append(f"{work[index][0]}: {problem}")
        progress("runs", done, len(tasks))
    return replace(sum_up(*_state(workspace, name)), problems=tuple(problems))


def dry_run(workspace: Workspace, name: str, resume: bool) -> Preview:
    terms, members, spent = _state(workspace, name)
    work = _work(workspace, members, resume)
    seen = {item: preview(workspace, item[0], agent_kinds(), resume=item[1]) for item in dict.fromkeys(work)}
    most = min(max(0, terms.cap_nanousd - spent) / NANOUSD, sum(seen[item].max_usd for item in work))
    blockers = tuple(dict.fromkeys(blocker for found in seen.values() for blocker in found.blockers))
    return Preview(
        name=terms.name,
        ready=not blockers,
        max_usd=most,
        max_usd_all_runs=most,
        runs_left=len(work),
        max_actions=sum(seen[item].max_actions for item in work),
        models=tuple(dict.fromkeys(model for found in seen.values() for model in found.models)),
        prices_date=min(filter(None, (found.prices_date for found in seen.values())), default=None),
        blockers=blockers,
        notes=tuple(dict.fromkeys(note for found in seen.values() for note in found.notes)),
    )


def _state(workspace: Workspace, name: str) -> tuple[CampaignTerms, list[Registered], int]:
    with workspace.reader() as log:
        history = History(log)
        position, _, campaign = history.campaigns[name.lower()]
        terms = parse_campaign(unsalted(log.blob(position, campaign.source)), campaign.name)
        members = [history.registration(member) for member in campaign.members]
        return terms, members, Ledgered(log).accounts[campaign.account].nanousd


def _work(workspace: Workspace, members: list[Registered], resume: bool) -> list[tuple[str, bool]]:
    standing = [member for member in members if not member.withdrawal]
    stopped = [(m, run) for m in standing for run in m.runs if resume and not (run.end or workspace.is_running(run.id))]
    fresh = [(m.receipt.name, False) for m in standing for _ in range(m.receipt.runs - len(m.runs))]
    return [(member.receipt.name, True) for member, _ in stopped] + fresh


def _launch(workspace: Workspace, campaign: str, name: str, resume: bool) -> str:
    """Say why the run did not end, if it did not."""
    try:
        terms, members, spent = _state(workspace, campaign)
        ends = [(member.receipt, run.end.receipt) for member in members for run in member.runs if run.end]
        left = terms.cap_nanousd - spent
        if any(end.stop_reason == "spend_limit" and left < own.budget_nanousd - end.nanousd for own, end in ends):
            return "It was not launched, because the campaign's cap has stopped a run already."
        launch.run(workspace, name, agent_kinds(), resume=resume)
    except Failure as failure:
        return str(failure)
    return ""


STUDY = Study("campaign", register, names, run, dry_run)
