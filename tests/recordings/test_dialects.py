import contextlib
import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.imports.importer import import_recordings
from harness.recordings import lines
from harness.recordings.files import find
from harness.recordings.model import Recording
from ledger.errors import BadInput
from tests.recordings.samples import GLOW, TANK, WRITERS, only_play, save, toolkit


def read(path, game=None):
    (source,) = find([path], game).sources
    return source.recording


@pytest.mark.parametrize("dialect", WRITERS)
@pytest.mark.parametrize(("game", "moves", "score"), [("tank-v1", TANK, 100 / 15), ("glow-v1", GLOW, 10)])
def test_each_dialect_gives_the_same_play(book, tmp_path, dialect, game, moves, score):
    play = only_play(book, WRITERS[dialect](tmp_path, game, toolkit(game, moves)))
    assert (play.verdict, play.dialect, play.game, play.pre_registered) == ("holds", dialect, game, False)
    assert (play.levels_completed, play.actions, play.score) == (1, len(moves), pytest.approx(score))


@pytest.mark.parametrize(("dialect", "at"), [("legacy", 4), ("toolkit", 4), ("agents", 6), ("duck", 7), ("awm", 3)])
def test_one_edited_cell_is_rejected_where_it_is(book, tmp_path, dialect, at):
    rows = toolkit("tank", TANK)
    rows[3]["data"]["frame"][-1][40][9] ^= 1
    play = only_play(book, WRITERS[dialect](tmp_path, "tank-v1", rows), on_current=True)
    assert (play.verdict, play.diverges_at, play.actions) == ("rejected", at, 2)
    assert "move 3" in play.reason
    (claim,) = [claim for claim in book.audit().claims if claim.kind == "import"]
    assert claim.verdict == "holds"
    assert "does NOT replay" in claim.statement


@pytest.mark.parametrize("dialect", ["legacy", "sage"])
def test_a_stated_result_is_checked(book, tmp_path, dialect):
    path = WRITERS[dialect](tmp_path, "tank-v1", toolkit("tank", TANK))
    text = path.read_text()
    path.write_text(text.replace('"scores": [1]', '"scores": [5]').replace('completed": 1', 'completed": 5'))
    play = only_play(book, path)
    assert play.verdict == "rejected"
    assert "the stated result, it records 5 levels" in play.reason


def test_a_file_as_people_save_it_reads_the_same(tmp_path):
    rows = toolkit("glow", GLOW)
    clean = read(save(tmp_path / "clean.jsonl", rows))
    rows[1]["data"]["action_input"] |= {"id": "action6", "reasoning": [float("nan"), "\ud800"]}
    rows[2]["data"]["action_input"]["data"]["x"] = "42"
    rows[2]["data"]["state"] = "not_finished"
    text = "\ufeff" + "\r\n".join(f" {json.dumps(row)} " for row in rows) + "\r\n\r\n  \r\n"
    (tmp_path / "SAVED.JSONL").write_bytes(text.encode())
    assert read(tmp_path / "SAVED.JSONL") == clean


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text[:-50], "line 4 is not one whole JSON value"),
        (lambda text: text.replace('"ACTION6"', '"ACTION9"'), "line 2: 'ACTION9' is not an action"),
        (lambda text: text.replace("[[[", "[[[1, "), "line 1: a frame is not a 64 by 64 grid"),
        (lambda text: text.replace("glow-v1", "../glow"), "game"),
        (lambda text: "[" * 100_000, "line 1"),
        (lambda text: "", "no recording of a known dialect"),
    ],
)
def test_a_bad_file_is_named_and_nothing_is_recorded(book, tmp_path, edit, message):
    good, bad = (save(tmp_path / f"{name}.jsonl", toolkit("glow", GLOW)) for name in ("good", "bad"))
    bad.write_text(edit(bad.read_text()))
    with pytest.raises(BadInput, match=f"bad.jsonl.*{message}"):
        import_recordings(book.workspace, [good, bad])
    assert not book.workspace.ledger.exists()


def test_too_many_moves_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "MAX_ROWS", 3)
    with pytest.raises(BadInput, match="3 moves at most"):
        read(WRITERS["actions"](tmp_path, "tank-v1", toolkit("tank", TANK)))


def test_a_folder_skips_other_files_but_a_damaged_one_is_no_pass(book, tmp_path):
    folder = tmp_path / "in"
    save(folder / "deep" / "a.jsonl", toolkit("tank", TANK))
    save(folder / "settings.json", [{"model": "none"}])
    made = import_recordings(book.workspace, [folder, folder / "deep" / "a.jsonl"])
    assert (made.verdict, len(made.plays), made.skipped) == ("holds", 1, [folder / "settings.json"])
    (folder / "torn.jsonl").write_text('{"data": {"action_')
    made = import_recordings(book.workspace, [folder])
    assert made.verdict == "unchecked"
    assert "torn.jsonl" in made.unreadable[0]


def test_interleaved_instances_are_told_apart(book, tmp_path):
    pairs = zip(toolkit("tank", TANK[:3], guid="a"), toolkit("glow", GLOW, guid="b"), strict=True)
    made = import_recordings(book.workspace, [save(tmp_path / "two.jsonl", [row for pair in pairs for row in pair])])
    assert [(p.game, p.actions, p.verdict) for p in made.plays] == [("tank-v1", 3, "holds"), ("glow-v1", 3, "holds")]


def test_a_missing_benchmark_step_is_refused(tmp_path):
    folder = WRITERS["benchmark"](tmp_path, "tank-v1", toolkit("tank", TANK))
    (folder / "step_009.json").unlink()
    with pytest.raises(BadInput, match="not 1 to 9"):
        read(folder / "run_meta.json")


def test_a_renamed_duck_log_needs_its_game(tmp_path):
    path = WRITERS["duck"](tmp_path, "tank-v1", toolkit("tank", TANK)).rename(tmp_path / "events.jsonl")
    with pytest.raises(BadInput, match="--game"):
        read(path)
    assert read(path, "tank-v1").game == "tank-v1"


_KEYS = (
    "data action_input id x y frame state score levels_completed game_id guid cards played scores states type board "
    "steps action result environments f0 g a n L step parsed_action total_steps"
)
_WORDS = ["tank-v1", "RESET", "ACTION6", "ACTION6:1", "WIN", "action", "initial", "", "0" * 4096]
_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(_WORDS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(_KEYS.split()), inner, max_size=5),
    max_leaves=12,
)


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("originals"), toolkit("glow", GLOW[:1])
    paths = [write(folder, "glow-v1", rows) for write in WRITERS.values()]
    return {file: file.read_text() for path in paths for file in (sorted(path.iterdir()) if path.is_dir() else [path])}


def _mutate(value, data):
    if isinstance(value, dict | list) and value and data.draw(st.integers(0, 5)):
        key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
        value[key] = _mutate(value[key], data)
        return value
    return data.draw(_JSON)


@settings(max_examples=400)
@given(data=st.data())
def test_any_damage_gives_a_storable_recording_or_a_clear_error(originals, data):
    path = data.draw(st.sampled_from(list(originals)))
    prefix, _, text = originals[path].rstrip(";").rpartition("]=")
    rows = _mutate([json.loads(line) for line in text.splitlines()], data)
    path.write_text("]=" * bool(prefix) + "\n".join(map(json.dumps, rows if isinstance(rows, list) else [rows])))
    with contextlib.suppress(BadInput):
        for source in find([path.parent if path.parent.name == "run" else path]).sources:
            assert msgspec.json.decode(source.recording.encode(), type=Recording).rows == source.recording.rows
    path.write_text(originals[path])
