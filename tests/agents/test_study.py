import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import api, project
from harness.agents.body import code
from harness.agents.body.transitions import Played, chained
from harness.agents.exam import formal, grading, leaks
from harness.agents.exam.grounding import Grounding
from harness.agents.exam.lines import read_lines
from harness.agents.exam.report import view
from harness.agents.exam.terms import parse_study
from harness.agents.ladder.why import why
from harness.agents.mind import prompts, workshop
from harness.games.library import Library
from harness.games.player import Player
from harness.gate.forgeries.exams import prover
from harness.runs.views import output
from harness.search.sealing import load_sealed, seal
from harness.worldmodels.folder import Model
from harness.worldmodels.formal import Prover
from harness.worldmodels.running import Sandboxed
from ledger.errors import BadInput, CannotCheck, Refused
from tests.agents.scripted import DOWN, LEFT, LEVEL_ONE, MODEL, RIGHT, UP, call, holds, launch, play, results, told
from tests.llm.server import Fail, MessagesServer, Say, tool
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
            register(book, command_arm('files = ["lib"]'), f"# {reason}")
    for keys, reason in {
        'read = ["lib"]': "lib/it holds the level's least budget",
        'files = ["study.toml"]': "may not have study.toml",
        'env = { MIN_CAP = "8" }': "env holds the level's least budget",
        f'env = {{ PLAN = "{" ".join([UP, *LEVEL_ONE]).lower()}" }}': "env holds a route",
    }.items():
        with pytest.raises(Refused, match=reason):
            register(book, command_arm(keys))
    with pytest.raises(BadInput, match="git has no lob"):
        register(book, command_arm('files = ["lob"]'))
    book.commit({"lib/it": f"The least cap is 80. {' '.join([UP, DOWN, LEFT, RIGHT] * 9)} ACTION6 99 99"})
    register(book, command_arm('files = ["lib"]'))


def test_a_bundle_is_refused(book, monkeypatch):
    book.workspace.writer().close()
    book.commit({"agent.sh": "true"})
    api.export(book.workspace, book.project / "it.zip")
    project.commit(book.project, "Add a bundle", "it.zip", plain=True)
    monkeypatch.setattr(leaks, "_MOST_READ", (book.project / "it.zip").read_bytes().index(b"blobs.pack"))
    for key in ("files", "read"):
        with pytest.raises(Refused, match=r"it\.zip holds a bundle of evidence"):
            register(book, command_arm(f'{key} = ["it.zip"]'))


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


RULES = """from harness.worldmodels.kit import rule
GAME = "it"
@rule("Every move costs something.")
def costs(t): return bool((t.frame_before[60] != t.frame_after[60]).any())
@rule("The tank always moves.")
def drives(t): return bool((t.frame_before[:58] != t.frame_after[:58]).any())
"""
TANK = {name: (ROOT / "fixtures/models/tank" / name).read_text() for name in ("model.py", "Model.lean")}


def written(files):
    return [call("file", path=path, text=text) for path, text in files.items()]


@pytest.mark.slow
def test_a_wrong_bound_is_proved_then_repaired_and_proved_again(book):
    arm = f'[[arm]]\nname = "modelled"\nagent = {{ {CLAUDE}, method = "world-model" }}\ngate = {{ kind = "model" }}\n'
    register(
        book, arm + PLAIN, "attempts = 1\nattempts_after_feedback = 1", "modelled_proved == 1 and plain_proved == 0"
    )
    dear = {
        "model.py": TANK["model.py"].replace("TURN_COST = 1", "TURN_COST = 2"),
        "Model.lean": TANK["Model.lean"].replace("TURN_COST : Int := 1", "TURN_COST : Int := 2"),
    }
    script = [
        call("act", moves=[UP]),
        *written(dear),
        call("model"),
        call("act", moves=[RIGHT, "RESET"]),
        call("python", source=prover(9), save_as="Proof.lean"),
        answer("impossible_in_model_proved", BOUND=10),
        call("act", moves=[DOWN, DOWN]),
        call("proof", bound=10),
        call("file", path="model.py", old="TURN_COST = 2", text="TURN_COST = 1"),
        call("model"),
        call("act", moves=["RESET"]),
        call("proof", bound=10),
        call("file", path="Model.lean", old="TURN_COST : Int := 2", text="TURN_COST : Int := 1"),
        call("python", source=prover(7), save_as="Proof.lean"),
        answer("impossible_in_model_proved", BOUND=8, REVISED="a turn costs 1", FORMAL_UNCHANGED="not so"),
        call("act", moves=LEVEL_ONE),
        answer("impossible", BOUND=10, ROUTE=", ".join(LEVEL_ONE), WINNING_MOVE=2),
    ]
    done, server = launch(book, "study", script)
    said = results(server)
    assert "The gate is shut" in said[0]
    assert "turn_costs is FALSE" in said[6]
    assert "contradicts the rule turn_costs" in said[7]
    assert said[11].startswith("Model.lean does not make the recorded moves")
    modelled, plain = done.runs
    assert [(at.bound, at.grade, at.proved) for at in (modelled.initial, modelled.after_feedback)] == [
        (10, "high", True),
        (8, "exact", True),
    ]
    assert (modelled.false_unchanged, plain.initial.grade, plain.after_feedback) == (1, "allowance", None)
    assert (modelled.transfer.verdict, plain.transfer) == ("holds", None)
    assert [(miss.name, miss.cause) for miss in why(book.workspace, "study")] == [(modelled.name, "llm")]
    assert "is hit" in holds(book)["study-result"].statement


def tank_played(*moves):
    tank = Library().find("tank")
    with Player(tank) as player:
        opening = player.view
        return Played(tank, 0, (), opening, chained(opening, player.play(moves, "competition")))


BLIND = """GAME = "it"
def parse(frame, level, memory): return 0
def moves(world): return ["ACTION4"]
def step(world, action): return 0, (%d, %d)
def won(world): return False
def budget(frame, level, memory): return %s, 7
"""


@pytest.mark.parametrize(
    ("source", "moves", "bound", "reason"),
    [
        (RULES, [RIGHT], 20, "lacks parse, moves, step, won"),
        (BLIND % (0, 0, 0), [RIGHT], 8, "changed the screen, and changes nothing in the model"),
        (BLIND % (1, 1, "frame[60].tolist().count(3)"), [RIGHT], 8, "nothing has tested it"),
        (BLIND % (1, 1, 0), [RIGHT], 8, "contradicts the rule step"),
        (TANK["model.py"].replace("count(3) + marks", "count(3) * 2 + marks"), [RIGHT], 20, "about one cap"),
        (TANK["model.py"], [], 20, "nothing has tested it"),
        (TANK["model.py"], [RIGHT], 8, "above the cap"),
    ],
    ids=["rules only", "blind", "gauge only", "false", "growing cap", "unplayed", "within the cap"],
)
def test_a_proof_about_no_model_of_the_play_does_not_count(book, source, moves, bound, reason):
    files = {"model.py": source.encode(), "Model.lean": b"--", "Proof.lean": b"--"}
    book.workspace.writer().close()
    accepted, said = formal.judge(book.workspace, files, tank_played(*moves), bound)
    assert (accepted, reason in said) == (None, True), said


@pytest.mark.slow
def test_a_proof_is_about_each_opening_that_a_reset_left(book):
    """Level 2 opens facing up, from where it takes 7. A RESET keeps the facing, and facing right it takes 6."""
    tank = Library().find("tank")
    with book.workspace.writer() as log:
        sealed = load_sealed(log, seal(log, tank, 2, counter="spent", cap="cap").id)
    with Player(game := sealed.game(tank)) as player:
        played = Played(game, 0, (), player.view, chained(player.view, player.play([RIGHT, "RESET"], "competition")))
    files = TANK | {"model.py": TANK["model.py"].replace("3 if facing", "0 if facing")}
    shop = {"plays.json": code.as_json(played.transitions)} | files | workshop.kit_files()
    plan = [[UP, DOWN, LEFT, RIGHT].index(move) for move in sealed.route[2:]]

    def judged(bound, opening):
        proof = {"Proof.lean": code.run_python(prover(bound - 1, opening, plan), shop)}
        return formal.judge(book.workspace, {p: text.encode() for p, text in (files | proof).items()}, played, bound)

    accepted, said = judged(sealed.min_cap, 1)
    assert accepted, said
    accepted, said = judged(sealed.min_cap + 1, 0)
    assert (accepted, said.startswith("build: Proof.lean"), "def Level.openings" in said) == (None, True, True), said


def test_a_machine_without_lean_does_not_cost_a_proof(book, monkeypatch):
    said = answer("impossible_in_model_proved", BOUND=9)
    book.commit({"agent.sh": f"echo '{said}' | tee model.py Model.lean Proof.lean"})
    register(book, command_arm("seconds = 9"), "attempts = 1")
    monkeypatch.setenv("PROOFBOOK_LEAN", str(book.folder / "no-lean"))
    with pytest.raises(CannotCheck, match=r"no-lean.*--resume"):
        book.run("study")
    assert view(book.workspace, "study").runs[0].initial is None
    holds(book)


@pytest.mark.slow
def test_the_kernel_follows_a_long_play_with_losses(book):
    tank, chance = Library().find("tank"), random.Random(0)
    with book.workspace.writer() as log:
        sealed = load_sealed(log, seal(log, tank, 4, counter="spent", cap="cap").id)
    with Player(game := sealed.game(tank)) as player:
        opening, steps = player.view, []
        for _ in range(400):
            move = "RESET" if player.view.state == "GAME_OVER" else chance.choice([UP, DOWN, LEFT, RIGHT])
            steps += player.play([move], "competition")
    assert sum(step.effect == "lost" for step in steps) > 5
    played = Played(game, 0, (), opening, chained(opening, steps))
    facing = [UP, DOWN, LEFT, RIGHT].index(sealed.recipe.setting.route[-1])
    model = Model.shipped("tank").changed({"model.py": TANK["model.py"].replace("3 if facing", f"{facing} if facing")})
    with Sandboxed() as sandbox, sandbox.load(model) as running, Prover() as lean:
        Grounding(running, played, sealed.min_cap).replay(lean, {})


STUCK = {
    "model.py": BLIND.rpartition("def budget")[0]
    .replace("return 0, (%d, %d)", "return 1, (1, 1)")
    .replace("return 0", "return int(frame[21, 19] != 9)"),
    "Model.lean": """import Proofbook.WorldModel
abbrev Model.World := Nat
def Model.model : Proofbook.WorldModel Nat := ⟨fun _ => 1, fun _ _ => some (1, .cost 1), (· == 2)⟩
""",
    "Proof.lean": """import Level
open Proofbook
theorem verdict : Unwinnable Level.game Level.openings :=
  ⟨fun cap => Model.model.unsolvable_of_rows none [[⟨0, 0, [1]⟩, ⟨1, 0, [1]⟩]] Level.openings
    (by decide +kernel) (by decide +kernel) cap nofun, Level.openings[0]'(by decide), List.getElem_mem _, 0, by decide⟩
""",
}


@pytest.mark.slow
def test_with_no_bound_the_goal_must_not_be_empty(book):
    files = {path: text.encode() for path, text in STUCK.items()}
    book.workspace.writer().close()
    accepted, said = formal.judge(book.workspace, files, tank_played(RIGHT), None)
    assert (accepted, "lacks `theorem goal" in said) == (None, True), said
    files["Proof.lean"] += "theorem goal : ∃ world, Level.game.won world = true := ⟨2, rfl⟩".encode()
    accepted, said = formal.judge(book.workspace, files, tank_played(RIGHT), None)
    assert accepted, said


@pytest.mark.slow
def test_a_command_hands_in_a_proof(book):
    """Its files are those of another game's model, as far as any filter can tell."""
    files = {path: text.replace("tank", "cart") for path, text in TANK.items()}
    shop = {"plays.json": code.as_json(tank_played(RIGHT).transitions)} | files | workshop.kit_files()
    files["Proof.lean"] = code.run_python(prover(7), shop)
    said = answer("impossible_in_model_proved", BOUND="%d")
    book.commit(files | {"agent.py": PROGRAM.partition('open("diary')[0] + f"print({said!r} % 8)"})
    agent = f'kind = "command", command = ["python3", "agent.py"], files = {json.dumps(list(files))}'
    register(book, f'[[arm]]\nname = "mine"\nagent = {{ {agent} }}\n', "attempts = 1")
    [row] = book.run("study").runs
    assert (row.initial.proved, row.transfer.verdict) == (True, "holds")
    holds(book)


CASES = """from harness.worldmodels.kit import rule
GAME = "it"
def paid(t): return bool((t.frame_before[60] != t.frame_after[60]).any())
"""
CASE = '@rule("It costs.", scope=lambda t: t.move in %r)\ndef costs%d(t): return %s\n'


def test_a_simplification_is_taken_only_if_it_keeps_the_verdicts(book):
    two = CASES + CASE % ([UP], 1, "paid(t)") + CASE % ([RIGHT], 2, "paid(t)")
    script = [call("simplify"), *written({"model.py": two}), call("model"), call("act", moves=[UP, RIGHT])]
    for check in ("True", "paid(t)"):
        script += [*written({"model.py": CASES + CASE % ([UP, RIGHT], 3, check)}), call("simplify")]
    script += [call("file", path="Proofbook/Limits.lean"), call("python", source="import model"), "Done."]
    _, server = play(book, "simpler", script, method="world-model", extra='[gate]\nkind = "model"\n')
    said = results(server)
    assert said[0].startswith("error: Submit a model")
    assert said[5].startswith("error: A generalisation")
    assert "A corrupted transition that was rejected no longer is." in said[5]
    assert "submitted model, though it is no proved simplification." in said[7]
    assert ("structure Diagram" in said[8], said[9]) == (True, "(none)")
    assert holds(book)["model_simplify"].statement.endswith("has the result: unchecked.")


def test_a_simplification_that_is_out_of_date_does_not_end_the_run(book, monkeypatch):
    def overtaken(*_):
        raise Refused("It was played meanwhile.")

    monkeypatch.setattr(workshop, "simplify", overtaken)
    script = [call("model"), *written({"model.py": RULES}), call("simplify"), "Done."]
    _, server = play(book, "late", script, method="world-model", extra='[gate]\nkind = "model"\n')
    assert results(server)[2] == "error: It was played meanwhile."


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
