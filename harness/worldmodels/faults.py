"""`model faults`: search for a play on which model and engine disagree, steered by the rules of the proof."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice, takewhile
from typing import Any

from msgspec import Struct

from harness.games.banks import RecordedMove
from harness.games.moves import Move
from harness.progress import Progress, silent
from harness.runs.workspace import Workspace
from harness.search import terms
from harness.worldmodels import reasoning
from harness.worldmodels.arena import MOST_FRAMED_STATES, Framed
from harness.worldmodels.folder import Model
from harness.worldmodels.operators import Operators
from harness.worldmodels.receipts import FaultsReceipt
from harness.worldmodels.results import Report, arena_for, concluded, desk
from harness.worldmodels.running import Sandboxed
from harness.worldmodels.trial import Trial
from ledger.errors import BadInput

ACTIONS, SEEDS, ARMS = 50, (0, 1, 2), ("random", "steered", "exhaustive")
SHALLOW = 2
"""An error that so short a play shows is met by any search, and is not injected."""
_AT_ONCE = 1000


Times = dict[str, list[int | None]]


class Arm(Struct):
    name: str
    runs: int
    found: int
    median: int | None
    """Actions to the first disagreement, by Kaplan-Meier. None if half of the runs are not over within the budget."""
    false_alarms: int


class FaultsReport(Report, kw_only=True):
    depends_on: list[str]
    actions: int
    found_after: dict[str, int | None]
    """In the model as it is: the actions that each search took to a disagreement."""
    errors: list[str]
    arms: list[Arm]
    disagreement: str

    def lines(self) -> Iterator[str]:
        yield f"The proof depends on: {', '.join(self.depends_on) or 'no rule that Lean names'}."
        yield from (
            f"{arm}: {f'a disagreement after {n} actions' if n else 'no disagreement'}"
            for arm, n in self.found_after.items()
        )
        yield from [f"Model and engine disagree after {self.disagreement}"] * bool(self.disagreement)
        if self.errors:
            yield (
                f"\n{len(self.errors)} injected errors, {self.actions} actions a run "
                f"(exhaustive search has no budget):\n"
            )
            yield "| Search | Found | Median actions | False alarms on the unchanged model |\n|---|---|---|---|"
            yield from (
                f"| {a.name} | {a.found}/{a.runs} | {a.median or f'> {self.actions}'} | {a.false_alarms} |"
                for a in self.arms
            )


def median_survival(times: Sequence[int | None], budget: int) -> int | None:
    """None stands for a run that was cut off at the budget."""
    from scipy import stats

    data: Any = stats.CensoredData(
        uncensored=[time for time in times if time], right=[budget for time in times if not time]
    )
    curve = stats.ecdf(data).sf
    return next(
        (int(t) for t, left in zip(curve.quantiles, curve.probabilities, strict=True) if left <= 0.5 + 1e-9), None
    )


class _Searches:
    """Plays are followed through the engine's own transitions. Going back to the start costs one action."""

    def __init__(self, trial: Trial, framed: Framed, rules: list[str], budget: int) -> None:
        self.trial, self.graph, self.rules, self.budget = trial, framed.unfolded, rules, budget
        self._nodes = framed.edges
        self._wrong: dict[int, bool] = {}
        self.edges: dict[int, list[int]] = defaultdict(list)
        for edge, source in enumerate(self.graph.sources):
            self.edges[source].append(edge)

    def _judge(self, edges: Iterable[int]) -> None:
        new = [edge for edge in dict.fromkeys(edges) if edge not in self._wrong]
        rows = self.trial.verdicts(self._nodes[edge] for edge in new)
        self._wrong.update(zip(new, (bool(row.strip("TN")) for row in rows), strict=True))

    def _time(self, plays: Iterable[Iterable[int]], budget: int | None) -> int | None:
        taken = islice((edge for play in plays for edge in (None, *play)), 1, budget and budget + 1)
        actions = 0
        while some := list(islice(taken, _AT_ONCE)):
            self._judge(edge for edge in some if edge is not None)
            for edge in some:
                actions += 1
                if edge is not None and self._wrong[edge]:
                    return actions
        return None

    def plain_at_once(self) -> bool:
        """Whether some play of at most `SHALLOW` moves shows a disagreement."""
        short = takewhile(lambda play: len(play) <= SHALLOW, self._every_edge())
        return bool(self._time(short, None))

    def _follow(self, moves: Sequence[Move]) -> Iterator[int]:
        node = 0
        for bit in map(terms.bit_of, moves):
            if (
                edge := next((edge for edge in self.edges.get(node, ()) if self.graph.sets[edge] >> bit & 1), None)
            ) is None:
                return
            yield edge
            node = self.graph.targets[edge]

    def _walk(self, chance: random.Random) -> Iterator[int]:
        node = 0
        for _ in range(self.budget):
            if not self.edges.get(node):
                return
            yield (edge := chance.choice(self.edges[node]))
            node = self.graph.targets[edge]

    def _every_edge(self) -> Iterator[list[int]]:
        routes: dict[int, list[int]] = {0: []}
        queue = [0]
        for node in queue:
            for edge in self.edges.get(node, ()):
                yield (route := [*routes[node], edge])
                if routes.setdefault(self.graph.targets[edge], route) is route:
                    queue.append(self.graph.targets[edge])

    def times(self, arm: str) -> list[int | None]:
        if arm == "exhaustive":
            return [self._time(self._every_edge(), None)]
        if arm == "random":
            return [
                self._time((self._walk(chance) for _ in count()), self.budget) for chance in map(random.Random, SEEDS)
            ]
        arena = self.trial.arena
        asked = self.trial.openings[0], arena.level, arena.cap, self.rules, self.budget
        plans = [self.trial.running.ask("probing.steer", list[list[RecordedMove]], *asked, seed) for seed in SEEDS]
        return [self._time(map(self._follow, plays), self.budget) for plays in plans]


def _injected(
    trial: Trial, sandbox: Sandboxed, framed: Framed, rules: list[str], actions: int
) -> Iterator[tuple[str, Times]]:
    """Each error breaks one of the rules, changes the model's bound, and takes more than `SHALLOW` moves to show."""
    operators, seen = Operators(trial), set()
    edits = operators.scoped(rules)
    for edit in random.Random(0).sample(edits, len(edits)):
        with sandbox.load(edit.of(operators.model)) as running:
            faulty = Trial(running, trial.arena, trial.prover)
            if (searches := _Searches(faulty, framed, rules, actions)).plain_at_once():
                continue
            solution = reasoning.solve(faulty.whole, faulty.openings, 10 * MOST_FRAMED_STATES)
            if not solution or solution.bound == trial.solution.bound:
                continue
            # No search uses RESET, so some errors are out of reach. Others are one error under two names.
            (time,) = searches.times("exhaustive")
            if time and (mark := (time, solution.bound, len(solution.least))) not in seen:
                seen.add(mark)
                yield edit.what, {arm: searches.times(arm) for arm in ARMS}


def judge_faults(
    trial: Trial, sandbox: Sandboxed, actions: int, errors: int, progress: Progress = silent
) -> FaultsReport:
    if not (framed := trial.arena.framed):
        raise BadInput(f"This needs a sealed level of at most {MOST_FRAMED_STATES:,} states. Use `model transfer`.")
    rules = trial.depends_on or [rule.name for rule in trial.running.about.rules]
    own = _Searches(trial, framed, rules, actions)
    control = {arm: own.times(arm) for arm in ARMS}
    injected: dict[str, Times] = {}
    for what, found in islice(_injected(trial, sandbox, framed, rules, actions), errors):
        injected[what] = found
        progress("errors", len(injected), errors)
    arms = []
    for arm in ARMS if injected else ():
        times = [time for each in injected.values() for time in each[arm]]
        budget = max(actions, *(time or 0 for time in times))
        arms.append(
            Arm(arm, len(times), sum(map(bool, times)), median_survival(times, budget), sum(map(bool, control[arm])))
        )
    return FaultsReport(
        **concluded({"The model and the engine disagree.": not trial.disagreement}),
        depends_on=trial.depends_on,
        actions=actions,
        found_after={arm: times[0] for arm, times in control.items()},
        errors=list(injected),
        arms=arms,
        disagreement=str(trial.disagreement or ""),
    )


def faults(
    workspace: Workspace,
    model: Model,
    sealed: str,
    *,
    actions: int = ACTIONS,
    errors: int = 0,
    progress: Progress = silent,
) -> FaultsReport:
    """With `errors`, also compare the searches on up to that many injected errors that change the model's bound."""
    if not (1 <= actions <= 100_000 and 0 <= errors <= 10_000):
        raise BadInput("A search has 1 to 100,000 actions, and up to 10,000 errors can be injected.")
    with desk(workspace) as at:
        level, base = at.sealed(sealed)
        running = at.frozen(model)
        report = judge_faults(
            Trial(running, arena_for(running, level, base), at.prover), at.sandbox, actions, errors, progress
        )
        at.log.append(
            FaultsReceipt(model=model.id, sealed=level.id, actions=actions, errors=errors, **report.recorded())
        )
    return report
