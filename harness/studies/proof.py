"""Registration kind `proof`: a Lean statement, fixed before its proof is submitted."""

from harness.progress import Progress
from harness.proofs import registered
from harness.proofs.receipts import StatementReceipt
from harness.runs.workspace import Workspace
from harness.studies import Study


def _names(workspace: Workspace) -> list[str]:
    with workspace.reader() as log:
        return [entry.receipt.name for entry in log.entries(StatementReceipt)]


def _run(workspace: Workspace, name: str, resume: bool, progress: Progress) -> registered.Attempt:
    return registered.run(workspace, name, progress)


STUDY = Study("proof", registered.register, _names, _run)
