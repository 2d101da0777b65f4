"""The gate's results for a terminal, for reports/ and for CI."""

from collections.abc import Iterator
from xml.etree import ElementTree

from harness.data import data_folder
from harness.gate.runner import GateResult
from harness.markdown import table


def summary(result: GateResult) -> str:
    parts = [
        f"{result.rejected} of {result.forgeries} forgeries rejected for the expected reason",
        f"{result.accepted} of {result.honest} honest fixtures accepted",
    ]
    if result.doubtful:
        parts.append(f"{result.unchecked} of {result.doubtful} doubtful cases left unchecked")
    if result.swept:
        parts.append(f"{result.sweep_caught} of {result.swept} swept changes rejected")
    return "; ".join(parts) + "."


def terminal(result: GateResult) -> Iterator[str]:
    for case in result.cases:
        if not case.passed:
            yield f"FAILED {case.fixture}/{case.name}: expected {case.expected}, found {case.found}. {case.reason!r}"
        elif case.role != "sweep":
            needs = "" if case.anchor == "none" else f", given the {case.anchor}"
            yield f"ok     {case.fixture}/{case.name}: {case.found}{needs}"
    yield summary(result)


def markdown(result: GateResult) -> str:
    rows = []
    for case in result.cases:
        if case.role != "sweep" or not case.passed:
            needs = "" if case.anchor == "none" else case.anchor
            cells = (case.fixture, case.name, case.description, needs, case.found + " **FAILED**" * (not case.passed))
            rows.append(map(_cell, cells))
    cases = table(("Fixture", "Case", "What the forger does", "Needs", "Result"), rows)
    return f"# The gate\n\nWritten by `proofbook gate --report`.\n\n{summary(result)}\n\n{cases}\n"


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|").replace("<", "&lt;")


def junit(result: GateResult) -> str:
    failures = sum(not case.passed for case in result.cases)
    suite = ElementTree.Element(
        "testsuite", name="proofbook gate", tests=str(len(result.cases)), failures=str(failures)
    )
    for case in result.cases:
        test = ElementTree.SubElement(suite, "testcase", classname=f"{case.role}.{case.fixture}", name=_xml(case.name))
        if not case.passed:
            failure = ElementTree.SubElement(
                test, "failure", message=_xml(f"expected {case.expected}, found {case.found}")
            )
            failure.text = _xml(case.reason)
    ElementTree.indent(suite)
    return ElementTree.tostring(suite, encoding="unicode", xml_declaration=True) + "\n"


def _xml(text: str) -> str:
    """XML has no way to write most control characters."""
    return "".join(character if character.isprintable() else "?" for character in text)


def ci_snippet() -> str:
    return (data_folder("fixtures") / "github-actions.yml").read_text(encoding="utf-8").rstrip()
