"""Tries every point of a box, cut into cases that run on several cores."""

import dataclasses
import functools
import itertools
import math
import signal
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from harness.executor import Executor, LocalProcesses, Lost, Task
from harness.expr import exact
from harness.expr.exact import Incomputable, Meter
from harness.refute import boxes
from harness.refute.evidence import DEFAULT_SECONDS, DEFAULT_WORK, Box, Case, Empty, Found, Proof, Search, Stuck
from harness.refute.goals import Goal, point_of
from harness.refute.smt import Inexpressible
from harness.refute.solver import Question

STEPS = 300_000
"""Of the exact evaluator, for each unit of work."""
MAX_SPLITS = 256
_SPLITS, _WORTH_SPLITTING, _GROWTH = 64, 300_000, 16

T = TypeVar("T")


@dataclass(frozen=True)
class Effort:
    work: int = DEFAULT_WORK
    """It decides the verdict. The other fields only decide how soon it comes, or that none does."""
    seconds: float = DEFAULT_SECONDS
    splits: int = 0
    """If set, go straight to case splitting, with about so many cases."""
    executor: Executor = dataclasses.field(default_factory=LocalProcesses)

    @property
    def steps(self) -> int:
        return self.work * STEPS

    def scaled(self, factor: float) -> "Effort":
        return dataclasses.replace(self, work=max(1, int(self.work * factor)))

    def task(self, run: Callable[[], T], share: float = 1) -> Task[T]:
        return Task(functools.partial(_ending, run, self.seconds * share), self.seconds * share)

    def apart(self, run: Callable[[], T], share: float) -> T | Stuck:
        """Run a solver that may overrun its own limit in a process that can be killed."""
        ((_, result),) = LocalProcesses(1).run([self.task(run, share)])
        return Stuck("timeout", result.reason) if isinstance(result, Lost) else result


def _ending(run: Callable[[], T], seconds: float) -> T:
    """A worker whose parent has been killed must still end."""
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(math.ceil(seconds) + 2)
    try:
        return run()
    finally:
        signal.alarm(0)


def outwards(low: int, high: int) -> Sequence[int]:
    values = range(high, low - 1, -1)
    return values if high <= 0 else values[::-1] if low >= 0 else sorted(values, key=abs)


def scan(goal: Goal, box: Box, steps: float) -> tuple[Found | Stuck | None, int]:
    """The plain way: give each point to the exact evaluator. Also returns the steps that it took."""
    meter, size = Meter(steps), boxes.volume(box)
    met, names = exact.prepare(goal.condition, meter), list(box)
    values: dict[str, int] = {}
    try:
        meter.charge(size * goal.steps)
        *outer, inner = [outwards(*side) if size else () for side in box.values()] or [[0]]
        last = names[-1] if names else ""
        for prefix in itertools.product(*outer):
            values.update(zip(names, prefix, strict=False))
            for values[last] in inner:
                if met(values):
                    return Found(point_of({name: values[name] for name in names})), meter.spent
    except Incomputable as error:
        return Stuck("timeout" if meter.spent > steps else "unsupported", str(error)), meter.spent
    return None, meter.spent


def _solve(goal: Goal, case: Case, effort: Effort, steps: float) -> tuple[Found | Stuck | None, int]:
    if case.by == "enumeration":
        return scan(goal, case.box, steps)
    try:
        found = Question(Goal(boxes.domain_of(case.box), goal.conditions)).ask(effort.work)
    except Inexpressible as error:
        found = Stuck("unsupported", str(error))
    return None if isinstance(found, Empty) else found, 0


def solve(goal: Goal, proof: Proof, effort: Effort) -> tuple[Search, int]:
    """The first point, in the order of the cases. Each case may take four times its share of the steps."""
    size = max(1, sum(boxes.volume(case.box) for case in proof.cases if case.by == "enumeration"))
    shares = [min(effort.steps, 4 * effort.steps * boxes.volume(case.box) // size + STEPS) for case in proof.cases]
    runs = [functools.partial(_solve, goal, case, effort, n) for case, n in zip(proof.cases, shares, strict=True)]
    spent, stuck = 0, None
    for result in _in_order(runs, effort):
        found, steps = (Stuck("timeout", result.reason), 0) if isinstance(result, Lost) else result
        spent += steps
        if isinstance(found, Found):
            return _unfolded(found, goal, proof), spent
        stuck = stuck or found
        if stuck and spent > effort.steps:
            break
    return stuck or Empty(proof), spent


def _unfolded(found: Found, goal: Goal, proof: Proof) -> Found:
    """The cases have no negative values of a flipped variable, so the domain may hold only a point's mirror image."""
    beyond = {name for name in proof.flips if int(found.point[name]) not in goal.domain[name]}
    return Found({name: "-" * (name in beyond) + value for name, value in found.point.items()})


def _in_order(runs: Sequence[Callable[[], T]], effort: Effort) -> Iterator[T | Lost]:
    if len(runs) < 2:
        yield from (run() for run in runs)
        return
    early: dict[int, T | Lost] = {}
    following = 0
    for index, result in effort.executor.run([effort.task(run) for run in runs]):
        early[index] = result
        while following in early:
            yield early.pop(following)
            following += 1


def split(goal: Goal, box: Box, splits: int = 0) -> Proof:
    """Cut a box into a grid, and leave out the cells that are mirror images of others."""
    if not splits and boxes.volume(box) * goal.steps < _WORTH_SPLITTING:
        return Proof(method="cases", cases=(Case(box, "enumeration"),))
    splits = splits or _SPLITS
    flips = tuple(n for n, (low, high) in box.items() if low < 0 < high and boxes.unchanged_by(goal, boxes.flip(n)))
    box = boxes.folded(box, flips)
    cut = sorted(box, key=lambda name: box[name][0] - box[name][1])[: max(1, splits.bit_length() - 1)]
    pieces = max(count for count in range(1, splits + 1) if count ** len(cut) <= splits)
    swaps = []
    for place, name in enumerate(cut):
        twins = (n for n in cut[:place][::-1] if box[n] == box[name] and boxes.unchanged_by(goal, boxes.swap(n, name)))
        swaps += [(twin, name) for twin in itertools.islice(twins, 1)]
    grid = itertools.product(*(_pieces(*box[name], pieces) for name in cut))
    cells = [box | dict(zip(cut, sides, strict=True)) for sides in grid]
    kept = [cell for cell in cells if all(cell[first] <= cell[second] for first, second in swaps)]
    kept.sort(key=lambda cell: sum(abs(low + high) for low, high in cell.values()))
    return Proof(
        method="cases", cases=tuple(Case(cell, "enumeration") for cell in kept), flips=flips, swaps=tuple(swaps)
    )


def _pieces(low: int, high: int, count: int) -> list[tuple[int, int]]:
    starts = sorted({low + (high + 1 - low) * number // count for number in range(count + 1)})
    return [(start, end - 1) for start, end in itertools.pairwise(starts)]


def as_asked(goal: Goal, box: Box, effort: Effort) -> Search:
    """Split the whole domain. Z3 takes the cases if there are too many points to try."""
    proof = split(goal, box, effort.splits)
    if sum(boxes.volume(case.box) for case in proof.cases) * goal.steps > effort.steps:
        cases = tuple(Case(case.box, "z3") for case in proof.cases)
        proof = Proof(method="cases", cases=cases, flips=proof.flips, swaps=proof.swaps)
    return solve(goal, proof, effort)[0]


def explore(goal: Goal, effort: Effort) -> Search:
    """Try ever larger boxes around the smallest values, until the domain or the work is used up."""
    whole, left = boxes.box_of(goal.domain), effort.steps
    best: Search = Stuck("timeout", "Not even a few points could be tried within the work limit.")
    points, done = 4, 0
    while True:
        size = boxes.volume(box := boxes.smallest(goal.domain, points))
        found, spent = solve(goal, split(goal, box), effort)
        if isinstance(found, Stuck):
            return best if done else found
        if isinstance(found, Found) or box == whole:
            return found
        best, done, left = Empty(found.proof, box), size, left - spent
        affordable = left * size // max(spent, 1)
        if whole and size * _GROWTH * 4 >= boxes.volume(whole) <= affordable:
            points = boxes.volume(whole)
        elif affordable >= 2 * points:
            points = min(points * _GROWTH, affordable)
        else:
            return best
