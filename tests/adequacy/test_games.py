"""The built-in rules, against the paper's exact figures, open_spiel and plain Python versions."""

import functools
import itertools
import random
import runpy
from fractions import Fraction

import pytest

from harness.adequacy import walks
from harness.adequacy.coverage import coverage
from harness.adequacy.games.army import JUMPS
from harness.adequacy.games.catalogue import LISTINGS, built_in, canonical
from harness.adequacy.gates import Examination
from harness.adequacy.guest import Contract
from harness.adequacy.jobs import Code
from harness.adequacy.referee import Referee
from harness.adequacy.search import searcher
from harness.adequacy.world import LocalWorld
from ledger.errors import BadInput
from tests.adequacy.models import FIXTURES, referee_of


def sequences(rules, position, length):
    options = rules.options(position)
    if length == 1:
        return rules.count(options)
    moves = (rules.pick(options, index) for index in range(rules.count(options)))
    return sum(sequences(rules, rules.play(position, move), length - 1) for move in moves)


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("army5x5a", [13, 169, 2263, 29742, 401169]),
        ("trike", [10, 74, 496, 3118, 18126]),
        ("tic-tac-toe", [9, 72, 504, 3024, 15120]),
    ],
)
def test_the_number_of_move_sequences(name, counts):
    game = built_in(name)
    assert [sequences(game.dynamics, game.encode(game.deals()[0]), length) for length in range(1, 6)] == counts


def in_the_papers_order(turn):
    """By source cell, then by the order of the piece's jumps."""
    board, player = turn.state

    def place(action):
        source, target = divmod(action, 25)
        jump = (target // 5 - source // 5) * (1 if player == 1 else -1), target % 5 - source % 5
        return source, JUMPS[(board[source] - 1) % 3 + 1].index(jump)

    return list(turn.actions) if turn.actions == (625,) else sorted(turn.actions, key=place)


def test_the_first_army_actions():
    first = [7, 11, 15, 31, 36, 30, 32, 57, 83, 88, 82, 84, 119]
    assert in_the_papers_order(referee_of("army5x5a").start(0)) == first


def test_material_decides_76_of_3000_seeded_games():
    referee, chance, decided = referee_of("army5x5a-material"), random.Random(1), 0
    for _ in range(3000):
        turn = referee.start(0)
        while turn.actions:
            turn = referee.step(turn.state, chance.choice(in_the_papers_order(turn)))
        decided += {1, 4} <= set(turn.state[0][:25]) and turn.returns[0] != 0
    assert decided == 76


def test_a_side_with_no_move_passes_and_a_general_can_fall_on_the_last_ply():
    referee = referee_of("army5x5a-material")
    board = [0] * 25 + [99]
    board[0], board[1], board[2], board[5] = 1, 2, 2, 4
    assert referee.step((tuple(board), 2), 125).returns == (-1, 1)
    assert referee.step((tuple(board), 2), 126 + 5).returns == (1, -1)
    # Every jump of this general is blocked by a friend that cannot move either.
    board = [0] * 25 + [10]
    board[24], board[23], board[22], board[19], board[0] = 1, 3, 3, 3, 4
    assert referee.step((tuple(board), 1)).actions == (625,)
    assert referee.step((tuple(board), 1), 625).state == ((*board[:25], 11), 2)


@pytest.mark.parametrize(
    ("name", "histories", "mean"), [("kuhn", 30, Fraction(1, 8)), ("leduc", 5880, Fraction(-5, 64))]
)
def test_poker_under_random_play(name, histories, mean):
    referee = referee_of(name)

    @functools.cache
    def under(state):
        answer = referee.answer(state)
        return combined(answer.successors) if answer.successors else (1, Fraction(answer.returns[0]))

    def combined(states):
        counts, means = zip(*map(under, states), strict=True)
        return sum(counts), sum(means) / len(means)

    assert combined(referee.deals) == (histories, mean)


def test_the_coverage_figures():
    kuhn, leduc = coverage(Code("kuhn")), coverage(Code("leduc"))
    assert (kuhn.information_sets, kuhn.least_reach, kuhn.games) == (12, pytest.approx(1 / 12), 66)
    assert (leduc.information_sets, round(leduc.least_reach, 5), round(leduc.games, -3)) == (576, 3.5e-4, 27_000)


def test_deep_search_meets_beacons_flaw_at_its_17th_state():
    referee = referee_of("beacon")
    with Code("beacon-flipped").opened() as model:
        expanded = (visit for visit in walks.deepest_first(referee) if referee.answer(visit.state).actions)
        checked = enumerate(Examination(referee, model).along(expanded), 1)
        assert next((number, visit.depth) for number, (visit, problem) in checked if problem) == (17, 16)


@pytest.mark.parametrize(("name", "theirs"), [("tic-tac-toe", "tic_tac_toe"), ("connect-four", "connect_four")])
def test_board_games_agree_with_open_spiel(name, theirs):
    game, referee, chance = pytest.importorskip("pyspiel").load_game(theirs), referee_of(name), random.Random(0)
    endings = set()
    for _ in range(1000):
        state, turn = game.new_initial_state(), referee.start(0)
        while not state.is_terminal():
            assert (list(turn.actions), turn.state[1]) == (state.legal_actions(), state.current_player() + 1)
            state.apply_action(action := chance.choice(turn.actions))
            turn = referee.step(turn.state, action)
        assert (turn.actions, list(turn.returns)) == ((), state.returns())
        assert "".join(".xo"[mark] for mark in turn.state[0]) == str(state).replace("\n", "")
        endings.add(turn.returns[0])
    assert endings == {-1, 0, 1}


@pytest.mark.parametrize(("name", "histories"), [("kuhn", 30), ("leduc", 5880)])
def test_every_poker_history_agrees_with_open_spiel(name, histories):
    game, referee = pytest.importorskip("pyspiel").load_game(f"{name}_poker"), referee_of(name)

    def compare(state, turn):
        if state.is_chance_node():
            return compare(state.child(turn.state[0][min(2, len(state.history()))]), turn)
        if state.is_terminal():
            assert (turn.actions, list(turn.returns)) == ((), state.returns())
            return 1
        assert (list(turn.actions), turn.state[1]) == (state.legal_actions(), state.current_player() + 1)
        return sum(compare(state.child(action), referee.step(turn.state, action)) for action in turn.actions)

    assert (
        sum(compare(game.new_initial_state(), referee.start(deal)) for deal in range(len(referee.deals))) == histories
    )


@pytest.mark.parametrize(
    ("name", "file", "changes"),
    [
        ("army5x5a", "army_blind.py", {}),
        ("army5x5a-material:30", "army_blind.py", {"MATERIAL": True, "CAP": 30}),
        ("beacon", "beacon_flipped.py", {"FLIPPED": False}),
        ("tic-tac-toe", "tic_tac_toe.py", {}),
    ],
)
def test_the_rules_agree_with_a_plain_version(name, file, changes):
    module = type("Plain", (), {})()
    vars(module).update(runpy.run_path(str(FIXTURES / file)))
    module.returns.__globals__.update(changes)
    plain, referee = LocalWorld(Contract(module), searcher(Contract(module))), referee_of(name)
    visits = itertools.chain(walks.random_games(referee, 30, 1), walks.survival_games(referee, 10, 2))
    assert [problem for _, problem in Examination(referee, plain).along(visits) if problem] == []
    turn = referee.start(0)
    assert Referee(plain, 50, 8).own_choice(turn, 3) == referee.own_choice(turn, 3)


def test_four_in_a_line_wins_on_6x6_and_no_line_wraps():
    referee = referee_of("tic-tac-toe-6x6")
    for cells, wins in [
        ((2, 3, 4, 5), True), ((17, 23, 29, 35), True), ((14, 21, 28, 35), True), ((15, 20, 25, 30), True),
        ((4, 5, 6, 7), False), ((1, 6, 11, 16), False), ((0, 1, 2, 4), False),
    ]:  # fmt: skip
        assert referee.step((tuple(int(cell in cells) for cell in range(36)), 2)).returns == (wins, -wins)


def test_masked_tic_tac_toe_infers_every_centre_that_fits_the_counts():
    game = built_in("masked-tic-tac-toe")
    seen = game.observe(((1, 0, 0, 0, 2, 0, 0, 0, 0), 1), 1)
    assert [(board[4], player) for board, player in game.infer(seen, 1)] == [(0, 2), (2, 1)]


@pytest.mark.parametrize("name", LISTINGS)
def test_a_state_survives_encoding(name):
    game = built_in(name)
    for visit in walks.random_games(referee_of(name.removesuffix("-flipped").removesuffix("-forgetful")), 20, 7):
        assert game.decode(game.encode(visit.state)) == visit.state


def test_names():
    assert [canonical(name) for name in ("TicTacToe", "army5x5a_material:40")] == [
        "tic-tac-toe",
        "army5x5a-material:40",
    ]
    for typed, message in (
        ("trik", "Did you mean 'trike'"),
        ("kuhn:3", "takes nothing"),
        ("beacon:0", "from 1 to 100"),
    ):
        with pytest.raises(BadInput, match=message):
            canonical(typed)
