"""What the tests of adequacy share."""

from harness.adequacy.games.catalogue import built_in
from harness.adequacy.referee import Referee
from harness.adequacy.search import searcher
from harness.adequacy.world import LocalWorld
from tests.support import ROOT

FIXTURES = ROOT / "fixtures" / "adequacy"
TIC_TAC_TOE = (FIXTURES / "tic_tac_toe.py").read_text()
NO_GATES = {"random_games": 0, "planner_games": 0, "deep_states": 0, "survival_games": 0}
SMALL_ARENA = {"simulations": 20, "margin": "0.25", "seeds": 2}
QUICK = {"random_games": 10, "planner_games": 2, "deep_states": 100, "survival_games": 2, **SMALL_ARENA}


def referee_of(name, simulations=50):
    game = built_in(name)
    return Referee(LocalWorld(game, searcher(game.dynamics)), simulations, 8)
