"""Recording and verifying, beside other stores."""

import functools
import importlib.metadata
import os
from collections.abc import Callable, Iterator, Sequence
from hashlib import sha256
from pathlib import Path

from harness.bench.measure import Bench, Result, compare, timed
from harness.bench.peers import ENVIRONMENT, INSPECT, PEERS, Event, Peer
from harness.bench.plays import Plays, plays
from harness.executor import LocalProcesses, Lost, Task
from harness.games.player import BATCH
from harness.runs.receipts import Action
from ledger import Blob, Ledger, verify
from ledger.errors import CannotCheck

_REPEATS = 3
_RATE = "actions per CPU second"


def record(bench: Bench) -> Iterator[Result]:
    """Each action with its 64x64 frame. Ours hashes, compresses, flushes to disk and signs: in batches of 256 as a
    script run does, or one at a time as any other agent's run does. Best of three, each in a process of its own."""
    played = plays(bench)
    batched, single = (_best(bench, functools.partial(_ours, played, size))[0] for size in (BATCH, 1))
    peers = {name: rates and rates[0] for name, rates in _peers(bench, played).items()}
    yield from _beside("record", batched, peers, 10, played)
    singles = {name: rate for name, rate in peers.items() if PEERS[name].one_at_a_time and rate}
    fastest = max(singles, key=singles.__getitem__)
    yield compare(f"record one at a time / {fastest}", single, singles[fastest], _RATE)


def verify_(bench: Bench) -> Iterator[Result]:
    """Ours parses each receipt, hashes it and its frame, and checks the signature. A peer only reads, and checks
    what it can. Best of three, each in a process of its own."""
    played = plays(bench)
    ours = _best(bench, functools.partial(_ours, played, BATCH))[1]
    yield from _beside(
        "verify", ours, {name: rates and rates[1] for name, rates in _peers(bench, played).items()}, 5, played
    )


def _beside(
    name: str, ours: float, peers: dict[str, float | None], over_inspect: int, played: Plays
) -> Iterator[Result]:
    for peer, rate in peers.items():
        note = played.description if rate else "A peer with no figure is not installed; they are the `peers` extra."
        version = f" ({importlib.metadata.version(PEERS[peer].package)})" if rate else ""
        yield compare(
            f"{name} / {peer}{version}", ours, rate, _RATE, at_least=over_inspect if peer == INSPECT else 1, note=note
        )
    if all(peers.values()):
        yield compare(f"{name} / the fastest peer (goal)", ours, max(filter(None, peers.values())), _RATE, at_least=2)
    grids = [step.view.grid for steps in played.steps.values() for step in steps]
    hashing = min(timed(lambda: [sha256(grid).digest() for grid in grids]).cpu for _ in range(_REPEATS))
    yield compare(f"{name} / hashing the frames alone (limit)", ours, len(grids) / hashing, _RATE)


def _ours(played: Plays, batch: int, folder: Path) -> tuple[float, float]:
    steps = [(game, step) for game, made in played.steps.items() for step in made]
    log = Ledger(folder / "evidence", key_folder=folder / "keys")

    def write() -> None:
        for start in range(0, len(steps), batch):
            log.extend(
                [
                    Action(
                        run="1" * 16,
                        n=n,
                        game=game,
                        move=move,
                        effect=effect,
                        state=view.state,
                        levels=view.levels,
                        frame=Blob(view.grid),
                    )
                    for n, (game, (move, effect, view, _, _)) in enumerate(steps[start : start + batch], start + 1)
                ]
            )

    with log:
        return len(steps) / timed(write).cpu, len(steps) / min(
            timed(lambda: verify(log.folder)).cpu for _ in range(_REPEATS)
        )


def _theirs(peer: Peer, events: Sequence[Event], folder: Path) -> tuple[float, float]:
    os.environ.update(ENVIRONMENT | {f"XDG_{name}_HOME": str(folder) for name in ("DATA", "CACHE", "CONFIG")})
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), 1)
    events = events[: peer.most_events]
    for part, sample in (("warm-up", events[:20]), ("timed", events)):
        (folder / part).mkdir()
        write, read = peer.prepare(folder / part)
        writing = timed(functools.partial(write, sample)).cpu
        if read() != len(sample):
            raise CannotCheck(f"{peer.package} did not read back what it was given.")
    return len(events) / writing, len(events) / min(timed(read).cpu for _ in range(_REPEATS))


def _peers(bench: Bench, played: Plays) -> dict[str, tuple[float, float] | None]:
    events, installed = (
        played.events(),
        {found.name.lower().replace("_", "-") for found in importlib.metadata.distributions()},
    )
    rates: dict[str, tuple[float, float] | None] = {}
    for name, peer in PEERS.items():
        bench.progress("peers", len(rates), len(PEERS))
        rates[name] = _best(bench, functools.partial(_theirs, peer, events)) if peer.package in installed else None
    return rates


def _best(bench: Bench, measure: Callable[[Path], tuple[float, float]]) -> tuple[float, float]:
    """The best rates of writing and of reading."""
    rates = []
    for _ in range(_REPEATS):
        folder = bench.scratch / str(len(list(bench.scratch.iterdir())))
        folder.mkdir()
        ((_, result),) = LocalProcesses(1).run([Task(functools.partial(measure, folder))])
        if isinstance(result, Lost):
            raise CannotCheck(f"A measurement failed. {result.reason}")
        rates.append(result)
    return max(rate[0] for rate in rates), max(rate[1] for rate in rates)


SUITES = {"record": record, "verify": verify_}
