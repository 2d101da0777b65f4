"""Shares a large wave of states among the nodes of a cluster. The graph and its checkpoint stay with the sender."""

import functools
from collections.abc import Callable, Generator, Sequence

from harness.executor import Lost, Task, available, on_cluster
from harness.search.workers import Crew, Expansion, Problem
from ledger.errors import CannotCheck, Failure

TASK_SECONDS = 10.0
"""Each task loads the game anew, and has no moves to recall."""
_TASKS_A_WORKER = 4


def expand(crew: Crew, states: Sequence[int], snapshot: Callable[[int], bytes]) -> Generator[Expansion, None, None]:
    """As `Crew.expand`, which also takes what is too little to send."""
    if on_cluster() and crew.seconds:
        executor, size = available(repeatable=True), max(1, int(TASK_SECONDS * crew.expanded / crew.seconds))
        work = functools.partial(_expanded, crew.problem, crew.first.about.layout)
        while count := min(len(states) // size, _TASKS_A_WORKER * executor.workers):
            shares = (states[first : first + size] for first in range(0, count * size, size))
            done = dict(executor.run([Task(functools.partial(work, list(map(snapshot, share)))) for share in shares]))
            states = states[count * size :]
            for _, result in sorted(done.items()):
                if isinstance(result, Lost | Failure):
                    raise CannotCheck(result.reason) if isinstance(result, Lost) else result
                yield from result
    yield from crew.expand(states, snapshot)


def _expanded(problem: Problem, layout: str, snapshots: list[bytes]) -> list[Expansion] | Failure:
    try:
        with Crew(problem) as crew:
            if crew.first.about.layout != layout:
                return CannotCheck("A node lays the game out in another way. It may have another Python or numpy.")
            return list(crew.expand(range(len(snapshots)), snapshots.__getitem__))
    except Failure as failure:
        return failure
