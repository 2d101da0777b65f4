"""Tree search, beside open_spiel's and beside itself interpreted."""

import time
from collections.abc import Callable, Iterator
from typing import Any

from harness.bench.measure import Bench, Result, compare
from harness.data import data_folder

SIMULATIONS = 600
_ROUNDS, _SECONDS_A_ROUND = 5, 0.15
_UNIT = "simulations/s"

Searching = Callable[[int], object]
"""One search from the opening. It takes a number for its random stream."""


def _rates(*searches: Searching, clock: Callable[[], float] = time.process_time) -> list[float]:
    """They take turns, so that a busy machine slows all alike. Each is given its best round."""
    best = [0.0] * len(searches)
    for search in searches:
        search(0)
    for _ in range(_ROUNDS):
        for index, search in enumerate(searches):
            began, done = clock(), 0
            while (spent := clock() - began) < _SECONDS_A_ROUND:
                search(done := done + 1)
            best[index] = max(best[index], done * SIMULATIONS / spent)
    return best


def _planning(world: Any) -> Searching:
    from harness.adequacy.referee import stream_of

    opening = world.deals()[0]
    return lambda number: world.choose(opening, SIMULATIONS, stream_of(number))


def _open_spiel(name: str) -> Searching | None:
    try:
        import pyspiel  # type: ignore[import-not-found]
    except ImportError:
        return None
    game, rollout = pyspiel.load_game(name), pyspiel.RandomRolloutEvaluator(1, 0)
    bot = pyspiel.MCTSBot(game, rollout, 1.41, SIMULATIONS, 1000, False, 0, False)
    return lambda _: bot.step(game.new_initial_state())


def mcts(bench: Bench) -> Iterator[Result]:
    """Searches of 600 simulations from the opening, on one core, as the arena calls them: the best of five rounds in
    CPU time, without compiling. open_spiel's C++ MCTSBot has the same constant, one rollout a leaf and no solver.
    A user's model is fixtures/adequacy/army_blind.py or tic_tac_toe.py, in its sandbox, timed by the wall clock."""
    from harness.adequacy.jobs import Code
    from harness.adequacy.settings import read_code

    for name, theirs in (("connect-four", "connect_four"), ("tic-tac-toe", "tic_tac_toe")):
        bench.progress(name, 0, None)
        with Code(name).opened(fast=True) as world:
            ours, *peer = _rates(_planning(world), *filter(None, [_open_spiel(theirs)]))
        note = "" if peer else "open_spiel is not installed: pip install open_spiel."
        yield compare(f"mcts {name} against open_spiel", ours, peer[0] if peer else None, _UNIT, at_least=2, note=note)
    with Code("army5x5a").opened(fast=True) as fast, Code("army5x5a").opened() as plain:
        compiled, interpreted = _rates(_planning(fast), _planning(plain))
    yield compare("mcts army5x5a against itself interpreted", compiled, interpreted, _UNIT, at_least=200)
    for name, file in (("army5x5a", "army_blind.py"), ("tic-tac-toe", "tic_tac_toe.py")):
        with read_code(data_folder("fixtures") / "adequacy" / file).opened() as model, Code(name).opened() as plain:
            users, interpreted = _rates(_planning(model), _planning(plain), clock=time.perf_counter)
        yield compare(f"mcts on a user's {name} against the built-in interpreted", users, interpreted, _UNIT)


SUITES = {"mcts": mcts}
