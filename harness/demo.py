"""The main job, end to end, on the bundled games."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import api, project
from harness.audit.auditor import Report
from harness.claims import Verdict
from harness.data import data_folder
from harness.gate.cases import Case
from harness.gate.forge import Forge
from harness.progress import Progress, silent
from harness.runs.checks import Rule
from harness.runs.register import Registering
from harness.runs.views import RunView
from ledger.errors import BadInput

_NAME = "three-games"


@dataclass(frozen=True)
class Demo:
    ledger: Path
    bundle: Path
    registration: Registering
    run: RunView
    audit: Report
    forgery: Case
    verdict: Verdict
    passed: bool


def demo(folder: Path, progress: Progress = silent) -> Demo:
    """Run again in the same folder, it adds a run to the same ledger: evidence is never deleted."""
    workspace, file = api.Workspace(folder / "evidence", None), _prepare(folder)
    registration = api.register(workspace, file)
    run = api.run(workspace, registration.name, progress=progress)
    bundle = api.export(workspace, folder / "evidence.zip", progress=progress).path
    report = api.audit(bundle, progress=progress)
    with tempfile.TemporaryDirectory(prefix="proofbook-") as scratch:
        forge = Forge(workspace, folder)
        forge.remove(forge.find("action", run=run.run)[1])
        forge.retally(run.run)
        forged = api.audit(forge.write(Path(scratch) / "evidence"))
    caught = Case("dropped-action", "demo", "forgery", Rule.REPLAY).judged(forged)
    passed = report.verdict == Verdict.HOLDS and caught.passed
    return Demo(workspace.ledger, bundle, registration, run, report, caught, report.verdict, passed)


def _prepare(folder: Path) -> Path:
    """Return a committed registration whose name is still free."""
    examples, mine = data_folder("registrations"), folder / "registrations"
    if folder.exists() and not (mine / f"{_NAME}.toml").exists() and (folder.is_file() or any(folder.iterdir())):
        raise BadInput(f"{folder} is in use. Give the demo a new or empty folder.")
    earlier = len(list(mine.glob(f"{_NAME}*.toml")))
    name = f"{_NAME}-{earlier + 1}" if earlier else _NAME
    shutil.copytree(examples / "moves", mine / "moves", copy_function=shutil.copyfile, dirs_exist_ok=True)
    (mine / "moves").chmod(0o755)  # An installed copy may be read-only.
    (mine / f"{name}.toml").write_text((examples / f"{_NAME}.toml").read_text().replace(f'"{_NAME}"', f'"{name}"'))
    (folder / ".gitignore").write_text("/*\n!/.gitignore\n!/registrations/\n")
    project.start_repository(folder)
    project.commit(folder, f"Add {name}", ".gitignore", "registrations", plain=True)
    return mine / f"{name}.toml"
