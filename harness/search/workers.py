"""Processes of the game host that hold a level, and what can be asked of them. What they say is untrusted."""

import selectors
from collections import deque
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Annotated, Any, Self

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from harness.games.host.client import Connection, HostLimits, connect
from harness.games.identity import Game
from harness.games.moves import RESET, Move
from harness.games.sealed import Setting
from harness.games.verdict import GRID_BYTES
from harness.search.graph import Bounded, StoredPrice
from harness.search.recipes import helps_for
from harness.search.terms import EVERY_MOVE, FAULT, LOSS, WIN, Costs, Method, Price, set_of
from ledger.errors import BadInput, CannotCheck

_LIMITS = HostLimits(seconds=900)
_BATCH_SECONDS, _LARGEST_BATCH = 0.1, 512
_ALONE_SECONDS = 0.3
"""More processes are started only for work that has taken this long."""


@dataclass(frozen=True)
class Problem:
    game: Game
    setting: Setting
    moves: int = EVERY_MOVE
    costs: Costs = "actions"
    resets: bool = False
    counter: str = ""
    method: Method = "fast"

    def request(self) -> dict[str, Any]:
        helps = helps_for(self.game.identity, self.counter if self.costs == "counter" else "")
        fields = {name: value for name, value in vars(self).items() if name != "game"}
        return fields | {"moves": f"{self.moves:x}", "gauge": helps.gauge, "animations": helps.animations}


class Doubted(CannotCheck):
    """The method cannot vouch for its answer. A slower one may."""

    def __init__(self, reason: str, of_budget: bool = False) -> None:
        super().__init__(reason)
        self.of_budget = of_budget


class Sighting(Struct):
    outcomes: list[int]
    frame: str
    state: str
    snapshot: Annotated[str, Meta(pattern=r"\A([0-9a-f]{32})?\Z")]


class Reply(Struct):
    doubt: str | None = None
    of_budget: bool = False
    unfit: str = ""
    entropy: str = ""
    obstacle: str = ""
    layout: str = ""
    """A hash of the opening. Snapshots mean the same to workers that agree on it."""
    random: bool = False
    available: list[int] = []
    used: Bounded = 0
    sighting: Sighting | None = None
    numbers: dict[str, int] = {}
    counters: list[str] = []
    caps: list[str] = []
    degrees: list[Annotated[int, Meta(ge=1, le=1 << 16)]] = []
    sets: list[Annotated[str, Meta(pattern=r"\A[0-9a-f]{1,1026}\Z")]] = []
    prices: list[StoredPrice] = []
    sizes: list[Annotated[int, Meta(ge=FAULT)]] = []
    seconds: float = 0
    more: Annotated[int, Meta(le=32)] = 0
    """Messages that follow with the rest of its payload."""


@dataclass(frozen=True)
class Expansion:
    """The edges of some states, in order. A row is (kind, set, target, price), and indexes the lists below."""

    degrees: list[int]
    rows: NDArray[np.int32]
    sets: list[int]
    snapshots: list[bytes]
    prices: Sequence[Price]


class Worker:
    def __init__(self, problem: Problem) -> None:
        self.name = f"The game {problem.game.identity.id}"
        self.connection: Connection = connect(problem.game, "harness.search.host.serve", limits=_LIMITS)
        self.connection.send(problem.request())
        self._level, self._moves = problem.setting.level, problem.moves | set_of([RESET])

    def ready(self) -> Self:
        self.about, self.opening = self.receive()
        if self.about.unfit:
            raise BadInput(f"{self.name} cannot be set up on level {self._level}: {self.about.unfit}.")
        return self

    def send(self, do: str, snapshots: Sequence[bytes] = (), **fields: object) -> None:
        self.connection.send({"do": do, "sizes": list(map(len, snapshots)), **fields}, b"".join(snapshots))

    def receive(self) -> tuple[Reply, bytes]:
        reply, payload = self.connection.receive(Reply)
        if reply.doubt is not None:
            raise Doubted(reply.doubt, reply.of_budget)
        return reply, b"".join([payload, *(self.connection.receive(Reply)[1] for _ in range(reply.more))])

    def ask(self, do: str) -> tuple[Reply, bytes]:
        self.send(do)
        return self.receive()

    def probe(self, moves: Sequence[Move], cap: int | None, **more: bool) -> Sighting:
        self.send("probe", arguments={"moves": moves, "cap": cap, **more})
        return self.receive()[0].sighting or self._garbled()

    def show(self, snapshots: Sequence[bytes], moves: Sequence[Sequence[Move]]) -> list[tuple[bytes | int, bytes]]:
        """For each snapshot and its moves: the next snapshot or another end, and the grid."""
        self.send("show", snapshots, moves=moves)
        reply, payload = self.receive()
        pieces = _cut(payload, [GRID_BYTES] * len(moves) + [max(size, 0) for size in reply.sizes])
        if len(reply.sizes) != len(moves) or sum(map(len, pieces[: len(moves)])) != GRID_BYTES * len(moves):
            self._garbled()
        return [(size if size < 0 else pieces[len(moves) + n], pieces[n]) for n, size in enumerate(reply.sizes)]

    def expansion(self, asked: int) -> tuple[Expansion, float]:
        reply, payload = self.receive()
        size = 16 * sum(reply.degrees)
        if not 0 < len(reply.degrees) <= asked or len(payload) != size + sum(reply.sizes):
            self._garbled()
        rows = np.frombuffer(payload, np.int32, size // 4).reshape(-1, 4)
        if (rows < (0, 0, FAULT, 0)).any() or (rows >= (4, len(reply.sets), len(reply.sizes), len(reply.prices))).any():
            self._garbled()
        sets, snapshots = [int(digits, 16) for digits in reply.sets], _cut(payload, reply.sizes, size)
        ends = set(rows[rows[:, 2] < 0, 2].tolist())
        if not all(moves and not moves & ~self._moves for moves in sets) or not ends <= {WIN, LOSS, FAULT}:
            self._garbled()
        return Expansion(reply.degrees, rows, sets, snapshots, reply.prices), max(reply.seconds, 1e-9)

    def _garbled(self) -> Any:
        raise CannotCheck(f"{self.name} sent something that is not a reply.")

    def close(self) -> None:
        self.connection.close()


def _cut(payload: bytes, sizes: list[int], start: int = 0) -> list[bytes]:
    return [payload[first:last] for first, last in pairwise(accumulate(sizes, initial=start))]


class Crew:
    """The workers of one problem, and a plain engine to hold them against."""

    def __init__(self, problem: Problem, size: int = 1) -> None:
        self.problem, self._size = problem, size
        self._workers: list[Worker] = []
        self._batch, self.expanded, self.seconds = 1, 0, 0.0
        """CPU time spent on expanding those states."""
        try:
            self.plain = Worker(replace(problem, method="replay"))
            self._workers.append(Worker(problem))
            self.plain.ready()
            self.first = self._workers[0].ready()
        except BaseException:
            self.close()
            raise

    @property
    def used(self) -> int:
        """The counter at the opening. Where the cap is fixed, it stands in for the counter."""
        return (self.problem.setting.cap or 0) if self.problem.costs == "fixed" else self.first.about.used

    def expand(self, states: Sequence[int], snapshot: Callable[[int], bytes]) -> Generator[Expansion, None, None]:
        """Yield the states' edges in order, however many workers share them. Close it before anything else is asked."""
        waiting, taken = deque([(0, len(states))] if len(states) else []), 0
        done: dict[int, Expansion] = {}
        with selectors.DefaultSelector() as busy:
            try:
                while taken < len(states):
                    self._hand_out(waiting, busy, lambda first, last: [snapshot(n) for n in states[first:last]])
                    if taken in done:
                        expansion = done.pop(taken)
                        taken += len(expansion.degrees)
                        yield expansion
                        continue
                    if not (ready := busy.select(_LIMITS.seconds)):
                        raise CannotCheck(f"{self.first.name} gave no answer within {_LIMITS.seconds:g} seconds.")
                    for key, _ in ready:
                        busy.unregister(key.fileobj)
                        worker, first, last = key.data
                        done[first], seconds = worker.expansion(last - first)
                        self._pace(made := len(done[first].degrees), seconds)
                        if first + made < last:
                            waiting.appendleft((first + made, last))
            except GeneratorExit:
                for key in busy.get_map().values():
                    key.data[0].receive()

    def _hand_out(
        self, waiting: deque[tuple[int, int]], busy: selectors.BaseSelector, batch: Callable[[int, int], list[bytes]]
    ) -> None:
        if self.seconds > _ALONE_SECONDS and len(self._workers) < self._size:
            self._workers += [Worker(self.problem) for _ in range(self._size - 1)]
            if any(worker.ready().about.layout != self.first.about.layout for worker in self._workers[1:]):
                raise Doubted("it is not laid out the same way each time that it loads")
        for worker in self._workers:
            if waiting and worker.connection not in busy.get_map():
                first, end = waiting.popleft()
                share = end - first if len(self._workers) == 1 else max(4, (end - first) // (2 * len(self._workers)))
                last = min(end, first + min(self._batch, share))
                if last < end:
                    waiting.appendleft((last, end))
                worker.send("expand", batch(first, last))
                busy.register(worker.connection, selectors.EVENT_READ, (worker, first, last))

    def _pace(self, states: int, seconds: float) -> None:
        self.expanded, self.seconds = self.expanded + states, self.seconds + seconds
        fitting = int(_BATCH_SECONDS * states / seconds)
        self._batch = max(1, min(fitting, 4 * self._batch, _LARGEST_BATCH))

    def close(self) -> None:
        for worker in (*self._workers, *([self.plain] if hasattr(self, "plain") else [])):
            worker.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
