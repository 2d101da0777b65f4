"""One trial of the gate, and what it takes to pass it."""

import dataclasses
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from harness.audit.auditor import Report, audit
from harness.audit.case import Options
from harness.claims import Verdict
from harness.executor import LocalProcesses
from harness.gate.fixture import Anchor, Forgery, Stage

NOT_RUN = "not run"


@dataclass(frozen=True)
class Case:
    name: str
    fixture: str
    role: Literal["forgery", "honest", "doubtful", "sweep"]
    expected: str
    """A verdict, or the name of the check that must reject it."""
    anchor: Anchor = "none"
    description: str = ""
    found: str = NOT_RUN
    reason: str = ""
    passed: bool = False

    def ended(self, found: str, reason: str, passed: bool = False) -> "Case":
        return dataclasses.replace(self, found=str(found), reason=reason, passed=passed)

    def judged(self, report: Report) -> "Case":
        """A rejection counts only if the expected check made it."""
        blamed = [claim for claim in report.claims if claim.verdict == report.verdict != Verdict.HOLDS]
        blamed.sort(key=lambda claim: (claim.check != self.expected, claim.reason.startswith("It rests on")))
        reason, check = (blamed[0].reason, blamed[0].check) if blamed else ("", "")
        return self.ended(
            f"{report.verdict} ({check})" if check else report.verdict, reason, self.expected in (report.verdict, check)
        )


def planned(fixture: str, forgery: Forgery) -> Case:
    if forgery.check:
        return Case(forgery.name, fixture, "forgery", forgery.check.value, forgery.anchor, forgery.description)
    return Case(forgery.name, fixture, "doubtful", Verdict.UNCHECKED.value, forgery.anchor, forgery.description)


def audit_alone(path: Path, options: Options) -> Report:
    """The gate keeps the cores busy with other cases."""
    return audit(path, options, executor=LocalProcesses(1, options.memory_bytes))


def try_honest(case: Case, stage: Stage, anchors: Sequence[Anchor]) -> Case:
    """It must hold under every anchor, and after passing through the forge unedited: else a rejection shows nothing."""
    with tempfile.TemporaryDirectory(dir=stage.folder) as scratch:
        copy = stage.forge().write(Path(scratch) / "evidence")
        for path, anchor in ((stage.workspace.ledger, "none"), *((copy, anchor) for anchor in anchors)):
            if not (result := case.judged(audit_alone(path, stage.holding(anchor)))).passed:
                break
    return result


def try_forgery(case: Case, stage: Stage, forgery: Forgery) -> Case:
    with tempfile.TemporaryDirectory(dir=stage.folder) as scratch:
        forge = stage.forge()
        forgery.edit(forge)
        path = forge.write(Path(scratch) / "evidence")
        result = case.judged(audit_alone(path, dataclasses.replace(stage.holding(forgery.anchor), expect=forge.expect)))
        if result.passed and forgery.anchor != "none":
            unaided = case.judged(audit_alone(path, stage.holding("none")))
            if unaided.found != Verdict.HOLDS:
                return unaided.ended(unaided.found, f"It should need the {forgery.anchor}. {unaided.reason}")
        return result
