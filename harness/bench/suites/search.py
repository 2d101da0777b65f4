"""Exhaustive search beside the usual deepcopy search, on one core and on two, and its memory."""

import json
import resource
import statistics
import subprocess
import time
from collections.abc import Iterator

from harness.bench.measure import Bench, Result, compare, timed
from harness.bench.suites.replay import PROOFBOOK
from harness.executor import cores
from harness.games.host.client import HostLimits, connect
from harness.search.explore import Effort, explore
from harness.search.recipes import budget_of
from harness.search.searching import action_set, setting_of
from harness.search.workers import Problem
from ledger.errors import BadInput, CannotCheck

_PUBLIC = (
    ("ls20", 1, "1,2,3,4", 125), ("tr87", 1, "1,2,3,4", 472), ("m0r0", 1, "1,2,3,4,5", 414),
    ("tu93", 2, "1,2,3,4", 1566), ("wa30", 1, "1,2,3,4,5", 238), ("sc25", 1, "", 406),
    ("tu93", 1, "1,2,3,4", 1064),
)  # fmt: skip
_BUNDLED = (("tank", 3, "1,2,3,4", 600), ("tank", 4, "1,2,3,4", 1000), ("tank", 5, "1,2,3,4", 1000))
_PARALLEL_STATES, _MILLION = 60_000, 1_000_000


def search(bench: Bench) -> Iterator[Result]:
    """Both sides expand the same states with the same moves. Neither is charged for loading the game; ours is charged
    for its keys and its bookkeeping, and not for its checks against the plain engine, of which there are three each
    time that the graph doubles.
    """
    try:
        levels, note = [(_problem(bench, *level[:3]), level[3]) for level in _PUBLIC], "seven public levels"
    except BadInput:
        levels = [(_problem(bench, *level[:3]), level[3]) for level in _BUNDLED]
        note = "the public games are not at hand, so these are bundled levels"
    ratios = []
    for done, (problem, states) in enumerate(levels):
        bench.progress("levels", done, len(levels))
        result = _beside_deepcopy(problem, states)
        ratios.append(result.ratio or 0)
        yield result
    yield compare("geometric mean / deepcopy", statistics.geometric_mean(ratios), 1, "times", at_least=70, note=note)
    large = _problem(bench, *_BUNDLED[-1][:3])
    one, two = (timed(lambda n=n: explore(large, Effort(_PARALLEL_STATES, workers=n))).wall for n in (1, 2))  # type: ignore[misc]
    rates = _PARALLEL_STATES / two, _PARALLEL_STATES / one if cores() > 1 else None
    note = f"{large.game.identity.id}, by the clock, with start-up and checks; it needs two idle cores"
    yield compare("two cores / one", *rates, "states a second", at_least=1.7, note=note)


def _problem(bench: Bench, name: str, level: int, actions: str) -> Problem:
    game, setting = bench.library.find(name), setting_of(level)
    recipe = budget_of(game.identity)
    return Problem(game, setting, action_set(game, setting, actions or ",".join(recipe.moves if recipe else ())))


def _beside_deepcopy(problem: Problem, limit: int) -> Result:
    with connect(problem.game, "harness.search.host.baseline", limits=HostLimits(3600, 8 << 30)) as host:
        host.send(problem.request() | {"states": limit})
        (states, expanded, theirs), _ = host.receive(tuple[int, int, float])
    found = explore(problem, Effort(limit, workers=1), past_wins=True)
    name = f"{problem.game.identity.id} level {problem.setting.level} / deepcopy"
    if (counts := (found.graph.states, int((found.graph.degrees > 0).sum()))) != (states, expanded):
        raise CannotCheck(f"{name}: we found and expanded {counts} states, and the baseline {states, expanded}.")
    note = f"{states:,} states on both sides, {found.problem.method} method"
    return compare(name, states / found.seconds, states / theirs, "states a CPU second", note=note)


def search_million(bench: Bench) -> Iterator[Result]:
    """`proofbook search` on tank level 5, until it has a million states and has recorded them."""
    command = [*PROOFBOOK, "search", "tank", "--level", "5", "--actions", "advertised", "--json"]
    command += ["--max-states", str(_MILLION), "--ledger", str(bench.scratch / "million")]
    began = time.perf_counter()
    states = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)["states"]
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024 * _MILLION / states
    note = (
        f"{states:,} states in {time.perf_counter() - began:.0f} s; the largest process, since workers keep no states"
    )
    yield compare("memory / allowance", peak, 2048, "MiB a million states", at_most=1, note=note)


SUITES = {"search": search, "search-million": search_million}
