"""Rechecking a concept book after one action, and a transfer beside the search that found its states."""

import os
import random
import statistics
from collections.abc import Callable, Iterator

from harness import api
from harness.bench.measure import Bench, Result, Seconds, compare, timed
from harness.gate.fixture import Stage
from harness.processes import cpu_seconds

_CONCEPTS, _TRANSITIONS = 50, 10_000
_MORE_RULES = """
def follows(t, lamp):
    if lamp < len(t.before.lit):
        return (t.after.lit[lamp] != t.before.lit[lamp]) == (lamp in t.before.lamps[act(t.before, t.move)].switches)

for n in range({}):
    rule("A lamp changes if it is switched.", scope=on_a_lamp, name=f"lamp_{{n}}")(lambda t, n=n: follows(t, n % 13))
"""
_PLAY = """games = ["glow"]
target = "levels_completed >= 1"
falsifier = "levels_completed == 0"
agent = {kind = "external"}
budget = {actions = 100000}
"""


def _with_sandboxes(work: Callable[[], object]) -> Seconds:
    """Also counts the processor time of descendants that are still alive, or that a live one has waited for."""
    before = cpu_seconds(os.getpid())
    wall = timed(work).wall
    return Seconds(cpu_seconds(os.getpid()) - before, wall)


def _recheck(bench: Bench) -> Iterator[Result]:
    from harness.gate.playing import route
    from harness.worldmodels.check import Checker
    from harness.worldmodels.folder import Model

    stage, chance, model = Stage(bench.scratch / "recheck"), random.Random(0), Model.shipped("glow")
    model = model.changed({"model.py": model.python["model.py"] + _MORE_RULES.format(_CONCEPTS - 4)})
    # The lowest lamp of level 3 is never clicked, so the level is never won.
    clicks = [f"ACTION6 {chance.randrange(5, 59)} {chance.randrange(5, 48)}" for _ in range(_TRANSITIONS + 100)]
    stage.register("play", _PLAY)
    with api.play(stage.workspace, "play") as run, stage.workspace.writer() as log, Checker(log, "glow-v1") as checker:
        run.play("glow", [*route("glow")[:6], *clicks[50:]])
        checker.revise(model)
        full, turns = _with_sandboxes(lambda: checker.check(bench.progress)), []
        for click in clicks[:50]:
            run.play("glow", [click])
            turns.append(_with_sandboxes(checker.check))
        result = checker.check()
    note = (
        f"{len(result.rules)} concepts, {result.transitions:,} distinct transitions, "
        f"verdict {result.verdict}; 50 actions"
    )
    wall, cpu = statistics.median(turn.wall for turn in turns), statistics.mean(turn.cpu for turn in turns)
    yield compare("full check / recheck after one action", full.wall, wall, "seconds", at_least=100, note=note)
    yield compare("full check / recheck after one action, CPU", full.cpu, cpu, "CPU seconds")


def _transfer(bench: Bench) -> Iterator[Result]:
    from harness.games.sealed import Setting
    from harness.proofs import lean
    from harness.search.sealing import seal
    from harness.worldmodels.folder import Model
    from harness.worldmodels.results import arena_for, desk
    from harness.worldmodels.transfer import judge_transfer
    from harness.worldmodels.trial import Trial

    lean.find()
    stage, made, reports = Stage(bench.scratch / "transfer"), [], []
    game, level = bench.library.find("tank"), Setting(level=5, jump=True)
    with desk(stage.workspace, create=True) as at:
        search = _with_sandboxes(lambda: made.append(seal(at.log, game, level, counter="spent", cap="cap")))

        def carry() -> None:
            running = at.frozen(Model.shipped("tank"))
            reports.append(
                judge_transfer(Trial(running, arena_for(running, *at.sealed(made[0].id)), at.prover), bench.progress)
            )
            running.close()

        carried = _with_sandboxes(carry)
    note = (
        f"tank 5, {reports[0].states:,} states; verdict {reports[0].verdict}, "
        "with the theorem about the model's table and Lean's run of it"
    )
    yield compare("transfer / search", carried.wall, search.wall, "seconds", at_most=2, note=note)
    yield compare("transfer / search, CPU", carried.cpu, search.cpu, "CPU seconds", at_most=2)


def model(bench: Bench) -> Iterator[Result]:
    """A loaded book rechecked after one action, receipt included (median wall time, mean CPU time), beside its first
    check. Then `model transfer`, with its kernel checks and its run of Lean, beside the `seal` of the same level."""
    yield from _recheck(bench)
    yield from _transfer(bench)


SUITES = {"model": model}
