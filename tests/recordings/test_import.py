import json
import random

import pytest

from harness import api
from harness.games.library import BUNDLED
from harness.gate.forge import Forge
from harness.imports.exporter import export_recordings
from harness.imports.importer import import_recordings
from harness.recordings import infer
from tests.recordings.samples import GLOW, TANK, WRITERS, only_play, save, toolkit, without_moves

STEPS = """
import random
from arcengine import ARCBaseGame, Camera, Level

class Step(ARCBaseGame):
    def __init__(self):
        super().__init__("step", [Level(), Level()], Camera(), available_actions=[1, 2, 3])
        self.secret = self.ticks = 0

    def step(self):
        action = self.action.id.value
        if action == 3:
            self.camera.background = {shown}
        elif action == 4 and self.ticks == 0:
            self.ticks, self.camera.background = 1, {flash}
            return
        elif action == 4:
            self.ticks, self.camera.background = 0, 9
        elif action in (1, 2):
            self.secret = action
        self.complete_action()
"""

DOTS = """
from arcengine import ARCBaseGame, Camera, Level, Sprite

class Dots(ARCBaseGame):
    def __init__(self):
        super().__init__("dots", [Level()], Camera(), available_actions=[6])

    def step(self):
        if self.action.id.value == 6:
            self.current_level.add_sprite(Sprite([[9]], x=self.action.data["x"], y=self.action.data["y"]))
        self.complete_action()
"""


def own_game(book, moves, shown="self.secret", flash="7"):
    book.add_game("step", STEPS.format(shown=shown, flash=flash), (5, 5))
    return toolkit("step", moves, library=book.workspace.library())


def add_tank_version(book, version, edit=lambda source: source, baselines=(1, 1, 1, 1, 1)):
    folder = book.workspace.games / "tank" / version
    save(folder / "metadata.json", [{"game_id": f"tank-{version}", "baseline_actions": baselines}])
    (folder / "tank.py").write_text(edit((BUNDLED / "tank" / "v1" / "tank.py").read_text()))


def renamed(rows, game):
    return [{"data": row["data"] | {"game_id": game}} for row in rows]


def test_the_command_records_a_claim_that_a_stranger_recomputes(book, tmp_path):
    rows = toolkit("tank", TANK)
    rows[1]["data"]["action_input"]["reasoning"] = "a private prompt"
    path = save(tmp_path / "play.jsonl", rows)
    ran = book.cli("import", path, "--json")
    (play,) = ran.json["plays"]
    assert (ran.status, play["verdict"], play["levels_completed"], play["frames"]) == (0, "holds", 1, 10)
    again = book.cli("import", path)
    assert "Not pre-registered" in again.out
    report = book.audit(api.export(book.workspace, tmp_path / "bundle.zip").path)
    (claim,) = [claim for claim in report.claims if claim.kind == "import"]
    assert (report.verdict, claim.receipt) == ("holds", play["receipt"])
    assert claim.statement.startswith("Not pre-registered")
    assert not any(b"private prompt" in blob for blob in _blobs(book))
    (row,) = book.cli("query", "SELECT pre_registered, actions FROM imports", "--json").json["rows"]
    assert row == {"pre_registered": False, "actions": 9}


def _blobs(book):
    return Forge(book.workspace, book.folder).blobs.values()


@pytest.mark.parametrize(("field", "value"), [("state", "WIN"), ("levels_completed", 4), ("frame", [])])
def test_an_edited_reply_is_rejected(book, tmp_path, field, value):
    rows = toolkit("tank", TANK)
    rows[5]["data"][field] = value
    ran = book.cli("import", save(tmp_path / "play.jsonl", rows), "--json")
    assert (ran.status, ran.json["plays"][0]["diverges_at"]) == (1, 6)


def test_an_edited_opening_is_rejected(book, tmp_path):
    rows = toolkit("tank", TANK)
    rows[0]["data"]["frame"][0][0][0] ^= 1
    assert "At line 1, the opening" in only_play(book, save(tmp_path / "play.jsonl", rows)).reason


@pytest.mark.parametrize(("flash", "verdict"), [("7", "rejected"), ("random.randrange(16)", "holds")])
def test_earlier_grids_bind_unless_the_seed_moves_them(book, tmp_path, flash, verdict):
    rows = own_game(book, ["ACTION4"], flash=flash)
    rows[1]["data"]["frame"][0][0][0] ^= 1
    assert only_play(book, save(tmp_path / "play.jsonl", rows)).verdict == verdict


def test_a_game_of_chance_is_unchecked(book, tmp_path):
    rows = own_game(book, ["ACTION3"], shown="random.randrange(16)")
    rows[1]["data"]["frame"][0][0][0] ^= 1
    play = only_play(book, save(tmp_path / "play.jsonl", rows))
    assert (play.verdict, play.receipt) == ("unchecked", None)
    assert "depends on chance" in play.reason


def test_an_absent_version_is_unchecked_unless_on_current(book, tmp_path):
    path = save(tmp_path / "play.jsonl", renamed(toolkit("tank", TANK), "tank-v0"))
    ran = book.cli("import", path, "--json")
    assert (ran.status, ran.json["plays"][0]["score"]) == (3, None)
    assert not book.workspace.ledger.exists()
    play = only_play(book, path, on_current=True)
    assert (play.verdict, play.game, play.recorded_game) == ("holds", "tank-v1", "tank-v0")
    add_tank_version(book, "v0")
    assert only_play(book, path).score == pytest.approx(100 / 49 / 15)
    assert book.audit().verdict == "unchecked"
    assert book.audit(games=book.workspace.games).verdict == "holds"


def test_another_version_explains_a_divergence(book, tmp_path):
    patch = "\n_step = Tank.step\ndef step(self):\n    self.camera.background = 13\n    _step(self)\n"
    add_tank_version(book, "v0", lambda source: f"{source}{patch}Tank.step = step\n")
    rows = renamed(toolkit("tank-v0", TANK, library=book.workspace.library()), "tank-v1")
    play = only_play(book, save(tmp_path / "play.jsonl", rows))
    assert (play.verdict, play.explained_by) == ("rejected", "tank-v0")
    unversioned = only_play(book, save(tmp_path / "play.jsonl", renamed(rows, "tank")))
    assert (unversioned.verdict, unversioned.explained_by) == ("unchecked", "tank-v0")


def test_a_click_off_the_grid_is_rejected(book, tmp_path):
    path = save(tmp_path / "run.json", [{"game_id": "glow-v1", "steps": [{"action": "CLICK", "x": 24, "y": 84}]}])
    play = only_play(book, path)
    assert play.verdict == "rejected"
    assert "(ACTION6 24 84) is no click on the 64 by 64 grid" in play.reason


def test_a_reset_after_a_level_begins_a_new_play_or_is_held(book, tmp_path):
    moves = [*TANK[:7], "RESET", "ACTION1"]
    practice = only_play(book, save(tmp_path / "a.jsonl", toolkit("tank", moves)))
    assert (practice.mode, practice.plays, practice.actions) == ("practice", 2, 8)
    rows = toolkit("tank", moves, "competition")
    rows[8] = rows[7]  # The service repeats the winning move's reply.
    held = only_play(book, save(tmp_path / "b.jsonl", rows))
    assert (held.verdict, held.mode, held.plays, held.actions, held.resets) == ("holds", "competition", 1, 9, 1)
    assert only_play(book, tmp_path / "b.jsonl", mode="practice").verdict == "rejected"


def test_moves_after_the_end_are_not_counted(book, tmp_path):
    rows = toolkit("tank", [*TANK[:7], *["ACTION1"] * 14])
    assert rows[-1]["data"]["frame"] == []
    for row in rows:
        row["data"] |= {} if row["data"]["frame"] else {"levels_completed": 0, "win_levels": 0}
    play = only_play(book, save(tmp_path / "play.jsonl", rows))
    assert (play.verdict, play.state, play.levels_completed) == ("holds", "GAME_OVER", 1)
    assert play.actions == sum(bool(row["data"]["frame"]) for row in rows[1:])


def test_inference_goes_back_on_a_hidden_choice_and_says_that_it_was_ambiguous(book, tmp_path):
    play = only_play(book, save(tmp_path / "play.jsonl", without_moves(own_game(book, ["ACTION2", "ACTION3"]))))
    assert (play.verdict, [guess.move for guess in play.inferred]) == ("holds", ["ACTION2", "ACTION3"])
    assert "ACTION1" in play.inferred[0].also
    assert (play.ambiguous, play.inferred[1].also) == (1, ())


@pytest.mark.parametrize("seed", range(3))
def test_inference_explains_random_play(book, tmp_path, seed):
    moves = random.Random(seed).choices(["ACTION1", "ACTION2", "ACTION3", "ACTION4", "ACTION5", "RESET"], k=12)
    play = only_play(book, save(tmp_path / "play.jsonl", without_moves(toolkit("tank", moves))))
    assert (play.verdict, play.frames) == ("holds", 12)


def test_a_search_that_gives_up_is_unchecked(book, tmp_path, monkeypatch):
    monkeypatch.setattr(infer, "PATIENCE", 40)
    rows = toolkit("glow", GLOW[:1])
    rows[1]["data"]["frame"][-1][0][0] ^= 1
    play = only_play(book, save(tmp_path / "play.jsonl", without_moves(rows)))
    assert play.verdict == "unchecked"
    assert "found none that give the frame at line 2" in play.reason


def test_a_benchmark_folder_supplies_the_lost_moves(book, tmp_path):
    for dialect in ("agents", "benchmark"):
        WRITERS[dialect](tmp_path / "in", "glow-v1", toolkit("glow", GLOW))
    lost = import_recordings(book.workspace, [tmp_path / "in"]).plays[0]
    assert ([guess.move for guess in lost.inferred], lost.ambiguous) == (GLOW, 0)


def _card(**changes):
    runs = [{"guid": "guid-1", "level_baseline_actions": changes.pop("baselines", [11, 20, 18, 48, 90])}]
    game = {"id": "tank-v1", "score": 100 / 15, "levels_completed": 1, "actions": 9, "runs": runs} | changes
    return {"score": game["score"], "environments": [game], "api_key": "a private key"}


@pytest.mark.parametrize(
    ("card", "verdict", "reason"),
    [
        (_card(), "holds", ""),
        (_card(score=7.0), "rejected", "has score 7.0"),
        (_card(levels_completed=2), "rejected", "has 2 levels"),
        (_card(actions=12), "rejected", "has 12 actions"),
        (_card(actions=12, runs=[{"level_actions": [7, 5]}]), "holds", "stops early"),
        (_card(actions=8), "rejected", "has 8 actions"),
        (_card() | {"score": 50}, "rejected", "its parts give"),
        (_card(runs=[{"score": 100}]), "rejected", "its parts give 100"),
        (_card(runs=[{"level_actions": [6, 3]}]), "rejected", "level_actions, (7,)"),
        (_card() | {"environments": _card()["environments"] * 2}, "rejected", "twice"),
        (_card(score=3.0, baselines=[5] * 5), "unchecked", "used baselines"),
        (_card(id="tank-v2"), "unchecked", "another version"),
        (_card(runs=[{"guid": "guid-1"}, {"guid": "guid-2"}]), "unchecked", "2 instances"),
        (_card() | {"environments": []}, "unchecked", "no game"),
    ],
)
def test_a_scorecard_is_compared(book, tmp_path, card, verdict, reason):
    path = save(tmp_path / "play.jsonl", toolkit("tank", TANK))
    made = import_recordings(book.workspace, [path], scorecard=save(tmp_path / "card.json", [card]))
    assert (made.verdict, made.scorecard.verdict, made.plays[0].verdict) == (verdict, verdict, "holds")
    assert reason in " ".join(difference.reason for difference in made.scorecard.differences)
    report = book.audit()
    assert report.verdict == "holds"
    recorded = [claim.details["agrees"] for claim in report.claims if claim.kind == "scorecard"]
    assert recorded == {"holds": [True], "rejected": [False], "unchecked": []}[verdict]
    assert not any(b"private key" in blob for blob in _blobs(book))


@pytest.mark.parametrize("mode", ["competition", "practice"])
def test_an_exported_run_imports_with_the_same_figures(book, tmp_path, mode):
    run = book.play("both", {"tank": ["RESET", *TANK, *["ACTION1"] * 12, "RESET"], "glow": GLOW}, mode=mode)
    written = book.cli("export-recordings", "both", tmp_path / "out", "--json").json["recordings"]
    assert [entry["run"] for entry in written] == [run.run] * 2
    plays = import_recordings(book.workspace, [tmp_path / "out"]).plays
    assert {(p.verdict, p.game, p.levels_completed, p.actions, p.resets, p.plays, p.score) for p in plays} == {
        ("holds", g.game, g.levels_completed, g.actions, g.resets, g.plays, g.score) for g in run.games
    }
    (audited,) = (claim.details for claim in book.audit().claims if claim.kind == "run")
    assert (run.other_attempts, api.show(book.workspace, run.run)["other_attempts"]) == (0, 2)
    assert audited["other_attempts"] == 2


def test_an_export_marks_the_moves_that_lead_to_a_banked_state(book, tmp_path):
    bank = api.show(book.workspace, book.play("first", {"tank": TANK[:7]}).run)["banks"][0]["id"]
    book.play("onward", {"tank": TANK[7:]}, start=bank)
    (written,) = export_recordings(book.workspace, "onward", tmp_path / "out")
    rows = [json.loads(line)["data"] for line in written.path.read_text().splitlines()]
    assert [bool(row["action_input"]["reasoning"]) for row in rows] == [False, *[True] * 7, False, False]
    assert only_play(book, written.path).verdict == "holds"


def test_a_click_on_one_exact_cell_is_found_from_what_changed(book, tmp_path, monkeypatch):
    monkeypatch.setattr(infer, "PATIENCE", 40)
    book.add_game("dots", DOTS)
    moves = ["ACTION6 61 3", "ACTION6 17 45"]
    rows = without_moves(toolkit("dots", moves, library=book.workspace.library()))
    assert [guess.move for guess in only_play(book, save(tmp_path / "play.jsonl", rows)).inferred] == moves
    assert book.audit(games=book.workspace.games).verdict == "holds"
