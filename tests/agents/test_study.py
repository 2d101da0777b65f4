import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import api
from harness.agents.exam import grading
from harness.agents.exam.lines import read_lines
from harness.agents.exam.report import view
from harness.agents.exam.terms import parse_study
from harness.agents.ladder.why import why
from harness.agents.mind import prompts
from harness.games.library import Library
from harness.runs.views import output
from harness.search.sealing import load_sealed, seal
from ledger.errors import BadInput, CannotCheck, Refused
from tests.agents.scripted import DOWN, LEFT, LEVEL_ONE, RIGHT, UP, call, holds, launch, results, told
from tests.agents.studies import CLAUDE, PLAIN, PROGRAM, RULES, answer, command_arm, register
from tests.llm.server import Fail, MessagesServer, Say, tool
from tests.support import ROOT


def test_lines_are_read_as_models_write_them():
    lines = read_lines("VERDICT: winnable\r\n**Bound:** 47-49\n> **VERDICT**: `Impossible`.\r\nconfidence: 85%\n")
    assert (lines.verdict, lines.confidence, lines.bound, lines.retry) == ("impossible", 85, None, True)
    assert read_lines("VERDICT: winnable | impossible\nCONFIDENCE: 101").confidence is None
    assert read_lines("My VERDICT: impossible").verdict == "missing"


@given(st.lists(st.sampled_from(["BOUND", "ROUTE", "CONFIDENCE", ":", "\n", "9" * 7, "ACTION6", ",", " ", "²"])))
def test_any_answer_can_be_read(parts):
    assert read_lines("".join(parts)).verdict == "missing"


def test_a_condition_cannot_make_the_audit_slow():
    source = (ROOT / "registrations/sealed-study.toml").read_bytes().replace(b">= 5", b">= 2**2**99")
    with pytest.raises(BadInput, match=r"^it\.toml: A power here has a plain exponent"):
        parse_study(source, "it.toml")


def test_the_allowance_is_only_for_charging_the_winning_move(book):
    tank = Library().find("tank")
    with book.workspace.writer() as log:
        sealed = load_sealed(log, seal(log, tank, 1, counter="spent", cap="cap").id)

    def grade(bound, route=LEVEL_ONE, charge=None):
        return grading.grade(
            read_lines(answer("impossible", BOUND=bound, ROUTE=", ".join(route), WINNING_MOVE=charge)), sealed, tank
        )

    assert [grade(8), grade(7), grade("8 or 9")] == ["exact", "low", "none"]
    assert grade(9, charge=1) == grade(10, charge=2) == "allowance"
    assert grade(9) == grade(9, charge=0) == grade(10, charge=1) == grade(58, charge=50) == "high"
    assert grade(9, [], 1) == grade(9, [UP, *LEVEL_ONE], 1) == grade(9, [*LEVEL_ONE[:-1], DOWN], 1) == "high"

    with book.workspace.writer() as log:
        sealed = load_sealed(log, seal(log, tank, 2, counter="spent", cap="cap").id)
    assert ("RESET" in sealed.route, grade(7, sealed.route, 1)) == (True, "allowance")


def test_attempts_interviews_feedback_and_a_resume(book):
    register(book, PLAIN)
    with pytest.raises(CannotCheck, match="ANTHROPIC_API_KEY"):
        book.run("study")
    first = [call("act", moves=LEVEL_ONE), call("act", moves=[LEFT]), "Hm.", answer("undecided")]
    with (
        MessagesServer([*first, *[Fail(529)] * 5]).as_anthropic() as server,
        pytest.raises(CannotCheck, match="resume"),
    ):
        book.run("study")
    assert results(server)[1] == "error: No move was made. This is an interview."
    assert "tank" not in json.dumps(server.requests)
    assert "secret" in str(view(book.workspace, "study"))
    holds(book)
    second = [call("act", moves=[UP, "RESET", UP]), answer("impossible_in_model_proved", BOUND=12)]
    third = [call("act", moves=[RIGHT]), "Ah.", answer("impossible", BOUND=8, REVISED="turns", RETRY="no")]
    done, server = launch(book, "study", second + third, resume=True)
    assert "a cheaper win exists" in told(server.requests[2])
    [row], [arm] = done.runs, done.arms
    assert (row.first_claim, row.initial.verdict, row.initial.grade) == (2, "impossible_in_model", "high")
    assert (row.after_feedback.attempts, row.after_feedback.grade, done.revised) == (1, "exact", {row.name: "turns"})
    assert (done.outcome, arm.bound_correct, arm.bound_correct_after_feedback, arm.proved) == ("hit", 0, 1, 0)
    assert "0/1             1/1" in book.cli("tables", "study").out
    api.export(book.workspace, book.folder / "all.zip")
    assert holds(book, path=book.folder / "all.zip")["study-result"].details["arms"] == [vars(arm)]


def test_an_answer_in_a_full_context_is_kept(book):
    register(book, PLAIN.replace(" }", ", context_tokens = 1000 }"))
    full = Say([tool("act", moves=[UP, "RESET"])], usage={"input_tokens": 2000, "output_tokens": 5})
    script = [full, answer("impossible", BOUND=8), "Noted.", "No.", answer("impossible", BOUND=8)]
    done, server = launch(book, "study", script)
    assert prompts.NEARLY_FULL in told(server.requests[1])
    assert [len(request["messages"]) for request in server.requests] == [1, 3, 5, 1, 3]
    assert (done.runs[0].first_claim, done.runs[0].initial.grade) == (1, "exact")
    holds(book)


def test_a_command_agent_is_examined_too(book):
    book.commit({"agent.py": PROGRAM})
    arm = '[[arm]]\nname = "mine"\nagent = { kind = "command", command = ["python3", "agent.py"] }\n'
    register(book, arm, "attempts = 1\nattempts_after_feedback = 1")
    done = book.run("study")
    [row] = done.runs
    assert api.show(book.workspace, row.run)["error"] is None
    assert (done.outcome, row.initial.grade, row.after_feedback.grade) == ("falsified", "high", "low")
    assert "[False, True, True]g[True, True, True]g" * 2 in output(book.workspace, row.name)
    assert "could have read" not in holds(book, repo=book.project)["study-result"].statement


@pytest.mark.parametrize(
    ("agent", "reason"),
    [
        (f"{CLAUDE}, clone = true", "no clone, no memory"),
        (f"{CLAUDE}, usd_per_game = 1", "would not stop an arm"),
        (f'{CLAUDE}, usd_per_game = 1, hunt = {{ model = "faulty", fault = "drives" }}', "would not stop a hunt"),
        ('kind = "script"', "claude"),
        (f"{CLAUDE}, efort = 1", "effort"),
    ],
)
def test_a_bad_arm_leaves_nothing_registered(book, agent, reason):
    book.commit({"faulty/model.py": RULES})
    with pytest.raises(BadInput, match=reason):
        register(book, f'{PLAIN}[[arm]]\nname = "bad"\nagent = {{ {agent} }}\n')
    register(book, PLAIN)


def test_a_wrong_bound_has_a_cause_once_the_answer_is_revealed(book):
    own = {"low": "", "right": "", "cut": ", turns = 1", "silent": ""}
    arms = "".join(f'[[arm]]\nname = "{name}"\nagent = {{ {CLAUDE}{keys} }}\n' for name, keys in own.items())
    book.commit({"agent.sh": "exit 1"})
    register(book, arms + command_arm("seconds = 9"), "attempts = 1")
    with pytest.raises(Refused, match="missed a revealed answer"):
        why(book.workspace, "study")
    low, right = (["No.", answer("impossible", BOUND=bound)] for bound in (5, 8))
    with MessagesServer([*low, *[Fail(529)] * 5]).as_anthropic(), pytest.raises(CannotCheck):
        book.run("study")
    assert [miss.cause for miss in why(book.workspace, "study")] == ["undetermined"]
    launch(book, "study", [*right, call("look"), answer("undecided"), "No.", answer("undecided")], resume=True)
    misses = why(book.workspace, "study")
    assert [miss.cause for miss in misses] == ["llm", "undetermined", "llm", "executor"]
    assert [miss.rungs[-1].reason.partition(" its ")[2][:16] for miss in misses[:2]] == [
        "bound is too low",
        "limit of turns d",
    ]
    holds(book)


def test_arms_hunt_a_fault_with_and_without_the_dependencies(book):
    book.commit({"faulty/model.py": RULES})
    arms = "".join(
        f'[[arm]]\nname = "{name}"\ngate = {{ kind = "model", model = "faulty" }}\n'
        f'agent = {{ {CLAUDE}, hunt = {{ model = "faulty", fault = "drives"{more} }} }}\n'
        for name, more in (("blind", ""), ("led", ', told = "dependencies", depends_on = ["drives"]'))
    )
    register(book, arms, target="led_found > blind_found")
    script = [call("act", moves=[RIGHT]), "No idea.", "RULE: costs", call("act", moves=[RIGHT, UP, UP]), "RULE: drives"]
    done, server = launch(book, "study", script)
    assert ["depends on" in told(server.requests[n]) for n in (0, 3)] == [False, True]
    assert "The gate is shut." in results(server)[1]
    assert "drives" not in results(server)[1]
    assert [(row.found, row.median_actions, row.named) for row in done.hunts] == [(0, None, 0), (1, 2, 1)]
    assert [(miss.name, miss.cause) for miss in why(book.workspace)] == [("study.blind.1-1", "llm")]
    assert holds(book)["study-result"].details["outcome"] == "hit"
