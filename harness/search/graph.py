"""A level as numbered states and priced edges, and its stored form.

State 0 is the opening. An edge carries a set of moves, so a state's 4,096 clicks take one edge for each thing that they
do. Format 1 is one zstd frame, cut into blobs:

    u32 length, then JSON {salt, used, states, edges, sets (hex), prices}
    for each state, its number of edges (0 if it was not expanded)
    for each edge, by state: its kind; then, likewise, its set, its target and its price

Each of the five columns is little-endian int32, stored as its four byte planes.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated

import msgspec
import numpy as np
import zstandard
from msgspec import Meta, Struct
from numpy.typing import NDArray

from harness.search.terms import FAULT, FORGET, LOSS, WIN, Price

Column = NDArray[np.int32]
Numbers = NDArray[np.int64]
Bounded = Annotated[int, Meta(ge=FORGET, le=-FORGET)]
StoredPrice = tuple[Bounded | None, Bounded, Bounded | None]

UNREACHED = 1 << 60
MOST_EDGES = 1 << 28
_MOST_HEADER_BYTES = 1 << 28
_EDGES_AT_ONCE = 1 << 20


class _Header(Struct, forbid_unknown_fields=True):
    salt: str
    used: Bounded
    states: Annotated[int, Meta(ge=1, le=MOST_EDGES)]
    edges: Annotated[int, Meta(ge=0, le=MOST_EDGES)]
    sets: list[Annotated[str, Meta(pattern=r"\A[1-9a-f][0-9a-f]{0,1025}\Z")]]
    prices: list[StoredPrice]


@dataclass(frozen=True, eq=False)
class Graph:
    used: int
    """The counter at the opening."""
    degrees: Column
    rows: Column
    """For each edge: its kind, an index into `sets`, its target, and an index into `prices`."""
    sets: list[int]
    prices: list[Price]

    @property
    def states(self) -> int:
        return len(self.degrees)

    @functools.cached_property
    def starts(self) -> Numbers:
        return np.cumsum(self.degrees, dtype=np.int64) - self.degrees

    @functools.cached_property
    def sources(self) -> Column:
        return np.repeat(np.arange(self.states, dtype=np.int32), self.degrees)

    @property
    def targets(self) -> Column:
        return self.rows[:, 2]

    def edges_within(self, least: Numbers, cap: int) -> Iterator[tuple[Column, Numbers]]:
        """The rows that `cap` allows from these counters, and the counter after each. In pieces, to bound memory."""
        prices = price_table(self.prices)
        for first in range(0, len(self.rows), _EDGES_AT_ONCE):
            piece = slice(first, first + _EDGES_AT_ONCE)
            used, (check, change, floor) = least[self.sources[piece]], prices[self.rows[piece, 3]].T
            allowed = (used < UNREACHED) & (used + check <= cap)
            yield self.rows[piece][allowed], np.maximum(used + change, floor)[allowed]

    def edges_of(self, state: int) -> list[list[int]]:
        first = self.starts[state]
        return self.rows[first : first + self.degrees[state]].tolist()  # type: ignore[no-any-return]

    def encode(self, salt: str = "") -> bytes:
        sets = [f"{moves:x}" for moves in self.sets]
        header = msgspec.json.encode(_Header(salt, self.used, self.states, len(self.rows), sets, self.prices))
        columns = (np.ascontiguousarray(column, "<i4") for column in (self.degrees, *self.rows.T))
        planes = (column.view(np.uint8).reshape(-1, 4).T.tobytes() for column in columns)
        return zstandard.compress(b"".join([len(header).to_bytes(4, "little"), header, *planes]), 3)

    @staticmethod
    def decode(data: bytes) -> "Graph":
        """Raises ValueError unless every index is in range."""
        try:
            with zstandard.ZstdDecompressor().stream_reader(data) as stream:
                size = min(int.from_bytes(stream.read(4), "little"), _MOST_HEADER_BYTES)
                header = msgspec.json.decode(stream.read(size), type=_Header)
                degrees = _column(stream.read(4 * header.states), header.states)
                rows = np.empty((header.edges, 4), np.int32)
                for column in rows.T:
                    column[:] = _column(stream.read(4 * header.edges), header.edges)
                if stream.read(1):
                    raise ValueError("it goes on after its last edge")
        except (zstandard.ZstdError, RecursionError) as error:
            raise ValueError(error) from error
        if degrees.min() < 0 or degrees.sum(dtype=np.int64) != header.edges:
            raise ValueError("its states do not have the edges that it counts")
        beyond = (rows < (0, 0, FAULT, 0)) | (rows >= (4, len(header.sets), header.states, len(header.prices)))
        if beyond.any() or not np.isin(rows[rows[:, 2] < 0, 2], (WIN, LOSS, FAULT)).all():
            raise ValueError("an edge points at nothing")
        return Graph(header.used, degrees, rows, [int(digits, 16) for digits in header.sets], header.prices)


def _column(planes: bytes, length: int) -> Column:
    return np.frombuffer(planes, np.uint8).reshape(4, length).T.copy().view("<i4").reshape(length)


def price_table(prices: list[Price]) -> Numbers:
    """Rows of (check, change, floor), with a missing check or floor as one that never matters."""
    rows = [[-UNREACHED if number is None else number for number in price] for price in prices]
    return np.array(rows, dtype=np.int64).reshape(-1, 3)


def spans(starts: Numbers, lengths: Column) -> Numbers:
    """The ranges that begin at `starts`, joined."""
    before = np.cumsum(lengths, dtype=np.int64) - lengths
    return np.asarray(np.repeat(starts - before, lengths) + np.arange(lengths.sum()))


def pieces(data: bytes, size: int) -> list[bytes]:
    return [data[first:last] for first, last in pairwise([*range(0, len(data), size), len(data)])]
