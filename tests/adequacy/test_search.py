import os
import subprocess
import sys
from collections import Counter

import pytest
from scipy import stats

from harness.adequacy import statistics, walks, words
from harness.adequacy.gates import Examination
from harness.adequacy.jobs import Code, Trial
from harness.adequacy.receipts import Job
from harness.adequacy.referee import Referee, stream_of
from harness.adequacy.settings import Settings
from tests.adequacy.models import referee_of


@pytest.mark.parametrize(
    "name",
    ["tic-tac-toe", "tic-tac-toe-6x6", "connect-four", "trike", "army5x5a-material:20", "kuhn", "leduc", "beacon"],
)
def test_the_compiled_search_is_the_interpreted_one(name):
    plain = referee_of(name, 120)
    with Code(name).opened(fast=True) as world:
        fast = Referee(world, 120, 8)
        turns = [plain.step(visit.state) for visit in walks.survival_games(plain, 2, 5)]
        for number, turn in enumerate([turn for turn in turns if turn.actions][::2]):
            assert fast.own_choice(turn, stream_of(number)) == plain.own_choice(turn, stream_of(number))


@pytest.mark.slow
def test_a_processor_without_bit_deposit_gives_the_same_moves():
    script = (
        "from harness.adequacy.jobs import Code\n"
        "with Code('army5x5a').opened(True) as a, Code('army5x5a').opened() as b:\n"
        "    assert a.choose(a.deals()[0], 600, 1) == b.choose(a.deals()[0], 600, 1)"
    )
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"NUMBA_CPU_NAME": "generic"}, check=True)


def test_the_compiled_rarity_is_the_gates_own_count():
    truth, blind = Code("army5x5a-material:3"), Code("army5x5a:3")
    trial = Trial(truth, blind, Settings(rarity_games=5000).terms(truth))
    with trial.opened(fast=False) as (referee, model):
        visits = walks.random_games(referee, 5000, stream_of(trial.key, "rarity"))
        assert trial.do(Job("rarity")).flawed_games == Examination(referee, model).flawed_games(visits) > 100


def test_the_search_wins_and_blocks():
    referee = referee_of("tic-tac-toe", 400)
    for actions, best in (((0, 3, 1, 4), 2), ((0, 4, 1), 2)):
        turn = referee.step(referee.deals[0], *actions)
        assert {referee.own_choice(turn, stream_of(seed)).action for seed in range(10)} == {best}


def test_draws_are_uniform_within_and_across_streams():
    stream, pairs = stream_of("within"), Counter()
    for _ in range(20_000):
        first = words.advance(stream)
        stream = words.advance(first)
        pairs[words.below(first, 7), words.below(stream, 7)] += 1
    across = Counter(words.below(words.advance(stream_of(seed)), 49) for seed in range(20_000))
    assert all(len(seen) == 49 and stats.chisquare(list(seen.values())).pvalue > 0.001 for seen in (pairs, across))


def test_the_papers_intervals():
    for wins, draws, expected in ((780, 815, (0.475, 0.515)), (725, 488, (0.384, 0.424))):
        assert statistics.wilson((wins + draws / 2) / 2400, 2400) == pytest.approx(expected, abs=5e-4)
    by_seed = [0.1, -0.1] * 10
    assert statistics.clustered(by_seed)[1] == pytest.approx(2.093 * stats.sem(by_seed), rel=1e-4)
    # Newcombe's own example of 9 in 10 against 3 in 10.
    assert statistics.wilson_difference(0.9, 0.3, 10) == pytest.approx((0.1705, 0.8090), abs=1e-4)


@pytest.mark.parametrize(("events", "games"), [(0, 60), (3, 60), (60, 60)])
def test_the_bound_is_the_exact_one(events, games):
    exact = stats.binomtest(events, games, alternative="less").proportion_ci(0.95).high
    assert statistics.upper_bound(events, games) == pytest.approx(exact)


def test_the_papers_dangers_and_gate_sizes():
    rarities = 0.3367, 0.2080, 0.1073, 0.0560, 0.0253, 0.0113, 0.0067
    assert [round(statistics.danger(0.12, r, 40), 3) for r in rarities] == [0, 0, 0.001, 0.012, 0.043, 0.076, 0.092]
    assert [round(statistics.miss_chance(4.0**-t, 2000), 3) for t in (4, 6, 8, 10)] == [0, 0.614, 0.970, 0.998]
    assert (statistics.games_needed(0.0264), round(statistics.games_needed(2**-16), -3)) == (112, 196_000)
    assert statistics.error_bound(300) == pytest.approx(0.01, rel=0.01)
    assert statistics.error_bound(3000, share=0.5, bits=99) == pytest.approx((2.9957 + 69.315) / 1500, rel=1e-4)
    assert statistics.unseen_chance(12, 1 / 12, 66) < 0.05 < statistics.unseen_chance(12, 1 / 12, 65)
    assert statistics.least_reach(6, 2, 2) == pytest.approx(1 / 24)
