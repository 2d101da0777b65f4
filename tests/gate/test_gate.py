import ast
import inspect
import shutil
from importlib import import_module
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness.audit.case import examiner_kinds
from harness.executor import LocalProcesses, Lost, Task
from harness.gate import cases, reports
from harness.gate.fixture import Stage
from harness.gate.runner import fixtures, gate, unseen_changes
from ledger.checks import Integrity
from ledger.errors import BadInput, Check
from tests.support import ROOT, route

pytestmark = pytest.mark.xdist_group("gate")

NOT_IN_AN_AUDIT = {Integrity.PROOF}
"""An audit has the whole log, so it needs no Merkle proof. The published vectors test this check."""


@pytest.fixture(scope="module")
def result():
    return gate(sweep=True)


@pytest.fixture(scope="module")
def stages(tmp_path_factory):
    built = {}

    def stage(fixture):
        if fixture.name not in built:
            fixture.build(built.setdefault(fixture.name, Stage(tmp_path_factory.mktemp("gate") / fixture.name)))
        return built[fixture.name]

    return stage


def test_the_gate_passes(result):
    assert [(case.name, case.found, case.reason) for case in result.cases if not case.passed] == []
    assert result.rejected == result.forgeries >= 40
    assert result.sweep_caught == result.swept > 200


@pytest.mark.parametrize("name", [fixture.name for fixture in fixtures() if not fixture.slow])
def test_the_results_are_the_pinned_ones(result, data_regression, name):
    found = {case.name: case.found for case in result.cases if case.fixture == name and case.role != "sweep"}
    data_regression.check(found, basename=name)


def test_the_changes_that_need_an_anchor_are_the_documented_ones():
    page = (ROOT / "docs/gate.md").read_text()
    assert [label for label in sorted(unseen_changes()) if f"`{label}`" not in page] == []


def test_every_receipt_kind_is_forged(result):
    swept = {case.description.removeprefix("drop ") for case in result.cases if case.role == "sweep"}
    kinds = {kind.kind().partition("/")[0] for examiner in examiner_kinds() for kind in examiner.tables.values()}
    slow = " ".join(inspect.getsource(inspect.getmodule(fixture.build)) for fixture in fixtures() if fixture.slow)
    assert {kind for kind in kinds - swept if f'("{kind}"' not in slow} == set()


def all_checks():
    for path in [*ROOT.glob("harness/**/*.py"), *ROOT.glob("ledger/**/*.py")]:
        if "(Check):" in path.read_text():
            import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
    return [check for family in Check.__subclasses__() for check in family if check not in NOT_IN_AN_AUDIT]


def test_every_check_has_a_forgery_and_a_name_of_its_own():
    forged = {forgery.check for fixture in fixtures() for forgery in fixture.forgeries}
    assert [check for check in all_checks() if check not in forged] == []
    assert len(set(all_checks())) == len(all_checks())


def switched_off(is_off, fixture, stage, forgeries):
    """In a worker: whether the gate still passes while the chosen calls of `fail` do nothing."""
    real = Check.fail

    def fail(check, message):
        caller = inspect.currentframe().f_back
        if not is_off(check, (caller.f_code.co_filename, caller.f_lineno)):
            real(check, message)

    Check.fail = fail
    try:
        return all(cases.try_forgery(cases.planned(fixture.name, f), stage, f).passed for f in forgeries)
    except Exception:
        return False
    finally:
        Check.fail = real


def survivors(trials):
    results = dict(LocalProcesses().run([Task(trial, 600) for trial in trials.values()]))
    assert not any(isinstance(result, Lost) for result in results.values())
    return [name for index, name in enumerate(trials) if results[index]]


@pytest.mark.parametrize("slow", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_switching_off_any_check_fails_the_gate(stages, slow):
    trials = {}
    for fixture in (fixture for fixture in fixtures() if fixture.slow == slow):
        for check in {forgery.check for forgery in fixture.forgeries} - {None, *trials}:
            arguments = (fixture, stages(fixture), [f for f in fixture.forgeries if f.check == check])
            trials[check] = lambda check=check, rest=arguments: switched_off(lambda c, _: c == check, *rest)
    assert trials
    assert survivors(trials) == []


CORE = (
    "runs/state.py",
    "runs/registry.py",
    "runs/frozen.py",
    "runs/replay.py",
    "audit/plays.py",
    "audit/kinds/runs.py",
)


def test_switching_off_any_single_line_of_the_core_fails_the_gate(stages):
    """Stronger than by name, since one check can be made in several places."""
    trials = {}
    for path in (ROOT / "harness" / name for name in CORE):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "fail":
                name, site = node.func.value.attr, (str(path), node.lineno)
                work = [(f, stages(f), chosen) for f in fixtures() if not f.slow and (chosen := forgeries_of(f, name))]
                trials[site] = lambda site=site, work=work: all(
                    switched_off(lambda _, at: at == site, *w) for w in work
                )
    assert len(trials) > 25
    trials["nothing"] = lambda: all(switched_off(lambda *_: False, *w) for w in work)
    assert survivors(trials) == ["nothing"]


def forgeries_of(fixture, check_name):
    return [forgery for forgery in fixture.forgeries if forgery.check and forgery.check.name == check_name]


def test_a_users_own_fixtures(book):
    book.play("first", {"glow": route("glow")[:2]})
    own = book.folder / "own"
    shutil.copytree(book.workspace.ledger, own / "honest/first")
    forge = book.forge()
    forge.one("end")["score"] = "100/1"
    forge.write(own / "forged/summary/raised")
    forge.write(own / "forged/replay/wrong<reason>")
    ran = book.cli("gate", "--only", "raised-score", "--fixtures", own, "--junit", own / "gate.xml", "--json")
    assert (ran.status, [ran.json[key] for key in ("forgeries", "rejected", "honest", "accepted")]) == (1, [3, 2, 2, 2])
    failed = [test.get("name") for test in ElementTree.parse(own / "gate.xml").iter("testcase") if len(test)]
    assert failed == ["wrong<reason>"]
    with pytest.raises(BadInput, match="has no evidence"):
        gate(own=Path(own / "honest/first/cache"))


def test_the_ci_snippet_is_a_workflow_that_enables_the_sandbox():
    yaml = pytest.importorskip("yaml")
    steps = [step.get("run", "") for step in yaml.safe_load(reports.ci_snippet())["jobs"]["audit"]["steps"]]
    assert any("apparmor_restrict_unprivileged_userns=0" in step for step in steps)
    assert "proofbook gate --junit gate.xml" in steps
