"""The documented commands, run as they are printed."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import PROOFBOOK, ROOT

pytestmark = pytest.mark.xdist_group("guides")

_AUTHOR = {f"GIT_{role}_{key}": "a@localhost" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}


def blocks(page, language="sh"):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert found
    return "".join(found)


def shell(script, folder):
    path = f"{Path(PROOFBOOK).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | _AUTHOR | {"PATH": path, "GIT_CONFIG_GLOBAL": os.devnull}
    done = subprocess.run(["bash", "-euxc", script], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def operator(tmp_path_factory):
    """The operator's folder at the end of their guide."""
    folder = tmp_path_factory.mktemp("operator")
    assert re.search(r"whole-game +falsified", shell(blocks("docs/operator.md"), folder))
    return folder


def test_the_readmes_commands_work_in_an_empty_folder(tmp_path):
    script = "".join(line for line in blocks("README.md").splitlines(True) if line.startswith("proofbook "))
    assert "Verdict: holds" in shell(script, tmp_path)
    assert shell("git status --porcelain; proofbook init", tmp_path).startswith("Nothing to add.")


def test_the_auditor_needs_only_the_bundle_and_the_public_key(operator, tmp_path):
    for name in ("evidence.zip", "log.key"):
        shutil.copy(operator / name, tmp_path)
    said = shell(f"export XDG_CONFIG_HOME={tmp_path}/empty\n{blocks('docs/auditor.md')}", tmp_path)
    assert "It extends 1 kept checkpoint." in said
    assert "whole-game,falsified" in (tmp_path / "runs.csv").read_text()


def test_the_job_for_ci_passes_and_leaves_the_tree_clean(operator, tmp_path):
    shutil.copytree(operator, folder := tmp_path / "repository")
    # The gate's own tests run all of it.
    shell(blocks("docs/ci.md").replace("gate --junit", "gate --only dropped-action --junit"), folder)
    assert "Runs: 1 hit, 1 falsified." in (folder / "summary.md").read_text()
    assert shell("git status --porcelain", folder) == ""


def test_the_reports_page(operator, tmp_path):
    shutil.copytree(operator, folder := tmp_path / "repository")
    shell("".join(line for line in blocks("docs/report.md").splitlines(True) if "--live" not in line), folder)
    assert all((folder / name).stat().st_size for name in ("r.html", "summary.md", "runs.csv", "actions.parquet"))


def test_the_python_examples(tmp_path):
    (tmp_path / "examples.py").write_text(blocks("docs/commands.md", "python"))
    said = shell(f"mkdir work; cd work; proofbook init; {sys.executable} ../examples.py", tmp_path)
    assert said.splitlines()[-2:] == ["hit holds", "2"]
