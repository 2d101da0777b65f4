"""A graph while it is being explored, and its checkpoint."""

import contextlib
import zipfile
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
import zstandard

from harness.search.graph import Graph, spans
from harness.search.reach import grown
from harness.search.terms import WIN, Price, key_of
from harness.search.workers import Expansion
from ledger.files import replacing

_KEY_BYTES = 16
_UNPACKED = 20_000
"""Snapshots are compressed once this many are waiting."""


class Growing:
    def __init__(self, opening: bytes, used: int) -> None:
        self.used, self.edges = used, 0
        self.starts, self.degrees = np.zeros(1, np.int64), np.zeros(1, np.int32)
        self.rows = np.zeros((0, 4), np.int32)
        self.numbers = {key_of(opening): 0}
        self._waiting = {0: b"." + opening}
        """The snapshots of the states that are not expanded yet. Of the others, only a hash is kept."""
        self._sets: dict[int, int] = {}
        self._prices: dict[Price, int] = {}
        self._compressor, self._decompressor = zstandard.ZstdCompressor(1), zstandard.ZstdDecompressor()

    @property
    def states(self) -> int:
        return len(self.numbers)

    @property
    def sets(self) -> list[int]:
        return list(self._sets)

    @property
    def prices(self) -> list[Price]:
        return list(self._prices)

    def snapshot(self, state: int) -> bytes:
        held = self._waiting[state]
        return held[1:] if held.startswith(b".") else self._decompressor.decompress(held)

    def add(self, states: Sequence[int], expansion: Expansion, limit: int, *, until_win: bool) -> bool:
        """Take the states' edges one state at a time, so that the result does not depend on the batch.

        Stop, and return False, after the state that wins or that brings the count to `limit`.
        """
        rows, taken, first, going = expansion.rows.tolist(), 0, 0, True
        sets, prices, numbers, waiting = self._sets, self._prices, self.numbers, self._waiting
        known: dict[int, int] = {}
        for degree in expansion.degrees:
            for row in rows[first : first + degree]:
                row[1] = sets.setdefault(expansion.sets[row[1]], len(sets))
                row[3] = prices.setdefault(expansion.prices[row[3]], len(prices))
                if (target := row[2]) < 0:
                    going = going and not (until_win and target == WIN)
                elif target in known:
                    row[2] = known[target]
                else:
                    snapshot, fresh = expansion.snapshots[target], len(numbers)
                    row[2] = known[target] = numbers.setdefault(key_of(snapshot), fresh)
                    if row[2] == fresh:
                        packed = len(waiting) > _UNPACKED
                        waiting[fresh] = self._compressor.compress(snapshot) if packed else b"." + snapshot
            del waiting[states[taken]]
            taken, first = taken + 1, first + degree
            if not (going := going and len(numbers) < limit):
                break
        self.starts, self.degrees = grown(self.starts, len(numbers), 0), grown(self.degrees, len(numbers), 0)
        self.rows = grown(self.rows, self.edges + first, 0)
        self.rows[self.edges : self.edges + first] = rows[:first]
        degrees = self.degrees[states[:taken]] = np.array(expansion.degrees[:taken])
        self.starts[states[:taken]] = self.edges + np.cumsum(degrees) - degrees
        self.edges += first
        return going

    def finished(self) -> Graph:
        degrees = self.degrees[: self.states].copy()
        return Graph(self.used, degrees, self.rows[spans(self.starts[: self.states], degrees)], self.sets, self.prices)

    def save(self, path: Path) -> None:
        with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
            archive.writestr("graph", self.finished().encode())
            archive.writestr("keys", b"".join(self.numbers))
            archive.writestr("waiting", msgspec.msgpack.encode(self._waiting))

    def resume(self, path: Path) -> bool:
        """A checkpoint that is missing or damaged is passed over."""
        with contextlib.suppress(OSError, ValueError, KeyError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
            graph, keys = Graph.decode(archive.read("graph")), archive.read("keys")
            self._waiting = msgspec.msgpack.decode(archive.read("waiting"), type=dict[int, bytes])
            self.numbers = {keys[_KEY_BYTES * n : _KEY_BYTES * (n + 1)]: n for n in range(graph.states)}
            self.starts, self.degrees, self.rows, self.edges = graph.starts, graph.degrees, graph.rows, len(graph.rows)
            self._sets = {moves: n for n, moves in enumerate(graph.sets)}
            self._prices = {price: n for n, price in enumerate(graph.prices)}
            return True
        return False
