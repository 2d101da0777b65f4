import importlib.util
import subprocess

import pytest

from tests.support import PROOFBOOK, proofbook


def test_doctor_says_what_is_missing_and_fetches_nothing(tmp_path):
    env = {"XDG_CACHE_HOME": str(tmp_path), "PROOFBOOK_LEAN": "", "ANTHROPIC_API_KEY": "made-up-secret"}
    ran = proofbook("doctor", "--json", cwd=tmp_path, env=env)
    parts = {part["name"]: part for part in ran.json["parts"]}
    assert (ran.status, list(tmp_path.iterdir()), "made-up-secret" in ran.out) == (0, [], False)
    assert [parts[name]["present"] for name in ("git", "Lean", "Anthropic key", "ARC key")] == [True, False] * 2
    assert "776 MB" in parts["Lean"]["detail"]
    assert "certify" in parts["Lean"]["enables"]
    assert parts["Ray"]["present"] == bool(importlib.util.find_spec("ray"))


def test_install_fails_if_a_tool_does_not_work(tmp_path):
    ran = proofbook("doctor", "--install", cwd=tmp_path, env={"PROOFBOOK_LEAN": str(tmp_path)})
    assert ran.status == 3
    assert "missing  Lean           Cannot run" in ran.out
    assert "ok       engine         arcengine 0.9.3" in ran.out


def test_bash_completes_a_command_and_a_registrations_name(book):
    def completed(*words):
        script = (
            f'eval "$({PROOFBOOK} completion bash)"; COMP_WORDS=(proofbook "$@"); COMP_CWORD=$#; '
            f'_proofbook_completion {PROOFBOOK}; echo "${{COMPREPLY[@]}}"'
        )
        done = subprocess.run(["bash", "-c", script, "bash", *words], cwd=book.folder, capture_output=True, text=True)
        return (done.stdout + done.stderr).strip()

    assert (completed("doct"), completed("run", "fi")) == ("doctor", "")
    book.script("first", {"glow": ["ACTION1"]})
    assert completed("run", "fi") == "first"


def test_the_demo_ends_with_its_report(tmp_path):
    last = proofbook("demo", cwd=tmp_path).out.splitlines()[-1]
    assert last == f"Open the report: {tmp_path / 'proofbook-demo' / 'report.html'}"
    assert "claims hold." in (tmp_path / "proofbook-demo" / "report.html").read_text()


@pytest.mark.slow
def test_the_full_demo_tells_the_whole_story(tmp_path):
    made = proofbook("demo", "--full", "--json", cwd=tmp_path).json
    assert [step["name"] for step in made["steps"]] == ["seal", "certify", "check", "transfer", "mutate", "gate"]
    assert (made["passed"], made["verdict"]) == (True, "holds")
    text = (tmp_path / made["report"]).read_text()
    assert all(words in text for words in ("Sealed bounds", "Sufficient cover", "vacuous statement"))
