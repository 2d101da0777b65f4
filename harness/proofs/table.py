"""A graph in the form that the theorem is about: `Proofbook.Table`, with its columns cut into bit planes."""

import hashlib
from dataclasses import dataclass

import msgspec
import numpy as np
from numpy.typing import NDArray

from harness.proofs.graph import LOSS, UNKNOWN, WIN, Graph, Integers, Price


class Shape(msgspec.Struct, frozen=True, rename="camel"):
    size: int
    actions: int
    successor_bits: int
    label_bits: int
    prices: tuple[Price, ...]
    openings: tuple[tuple[int, int], ...]


@dataclass(frozen=True, eq=False)
class Table:
    shape: Shape
    planes: NDArray[np.uint8]
    """For each action, its successor planes and then its label planes. Bit `r` of a plane belongs to row `r`."""
    states: Integers
    """The graph's state in each row."""

    @property
    def digest(self) -> str:
        digest = hashlib.sha256(msgspec.json.encode(self.shape) + b"\n")
        digest.update(self.planes.data)
        return digest.hexdigest()


def tabulate(graph: Graph, states: Integers) -> Table:
    """Lay out `graph` with `states` as its rows."""
    size, losing = graph.states, len(graph.prices)
    rows = np.zeros(size + 3, "<u4")
    rows[states] = np.arange(size)
    rows[WIN], rows[UNKNOWN] = size, size + 1
    openings = tuple((int(rows[state]), int(used)) for state, used in graph.openings)
    shape = Shape(size, graph.actions, (size + 1).bit_length(), losing.bit_length(), tuple(graph.prices), openings)
    planes = np.empty((graph.actions, shape.successor_bits + shape.label_bits, (size + 7) // 8), np.uint8)
    for action in range(graph.actions):
        successors, labels = graph.successors[action][states], graph.labels[action][states].astype("<u4")
        labels[successors == LOSS] = losing
        _cut(rows[successors], planes[action, : shape.successor_bits])
        _cut(labels, planes[action, shape.successor_bits :])
    return Table(shape, planes, states)


def _cut(column: Integers, planes: NDArray[np.uint8]) -> None:
    for low in range(0, len(planes), 8):
        byte = np.ascontiguousarray(column.view(np.uint8)[low // 8 :: 4])
        for bit, plane in enumerate(planes[low : low + 8]):
            plane[:] = np.packbits(byte & (1 << bit), bitorder="little")


def is_table_of(table: Table, graph: Graph) -> bool:
    """Read every bit of the table back as `Proofbook.Table.game` does, and compare it with the graph."""
    shape, states, size = table.shape, table.states, graph.states
    if (shape.size, shape.actions, shape.prices) != (size, graph.actions, tuple(graph.prices)):
        return False
    if not np.array_equal(np.bincount(states, minlength=size), np.ones(size)):
        return False
    meaning = np.concatenate([states, [WIN, UNKNOWN]]).astype(np.int32)
    if [(int(meaning[min(row, size + 1)]), used) for row, used in shape.openings] != list(graph.openings):
        return False
    for action, planes in enumerate(table.planes):
        successors = meaning.take(_column(planes[: shape.successor_bits], size), mode="clip")
        labels = _column(planes[shape.successor_bits :], size)
        loses = labels >= len(shape.prices)
        successors[loses] = LOSS
        if not np.array_equal(successors, graph.successors[action][states]):
            return False
        if not (loses | (labels == graph.labels[action][states])).all():
            return False
    return True


def _column(planes: NDArray[np.uint8], size: int) -> NDArray[np.uint32]:
    column = np.zeros(size, np.uint32)
    for low in range(0, len(planes), 8):
        byte = np.zeros(size, np.uint8)
        for plane in planes[low : low + 8][::-1]:
            byte += byte
            byte |= np.unpackbits(plane, count=size, bitorder="little")
        column |= byte.astype(np.uint32) << low
    return column
