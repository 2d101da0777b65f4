"""Re-executes a run from its recorded replies. It needs no key, and runs none of the LLM's code."""

import contextlib
import importlib.metadata
from dataclasses import dataclass

from harness.agents.claude import Claude
from harness.agents.examinee import Examinee, mind_in
from harness.agents.mind.conversation import Unservable
from harness.agents.mind.playing import play_games
from harness.agents.mind.tape import Ended, Tape
from harness.agents.receipts import Conduct, Delivery, Memory, Promise, ToolOutput
from harness.agents.records import LedgerRecords, Records
from harness.runs.frozen import Frozen
from harness.runs.receipts import Action, Cutoff
from harness.runs.register import host_tools
from harness.runs.registry import Run
from harness.runs.workspace import Workspace
from harness.text import counted
from ledger.errors import BadInput, CannotCheck, Refused, Rejected

_SHAPE_REQUESTS = ("proofbook", "anthropic", "msgspec")


@dataclass(frozen=True)
class Level:
    game: str
    level: int
    given: list[str]
    discovered: list[str]
    """The rows that the agent added to the registry there."""


@dataclass(frozen=True)
class Rerun:
    run: str
    actions: int
    from_cold_solve: int
    calls: int
    recorded_outputs: int
    levels: list[Level]

    def __str__(self) -> str:
        cold = f", {self.from_cold_solve} of them the cold solve's" * bool(self.from_cold_solve)
        return (
            f"Re-executed with {counted(self.calls, 'recorded call')} and "
            f"{counted(self.recorded_outputs, 'tool output')}: "
            f"the same requests, and the same {counted(self.actions, 'action')}{cold}."
        )


def mind_of(frozen: Frozen) -> Claude | None:
    return mind_in(frozen.plan.agent)


def rerun(records: Records, run: Run) -> Rerun:
    """Raises `Rejected` unless the registration and the replies lead to exactly the run's requests and receipts."""
    frozen = records.frozen(run)
    if not (settings := mind_of(frozen)):
        raise Refused(f"Only a run of a claude agent can be re-executed, and {run.id} is not one.")
    try:
        settings.check()
    except (BadInput, Refused) as error:
        Conduct.REEXECUTION.fail(f"Its agent cannot be registered. {error}")
    try:
        _follow(records, run, frozen, settings)
    except Rejected as rejection:
        then = {name: frozen.manifest.packages.get(name) for name in _SHAPE_REQUESTS}
        now = {name: importlib.metadata.version(name) for name in _SHAPE_REQUESTS}
        if then != now or not frozen.manifest.tools.comparable(host_tools()):
            raise CannotCheck(f"The run used {then} and {frozen.manifest.tools}; this is {now}. {rejection}") from None
        raise
    return _summary(records, run)


def _follow(records: Records, run: Run, frozen: Frozen, settings: Claude) -> None:
    with contextlib.closing(Tape(records, run)) as tape:
        try:
            if isinstance(agent := frozen.plan.agent, Examinee):
                agent.examine(tape, None)
            else:
                play_games(tape, settings, None)
        except Ended as ended:
            capped = ended.at_a_call and any(isinstance(entry.receipt, Cutoff) for entry in records.of_run(run))
            if run.end and not run.end.receipt.error and not capped:
                Conduct.REEXECUTION.fail(f"Receipt {run.end.position} ends the run where the replies lead further.")
        except Unservable:
            if run.end and not run.end.receipt.error:
                Conduct.REEXECUTION.fail(f"Receipt {run.end.position} hides that the API's refusal ended the run.")
        except BadInput as error:
            Conduct.REEXECUTION.fail(f"Its record cannot be followed. {error}")
        tape.finish()


def _summary(records: Records, run: Run) -> Rerun:
    receipts = [entry.receipt for entry in records.of_run(run)]
    levels: dict[tuple[str, int], Level] = {}
    latest = None
    for receipt in receipts:
        if isinstance(receipt, Delivery):
            latest = levels.setdefault((receipt.game, receipt.level), Level(receipt.game, receipt.level, [], []))
            latest.given.extend(name for name in receipt.rows if name not in latest.given)
        elif isinstance(receipt, Memory) and latest:
            latest.discovered.append(receipt.row.name)
    transcript = records.transcript(run)
    return Rerun(
        run=run.id,
        actions=sum(isinstance(receipt, Action) for receipt in receipts),
        from_cold_solve=sum(r.moves for r in receipts if isinstance(r, Promise) and r.by == "cold_solve"),
        calls=len(transcript.attempts) if transcript else 0,
        recorded_outputs=sum(isinstance(receipt, ToolOutput) for receipt in receipts),
        levels=list(levels.values()),
    )


def rerun_named(workspace: Workspace, name: str) -> Rerun:
    """A run, or a registration's latest."""
    with workspace.reader() as log:
        records = LedgerRecords(log, workspace.library())
        return rerun(records, records.latest_run(name))
