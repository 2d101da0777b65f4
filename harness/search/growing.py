"""A graph while it is being explored, and its checkpoint."""

import contextlib
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np
import zstandard

from harness.search.graph import Column, Graph, spans
from harness.search.reach import grown
from harness.search.terms import WIN, Price, key_of
from harness.search.workers import Expansion
from ledger.files import replacing

T = TypeVar("T")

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
    def expanded(self) -> int:
        return len(self.numbers) - len(self._waiting)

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
        """Take the states' edges, so that the result does not depend on how they were cut into batches.

        Stop, and return False, after the state that wins or that brings the count to `limit`.
        """
        keys = list(map(key_of, expansion.snapshots))
        last = self._last_to_take(expansion, keys, limit, until_win)
        degrees = np.array(expansion.degrees[: None if last is None else last + 1])
        taken, rows = states[: len(degrees)], expansion.rows[: degrees.sum()].copy()
        _, most_sets, most_targets, most_prices = (rows.max(axis=0) + 1).tolist()
        rows[:, 1] = _numbered(expansion.sets[:most_sets], self._sets)[rows[:, 1]]
        rows[:, 3] = _numbered(expansion.prices[:most_prices], self._prices)[rows[:, 3]]
        for state in taken:
            del self._waiting[state]
        known, leads_on = self.states, rows[:, 2] >= 0
        numbers = _numbered(keys[: max(most_targets, 0)], self.numbers)
        rows[leads_on, 2] = numbers[rows[leads_on, 2]]
        for index in np.flatnonzero(numbers >= known).tolist():
            snapshot, packed = expansion.snapshots[index], len(self._waiting) > _UNPACKED
            self._waiting[numbers.item(index)] = self._compressor.compress(snapshot) if packed else b"." + snapshot
        self.starts, self.degrees = grown(self.starts, self.states, 0), grown(self.degrees, self.states, 0)
        self.rows = grown(self.rows, self.edges + len(rows), 0)
        self.rows[self.edges : self.edges + len(rows)] = rows
        self.degrees[taken], self.starts[taken] = degrees, self.edges + degrees.cumsum() - degrees
        self.edges += len(rows)
        return last is None

    def _last_to_take(self, expansion: Expansion, keys: list[bytes], limit: int, until_win: bool) -> int | None:
        """A worker lists snapshots in the order in which its edges first name them."""
        targets = expansion.rows[:, 2]
        stops = (targets == WIN) & until_win
        if self.states + len(keys) >= limit:
            counts = self.states + np.cumsum([0, *(key not in self.numbers for key in keys)])
            stops |= counts[np.maximum(targets + 1, 0)] >= limit
        return int(np.searchsorted(np.cumsum(expansion.degrees), stops.argmax(), "right")) if stops.any() else None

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


def _numbered(items: Sequence[T], numbers: dict[T, int]) -> Column:
    """Those that are new get the next numbers."""
    return np.array([numbers.setdefault(item, len(numbers)) for item in items], np.int32)
