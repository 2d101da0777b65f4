"""What a report costs on top of the audit that it is made from."""

import dataclasses
from collections.abc import Iterator

from harness.bench.measure import Bench, Result, best_of, compare, timed_command
from harness.bench.plays import Plays, plays
from harness.bench.suites.replay import PROOFBOOK, bundle_of, games_option
from harness.games.library import Library

_TURNS, _LONGER = 3, 10


def report(bench: Bench) -> Iterator[Result]:
    """`proofbook report` on a bundle beside `proofbook audit` on the same, with all their processes. A report includes
    its audit, so 1 is the limit. The bundled games are quick to replay, which shows the report's own cost the most.
    They take turns; best of three."""
    usual, bundled = plays(bench), plays(dataclasses.replace(bench, library=Library(None), traces=None))
    inputs = {
        "30 actions": _resized(bundled, 10 / max(map(len, bundled.steps.values()))),
        f"{usual.count:,} actions": usual,
        f"{bundled.count * _LONGER:,} actions": _resized(bundled, _LONGER),
    }
    note = f"{usual.description} The others are seeded random play on the bundled games."
    for number, (name, played) in enumerate(inputs.items()):
        bundle = bundle_of(dataclasses.replace(bench, scratch=bench.scratch / str(number)), played)
        page = bundle.with_suffix(".html")
        given = [str(bundle), *games_option(bench)]
        commands = [*PROOFBOOK, "report", *given, str(page)], [*PROOFBOOK, "audit", *given]
        turns = []
        for turn in range(_TURNS):
            bench.progress(f"turns at {name}", turn, _TURNS)
            turns.append(list(map(timed_command, commands)))
        ours, theirs = (side.cpu for side in best_of(turns))
        yield compare(f"report / audit, {name}", ours, theirs, "CPU seconds", at_most=1.5, note=note)
        yield compare(f"page / allowance, {name}", page.stat().st_size / 1e6, 5, "MB", at_most=1)


def _resized(played: Plays, times: float) -> Plays:
    """Each game's moves, cut short or made again and again."""
    steps = {game: (made * _LONGER)[: round(len(made) * times)] for game, made in played.steps.items()}
    return dataclasses.replace(played, steps=steps)


SUITES = {"report": report}
