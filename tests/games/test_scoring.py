import json
import logging
import random
from fractions import Fraction

import pytest

from harness import api
from harness.audit.query import query
from harness.games.library import BUNDLED, Library
from harness.games.moves import make_move, move_parts
from harness.games.player import Player
from harness.games.scoring import Tally, fraction_text, fraction_value, play_score
from harness.games.verdict import Effect
from tests.support import proofbook, route


def tally_of(game, moves, mode):
    tally = Tally(game.identity.id, game.identity.baselines)
    tally.begin_play(0)
    with Player(game) as player:
        steps = list(player.play(moves, mode))
    for step in steps:
        tally.add(step.move, step.effect, step.view.state, step.view.levels)
    return tally, steps


def test_the_formula():
    assert play_score([13], [22, 123, 73, 84, 96, 192, 186]) == Fraction(100, 28)
    assert play_score([20, 5], [10, 10]) == Fraction(25 + 2 * 115, 3)
    assert play_score([], [10]) == play_score([1, 1], [10]) == play_score([1], []) == 0


def test_a_fraction_of_any_length_is_written_and_read():
    number = Fraction(3**20_000 + 1, 3**20_000 * 8)
    assert fraction_value(fraction_text(number)) == 0.125


def test_two_levels_in_one_action_score_as_in_the_toolkit():
    tally = Tally("game", [1, 1, 1])
    tally.begin_play(0)
    tally.add("ACTION1", Effect.SOLVED, "NOT_FINISHED", 2)
    tally.add("ACTION1", Effect.SOLVED, "WIN", 3)
    assert (tally.levels_gained, tally.score) == (3, 50)


def test_a_level_that_is_lost_and_gained_again_earns_once():
    tally = Tally("game", [1, 1, 1])
    tally.begin_play(0)
    for effect, levels in [(Effect.SOLVED, 1), (Effect.PLAYED, 0), (Effect.SOLVED, 1)]:
        tally.add("ACTION1", effect, "NOT_FINISHED", levels)
    assert (tally.levels_gained, tally.score) == (1, Fraction(100, 6))


def test_resets_by_mode():
    moves = [*route("tank")[:7], "RESET", "ACTION1", "RESET", "RESET"]
    tank = Library().find("tank")
    tally, steps = tally_of(tank, moves, "competition")
    assert [step.effect for step in steps[6:]] == ["solved", "held", "played", "reset", "held"]
    assert (tally.actions, tally.resets, tally.plays, steps[-1].view.levels) == (11, 3, 1, 1)
    tally, steps = tally_of(tank, moves, "practice")
    assert [step.effect for step in steps[6:]] == ["solved", "restarted", "played", "reset", "restarted"]
    assert (tally.actions, tally.resets, tally.plays, steps[-1].view.levels, tally.levels_gained) == (9, 1, 3, 0, 1)


def test_a_won_game_has_no_second_play_in_competition():
    tally, steps = tally_of(Library().find("glow"), [*route("glow"), "RESET", "ACTION6 1 1"], "competition")
    assert [(step.effect, step.view.state, step.view.levels) for step in steps[-2:]] == [("ignored", "WIN", 4)] * 2
    assert (tally.plays, tally.actions) == (1, len(route("glow")))


def random_play(chance, winning):
    """Stretches of a winning route, between noise, deaths and RESETs."""
    moves = []
    for _ in range(chance.randint(1, 3)):
        moves += ["RESET", "RESET"]
        for move in winning[: chance.randint(0, len(winning) + 20)]:
            moves += [move, *["ACTION5", "ACTION7", "ACTION6 0 0"] * (chance.random() < 0.1) * chance.randint(1, 9)]
        for _ in range(chance.randint(0, 40)):
            action = chance.choice([0, 1, 1, 2, 3, 4, 6, 6])
            moves.append(make_move(action, *([chance.randrange(64), chance.randrange(64)] if action == 6 else [])))
    return moves


def agrees_with_the_toolkit(folder, name, moves):
    from arc_agi import Arcade, OperationMode
    from arcengine import GameAction

    arcade = Arcade(
        operation_mode=OperationMode.OFFLINE, environments_dir=str(folder), logger=logging.getLogger("quiet")
    )
    environment = arcade.make(name)
    for action, *point in map(move_parts, moves):
        environment.step(GameAction.from_id(action), dict(zip("xy", point, strict=False)))
    (card,) = arcade.get_scorecard().environments
    ours, _ = tally_of(Library(folder).find(name), moves, "practice")
    assert float(ours.score) == pytest.approx(card.score, rel=1e-12)
    assert (ours.actions, ours.resets, ours.plays) == (card.actions, card.resets, len(card.runs))
    assert (ours.levels_gained, ours.won) == (card.levels_completed, card.completed)
    return ours.score


@pytest.fixture
def offline(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPERATION_MODE", "offline")
    pytest.importorskip("arc_agi")


@pytest.mark.parametrize("name", ["tank", "ring", "glow"])
def test_random_plays_score_as_in_the_toolkit(offline, name):
    scores = {
        agrees_with_the_toolkit(BUNDLED, name, random_play(random.Random(seed), route(name))) for seed in range(25)
    }
    assert len(scores) > 5


def traces(shared):
    found = [json.loads(path.read_text()) for path in sorted((shared / "arc/wins").glob("*.json"))]
    return {trace["game_id"]: [make_move(*action) for action in trace["actions"]] for trace in found}


def test_random_plays_of_the_real_games_score_as_in_the_toolkit(offline, shared, real_games):
    for name, winning in traces(shared).items():
        agrees_with_the_toolkit(real_games, name, random_play(random.Random(name), winning[:50]))


def test_the_25_traces_score_the_hosted_total_and_audit_anywhere(book, shared, real_games, tmp_path):
    book.workspace = api.Workspace(book.workspace.ledger, real_games)
    run = book.play("all", traces(shared), actions=1000, target="score > 94")
    hosted = json.loads((shared / "arc/scorecards/server-scorecard-current.json").read_text())
    assert (run.outcome, run.actions, run.games_won) == ("hit", 5815, 23)
    assert run.score == 94.8504525777253 == hosted["score"]
    for name in ("elsewhere", "home"):
        (tmp_path / name).mkdir()
    api.export(book.workspace, tmp_path / "elsewhere/all.zip")
    empty = {"HOME": str(tmp_path / "home"), "XDG_CONFIG_HOME": "", "XDG_CACHE_HOME": ""}
    audited = proofbook("audit", "all.zip", "--json", "--expect", "all=hit", cwd=tmp_path / "elsewhere", env=empty)
    assert (audited.status, audited.json["verdict"]) == (0, "holds")
    assert [claim["details"]["score"] for claim in audited.json["claims"] if claim["kind"] == "run"] == [run.score]


def test_the_25_playbacks_give_the_expected_values(book, shared, real_games, offline):
    book.workspace = api.Workspace(book.workspace.ledger, real_games)
    expected, scripts = json.loads((shared / "arc/playback/expected.json").read_text()), {}
    for name in expected:
        rows = [json.loads(line)["data"] for line in (shared / f"arc/playback/{name}.jsonl").read_text().splitlines()]
        inputs = [row["action_input"] for row in rows if "action_input" in row]
        scripts[name] = [make_move(given["id"], given["data"].get("x"), given["data"].get("y")) for given in inputs]
    run = book.play("playback", scripts, actions=2000, mode="practice")
    states = dict(query(book.workspace, "SELECT game, arg_max(state, n) FROM actions GROUP BY game").rows)
    for game, wanted in zip(run.games, (entry["on_current"] for entry in expected.values()), strict=True):
        if game.game.startswith("re86"):  # The file has another version's values, so the toolkit itself is asked.
            assert game.score == float(agrees_with_the_toolkit(real_games, "re86", scripts["re86"])) == 100 / 12
            continue
        state = "WIN" if game.won else states[game.game]
        assert (game.game, game.plays, state) == (wanted["game_id"], wanted["plays"], wanted["state"])
        assert (game.levels_completed, game.resets) == (wanted["levels_completed"], wanted["resets"])
        assert list(game.level_actions) == wanted["level_actions"][: game.levels_completed]
        assert game.uncounted - (game.plays - 1) == wanted["ignored_actions"]
        assert game.score == pytest.approx(wanted["toolkit_score"], rel=1e-12)
    assert book.audit().verdict == "holds"
