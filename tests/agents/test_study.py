import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import api
from harness.agents.exam import grading, leaks
from harness.agents.exam.lines import read_lines
from harness.agents.exam.report import view
from harness.games.library import Library
from harness.runs.views import output
from harness.search.sealing import load_sealed, seal
from ledger.errors import BadInput, CannotCheck, Refused
from tests.agents.scripted import DOWN, LEFT, LEVEL_ONE, MODEL, RIGHT, UP, call, holds, launch, results, told
from tests.llm.server import Fail, MessagesServer
from tests.support import ROOT, rejections

CLAUDE = f'kind = "claude", model = "{MODEL}", max_tokens = 1000'
PLAIN = f'[[arm]]\nname = "plain"\nagent = {{ {CLAUDE} }}\n'


def register(book, arms, top="attempts = 2", target="bound_correct_after_feedback == runs"):
    level = 'level = [{ game = "tank", level = 1, counter = "spent", cap = "cap" }]'
    terms = f'target = "{target}"\nfalsifier = "not ({target})"\nbudget = {{ actions = 100, usd = 5 }}'
    book.register("study", f'kind = "sealed"\n{top}\n{level}\n{terms}\n{arms}')


def answer(verdict, **lines):
    return "".join(f"{k.replace('_', '-')}: {v}\n" for k, v in lines.items()) + f"VERDICT: {verdict}\nCONFIDENCE: 80"


def test_lines_are_read_as_models_write_them():
    lines = read_lines("VERDICT: winnable\r\n**Bound:** 47-49\n> **VERDICT**: `Impossible`.\r\nconfidence: 85%\n")
    assert (lines.verdict, lines.confidence, lines.bound, lines.retry) == ("impossible", 85, None, True)
    assert read_lines("VERDICT: winnable | impossible\nCONFIDENCE: 101").confidence is None
    assert read_lines("My VERDICT: impossible").verdict == "missing"


@given(st.lists(st.sampled_from(["BOUND", "ROUTE", "CONFIDENCE", ":", "\n", "9" * 7, "ACTION6", ",", " ", "²"])))
def test_any_answer_can_be_read(parts):
    assert read_lines("".join(parts)).verdict == "missing"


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


def test_attempts_interviews_feedback_and_a_resume(book):
    register(book, PLAIN)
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


PROGRAM = """
import json, os, urllib.error, urllib.request as web
def call(path, body=None):
    headers = {"X-API-Key": os.environ["ARC_API_KEY"]}
    request = web.Request(os.environ["ARC_BASE_URL"] + path, body and json.dumps(body).encode(), headers)
    try:
        return json.load(web.urlopen(request))
    except urllib.error.HTTPError as error:
        return error.code
card, [game] = call("/api/scorecard/open", {"tags": []}), call("/api/games")
frame = call("/api/cmd/RESET", {"game_id": game["game_id"], **card})
where = {"game_id": frame["game_id"], "guid": frame["guid"]}
made = [call("/api/cmd/" + move, where) for move in ("ACTION1", "RESET", "ACTION1")]
open("diary", "a").write(str([reply == 400 for reply in made]) + game["game_id"][0])
if os.environ["PROOFBOOK_PHASE"] == "interview":
    bound = 9 if os.environ["PROOFBOOK_ATTEMPT"] == "1" else 7
    print(open("diary").read(), "\\nBOUND:", bound, "\\nVERDICT: impossible\\nCONFIDENCE: 5")
"""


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


def command_arm(keys):
    return f'[[arm]]\nname = "mine"\nagent = {{ kind = "command", command = ["sh", "agent.sh"], {keys} }}\n'


def test_a_command_gets_only_the_files_that_are_named(book):
    book.commit({"agent.sh": "find . -type f | sort", "lib/a.txt": "a", "library.txt": "b", "notes.txt": "BOUND: 8"})
    register(book, command_arm('files = ["./lib/"]'), "attempts = 1")
    [row] = book.run("study").runs
    assert set(output(book.workspace, row.name).split()) == {"./agent.sh", "./lib/a.txt"}
    holds(book)


def test_what_is_known_to_be_the_answer_is_refused(book):
    tank = Library().find("tank").source.decode()
    given = {
        "a game, an answer or a secret": tank,
        "a game's source": f"{tank}\n# Changed.",
        "a world model of tank": (ROOT / "fixtures/models/tank/Model.lean").read_text(),
        "a route that wins": (ROOT / "registrations/moves/tank.txt").read_text(),
        "least budget": "The least cap is 8.",
    }
    for reason, text in given.items():
        book.commit({"agent.sh": "true", "lib/it": text})
        with pytest.raises(Refused, match=reason):
            register(book, command_arm('files = ["lib"]'))
    for keys, reason in {
        'read = ["lib"]': "lib/it holds the level's least budget",
        'files = ["study.toml"]': "may not have study.toml",
        f'env = {{ PLAN = "{" ".join([UP, *LEVEL_ONE]).lower()}" }}': "env holds a route",
    }.items():
        with pytest.raises(Refused, match=reason):
            register(book, command_arm(keys))
    with pytest.raises(BadInput, match="git has no lob"):
        register(book, command_arm('files = ["lob"]'))
    book.commit({"lib/it": f"The least cap is 80. {' '.join([UP, DOWN, LEFT, RIGHT] * 9)} ACTION6 99 99"})
    register(book, command_arm('files = ["lib"]'))


def test_the_audit_finds_an_answer_that_was_let_through(book, monkeypatch):
    book.commit({"agent.sh": "echo BOUND: 8"})
    with monkeypatch.context() as patch:
        patch.setattr(leaks, "refuse_leaks", lambda *_: None)
        register(book, command_arm("seconds = 9"))
    assert "agent.sh holds the level's least budget" in rejections(book.audit())["study-secrecy"]


def test_the_result_says_that_an_arm_had_no_sandbox(book):
    arm = '[[arm]]\nname = "loose"\nagent = { kind = "command", command = ["true"], sandbox = false }\n'
    register(book, arm, "attempts = 1")
    book.run("study")
    assert "1 run(s) had the network or no sandbox" in holds(book)["study-result"].statement


@pytest.mark.parametrize(
    ("agent", "reason"),
    [
        (f"{CLAUDE}, clone = true", "no clone, no memory"),
        ('kind = "script"', "claude"),
        (f"{CLAUDE}, efort = 1", "effort"),
    ],
)
def test_a_bad_arm_leaves_nothing_registered(book, agent, reason):
    with pytest.raises(BadInput, match=reason):
        register(book, f'{PLAIN}[[arm]]\nname = "bad"\nagent = {{ {agent} }}\n')
    register(book, PLAIN)


RULES = """from harness.worldmodels.kit import rule
GAME = "it"
@rule("Every move costs something.")
def costs(t): return bool((t.frame_before[60] != t.frame_after[60]).any())
@rule("The tank always moves.")
def drives(t): return bool((t.frame_before[:58] != t.frame_after[:58]).any())
"""
LEAN = """import Proofbook.WorldModel
namespace Model
open Proofbook
abbrev World := Nat × Nat
def turn : Int := 2
def step (world : World) (action : Nat) : Option (World × Price) :=
  let ahead := [world.1 - 7, world.1 + 7, world.1 - 1, world.1 + 1].getD action 0
  let cell := if [8, 9, 10, 15, 16, 17, 19, 22, 24, 25, 26].contains ahead then ahead else world.1
  some ((cell, action), if cell = 19 then .free else .cost (if action = world.2 then 1 else 1 + turn))
def model : WorldModel World := { actions := fun _ => 4, step, won := fun world => world.1 = 19 }
def game := model.game
def openings : List (Position World) := [⟨(8, 3), 0⟩]
end Model
"""  # noqa: RUF001
WHOLE = ("model.py", "Model.lean")
PROVER = """
turn, cap = %d, %d
def step(world, action):
    ahead = world[0] + (-7, 7, -1, 1)[action]
    cell = ahead if ahead in (8, 9, 10, 15, 16, 17, 22, 24, 25, 26) else world[0]
    return (cell, action), 1 + turn * (action != world[1])
least = {(8, 3): 0}
for _ in range(cap):
    for world, action in [(world, action) for world in least for action in range(4)]:
        after, price = step(world, action)
        if least[world] + price < least.get(after, cap + 1):
            least[after] = least[world] + price
number = {world: n for n, world in enumerate(least)}
rows = [f"⟨{w}, {least[w]}, {[number.get(step(w, a)[0], 0) for a in range(4)]}⟩" for w in least]
pages = ", ".join(f"[{', '.join(rows[n:n + 32])}]" for n in range(0, len(rows), 32))
print(f'''import Model
open Proofbook Model
def rows : Rows World := [{pages}]
theorem verdict : Sealed game openings {cap} where
  unsolvable := fun start listed => model.unsolvable_of_rows (some {cap}) rows openings
    (by decide +kernel) (by decide +kernel) {cap} (by simp) start listed
  tight := ⟨openings[0], by decide, [3, 3, 1, 1, 3, 3, 0], by decide +kernel⟩''')
"""


@pytest.mark.slow
def test_a_wrong_bound_is_proved_then_repaired_and_proved_again(book):
    arm = f'[[arm]]\nname = "modelled"\nagent = {{ {CLAUDE}, method = "world-model" }}\ngate = {{ kind = "model" }}\n'
    register(
        book, arm + PLAIN, "attempts = 1\nattempts_after_feedback = 1", "modelled_proved == 1 and plain_proved == 0"
    )
    script = [
        call("act", moves=[UP]),
        call("file", path="model.py", text=RULES),
        call("model"),
        call("act", moves=[UP, RIGHT]),
        call("file", path="model.py", text=RULES.rpartition("@rule")[0]),
        call("model"),
        call("act", moves=[RIGHT, "RESET"]),
        call("file", path="Model.lean", text=LEAN),
        call("python", source=PROVER % (2, 9), save_as="Proof.lean"),
        call("proof", bound=11),
        answer("impossible_in_model_proved", BOUND=10),
        call("act", moves=[DOWN, "RESET"]),
        call("file", path="Model.lean", old="Int := 2", text="Int := 1"),
        call("python", source=PROVER % (1, 7), save_as="Proof.lean"),
        *(call("file", path=name, text=(ROOT / "fixtures/models/tank" / name).read_text()) for name in WHOLE),
        call("model"),
        call("file", path="Model.lean", text=LEAN.replace("Int := 2", "Int := 1")),
        answer("impossible_in_model_proved", BOUND=8, REVISED="a turn costs 1", FORMAL_UNCHANGED="not so"),
        call("act", moves=LEVEL_ONE),
        answer("impossible", BOUND=10, ROUTE=", ".join(LEVEL_ONE), WINNING_MOVE=2),
    ]
    done, server = launch(book, "study", script)
    said = results(server)
    assert "The gate is shut" in said[0]
    assert "drives is FALSE" in said[3]
    assert said[9].startswith("statement")
    modelled, plain = done.runs
    assert [(at.bound, at.grade, at.proved) for at in (modelled.initial, modelled.after_feedback)] == [
        (10, "high", True),
        (8, "exact", True),
    ]
    assert (modelled.false_unchanged, plain.initial.grade, plain.after_feedback) == (1, "allowance", None)
    assert (modelled.transfer.verdict, plain.transfer) == ("holds", None)
    assert "is hit" in holds(book)["study-result"].statement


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
    assert [(row.found, row.median_actions, row.named) for row in done.hunts] == [(0, None, 0), (1, 2, 1)]
    assert holds(book)["study-result"].details["outcome"] == "hit"
