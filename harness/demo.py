"""The main job, end to end, on the bundled games."""

import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness import api, project
from harness.audit.auditor import Report
from harness.claims import Verdict
from harness.data import data_folder
from harness.gate.cases import Case
from harness.gate.forge import Forge
from harness.progress import NOTE, Progress, silent
from harness.report.reporting import report
from harness.runs.checks import Rule
from harness.runs.register import Registering
from harness.runs.views import RunView
from ledger.errors import BadInput

_NAME = "three-games"


@dataclass(frozen=True)
class Step:
    """A further step of the full demo."""

    name: str
    title: str
    said: str
    passed: bool


@dataclass(frozen=True)
class Demo:
    ledger: Path
    bundle: Path
    registration: Registering
    run: RunView
    steps: list[Step]
    audit: Report
    forgery: Case
    verdict: Verdict
    passed: bool
    report: Path


def demo(folder: Path, progress: Progress = silent, *, full: bool = False) -> Demo:
    """Run again in the same folder, it adds a run to the same ledger: evidence is never deleted. `full` needs Lean."""
    workspace, file = api.Workspace(folder / "evidence", None), _prepare(folder)
    registration = api.register(workspace, file)
    run = api.run(workspace, registration.name, progress=progress)
    caught = _forgery(workspace, folder, run.run)
    steps = list(_further_steps(workspace, progress)) if full else []
    bundle = api.export(workspace, folder / "evidence.zip", progress=progress).path
    written = report(bundle, folder / "report.html", progress=progress)
    found = written.audit
    passed = found.verdict == Verdict.HOLDS and caught.passed and all(step.passed for step in steps)
    return Demo(
        workspace.ledger, bundle, registration, run, steps, found, caught, found.verdict, passed, written.paths[0]
    )


def _forgery(workspace: api.Workspace, folder: Path, run: str) -> Case:
    with tempfile.TemporaryDirectory(prefix="proofbook-") as scratch:
        forge = Forge(workspace, folder)
        forge.remove(forge.find("action", run=run)[1])
        forge.retally(run)
        forged = api.audit(forge.write(Path(scratch) / "evidence"), api.Options(only=(run,)))
    return Case("dropped-action", "demo", "forgery", Rule.REPLAY).judged(forged)


def _further_steps(workspace: api.Workspace, progress: Progress) -> Iterator[Step]:
    from harness.gate.runner import gate
    from harness.proofs.sealed import certify
    from harness.search.explore import Effort
    from harness.search.sealing import seal
    from harness.worldmodels.check import check
    from harness.worldmodels.folder import Model
    from harness.worldmodels.mutate import mutate
    from harness.worldmodels.receipts import Campaign
    from harness.worldmodels.transfer import transfer

    progress(f"{NOTE}Sealing a level of tank, and certifying it in Lean.", 0, None)
    with workspace.writer() as log:
        game = workspace.library().find("tank")
        sealed = seal(log, game, 2, counter="spent", cap="cap", effort=Effort(progress=progress))
    yield Step("seal", "Searched level 2 of tank, and sealed it one below its least cap.", str(sealed), True)
    proved = certify(workspace, sealed.id, progress=progress)
    yield Step("certify", "Had Lean's kernel certify that.", "\n".join(proved.proved), proved.verdict == Verdict.HOLDS)

    progress(f"{NOTE}Checking a world model, then transferring its proof to the engine.", 0, None)
    model = Model.shipped("tank")
    checked = check(workspace, model, progress=progress)
    yield Step("check", "Checked a world model's rules against the run.", str(checked), checked.verdict == "holds")
    moved = transfer(workspace, model, sealed.id, progress=progress)
    yield Step("transfer", "Transferred the model's proof to the engine.", str(moved), moved.verdict == "holds")

    progress(f"{NOTE}Injecting errors into the model.", 0, None)
    mutated = mutate(workspace, [(model, sealed.id)], Campaign(counts=(1,) * 6, baselines=False), progress)
    yield Step("mutate", "Injected one error of each class into the model.", str(mutated), mutated.verdict == "holds")

    progress(f"{NOTE}Trying the gate's forgeries of plays, then auditing everything.", 0, None)
    gated = gate(only=["plays"], progress=progress)
    said = f"{gated.rejected} of {gated.forgeries} forgeries were rejected, each for the expected reason."
    yield Step("gate", "Ran the gate's forgeries of plays.", said, all(case.passed for case in gated.cases))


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
