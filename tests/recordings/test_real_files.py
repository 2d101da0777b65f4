"""Public recordings of the public games."""

import json

import pytest

from harness import api
from harness.games.moves import make_move
from harness.imports.exporter import export_recordings
from harness.imports.importer import import_recordings
from tests.recordings.samples import only_play, save

ACTIONLESS, TOOLKIT = "agents-2026-actionless.ls20.recording.jsonl", "toolkit-0.9.9.ls20.generated.jsonl"

# expected.json has the figures of re86-4e57566e, whose metadata in one public copy carries the current id.
# These are the toolkit's on the catalogue's source.
RE86 = {"state": "GAME_OVER", "levels_completed": 2, "toolkit_score": 100 / 12, "ignored_actions": 383}


@pytest.fixture
def book(book, real_games):
    book.workspace = api.Workspace(book.workspace.ledger, real_games)
    return book


def rows_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("names", ["bp35 cn04 su15 lf52", pytest.param("", marks=pytest.mark.slow)])
def test_playback_gives_the_toolkits_figures(book, shared, names):
    folder = shared / "arc" / "playback"
    expected = json.loads((folder / "expected.json").read_text())
    expected["re86"]["on_current"] |= RE86
    paths = [folder / f"{name}.jsonl" for name in names.split()] or [folder]
    made = import_recordings(book.workspace, paths, on_current=True)
    assert (made.verdict, len(made.plays)) == ("holds", len(names.split()) or 25)
    for play in made.plays:
        whole = expected[play.file.stem]
        right = whole["on_current"]
        assert (play.game, play.state, play.plays) == (right["game_id"], right["state"], right["plays"])
        assert (play.levels_completed, play.resets) == (right["levels_completed"], right["resets"])
        assert list(play.level_actions) == right["level_actions"][: play.levels_completed]
        assert (play.moves, play.actions) == (whole["actions"], play.moves - right["ignored_actions"] - play.plays + 1)
        assert play.score == pytest.approx(right["toolkit_score"], abs=1e-9)


def test_a_superseded_version_is_unchecked(book, shared):
    assert "su15-4c352900, a version that is not" in only_play(book, shared / "arc/playback/su15.jsonl").reason


def test_the_three_lost_actions_are_found(book, shared):
    lost, whole = import_recordings(book.workspace, [shared / "arc" / "recordings"], on_current=True).plays
    assert ([guess.move for guess in lost.inferred], lost.ambiguous, lost.verdict) == (["ACTION1"] * 3, 0, "holds")
    assert (whole.levels_completed, whole.actions, whole.resets, whole.frames) == (1, 17, 1, 18)
    assert whole.score == pytest.approx(100 / 28)
    assert book.audit().verdict == "holds"


@pytest.mark.parametrize(("name", "line", "grid"), [(ACTIONLESS, 4, -1), (TOOLKIT, 9, -1), (TOOLKIT, 14, 0)])
def test_one_edited_frame_is_rejected(book, shared, tmp_path, name, line, grid):
    rows = rows_of(shared / "arc" / "recordings" / name)
    rows[line - 1]["data"]["frame"][grid][30][30] ^= 1
    play = only_play(book, save(tmp_path / name, rows), on_current=True)
    assert (play.verdict, play.diverges_at) == ("rejected", line)


def test_our_export_is_the_toolkits_own_recording(book, shared, tmp_path):
    theirs = [row["data"] for row in rows_of(shared / "arc" / "recordings" / TOOLKIT)]
    book.play("same", {"ls20": [row["action_input"]["id"] for row in theirs[1:]]}, mode="practice")
    (written,) = export_recordings(book.workspace, "same", tmp_path)
    assert [row["data"] | {"guid": ""} for row in rows_of(written.path)] == [row | {"guid": ""} for row in theirs]


def _wins(shared, folder, pattern):
    for trace in (json.loads(path.read_text()) for path in (shared / "arc" / "wins").glob(pattern)):
        steps = [dict(zip(("action", "x", "y"), make_move(*a).split(), strict=False)) for a in trace["actions"]]
        save(folder / trace["game_id"] / "run.json", [{"game_id": trace["game_id"], "steps": steps}])
    return folder


@pytest.mark.slow
def test_the_hosted_scorecard_agrees_with_its_traces(book, shared, tmp_path):
    card = shared / "arc" / "scorecards" / "server-scorecard-current.json"
    made = import_recordings(book.workspace, [_wins(shared, tmp_path / "wins", "*.json")], scorecard=card)
    assert (made.verdict, made.scorecard.score) == ("holds", 94.8504525777253)
    assert book.audit().verdict == "holds"


def test_a_card_that_skips_games_is_also_scored_over_all_of_them(book, shared, tmp_path):
    game = {"id": "ls20-9607627b", "score": 100 / 28, "levels_completed": 1, "actions": 17}
    card = save(tmp_path / "card.json", [{"score": 100 / 28, "environments": [game]}])
    made = import_recordings(book.workspace, [shared / "arc" / "recordings" / TOOLKIT, card])
    assert (made.verdict, made.scorecard.score_on_all_public_games) == ("holds", pytest.approx(0.1429, abs=1e-4))


def test_a_card_with_older_baselines_says_so(book, shared, tmp_path):
    card = shared / "arc" / "scorecards" / "server-scorecard-before-2026-04-14.json"
    made = import_recordings(book.workspace, [_wins(shared, tmp_path / "wins", "g50t*")], scorecard=card)
    assert made.scorecard.verdict == "unchecked"
    assert "It used baselines (51, 175," in " ".join(d.reason for d in made.scorecard.differences)
