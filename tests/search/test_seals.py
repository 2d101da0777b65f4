import json
import zipfile
from hashlib import sha256
from types import SimpleNamespace

import pytest
import zstandard

from harness import api
from harness.games.library import Library
from harness.games.player import Player
from harness.games.sealed import Edit, Recipe, Setting
from harness.search.actions import parse_actions
from harness.search.answers import Answer
from harness.search.check import check_bound, check_seal, wins
from harness.search.explore import Effort, explore
from harness.search.frames import unfold
from harness.search.graph import Graph
from harness.search.sealing import Sealed, load_sealed, reveal, seal, suggest
from harness.search.searching import search
from harness.search.storing import store
from harness.search.terms import CLICKS, EVERY_MOVE, LOSS, WIN, allows, pay, set_of
from harness.search.workers import Problem
from ledger.errors import BadInput, CannotCheck, Refused, Rejected
from tests.search.traps import source
from tests.support import ROOT, route

GAMES = ROOT / "fixtures/games"
TANK = {"counter": "spent", "cap": "cap", "actions": "advertised"}


def sealed(book, name, level=1, folder=None, **settings):
    with book.workspace.writer() as log:
        game = Library(folder or book.workspace.games).find(name)
        return load_sealed(log, seal(log, game, level, **settings).id), game


def follow(table, cap):
    """Where the table's route ends."""
    state, used = table.openings[table.route[0]]
    for column in table.route[1]:
        price = table.prices[table.labels[column, state]]
        if not allows(price, used, cap):
            return LOSS
        state, used = table.successors[column, state], pay(price, used)
    return state


def test_the_small_games_have_their_known_answers_and_audit(book):
    with book.workspace.writer() as log:
        found = {name: search(log, Library(GAMES).find(name), 1) for name in ("knok", "spot", "wall", "fuel")}
    assert {name: (it.winnable, it.min_actions) for name, it in found.items()} == {
        "knok": (True, 6), "spot": (True, 3), "wall": (False, None), "fuel": (True, 8),
    }  # fmt: skip
    assert sealed(book, "fuel", folder=GAMES, counter="spent", cap="cap", actions="3,4")[0].min_cap == 4
    assert sealed(book, "wall", folder=GAMES)[0].min_cap is None
    assert book.audit(games=GAMES).verdict == "holds"


def test_a_hidden_opening_lowers_the_least_cap(book):
    """Loaded directly, the tank faces right, which needs 11. A RESET can leave it facing up."""
    level, tank = sealed(book, "tank", Setting(level=3, jump=True), **TANK)
    assert (level.min_cap, level.route[:2]) == (10, ["ACTION1", "RESET"])
    table = level.table()
    assert (len(table.openings), follow(table, 10), follow(table, 9)) == (4, WIN, LOSS)
    unfolded = unfold(level, tank)
    assert WIN not in unfolded.targets
    for edge in range(0, len(unfolded.sources), 97):
        with Player(level.game(tank)) as player:
            assert (
                player.follow(unfolded.route(node := unfolded.sources[edge])).grid
                == unfolded.frames[unfolded.shown[node]]
            )
            assert player.follow([unfolded.moves[edge]]).grid == unfolded.frames[unfolded.after[edge]]


def test_what_an_earlier_level_leaves_counts(book):
    step = """
        if self.level_index == 0:
            self.key = a == 2
            return self.next_level()
        self.n += 1
        if self.n == (2 if self.key else 4):
            self.next_level()
    """
    book.add_game("trap", source(step, setup="self.n = 0", more="key = False", levels=2))
    level, _ = sealed(book, "trap", 2, actions="1,2")
    assert (level.min_cap, level.recipe.setting.route, len(level.graphs)) == (2, ("ACTION2",), 2)
    assert book.audit(games=book.workspace.games).verdict == "holds"


@pytest.mark.parametrize(
    ("step", "least"),
    [
        ("if a == 1 and self.spent == 3:\n    return self.next_level()", 3),  # Spending more can help.
        ("self.left = self.cap - self.spent\nif self.spent > 1 and a == 2:\n    return self.next_level()", 2),
    ],
)
def test_without_dominance_each_cap_is_searched_by_itself(book, step, least):
    spend = "\nself.spent += 1\nif self.spent > self.cap:\n    self.lose()"
    book.add_game("trap", source(step + spend, setup="self.spent, self.cap = 0, level.get_data('cap')"))
    level, _ = sealed(book, "trap", counter="spent", cap="cap", actions="1,2")
    assert (level.min_cap, level.answer.costs) == (least, "fixed")
    assert (follow(level.table(), least), follow(level.table(), least - 1)) == (WIN, LOSS)
    assert book.audit(games=book.workspace.games).verdict == "holds"


def test_a_reset_that_asks_whether_the_budget_ran_out_is_followed(book):
    step = """
        self.spent += 1
        if self.spent > self.cap:
            return self.lose()
        self.n += 1
        if self.n == (2 if self.mercy else 5):
            self.next_level()
    """
    setup = """
        self.cap = level.get_data('cap')
        self.mercy = self.n > 0 and self.spent > self.cap
        self.spent = self.n = 0
    """
    book.add_game("trap", source(step, setup=setup, more="n = 0"))
    assert sealed(book, "trap", counter="spent", cap="cap", actions="1")[0].min_cap == 2


def counting_game(book, least):
    """It uses its counter as a number, so each cap is searched by itself. Its own cap is 9."""
    step = f"""
        self.spent += 1
        if self.spent > self.cap:
            self.lose()
        elif self.spent == {least}:
            self.next_level()
    """
    book.add_game("trap", source(step, setup="self.spent, self.cap = 0, level.get_data('cap')"))
    return Library(book.workspace.games).find("trap")


def test_graphs_of_single_caps_cannot_show_that_no_cap_wins(book):
    trap, setting = counting_game(book, 10), Setting(level=1, cap_path="data.cap")
    found = [explore(Problem(trap, setting.capped(cap), 2, "fixed", True, "spent"), Effort()) for cap in (None, -1)]
    answer = answer_of(found, costs="fixed", resets=True, counter="spent", cleared=None)
    receipt = SimpleNamespace(states=sum(part.graph.states for part in found))
    forged = Sealed(
        receipt, Recipe(salt="0" * 32, base=trap.identity, setting=setting), answer, [p.graph for p in found]
    )
    with pytest.raises(Rejected, match="cannot show that no cap wins"):
        check_seal(trap, forged, thorough=False)


def answer_of(found, **fields):
    return Answer(moves="2", parts=store(found)[0], every_arrival=False, route=(), **fields)


@pytest.mark.parametrize(("states", "reason"), [(100, "its own graph has one"), (3, "not breadth-first")])
def test_an_undecided_search_hides_nothing_beyond_its_bound(book, states, reason):
    found = explore(Problem(counting_game(book, 5), Setting(level=1), 2), Effort(states))
    with pytest.raises(Rejected, match=reason):
        check_bound(found.graph, answer_of([found], costs="actions", resets=False, counter="", cleared=0))


def test_a_secret_seal_does_not_show_how_many_caps_it_tried(book):
    counting_game(book, 3)
    level, _ = sealed(book, "trap", counter="spent", cap="cap", actions="1", secret=True)
    assert (level.min_cap, len(level.graphs), len(set(level.receipt.graphs))) == (3, 3, 500)
    assert book.cli("reveal", level.id).status == 0
    report = book.audit(games=book.workspace.games)
    assert report.verdict == "holds"
    assert any("the least cap (set in data.cap, from 1 up) that wins is 3" in it.statement for it in report.claims)


def test_the_audit_says_that_a_gauge_is_trusted(book, real_games):
    sealed(book, "sc25", folder=real_games, counter="rrinmfkkstu", cap="slfh", actions="1,2")
    claim = next(claim for claim in book.audit(games=real_games).claims if claim.kind == "seal")
    assert claim.verdict == "holds"
    assert "the game's method cpllfxzbpj only paints its gauge" in claim.trusts


def test_moves_before_a_direct_load_are_stated():
    assert "loaded directly after 2 moves" in str(Setting(level=2, jump=True, route=("ACTION1", "ACTION2")))


def test_an_edit_makes_a_variant(book):
    assert sealed(book, "fuel", folder=GAMES, counter="spent", cap="cap", edits=["remove can"])[0].min_cap == 7
    assert sealed(book, "fuel", folder=GAMES, edits=["Move player 9, 0"])[0].min_cap == 2
    with pytest.raises(BadInput, match="0 sprites named nothing"):
        sealed(book, "fuel", folder=GAMES, edits=["recolor nothing 1 2"])
    with pytest.raises(BadInput, match="is no edit"):
        Edit.parse("move player 3")


def test_a_secret_seal_is_played_withheld_and_revealed(book):
    made = book.cli("seal", "tank", "--recipe", "--actions", "advertised", "--secret", "--json").json
    assert (made["min_cap"], made["route"]) == (None, [])
    run = book.play("try", {made["id"]: route("tank")[:7]})
    assert run.outcome == "falsified"
    assert made["id"] in book.cli("games").out
    api.export(book.workspace, before := book.folder / "before.zip")
    assert {claim.kind for claim in book.audit(before).claims if claim.verdict == "unchecked"} >= {"seal", "run"}
    assert b"cleared" not in zipfile.ZipFile(before).read("log.jsonl")
    with book.workspace.writer() as log:
        assert reveal(log, made["id"]).min_cap == 8
        with pytest.raises(Refused, match="not secret"):
            reveal(log, made["id"])
    api.export(book.workspace, after := book.folder / "after.zip")
    assert book.audit(after).verdict == "holds"


def test_a_sealed_game_counts_only_if_its_base_does(book):
    level, fuel = sealed(book, "fuel", folder=GAMES, actions="3,4")
    assert wins(fuel, level.recipe.setting.capped(8), level.route)
    assert not wins(fuel, level.recipe.setting, level.route)
    assert (book.audit().verdict, book.audit(accept_games=True).verdict) == ("unchecked", "holds")


def test_a_level_is_entered_from_a_banked_state(book):
    bank = api.show(book.workspace, book.play("first", {"tank": route("tank")[:7]}).run)["banks"][0]["id"]
    found = book.cli("search", "tank", "--from", bank[:10], "--actions", "advertised", "--json").json
    assert (found["level"], found["min_actions"]) == (2, 11)
    assert "entered by a route of 7 moves" in found["statement"]
    assert book.cli("search", "tank", "--from", bank, "--level", "3").status == 2


def test_bad_requests_name_their_cause(book):
    assert "spent" in suggest(Library(GAMES).find("fuel"), 1).counters
    for settings, error, words in [
        ({"counter": "spend", "cap": "cap"}, BadInput, "Did you mean 'spent'"),
        ({"counter": "spent"}, BadInput, "Give both"),
        ({"level": 9}, BadInput, "only 5 levels"),
        ({"actions": "RESET"}, BadInput, "is empty"),
        ({"effort": Effort(states=10)}, CannotCheck, "Undecided after"),
    ]:
        with pytest.raises(error, match=words):
            sealed(book, "tank", **settings)


def test_action_sets_as_people_write_them():
    def parse(text):
        return parse_actions(text, lambda: [1, 6])

    assert parse("ALL") == EVERY_MOVE
    assert parse("advertised") == parse("1 6") == parse("action1; ACTION6") == CLICKS | 2
    assert parse("1,ACTION6 12 40") == parse("ACTION1, action6 12,40") == set_of(["ACTION1", "ACTION6 12 40"])


def test_a_damaged_graph_is_an_error_or_another_valid_graph(book):
    plain = zstandard.decompress(sealed(book, "knok", folder=GAMES, actions="3,4,5")[0].graphs[0].encode())
    refused = 0
    for position in range(len(plain)):
        try:
            graph = Graph.decode(zstandard.compress(plain[:position] + b"\xfd" + plain[position + 1 :]))
            assert graph.targets.max() < graph.states == len(graph.starts)
        except ValueError:
            refused += 1
    assert refused > len(plain) * 0.9


def test_the_text_of_sealed_games_never_changes():
    text = (ROOT / "harness/games/arena_v1.py").read_bytes()
    assert sha256(text).hexdigest() == "499fd077233974ea21072fc81f79e6ec9c01caddb1cc8b064eb310eb5ecc9386"


@pytest.mark.slow
def test_the_ground_truth_of_the_public_games(book, shared, real_games):
    with book.workspace.writer() as log:
        for row in json.loads((shared / "arc/ground_truth.json").read_text())["results"]:
            game, level = Library(real_games).find(row["game_id"]), row["level"]
            if "min_cap" in row:
                moves = "1,2,3,4," + ",".join(f"6 {x} {y}" for x in (25, 30, 35) for y in (50, 55, 60))
                made = seal(
                    log, game, Setting(level=level, jump=True), counter="rrinmfkkstu", cap="slfh", actions=moves
                )
                assert made.min_cap == row["min_cap"]
            else:
                assert search(log, game, level, actions="advertised").min_actions == row["min_actions"], row
