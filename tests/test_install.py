"""The product as users get it: installed outside the checkout."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT

UV = Path(sys.executable).with_name("uv")

pytestmark = pytest.mark.xdist_group("install")


def call(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    call(UV, "build", "--wheel", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def python(version):
    for candidate in (sys.executable, shutil.which(f"python{version}"), shutil.which("python3")):
        if candidate and subprocess.run([candidate, "-V"], capture_output=True).stdout.startswith(
            b"Python %b." % version.encode()
        ):
            return candidate
    pytest.skip(f"Python {version} is not installed")


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize("version", ["3.11", "3.12"])
def test_the_demo_runs_from_an_install(wheel, tmp_path, version, source):
    call(UV, "venv", "--python", python(version), tmp_path / "venv")
    wanted = (
        wheel
        if source == "wheel"
        else f"proofbook @ git+file://{ROOT}@{call('git', 'rev-parse', 'HEAD', cwd=ROOT).strip()}"
    )
    call(UV, "pip", "install", "--python", tmp_path / "venv", wanted, cwd=tmp_path)
    demo = json.loads(call(tmp_path / "venv/bin/proofbook", "demo", "--json", cwd=tmp_path))
    assert (demo["run"]["outcome"], demo["audit"]["verdict"]) == ("hit", "holds")
    assert demo["forgery"]["found"] == "rejected (replay)"
    assert (tmp_path / demo["bundle"]).is_file()
