"""An agent's own world models: their proofs and their simplifications."""

import json
import random

import pytest

from harness.agents.body import code
from harness.agents.body.transitions import Played, chained
from harness.agents.exam import formal
from harness.agents.exam.grounding import Grounding
from harness.agents.exam.report import view
from harness.agents.ladder.why import why
from harness.agents.mind import workshop
from harness.games.library import Library
from harness.games.player import Player
from harness.gate.forgeries.exams import prover
from harness.search.sealing import load_sealed, seal
from harness.worldmodels.folder import Model
from harness.worldmodels.formal import Prover
from harness.worldmodels.running import Sandboxed
from ledger.errors import CannotCheck, Refused
from tests.agents.scripted import DOWN, LEFT, LEVEL_ONE, RIGHT, UP, call, holds, launch, play, results
from tests.agents.studies import CLAUDE, PLAIN, PROGRAM, RULES, answer, command_arm, register
from tests.support import ROOT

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
