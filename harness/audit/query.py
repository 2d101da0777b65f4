"""SQL over the tables of every claim kind. It shows what the ledger reports; only an audit shows what holds."""

from pathlib import Path

from harness.audit.case import examiner_kinds
from harness.runs.history import History
from harness.runs.views import live_runs
from harness.runs.workspace import Workspace
from ledger import index
from ledger.reader import Reader


def schema() -> index.Schema:
    kinds = examiner_kinds()
    claims = " UNION ALL ".join(select for kind in kinds for select in kind.recorded_claims)
    views = [view for kind in kinds for view in kind.views]
    tables = {name: receipt for kind in kinds for name, receipt in kind.tables.items()}
    return index.Schema(tables, [*views, f"CREATE VIEW claims (receipt, kind, id, statement) AS {claims}"])


def query(workspace: Workspace, sql: str) -> index.Rows:
    with workspace.reader() as log:
        return index.query(log, schema(), sql, _variables(workspace, log))


def save_query(workspace: Workspace, sql: str, path: Path | str) -> None:
    """Write the rows as CSV or Parquet, by the file's ending."""
    with workspace.reader() as log:
        index.save(log, schema(), sql, Path(path), _variables(workspace, log))


def _variables(workspace: Workspace, log: Reader) -> dict[str, list[str]]:
    return {"running": sorted(live_runs(workspace, History(log)))}
