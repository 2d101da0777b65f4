"""Evidence that an earlier proofbook wrote still holds. `python -m tests.audit.test_stored` stores what is missing."""

import tempfile
from pathlib import Path

import pytest

from harness import api
from harness.audit.case import examiner_kinds
from harness.gate.fixture import Stage
from harness.gate.runner import fixtures
from harness.runs.workspace import Workspace
from tests.support import ROOT

STORED = ROOT / "fixtures/formats"
KINDS = [kind for examiner in examiner_kinds() for kind in examiner.tables.values()]
SLOW = {fixture.name for fixture in fixtures() if fixture.slow}


def bundles():
    for path in sorted(STORED.glob("*.zip")):
        yield pytest.param(path, id=path.stem, marks=[pytest.mark.slow] * (path.stem.rpartition("-")[0] in SLOW))


@pytest.mark.parametrize("path", list(bundles()))
def test_it_still_holds(path):
    report = api.audit(path, api.Options(accept_games=True))
    assert [(claim.id, claim.reason) for claim in report.claims if claim.verdict != "holds"] == []


def kinds_in(path):
    with Workspace(path).reader() as log:
        return {entry.receipt.kind() for entry in log.entries(*KINDS)}


def missing():
    stored = set().union(*map(kinds_in, STORED.glob("*.zip")))
    return {kind.kind() for kind in KINDS} - stored


def test_every_receipt_kind_is_stored():
    assert missing() == set()


if __name__ == "__main__":
    pytest.MonkeyPatch().setattr("harness.audit.export.anchor", lambda log: None)  # A fixture's witness has stopped.
    for fixture in sorted(fixtures(), key=lambda fixture: fixture.slow):
        with tempfile.TemporaryDirectory() as scratch:
            fixture.build(stage := Stage(Path(scratch) / "stage"))
            made = api.export(stage.workspace, Path(scratch) / "made.zip", with_games=True).path
            if kinds_in(made) & missing():
                number = 1 + len(list(STORED.glob(f"{fixture.name}-[0-9]*.zip")))
                (STORED / f"{fixture.name}-{number}.zip").write_bytes(made.read_bytes())
