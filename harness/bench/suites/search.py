"""Exhaustive search beside the usual deepcopy search, on one core and on two, and its memory."""

import functools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from typing import NamedTuple

from harness.bench.measure import Bench, Result, compare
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
_PARALLEL_STATES, _MILLION = 400_000, 1_000_000
_WITH_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
"""A process starts with its parent's peak, so a small one stands between."""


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
    if sys.platform == "linux" and cores() > 1:
        one, two = (_tank(bench, _PARALLEL_STATES, sorted(os.sched_getaffinity(0))[:count]) for count in (1, 2))
        note = f"`proofbook search` to {two.states:,} states of tank, held to one core and to two, by the clock"
        yield compare("two cores / one", two.rate, one.rate, "states a second", at_least=1.7, note=note)


class _Run(NamedTuple):
    states: int
    seconds: float
    kibibytes: int

    @property
    def rate(self) -> float:
        return self.states / self.seconds


def _tank(bench: Bench, limit: int, cpus: list[int] | None = None) -> _Run:
    """The whole command on level 5, from its start until it has recorded the graph."""
    command = [*PROOFBOOK, "search", "tank", "--level", "5", "--actions", "advertised", "--json"]
    command += ["--max-states", str(limit), "--ledger", tempfile.mkdtemp(dir=bench.scratch)]
    pin = functools.partial(os.sched_setaffinity, 0, cpus) if cpus else None
    began = time.perf_counter()
    ran = subprocess.run([sys.executable, "-c", _WITH_PEAK, *command], capture_output=True, check=True, preexec_fn=pin)
    output, peak = ran.stdout.rsplit(maxsplit=1)
    return _Run(json.loads(output)["states"], time.perf_counter() - began, int(peak))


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
    states, seconds, kibibytes = _tank(bench, _MILLION)
    peak = kibibytes / 1024 * _MILLION / states
    note = f"{states:,} states in {seconds:.0f} s; the largest process, since workers keep no states"
    yield compare("memory / allowance", peak, 2048, "MiB a million states", at_most=1, note=note)


SUITES = {"search": search, "search-million": search_million}
